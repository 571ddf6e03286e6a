"""Orders and counts among instances, each of which is real with some chance.

The second cup from the left is a real cup with exactly one real cup to its left.
"""

import numpy as np

from yoro_ros.geometry.boxes import area
from yoro_ros.language.reading import Measure, Order

FAINT = 0.05
"""Below this score an instance takes no part in an order."""
_LONE_SIDE = 0.45  # Of the image: a lone object that is nearer to that edge is "on the left".


def measured(
    measure: Measure, boxes: np.ndarray, real: np.ndarray, size: tuple[int, int], metres: np.ndarray
) -> np.ndarray:
    """As shares of the image, but for metres, which are NaN where unknown."""
    shares = boxes / (*size, *size)
    x0, y0, x1, y1 = shares.T
    if measure is Measure.DISTANCE:
        return _distances(-y1 - np.sqrt(area(shares)), metres)
    values = {
        Measure.ACROSS: (x0 + x1) / 2,
        Measure.OFF_CENTRE: np.abs(x0 + x1 - np.average(x0 + x1, weights=real**2 + 1e-12)) / 2,
        Measure.DOWN: (y0 + y1) / 2,
        Measure.SIZE: np.sqrt(area(shares)),
        Measure.HEIGHT: y1 - y0,
        Measure.WIDTH: x1 - x0,
    }
    return np.asarray(values[measure])


def _distances(by_looks: np.ndarray, metres: np.ndarray) -> np.ndarray:
    """Without depth, what is larger and ends lower in the image is nearer."""
    known = np.isfinite(metres)
    if not known.any():
        return by_looks
    # One in a hole of the depth image goes between the measured ones that look as far.
    anchors = np.sort(by_looks[known]), np.sort(metres[known])
    return np.where(known, metres, np.interp(by_looks, *anchors) + 1e-3 * by_looks)


def chance_of_place(order: Order, values: np.ndarray, real: np.ndarray, few: int = 1) -> np.ndarray:
    """That each, if it is real, is one of the `few` from the order's rank on."""
    real, values = _unless_faint(real), -values if order.descending else values
    chances = np.zeros(len(real))
    before = np.eye(1, len(real))[0]  # The chance of each count of real ones so far.
    for index in np.argsort(values, kind="stable"):
        chances[index] = before[order.rank - 1 : order.rank - 1 + few].sum()
        before = np.convolve(before, [1 - real[index], real[index]])[: len(before)]
    if order.negated:
        chances = 1 - chances
    if order == Order(Measure.ACROSS, order.descending, negated=True):
        # With no other to compare it with, "not on the left" is about the image's left.
        alone = np.array([np.delete(1 - real, index).prod() for index in range(len(real))])
        chances += alone * (values + order.descending > _LONE_SIDE)
    return np.asarray(chances * (real > 0))


def shortfall(order: Order, values: np.ndarray, real: np.ndarray) -> np.ndarray:
    """How far each lies behind the others in the order, which count as much as they are real."""
    values = -values if order.descending else values
    behind = (values[:, None] - values).clip(0, 0.5)
    return np.asarray((behind * (real / (real.max() + 1e-9)) ** 2).max(1))


def chance_of_count(count: int, real: np.ndarray) -> float:
    """That at least so many are real."""
    counts = np.ones(1)
    for chance in _unless_faint(real):
        counts = np.convolve(counts, [1 - chance, chance])
    return float(counts[count:].sum())


def _unless_faint(real: np.ndarray) -> np.ndarray:
    return np.where(real >= min(FAINT, real.max()), real, 0.0)
