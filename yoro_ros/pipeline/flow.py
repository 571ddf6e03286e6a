"""Carrying a box from one frame to the next, and telling whether it still holds its object."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from yoro_ros.geometry.boxes import area, clip
from yoro_ros.image.change import shrunk, thumbnail_of
from yoro_ros.image.images import Pixels, size_of

_GRID = np.dstack(np.meshgrid(*[np.linspace(0.15, 0.85, 6)] * 2)).reshape(-1, 2)
_FEWEST_POINTS, _ROUND_TRIP_PIXELS, _MOST_GROWTH, _RIGID = 6, 1.0, 1.1, 0.05
_SIDE, _RIM = 24, 8  # Samples across a box, and further ones that show what lies around it.
_LEAST_REACH = 16  # Pixels around a box in which its object is searched for.
_LEAST_CHANGE, _MOST_CHANGE = 10.0, 0.55  # In grey levels, and in the box's own contrast.
_STEADY = 0.4  # Of that change, between two frames, up to which the flow is trusted.
_DISTINCT, _KEPT_CONTRAST = 0.2, 0.45
_COLOUR_GAIN = 160.0  # Grey levels that it is worth to have the object's colour.
_LEAST_IN_VIEW = 0.3
_INSIDE = np.s_[_RIM:-_RIM, _RIM:-_RIM]


@dataclass(frozen=True, eq=False)
class Picture:
    """A frame, made small. Boxes in this module are [x0, y0, x1, y1] in its pixels."""

    rgb: Pixels

    @classmethod
    def of(cls, rgb: Pixels) -> "Picture":
        return cls(shrunk(rgb))

    @cached_property
    def grey(self) -> np.ndarray:
        return cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY)

    @cached_property
    def thumbnail(self) -> Pixels:
        return thumbnail_of(self.rgb)

    def sample(self, box: np.ndarray, rim: Sequence[int] = (0, 0)) -> Pixels:
        """The box as a square of `_SIDE`, and `rim` further samples to each side and above."""
        step = (box[2:] - box[:2]) / _SIDE
        matrix = np.column_stack([np.diag(step / 2), box[:2] - step * rim + step / 4 - 0.5])
        sides = tuple(2 * (_SIDE + 2 * int(one)) for one in rim)
        flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
        large = cv2.warpAffine(self.rgb, matrix, sides, flags=flags, borderMode=border)
        return cv2.resize(large, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _bins(rgb: Pixels) -> np.ndarray:
    levels = rgb.astype(np.intp) >> 5
    return np.asarray(levels[..., 0] << 6 | levels[..., 1] << 3 | levels[..., 2])


def _histogram(bins: np.ndarray) -> np.ndarray:
    """A little blurred, so that a change of light moves less of it to other bins."""
    counts = np.bincount(bins.ravel(), minlength=512).reshape(8, 8, 8) / bins.size
    blur = 0.8 * np.eye(8) + 0.1 * (np.eye(8, k=1) + np.eye(8, k=-1))
    return np.asarray(np.tensordot(blur, blur @ counts @ blur, 1).ravel())


class Appearance:
    """How an object looked when the model saw it: its pixels, and the colours that set it apart."""

    def __init__(self, picture: Picture, box: np.ndarray) -> None:
        patch = picture.sample(box, (_RIM, _RIM))
        bins, is_rim = _bins(patch), np.ones(patch.shape[:2], bool)
        is_rim[_INSIDE] = False
        inside, around = _histogram(bins[_INSIDE]), _histogram(bins[is_rim])
        self._pixels = patch[_INSIDE]
        self._weights = ((inside - around) / (inside + around + 2e-3)).clip(0).astype(np.float32)
        """For each colour, from 0 to 1, how much it belongs to the object and not to its rim."""
        self._colours = np.sqrt(inside / inside.sum())
        self._shape = self._weights[bins[_INSIDE]]
        self._contrast = self._contrast_in(patch)

    @property
    def is_distinct(self) -> bool:
        """Whether its colours alone can tell that it is there."""
        return self._contrast > _DISTINCT

    def likeness(self, other: "Appearance") -> float:
        """Of their colours, from 0 to 1: the Bhattacharyya coefficient."""
        return float(self._colours @ other._colours)

    def looks_the_same(self, picture: Picture, box: np.ndarray) -> bool:
        return _change(self._pixels, picture.sample(box)) < 1

    def is_in(self, picture: Picture, box: np.ndarray) -> bool:
        patch = picture.sample(box, (_RIM, _RIM))
        if self.is_distinct and self._contrast_in(patch) > _KEPT_CONTRAST * self._contrast:
            return True
        return _change(self._pixels, patch[_INSIDE]) < 1

    def search(self, last: Pixels, picture: Picture, box: np.ndarray) -> tuple[np.ndarray, float]:
        """The place near `box` that is most like its `last` pixels and has its colours; a cost."""
        step = (box[2:] - box[:2]) / _SIDE
        rim = np.clip(np.ceil(_LEAST_REACH / step), _SIDE // 2, 3 * _SIDE).astype(int)
        around = picture.sample(box, rim.tolist())
        costs = cv2.matchTemplate(around, last, cv2.TM_SQDIFF) / 3
        if self.is_distinct:
            colours = cv2.matchTemplate(self._weights[_bins(around)], self._shape, cv2.TM_SQDIFF)
            costs += _COLOUR_GAIN**2 * colours
        x, y = (np.arange(-one, one + 1) / one for one in rim)
        costs = (costs + 1) * (1 + 0.3 * (x**2 + y[:, None] ** 2)).astype(np.float32)
        cost, _, best, _ = cv2.minMaxLoc(costs)
        return box + np.tile((best - rim) * step, 2), cost

    def _contrast_in(self, patch: Pixels) -> float:
        weights = self._weights[_bins(patch)]
        inside = weights[_INSIDE]
        return float(inside.mean() - (weights.sum() - inside.sum()) / (weights.size - inside.size))


def carry(
    boxes: Sequence[np.ndarray], looks: Sequence[Appearance], before: Picture, after: Picture
) -> list[np.ndarray]:
    """Each box by optical flow. Where that goes with the background, its object is searched for."""
    carried = []
    for box, flowed, look in zip(boxes, flow(boxes, before, after), looks, strict=True):
        last = before.sample(box)
        if _change(last, after.sample(flowed)) > _STEADY:
            found = look.search(last, after, flowed)[0]
            flowed = found if look.is_in(after, found) or look.is_distinct else flowed
        carried.append(flowed)
    return carried


def flow(boxes: Sequence[np.ndarray], before: Picture, after: Picture) -> list[np.ndarray]:
    """By the median motion of the points that can be followed there and back (Median Flow)."""
    if not len(boxes):
        return []
    start = np.concatenate([one[:2] + _GRID * (one[2:] - one[:2]) for one in boxes], dtype="f4")
    lucas_kanade, old, new = cv2.calcOpticalFlowPyrLK, before.grey, after.grey
    end, there = lucas_kanade(old, new, start, None, winSize=(13, 13))[:2]
    again, back = lucas_kanade(new, old, end, None, winSize=(13, 13))[:2]
    good = (there & back)[:, 0].astype(bool) & (np.hypot(*(again - start).T) < _ROUND_TRIP_PIXELS)
    moved = []
    parts = (np.split(one, len(boxes)) for one in (start, end, good))
    for box, first, second, kept in zip(boxes, *parts, strict=True):
        if kept.sum() >= _FEWEST_POINTS:  # A plain thing stays put, and its pixels decide.
            first, second = first[kept], second[kept]
            spans = [np.linalg.norm(points[:, None] - points, axis=2) for points in (first, second)]
            low, growth, high = np.percentile((spans[1] + 1e-6) / (spans[0] + 1e-6), (25, 50, 75))
            is_rigid = high - low < _RIGID  # Points on the background would stretch the box.
            growth = np.clip(growth, 1 / _MOST_GROWTH, _MOST_GROWTH) if is_rigid else 1.0
            box = growth * box + np.tile(np.median(second - growth * first, 0), 2)
        moved.append(box)
    return moved


def is_in_view(box: np.ndarray, picture: Picture) -> bool:
    return bool(area(clip(box.tolist(), *size_of(picture.rgb))) > _LEAST_IN_VIEW * area(box))


def _change(before: Pixels, after: Pixels) -> float:
    """1 or more after a cut, or if much of the box is hidden."""
    change = after.astype(np.float32) - before
    exposure = np.clip(change.mean(), -2 * _LEAST_CHANGE, 2 * _LEAST_CHANGE)
    contrast = float(cv2.meanStdDev(before)[1].mean())
    return float(np.abs(change - exposure).mean() / max(_LEAST_CHANGE, _MOST_CHANGE * contrast))
