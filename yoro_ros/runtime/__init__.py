"""Serving a model: preprocessing, the back ends, their engine cache, and `Grounder`."""

from yoro_ros.errors import FatalDeviceError

__all__ = ["FatalDeviceError"]
