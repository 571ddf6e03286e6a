"""Text in, a `Reading` out."""
