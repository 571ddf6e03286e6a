"""A second pass on part of an image, which gives a small object more patches."""

from collections.abc import Sequence

import numpy as np

from yoro_ros.scene.answer import Box, Candidate, shift
from yoro_ros.scene.duplicates import distinct
from yoro_ros.scene.images import Pixels, Size
from yoro_ros.scene.tracking import continues

Window = tuple[int, int, int, int]

_FOCUS_MARGIN, _SMALLEST_FOCUS = 3.0, 0.15


def window_around(box: np.ndarray, size: Size, margin: float, least: float = 0.02) -> Window:
    """Moved to lie in the image, and rounded so that like boxes share it.

    Its sides are `margin` times the box's, and at least `least` of the image's shorter one.
    """
    sides = np.clip((box[2:] - box[:2]) * margin, max(least * min(size), 1), size)
    corner = np.clip((box[:2] + box[2:] - sides) / 2, 0, size - sides)
    step = 2 ** np.floor(np.log2(np.maximum(sides / 16, 1)))
    x0, y0 = np.floor(corner / step) * step
    x1, y1 = np.minimum(np.ceil((corner + sides) / step) * step, size)
    return (int(x0), int(y0), int(x1), int(y1))


def cut(rgb: Pixels, window: Window) -> Pixels:
    return np.ascontiguousarray(rgb[window[1] : window[3], window[0] : window[2]])


def focus_window(focus: np.ndarray, size: Size) -> Window:
    return window_around(focus, size, _FOCUS_MARGIN, _SMALLEST_FOCUS)


def with_close_up(
    whole: Sequence[Candidate], close: Sequence[Candidate], corner: Sequence[float], focus: Box
) -> list[Candidate]:
    """The whole image's instances, and the close-up's best one that is on the `focus`.

    No other counts, as the close-up may show only a piece of it.
    """
    moved = (Candidate(shift(one.box, *corner), one.score) for one in close)
    on_focus = [one for one in moved if continues(focus, one.box)][:1]
    pooled = sorted([*whole, *on_focus], key=lambda one: -one.score)
    return distinct(np.array([one.box for one in pooled]), np.array([one.score for one in pooled]))
