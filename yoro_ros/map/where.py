"""Answering a `Reading` from the map's objects, which need never have been in one frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from yoro_ros.answer import Answer, Detection
from yoro_ros.language.reading import Claim, Measure, Order, Reading, Relation
from yoro_ros.map import relations
from yoro_ros.map.objects import belief, detection_of, is_absent, may_have_become
from yoro_ros.map.relations import Bodies
from yoro_ros.map.store import About
from yoro_ros.options import MAX_INSTANCES
from yoro_ros.reasoning.answering import AS_GOOD
from yoro_ros.reasoning.scene import is_hard_to_see

if TYPE_CHECKING:
    from yoro_ros.grounding.naming import Fits

_MOST_CANDIDATES, _MOST_ALTERNATIVES = 400, 10
_LANDMARK = 0.5  # Of the threshold. That it lies where the sentence says speaks for it too.
_FLOOR = frozenset(["floor", "ground"])
_ON_LEGS = frozenset(["table", "desk", "bench", "workbench"])


@dataclass(frozen=True)
class Known:
    objects: np.ndarray
    fits: "Fits"
    threshold: float
    about: About

    @cached_property
    def belief(self) -> np.ndarray:
        return belief(self.objects)

    @cached_property
    def is_absent(self) -> np.ndarray:
        return is_absent(self.objects)


class _Meant(NamedTuple):
    rows: np.ndarray
    """The objects that a reading means, best first."""
    others: np.ndarray
    """Those that only have its name."""
    scores: np.ndarray
    """For each of the map's objects."""
    unconfirmed: tuple[str, ...] = ()


def answer(query: str, reading: Reading, known: Known) -> Answer:
    nowhere, parts = (0.0, 0.0, 0.0, 0.0), reading.listed or [reading]
    if reading.problem or not len(known.objects):
        return Answer(query, nowhere, 0.0, False, problem=reading.problem)
    fitting: list[Detection] = []
    others: list[Detection] = []
    unconfirmed: list[str] = []
    for part in parts:
        meant = _meant(part, known, known.threshold)
        fitting += _detections(meant.rows[:MAX_INSTANCES], meant.scores, part, known)
        others += _detections(meant.others[:_MOST_ALTERNATIVES], meant.scores, part, known)
        gone = _meant(part, known, known.threshold, absent=True)
        others += _detections(gone.rows[:_MOST_ALTERNATIVES], gone.scores, part, known)
        unconfirmed += meant.unconfirmed
    unsure = tuple(dict.fromkeys(unconfirmed))
    if not fitting:
        box = others[0].box if unsure else nowhere
        score = (
            0.0 if unsure else max((_named(one, known) * ~known.is_absent).max() for one in parts)
        )
        return Answer(query, box, float(score), False, tuple(others), unconfirmed=unsure)

    if reading.listed:  # Each object once, by the name that fits it best.
        fitting.sort(key=lambda one: -one.score)
        best = {one.id: one for one in reversed(fitting)}
        fitting = [one for one in fitting if best[one.id] is one]
    first, *more = fitting[:MAX_INSTANCES]
    return Answer(
        query,
        first.box,
        first.score,
        True,
        (*more[:_MOST_ALTERNATIVES], *others),
        (first, *more),
        reading.every,
        ambiguous=not reading.every and any(one.score >= AS_GOOD * first.score for one in more),
        unconfirmed=unsure,
    )


def distinct(
    objects: np.ndarray, rows: Sequence[int] | np.ndarray, scores: np.ndarray
) -> np.ndarray:
    """Best first, less any that lies in or around a better one: its part, or a group of them."""
    ranked = np.asarray(rows, int)[np.argsort(-scores, kind="stable")]
    ours, is_kept = Bodies(objects, ranked), np.ones(len(ranked), bool)
    centre, low, high = ours.centre[:, 0], ours.low[:, 0], ours.high[:, 0]
    for n in range(len(ranked)):
        if is_kept[n]:
            is_nested = ((centre > low[n]) & (centre < high[n])).all(1)
            is_nested |= ((centre[n] > low) & (centre[n] < high)).all(1)
            is_kept[n + 1 :] &= ~is_nested[n + 1 :]
    return ranked[is_kept]


def _named(reading: Reading, known: Known) -> np.ndarray:
    chances = np.max([known.fits.named[one] for one in reading.any_of], axis=0)
    return np.asarray(chances * known.belief)


def _detections(
    rows: np.ndarray, scores: np.ndarray, reading: Reading, known: Known
) -> list[Detection]:
    names = np.argmax([known.fits.named[one][rows] for one in reading.any_of], axis=0)
    labels = [one.name for one in reading.any_of] if reading.any_of[1:] else [reading.label]
    pairs = zip(rows, names, strict=True)
    return [detection_of(known.objects[n], scores[n], labels[name]) for n, name in pairs]


