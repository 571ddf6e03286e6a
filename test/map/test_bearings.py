"""Things that depth cannot measure are placed from several views."""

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


LEFT, MIDDLE, RIGHT = (-0.35, 0, 0), (0.0, 0, 0), (0.35, 0, 0.05)


def sighted(bearings, camera, *places, side=0.1, look=0, objects=NO_OBJECTS, measured=0.0):
    """A camera sees some squares, by default with no depth at all. Its axes are the world's."""
    things, offsets = np.zeros(len(places), KIND), np.subtract(places, camera)
    middles = INTRINSICS[:2, 2] + FOCAL * offsets[:, :2] / offsets[:, 2:]
    halves = FOCAL * side / offsets[:, 2:] / 2
    things["box"], things["look"] = np.hstack([middles - halves, middles + halves]), np.eye(4)[look]
    depth = DepthView(
        np.zeros((48, 64)) + measured, 1.0, CameraModel(INTRINSICS, np.zeros(4)), SIZE
    )
    view = View(depth, Transform(np.eye(3), np.array(camera)), 0)
    return bearings.sightings(things, view, objects)


def after_two_views(*places, origin=(0, 0, 0)):
    bearings = Bearings()
    for camera in (LEFT, MIDDLE):
        assert not len(sighted(bearings, np.add(camera, origin), *places))
    return bearings


@given(st.floats(-0.1, 0.1), st.floats(-0.2, 0.2), st.floats(1, 2), st.floats(-1e6, 1e6))
def test_three_lines_of_sight_meet_at_the_thing(x, y, z, far):
    place, origin = (far + x, y, z), (far, 0, 0)
    (thing,) = sighted(after_two_views(place, origin=origin), np.add(RIGHT, origin), place)
    assert thing["position"] - place == pytest.approx(0, abs=1e-3)
    assert (thing["high"] - thing["low"])[:2] == pytest.approx(0.1, abs=0.01)


@pytest.mark.parametrize(("looks", "placed"), [([0, 1], 2), ([0, 0], 0)])
def test_two_things_on_one_table_are_placed_only_if_they_can_be_told_apart(looks, placed):
    bearings, places = Bearings(), np.array([(-0.15, 0.1, 1.5), (0.15, 0.1, 1.5)])
    *_, last = (sighted(bearings, one, *places, look=looks) for one in (LEFT, MIDDLE, RIGHT))
    assert last["position"] == pytest.approx(places[:placed], abs=1e-3)


@pytest.mark.parametrize(
    ("camera", "place", "changes"),
    [
        ((0.05, 0, 0), (0, 0, 1), {}),  # From almost where it last was.
        (RIGHT, (0, 0, 1), {"look": 1}),
        (RIGHT, (0, 0, 1), {"side": 0.2}),
        (RIGHT, (0, 0.15, 1), {}),  # It was lifted.
        (RIGHT, (0.2, 0, 1), {}),  # It is another, beside the first.
        (RIGHT, (0, 0, 1), {"measured": 12.0}),  # It is a larger one, far behind the first.
        (RIGHT, (0, 0, 1), {"measured": 12.0 * (np.random.default_rng(0).random((48, 64)) > 0.5)}),
    ],
)
def test_nothing_is_placed_unless_the_views_agree_on_it(camera, place, changes):
    assert not len(sighted(after_two_views((0, 0, 1)), camera, place, **changes))


@pytest.mark.parametrize(("nearest", "placed"), [(0.2, 0), (1.0, 1)])
def test_nothing_is_placed_behind_what_depth_shows_in_its_box(nearest, placed):
    rough = nearest * np.random.default_rng(0).choice([1, 3.5], (48, 64))  # It shows no object.
    assert len(sighted(after_two_views((0, 0, 1)), RIGHT, (0, 0, 1), measured=rough)) == placed


def test_an_object_of_the_map_is_seen_again_unless_it_has_moved():
    known = sighted(after_two_views((0, 0, 1)), RIGHT, (0, 0, 1))
    (near,) = sighted(Bearings(), (0.05, 0, 0.7), (0, 0, 1), objects=known)
    assert near["position"] == pytest.approx((0, 0, 1), abs=1e-3)
    for metres in (0.7, 1.4):
        assert not len(sighted(Bearings(), MIDDLE, (0, 0, metres), objects=known))


def test_a_cup_with_no_depth_on_it_or_around_it_is_mapped():
    with ObjectMap(grounder(), second_opinion=False) as objects:
        for stamp, y in enumerate((0.0, 0.3, 0.6)):
            assert not objects.where(["the cup"])[0].found
            rgb, metres, *geometry = shot(CUP, y=y)
            objects.add(rgb, np.where((metres == AHEAD).any(0), 0, metres), *geometry, stamp)
        assert is_at(objects.where(["the cup"])[0].instances[0].position, CUP)
