"""Frames and requests in, answers out: scheduling, tracks and 3D. It knows nothing of ROS."""
