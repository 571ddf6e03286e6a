"""The map's age, its floor, and a world frame that is corrected, restarted or carried about."""

import time
from dataclasses import replace

import cv2
import numpy as np
import pytest

from yoro_ros import ObjectMap
from yoro_ros.errors import YoroError
from yoro_ros.geometry.camera_model import CameraModel
from yoro_ros.geometry.depth import DepthView
from yoro_ros.geometry.frame_names import odometry_frames
from yoro_ros.geometry.transform import Transform
from yoro_ros.map.objects import seen_from
from yoro_ros.map.view import View

from .room import CAT, CUP, FAR_CAT, FOCAL, INTRINSICS, SIZE, grounder, is_at, shot

FLOOR = -0.16


def motion(x=0.0, y=0.0, z=0.0, yaw=0.0):
    return Transform(cv2.Rodrigues(np.array([0, 0, yaw]))[0], np.array([x, y, z]))


def show(objects, picture, stamp, world=None, odometry=None):
    """The room's own frame is moved by `world` for the map, and by `odometry` for the wheels."""
    rgb, metres, _, pose = picture
    depth = DepthView(metres, 1.0, CameraModel(INTRINSICS, np.zeros(4)), SIZE)
    true = Transform(pose[:3, :3], pose[:3, 3])
    view = View(depth, (world or motion()).after(true), stamp)
    return objects.add_view(rgb, replace(view, odometry=(odometry or motion()).after(true)))


def places(objects, text):
    return [one.position for one in objects.where([text])[0].instances]


def on_a_floor(*things, floor=FLOOR):
    rgb, metres, *geometry = shot(*things)
    below = (np.arange(480)[:, None] - 239.5).clip(1e-3) / FOCAL
    return rgb, np.minimum(metres, -floor / below).astype(np.float32), *geometry


def test_a_stale_map_says_how_old_it_is(tmp_path, monkeypatch):
    with ObjectMap(grounder(), tmp_path / "map.db") as objects:
        objects.add(*shot(CUP), 100.0)
        assert objects.where(["the cup"])[0].instances[0].status == "seen"
        later = time.time() + 15
        monkeypatch.setattr(time, "time", lambda: later)
        (cup,) = objects.where(["the cup"])[0].instances
        assert cup.status == "out_of_view" and objects.now - cup.last_seen >= 15
        assert {one.status for one in objects.inventory()} == {"out_of_view"}


def test_a_fresh_map_of_an_old_recording_is_as_old_as_that(tmp_path):
    with ObjectMap(grounder(), tmp_path / "map.db") as objects:
        objects.add(*shot(CUP), time.time() - 86400)
    with ObjectMap(grounder(), tmp_path / "map.db") as objects:
        (cup,) = objects.where(["the cup"])[0].instances
        assert cup.status == "out_of_view"
        assert objects.now - cup.last_seen == pytest.approx(86400, abs=600)


def test_what_was_seen_follows_a_correction_even_out_of_view():
    correction = motion(0.4, 0.7, yaw=0.5)
    with ObjectMap(grounder()) as objects:
        show(objects, shot(CUP), 1.0)
        show(objects, shot(FAR_CAT, y=-1.75), 3.0)
        show(objects, shot(FAR_CAT, y=-1.75), 4.0, correction)
        (cup,), (cat,) = (places(objects, f"all the {name}s") for name in ("cup", "cat"))
        _, things, path = objects._store.contents
    assert is_at(correction.inverse(cup), CUP) and is_at(correction.inverse(cat), FAR_CAT)
    pose = seen_from(things[np.linalg.norm(things["position"] - cup, axis=1).argmin()])
    assert pose[:3, 3] == pytest.approx(correction.translation, abs=1e-3)
    assert pose[:3, :3] == pytest.approx(correction.rotation @ shot()[3][:3, :3], abs=1e-3)
    expected = correction([(0, 0, 0), (0, -1.75, 0)])
    assert np.sort(path, order="id")["position"] == pytest.approx(expected, abs=1e-3)


def test_a_correction_of_drift_leaves_alone_what_was_seen_before_it_grew():
    far_cat, correction = ("cat", -20.25), motion(0.5)
    with ObjectMap(grounder()) as objects:
        show(objects, shot(CUP), 1.0)
        show(objects, shot(far_cat, y=-20), 41.0)
        show(objects, shot(far_cat, y=-20), 42.0, correction)
        (cup,), (cat,) = (places(objects, f"all the {name}s") for name in ("cup", "cat"))
    assert is_at(cup, CUP) and is_at(correction.inverse(cat), far_cat)


def test_odometry_that_starts_again_moves_nothing_in_the_map_frame():
    with ObjectMap(grounder()) as objects:
        show(objects, shot(CUP), 1.0, odometry=motion(5, 2))
        show(objects, shot(FAR_CAT, y=-1.75), 2.0)
        (cup,) = places(objects, "all the cups")
    assert is_at(cup, CUP)


