"""Boxes, depth and cameras, without torch or ROS."""
