"""The upright box that holds an object, from the side of it that a camera sees."""

from typing import NamedTuple

import numpy as np

from yoro_ros.answer import Location
from yoro_ros.geometry.depth import CAMERA_ERROR, CUT_OFF_ERROR
from yoro_ros.geometry.surface import Surface
from yoro_ros.geometry.transform import quaternion_of

_CAMERA_UP = np.array([0.0, -1.0, 0.0])
_YAWS = np.radians(np.arange(0, 90, 1.5))
_FIT_SAMPLES, _CIRCLE_TRIALS = 500, 96
_STRIPS, _AVERAGING = 32, 2.5  # A strip's median has this many times less noise than its points.
_ENDS = (0.5, 99.5)  # Percentiles.
_ROUNDER = 0.85  # A circle's misfit must be below this share of a rectangle's.
_PARALLEL = np.cos(np.radians(5))
_STEEP = np.sin(np.radians(55))  # From higher up, an object's top hides its foot.
_SHAPE_ERROR = 0.06  # Of each side.
_TILT_KNOWN, _TILT_GUESSED, _YAW_OF_A_FACE, _YAW_OF_A_ROUND = np.radians([2, 20, 5, 52])


class _Circle(NamedTuple):
    centre: np.ndarray
    radius: float


def oriented_box(
    seen: Surface,
    up: np.ndarray | None = None,
    image_up: np.ndarray = _CAMERA_UP,
    maybe_up: np.ndarray | None = None,
) -> Location:
    """Its z is `up`, a unit vector in the camera's frame, and its x lies along the longer side.

    Without `up`, that is the normal of what the object stands on, or else `image_up`. A camera that
    looks straight down needs `maybe_up`, such as an arm's z, to tell that support from a wall.
    """
    up = _support_normal(seen, image_up, maybe_up) if up is None else up
    tilt, up = (_TILT_GUESSED, image_up) if up is None else (_TILT_KNOWN, up)
    middle = seen.smooth.mean(0)
    sight = middle / np.linalg.norm(middle)
    # The camera's x breaks the tie where it looks straight down.
    right = np.cross(sight, up) + 1e-3 * np.cross(up, np.cross([1, 0, 0.01], up))
    right /= np.linalg.norm(right)
    ground = np.stack([right, np.cross(up, right)], axis=1)

    chosen = np.random.default_rng(0).permutation(len(seen.smooth))[:_FIT_SAMPLES]
    footprint, band = seen.smooth[chosen] @ ground, seen.tolerance / 2
    wall, fine = _near_wall(seen.smooth @ ground, band), band / _AVERAGING
    yaw, yaw_error = _rectangle(footprint, band)[0], _YAW_OF_A_FACE
    circle = _circle(wall, fine, _ROUNDER * _rectangle(wall, fine)[1])
    if circle:
        offsets = footprint - circle.centre
        handle = offsets[np.linalg.norm(offsets, axis=1) > 1.2 * circle.radius + 2 * band]
        has_handle = len(handle) > 0.02 * len(footprint)
        yaw = np.arctan2(*handle.mean(0)[::-1]) if has_handle else 0.0
        yaw_error = 3 * _YAW_OF_A_FACE if has_handle else _YAW_OF_A_ROUND

    along = ground @ (np.cos(yaw), np.sin(yaw))
    axes = np.stack([along, np.cross(up, along), up], axis=1)
    ends = np.percentile(seen.outline @ axes, _ENDS, axis=0)
    if circle:  # Its back is hidden, but known.
        centre = (ground @ circle.centre @ axes)[:2]
        ends[0, :2] = np.minimum(ends[0, :2], centre - circle.radius)
        ends[1, :2] = np.maximum(ends[1, :2], centre + circle.radius)
    ends[0, 2] -= _gap_to_support(seen, axes, ends, from_above=-sight @ up > _STEEP)
    position, size = axes @ ends.mean(0), (ends[1] - ends[0]).clip(min=0.001)
    if size[1] > size[0]:
        axes, size = axes[:, [1, 0, 2]] * (1, -1, 1), size[[1, 0, 2]]
    if axes[:, 0] @ right < 0:
        axes = axes * (-1, -1, 1)

    spread = np.zeros((6, 6))
    errors = _SHAPE_ERROR * size + band + CUT_OFF_ERROR * size.max() * seen.is_cut_off
    if size[1] < size[0] / 4:  # Only one face shows, and the rest may be as deep as that is wide.
        errors[1] += size[0] / 2
    spread[:3, :3] = axes * errors**2 @ axes.T + np.eye(3) * CAMERA_ERROR**2 * (middle @ middle)
    spread[3:, 3:] = axes * np.square([tilt, tilt, yaw_error]) @ axes.T
    return Location(
        tuple(position.tolist()),
        tuple(size.tolist()),
        quaternion_of(axes),
        tuple(spread.ravel().tolist()),
    )


