"""A depth camera sees through glass, and must not place it on what is behind it."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data

from yoro_ros.geometry.depth import DepthView
from yoro_ros.geometry.glass import Kind
from yoro_ros.geometry.surface import COARSE, surface

from .rendering import LENS, SIZE, bottle, box_of, camera, painted, room, sensed, trace

TINTED = (75, 82, 88)  # The room's grey, as seen through a blue bottle.
WALL = DepthView(sensed(np.full((480, 640), 1.2)), 0.001, LENS, SIZE)


def views_of_a_bottle(distance, pitch, wall):
    """Depth with the bottle and without, and its mask."""
    back, up = distance * np.cos(np.radians(pitch)), distance * np.sin(np.radians(pitch))
    pose = camera((0.7 - back, 0, 0.12 + up), pitch)
    own, rest = trace(bottle(), pose, 2), trace(room(wall), pose, 2)
    views = (DepthView(sensed(one), 0.001, LENS, SIZE) for one in (np.minimum(own, rest), rest))
    return *views, (own < rest).repeat(2, 0).repeat(2, 1)


@settings(max_examples=15)
@given(st.floats(0.5, 1.2), st.floats(0, 60), st.floats(0.85, 2))
def test_a_bottle_has_a_position_exactly_if_depth_shows_it(distance, pitch, wall):
    opaque, clear, mask = views_of_a_bottle(distance, pitch, wall)
    for rgb, kind in ((painted(mask, TINTED), Kind.UNKNOWN), (painted(mask), Kind.CLEAR)):
        assert clear.locate(box_of(mask), rgb, kind) is None
        assert surface(clear, rgb, mask, kind, COARSE) is None
        location = opaque.locate(box_of(mask), rgb, kind)
        assert location.position[2] == pytest.approx(distance - 0.035, abs=0.04)
        assert surface(opaque, rgb, mask, kind, COARSE) is not None


@pytest.mark.parametrize("pitch", [-5, 0, 10, 20])
def test_between_table_and_wall_depth_alone_tells(pitch):
    _, clear, mask = views_of_a_bottle(0.7, pitch, 1.5)
    assert clear.locate(box_of(mask)) is None


@pytest.mark.parametrize("photograph", [data.astronaut, data.coffee, data.chelsea])
def test_a_picture_on_a_wall_is_measured_whatever_it_is_called(photograph):
    rgb = np.full((480, 640, 3), 200, np.uint8)
    rgb[190:290, 270:370] = photograph()[:300:3, 100:400:3]
    assert WALL.locate((270, 190, 370, 290), rgb).position == pytest.approx((0, 0, 1.2), abs=0.01)


def test_a_thing_of_its_walls_colour_is_measured_if_it_is_large_or_flat_by_name():
    rgb = np.full((480, 640, 3), 200, np.uint8)
    door, switch = (200, 40, 440, 440), (300, 220, 340, 260)
    assert WALL.locate(door, rgb).position[2] == pytest.approx(1.2, abs=0.01)
    assert WALL.locate(switch, rgb, Kind.FLAT).position[2] == pytest.approx(1.2, abs=0.01)
    assert WALL.locate(switch, rgb) is None


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        (Kind.CLEAR, ["the water bottle", "Jars", "a glass of milk", "clear cup", "glass door"]),
        (Kind.FLAT, ["the poster", "picture of a bottle", "bottle label", "light switches"]),
        (Kind.UNKNOWN, ["the drink", "bottle opener", "paper cup", "", "?"]),
    ],
)
def test_what_a_name_says(kind, names):
    assert [Kind.of(name) for name in names] == [kind] * len(names)


def test_real_water_bottles_before_a_bare_wall_get_no_position(shared):
    rgb = cv2.VideoCapture(str(shared / "data/bottles.mp4")).read()[1][..., ::-1]
    view = DepthView(np.full((360, 640), 1.0), 1, LENS, (640, 360))
    for left in (57, 286, 509):
        assert view.locate((left, 107, left + 64, 313), rgb) is None
