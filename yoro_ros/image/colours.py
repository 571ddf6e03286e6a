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
_WEIGHTS = np.outer(_BELL, _BELL)
# Shadows, skin and background put black, gray and brown in every box: they name it less readily.
_SALIENCE = np.array([0, 0.3, -0.6, 0.8, 0.5, 0.9, 0.2, 0.4, 0.2, 0.3, -0.4])


def colour_odds(shares: NDArray[np.float64], logits: NDArray[np.float32]) -> NDArray[np.float64]:
    """How likely people are to call an object each colour, from its pixels and the detector.

    Pixels cannot tell an object from its background, and the detector sees colour only faintly.
    """
    evidence = np.exp(2.0 * (logits - logits.max()) + 0.9 * (np.log(shares + 0.03) + _SALIENCE))
    return np.asarray(evidence / evidence.sum())


def colour_shares(
    rgb: NDArray[np.uint8], box: Box, covered: Sequence[Box] = ()
) -> tuple[NDArray[np.float64], float]:
    """The share of each of `COLOURS` in a box, and its lightness from 0 to 1.

    Boxes are fractions of the image. Pixels under `covered` belong to other objects.
    """
    x0, y0, x1, y1 = box
    xs, ys = x0 + _CENTRES * (x1 - x0), y0 + _CENTRES * (y1 - y0)
    weights = _WEIGHTS.copy()
    for left, top, right, bottom in covered:
        rows, columns = ys.searchsorted((top, bottom)), xs.searchsorted((left, right))
        weights[rows[0] : rows[1], columns[0] : columns[1]] *= 0.2
    weights = weights.ravel() / weights.sum()
    height, width = rgb.shape[:2]
    rows, columns = (ys * height).clip(0, height - 1), (xs * width).clip(0, width - 1)
    pixels = rgb[rows.astype(int)[:, None], columns.astype(int)].reshape(-1, 3)
    names = _names()[tuple((pixels >> 3).T)]
    shares = np.bincount(names, weights, len(COLOURS)).astype(np.float64)
    return shares, float(weights @ pixels.mean(axis=1)) / 255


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
