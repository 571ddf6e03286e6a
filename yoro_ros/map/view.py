"""One view's geometry: lifting its things into the world, and checking on the places in it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from yoro_ros.answer import Box, Location
from yoro_ros.errors import InputError
from yoro_ros.geometry.depth import DepthView
from yoro_ros.geometry.transform import Transform
from yoro_ros.image.crop import Crop
from yoro_ros.map.objects import POINTS, object_type

Depths = Callable[[np.ndarray], np.ndarray]
"""Things -> the metres to each along the camera's axis, or NaN."""

FARTHEST = 10.0
"""Metres. Beyond this, depth is too rough to tell one thing's place from the next one's."""

_GRID = np.dstack(np.meshgrid(*[(np.arange(12) + 0.5) / 12] * 2)).reshape(-1, 2)
_IS_CENTRAL = np.abs(_GRID - 0.5).max(1) < 0.35
_FINE_GRID = np.dstack(np.meshgrid(*[(np.arange(32) + 0.5) / 32] * 2))
_LEAST_SURFACE = 25  # Points of that grid, for a surface to count.
_LEVEL = 0.95  # The cosine between up and a level surface's normal,
_FACES_UP = 0.3  # and between that normal and the up of a tilted camera's image.
_ROLL_STEP = 30  # Degrees.
_HOLLOW = 0.75  # The share of holes from which depth does not measure a thing.
_MOSTLY = 0.75  # Of the depths that are measured.
_IN_FRONT = 0.8  # The share of a thing's depth, short of which a surface is another thing's.
_STRIP = 0.15  # Of a box's height, below it. Its depths may differ by the same share.
_EDGE = 0.01  # Of the image. A box that comes so near to its edge is cut off by it.
_THINNEST, _WELL_MEASURED = 0.01, 5.0  # Metres.
_DRIFT = 0.03  # Metres by which poses may disagree. All within this must be empty.
_AROUND = _DRIFT * np.array([(0, 0, 0), (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)])
_IMAGE_RIGHT = {0: (1, 0, 0), 90: (0, -1, 0), 180: (-1, 0, 0), 270: (0, 1, 0)}


class Visibility(NamedTuple):
    """For each object, the share of its surface that is so."""

    in_image: np.ndarray
    there: np.ndarray
    hidden: np.ndarray
    seen_through: np.ndarray


