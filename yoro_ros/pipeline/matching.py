"""Which detection continues which track: by motion and by appearance, as in BoT-SORT."""

from collections.abc import Mapping, Sequence

import numpy as np

from yoro_ros.geometry.boxes import area, near_iou
from yoro_ros.pipeline.track import Candidate, Moment, Track

_TRUST = np.array([[0.9], [1.0], [0.9]])  # In each of `Track.expected`, which settles a tie.
_NEAR = 0.3  # The least `near_iou` with a track's expected box.
_VERY_NEAR = 0.65
_ALIKE = 0.55  # The least likeness of their colours.
_VERY_ALIKE = 0.8
_LEAP = 2.5  # In its own sizes: so far may a lost object be known again by its colours.


def matches(
    expected: Mapping[Track, Sequence[np.ndarray]],
    candidates: Mapping[int, Candidate],
    then: Moment,
    only_plain: bool = False,
) -> dict[int, Track]:
    """For each candidate that has one, its track. Strong ones choose first, best pair first.

    With `only_plain`, just the pairs that leave no doubt.
    """
    if not (expected and candidates):
        return {}
    tracks, numbers, seen = list(expected), list(candidates), list(candidates.values())
    guesses, boxes = np.array(list(expected.values())), np.array([one.box for one in seen])
    overlaps = near_iou(guesses[:, :, None], boxes)
    near = overlaps.max(1)
    known = np.array([(one.appearance.colours, one.unobstructed.colours) for one in tracks])
    colours = np.array([one.appearance.colours for one in seen])
    alike = np.einsum("tkc,nc->tkn", known, colours).max(1)
    is_strong = np.array([one.is_strong for one in seen])
    if only_plain:
        is_pair = is_strong & (near >= _VERY_NEAR) & (alike >= _VERY_ALIKE)
    else:
        is_lost = np.array([[one.is_lost(then) and not one.place] for one in tracks])
        sizes = np.sqrt(area(guesses).max(1, keepdims=True) + 1e-9)  # The last box may be a sliver.
        leap = np.abs(guesses[:, :1] - boxes).max(2) / sizes
        is_pair = (near >= _NEAR) & (alike >= _ALIKE)
        is_pair |= is_lost & (alike > _VERY_ALIKE) & (leap < _LEAP)
    merit = (overlaps * _TRUST).max(1) + alike + [one.detection.score / 2 for one in seen]
    merit += [[bool(one.belief) / 4] for one in tracks]
    rows, columns = np.nonzero(is_pair)
    pairs: dict[int, Track] = {}
    for pair in np.lexsort((-merit[rows, columns], ~is_strong[columns])).tolist():
        number, track = numbers[columns[pair]], tracks[rows[pair]]
        if number not in pairs and track not in pairs.values():
            pairs[number] = track
    return pairs
