import importlib.util
import os
import tempfile
from contextlib import ExitStack

import pytest

if importlib.util.find_spec("rclpy") and importlib.util.find_spec("vision_msgs"):
    # Before ROS starts, and for every child process: this machine only, in a domain of our own.
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "FASTRTPS_DEFAULT_PROFILES_FILE"):
        os.environ.pop(name, None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ["ROS_DOMAIN_ID"] = str(30 + os.getpid() % 70)
    os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
    _LOGS = tempfile.TemporaryDirectory(prefix="yoro-ros-logs-")
    os.environ["ROS_LOG_DIR"] = _LOGS.name
else:

    class _WithoutRos(pytest.Module):
        def collect(self):
            pytest.skip("needs rclpy and vision_msgs")

    def pytest_pycollect_makemodule(module_path, parent):
        return _WithoutRos.from_parent(parent, path=module_path)


@pytest.fixture(scope="session")
def contexts():
    """Two DDS participants: one for the node, and one for the robot around it."""
    import rclpy

    pair = rclpy.Context(), rclpy.Context()
    for context in pair:
        rclpy.init(args=[], context=context)
    yield pair
    for context in pair:
        context.try_shutdown()


@pytest.fixture
def robot(contexts):
    from .robot import Robot

    with ExitStack() as clean_up:
        yield Robot(*contexts, clean_up)
