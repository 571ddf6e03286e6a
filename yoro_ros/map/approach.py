"""Where a base can stand and face an object of the map."""

from typing import NamedTuple

import numpy as np

from yoro_ros.errors import InputError, YoroError
from yoro_ros.geometry.transform import Transform
from yoro_ros.map.objects import is_absent
from yoro_ros.map.records import Contents
from yoro_ros.map.relations import Bodies, is_on_floor
from yoro_ros.map.world import upright

MAX_DISTANCE = 10.0

_TURNS = np.radians(np.arange(-60, 61, 3))  # From a side on which the object was seen.
_FARTHER = np.arange(0, 1.5, 0.05)  # Metres beyond the distance that is asked for.
_CLEARANCE = 0.35  # Metres from the base's middle to any object.
_FLAT = 0.1  # Metres of height that a base drives over, as of a rug.
_OVERHEAD = 1.0  # Metres above the camera from which it drives under a thing.
_HOLLOW = 4.0  # Square metres. So large a box is a corner of the room, so only its surface counts.
_INSCRIBED = 99  # The cost from which the base would touch something.
_TRODDEN = 0.3  # Metres from the camera's path within which the base has been.
_ASIDE = 0.3  # Of a metre farther from the object: what a metre farther from that path costs,
_TURNED = 0.02  # and what a radian from the side that was seen does.


class NoPlace(YoroError):
    """The question is sound, but there is nowhere to stand."""


class Costmap(NamedTuple):
    costs: np.ndarray
    """[y, x], as Nav2 publishes them: from 0 to 100, and -1 where unknown."""
    resolution: float
    origin: Transform
    """From its first cell's corner to the world."""

    def at(self, places: np.ndarray) -> np.ndarray:
        cells = np.floor(self.origin.inverse(places)[:, 1::-1] / self.resolution).astype(int)
        is_inside = ((cells >= 0) & (cells < self.costs.shape)).all(1)
        costs = np.full(len(places), -1)
        costs[is_inside] = self.costs[tuple(cells[is_inside].T)]
        return costs


def place_to_stand(
    contents: Contents, row: int, distance: float, costmap: Costmap | None
) -> tuple[float, float, float]:
    """The x, y and yaw."""
    if not (isinstance(distance, int | float | np.number) and 0 < distance <= MAX_DISTANCE):
        raise InputError(f"the distance is {distance!r:.40}; give up to {MAX_DISTANCE:g} metres")
    if contents.about.up[2] != 1:
        raise InputError("the map's z is not up, so it has no floor; give it the camera's poses")
    target = contents.objects[row]
    if is_absent(target):
        raise NoPlace("the object is gone from its place; ask where it is again")
    cameras = np.array([target["seen_from"][:, 3], target["viewpoint"]])
    bearings = np.add.outer(np.arctan2(cameras[:, 1], cameras[:, 0]), _TURNS)
    bearings, farther = (one.ravel() for one in np.meshgrid(bearings, _FARTHER))
    steps = np.column_stack([np.cos(bearings), np.sin(bearings), np.zeros(len(bearings))])
    places = target["position"] + (distance + farther)[:, None] * steps

    is_free = _gaps_to_objects(places, contents) >= _CLEARANCE
    trodden = np.vstack([contents.path["position"], target["position"] + cameras])
    trodden = trodden[_apart(trodden, target["position"][None])[:, 0] < 2 * MAX_DISTANCE]
    off_path = (_apart(places, trodden).min(1, initial=MAX_DISTANCE) - _TRODDEN).clip(0)
    turns = np.abs(np.resize(_TURNS, len(places)))
    if costmap:  # A laser passes under a table's top, so the map's objects count beside it.
        costs = costmap.at(places)
        is_free &= (costs >= 0) & (costs < _INSCRIBED)
        risks = costs / _INSCRIBED
    else:  # The camera has been there, or has looked at the object across it.
        is_free &= (off_path == 0) | (turns * (distance + farther) < _TRODDEN)
        risks = off_path
    if not is_free.any():
        raise NoPlace("no floor is free on a side from which it was seen; look from another side")
    best = np.where(is_free, farther + _ASIDE * risks + _TURNED * turns, np.inf).argmin()
    x, y = places[best, :2].tolist()
    return x, y, float(np.arctan2(-steps[best, 1], -steps[best, 0]))


def _gaps_to_objects(places: np.ndarray, contents: Contents) -> np.ndarray:
    """Level metres from each place to the nearest thing that is in a base's way."""
    about, objects = upright(contents)
    bodies = Bodies(objects, np.arange(len(objects)))
    low, high = bodies.low[:, 0], bodies.high[:, 0]
    is_flat = is_on_floor(bodies, objects, about.lowest) & (high[:, 2] - low[:, 2] < _FLAT)
    is_solid = ~is_absent(objects) & ~is_flat & (low[:, 2] < about.camera[2] + _OVERHEAD)
    is_solid &= (low[:, :2] < places[:, :2].max(0) + _CLEARANCE).all(1)
    is_solid &= (high[:, :2] > places[:, :2].min(0) - _CLEARANCE).all(1)
    is_hollow = is_solid & (bodies.footprint[:, 0] > _HOLLOW)
    points = (objects["position"][is_hollow, None] + objects["points"][is_hollow]).reshape(-1, 3)
    low, high = (np.vstack([one[is_solid & ~is_hollow], points])[:, :2] for one in (low, high))
    outside = np.maximum(low - places[:, None, :2], places[:, None, :2] - high).clip(0)
    return np.asarray(np.linalg.norm(outside, axis=-1).min(1, initial=np.inf))


def _apart(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.norm(some[:, None, :2] - others[:, :2], axis=-1))
