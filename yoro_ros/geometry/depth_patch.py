"""The depth image in and around a box, as a grid of points, and the planes that lie in it."""

import math
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from yoro_ros.answer import Box
from yoro_ros.geometry.camera_model import CameraModel

_MARGIN, _LEAST_MARGIN = 0.2, 10  # Of the box's sides, and in the depth image's pixels.
_FEWEST_ACROSS = 8  # Samples across a thin box.
_LEAST_TOLERANCE = 0.004  # Of the distance, at a metre: steps and ripples do not show as noise.
_STEEPEST = math.tan(math.radians(78))  # No sensor measures a surface that is turned away further.
_PLANE_SAMPLES, _PLANE_SHARE = 256, 0.12
_TRIPLES = np.random.default_rng(0).random((3, 64))  # Which samples each trial plane goes through.
_NEXT, _LAST = [1, 2, 0], [2, 0, 1]


class DepthImage(Protocol):
    """What a patch reads of a `DepthView`."""

    @property
    def depth(self) -> np.ndarray: ...

    @property
    def camera(self) -> CameraModel: ...

    @property
    def size(self) -> tuple[int, int]: ...

    def metres(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray: ...


class Plane(NamedTuple):
    normal: np.ndarray
    """Towards the camera's side."""
    offset: float

    def height(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(points @ self.normal + self.offset)


class DepthPatch:
    """Every array is [rows, columns, ...], with about `samples` along a side if it is square."""

    def __init__(self, view: DepthImage, box: Box, samples: int) -> None:
        shape = np.array(view.depth.shape[::-1])
        scale = shape / view.size
        low, high = np.reshape(box, (2, 2)) * scale
        sides = high - low
        margin = np.maximum(_MARGIN * sides, max(_MARGIN * sides.max() / 2, _LEAST_MARGIN))
        low, high = (low - margin).clip(0, shape - 1).astype(int), (high + margin).clip(1, shape)
        stride = math.ceil(math.sqrt(max(np.prod(high - low), 1)) / samples)
        strides = (sides // _FEWEST_ACROSS).clip(1, stride)
        columns, rows = (
            np.arange(*one).astype(int) for one in zip(low, high, strides, strict=True)
        )
        self.x, self.y = (columns + 0.5) / scale[0], (rows + 0.5) / scale[1]
        """Each column's and row's place in the colour image."""
        self.rays = view.camera.grid(self.x, self.y)
        self.pitch = strides / scale / view.camera.matrix.diagonal()[:2]
        """The angles between two columns and between two rows."""

        self.raw = view.metres(rows, columns).astype(np.float32)
        self.measured = np.isfinite(self.raw)
        filled = nearest(self.raw, self.measured)
        self.depth = cv2.medianBlur(filled, 3)
        """Less noisy than `raw`, and with its holes filled."""
        self.points = self.rays * self.depth[..., None]
        wobble = (np.abs(filled - self.depth) / self.depth**2)[self.measured]
        noise = 4 * percentiles(wobble, 70)[0] if len(wobble) else 0
        least = _LEAST_TOLERANCE * np.maximum(self.depth, 1)
        self.tolerance = np.maximum(noise * self.depth, least) * self.depth
        """Metres, within which two depths are the same. Noise grows as the distance squared."""

    def offsets(self, box: Box) -> tuple[np.ndarray, np.ndarray]:
        """Of the columns and the rows from the box's middle. Its sides are at -1 and 1."""
        x0, y0, x1, y1 = box
        across = (2 * self.x - x0 - x1) / max(x1 - x0, 1e-6)
        return across[None], ((2 * self.y - y0 - y1) / max(y1 - y0, 1e-6))[:, None]

    def sample(self, image: np.ndarray) -> np.ndarray:
        """The colour image, or a mask of it, at this grid."""
        return image[np.ix_(self.y.astype(int), self.x.astype(int))]

    def flying(self) -> np.ndarray:
        """At an edge, a sensor mixes the two sides into points that lie on neither."""
        step = cv2.morphologyEx(self.depth, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        return np.asarray(step > 2 * self.pitch.max() * _STEEPEST * self.depth + self.tolerance)

    def lies_on(self, plane: Plane) -> np.ndarray:
        return np.asarray(np.abs(plane.height(self.points)) <= self.tolerance)

    def planes(self, where: np.ndarray) -> list[Plane]:
        """The one or two planes, such as a table and a wall, on which many of these samples lie."""
        chosen = np.flatnonzero(where)
        chosen = chosen[:: len(chosen) // _PLANE_SAMPLES + 1]
        points, tolerance = self.points.reshape(-1, 3)[chosen], self.tolerance.ravel()[chosen]
        planes: list[Plane] = []
        while len(planes) < 2 and len(points) >= (least := max(_PLANE_SHARE * len(chosen), 12)):
            a, b, c = points[(_TRIPLES * len(points)).astype(int)]
            b, c = b - a, c - a
            normals = b[:, _NEXT] * c[:, _LAST] - b[:, _LAST] * c[:, _NEXT]  # np.cross is slow.
            lengths = np.sqrt((normals**2).sum(1, keepdims=True))
            heights = np.abs(normals @ points.T - (normals * a).sum(1, keepdims=True))
            on = heights < lengths / 2 * tolerance
            if (best := on[on.sum(1).argmax()]).sum() < least:
                break
            planes.append(_fit_plane(points[best]))
            rest = np.abs(planes[-1].height(points)) >= tolerance
            points, tolerance = points[rest], tolerance[rest]
        return planes


def _fit_plane(points: np.ndarray) -> Plane:
    (centre,), axes = cv2.PCACompute(points, None)
    normal = axes[-1]
    normal = -normal if normal @ centre > 0 else normal
    return Plane(normal, float(-normal @ centre))


def percentiles(values: np.ndarray, *ranks: float) -> np.ndarray:
    """The nearest values, in a fifth of `np.percentile`'s time."""
    return np.sort(values)[[round(rank / 100 * (len(values) - 1)) for rank in ranks]]


def nearest(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each place gets the value of the nearest known one, or 1 if none is."""
    if not known.any():
        return np.ones_like(values)
    unknown = (~known).astype(np.uint8)
    labels = cv2.distanceTransformWithLabels(unknown, cv2.DIST_L2, 3, labelType=1)[1]
    return np.asarray(values[known][labels - 1])


def grown(mask: np.ndarray, by: int) -> np.ndarray:
    return np.asarray(cv2.dilate(mask.astype(np.uint8), None, iterations=by) > 0)
