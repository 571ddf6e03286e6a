"""A window of an image, turned upright, and the way between its pixels and the image's."""

from dataclasses import dataclass

import cv2
import numpy as np

from yoro_ros.answer import Box
from yoro_ros.errors import InputError
from yoro_ros.image.images import Pixels, Size

Window = tuple[int, int, int, int]
"""A box of whole pixels."""

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def checked_rotation(degrees: float) -> int:
    """0, 90, 180 or 270: the clockwise turn that makes an image upright."""
    if not isinstance(degrees, int | float | np.integer) or degrees % 90:
        raise InputError(f"the rotation is {degrees!r:.40}; give 0, 90, 180 or 270 degrees")
    return int(degrees) % 360


@dataclass(frozen=True)
class Crop:
    window: Window
    rotation: int = 0

    @classmethod
    def around(cls, box: Box | np.ndarray, size: Size, margin: float, least: float) -> "Crop":
        """Moved to lie in the image, and rounded so that like boxes share it.

        Its sides are `margin` times the box's, and at least `least` of the image's shorter one.
        """
        low, high = np.reshape(box, (2, 2))
        sides = np.clip((high - low) * margin, max(least * min(size), 1), size)
        corner = np.clip((low + high - sides) / 2, 0, size - sides)
        step = 2 ** np.floor(np.log2(np.maximum(sides / 16, 1)))
        x0, y0 = np.floor(corner / step) * step
        x1, y1 = np.minimum(np.ceil((corner + sides) / step) * step, size)
        return cls((int(x0), int(y0), int(x1), int(y1)))

    @property
    def size(self) -> Size:
        x0, y0, x1, y1 = self.window
        return (y1 - y0, x1 - x0) if self.rotation % 180 else (x1 - x0, y1 - y0)

    def of(self, rgb: Pixels) -> Pixels:
        x0, y0, x1, y1 = self.window
        pixels = rgb[y0:y1, x0:x1]
        return cv2.rotate(pixels, _TURNS[self.rotation]) if self.rotation else pixels

    def to_image(self, box: Box) -> Box:
        left, top = self.window[:2]
        x0, y0, x1, y1 = _turned(box, self.size, -self.rotation % 360)
        return (x0 + left, y0 + top, x1 + left, y1 + top)

    def from_image(self, box: Box) -> Box:
        (x0, y0, x1, y1), (left, top, right, bottom) = box, self.window
        inside = (x0 - left, y0 - top, x1 - left, y1 - top)
        return _turned(inside, (right - left, bottom - top), self.rotation)


def _turned(box: Box, size: Size, degrees: int) -> Box:
    """Where a box lies once its image, of `size`, is turned clockwise."""
    (x0, y0, x1, y1), (width, height) = box, size
    for _ in range(degrees // 90):
        x0, y0, x1, y1, width, height = height - y1, x0, height - y0, x1, height, width
    return (x0, y0, x1, y1)
