"""Carrying a box from one frame to the next, and telling whether it still holds its object."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import cv2
import numpy as np

from yoro_ros.geometry.boxes import area, clip
from yoro_ros.image.change import shrunk, thumbnail_of
from yoro_ros.image.images import Pixels, size_of

_GRID = np.dstack(np.meshgrid(*[np.linspace(0.15, 0.85, 6)] * 2)).reshape(-1, 2)
_FEWEST_POINTS = 6  # That must be followed, for a box to move.
_ROUND_TRIP_PIXELS = 1.0  # By which a point may miss its start, when it is followed back.
_MOST_GROWTH = 1.1  # Of a box, in one step.
_RIGID = 0.05  # The spread of its points' growth, up to which a box grows with them.
_SIDE = 24  # Samples across a box.
_RIM = 8  # Further samples, which show what lies around it.
_LEAST_REACH = 16  # Pixels around a box in which its object is searched for.
_LEAST_CHANGE = 10.0  # Grey levels by which a box must change to be another thing,
_MOST_CHANGE = 0.55  # or this share of its own contrast.
_STEADY = 0.4  # Of that change, between two frames, up to which the flow is trusted.
_DISTINCT = 0.2  # The contrast of colours from which they alone tell an object.
_KEPT_CONTRAST = 0.45  # The share of it that must remain.
_COLOUR_GAIN = 160.0  # Grey levels that it is worth to have the object's colour.
_LEAST_IN_VIEW = 0.3  # Of a box.
_CLEAR_PEAK = 0.25  # Of the phase correlation. Unrelated pictures stay below it.
_WIDE_PAN = 12  # Pixels. The flow finds a smaller pan by itself.
_INSIDE = np.s_[_RIM:-_RIM, _RIM:-_RIM]
_IS_RIM = np.pad(np.zeros((_SIDE, _SIDE), int), _RIM, constant_values=1)
_BLUR = (0.8 * np.eye(8) + 0.1 * (np.eye(8, k=1) + np.eye(8, k=-1))).astype(np.float32)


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

    def pan_since(self, before: "Picture", objects: Sequence[np.ndarray]) -> np.ndarray:
        """How far the scene has moved, as (x, y). Objects may move alone, so they have no say."""
        if before is self or min(self.thumbnail.shape[:2]) < 8:
            return np.zeros(2)
        old, new = (one.thumbnail[..., 1].astype(np.float32) for one in (before, self))
        old, scale = old - np.median(old[::4, ::4]), len(self.rgb) / len(old)
        for x0, y0, x1, y1 in (
            np.maximum(np.reshape(objects, (-1, 4)) // scale, 1).astype(int).tolist()
        ):
            old[y0 - 1 : y1 + 2, x0 - 1 : x1 + 2] = 0
        shift, peak = cv2.phaseCorrelate(old, new - new.mean())
        return np.array(shift) * scale if peak > _CLEAR_PEAK else np.zeros(2)

    def sample(self, box: np.ndarray, rim: Sequence[int] = (0, 0)) -> Pixels:
        """The box as a square of `_SIDE`, and `rim` further samples to each side and above."""
        x0, y0, x1, y1 = box.tolist()
        across, down = (x1 - x0) / _SIDE, (y1 - y0) / _SIDE
        left, top = x0 + across * (0.25 - rim[0]) - 0.5, y0 + down * (0.25 - rim[1]) - 0.5
        matrix = np.array([[across / 2, 0, left], [0, down / 2, top]])
        sides = (2 * (_SIDE + 2 * rim[0]), 2 * (_SIDE + 2 * rim[1]))
        flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
        large = cv2.warpAffine(self.rgb, matrix, sides, flags=flags, borderMode=border)
        return cv2.resize(large, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _bins(rgb: Pixels) -> np.ndarray:
    levels = (rgb >> 5).astype(np.uint16)
    return np.asarray(levels[..., 0] << 6 | levels[..., 1] << 3 | levels[..., 2])


def appearances(picture: Picture, boxes: np.ndarray) -> list["Appearance"]:
    if not len(boxes):
        return []
    patches = np.array([picture.sample(box, (_RIM, _RIM)) for box in boxes])
    histogram = 2 * np.arange(len(boxes))[:, None, None] + _IS_RIM
    counts = np.bincount((512 * histogram + _bins(patches)).ravel(), minlength=1024 * len(boxes))
    # A little blurred, so that a change of light moves less of it to other bins.
    blurred = _BLUR @ (_BLUR @ counts.astype(np.float32).reshape(-1, 8, 8) @ _BLUR).reshape(
        -1, 8, 64
    )
    shares = blurred.reshape(-1, 2, 512) / np.array([[_SIDE**2], [_IS_RIM.sum()]], np.float32)
    inside, around = shares[:, 0], shares[:, 1]
    weights = np.maximum((inside - around) / (inside + around + 2e-3), 0)
    colours = np.sqrt(inside / inside.sum(1, keepdims=True))
    return list(map(Appearance, patches, weights, colours))


class Appearance:
    """How an object looked when the model saw it: its pixels, and the colours that set it apart."""

    def __init__(self, patch: Pixels, weights: np.ndarray, colours: np.ndarray) -> None:
        self._patch, self._pixels = patch, patch[_INSIDE]
        self._weights = weights
        """For each colour, from 0 to 1, how much it belongs to the object and not to its rim."""
        self.colours = colours
        """The product of two objects' is their Bhattacharyya coefficient, from 0 to 1."""

    @cached_property
    def _contrast(self) -> float:
        return self._contrast_in(self._patch)

    @property
    def is_distinct(self) -> bool:
        """Whether its colours alone can tell that it is there."""
        return self._contrast > _DISTINCT

    def is_like(self, other: "Appearance") -> bool:
        """Pixel by pixel."""
        return _change(self._pixels, other._pixels) < 1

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
            here, shape = (self._weights.take(_bins(one)) for one in (around, self._pixels))
            colours = cv2.matchTemplate(here, shape, cv2.TM_SQDIFF)
            costs += _COLOUR_GAIN**2 * colours
        x, y = (np.arange(-one, one + 1) / one for one in rim)
        costs = (costs + 1) * (1 + 0.3 * (x**2 + y[:, None] ** 2)).astype(np.float32)
        cost, _, best, _ = cv2.minMaxLoc(costs)
        return box + np.tile((best - rim) * step, 2), cost

    def _contrast_in(self, patch: Pixels) -> float:
        weights = self._weights.take(_bins(patch))
        inside = weights[_INSIDE]
        return float(inside.mean() - (weights.sum() - inside.sum()) / (weights.size - inside.size))


