"""The lifecycle node, and the topics that it publishes."""
