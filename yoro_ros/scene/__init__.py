"""Pixels and boxes, without torch or ROS."""
