"""The node, and the client that a planner asks it with."""
