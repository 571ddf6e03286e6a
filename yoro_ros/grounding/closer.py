"""Looking closer: a close-up of one place, and tiles for an image that one pass cannot resolve."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from yoro_ros.answer import Box, Detection
from yoro_ros.geometry.boxes import SAME_OBJECT_IOU, area, intersection, iou, pooled
from yoro_ros.image.crop import Crop
from yoro_ros.image.images import Size

SURE = 0.55
"""From this score on, a closer look seldom changes the answer."""

MOST_FITTED, LEAST_FITTED = 4, 0.2
"""How many boxes of a tiled image get a close-up, and from what score."""

_FRAME_MARGIN = 1.6
_CLOSE_UP_MARGIN, _SMALLEST_CLOSE_UP = 3.0, 0.15
_LARGE_SIDE, _LONG_ASPECT = 2100, 2.5  # Beyond either, an image gets tiles.
_TILE_SIDE, _TILE_ASPECT = 1600, 1.6
_OVERLAP = 0.25  # Of a tile.
_MOST_TILES = 12
_EDGE = 0.01  # Of a tile: a box that ends so near to a cut was cut by it.
_MOSTLY = 0.7
_PLAIN_SHARE = 0.03  # Of the image: four patches of a cheap pass, which resolves such a thing.


def close_up_of(box: Box, size: Size) -> Crop:
    return Crop.around(box, size, _CLOSE_UP_MARGIN, _SMALLEST_CLOSE_UP)


def frame_of(box: Box, size: Size) -> Crop:
    """A close-up that the thing all but fills."""
    return Crop.around(box, size, _FRAME_MARGIN, 0.0)


def fitted(loose: Detection, close: Sequence[Detection]) -> Detection:
    """With the box of its close-up's best detection, if that is sure and lies in it."""
    for one in close[:1]:
        if one.score >= SURE and intersection(one.box, loose.box) > _MOSTLY * area(one.box):
            return replace(loose, box=one.box)
    return loose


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


def uncut(detections: Sequence[Detection], crop: Crop, size: Size) -> list[Detection]:
    """A crop's detections in the image's pixels, less those that it shows only a piece of."""
    window = np.array(crop.window)
    is_cut = window != (0, 0, *size)
    reach = _EDGE * np.tile(window[2:] - window[:2], 2)
    moved = (replace(one, box=crop.to_image(one.box)) for one in detections)
    return [one for one in moved if not (is_cut & (np.abs(one.box - window) < reach)).any()]


def merged(whole: Sequence[Detection], closer: Sequence[Detection]) -> list[Detection]:
    """One detection an object, best first. Where both saw it, the closer look has the better box.

    A box of the whole image that is mostly one with a surer, closer box is a loose copy of it.
    """

    def is_loose_copy(one: Detection) -> bool:
        surer = np.reshape([other.box for other in closer if other.score > one.score], (-1, 4))
        smaller = np.minimum(area(surer), area(one.box))
        return bool((intersection(surer, one.box) > _MOSTLY * smaller).any())

    return pooled([*closer, *(one for one in whole if not is_loose_copy(one))])


def seconded(full: Sequence[Detection], cheap: Sequence[Detection], size: Size) -> list[Detection]:
    """A full pass's detections, best first. The cheap pass has a say in those that it could see.

    Each pass sees some things that are not there, and seldom the same ones.
    """
    boxes, others = (np.array([one.box for one in some]) for some in (full, cheap))
    is_same = iou(boxes[:, None], others) > SAME_OBJECT_IOU
    second = (is_same * [one.score for one in cheap]).max(1)
    say = (area(boxes) / np.prod(size) / _PLAIN_SHARE).clip(max=1) ** 2 / 2
    scores = (1 - say) * [one.score for one in full] + say * second
    blended = (replace(one, score=score) for one, score in zip(full, scores.tolist(), strict=True))
    return sorted(blended, key=lambda one: -one.score)