@dataclass(frozen=True)
class View:
    depth: DepthView
    pose: Transform
    """From the optical frame to the world."""
    stamp: float
    rotation: int = 0
    odometry: Transform | None = None
    """From the optical frame to the one that `frame_names.odometry_frames` names, if tf has it."""
    clarity: float = 1.0
    """Up to 1. A blurred or tilted view says less about what things are, and what is missing."""

    def sightings(self, things: np.ndarray, otherwise: Depths | None = None) -> np.ndarray:
        """Those of the things that have a place, as objects that have been seen once.

        `otherwise` is asked for the depths of those that this view cannot place.
        """
        sightings = np.zeros(len(things), object_type(things.dtype))
        for name in things.dtype.names or ():
            sightings[name] = things[name]
        is_placed = np.zeros(len(things), bool)
        for n, one in enumerate(sightings):
            with suppress(InputError):  # A wide lens's calibration may not hold in its corners.
                is_placed[n] = self._lift(one)
        unplaced = np.flatnonzero(~is_placed).tolist()
        if otherwise and (rest := [n for n in unplaced if not self._is_far(things["box"][n])]):
            for n, depth in zip(rest, otherwise(things[rest]), strict=True):
                is_possible = depth > 0 and not self._would_hide(things["box"][n], depth)
                with suppress(InputError):
                    is_placed[n] = is_possible and self._lift(sightings[n], depth)
        sightings = sightings[is_placed]
        sightings["is_cut_off"] = self.cuts_off(sightings["box"])
        sightings["viewpoint"] = self.pose.translation - sightings["position"]
        sightings["right"] = self.pose.rotation @ _IMAGE_RIGHT[self.rotation]
        sightings["seen_from"][..., :3] = self.pose.rotation
        sightings["seen_from"][..., 3] = sightings["viewpoint"]
        sightings["last_seen"], sightings["hits"] = self.stamp, 1
        return np.asarray(sightings)

    def cuts_off(self, boxes: np.ndarray) -> np.ndarray:
        shares = boxes / np.tile(self.depth.size, 2)
        return np.asarray(((shares < _EDGE) | (shares > 1 - _EDGE)).any(-1))

    def visibility(self, objects: np.ndarray) -> Visibility:
        world = objects["position"][:, None] + objects["points"]
        points = self.pose.inverse(world)[:, :, None] + _AROUND
        pixels = self.depth.camera.pixels(points.reshape(-1, 3))
        measured = self._metres(pixels).reshape(points.shape[:3])
        expected, centre = points[:, :, 0, 2], measured[..., 0]
        tolerance = _DRIFT + 0.01 * expected**2  # A depth camera's error grows with the square.
        in_image = self._is_in_image(pixels).reshape(measured.shape)[..., 0]
        nearest = np.fmin.reduce(measured, axis=-1)
        shares = (
            in_image,
            np.abs(centre - expected) <= 2 * tolerance,
            centre < expected - 2 * tolerance,
            np.isfinite(centre) & (nearest > expected + tolerance),
        )
        return Visibility(*(one.mean(1) for one in shares))

    def lowest(self) -> float:
        """The height of the lowest of what it measures well, or NaN."""
        heights = self._surfaces[0][:, 2] + self.pose.translation[2]
        return float(np.percentile(heights, 5)) if len(heights) else np.nan

    def drop(self, up: np.ndarray) -> float:
        """Metres from the camera down to the lowest level surface, or NaN.

        What a glossy floor mirrors lies lower, but is not level.
        """
        points, normals = self._surfaces
        drops = np.sort(-points[normals @ up > _LEVEL] @ up)
        return float(drops[-_LEAST_SURFACE]) if len(drops) >= _LEAST_SURFACE else np.nan

    def up(self) -> np.ndarray:
        """In the world. If that is the camera's own frame, as the tables and floors in view say."""
        if not np.allclose(self.pose.rotation, np.eye(3), atol=0.02):
            return np.array([0.0, 0.0, 1.0])
        upright, normals = np.cross(_IMAGE_RIGHT[self.rotation], (0, 0, 1.0)), self._surfaces[1]
        normals = normals[normals @ upright > _FACES_UP]
        up = np.median(normals, axis=0) if len(normals) >= 3 * _LEAST_SURFACE else upright
        return np.asarray(up / np.linalg.norm(up))

    def roll(self, up: np.ndarray) -> float:
        """The clockwise turn, in degrees, that makes the image upright. A slight one is none."""
        x, y, _ = up @ self.pose.rotation
        degrees = np.degrees(np.arctan2(-x, -y)) if np.hypot(x, y) > _FACES_UP else self.rotation
        return float(_ROLL_STEP * round(degrees / _ROLL_STEP))

    @cached_property
    def _surfaces(self) -> tuple[np.ndarray, np.ndarray]:
        """Points from the camera, along the world's axes, and their normals on its side."""
        pixels = _FINE_GRID.reshape(-1, 2) * self.depth.size
        metres, rays = self._metres(pixels), np.full((len(pixels), 3), np.nan)
        is_near = metres < _WELL_MEASURED
        with suppress(InputError):
            rays[is_near] = self.depth.camera.rays(pixels[is_near])
        points = (rays * metres[:, None]).reshape(*_FINE_GRID.shape[:2], 3) @ self.pose.rotation.T
        normals = np.cross(*np.gradient(points, axis=(0, 1)))
        normals /= np.linalg.norm(normals, axis=-1, keepdims=True) + 1e-12
        is_measured = np.isfinite(normals + points).all(-1)
        return points[is_measured], normals[is_measured]

    def _lift(self, sighting: np.void, depth: float | None = None) -> bool:
        """With a `depth`, it is taken to be flat and to face the camera."""
        box = tuple(sighting["box"].tolist())
        pixels = box[:2] + _GRID * np.subtract(box[2:], box[:2])
        metres = self._metres(pixels)
        location: Location | None
        if not depth and np.isnan(metres[_IS_CENTRAL]).mean() > _HOLLOW:
            depth = self._support(box)
        if depth:
            metres[:] = depth
            corner, opposite = depth * self.depth.camera.rays(np.reshape(box, (2, 2)))
            location = Location(tuple((corner + opposite) / 2), tuple(np.abs(opposite - corner)))
        elif not (location := self.depth.locate(box)):
            return False
        if location.position[2] > FARTHEST:
            return False
        # What lies much nearer or farther than the thing is wide is something else.
        reach = max(min(location.size[:2]), location.size[2]) / 2 + _THINNEST
        is_on_it = np.abs(metres - location.position[2]) <= reach
        if not is_on_it.any():
            return False
        points = self.depth.camera.rays(pixels[is_on_it]) * metres[is_on_it, None]
        points = (points - location.position) @ self.pose.rotation.T
        central = points[_IS_CENTRAL[is_on_it]] if _IS_CENTRAL[is_on_it].any() else points
        low, high = np.percentile(points, (3, 97), axis=0)
        sighting["position"] = self.pose(location.position)
        sighting["low"], sighting["high"] = low - _THINNEST / 2, high + _THINNEST / 2
        sighting["points"] = central[np.linspace(0, len(central) - 1, POINTS).astype(int)]
        return True

    def _is_far(self, box: np.ndarray) -> bool:
        """Depth has measured it, as too far away to be mapped."""
        return self._is_mostly(box, FARTHEST, np.inf)

    def _would_hide(self, box: np.ndarray, depth: float) -> bool:
        """What depth has measured in the box stands in front of a thing at that depth."""
        return self._is_mostly(box, 0, _IN_FRONT * depth)

    def _is_mostly(self, box: np.ndarray, near: float, far: float) -> bool:
        """Whether the box's middle is measured, and what is measured lies between those depths."""
        metres = self._metres(box[:2] + _GRID[_IS_CENTRAL] * (box[2:] - box[:2]))
        is_within = (metres > near) & (metres < far)
        holes = np.isnan(metres).mean()
        return bool(holes <= _HOLLOW and is_within.mean() > _MOSTLY * (1 - holes))

    def _support(self, box: Box) -> float | None:
        """The depth of what a thing stands or hangs on, for a black or shiny one that has none."""
        crop = Crop((0, 0, *self.depth.size), self.rotation)
        x0, y0, x1, y1 = crop.from_image(box)
        height, margin = y1 - y0, (x1 - x0) / 4
        strip = crop.to_image((x0 + margin, y1, x1 - margin, y1 + _STRIP * height))
        below = self._metres(strip[:2] + _GRID * np.subtract(strip[2:], strip[:2]))
        if np.isnan(below).mean() > _HOLLOW:
            return None
        near, middle, far = np.nanpercentile(below, (10, 50, 90))
        return float(middle) if far - near < _STRIP * middle else None

    def _is_in_image(self, pixels: np.ndarray) -> np.ndarray:
        return np.asarray(((pixels >= 0) & (pixels < self.depth.size)).all(1))

    def _metres(self, pixels: np.ndarray) -> np.ndarray:
        """At [N, 2] pixels of the colour image; NaN in holes and off the image."""
        inside, metres = self._is_in_image(pixels), np.full(len(pixels), np.nan)
        columns, rows = (pixels[inside] / self.depth.size * self.depth.depth.shape[::-1]).T
        metres[inside] = self.depth.metres_at(rows.astype(int), columns.astype(int))
        return metres
