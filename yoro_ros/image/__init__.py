"""Pixels, codecs and drawing, without torch or ROS."""
