"""Telling cheaply whether a scene has changed between two frames, and how sharp a frame is."""

import cv2
import numpy as np

from yoro_ros.image.images import Pixels, size_of

_LONGER_SIDE = 320  # Pixels of a shrunk frame.
_CELL = 4  # Pixels of a shrunk frame along a thumbnail's cell, whose mean hides a sensor's noise.
_CHANGE = 12  # Grey levels by which a cell must differ.
_CHANGED_CELLS = 2
_SHARP_ROWS, _BLUR = 720, 9  # Pixels at which sharpness is measured, and of the blur that tests it.


def shrunk(rgb: Pixels) -> Pixels:
    while max(rgb.shape) > _LONGER_SIDE:  # By halves at most, so that every pixel counts.
        scale = max(_LONGER_SIDE / max(rgb.shape), 0.5)
        rgb = cv2.resize(rgb, tuple(max(round(side * scale), 1) for side in size_of(rgb)))
    return np.ascontiguousarray(rgb)


def thumbnail_of(rgb: Pixels) -> Pixels:
    small = shrunk(rgb)
    size = tuple(max(side // _CELL, 1) for side in size_of(small))
    return cv2.resize(small, size, interpolation=cv2.INTER_AREA)


def sharpness(rgb: Pixels) -> float:
    """From 0 to 1: how much of its edges a further blur takes, along the axis that has least."""
    stride = 1 + len(rgb) // _SHARP_ROWS
    grey = cv2.blur(rgb[::stride, ::stride, 1].astype(np.float32), (2, 2))  # Noise is no edge.
    blurred = (cv2.blur(grey, (1, _BLUR)), cv2.blur(grey, (_BLUR, 1)))
    left = (
        np.diff(blurred[n], axis=n).var() / (np.diff(grey, axis=n).var() + 1e-6) for n in (0, 1)
    )
    return float(np.clip(1 - max(left), 1e-3, 1)) if min(grey.shape) > 1 else 1.0


def differs(thumbnail: Pixels, other: Pixels | None) -> bool:
    if other is None or other.shape != thumbnail.shape:
        return True
    changed = cv2.absdiff(thumbnail, other) > _CHANGE
    cells = int(np.count_nonzero(changed[..., 0] | changed[..., 1] | changed[..., 2]))
    return cells >= _CHANGED_CELLS
