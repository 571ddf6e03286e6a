"""From an image's pixels to rays in the camera's optical frame."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from yoro_ros.errors import InputError

_COEFFICIENTS = {"plumb_bob": (4, 5), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}
_UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-6)


def same_shape(a: tuple[float, float], b: tuple[float, float]) -> bool:
    """Whether two (width, height) sizes can be one view at two resolutions."""
    return abs(a[0] * b[1] / (a[1] * b[0]) - 1) < 0.02


@dataclass(frozen=True)
class Lens:
    matrix: np.ndarray
    """The 3 x 3 intrinsics in the delivered image's pixels, where a pixel's corner is whole."""
    distortion: np.ndarray
    fisheye: bool = False
    rotation: np.ndarray | None = None
    """From a rectified image's axes back to the optical frame."""

    @classmethod
    def from_camera_info(cls, info: Any, size: tuple[int, int], rectified: bool = False) -> "Lens":
        """The lens that a `sensor_msgs/CameraInfo` gives an image of `size`."""
        matrix = np.reshape(info.p, (3, 4))[:, :3] if rectified else np.reshape(info.k, (3, 3))
        matrix = np.array(matrix, dtype=np.float64)
        distortion = np.array([] if rectified else info.d, dtype=np.float64)
        finite = np.isfinite(matrix).all() and np.isfinite(distortion).all()
        if not (finite and matrix[0, 0] > 0 and matrix[1, 1] > 0):
            raise InputError("camera_info holds no calibration; calibrate the camera")
        model = info.distortion_model or "plumb_bob"
        fisheye = model == "equidistant" and not rectified
        if not distortion.any():
            distortion = np.zeros(4)
        elif len(distortion) not in _COEFFICIENTS.get(model, ()):
            raise InputError(
                f"camera_info has {len(distortion)} coefficients of {model[:40]!r}, which is not "
                "supported; use the rectified image and set rectified:=true"
            )

        # The calibration is of the whole sensor. The image is its ROI, binned or resized.
        roi = info.roi
        window = (roi.width or info.width or size[0], roi.height or info.height or size[1])
        binned = (window[0] / (info.binning_x or 1), window[1] / (info.binning_y or 1))
        if not same_shape(binned, size):
            raise InputError(
                f"camera_info describes {binned[0]:.0f}x{binned[1]:.0f} but the image is "
                f"{size[0]}x{size[1]}; use the colour camera's camera_info"
            )
        matrix[:2, 2] += (0.5 - roi.x_offset, 0.5 - roi.y_offset)
        matrix[:2] *= np.divide(size, window)[:, None]
        rotation = np.reshape(info.r, (3, 3)).T if rectified and np.any(info.r) else None
        return cls(matrix, distortion, fisheye, rotation)

    def rays(self, pixels: ArrayLike) -> np.ndarray:
        """[N, 2] pixels -> the [N, 3] points that they see at a depth of one metre."""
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
        return rays if self.rotation is None else rays @ self.rotation.T
