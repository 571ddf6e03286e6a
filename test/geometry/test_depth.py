import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yoro_ros.errors import InputError
from yoro_ros.geometry.camera_model import CameraModel
from yoro_ros.geometry.depth import DepthView
from yoro_ros.image.encodings import decode_depth

from ..image import cameras

SIZE = (640, 480)
LENS = CameraModel.from_camera_info(cameras.calibration(SIZE, 500, (319.5, 239.5)), SIZE)
BOX = (370, 140, 470, 340)
INSIDE = np.s_[140:340, 370:470]


def wall(metres=4.0):
    return np.full(SIZE[::-1], metres)


def locate(metres, box=BOX, encoding="32FC1"):
    return DepthView(*decode_depth(cameras.encoded_depth(metres, encoding)), LENS, SIZE).locate(box)


@pytest.mark.parametrize("encoding", ["16UC1", "32FC1"])
@pytest.mark.parametrize("stride", [1, 2, 4])
def test_position_and_size_at_any_resolution_and_with_holes(encoding, stride):
    metres = wall()
    metres[INSIDE] = 2.0
    chance = np.random.default_rng(0).random(metres.shape)
    for start, hole in ((0.0, 0), (0.2, np.nan), (0.4, np.inf)):
        metres[(chance > start) & (chance < start + 0.2)] = hole
    location = locate(metres[::stride, ::stride], encoding=encoding)
    assert location.position == pytest.approx((0.4, 0, 2), abs=1e-3)
    assert location.size == pytest.approx((0.4, 0.8, 0), abs=2e-3)


@given(
    x=st.integers(0, 600), y=st.integers(0, 440), side=st.integers(4, 400), z=st.floats(0.2, 3.5)
)
def test_any_square_before_a_wall_is_placed_on_its_own_ray(x, y, side, z):
    metres = wall()
    metres[y : y + side, x : x + side] = z
    box = (x, y, min(x + side, 640), min(y + side, 480))
    u, v = (box[0] + box[2]) / 2 - 320, (box[1] + box[3]) / 2 - 240
    assert locate(metres, box).position == pytest.approx((u * z / 500, v * z / 500, z), abs=1e-4)


def ring(metres):
    metres[INSIDE] = 2.0
    metres[160:320, 382:458] = 4.0


def slanted_stick(metres):
    for row in range(200):
        metres[140 + row, 370 + row * 85 // 200 :][:15] = 2.0


def behind_a_pole(metres):
    metres[INSIDE] = 2.0
    metres[:, 405:435] = 0.8


def on_a_table(metres):
    metres[200:] = np.linspace(3.0, 0.8, 280)[:, None]
    metres[140:340, 400:440] = 2.0


@pytest.mark.parametrize("draw", [ring, slanted_stick, behind_a_pole, on_a_table])
def test_the_objects_depth_rather_than_its_surroundings(draw):
    metres = wall()
    draw(metres)
    assert locate(metres).position[2] == pytest.approx(2.0, abs=0.02)


def test_a_poster_lies_on_its_wall():
    noise = np.random.default_rng(0).normal(0, 0.03, SIZE[::-1])
    assert locate(wall() + noise).position[2] == pytest.approx(4.0, abs=0.02)


def test_a_box_that_fills_the_image():
    assert locate(wall(1.5), (0, 0, *SIZE)).position == pytest.approx((0, 0, 1.5))


@pytest.mark.parametrize("hole", [0, 65.535])
def test_glass_is_not_placed_on_the_wall_that_shows_in_its_corners(hole):
    metres = wall()
    metres[150:335, 378:462] = hole
    assert locate(metres, encoding="16UC1") is None


def test_no_measurement_gives_no_position():
    assert locate(wall(np.nan)) is None


def test_depth_of_another_shape_is_refused():
    with pytest.raises(InputError, match="640x360 and colour 640x480"):
        locate(wall()[:360])


@pytest.mark.parametrize("encoding", ["16UC1", "32FC1"])
@pytest.mark.parametrize("box", [(120, 75, 685, 450), (90, 50, 720, 480)])
def test_the_motorcycle(encoding, box):
    rgb, metres, info = cameras.motorcycle()
    size = rgb.shape[1::-1]
    depth = decode_depth(cameras.encoded_depth(metres, encoding))
    location = DepthView(*depth, CameraModel.from_camera_info(info, size), size).locate(box)
    assert location.position[2] == pytest.approx(cameras.motorcycle_depth(rgb, metres), abs=0.1)


def test_a_box_whose_halves_straddle_its_wall_lies_on_it():
    metres = wall(1.0)
    metres[140:340, 370:420], metres[140:340, 420:470] = 0.98, 1.02
    assert locate(metres).position[2] == pytest.approx(1.0, abs=0.021)


@given(st.lists(st.floats(0.9, 1.1), min_size=1, max_size=5), st.floats(0.95, 1.05))
def test_any_stripes_are_placed_among_their_own_depths(stripes, around):
    metres = wall(around)
    metres[INSIDE] = np.repeat(stripes, 100)[:: len(stripes)]
    location = locate(metres)
    assert min(stripes) - 1e-6 <= location.position[2] <= max(stripes) + 1e-6
    assert min(location.size) > 0
