"""The real node with the default model, as a process of its own, on real photographs."""

import signal
import sys
from contextlib import ExitStack

import cv2
import numpy as np
import pytest
from skimage import data

from yoro_ros.geometry.boxes import iou
from yoro_ros.ros.client import Outcome
from yoro_ros.ros.messages import box_of

from ..image import cameras
from .robot import PATIENCE, Robot, header_at, queries_in, wait_for

# Model-labelled, by looking at the photographs.
CUP = (170, 16, 412, 305)
MOTORCYCLE = (115, 75, 688, 450)
FIRST_DOWNLOAD_AND_BUILD = 1800


@pytest.fixture(scope="module")
def robot():
    with ExitStack() as clean_up:
        robot = Robot(clean_up)
        robot.process = robot.launch((sys.executable, "-m", "yoro_ros.ros.main"), ask_timeout=60)

        def ready():
            assert robot.process.poll() is None, robot.process.output()
            return robot.ready and robot.ready[-1].data

        wait_for(ready, FIRST_DOWNLOAD_AND_BUILD)
        yield robot


def test_the_cup(robot):
    robot.query("the cup")
    header = header_at(12.000000345, "kitchen_camera")
    (entry,) = robot.show(data.coffee(), header).detections
    assert iou(box_of(entry), CUP) > 0.6
    assert (entry.header, entry.results[0].hypothesis.class_id) == (header, "the cup")


@pytest.mark.parametrize(
    "encoding", ["bgr8", "bgra8", "yuv422_yuy2", "nv21", "bayer_rggb8", "mono16"]
)
def test_other_encodings_give_rgb8s_box(robot, encoding):
    robot.query("the cup")
    plain, other = (
        robot.show(
            cameras.encoded(data.coffee(), name, padding), header_at(0.5 - padding / 100, name)
        )
        for name, padding in (("rgb8", 0), (encoding, 24))
    )
    lossless = encoding.startswith("bgr")
    assert iou(box_of(plain.detections[0]), box_of(other.detections[0])) > (
        0.9999 if lossless else 0.85
    )


@pytest.mark.parametrize("size", [(1280, 720), (600, 800)])
def test_wide_and_portrait_frames(robot, size):
    robot.query("the cup")
    (entry,) = robot.show(cv2.resize(data.coffee(), size)).detections
    assert iou(box_of(entry), np.multiply(CUP, (size[0] / 600, size[1] / 400) * 2)) > 0.6


def test_left_and_right_of_two_like_objects(robot):
    one = data.coffee()[:, 90:490]
    robot.query("the left cup\nthe right cup")
    left, right = robot.show(np.hstack([one, one])).detections
    assert iou(box_of(left), np.add(CUP, (-90, 0) * 2)) > 0.6
    assert iou(box_of(right), np.add(CUP, (310, 0) * 2)) > 0.6
    assert left.id != right.id


def test_what_is_not_there_is_not_found(robot):
    robot.query("the giraffe\nthe cup\na bicycle")
    assert queries_in(robot.show(data.coffee())) == ["the cup"]


@pytest.mark.parametrize("encoding", ["16UC1", "32FC1"])
def test_a_planner_gets_the_motorcycle_within_20_cm(robot, encoding):
    rgb, metres, info = cameras.motorcycle()
    robot.query("")
    camera = robot.film(rgb, 3, depth=cameras.encoded_depth(metres, encoding), camera_info=info)
    client = robot.client()
    try:
        # Depth may lose the race against its one-second wait on a loaded machine.
        result = wait_for(
            lambda: (r := client.ask("the motorcycle", PATIENCE, in_3d=True)).reason == "" and r
        )
    finally:
        camera.cancel()
    assert result.outcome is Outcome.FOUND and iou(result.box, MOTORCYCLE) > 0.7
    z = cameras.motorcycle_depth(rgb, metres)
    x, y = (np.add(MOTORCYCLE[:2], MOTORCYCLE[2:]) / 2 - (311.193, 254.877)) * z / 994.978
    assert np.linalg.norm(np.subtract(result.location.position, (x, y, z))) < 0.2


def test_ctrl_c_in_mid_stream_exits_with_0_and_no_traceback(robot):
    robot.query("the cup")
    robot.film(data.coffee())
    seen = len(robot.detections)
    wait_for(lambda: robot.detections[seen + 2 :])
    robot.process.send_signal(signal.SIGINT)
    assert robot.process.wait(PATIENCE) == 0
    assert "Traceback" not in robot.process.output()
