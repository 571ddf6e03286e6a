"""Each thing once. A map holds its parts too, the groups that it is in, and it from other sides."""

from collections.abc import Sequence

import numpy as np

from yoro_ros.map.objects import are_twins, is_absent, is_named
from yoro_ros.map.relations import Bodies

_AT_ONCE = 400  # Objects that are compared with all the others. All pairs could fill the memory.


def listed(
    objects: np.ndarray, labels: Sequence[str], scores: np.ndarray, threshold: float
) -> list[int]:
    """The rows that have a name: best first, and then what is gone."""
    absent = is_absent(objects)
    by_label: dict[tuple[bool, str], list[int]] = {}
    for n in np.flatnonzero(scores >= threshold).tolist():
        by_label.setdefault((absent[n], labels[n]), []).append(n)
    rows = [n for some in by_label.values() for n in distinct(objects, some, scores[some])]
    ranked = np.array(sorted(rows, key=lambda n: (absent[n], -scores[n])), int)
    return list(ranked[~_is_repeat(objects[ranked])].tolist())


def distinct(
    objects: np.ndarray, rows: Sequence[int] | np.ndarray, scores: np.ndarray
) -> np.ndarray:
    """Best first, less any that lies in or around a better one: its part, or a group of them."""
    ranked = np.asarray(rows, int)[np.argsort(-scores, kind="stable")]
    ours, is_kept = Bodies(objects, ranked), np.ones(len(ranked), bool)
    for start in range(0, len(ranked), _AT_ONCE):
        some, holds, is_held = slice(start, start + _AT_ONCE), True, True
        for centre, low, high in zip(ours.centre.T, ours.low.T, ours.high.T, strict=True):
            holds = holds & (centre > low.T[some]) & (centre < high.T[some])
            is_held = is_held & (centre.T[some] > low) & (centre.T[some] < high)
        is_nested = np.triu(holds | is_held, start + 1)
        for n in np.flatnonzero(is_nested.any(1)):
            is_kept &= ~(is_nested[n] & is_kept[start + n])
    return ranked[is_kept]


def _is_repeat(ranked: np.ndarray) -> np.ndarray:
    """Whether each is a better one again, under another label.

    What a user has named never is, and a file of format 1 lists what it did.
    """
    absent, repeats = is_absent(ranked), np.zeros(len(ranked), bool)
    for start in range(0, len(ranked), _AT_ONCE):
        some, so_far = slice(start, start + _AT_ONCE), slice(start + _AT_ONCE)
        twins = are_twins(ranked[some], ranked[so_far]) & (absent[some, None] == absent[so_far])
        repeats[some] = np.tril(twins, start - 1).any(1)
    return repeats & ~is_named(ranked) & ~ranked["is_of_format_1"]
