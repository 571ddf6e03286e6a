"""Orders and counts among instances, each of which is real with some chance.

The second cup from the left is a real cup with exactly one real cup to its left.
"""

from collections.abc import Iterator

import numpy as np

from yoro_ros.language.reading import Measure, Order

FAINT = 0.05
"""Below this score an instance takes no part in an order."""
_LONE_SIDE = 0.45  # Of the image: a lone object that is nearer to that edge is "on the left".


def chance_of_place(order: Order, values: np.ndarray, real: np.ndarray, few: int = 1) -> np.ndarray:
    """That each, if it is real, is one of the `few` from the order's rank on."""
    real, values = _unless_faint(real), -values if order.descending else values
    rows = np.flatnonzero(real)
    rows, chances = rows[np.argsort(values[rows], kind="stable")], np.zeros(len(real))
    for index, before in zip(rows, _counts(real[rows], order.rank - 1 + few), strict=False):
        chances[index] = sum(before[order.rank - 1 :])
    if order.negated:
        chances = 1 - chances
    return np.asarray(chances * (real > 0))


def chance_alone_aside(order: Order, values: np.ndarray, real: np.ndarray) -> np.ndarray | float:
    """With no other to compare it with, "not on the left" is about the image's left."""
    if order != Order(Measure.ACROSS, order.descending, negated=True):
        return 0.0
    real, from_edge = _unless_faint(real), 1 - values if order.descending else values
    unreal = np.log1p(1e-12 - real)
    return np.asarray(np.exp(unreal.sum() - unreal) * (from_edge > _LONE_SIDE) * (real > 0))


def shortfall(order: Order, values: np.ndarray, real: np.ndarray) -> np.ndarray:
    """How far each lies behind the others in the order, which count as much as they are real."""
    values = -values if order.descending else values
    ranked = np.argsort(values)
    # Only those that are more real than all before them can lead.
    surest = np.maximum.accumulate(real[ranked])
    leaders = ranked[np.append(True, surest[1:] > surest[:-1])]
    behind = np.minimum(np.maximum(values[:, None] - values[leaders], 0), 0.5)
    return np.asarray((behind * (real[leaders] / (surest[-1] + 1e-9)) ** 2).max(1))


def chance_of_count(count: int, real: np.ndarray) -> float:
    """That at least so many are real."""
    real = _unless_faint(real)
    *_, fewer = _counts(real[real > 0], count)
    return 1 - sum(fewer)


def _counts(real: np.ndarray, limit: int) -> Iterator[list[float]]:
    """Before each instance and after the last: the chance of each count so far, under `limit`."""
    counts = [1.0]
    for chance in real.tolist():
        yield counts
        pairs = zip([*counts, 0.0], [0.0, *counts], strict=True)
        counts = [same * (1 - chance) + fewer * chance for same, fewer in pairs][:limit]
        if not any(counts):
            break
    yield counts


def _unless_faint(real: np.ndarray) -> np.ndarray:
    return np.where(real >= min(FAINT, real.max()), real, 0.0)
