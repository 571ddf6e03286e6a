"""Geometry of (x0, y0, x1, y1) boxes."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from yoro_ros.answer import Box
from yoro_ros.errors import InputError

Floats = NDArray[np.floating[Any]]

CORRECT_IOU = 0.5
"""A box is right if its IoU with the true one reaches this."""
SAME_OBJECT_IOU = 0.5

_REACH, _CONTINUES = 0.3, 0.3  # Two equal boxes that just touch have 0.23 once they are grown.


def clip(box: Sequence[float], width: float, height: float) -> Box:
    limits = (width, height, width, height)
    x0, y0, x1, y1 = (float(min(max(v, 0), limit)) for v, limit in zip(box, limits, strict=True))
    return (x0, y0, x1, y1)


def checked_boxes(boxes: Sequence[Box], size: tuple[int, int]) -> list[Box]:
    """A caller's boxes, clipped to the image, or `InputError`."""
    try:
        corners = np.array(boxes, float) if len(boxes) else np.empty((0, 4))
    except (TypeError, ValueError):
        corners = np.empty(0)
    if corners.shape[1:] != (4,) or not np.isfinite(corners).all():
        raise InputError("a box is four numbers, (x0, y0, x1, y1), and several make a list")
    if (corners[:, 2:] < corners[:, :2]).any():
        raise InputError("a box ends before it starts; give its corners, not its width and height")
    return [clip(box, *size) for box in corners.tolist()]


def pixel_window(box: Sequence[float], size: tuple[int, int]) -> tuple[int, int, int, int]:
    """The whole pixels of an image that a box touches."""
    x0, y0, x1, y1 = clip(box, *size)
    return (int(x0), int(y0), math.ceil(x1), math.ceil(y1))


def _corners(boxes: ArrayLike) -> Floats:
    corners = np.asarray(boxes)
    return corners if corners.dtype.kind == "f" else corners.astype(float)


def area(boxes: ArrayLike) -> Floats:
    """[..., 4] -> [...]; an inverted box has none."""
    corners = _corners(boxes)
    sides = np.maximum(corners[..., 2:] - corners[..., :2], 0)
    return np.asarray(sides[..., 0] * sides[..., 1])


def intersection(a: ArrayLike, b: ArrayLike) -> Floats:
    """The area that boxes share. Shapes [..., 4] broadcast."""
    a, b = _corners(a), _corners(b)
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return np.asarray(np.maximum(width, 0) * np.maximum(height, 0))


def iou(a: ArrayLike, b: ArrayLike) -> Floats:
    """Intersection over union, 0 for two empty boxes. Shapes [..., 4] broadcast."""
    shared = intersection(a, b)
    return np.asarray(shared / np.maximum(area(a) + area(b) - shared, 1e-12))


def corners_of(rows: np.ndarray) -> Floats:
    """Of rows that begin with (cx, cy, w, h)."""
    centres, halves = rows[..., :2], rows[..., 2:4] / 2
    return np.concatenate([centres - halves, centres + halves], axis=-1)


def near_iou(a: ArrayLike, b: ArrayLike) -> Floats:
    """The IoU of boxes with a margin, by which a fast object still overlaps its last position."""

    def grown(boxes: ArrayLike) -> Floats:
        corners = _corners(boxes)
        margins = _REACH * (corners[..., 2:] - corners[..., :2])
        return corners + np.concatenate([-margins, margins], axis=-1)

    return iou(grown(a), grown(b))


def may_continue(last: ArrayLike, boxes: ArrayLike) -> NDArray[np.bool_]:
    """Whether boxes in two successive frames may be on one object."""
    return near_iou(last, boxes) >= _CONTINUES


class Overlaps:
    """Among boxes [..., N, 4] that are best first. Leading axes are sets that never meet."""

    def __init__(self, boxes: np.ndarray) -> None:
        # With each coordinate side by side in memory, NumPy takes half the time.
        planar = boxes.swapaxes(-1, -2).copy().swapaxes(-1, -2)
        self.areas = area(planar)
        self._shared = intersection(planar[..., None, :], planar[..., None, :, :])
        both = self.areas[..., None] + self.areas[..., None, :]
        self.is_same = self._shared * (1 / SAME_OBJECT_IOU + 1) > both
        """[..., N, N]: whether two are on one object."""
        self._is_earlier = _is_earlier(boxes.shape[-2])

    def firsts(self) -> NDArray[np.bool_]:
        """[..., N]: non-maximum suppression, which leaves each object's first box."""
        rivals = self.is_same & self._is_earlier
        kept: Any = ~rivals.any(-1)
        # A box that was suppressed suppresses none. This settles in two or three rounds.
        while ((again := ~(rivals & kept[..., None, :]).any(-1)) != kept).any():
            kept = again
        return np.asarray(kept)

    def nesting(self, among: NDArray[np.bool_]) -> Floats:
        """How far each lies in or around an earlier one: it is then often a part, or a group."""
        smaller = np.minimum(self.areas[..., None], self.areas[..., None, :]) + 1e-9
        counts = self._is_earlier & among[..., None, :]
        return np.asarray((self._shared / smaller * counts).max(-1) ** 2)

    def votes(self, scores: np.ndarray) -> Floats:
        """[..., N, N]: the weights of a mean over each box's object. Surer boxes weigh more."""
        weights = self.is_same * scores[..., None, :] ** 2
        np.einsum("...nn->...n", weights)[:] += 1e-6
        return np.asarray(weights / weights.sum(-1, keepdims=True))


@lru_cache(maxsize=128)
def _is_earlier(count: int) -> NDArray[np.bool_]:
    return np.tri(count, k=-1, dtype=bool)


def nms(boxes: ArrayLike) -> NDArray[np.intp]:
    """Of boxes [N, 4], best first, the index of each object's first."""
    return np.flatnonzero(Overlaps(_corners(boxes).reshape(-1, 4)).firsts())
