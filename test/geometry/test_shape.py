"""From a mask and noisy depth to an object's points and its oriented box."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yoro_ros.answer import Location
from yoro_ros.geometry.depth import DepthView
from yoro_ros.geometry.depth_patch import grown
from yoro_ros.geometry.glass import Kind
from yoro_ros.geometry.oriented_box import oriented_box
from yoro_ros.geometry.quick_masks import quick_mask
from yoro_ros.geometry.surface import COARSE, FINE, surface
from yoro_ros.geometry.transform import Transform, quaternion_of, rotation_of

from .rendering import (
    LENS,
    SIZE,
    Cuboid,
    Cylinder,
    bottle,
    box_of,
    camera,
    carton,
    mug,
    painted,
    photograph,
    room,
    sensed,
    trace,
)

GREY = np.full((480, 640, 3), 90, np.uint8)
ON_OBJECT = 0.007  # Metres: three and a half times the noise there.
# The solids, what is around them, and their box's centre, size and yaw.
SCENES = {
    "bottle": (bottle(), room(), (0.7, 0.05, 0.12), (0.07, 0.07, 0.24), None),
    "carton": (carton(30), room(), (0.7, -0.04, 0.06), (0.2, 0.1, 0.12), 30),
    "mug": (mug(), room(wall=0.8), (0.7, 0.015, 0.05), (0.11, 0.08, 0.1), 90),
}


def measure(view, mask, pose, samples=FINE):
    seen = surface(view, painted(mask), mask, samples=samples)
    return pose(seen.points.xyz), pose.location(oriented_box(seen, pose.rotation[2]))


def yaw_error(location, yaw):
    x, y, _ = rotation_of(location.orientation)[:, 0]
    return abs((np.degrees(np.arctan2(y, x)) - yaw + 90) % 180 - 90)


def share_on(solids, points):
    return (np.min([solid.distance(points) for solid in solids], axis=0) < ON_OBJECT).mean()


@pytest.mark.parametrize("way", ["true mask", "bleeding mask", "stream"])
@pytest.mark.parametrize("name", SCENES)
def test_the_points_lie_on_the_object_and_the_box_holds_it(name, way):
    solids, around, centre, size, yaw = SCENES[name]
    view, mask = photograph(solids, around=around)
    if way == "stream":
        mask = quick_mask(GREY, box_of(mask), view)
    mask = grown(mask, 2) if way == "bleeding mask" else mask
    points, box = measure(view, mask, camera(), COARSE if way == "stream" else FINE)
    assert share_on(solids, points) >= 0.95
    assert box.size == pytest.approx(size, rel=0.15)
    assert box.position == pytest.approx(centre, abs=0.012)
    assert rotation_of(box.orientation)[:, 2] == pytest.approx((0, 0, 1), abs=1e-6)
    assert yaw is None or yaw_error(box, yaw) < 10

    spread, error = np.reshape(box.covariance, (6, 6)), np.subtract(box.position, centre)
    assert error @ np.linalg.solve(spread[:3, :3], error) < 11.3  # The 99% ellipsoid.
    assert np.sqrt(spread.diagonal()[:3]).max() < 0.03
    assert (np.degrees(np.sqrt(spread[5, 5])) > 45) == (yaw is None)


@pytest.mark.parametrize(("yaw", "pitch"), [(0, 20), (60, 20), (135, 35), (-20, 8), (30, 90)])
def test_a_carton_from_any_side(yaw, pitch):
    back, up = 0.7 * np.cos(np.radians(pitch)), 0.7 * np.sin(np.radians(pitch))
    pose = camera((0.7 - back, 0, 0.06 + up), pitch)
    _, box = measure(*photograph(carton(yaw), pose, seed=pitch), pose)
    assert box.size == pytest.approx((0.2, 0.1, 0.12), rel=0.15) and yaw_error(box, yaw) < 10


@pytest.mark.parametrize("millimetres", [4, 6])
@pytest.mark.parametrize("name", SCENES)
def test_a_real_cameras_noise_leaves_the_box_as_it_is(name, millimetres):
    solids, around, centre, size, _ = SCENES[name]
    own, rest = trace(solids, camera()), trace(around, camera())
    for seed in range(3):
        depth = sensed(np.minimum(own, rest), seed, millimetres / 1000 / 0.7**2)
        for samples in (FINE, COARSE):
            _, box = measure(DepthView(depth, 0.001, LENS, SIZE), own < rest, camera(), samples)
            assert box.size == pytest.approx(size, abs=0.01 + 0.003 * millimetres)
            assert box.position == pytest.approx(centre, abs=0.003 * millimetres)


def test_without_a_frame_that_knows_up_the_table_tells_it():
    view, mask = photograph(carton())
    box = camera().location(oriented_box(surface(view, GREY, mask)))
    assert rotation_of(box.orientation)[2, 2] > np.cos(np.radians(3))
    assert box.size == pytest.approx((0.2, 0.1, 0.12), rel=0.15)


def test_a_single_face_says_that_its_depth_is_unknown():
    pose = camera((0, -0.04, 0.06), 0)
    _, box = measure(*photograph(carton(90), pose), pose)
    spread = np.sqrt(np.reshape(box.covariance, (6, 6)).diagonal())
    assert abs(box.position[0] - 0.7) < 2 * spread[0] and spread[0] > 2 * spread[1]


@pytest.mark.parametrize("pitch", [0, 20])
@pytest.mark.parametrize("kind", ["glass", "glass with holes", "black", "speckled", "too near"])
def test_what_the_sensor_did_not_measure_has_no_points(kind, pitch):
    pose = camera((0, 0, 0.1 + pitch / 100), pitch)
    behind = trace(room(), pose)
    mask = trace([Cylinder((0.73, 0), 0.04, (0, 0.2))], pose) < behind
    depth = sensed(behind)
    share = {"glass": 0, "glass with holes": 0.4, "speckled": 0.75}.get(kind, 1)
    holes = np.random.default_rng(0).random(mask.shape) < share
    depth[holes & (grown(mask, 8) if kind == "too near" else ~grown(~mask, 3))] = 0
    assert surface(DepthView(depth, 0.001, LENS, SIZE), painted(mask), mask) is None


def test_a_picture_on_a_wall_is_measured_and_a_glass_before_it_is_not():
    picture = [Cuboid((1.5, 0, 0.4), (0.002, 0.4, 0.3))]
    pose = camera(pitch=0)
    view, mask = photograph(picture, pose)
    _, box = measure(view, mask, pose)
    assert box.position == pytest.approx((1.5, 0, 0.4), abs=0.02)
    assert (box.size[0], box.size[2]) == pytest.approx((0.4, 0.3), rel=0.1)
    assert surface(view, painted(mask), mask, Kind.CLEAR) is None


def test_a_clear_bottle_is_measured_by_its_label():
    pose, label = camera(), [Cylinder((0.7, 0.05), 0.035, (0.06, 0.13))]
    view, mask = photograph(label, pose)[0], photograph(bottle(), pose)[1]
    box = pose.location(oriented_box(surface(view, GREY, mask), pose.rotation[2]))
    assert box.position == pytest.approx((0.7, 0.05, 0.12), abs=0.025)


@given(st.tuples(*[st.integers(0, 640), st.integers(0, 480)] * 2), st.sampled_from([0, 1, 2]))
def test_any_box_on_any_depth_gives_finite_numbers_or_nothing(corners, kind):
    (x0, x1), (y0, y1) = sorted(corners[::2]), sorted(corners[1::2])
    noise = np.random.default_rng(0).integers(0, 65536, (120, 160))
    view = DepthView((0 * noise, 0 * noise + 900, noise)[kind].astype(np.uint16), 1e-3, LENS, SIZE)
    mask = quick_mask(GREY, (x0, y0, x1, y1), view)
    assert mask.sum() == mask[y0:y1, x0:x1].sum()
    if seen := surface(view, GREY, mask, samples=COARSE):
        box = oriented_box(seen)
        assert np.isfinite([*box.position, *box.covariance]).all() and min(box.size) > 0


def test_the_streams_mask_follows_depth_or_else_colour():
    view, truth = photograph(bottle())
    rgb = painted(truth)
    for mask in (quick_mask(GREY, box_of(truth), view), quick_mask(rgb, box_of(truth), None)):
        assert (mask & truth).sum() / (mask | truth).sum() > 0.85


_QUATERNIONS = st.tuples(*[st.floats(-1, 1)] * 4).filter(lambda q: np.linalg.norm(q) > 0.1)


@given(_QUATERNIONS, _QUATERNIONS, st.tuples(*[st.floats(-9, 9)] * 3))
def test_a_transform_and_its_inverse_leave_a_location_as_it_was(turn, facing, step):
    move = Transform(rotation_of(turn), np.array(step))
    start = Location((1, 2, 3), (3, 2, 1), facing, tuple(np.diag(np.arange(6.0)).ravel()))
    end = move.inverse.location(move.location(start))
    assert end.position == pytest.approx(start.position, abs=1e-9)
    assert end.covariance == pytest.approx(start.covariance, abs=1e-9)
    assert rotation_of(end.orientation) == pytest.approx(rotation_of(facing), abs=1e-4)


def test_a_quarter_turn_about_z_takes_x_to_y():
    quarter = (0, 0, 0.5**0.5, 0.5**0.5)
    assert rotation_of(quarter) @ (1, 0, 0) == pytest.approx((0, 1, 0))
    assert quaternion_of(rotation_of(quarter)) == pytest.approx(quarter)
