"""Looking closer: which crops to look at, and how what they show is merged with the whole."""

import math

import numpy as np

from yoro_ros.answer import Box
from yoro_ros.geometry.boxes import SAME_OBJECT_IOU, area, intersection, iou, may_continue
from yoro_ros.geometry.detections import Detections, pooled
from yoro_ros.image.crop import Crop
from yoro_ros.image.images import Size

SURE = 0.55
"""From this score on, a closer look seldom changes the answer."""

_FRAME_MARGIN = 1.6  # A crop's sides, in those of its box.
_CLOSE_UP_MARGIN = 3.0
_SMALLEST_CLOSE_UP = 0.15  # Of the image's shorter side.
_LARGE_SIDE = 2100  # Pixels. A larger image gets tiles,
_LONG_ASPECT = 2.5  # and so does a longer one.
_TILE_SIDE = 1600
_TILE_ASPECT = 1.6
_OVERLAP = 0.25  # Of a tile.
_MOST_TILES = 12
_EDGE = 0.01  # Of a tile: a box that ends so near to a cut was cut by it.
_MOSTLY = 0.7  # Of a box, that lies in another.
_PLAIN_SHARE = 0.03  # Of the image: four patches of a cheap pass, which resolves such a thing.


def close_up_of(box: Box, size: Size) -> Crop:
    return Crop.around(box, size, _CLOSE_UP_MARGIN, _SMALLEST_CLOSE_UP)


def frame_of(box: np.ndarray, size: Size) -> Crop:
    """A close-up that the thing all but fills."""
    return Crop.around(box, size, _FRAME_MARGIN, 0.0)


def is_long(size: Size) -> bool:
    return max(size) > _LONG_ASPECT * min(size)


def is_plain(box: Box, size: Size) -> bool:
    """Whether it is large enough for a cheap pass's box to fit."""
    return bool(area(box) >= _PLAIN_SHARE * math.prod(size))


def tiles(size: Size) -> list[Crop]:
    """Overlapping windows that cover a large or long image. Any other image has none."""
    if max(size) <= _LARGE_SIDE and not is_long(size):
        return []
    side = min(_TILE_SIDE, _TILE_ASPECT * min(size))
    while True:
        across, down = (_spans(length, side) for length in size)
        if len(across) * len(down) <= _MOST_TILES:
            return [Crop((x0, y0, x1, y1)) for y0, y1 in down for x0, x1 in across]
        side *= 1.1


def _spans(length: int, most: float) -> list[tuple[int, int]]:
    """The fewest equal ones, of at most that length, that cover `length` and overlap."""
    count = max(math.ceil((length / most - _OVERLAP) / (1 - _OVERLAP)), 1)
    span = math.ceil(length / (count - (count - 1) * _OVERLAP))
    return [(int(start), int(start) + span) for start in np.linspace(0, length - span, count)]


def uncut(close: Detections, crop: Crop, size: Size) -> Detections:
    """A crop's detections in the image's pixels, less those that it shows only a piece of."""
    window = np.array(crop.window)
    is_cut = window != (0, 0, *size)
    reach = _EDGE * np.tile(window[2:] - window[:2], 2)
    moved = Detections(close.boxes + np.tile(window[:2], 2), close.scores)
    return moved.take(np.flatnonzero(~(is_cut & (np.abs(moved.boxes - window) < reach)).any(1)))


def merged(whole: Detections, close: Detections) -> Detections:
    """One detection an object, best first. Where both saw it, the closer look has the better box.

    A box of the whole image that is mostly one with a surer, closer box is a loose copy of it.
    """
    smaller = np.minimum(area(whole.boxes)[:, None], area(close.boxes))
    is_one = intersection(whole.boxes[:, None], close.boxes) > _MOSTLY * smaller
    is_copy = (is_one & (close.scores > whole.scores[:, None])).any(1)
    return pooled([close, whole.take(np.flatnonzero(~is_copy))])


def focused(focus: Box, whole: Detections, close: Detections) -> Detections:
    """Of a close-up only the best on the `focus` counts, as it sees things that are not there."""
    return pooled([whole, close.take(np.flatnonzero(may_continue(focus, close.boxes))[:1])])


def fitted(loose: np.ndarray, whole: Detections, close: Detections) -> Detections:
    """The `loose` box gives way to its close-up's best one, if that is sure and lies in it."""
    for box in close.boxes[:1][close.scores[:1] >= SURE]:
        if intersection(box, loose) > _MOSTLY * area(box):
            boxes = np.where((whole.boxes == loose).all(1, keepdims=True), box, whole.boxes)
            return pooled([Detections(boxes, whole.scores)])
    return whole


def blended(full: Detections, cheap: Detections, size: Size) -> Detections:
    """A full pass's detections, best first. The cheap pass has a say in those that it could see.

    Each pass sees some things that are not there, and seldom the same ones.
    """
    second = ((iou(full.boxes[:, None], cheap.boxes) > SAME_OBJECT_IOU) * cheap.scores).max(1)
    say = np.minimum(area(full.boxes) / (math.prod(size) * _PLAIN_SHARE), 1) ** 2 / 2
    return Detections(full.boxes, full.scores + say * (second - full.scores)).best_first()
