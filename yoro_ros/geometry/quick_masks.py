"""Masks that are cheap enough for every frame: by depth's own edges, or else by colour."""

import cv2
import numpy as np

from yoro_ros.answer import Box
from yoro_ros.geometry.boxes import pixel_window
from yoro_ros.geometry.depth import DepthView
from yoro_ros.geometry.depth_patch import DepthPatch, grown
from yoro_ros.geometry.surface import COARSE, background, main_layer
from yoro_ros.image.images import size_of

_COLOUR_SAMPLES, _COLOUR_RIM = 32, 4
_LEAST_SHARE = 0.1  # Of the box. Less is more likely a failure than the object.


def quick_mask(rgb: np.ndarray, box: Box, view: DepthView | None) -> np.ndarray:
    """H x W bool, within `box`. Raises `InputError` where the calibration does not hold."""
    mask = np.zeros(rgb.shape[:2], bool)
    x0, y0, x1, y1 = window = pixel_window(box, size_of(rgb))
    if x1 > x0 and y1 > y0:
        small = _by_depth(view, window) if view else None
        small = _by_colour(rgb, window) if small is None else small
        mask[y0:y1, x0:x1] = cv2.resize(small.astype(np.float32), (x1 - x0, y1 - y0)) >= 0.5
    return mask


def _by_depth(view: DepthView, box: Box) -> np.ndarray | None:
    if (location := view.locate(box)) is None:
        return None
    patch = DepthPatch(view, box, COARSE)
    columns, rows = (np.abs(one.ravel()) < 1 for one in patch.offsets(box))
    inside, flying = np.outer(rows, columns), patch.flying()
    planes = patch.planes(~grown(inside, 1) & patch.measured)
    beyond = background(patch, inside & patch.measured & ~flying, planes)[1]
    if beyond is None:
        return None
    kept = main_layer(patch, inside & ~flying & ~beyond, at=location.position[2])
    kept |= grown(kept, 1) & flying
    return _largest_piece(kept[np.ix_(rows, columns)]) if kept.any() else None


def _by_colour(rgb: np.ndarray, box: Box) -> np.ndarray:
    """GrabCut on a thumbnail, or the whole box where its colours are like those around it."""
    (x0, y0, x1, y1), side = box, _COLOUR_SAMPLES + 2 * _COLOUR_RIM
    steps = (np.arange(side) + 0.5 - _COLOUR_RIM) / _COLOUR_SAMPLES
    columns = (x0 + steps * (x1 - x0)).clip(0, rgb.shape[1] - 1).astype(int)
    rows = (y0 + steps * (y1 - y0)).clip(0, rgb.shape[0] - 1).astype(int)
    labels, inner = np.zeros((side, side), np.uint8), np.s_[_COLOUR_RIM:-_COLOUR_RIM]
    rectangle = (_COLOUR_RIM, _COLOUR_RIM, _COLOUR_SAMPLES, _COLOUR_SAMPLES)
    cv2.setRNGSeed(0)
    cv2.grabCut(rgb[np.ix_(rows, columns)], labels, rectangle, None, None, 1, cv2.GC_INIT_WITH_RECT)
    piece = _largest_piece(labels[inner, inner] == cv2.GC_PR_FGD)
    return np.ones((1, 1), bool) if piece is None else piece


def _largest_piece(mask: np.ndarray) -> np.ndarray | None:
    labels = cv2.connectedComponents(mask.astype(np.uint8))[1]
    areas = np.bincount(labels.ravel(), minlength=2)[1:]
    return labels == 1 + areas.argmax() if areas.max() >= _LEAST_SHARE * mask.size else None
