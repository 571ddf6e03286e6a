"""Changing what training sees: crops and mirrors of pixels, and of their boxes."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from yoro_ros.engines.preprocess import resize_to
from yoro_ros.model.geometry import area, to_centres
from yoro_ros.model.open.stem import OwlStem
from yoro_ros.scene.images import Pixels, Size

_GREY = 118


def crop(rgb: Pixels, insets: np.ndarray, mirrored: bool) -> tuple[Pixels, list[int]]:
    """Cut these shares off the left, top, right and bottom. Returns the rest and its window.

    A negative share adds a grey margin, which makes everything smaller.
    """
    height, width = rgb.shape[:2]
    cuts = (insets * [width, height, width, height]).astype(int)
    (left, top, right, bottom), margins = cuts.clip(min=0), (-cuts).clip(min=0)
    kept = rgb[top : height - bottom, left : width - right]
    shown = np.pad(kept, [margins[1::2], margins[::2], (0, 0)], constant_values=_GREY)
    window = (cuts * [1, 1, -1, -1] + [0, 0, width, height]).tolist()
    return np.ascontiguousarray(shown[:, ::-1]) if mirrored else shown, window


def tile(images: Sequence[Pixels], grid: Size, size: Size) -> Pixels:
    """One picture of `size`, in which the images fill `grid`'s columns and rows."""
    cell = (size[0] // grid[0], size[1] // grid[1])
    cells = [resize_to(rgb, cell, OwlStem.resample) for rgb in images]
    return np.vstack([np.hstack(cells[n : n + grid[0]]) for n in range(0, len(cells), grid[0])])


def show_window(
    rgb: Pixels, insets: np.ndarray, side: int, mirrored: bool, abreast: int = 1
) -> tuple[Pixels, list[int]]:
    """`crop`, squashed to a square, or to a strip of which `abreast` fill the square."""
    shown, window = crop(rgb, insets, mirrored)
    return resize_to(shown, (side // abreast, side), OwlStem.resample), window


def boxes_in_window(corners: Tensor, window: Tensor, mirrored: bool) -> tuple[Tensor, Tensor]:
    """Corners [B, N, 4] as (cx, cy, w, h) fractions of `window` [B, 4], and the share in view."""
    origin, extent = window[:, None, :2], window[:, None, 2:] - window[:, None, :2]
    whole = (corners - origin.repeat(1, 1, 2)) / extent.repeat(1, 1, 2)
    shown = whole.clamp(0, 1)
    boxes = to_centres(shown)
    if mirrored:
        boxes[..., 0] = 1 - boxes[..., 0]
    return boxes, area(shown) / area(whole).clamp(min=1e-12)