def _support_normal(
    seen: Surface, image_up: np.ndarray, maybe_up: np.ndarray | None
) -> np.ndarray | None:
    for plane in sorted(seen.planes, key=lambda plane: -plane.normal @ image_up):
        lowest, highest = np.percentile(plane.height(seen.smooth), _ENDS)
        if maybe_up is not None and plane.normal @ maybe_up > _PARALLEL:
            return plane.normal.astype(float)
        if plane.normal @ image_up > 0.3 and lowest < 0.3 * highest + 2 * seen.tolerance:
            return plane.normal.astype(float)
    return None


def _gap_to_support(seen: Surface, axes: np.ndarray, ends: np.ndarray, from_above: bool) -> float:
    """The points next to a support were dropped with it, but the object reaches down to it."""
    size, foot = ends[1] - ends[0], axes @ (*ends.mean(0)[:2], ends[0, 2])
    reach = 3 * seen.tolerance + (1.5 * size[:2].max() if from_above else 0.15 * size[2])
    level = (plane for plane in seen.planes if plane.normal @ axes[:, 2] > 0.95)
    gaps = (float(plane.height(foot)) for plane in level)
    return next((gap for gap in gaps if -3 * seen.tolerance < gap < reach), 0.0)


def _near_wall(points: np.ndarray, band: float) -> np.ndarray:
    """The footprint's near side, strip by strip, which averages noise out.

    y runs away from the camera. Points behind others, such as a lid's or a neck's, do not count.
    """
    points = points[np.argsort(points[:, 0])]
    across = points[:, 0]
    edges = np.searchsorted(across, np.linspace(across[0], across[-1], _STRIPS + 1)[1:-1])
    strips = (strip[np.argsort(strip[:, 1])] for strip in np.split(points, edges) if len(strip))
    fronts = (one[one[:, 1] <= one[len(one) // 10, 1] + 2 * band] for one in strips)
    return np.array([(one[:, 0].mean(), one[len(one) // 2, 1]) for one in fronts])


def _rectangle(points: np.ndarray, band: float) -> tuple[float, float]:
    """The yaw of the rectangle whose sides the points hug, and its misfit.

    The smallest rectangle would not do: for two faces of a box, that across their ends is as small.
    """
    turned = (points @ (1, 1j)) * np.exp(-1j * _YAWS)[:, None]
    along = np.stack([turned.real, turned.imag])  # [2, yaws, N]
    low, high = np.percentile(along, (4, 96), axis=2, keepdims=True)
    distances = np.minimum(np.abs(along - low), np.abs(high - along)).min(0)
    hugging = np.exp(-distances / (2 * band)).mean(1)
    best = (hugging / np.sqrt((high - low + band).prod(0)[:, 0])).argmax()
    return float(_YAWS[best]), _misfit(distances[best], band)


def _misfit(distances: np.ndarray, band: float) -> float:
    return float(np.abs(distances).clip(max=2 * band).mean())


def _circle(points: np.ndarray, band: float, misfit_to_beat: float) -> _Circle | None:
    """The wall of a round thing, if the points lie on one."""
    lifted, squares = np.column_stack([2 * points, np.ones(len(points))]), (points**2).sum(1)
    triples = np.random.default_rng(0).integers(len(points), size=(_CIRCLE_TRIALS, 3))
    centres = (np.linalg.pinv(lifted[triples]) @ squares[triples, None])[:, :2, 0]
    reaches = np.linalg.norm(points - centres[:, None], axis=2)
    radii, width = np.take_along_axis(reaches, triples[:, :1], 1), np.ptp(points[:, 0]) + 2 * band
    on = (np.abs(reaches - radii) < band) & (radii > 0.25 * width) & (radii < 0.65 * width)
    best = on.sum(1).argmax()
    if on[best].mean() < 0.5:
        return None
    centre, radius = centres[best], radii[best, 0]
    for _ in range(4):  # Gauss-Newton on the distances. An algebraic fit shrinks a noisy arc.
        offsets = points - centre
        reach = np.linalg.norm(offsets, axis=1) + 1e-9
        near = np.abs(reach - radius) < 2 * band
        slopes = np.column_stack([offsets / reach[:, None], np.ones(len(points))])
        step = np.linalg.lstsq(slopes[near], (reach - radius)[near], rcond=None)[0]
        centre, radius = centre + step[:2], radius + step[2]
    misfit = _misfit(np.linalg.norm(points - centre, axis=1) - radius, band)
    is_round = misfit < misfit_to_beat and 0 < radius < 0.7 * width
    return _Circle(centre, float(radius)) if is_round else None
