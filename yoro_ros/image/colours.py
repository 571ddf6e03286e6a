"""Naming colours from pixels."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from yoro_ros.answer import Box

COLOURS = (
    "black", "white", "gray", "red", "orange", "yellow", "green", "blue", "purple", "pink", "brown",
)  # fmt: skip
_GRID = 20
_CENTRES = (np.arange(_GRID) + 0.5) / _GRID
# A box's corners are mostly background, so its middle counts for more.
_BELL = np.exp(-((_CENTRES - 0.5) ** 2) / (2 * 0.24**2))
_WEIGHTS = np.outer(_BELL, _BELL) / _BELL.sum() ** 2
# Shadows, skin and background put black, gray and brown in every box: they name it less readily.
_SALIENCE = np.array([0, 0.3, -0.6, 0.8, 0.5, 0.9, 0.2, 0.4, 0.2, 0.3, -0.4])
_USUAL_LIGHTNESS = 0.3  # In photographs, between the things that people call light and dark.


def colour_odds(shares: NDArray[np.float64], logits: NDArray[np.float32]) -> NDArray[np.float64]:
    """How likely people are to call an object each colour, from its pixels and the detector.

    Pixels cannot tell an object from its background, and the detector sees colour only faintly.
    """
    behind = logits - logits.max(-1, keepdims=True)
    evidence = np.exp(2.0 * behind + 0.9 * (np.log(shares + 0.03) + _SALIENCE))
    return np.asarray(evidence / evidence.sum(-1, keepdims=True))


def colour_shares(rgb: NDArray[np.uint8], boxes: np.ndarray) -> NDArray[np.float64]:
    """[N, COLOURS]: the share of each colour in boxes [N, 4], which are fractions of the image."""
    return _shares(_samples(rgb, boxes), np.broadcast_to(_WEIGHTS, (len(boxes), _GRID, _GRID)))


def shades(rgb: NDArray[np.uint8], boxes: np.ndarray) -> NDArray[np.float64]:
    """[N]: how much lighter than usual each of those boxes is, where white less black is 1."""
    pixels = _samples(rgb, boxes)
    lightness = (pixels.max(-1) / 255 + pixels.min(-1) / 255) / 2
    return np.asarray((lightness * _WEIGHTS).sum((1, 2)) - _USUAL_LIGHTNESS)


def uncovered_colours(
    rgb: NDArray[np.uint8], box: Box, covered: Sequence[Box]
) -> tuple[NDArray[np.float64], float]:
    """One box's `colour_shares`, and its lightness from 0 to 1, less what other objects cover."""
    x0, y0, x1, y1 = box
    xs, ys = x0 + _CENTRES * (x1 - x0), y0 + _CENTRES * (y1 - y0)
    weights = _WEIGHTS.copy()
    for left, top, right, bottom in covered:
        rows, columns = ys.searchsorted((top, bottom)), xs.searchsorted((left, right))
        weights[rows[0] : rows[1], columns[0] : columns[1]] *= 0.2
    pixels, weights = _samples(rgb, np.array([box])), weights / weights.sum()
    return _shares(pixels, weights)[0], float((weights * pixels[0].mean(-1)).sum()) / 255


def _samples(rgb: NDArray[np.uint8], boxes: np.ndarray) -> NDArray[np.uint8]:
    """[N, _GRID, _GRID, 3]"""
    height, width = rgb.shape[:2]
    low, high, size = boxes[:, :2, None], boxes[:, 2:, None], np.array([[width], [height]])
    places = np.minimum(np.maximum((low + _CENTRES * (high - low)) * size, 0), size - 1).astype(int)
    return rgb.reshape(-1, 3).take(places[:, 1, :, None] * width + places[:, 0, None], axis=0)


def _shares(pixels: NDArray[np.uint8], weights: np.ndarray) -> NDArray[np.float64]:
    levels, count = (pixels >> 3).astype(np.uint16), len(COLOURS)
    names = _names().take(levels[..., 0] << 10 | levels[..., 1] << 5 | levels[..., 2])
    bins = names + count * np.arange(len(pixels))[:, None, None]
    shares = np.bincount(bins.ravel(), weights.ravel(), count * len(pixels))
    return np.asarray(shares, float).reshape(-1, count)


@cache
def _names() -> NDArray[np.intp]:
    """[32, 32, 32]: the index in `COLOURS` of every RGB value, at five bits a channel."""
    levels = (np.indices((32, 32, 32)).reshape(3, 1, -1).transpose(1, 2, 0) + 0.5) / 32
    hue, saturation, value = cv2.cvtColor(levels.astype(np.float32), cv2.COLOR_RGB2HSV)[0].T
    # Warm light and blue shade tint neutral objects, so those hues need more to count as colour.
    tinted = (hue > 15) & (hue < 65)
    neutral = (saturation < np.where(tinted, 0.24, 0.18)) | (saturation * value < 0.085)
    reddish = (hue < 13) | (hue >= 338)
    rules = [
        ("black", neutral & (value < 0.27)),
        ("white", neutral & (value > 0.68)),
        ("gray", neutral),
        ("pink", reddish & (saturation < 0.55) & (value > 0.65)),
        ("brown", (hue < 13) & (saturation < 0.55)),
        ("red", reddish),
        ("orange", (hue < 38) & (saturation > 0.62) & (value > 0.66)),
        ("brown", (hue < 38) | ((hue < 56) & ((value < 0.55) | (saturation < 0.4)))),
        ("yellow", (hue < 66) & (value >= 0.55)),
        ("green", hue < 172),
        ("blue", hue < 250),
        ("purple", (hue < 300) | (value < 0.55)),
    ]
    chosen = np.select(
        [applies for _, applies in rules],
        [COLOURS.index(name) for name, _ in rules],
        COLOURS.index("pink"),
    )
    return chosen.reshape(32, 32, 32)
