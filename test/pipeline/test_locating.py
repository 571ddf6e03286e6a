"""From a reply's boxes and masks to metres."""

import logging

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from yoro_ros.answer import Answer, Detection
from yoro_ros.geometry.depth import DepthView
from yoro_ros.geometry.transform import Transform, rotation_of
from yoro_ros.language.parser import parse
from yoro_ros.options import Options
from yoro_ros.pipeline.frame import Frame, Geometry
from yoro_ros.pipeline.health import Health
from yoro_ros.pipeline.locating import located
from yoro_ros.pipeline.request import Reply

from ..geometry import rendering
from ..geometry.rendering import LENS, SIZE, box_of, camera, carton, painted, photograph


def locate(view, mask, query="the carton", pose=None, target="", oriented=False):
    one = Detection(box_of(mask), 0.9, mask=mask if oriented else None)
    reply = Reply(
        answers=(Answer(query, one.box, 0.9, True, instances=(one,)),),
        frame=Frame(painted(mask), 0.0, geometry=Geometry(view, pose)),
        options=Options(target_frame=target),
    )
    return located(reply, parse, Health(logging.getLogger())).answers[0].instances[0].location


def test_what_lies_flat_on_a_wall_is_a_poster_and_no_bottle():
    view, mask = DepthView(np.full((480, 640), 2.0), 1, LENS, SIZE), np.zeros((480, 640), bool)
    mask[180:300, 300:340] = True
    for query in ("the poster", "the red thing", "the poster above the bottle"):
        assert locate(view, mask, query).position == pytest.approx((0, 0, 2))
    for query in ("the bottle", "the left jar", "the bottle below the poster"):
        assert locate(view, mask, query) is None


@pytest.mark.parametrize("target", ["tool0", "gripper_base_link"])
def test_a_tools_frame_does_not_tilt_a_box(target):
    to_tool = Transform(rotation_of((0.3, 0.2, 0.1, 0.9)), np.array([0.1, 0.2, 0.3]))
    pose = Transform(to_tool.rotation @ camera().rotation, to_tool(camera().translation))
    box = to_tool.inverse.location(
        locate(*photograph(carton()), pose=pose, target=target, oriented=True)
    )
    assert rotation_of(box.orientation)[2, 2] > np.cos(np.radians(2))
    assert box.size == pytest.approx((0.2, 0.1, 0.12), rel=0.15)


@pytest.mark.parametrize(("target", "degrees"), [("robot1/odom", 0.01), ("panda_link0", 2)])
def test_a_box_is_upright_from_straight_above(target, degrees):
    pose = camera((0.7, 0, 0.7), 90)
    box = locate(*photograph(carton(), pose), pose=pose, target=target, oriented=True)
    assert rotation_of(box.orientation)[2, 2] > np.cos(np.radians(degrees))
    assert box.size == pytest.approx((0.2, 0.1, 0.12), rel=0.15)


@settings(max_examples=20)
@given(st.floats(0.6, 1.5), st.floats(5, 70), st.floats(0, 180), st.floats(-28, 28))
def test_the_objects_middle_lies_within_the_covariance(distance, pitch, yaw, pan):
    back, up = distance * np.cos(np.radians(pitch)), distance * np.sin(np.radians(pitch))
    pose = camera((0.7 - back, 0, 0.06 + up), pitch, pan)
    own, rest = (rendering.trace(one, pose, 2) for one in (carton(yaw, y=0), rendering.room()))
    view = DepthView(rendering.sensed(np.minimum(own, rest)), 0.001, LENS, SIZE)
    box = locate(view, (own < rest).repeat(2, 0).repeat(2, 1), pose=pose, target="map")
    covariance, error = (
        np.reshape(box.covariance, (6, 6)),
        np.subtract(box.position, (0.7, 0, 0.06)),
    )
    assert error @ np.linalg.solve(covariance[:3, :3], error) < 11.3  # The 99% ellipsoid.
    assert covariance.diagonal()[:3].max() < (0.09 if abs(pan) < 15 else 0.2) ** 2
    assert covariance.diagonal()[3:].min() > 3  # The orientation was not measured.
