"""Geometry of (x0, y0, x1, y1) boxes."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from yoro_ros.answer import Box, Detection
from yoro_ros.errors import InputError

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


def area(boxes: ArrayLike) -> NDArray[np.float64]:
    """[..., 4] -> [...]; an inverted box has none."""
    corners = np.asarray(boxes, dtype=np.float64)
    sides = np.maximum(corners[..., 2:] - corners[..., :2], 0)
    return np.asarray(sides[..., 0] * sides[..., 1])


def intersection(a: ArrayLike, b: ArrayLike) -> NDArray[np.float64]:
    """The area that boxes share. Shapes [..., 4] broadcast."""
    a, b = np.asarray(a, dtype=np.float64), np.asarray(b, dtype=np.float64)
    starts, ends = np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:], b[..., 2:])
    return area(np.concatenate([starts, ends], axis=-1))


def iou(a: ArrayLike, b: ArrayLike) -> NDArray[np.float64]:
    """Intersection over union, 0 for two empty boxes. Shapes [..., 4] broadcast."""
    shared = intersection(a, b)
    return np.asarray(shared / np.maximum(area(a) + area(b) - shared, 1e-12))


def near_iou(a: ArrayLike, b: ArrayLike) -> NDArray[np.float64]:
    """The IoU of boxes with a margin, by which a fast object still overlaps its last position."""

    def grown(boxes: ArrayLike) -> NDArray[np.float64]:
        corners = np.asarray(boxes, dtype=np.float64)
        margins = _REACH * (corners[..., 2:] - corners[..., :2])
        return corners + np.concatenate([-margins, margins], axis=-1)

    return iou(grown(a), grown(b))


def may_continue(last: ArrayLike, boxes: ArrayLike) -> NDArray[np.bool_]:
    """Whether boxes in two successive frames may be on one object."""
    return near_iou(last, boxes) >= _CONTINUES


def nms(boxes: ArrayLike) -> list[int]:
    """Non-maximum suppression: of boxes [N, 4], best first, the index of each object's first."""
    corners = np.reshape(boxes, (-1, 4))
    same = iou(corners[:, None], corners) > SAME_OBJECT_IOU
    kept: list[int] = []
    for index in range(len(corners)):
        if not same[index, kept].any():
            kept.append(index)
    return kept


def pooled(detections: Iterable[Detection]) -> list[Detection]:
    """The best detection of each object, best first."""
    ranked = sorted(detections, key=lambda one: -one.score)
    return [ranked[index] for index in nms([one.box for one in ranked])]
