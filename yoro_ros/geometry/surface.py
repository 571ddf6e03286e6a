"""Which depth samples in a mask lie on its object, and not on its support, its rim or beyond it."""

from dataclasses import dataclass

import cv2
import numpy as np

from yoro_ros.answer import Points
from yoro_ros.geometry.depth import DepthView
from yoro_ros.geometry.depth_patch import DepthPatch, Plane, grown, nearest
from yoro_ros.geometry.glass import Kind, is_seen_through

FINE, COARSE = 200, 56
"""Samples across an object and its surroundings: for a question, and for the stream."""

_FEWEST_SAMPLES = 8
_LEAST_SHARE = 0.1  # Of the mask, that must be measured on the object.
_IN_FRONT_SHARE = 0.15  # A plane with less of the mask before it is no support or background.


@dataclass(frozen=True, eq=False)
class Surface:
    """In metres in the camera's optical frame."""

    points: Points
    smooth: np.ndarray
    """[N, 3]: the same with less noise."""
    outline: np.ndarray
    """[M, 3]: and with the rim and the holes, each at the depth of the nearest point."""
    planes: list[Plane]
    """What the object stands on, or before."""
    tolerance: float
    is_cut_off: bool
    """By the image's edge."""


def surface(
    view: DepthView,
    rgb: np.ndarray,
    mask: np.ndarray,
    kind: Kind = Kind.UNKNOWN,
    samples: int = FINE,
) -> Surface | None:
    """None where the sensor did not measure the object.

    Raises `InputError` where the calibration does not hold.
    """
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    patch = DepthPatch(view, box := (x, y, x + width, y + height), samples)
    inside = patch.sample(mask)
    core = ~grown(~inside, 1)
    core = core if core.sum() > inside.sum() / 2 else inside  # A thin thing is all rim.
    usable, around = core & patch.measured, ~grown(inside, 3)
    fewest = max(_FEWEST_SAMPLES, _LEAST_SHARE * core.sum())
    if usable.sum() < fewest:
        return None

    rim, flying = around & patch.measured, patch.flying()
    planes, beyond = background(patch, usable & ~flying, patch.planes(rim))
    is_flush, is_sparse = beyond is None, usable.sum() < core.sum() / 2
    beyond = np.zeros_like(inside) if beyond is None else beyond
    if is_sparse and rim.any():
        beyond |= patch.depth > nearest(patch.depth, rim) - 2 * patch.tolerance
    kept = main_layer(patch, usable & ~flying & ~beyond)
    apart = kept & (not is_flush)
    if kept.sum() < fewest or is_seen_through(patch, core, around, apart, rgb, kind):
        return None

    filled_in = nearest(patch.depth, kept)
    elsewhere = patch.measured & (beyond | (abs(patch.depth - filled_in) > 8 * patch.tolerance))
    # Where much of the mask shows what is behind it, the mask alone knows the outline.
    is_clear = is_sparse or (beyond & usable).sum() > usable.sum() / 3
    whole = inside if is_clear else inside & ~(elsewhere & ~flying)
    return Surface(
        Points((patch.rays * patch.raw[..., None])[kept], patch.sample(rgb)[kept]),
        patch.points[kept],
        (patch.rays * filled_in[..., None])[whole],
        planes,
        float(np.median(patch.tolerance[kept])),
        bool(view.cuts_off(box).any()),
    )


def background(
    patch: DepthPatch, samples: np.ndarray, planes: list[Plane]
) -> tuple[list[Plane], np.ndarray | None]:
    """The planes that the samples stand out from, and all that lies on those.

    That is None if the samples lie in one of the planes themselves.
    """
    behind, on_one, on_any = [], np.zeros_like(samples), np.zeros_like(samples)
    for plane in planes:
        heights, on = plane.height(patch.points), patch.lies_on(plane)
        if (on & samples).sum() > (1 - _IN_FRONT_SHARE) * samples.sum():
            return [plane], None
        on_any |= on
        if (samples & (heights > patch.tolerance)).sum() >= _IN_FRONT_SHARE * samples.sum():
            behind.append(plane)
            on_one |= on
    # No object is partly its table and partly the wall.
    is_hollow = (on_any & samples).sum() > (1 - _LEAST_SHARE) * samples.sum()
    return behind, on_any if is_hollow else on_one


def main_layer(patch: DepthPatch, samples: np.ndarray, at: float | None = None) -> np.ndarray:
    """Those in the fullest unbroken run of depths, or in the run nearest to the depth `at`."""
    if not samples.any():
        return samples
    depths = patch.depth[samples]
    extent = np.sqrt(samples.sum() * patch.pitch.prod()) * np.median(depths)
    step = max(0.15 * extent, float(np.median(patch.tolerance[samples])))
    levels, level_of, counts = np.unique(depths // step, return_inverse=True, return_counts=True)
    full = counts >= min(0.01 * len(depths), counts.max())
    gaps = np.diff(levels[full], prepend=levels[0]) * step > max(extent, 2 * step)
    runs = np.full(len(levels), -1)
    runs[full] = np.cumsum(gaps)
    if at is None:
        chosen = np.bincount(runs[full], counts[full]).argmax()
    else:
        chosen = runs[full][np.abs((levels[full] + 0.5) * step - at).argmin()]
    first, *_, last = np.tile(levels[runs == chosen], 2)
    kept = samples.copy()
    kept[samples] = (levels[level_of] >= first - 1) & (levels[level_of] <= last + 1)
    return kept
