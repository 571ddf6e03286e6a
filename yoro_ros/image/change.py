"""Telling cheaply whether a scene has changed between two frames."""

import cv2
import numpy as np

from yoro_ros.image.images import Pixels, size_of

_LONGER_SIDE = 320  # Pixels of a shrunk frame.
_CELL = 4  # Pixels of a shrunk frame along a thumbnail's cell, whose mean hides a sensor's noise.
_CHANGE = 12  # Grey levels by which a cell must differ.
_CHANGED_CELLS = 2


def shrunk(rgb: Pixels) -> Pixels:
    while max(rgb.shape) > _LONGER_SIDE:  # By halves at most, so that every pixel counts.
        scale = max(_LONGER_SIDE / max(rgb.shape), 0.5)
        rgb = cv2.resize(rgb, tuple(max(round(side * scale), 1) for side in size_of(rgb)))
    return np.ascontiguousarray(rgb)


def thumbnail_of(rgb: Pixels) -> Pixels:
    small = shrunk(rgb)
    size = tuple(max(side // _CELL, 1) for side in size_of(small))
    return cv2.resize(small, size, interpolation=cv2.INTER_AREA)


def differs(thumbnail: Pixels, other: Pixels | None) -> bool:
    if other is None or other.shape != thumbnail.shape:
        return True
    changed = cv2.absdiff(thumbnail, other) > _CHANGE
    cells = int(np.count_nonzero(changed[..., 0] | changed[..., 1] | changed[..., 2]))
    return cells >= _CHANGED_CELLS
