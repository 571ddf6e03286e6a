"""Changing what training sees: crops and mirrors of pixels, and of their boxes."""

import numpy as np
from torch import Tensor

from yoro_ros.image.images import Pixels
from yoro_ros.model.geometry import area, to_centres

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


def boxes_in_window(corners: Tensor, window: Tensor, mirrored: bool) -> tuple[Tensor, Tensor]:
    """Corners [B, N, 4] as (cx, cy, w, h) fractions of `window` [B, 4], and the share in view."""
    origin, extent = window[:, None, :2], window[:, None, 2:] - window[:, None, :2]
    whole = (corners - origin.repeat(1, 1, 2)) / extent.repeat(1, 1, 2)
    shown = whole.clamp(0, 1)
    boxes = to_centres(shown)
    if mirrored:
        boxes[..., 0] = 1 - boxes[..., 0]
    return boxes, area(shown) / area(whole).clamp(min=1e-12)
