from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yoro_ros.errors import InputError
from yoro_ros.geometry.camera_model import CameraModel

from ..image.cameras import calibration

SIZE, FOCAL, CENTRE = (1280, 960), 800, (650, 470)
DISTORTIONS = [
    ("plumb_bob", [0.0] * 5),
    ("plumb_bob", [-0.3, 0.1, 0.002, -0.001, 0.0]),
    ("rational_polynomial", [0.5, -0.1, 0.001, 0.001, 0.01, 0.8, -0.05, 0.02]),
    ("equidistant", [0.05, -0.01, 0.002, 0.0]),
    ("plumb_bob", [0.5, -0.1, 0.001, 0.001, 0.01, 0.8, -0.05, 0.02]),
    ("equidistant", [0.0] * 4),
]


def project(info, point):
    """The pixel, counted from the image's corner, at which OpenCV's camera model shows a point."""
    model = cv2.fisheye if info.distortion_model == "equidistant" else cv2
    still, matrix = np.zeros(3), np.reshape(info.k, (3, 3))
    return (
        model.projectPoints(np.array([[point]]), still, still, matrix, np.array(info.d))[0].ravel()
        + 0.5
    )


@given(st.sampled_from(DISTORTIONS), st.floats(-0.7, 0.7), st.floats(-0.5, 0.5))
def test_a_ray_leads_back_to_the_point_that_was_projected(distortion, x, y):
    info = calibration(SIZE, FOCAL, CENTRE, distortion_model=distortion[0], d=distortion[1])
    ray = CameraModel.from_camera_info(info, SIZE).rays([project(info, (x, y, 1.0))])[0]
    assert ray == pytest.approx((x, y, 1), abs=1e-4)


@pytest.mark.parametrize(
    ("binning", "window", "size"),
    [
        ((2, 2), (0, 0, 0, 0), (640, 480)),
        ((4, 2), (0, 0, 0, 0), (320, 480)),
        ((0, 0), (400, 200, 800, 400), (800, 400)),
        ((2, 2), (400, 200, 800, 400), (400, 200)),
        ((0, 0), (0, 0, 0, 0), (320, 240)),  # Resized without a new camera_info.
    ],
)
def test_binning_and_roi(binning, window, size):
    roi = SimpleNamespace(
        **dict(zip(("x_offset", "y_offset", "width", "height"), window, strict=True))
    )
    info = calibration(SIZE, FOCAL, CENTRE, d=DISTORTIONS[1][1], roi=roi)
    info.binning_x, info.binning_y = binning
    on_sensor = project(info, (0.3, -0.2, 1.0))
    pixel = (on_sensor - window[:2]) * size / (window[2:] if window[2] else SIZE)
    assert CameraModel.from_camera_info(info, size).rays([pixel])[0] == pytest.approx(
        (0.3, -0.2, 1), abs=1e-4
    )


def test_a_rectified_image_uses_the_projection_matrix_and_no_distortion():
    info = calibration(SIZE, FOCAL, CENTRE, d=DISTORTIONS[1][1])
    info.p = [500, 0, 639.5, 0, 0, 500, 479.5, 0, 0, 0, 1, 0]
    ray = CameraModel.from_camera_info(info, SIZE, rectified=True).rays([(890, 380)])[0]
    assert ray == pytest.approx((0.5, -0.2, 1))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"k": [0.0] * 9}, "no calibration"),
        ({"d": [float("nan")] * 5}, "no calibration"),
        ({"distortion_model": "omni", "d": [0.1] * 5}, "'omni'"),
        ({"d": [0.1] * 3}, "3 coefficients"),
        ({"k": [1e-310, 0, 650, 0, 1e-310, 470, 0, 0, 1]}, "no calibration"),
        ({"k": [1e30, 0, 650, 0, 1e30, 470, 0, 0, 1]}, "no calibration"),
        ({"distortion_model": "equidistant", "d": [-5, 0, 0, 0]}, "cannot be undone"),
        ({"d": [-5, 0, 0, 0, 0]}, "cannot be undone"),
        ({"height": 720}, "describes 1280x720 but the image is 1280x960"),
    ],
)
def test_an_unusable_calibration_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        CameraModel.from_camera_info(calibration(SIZE, FOCAL, CENTRE, **changes), SIZE)


