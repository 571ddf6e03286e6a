"""How far away a thing is that depth cannot measure, from its direction in several views."""

from collections import deque
from contextlib import suppress
from functools import cache

import numpy as np

from yoro_ros.errors import InputError
from yoro_ros.map.objects import are_as_large, is_absent, look_alike
from yoro_ros.map.view import FARTHEST, View

_VIEWS = 12  # How many views back a direction is kept.
_LEAST_PARALLAX = np.radians(8)  # With less, a box's jitter moves the thing too far.
_LEAST_RANGE = 0.1  # Metres.
_ASIDE = 0.35  # Of a thing's size, by which two lines of sight may miss each other,
_DRIFT = 0.03  # and metres besides, by which poses may disagree.
_SAME_SIZE = 1.5  # The ratio of a thing's sizes, as seen from two sides.
_UNMOVED = 1.2  # And as seen now and last. Nothing else shows a move along the line of sight.
_OTHER_THING = 0.5  # Of a box's diagonal, from its middle to that of one on another thing.
_SAME_RANGE = 0.12  # The share by which two ranges may differ.


@cache
def _bearing_type(look: np.dtype) -> np.dtype:
    return np.dtype(
        [
            ("origin", "f8", 3),  # The camera.
            ("direction", "f8", 3),  # Of unit length, to the middle of its box.
            ("angle", "f8"),  # The box's diagonal, in radians.
            ("look", look),
            ("has_twin", "?"),  # Its view shows another like it, so its lines could be mixed up.
        ]
    )


class Bearings:
    """Of the things that the last few views could not place."""

    def __init__(self) -> None:
        self._recent: deque[np.ndarray] = deque(maxlen=_VIEWS)

    def sightings(self, things: np.ndarray, view: View, objects: np.ndarray) -> np.ndarray:
        """The view's, and those that it can place with earlier ones or with the map's objects."""
        return view.sightings(things, lambda rest: self._depths(rest, view, objects))

    def _depths(self, things: np.ndarray, view: View, objects: np.ndarray) -> np.ndarray:
        depths = np.full(len(things), np.nan)
        whole = np.flatnonzero(~view.cuts_off(things["box"]))
        with suppress(InputError):  # A wide lens's calibration may not hold in its corners.
            ours = _of_things(things[whole], view)
            ranges = _ranges_to_objects(ours, objects, view)
            is_new, earlier = np.isnan(ranges), np.concatenate([ours[:0], *self._recent])
            ranges[is_new] = _ranges_to_crossings(ours[is_new], earlier)
            depths[whole] = ranges * (ours["direction"] @ view.pose.rotation[:, 2])
            self._recent.append(ours[np.isnan(ranges)])
        return depths


def _of_things(things: np.ndarray, view: View) -> np.ndarray:
    bearings = np.zeros(len(things), _bearing_type(things.dtype["look"]))
    if len(things):
        corners = view.depth.camera.rays(things["box"].reshape(-1, 2)).reshape(-1, 2, 3)
        middles = corners.mean(1)
        lengths = np.linalg.norm(middles, axis=1)
        bearings["direction"] = middles / lengths[:, None] @ view.pose.rotation.T
        bearings["angle"] = np.linalg.norm(corners[:, 1] - corners[:, 0], axis=1) / lengths
    bearings["origin"], bearings["look"] = view.pose.translation, things["look"]
    angles, directions = bearings["angle"], bearings["direction"]
    is_other = directions @ directions.T < np.cos(_OTHER_THING * np.maximum.outer(angles, angles))
    is_other &= are_as_large(angles[:, None], angles, _SAME_SIZE)
    bearings["has_twin"] = (is_other & look_alike(bearings, bearings)).any(1)
    return bearings


def _ranges_to_objects(ours: np.ndarray, objects: np.ndarray, view: View) -> np.ndarray:
    """To the object that lies on each line of sight, and would look just so large. Or NaN."""
    offsets = objects["position"] - view.pose.translation
    is_near = (np.linalg.norm(offsets, axis=1) < FARTHEST) & ~is_absent(objects)
    near, offsets = objects[is_near], offsets[is_near]
    diagonals = np.linalg.norm(near["box"][:, 2:] - near["box"][:, :2], axis=1)
    sizes = diagonals / view.depth.camera.matrix[0, 0] * np.linalg.norm(near["viewpoint"], axis=1)
    ranges = ours["direction"] @ offsets.T
    is_it = look_alike(ours, near) & _meet(ours, ranges, offsets, sizes, _UNMOVED)
    return _agreed(ranges, is_it)


def _ranges_to_crossings(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """To where each line of sight meets two earlier ones to a thing of that look. Or NaN.

    One would not do: the lines to two like things on one table cross as well, where nothing is.
    """
    baseline = theirs["origin"] - ours["origin"][:, None]
    cosine = ours["direction"] @ theirs["direction"].T
    along_ours = (baseline * ours["direction"][:, None]).sum(-1)
    along_theirs = (baseline * theirs["direction"]).sum(-1)
    sine_squared = np.where(np.abs(cosine) < np.cos(_LEAST_PARALLAX), 1 - cosine**2, np.nan)
    their_ranges = (cosine * along_ours - along_theirs) / sine_squared
    ranges = along_ours + their_ranges * cosine
    offsets = baseline + their_ranges[..., None] * theirs["direction"]
    is_it = _meet(ours, ranges, offsets, their_ranges * theirs["angle"], _SAME_SIZE)
    is_it &= look_alike(ours, theirs) & ~ours["has_twin"][:, None] & ~theirs["has_twin"]
    is_apart = theirs["direction"] @ theirs["direction"].T < np.cos(_LEAST_PARALLAX / 2)
    for own, is_partner in zip(ranges, is_it, strict=True):
        some = np.flatnonzero(is_partner)
        agree = np.abs(own[some, None] / own[some] - 1) < _SAME_RANGE
        is_partner[some] = (agree & is_apart[np.ix_(some, some)]).any(1)
    return _agreed(ranges, is_it)


def _meet(
    ours: np.ndarray, ranges: np.ndarray, offsets: np.ndarray, sizes: np.ndarray, ratio: float
) -> np.ndarray:
    """[ours, theirs]: at that range ours is at their offset from the camera, and of their size."""
    aside = np.linalg.norm(offsets - ranges[..., None] * ours["direction"][:, None], axis=-1)
    our_sizes = ranges * ours["angle"][:, None]
    is_as_large = are_as_large(our_sizes, sizes, ratio)
    return np.asarray(is_as_large & (ranges > _LEAST_RANGE) & (aside < _ASIDE * our_sizes + _DRIFT))


def _agreed(ranges: np.ndarray, is_it: np.ndarray) -> np.ndarray:
    """For each row, the mean of its ranges that count. NaN if there are none, or they disagree."""
    nearest = ranges.min(1, where=is_it, initial=np.inf)
    farthest = ranges.max(1, where=is_it, initial=0)
    is_agreed = is_it.any(1) & (farthest < (1 + 2 * _SAME_RANGE) * nearest)
    return np.where(is_agreed, ranges.sum(1, where=is_it) / is_it.sum(1).clip(1), np.nan)
