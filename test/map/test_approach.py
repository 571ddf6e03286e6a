"""Where to stand, in made-up maps."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yoro_ros.errors import InputError
from yoro_ros.geometry.transform import Transform
from yoro_ros.map.approach import Costmap, NoPlace, place_to_stand
from yoro_ros.map.objects import GONE, PATH_TYPE
from yoro_ros.map.records import About, Contents

from .test_where import TABLE, made_up, small

MUG = small("mug", -0.4, 0, 0.75)


def stand(things, camera=(-2, 0, 1), distance=0.8, costmap=None, status=0):
    """For the first of the things, which was seen from the camera's place."""
    objects = made_up(things)
    objects["viewpoint"] = objects["seen_from"][..., 3] = camera - objects["position"]
    objects["status"][0] = status
    about = About("map", "", "", camera=camera, lowest=0.0)
    return place_to_stand(Contents(about, objects, np.zeros(0, PATH_TYPE)), 0, distance, costmap)


def test_it_faces_the_object_from_the_side_that_was_seen():
    rug, lamp = ("rug", (-1, 0, 0), (1.5, 1.5, 0.02)), small("lamp", -1.2, 0, 2.3)
    corner = ("room", (0, 0, 1), (5, 5, 2))
    assert stand([MUG, TABLE, rug, lamp, corner]) == pytest.approx((-1.2, 0, 0), abs=0.01)


@given(st.floats(-np.pi, np.pi), st.floats(0.3, 1.5))
def test_the_base_is_clear_of_the_table_from_any_side(bearing, distance):
    x, y, yaw = stand([MUG, TABLE], (3 * np.cos(bearing), 3 * np.sin(bearing), 1), distance)
    assert np.hypot(max(abs(x) - 0.6, 0), max(abs(y) - 0.8, 0)) > 0.349
    away = np.hypot(x + 0.4, y)
    assert away > distance - 1e-6 and x * np.cos(bearing) + y * np.sin(bearing) > 0
    assert (x + away * np.cos(yaw), y + away * np.sin(yaw)) == pytest.approx((-0.4, 0), abs=1e-4)


def test_a_chair_makes_it_stand_back():
    x, y, _ = stand([MUG, TABLE, ("chair", (-1, 0, 0.45), (0.5, 0.5, 0.9))])
    assert -1.7 < x < -1.5 and abs(y) < 0.4


@pytest.mark.parametrize("cost", [100, 99, -1])
def test_a_costmap_rules_out_what_is_taken_or_unknown(cost):
    costs = np.zeros((120, 100), np.int8)
    costs[:66] = cost  # Up to y = 0.3.
    costmap = Costmap(costs, 0.05, Transform(np.eye(3), np.array([-4.0, -3, 0])))
    x, y, _ = stand([MUG, TABLE], costmap=costmap)
    assert 0.3 <= y < 0.4 and np.hypot(x + 0.4, y) == pytest.approx(0.8)
    with pytest.raises(NoPlace, match="no floor is free"):
        stand([MUG, TABLE], costmap=costmap._replace(costs=np.full_like(costs, cost)))


def test_what_cannot_be_approached_is_refused():
    with pytest.raises(NoPlace, match="gone"):
        stand([MUG], status=GONE)
    for distance in (0, -1, np.nan, 11, "near"):
        with pytest.raises(InputError, match="the distance is"):
            stand([MUG], distance=distance)