@pytest.mark.parametrize("restarts", [True, False])
def test_two_origins_of_odom_are_never_in_one_file(tmp_path, restarts):
    objects, origin = ObjectMap(grounder(), tmp_path / "map.db", frame="odom"), motion(0, 4)
    show(objects, shot(CUP), 1.0)
    if restarts:
        objects.close()
        objects = ObjectMap(grounder(), tmp_path / "map.db")
        assert not objects.is_placed
    with objects:
        show(objects, shot(CUP), 1.1, origin, origin)
        (cup,) = places(objects, "all the cups")
        assert objects.is_placed and is_at(origin.inverse(cup), CUP)
    (earlier,) = tmp_path.glob("map.*.db")
    with ObjectMap(grounder(), earlier) as objects:
        (cup,) = places(objects, "all the cups")
    assert is_at(cup, CUP)


def test_a_map_in_odom_goes_on_if_it_finds_its_things_in_their_places(tmp_path):
    with ObjectMap(grounder(), tmp_path / "map.db", frame="odom") as objects:
        objects.add(*shot(FAR_CAT, y=-1.75), 1.0)
        objects.add(*shot(CUP), 3.0)
    with ObjectMap(grounder(), tmp_path / "map.db") as objects:
        objects.add(*shot(CUP, y=0.1), 50.0)
        assert is_at(places(objects, "the cat")[0], FAR_CAT)


def test_a_base_frame_serves_until_the_robot_moves():
    with ObjectMap(grounder(), frame="base_link") as objects:
        show(objects, shot(CUP), 1.0)
        show(objects, shot(CUP), 20.0)
        assert is_at(places(objects, "the cup")[0], CUP)
        with pytest.raises(YoroError, match="moves with the robot"):
            show(objects, shot(("cup", -0.2)), 40.0, odometry=motion(0, 0.5))
        with pytest.raises(YoroError, match="moves with the robot"):
            objects.where(["the cup"])


@pytest.mark.parametrize(
    ("world", "camera", "first"),
    [
        ("map", "eye_optical", ["odom"]),
        ("map", "rover/eye_optical", ["odom", "rover/odom"]),
        ("rover_map", "rover_eye_optical", ["rover_odom", "odom"]),
        ("base_link", "eye_optical", ["odom", "map", "world"]),
    ],
)
def test_the_odometry_is_sought_under_the_robots_own_prefix(world, camera, first):
    assert set(first) <= set(odometry_frames(world, camera))
    assert not odometry_frames("odom", camera)


@pytest.mark.parametrize("odd", ["glossy", "low", "far"])
def test_one_odd_view_moves_neither_the_floor_nor_a_thing(odd):
    with ObjectMap(grounder()) as objects:
        rgb, metres, lens, pose = on_a_floor(CUP)
        objects.add(rgb, metres, lens, pose, 1.0)
        objects.add(*on_a_floor(CAT)[:3], shot(y=-4)[3], 20.0)  # It is a room, and no table top.
        if odd == "glossy":
            metres = np.vstack([metres[:432], np.full((48, 640), 3.5)])
        elif odd == "far":
            metres = on_a_floor(CUP, floor=-0.6)[1]
        else:
            pose[2, 3] -= 1
        objects.add(rgb, metres, lens, pose, 40.0)
        if odd == "far":  # It is level, so only the next view from there can tell.
            objects.add(*on_a_floor(CUP), 60.0)
        (cup,) = places(objects, "all the cups on the floor")
        assert is_at(cup, CUP) and len(places(objects, "all the cups")) == 1


def test_a_camera_that_stays_lower_is_believed():
    with ObjectMap(grounder()) as objects:
        show(objects, shot(CUP), 1.0)
        lower = [show(objects, shot(CUP), stamp, motion(z=-1), motion(z=-1)) for stamp in (9, 10)]
    assert lower == [False, True]


def test_relations_hold_in_the_cameras_own_frame():
    rgb, metres, lens, _ = shot(CUP, CAT)
    with ObjectMap(grounder()) as objects:
        objects.add(rgb, metres, lens, np.eye(4))
        assert places(objects, "the cup")[0] == pytest.approx((-0.3, 0, 1), abs=0.08)
        assert places(objects, "the cup left of the cat")
    rgb[:], metres[:] = 200, 1.8
    for name, top in (("cup", 40), ("cat", 290)):
        picture, depth, *_ = shot((name, 0.0))
        rgb[top : top + 180], metres[top : top + 180] = picture[150:330], depth[150:330]
    with ObjectMap(grounder()) as objects:
        objects.add(rgb, metres, lens, np.eye(4))
        sides = ("above", "under", "behind", "in front of")
        found = [bool(places(objects, f"the cup {side} the cat")) for side in sides]
    assert found == [True, False, False, False]