@pytest.mark.parametrize("r", [[float("nan")] * 9, [5.0] * 9, [1, 0, 0, 0, 0, 0, 0, 0, 1]])
def test_a_rectification_that_is_no_rotation_is_refused(r):
    info = calibration(SIZE, FOCAL, CENTRE, r=r, p=[500, 0, 640, 0, 0, 500, 480, 0, 0, 0, 1, 0])
    with pytest.raises(InputError, match="no rotation"):
        CameraModel.from_camera_info(info, SIZE, rectified=True)


@pytest.mark.parametrize(
    "sent", [[0.05, -0.01, 0, 0, 0.02, 0.01, 0, 0], [0.05, -0.01, 0.02, 0.01, 0, 0, 0, 0]]
)
def test_a_fisheye_with_eight_coefficients(sent):
    info = calibration(SIZE, FOCAL, CENTRE, distortion_model="equidistant")
    info.d = [0.05, -0.01, 0.02, 0.01]
    pixel, info.d = project(info, (0.8, 0.5, 1.0)), sent
    assert CameraModel.from_camera_info(info, SIZE).rays([pixel])[0] == pytest.approx((0.8, 0.5, 1))


@given(st.sampled_from(["plumb_bob", "equidistant"]), st.lists(st.floats(), min_size=8, max_size=8))
def test_any_numbers_give_finite_rays_or_a_refusal(model, numbers):
    info = calibration(SIZE, numbers[0], numbers[1:3], distortion_model=model, d=numbers[3:7])
    try:
        with np.errstate(all="ignore"):
            rays = CameraModel.from_camera_info(info, SIZE).rays([(10, 10), (900, 500)])
    except InputError:
        return
    assert np.isfinite(rays).all()


@pytest.mark.parametrize(
    ("calibrated", "size"),
    [
        ((1280, 960), (640, 480)),
        ((640, 480), (1280, 960)),
        ((800, 600), (640, 480)),
        ((640, 480), (800, 600)),
        ((1920, 1080), (1280, 720)),
        ((848, 480), (640, 480)),
        ((652, 480), (848, 480)),
        ((640, 400), (640, 480)),
        ((1280, 720), (1280, 800)),
        ((640, 480), (640, 360)),
        ((640, 480), (480, 640)),
    ],
)
@pytest.mark.parametrize("states_size", [True, False])
def test_intrinsics_of_another_size_are_refused(calibrated, size, states_size):
    info = calibration(size if states_size else (0, 0), 600, np.divide(calibrated, 2))
    with pytest.raises(InputError, match="principal point .* another size"):
        CameraModel.from_camera_info(info, size)
    camera = CameraModel.from_camera_info(info, size, off_centre=True)
    assert camera.rays(np.divide(calibrated, 2) + 0.5)[0] == pytest.approx((0, 0, 1))


@given(st.floats(0.45, 0.55), st.floats(0.45, 0.55))
def test_a_real_lenss_principal_point_is_accepted(x, y):
    info = calibration(SIZE, FOCAL, np.multiply((x, y), SIZE))
    assert CameraModel.from_camera_info(info, SIZE).matrix[0, 2] == x * SIZE[0] + 0.5


@given(st.sampled_from(DISTORTIONS), st.integers(100, 700), st.integers(1, 60), st.integers(1, 8))
def test_a_grid_has_its_pixels_rays(distortion, start, count, stride):
    info = calibration(SIZE, FOCAL, CENTRE, distortion_model=distortion[0], d=distortion[1])
    camera = CameraModel.from_camera_info(info, SIZE)
    xs, ys = start + stride * np.arange(count), 200 + stride * np.arange(40)
    exact = camera.rays(np.dstack(np.meshgrid(xs, ys)))
    assert np.abs(camera.grid(xs, ys).reshape(-1, 3) - exact).max() < 0.003


@pytest.mark.parametrize("distortion", [(-0.3, 0, 0, 0, 0), (0.2, -0.5, 0, 0, 0.1), (0, 0, 0, 0)])
def test_a_point_far_outside_the_view_is_never_folded_back_into_it(distortion):
    matrix = np.array([[600.0, 0, 320], [0, 600, 240], [0, 0, 1]])
    camera = CameraModel(matrix, np.array(distortion, float))
    points = np.random.default_rng(0).uniform((-3, -3, -1), (3, 3, 3), (3000, 3))
    is_inside = (np.abs(camera.pixels(points) - (320, 240)) < (320, 240)).all(1)
    tangents = np.hypot(*points[:, :2].T) / points[:, 2]
    assert is_inside[(tangents > 0) & (tangents < 0.35)].all()
    assert not is_inside[(tangents < 0) | (tangents > 1.1)].any()