def _meant(reading: Reading, known: Known, least: float, absent: bool = False) -> _Meant:
    scores = _named(reading, known)
    rows = np.flatnonzero((scores >= least) & (known.is_absent == absent))
    if reading.compound:
        scores[rows] *= known.fits.compound(reading.compound, rows)
        rows = rows[scores[rows] >= least]
    named = rows = rows[np.argsort(-scores[rows], kind="stable")]
    if not len(named):
        return _Meant(named, named, scores)

    # Each claim thins them out, attributes first, so that a large map has few pairs to test.
    fit, false, unchecked = scores.copy(), [], list(reading.unread)
    for claim in sorted(reading.claims, key=lambda one: bool(one.relation)):
        if claim.attribute:
            chances = known.fits.attribute(reading.any_of[0], claim, rows)
            chances = 1 - chances if claim.negated else chances
            holds = chances * ((chances > 0.5) & (scores[rows] * chances >= least))
            scores[rows] *= chances if holds.any() else 1
        elif claim.relation:
            landmarks = _landmarks(claim, known)
            rows = _shortlisted(rows, [] if claim.negated else landmarks, known)
            holds = _nearness(claim, rows, landmarks, known)
            holds = np.asarray(holds == 0, float) if claim.negated else holds
        else:
            continue
        if holds.any():
            fit[rows] *= holds
            rows = rows[holds > 0]
        elif is_hard_to_see(claim) and not (claim.negated or _is_on(claim, _FLOOR)):
            unchecked.append(claim.words)
        else:
            false.append(claim.words)
    if rows[_MOST_CANDIDATES:].size and reading.orders and not reading.orders[0].negated:
        rows = rows[np.argsort(_values(reading.orders[0], rows, reading, known), kind="stable")]
    rows = rows[:_MOST_CANDIDATES]
    rows = _moved_last(distinct(known.objects, rows, fit[rows]), fit, known)
    subject, rows = rows[:1], _in_order(rows, reading, known)
    false = false or [reading.selector] * (not len(rows))
    rows = rows[:0] if false else rows
    others = np.concatenate([subject, named[named != subject[0]]])
    return _Meant(rows, others[~np.isin(others, rows)], scores, (*false, *unchecked))


def _is_on(claim: Claim, nouns: frozenset[str]) -> bool:
    return claim.relation is Relation.ON and claim.landmarks[0].any_of[0].name.split()[-1] in nouns


def _landmarks(claim: Claim, known: Known) -> list[_Meant]:
    least = known.threshold * (1 if claim.negated else _LANDMARK)
    return [] if _is_on(claim, _FLOOR) else [_meant(one, known, least) for one in claim.landmarks]


def _shortlisted(rows: np.ndarray, landmarks: list[_Meant], known: Known) -> np.ndarray:
    """Of very many, those that are nearest to a landmark, or else the best."""
    if len(rows) > _MOST_CANDIDATES and landmarks and len(landmarks[0].rows):
        ours, theirs = (known.objects["position"][one] for one in (rows, landmarks[0].rows))
        ours, theirs = ours - theirs[0], theirs - theirs[0]
        gaps = ((theirs**2).sum(1) - 2 * ours @ theirs.T).min(1) + (ours**2).sum(1)
        return rows[np.sort(np.argsort(gaps, kind="stable")[:_MOST_CANDIDATES])]
    return rows[:_MOST_CANDIDATES]


def _nearness(claim: Claim, rows: np.ndarray, landmarks: list[_Meant], known: Known) -> np.ndarray:
    """For each of the rows: 0 unless it lies as the claim says, and otherwise up to 1."""
    assert claim.relation
    ours = Bodies(known.objects, rows)
    if _is_on(claim, _FLOOR):
        return relations.is_on_floor(ours, known.objects, known.about.lowest).astype(float)
    if not all(len(one.rows) for one in landmarks):
        return np.zeros(len(rows))
    theirs = [Bodies(known.objects, one.rows, axis=1) for one in landmarks]
    if claim.relation is Relation.BETWEEN:
        return relations.betweenness(ours, *theirs)
    sure = (landmarks[0].scores[landmarks[0].rows] / (known.threshold or 1)).clip(max=1)
    nearness = relations.nearness(claim.relation, ours, theirs[0])
    if _is_on(claim, _ON_LEGS):  # Its box holds what stands beneath it too.
        nearness[relations.is_on_floor(ours, known.objects, known.about.lowest)] = 0
    return np.asarray((nearness**2 * sure).max(1))


def _moved_last(rows: np.ndarray, scores: np.ndarray, known: Known) -> np.ndarray:
    """A thing that has turned up elsewhere was likelier moved than doubled, so that comes first."""
    close = rows[scores[rows] >= AS_GOOD * scores[rows[0]]][:_MOST_ALTERNATIVES]
    later = close[may_have_become(known.objects[rows[:1]], known.objects[close])[0]]
    if not len(later):
        return rows
    latest = later[known.objects["last_view"][later].argmax()]
    return np.concatenate([[latest], rows[rows != latest]])


def _in_order(rows: np.ndarray, reading: Reading, known: Known) -> np.ndarray:
    if len(rows) < reading.count:
        return rows[:0]
    if not reading.orders:
        return rows[: reading.count] if reading.every and reading.count > 1 else rows
    ranks = [np.argsort(np.argsort(_values(one, rows, reading, known))) for one in reading.orders]
    ranked, order = rows[np.argsort(np.sum(ranks, axis=0), kind="stable")], reading.orders[0]
    if order.negated:
        excluded = np.any(
            [rank == one.rank - 1 for rank, one in zip(ranks, reading.orders, strict=True)], 0
        )
        return rows[~excluded]
    if order.loose:
        return ranked if reading.every else ranked[:1]
    count = reading.count if reading.every else 1
    if reading.every and count == 1:  # "The cups on the left" are the nearer half.
        count = (len(ranked) + 1) // 2
    return ranked[order.rank - 1 :][:count]


def _values(order: Order, rows: np.ndarray, reading: Reading, known: Known) -> np.ndarray:
    ours = Bodies(known.objects, rows)
    if order.measure is Measure.GAP:
        claim = next(one for one in reading.claims if one.relation is Relation.APART)
        values = -_nearness(claim, rows, _landmarks(claim, known), known)
    else:
        values = relations.measured(order.measure, ours, np.array(known.about.camera))
    return -values if order.descending else values
