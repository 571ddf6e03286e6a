"""The ways of asking the node. Each is a thin adapter that makes a `Request`."""
