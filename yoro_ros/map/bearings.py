"""How far away a thing is that depth cannot measure, from its direction in two views."""

from collections import deque
from contextlib import suppress
from functools import cache

import numpy as np

from yoro_ros.errors import InputError
from yoro_ros.map.objects import cosines, is_absent, look_alike
from yoro_ros.map.view import FARTHEST, View

_VIEWS = 12  # How many views back a direction is kept.
_LEAST_PARALLAX = np.radians(8)  # With less, a box's jitter moves the thing too far.
_LEAST_RANGE = 0.1  # Metres.
_ASIDE = 0.35  # Of a thing's size, by which two lines of sight may miss each other,
_DRIFT = 0.03  # and metres besides, by which poses may disagree.
_SAME_SIZE = 1.5


@cache
def _bearing_type(look: np.dtype) -> np.dtype:
    return np.dtype(
        [
            ("origin", "f8", 3),  # The camera.
            ("direction", "f8", 3),  # Of unit length, to the middle of its box.
            ("angle", "f8"),  # The box's diagonal, in radians.
            ("range", "f8"),  # Metres, or NaN.
            ("look", look),
        ]
    )


class Bearings:
    """Of the things that the last few views could not place."""

    def __init__(self) -> None:
        self._recent: deque[np.ndarray] = deque(maxlen=_VIEWS)

    def sightings(self, things: np.ndarray, view: View, objects: np.ndarray) -> np.ndarray:
        """The view's, and those that it can place with an earlier one or with the map's objects."""
        return view.sightings(things, lambda rest: self._depths(rest, view, objects))

    def _depths(self, things: np.ndarray, view: View, objects: np.ndarray) -> np.ndarray:
        depths = np.full(len(things), np.nan)
        whole = np.flatnonzero(~view.cuts_off(things["box"]))
        with suppress(InputError):  # A wide lens's calibration may not hold in its corners.
            ours = _of_things(things[whole], view)
            ranges = _ranges(ours, np.concatenate([_of_objects(objects, view), *self._recent]))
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
    bearings["origin"], bearings["range"] = view.pose.translation, np.nan
    bearings["look"] = things["look"]
    return bearings


def _of_objects(objects: np.ndarray, view: View) -> np.ndarray:
    is_near = np.linalg.norm(objects["position"] - view.pose.translation, axis=1) < FARTHEST
    near = objects[is_near & ~is_absent(objects)]
    bearings = np.zeros(len(near), _bearing_type(objects.dtype["look"]))
    bearings["range"] = ranges = np.linalg.norm(near["viewpoint"], axis=1)
    bearings["origin"], bearings["look"] = near["position"] + near["viewpoint"], near["look"]
    bearings["direction"] = -near["viewpoint"] / ranges[:, None]
    bearings["angle"] = np.linalg.norm(near["high"] - near["low"], axis=1) / ranges
    return bearings


def _ranges(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """To where our line of sight meets that to a thing of the same look and size, or NaN."""
    if not (len(ours) and len(theirs)):
        return np.full(len(ours), np.nan)
    baseline = theirs["origin"] - ours["origin"][:, None]
    cosine = ours["direction"] @ theirs["direction"].T
    along_ours = (baseline * ours["direction"][:, None]).sum(-1)
    along_theirs = (baseline * theirs["direction"]).sum(-1)
    sine_squared = np.where(np.abs(cosine) < np.cos(_LEAST_PARALLAX), 1 - cosine**2, np.nan)
    crossing = (cosine * along_ours - along_theirs) / sine_squared
    their_range = np.where(np.isnan(theirs["range"]), crossing, theirs["range"])
    our_range = along_ours + their_range * cosine

    offset = baseline + their_range[..., None] * theirs["direction"]
    aside = np.linalg.norm(offset - our_range[..., None] * ours["direction"][:, None], axis=-1)
    our_size, their_size = our_range * ours["angle"][:, None], their_range * theirs["angle"]
    is_it = look_alike(ours, theirs) & (np.minimum(our_range, their_range) > _LEAST_RANGE)
    is_it &= aside < _ASIDE * our_size + _DRIFT
    is_it &= np.maximum(our_size, their_size) < _SAME_SIZE * np.minimum(our_size, their_size)
    best = (is_it * (cosines(ours, theirs, "look") + ~np.isnan(theirs["range"]))).argmax(1)
    return np.where(is_it.any(1), our_range[np.arange(len(ours)), best], np.nan)
