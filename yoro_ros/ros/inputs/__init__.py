"""The node's inputs: a camera's topics and tf, joined into frames."""