def carry(
    boxes: Sequence[np.ndarray],
    looks: Sequence[Appearance],
    before: Picture,
    after: Picture,
    pan: np.ndarray,
) -> list[np.ndarray]:
    """Each box by optical flow. Where that goes with the background, its object is searched for."""
    carried = []
    for box, flowed, look in zip(boxes, flow(boxes, before, after, pan), looks, strict=True):
        last = before.sample(box)
        if _change(last, after.sample(flowed)) > _STEADY:
            found = look.search(last, after, flowed)[0]
            flowed = found if look.is_in(after, found) or look.is_distinct else flowed
        carried.append(flowed)
    return carried


def flow(
    boxes: Sequence[np.ndarray], before: Picture, after: Picture, pan: np.ndarray
) -> list[np.ndarray]:
    """By the median motion of the points that can be followed there and back (Median Flow)."""
    start = np.concatenate([one[:2] + _GRID * (one[2:] - one[:2]) for one in boxes], dtype="f4")
    guess = np.float32(pan * (np.abs(pan).max() > _WIDE_PAN))
    follow = partial(cv2.calcOpticalFlowPyrLK, winSize=(13, 13), flags=cv2.OPTFLOW_USE_INITIAL_FLOW)
    end, there = follow(before.grey, after.grey, start, start + guess)[:2]
    again, back = follow(after.grey, before.grey, end, end - guess)[:2]
    good = (there & back)[:, 0].astype(bool) & (np.hypot(*(again - start).T) < _ROUND_TRIP_PIXELS)
    moved = []
    parts = (np.split(one, len(boxes)) for one in (start, end, good))
    for box, first, second, kept in zip(boxes, *parts, strict=True):
        if kept.sum() >= _FEWEST_POINTS:  # A plain thing stays put, and its pixels decide.
            first, second = first[kept], second[kept]
            old, new = (np.abs(xy - xy.T) for xy in (first.view("c8"), second.view("c8")))
            growths = np.sort((new + 1e-6) / (old + 1e-6), axis=None)
            low, growth, high = growths[np.arange(1, 4) * len(growths) // 4].tolist()
            is_rigid = high - low < _RIGID  # Points on the background would stretch the box.
            growth = min(max(growth, 1 / _MOST_GROWTH), _MOST_GROWTH) if is_rigid else 1.0
            box = growth * box + np.tile(np.median(second - growth * first, 0), 2)
        moved.append(box)
    return moved


def is_in_view(box: np.ndarray, picture: Picture) -> bool:
    return bool(area(clip(box.tolist(), *size_of(picture.rgb))) > _LEAST_IN_VIEW * area(box))


def _change(before: Pixels, after: Pixels) -> float:
    """1 or more after a cut, or if much of the box is hidden."""
    change = cv2.subtract(after, before, dtype=cv2.CV_32F)
    exposure = min(max(sum(cv2.mean(change)) / 3, -2 * _LEAST_CHANGE), 2 * _LEAST_CHANGE)
    contrast = sum(cv2.meanStdDev(before)[1][:, 0].tolist()) / 3
    difference = cv2.norm(change - exposure, cv2.NORM_L1) / change.size
    return float(difference / max(_LEAST_CHANGE, _MOST_CHANGE * contrast))
