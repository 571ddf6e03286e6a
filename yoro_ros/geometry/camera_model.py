"""From an image's pixels to rays in the camera's optical frame."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from yoro_ros.errors import InputError

_PINHOLE_MODELS = ("plumb_bob", "rational_polynomial")
_PINHOLE_COUNTS = (4, 5, 8, 12, 14)  # OpenCV's; each continues the one before.
_FOCAL_LENGTHS = (0.02, 1000)  # In image widths: far beyond any fisheye and any telephoto.
# Of the principal point from the middle, in image sides: along both axes alike, and along either.
_SCALED_OFFSET, _CROPPED_OFFSET = 0.06, 0.12
# Less is enough to refuse one that is in the very middle of another of the usual sizes.
_STALE_OFFSET, _CENTRED = 0.045, 0.0125
_USUAL_SIZES = (
    (640, 360),
    (640, 400),
    (640, 480),
    (752, 480),
    (848, 480),
    (1280, 720),
    (1280, 800),
)
_RECALIBRATE = "calibrate the camera"
_UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-6)


def same_shape(a: tuple[float, float], b: tuple[float, float]) -> bool:
    """Whether two (width, height) sizes can be one view at two resolutions."""
    return abs(a[0] * b[1] / (a[1] * b[0]) - 1) < 0.02


def check_principal_point(centre: ArrayLike, size: tuple[int, int]) -> None:
    """A lens is centred on its sensor, so intrinsics that say otherwise are of another size."""
    x, y = np.asarray(centre)
    offsets = np.divide((x, y), size) - 0.5
    is_scaled = offsets.prod() > 0 and np.abs(offsets).min() > _SCALED_OFFSET
    fits_another = (np.abs(np.divide((x, y), _USUAL_SIZES) - 0.5).max(1) < _CENTRED).any()
    is_stale = fits_another and np.abs(offsets).max() > _STALE_OFFSET
    if is_scaled or is_stale or not np.abs(offsets).max() < _CROPPED_OFFSET:
        raise InputError(
            f"the calibration's principal point ({x:.0f}, {y:.0f}) is far from the middle of "
            f"{size[0]}x{size[1]}, so its intrinsics are those of another size; calibrate at this "
            "size or, if they are right for a cropped image, set off_centre:=true"
        )


@dataclass(frozen=True)
class CameraModel:
    matrix: np.ndarray
    """The 3 x 3 intrinsics in the delivered image's pixels, where a pixel's corner is whole."""
    distortion: np.ndarray
    fisheye: bool = False
    rotation: np.ndarray | None = None
    """From a rectified image's axes back to the optical frame."""

    @classmethod
    def from_camera_info(
        cls, info: Any, size: tuple[int, int], rectified: bool = False, off_centre: bool = False
    ) -> "CameraModel":
        """The model that a `sensor_msgs/CameraInfo` gives an image of `size`.

        `off_centre` accepts a principal point that is far from the middle.
        """
        has_p = rectified and np.any(info.p)
        matrix = np.reshape(info.p, (3, 4))[:, :3] if has_p else np.reshape(info.k, (3, 3))
        matrix = np.array(matrix, dtype=np.float64)
        distortion = np.array([] if rectified else info.d, dtype=np.float64)
        if not (np.isfinite(matrix).all() and np.isfinite(distortion).all()):
            raise InputError(f"camera_info holds no calibration; {_RECALIBRATE}")
        model = info.distortion_model.strip().lower() or "plumb_bob"
        fisheye = model == "equidistant" and not rectified

        # The calibration is of the whole sensor. The image is its ROI, binned or resized.
        roi = info.roi
        sensor = (info.width or size[0], info.height or size[1])
        window, centre = (roi.width or sensor[0], roi.height or sensor[1]), matrix[:2, 2].copy()
        binned = (window[0] / (info.binning_x or 1), window[1] / (info.binning_y or 1))
        if not same_shape(binned, size):
            raise InputError(
                f"camera_info describes {binned[0]:.0f}x{binned[1]:.0f} but the image is "
                f"{size[0]}x{size[1]}; use the colour camera's camera_info"
            )
        matrix[0, 1] = 0  # OpenCV's models have no skew here.
        matrix[:2, 2] += (0.5 - roi.x_offset, 0.5 - roi.y_offset)
        matrix[:2] *= np.divide(size, window)[:, None]
        shortest, longest = np.multiply(_FOCAL_LENGTHS, size[0])
        if not all(shortest < focal < longest for focal in matrix.diagonal()[:2]):
            raise InputError(f"camera_info holds no calibration; {_RECALIBRATE}")
        if not off_centre:
            check_principal_point(centre, sensor)
        rotation = _rotation(info.r).T if rectified and np.any(info.r) else None
        camera = cls(matrix, _coefficients(model, distortion), fisheye, rotation)
        # A sound model may fail in a wide lens's corners, but never in the middle of the image.
        camera.rays(np.multiply([(0.25, 0.5), (0.75, 0.5), (0.5, 0.25), (0.5, 0.75)], size))
        return camera

    def rays(self, pixels: ArrayLike) -> np.ndarray:
        """[N, 2] pixels -> the [N, 3] points that they see at a depth of one metre.

        Raises `InputError` for a pixel that no ray leads to.
        """
        points = np.asarray(pixels, dtype=np.float64).reshape(-1, 1, 2)
        if self.fisheye:
            flat = cv2.fisheye.undistortPoints(points, self.matrix, self.distortion)
        else:
            # The default five iterations leave pixels of error in a wide lens's corners.
            # OpenCV 5 folded the variant that takes a criterion into the plain function.
            undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
            flat = undistort(
                points, self.matrix, self.distortion, R=None, P=None, criteria=_UNTIL_EXACT
            )
        rays = np.column_stack([flat.reshape(-1, 2), np.ones(len(points))])
        if not np.abs(self._distorted(rays) - points[:, 0]).max() < 1:
            raise InputError(f"camera_info's distortion cannot be undone there; {_RECALIBRATE}")
        return rays if self.rotation is None else rays @ self.rotation.T

    def grid(self, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
        """The [rows, columns, 3] rays of evenly spaced columns and rows."""
        if not (self.fisheye or self.distortion.any() or self.rotation is not None):
            (fx, _, cx), (_, fy, cy), _ = self.matrix
            rays = np.ones((len(ys), len(xs), 3), np.float32)
            rays[..., 0], rays[..., 1] = (xs - cx) / fx, (ys[:, None] - cy) / fy
            return rays
        count = 4 + max(len(xs), len(ys)) // 16  # Undistorting is slow; the rest is interpolated.
        ends = (np.linspace(one[0], one[-1], count) for one in (xs, ys))
        coarse = self.rays(np.dstack(np.meshgrid(*ends))).reshape(count, count, 3)
        steps = (np.linspace(0, count - 1, len(one))[:, None] for one in (xs, ys))
        across, down = ((1 - np.abs(one - np.arange(count))).clip(0) for one in steps)
        return np.asarray(across @ np.tensordot(down, coarse, 1), np.float32)

    def pixels(self, points: np.ndarray) -> np.ndarray:
        """Where [N, 3] points are seen, maybe off the image. NaN where the lens sees none."""
        rays = points if self.rotation is None else points @ self.rotation
        pixels = np.full((len(rays), 2), np.nan)
        if (seen := np.hypot(rays[:, 0], rays[:, 1]) < self._widest * rays[:, 2]).any():
            pixels[seen] = self._distorted(rays[seen] / rays[seen, 2:])
        return pixels

    @cached_property
    def _widest(self) -> float:
        """The tangent of the angle past which the distortion model folds back into the view."""
        tangents, ways = np.tan(np.radians(np.arange(90))), np.vstack([np.eye(2), -np.eye(2)])
        flat = (tangents[:, None, None] * ways).reshape(-1, 2)
        pixels = self._distorted(np.column_stack([flat, np.ones(len(flat))])).reshape(-1, 4, 2)
        goes_outwards = ((np.diff(pixels, axis=0) * ways).sum(2) > 0).all(1)
        return float(tangents[np.cumprod(goes_outwards).sum()])

    def _distorted(self, rays: np.ndarray) -> np.ndarray:
        still, model = np.zeros(3), cv2.fisheye if self.fisheye else cv2
        pixels = model.projectPoints(rays[:, None], still, still, self.matrix, self.distortion)[0]
        return np.asarray(pixels.reshape(-1, 2))


def _coefficients(model: str, given: np.ndarray) -> np.ndarray:
    """The distortion as OpenCV takes it. Drivers pad it, or name a smaller model than they send."""
    if not given.any():
        return np.zeros(4)
    if model in _PINHOLE_MODELS and len(given) in _PINHOLE_COUNTS:
        return given
    if model == "equidistant" and len(given) >= 4 and not given[4:].any():
        return given[:4]
    if model == "equidistant" and len(given) == 8:
        return given[[0, 1, 4, 5]]  # Orbbec keeps the pinhole's order: k1 k2 p1 p2 k3 k4 k5 k6.
    raise InputError(
        f"camera_info has {len(given)} coefficients of {model[:40]!r}, which is not "
        "supported; use the rectified image and set rectified:=true"
    )


def _rotation(values: ArrayLike) -> np.ndarray:
    matrix = np.reshape(values, (3, 3))
    if not (np.abs(matrix).max() < 2 and np.allclose(matrix @ matrix.T, np.eye(3), atol=0.02)):
        raise InputError(f"camera_info's R is no rotation; {_RECALIBRATE}")
    return matrix
