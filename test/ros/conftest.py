import importlib.util
import os
import sys
import tempfile
from contextlib import ExitStack

import pytest

from yoro_ros.ros.loopback import stay_on_loopback

if importlib.util.find_spec("rclpy") and importlib.util.find_spec("vision_msgs"):
    stay_on_loopback(range(30, 100))
    os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
    _LOGS = tempfile.TemporaryDirectory(prefix="yoro-ros-logs-")
    os.environ["ROS_LOG_DIR"] = _LOGS.name
else:

    class _WithoutRos(pytest.Module):
        def collect(self):
            pytest.skip("needs rclpy and vision_msgs")

    def pytest_pycollect_makemodule(module_path, parent):
        return _WithoutRos.from_parent(parent, path=module_path)


@pytest.fixture
def tf(robot, monkeypatch):
    from . import transforms

    if not transforms.IS_REAL:
        monkeypatch.setitem(sys.modules, "tf2_ros", transforms.stand_in())
    return transforms.Tf(robot.probe)


@pytest.fixture
def robot():
    from .robot import Robot

    with ExitStack() as clean_up:
        yield Robot(clean_up)
