"""Deep pixels to 8 bits: one rule for files, bags and topics."""

import cv2
import numpy as np

_WHITES = tuple(2**bits - 1 for bits in (8, 10, 12, 14, 16))
_HOT_SHARE = 0.001  # So many pixels may be stuck above white, and are clipped.
_NARROW, _WIDE = 0.4, 0.6  # A band's width over its top: it is stretched fully, or not at all.
_NO_DATA = -9999  # As mapping tools mark it.
_FLAT = 8  # A band of fewer levels is noise.
_SETTLING = 0.05  # A band widens at once, and narrows by this share of the way a frame.


class BitDepth:
    """Which of its 16 bits' values one camera uses.

    Many fill only the low 10 or 12 bits. White is the top of the fewest that have held every frame
    so far, so the picture does not flicker with the brightest thing in view. A thermal camera's
    values lie in a narrow band far above zero, and that band is stretched.
    """

    def __init__(self) -> None:
        self._white = _WHITES[0]
        self._band: tuple[float, float] | None = None

    def to_eight_bits(self, pixels: np.ndarray) -> np.ndarray:
        if pixels.dtype == np.uint8:
            return pixels
        white = self._white  # Two threads may be here.
        while np.count_nonzero(pixels > white) > _HOT_SHARE * pixels.size:
            white = _WHITES[_WHITES.index(white) + 1]
        self._white = max(self._white, white)
        low, high = self._settled(*_band(pixels))
        share = (
            np.interp((high - low) / high, (_NARROW, _WIDE), (1, 0)) if high > low + _FLAT else 0
        )
        return _scaled(pixels, share * low, white + share * (high - white))

    def _settled(self, low: float, high: float) -> tuple[float, float]:
        if high > low + _FLAT:  # A closed shutter says nothing of the scene.
            last_low, last_high = self._band or (low, high)
            self._band = (
                min(low, last_low + _SETTLING * (low - last_low)),
                max(high, last_high + _SETTLING * (high - last_high)),
            )
        return self._band or (low, high)


def stretched(values: np.ndarray) -> np.ndarray:
    """Measurements in any unit, such as degrees, from black to white."""
    low, high = _band(values)
    if low == high:
        raise ValueError(f"its {values.dtype} values are all alike")
    return _scaled(np.nan_to_num(values.astype(np.float32), nan=low), low, high)


def _band(pixels: np.ndarray) -> tuple[float, float]:
    """Where nearly all values lie, apart from blank borders, dead pixels and a small flame."""
    step = max(1, len(pixels) // 100)
    sample = pixels[::step, ::step].astype(np.float32)
    is_blank = (sample == 0) | (sample == _WHITES[-1]) | (sample <= _NO_DATA)
    if not (sample := sample[np.isfinite(sample) & ~is_blank]).size:
        return 0.0, 0.0
    lowest, low, high, highest = np.quantile(sample, (_HOT_SHARE, 0.02, 0.98, 1 - _HOT_SHARE))
    margin = high - low or np.inf
    return float(max(lowest, low - margin)), float(min(highest, high + margin))


def _scaled(pixels: np.ndarray, black: float, white: float) -> np.ndarray:
    gain = 255 / (white - black)
    return cv2.addWeighted(pixels, gain, pixels, 0, -black * gain, dtype=cv2.CV_8U)
