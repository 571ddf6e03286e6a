"""Things that depth cannot measure are placed from two views."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yoro_ros import ObjectMap
from yoro_ros.geometry.camera_model import CameraModel
from yoro_ros.geometry.depth import DepthView
from yoro_ros.geometry.transform import Transform
from yoro_ros.grounding.things import thing_type
from yoro_ros.map.bearings import Bearings
from yoro_ros.map.objects import object_type
from yoro_ros.map.view import View

from .room import AHEAD, CUP, FOCAL, INTRINSICS, SIZE, grounder, is_at, shot

KIND = thing_type(4, 4)
NO_OBJECTS = np.zeros(0, object_type(KIND))


def sighted(bearings, camera, place, side=0.1, look=0, objects=NO_OBJECTS):
    """A camera with no depth at all sees a square. Its axes are the world's."""
    x, y, z = np.subtract(place, camera)
    thing, middle = np.zeros(1, KIND), INTRINSICS[:2, 2] + FOCAL * np.array([x, y]) / z
    thing["box"] = [*(middle - FOCAL * side / z / 2), *(middle + FOCAL * side / z / 2)]
    thing["look"] = np.eye(4)[look]
    depth = DepthView(np.zeros((48, 64)), 1.0, CameraModel(INTRINSICS, np.zeros(4)), SIZE)
    return bearings.sightings(
        thing, View(depth, Transform(np.eye(3), np.array(camera)), 0), objects
    )


@given(st.floats(-0.1, 0.1), st.floats(-0.2, 0.2), st.floats(0.8, 2), st.floats(-1e6, 1e6))
def test_two_lines_of_sight_meet_at_the_thing(x, y, z, origin):
    bearings, place = Bearings(), (origin + x, y, z)
    assert not len(sighted(bearings, (origin - 0.2, 0, 0), place))
    (thing,) = sighted(bearings, (origin + 0.2, 0, 0.05), place)
    assert thing["position"] - place == pytest.approx(0, abs=1e-3)
    assert (thing["high"] - thing["low"])[:2] == pytest.approx(0.1, abs=0.01)


@pytest.mark.parametrize(
    "second",
    [
        {"camera": (-0.15, 0, 0)},  # From almost the same place.
        {"look": 1},
        {"side": 0.2},
        {"place": (0, 0.15, 1)},  # It was lifted, or is another.
    ],
)
def test_nothing_is_placed_unless_both_views_agree_on_it(second):
    sighted(bearings := Bearings(), (-0.2, 0, 0), (0, 0, 1))
    assert not len(sighted(bearings, **{"camera": (0.2, 0, 0), "place": (0, 0, 1), **second}))


def test_an_object_of_the_map_serves_as_the_other_view():
    sighted(bearings := Bearings(), (-0.2, 0, 0), (0, 0, 1))
    known = sighted(bearings, (0.2, 0, 0), (0, 0, 1))
    (near,) = sighted(Bearings(), (0.05, 0, 0.7), (0, 0, 1), objects=known)
    assert near["position"] == pytest.approx((0, 0, 1), abs=1e-3)
    assert not len(sighted(Bearings(), (0, 0, 0), (0, 0, 0.5), objects=known))  # It has moved.


def test_a_cup_with_no_depth_on_it_or_around_it_is_mapped():
    with ObjectMap(grounder(), second_opinion=False) as objects:
        for stamp, y in enumerate((0.0, 0.5)):
            assert not objects.where(["the cup"])[0].found
            rgb, metres, *geometry = shot(CUP, y=y)
            objects.add(rgb, np.where((metres == AHEAD).any(0), 0, metres), *geometry, stamp)
        assert is_at(objects.where(["the cup"])[0].instances[0].position, CUP)
