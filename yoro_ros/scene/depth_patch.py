"""The depth image in and around a box, as a grid of points, and the planes that lie in it."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from yoro_ros.scene.answer import Box
from yoro_ros.scene.depth import DepthView

_MARGIN, _LEAST_MARGIN = 0.2, 10  # Of the box's longer side, and in the depth image's pixels.
_RAYS_ACROSS = 17  # Undistorting is slow, so the rays between these are interpolated.
_LEAST_TOLERANCE = 0.004  # Of the distance: a sensor's slow ripples do not show as noise.
_STEEPEST = math.tan(math.radians(78))  # No sensor measures a surface that is turned away further.
_PLANE_TRIALS, _PLANE_SAMPLES, _PLANE_SHARE = 64, 400, 0.12


class Plane(NamedTuple):
    normal: np.ndarray
    """Towards the camera's side."""
    offset: float

    def height(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(points @ self.normal + self.offset)


class DepthPatch:
    """Every array is [rows, columns, ...], with at most `samples` along a side."""

    def __init__(self, view: DepthView, box: Box, samples: int) -> None:
        shape = np.array(view.depth.shape[::-1])
        scale = shape / view.size
        low, high = np.reshape(box, (2, 2)) * scale
        margin = max(_MARGIN * (high - low).max(), _LEAST_MARGIN)
        low, high = (low - margin).clip(0, shape - 1).astype(int), (high + margin).clip(1, shape)
        stride = math.ceil(max(*(high - low), 1) / samples)
        columns, rows = (np.arange(a, b, stride, dtype=int) for a, b in zip(low, high, strict=True))
        self.x, self.y = (columns + 0.5) / scale[0], (rows + 0.5) / scale[1]
        """Each column's and row's place in the colour image."""
        self.spacing = stride / scale
        self.rays = self._rays(view)
        self.pitch = float(self.spacing[0] / view.camera.matrix[0, 0])
        """The angle between two samples."""

        self.raw = view.metres(rows, columns).astype(np.float32)
        self.measured = np.isfinite(self.raw)
        filled = nearest(self.raw, self.measured)
        self.depth = cv2.medianBlur(filled, 3)
        """Less noisy than `raw`, and with its holes filled."""
        self.points = self.rays * self.depth[..., None]
        wobble = (np.abs(filled - self.depth) / self.depth**2)[self.measured]
        noise = 4 * np.percentile(wobble, 70) if len(wobble) else 0
        self.tolerance = np.maximum(noise * self.depth, _LEAST_TOLERANCE) * self.depth
        """Metres, within which two depths are the same. Noise grows as the distance squared."""

    def _rays(self, view: DepthView) -> np.ndarray:
        xs, ys = (np.linspace(one[0], one[-1], _RAYS_ACROSS) for one in (self.x, self.y))
        coarse = view.camera.rays(np.dstack(np.meshgrid(xs, ys))).reshape(len(ys), len(xs), 3)
        steps = (np.linspace(0, _RAYS_ACROSS - 1, len(one))[:, None] for one in (self.x, self.y))
        across, down = ((1 - np.abs(one - np.arange(_RAYS_ACROSS))).clip(0) for one in steps)
        return np.asarray(across @ np.tensordot(down, coarse, 1), np.float32)

    def sample(self, image: np.ndarray) -> np.ndarray:
        """The colour image, or a mask of it, at this grid."""
        return image[np.ix_(self.y.astype(int), self.x.astype(int))]

    def flying(self) -> np.ndarray:
        """At an edge, a sensor mixes the two sides into points that lie on neither."""
        step = cv2.morphologyEx(self.depth, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        return np.asarray(step > 2 * self.pitch * _STEEPEST * self.depth + self.tolerance)

    def planes(self, where: np.ndarray) -> list[Plane]:
        """The one or two planes, such as a table and a wall, on which many of these samples lie."""
        random = np.random.default_rng(0)
        chosen = random.permutation(np.count_nonzero(where))[:_PLANE_SAMPLES]
        points, tolerance = self.points[where][chosen], self.tolerance[where][chosen]
        planes: list[Plane] = []
        while len(planes) < 2 and len(points) >= (least := max(_PLANE_SHARE * len(chosen), 12)):
            a, b, c = points[random.integers(len(points), size=(3, _PLANE_TRIALS))]
            normals = np.cross(b - a, c - a)
            lengths = np.linalg.norm(normals, axis=1, keepdims=True)
            on = (
                np.abs(normals @ points.T - (normals * a).sum(1)[:, None]) < tolerance * lengths / 2
            )
            if (best := on[on.sum(1).argmax()]).sum() < least:
                break
            planes.append(_fit_plane(points[best]))
            rest = np.abs(planes[-1].height(points)) >= tolerance
            points, tolerance = points[rest], tolerance[rest]
        return planes


def _fit_plane(points: np.ndarray) -> Plane:
    centre = points.mean(0)
    normal = np.linalg.svd(points - centre, full_matrices=False)[2][-1]
    normal = -normal if normal @ centre > 0 else normal
    return Plane(normal, float(-normal @ centre))


def nearest(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each place gets the value of the nearest known one, or 1 if none is."""
    if not known.any():
        return np.ones_like(values)
    unknown = (~known).astype(np.uint8)
    labels = cv2.distanceTransformWithLabels(unknown, cv2.DIST_L2, 3, labelType=1)[1]
    return np.asarray(values[known][labels - 1])


def grown(mask: np.ndarray, by: int) -> np.ndarray:
    return np.asarray(cv2.dilate(mask.astype(np.uint8), None, iterations=by) > 0)
