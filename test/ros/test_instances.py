"""Instances, depth in "nearest", unreadable queries and the thorough look, through the node."""

import numpy as np
import pytest
from sensor_msgs.msg import CameraInfo

from yoro_ros.ros.inputs import depth_pairing
from yoro_ros.ros.messages import box_of
from yoro_ros.ros.protocol import LATCHED

from ..image import cameras
from .blobs import BLUE, RED, ReasoningBlobs, scene
from .robot import header_at, message, queries_in, reasons_in, wait_for

TWO = scene(red=RED, red_=BLUE)  # The second is the larger.


@pytest.fixture
def robot(robot):
    robot.model = ReasoningBlobs()
    yield robot
    robot.model.thinking.set()


@pytest.mark.parametrize("tracking", [True, False])
def test_a_query_gets_as_many_entries_as_it_means_unless_max_instances_says(robot, tracking):
    robot.start(query="all the red squares", tracking=tracking)
    first, second = (robot.show(TWO).detections for _ in range(2))
    assert [box_of(one) for one in first] == [BLUE, RED]
    assert [one.id for one in first] == [one.id for one in second]
    assert len({one.id for one in first}) == (2 if tracking else 1)
    assert robot.set("max_instances", 1).successful
    assert [box_of(one) for one in robot.show(TWO).detections] == [BLUE]
    robot.query("red square")
    for most, boxes in ((0, [BLUE]), (5, [BLUE, RED])):
        assert robot.set("max_instances", most).successful
        assert [box_of(one) for one in robot.show(TWO).detections] == boxes
    assert not any(robot.set("max_instances", value).successful for value in (-1, 1.5, 101))


def test_nearest_goes_by_depth_where_there_is_depth(robot, monkeypatch):
    monkeypatch.setattr(depth_pairing, "MAX_WAIT_SECONDS", 60)
    robot.start(query="the nearest red square", tracking=False)
    (by_looks,) = robot.show(TWO).detections
    info = cameras.calibration((320, 240), 300, (159.5, 119.5))
    robot.probe.create_publisher(CameraInfo, "camera_info", LATCHED).publish(
        message(info, header_at(0))
    )
    metres = np.full((240, 320), 4.0)
    metres[RED[1] : RED[3], RED[0] : RED[2]], metres[BLUE[1] : BLUE[3], BLUE[0] : BLUE[2]] = 3, 1
    robot.film(TWO, depth=cameras.encoded_depth(metres, "16UC1"))
    located = wait_for(lambda: [one for one in robot.detections_3d if one.detections][2:])
    (entry,) = located[-1].detections
    assert box_of(by_looks) == RED and entry.bbox.center.position.z == pytest.approx(1)


def test_an_unreadable_question_is_invalid_and_the_diagnostics_say_why(robot):
    robot.start(ask_timeout=60).film(TWO)
    robot.say("ask", "#a\nжираф\nred square")
    assert reasons_in(robot.reply("a")) == ["invalid", None]
    robot.query("???")
    assert robot.status("names no object")
    assert queries_in(robot.detections[-1]) == []


def test_the_stream_goes_on_during_a_thorough_look(robot):
    robot.start(query="red square", thorough=True, ask_timeout=60).film(TWO)
    robot.say("ask", "#a\nthe left red square")
    wait_for(lambda: robot.model.thorough_runs)
    before = len(robot.detections)
    wait_for(lambda: len(robot.detections) > before + 5)
    assert not robot.answers
    robot.model.thinking.set()
    (entry,) = robot.reply("a").detections
    assert (box_of(entry), entry.results[0].hypothesis.score) == (RED, 1.0)
    assert robot.reply("a", robot.answers_3d) and robot.model.thorough_runs == 1
