"""The object map: what has been seen, and where. It starts no thread."""
