"""Answering a `Reading` from the instances that the model found for its phrases.

An instance's score is the chance that it is real. So is the answer's: the second cup from the left
is a real cup with exactly one real cup to its left.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from yoro_ros.language.reading import Measure, Order, Phrase, Reading, Relation
from yoro_ros.scene.answer import Answer, Box, Detection
from yoro_ros.scene.boxes import SAME_OBJECT_IOU, area, intersection, iou, pooled

Distance = Callable[[Box], float | None]
"""Metres from the camera to the object in a box, where that was measured."""

_FAINT = 0.05  # Below this score an instance takes no part in an order.
_INSIDE = 0.6  # Of a part's box, within its whole's: a handle sticks out.
_MOST_OF = 0.7  # A part's box is smaller than this share of its whole's.
_AS_GOOD = 0.8  # Of the best score, from which another object fits a description too.
_HINT_SHARE = 0.5
_NEAR = 1.5  # The gap between two boxes, in their sizes added up.
_LONE_SIDE = 0.45  # Of the image: a lone object that is nearer to that edge is "on the left".


@dataclass(frozen=True)
class Sightings:
    """What the model saw in one image."""

    instances: Mapping[Phrase, Sequence[Detection]]
    """Best first, and at least one a phrase."""
    size: tuple[int, int]
    threshold: float
    distance: Distance | None = None


def answer(query: str, reading: Reading, seen: Sightings) -> Answer:
    if reading.problem:
        whole_image = (0.0, 0.0, float(seen.size[0]), float(seen.size[1]))
        return Answer(query, whole_image, 0.0, False, problem=reading.problem)
    best, *others = _meant(reading, seen)
    found = best.score >= seen.threshold
    is_open = all(phrase.is_name for phrase in reading.any_of) and not reading.landmark
    is_unique = reading.single or (reading.order is not None and not reading.order.negated)
    least = max(seen.threshold, 0 if is_open or reading.every else _AS_GOOD * best.score)
    instances = (best, *(one for one in others if one.score >= least and not is_unique))
    return Answer(
        query,
        best.box,
        best.score,
        found,
        tuple(others),
        instances=instances,
        every=reading.every,
        ambiguous=not reading.every and len(instances) > 1,
    )


def _meant(reading: Reading, seen: Sightings) -> Sequence[Detection]:
    """Each object with the chance that it is the one meant, best first."""
    objects = seen.instances[reading.any_of[0]]
    if len(reading.any_of) > 1:
        objects = pooled(one for phrase in reading.any_of for one in seen.instances[phrase])
    boxes, scores = _arrays(objects)
    if reading.within:
        wholes = answer("", reading.within, seen)
        scores = _inside(boxes, scores, wholes.instances or [Detection(wholes.box, wholes.score)])
    if reading.unless:
        fitting = answer("", Reading((reading.unless,)), seen).instances
        for one in fitting:
            scores = scores * np.where(iou(boxes, one.box) > SAME_OBJECT_IOU, 0.0, 1.0)
    if reading.landmark:
        landmarks = answer("", reading.landmark[1], seen)
        nearness = _nearness(boxes, reading.landmark[0], landmarks.instances)
        best = nearness[scores >= seen.threshold].max(initial=0) or 1
        is_any = reading.every or reading.order
        scores = scores * (nearness > 0 if is_any else (nearness / best).clip(max=1) ** 2)
    if reading.order:
        scores = _in_order(boxes, scores, reading.order, seen)
    if reading.hint:
        hinted, chances = _arrays(seen.instances[reading.hint])
        votes = ((iou(boxes[:, None], hinted) > SAME_OBJECT_IOU) * chances).max(1)
        scores = scores + _HINT_SHARE * (votes - scores)
    ranking = np.argsort(-scores, kind="stable")
    return [replace(objects[index], score=float(scores[index])) for index in ranking]


def _arrays(objects: Sequence[Detection]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([one.box for one in objects]), np.array([one.score for one in objects])


def _inside(boxes: np.ndarray, scores: np.ndarray, wholes: Sequence[Detection]) -> np.ndarray:
    """A part is no surer than its whole."""
    outer, outer_scores = _arrays(wholes)
    shared, own = intersection(boxes[:, None], outer), area(boxes)[:, None]
    is_part = (shared >= _INSIDE * own) & (own < _MOST_OF * area(outer))
    return np.asarray(np.minimum(scores, (is_part * outer_scores).max(1)))


def _nearness(boxes: np.ndarray, relation: Relation, landmarks: Sequence[Detection]) -> np.ndarray:
    """0 unless a box lies so to a landmark, and otherwise up to 1."""
    if not landmarks:
        return np.zeros(len(boxes))
    ours, theirs = boxes[:, None], _arrays(landmarks)[0][None]
    reach = np.sqrt(area(ours)) + np.sqrt(area(theirs)) + 1e-9
    across, down = np.moveaxis((ours - theirs)[..., :2] + (ours - theirs)[..., 2:], -1, 0) / 2
    gaps = np.maximum(ours[..., :2] - theirs[..., 2:], theirs[..., :2] - ours[..., 2:]).clip(0)
    gap = np.linalg.norm(gaps, axis=-1) / reach
    holds = {
        Relation.NEAR: gap < _NEAR,
        Relation.LEFT: across < -np.abs(down) / 3,
        Relation.RIGHT: across > np.abs(down) / 3,
        Relation.ABOVE: down < -np.abs(across) / 3,
        Relation.BELOW: down > np.abs(across) / 3,
        Relation.ON: (gap < 0.05) & (gaps[..., 0] == 0) & (ours[..., 3] < theirs[..., 3]),
    }[relation]
    # What covers its landmark is not beside it, and nothing is its own landmark.
    covered = intersection(ours, theirs) / (area(theirs) + 1e-9)
    holds &= covered < _MOST_OF
    apart = 0 if relation is Relation.ON else np.hypot(across, down) / reach
    return np.asarray((holds / (1 + apart)).max(1))


def _in_order(boxes: np.ndarray, scores: np.ndarray, order: Order, seen: Sightings) -> np.ndarray:
    real = np.where(scores >= min(_FAINT, scores.max()), scores, 0.0)
    values = _measure(boxes, real, order.measure, seen) * (-1 if order.descending else 1)
    chances = np.zeros(len(boxes))
    before = np.eye(1, len(boxes) + order.rank)[0]  # The chance of each count of real ones so far.
    for index in np.argsort(values, kind="stable"):
        at_rank = before[order.rank - 1]
        chances[index] = real[index] * (1 - at_rank if order.negated else at_rank)
        before = np.convolve(before, [1 - real[index], real[index]])[: len(before)]
    if order.negated and order.rank == 1 and order.measure is Measure.ACROSS:
        # With no other to compare it with, "not on the left" is about the image's left.
        from_edge = values / seen.size[0] + order.descending
        alone = np.array([np.delete(1 - real, index).prod() for index in range(len(real))])
        chances += real * alone * (from_edge > _LONE_SIDE)
    return chances


def _measure(boxes: np.ndarray, real: np.ndarray, measure: Measure, seen: Sightings) -> np.ndarray:
    x0, y0, x1, y1 = boxes.T
    if measure is Measure.DISTANCE:
        return _distances(boxes, real, seen)
    values = {
        Measure.ACROSS: (x0 + x1) / 2,
        Measure.OFF_CENTRE: np.abs(x0 + x1 - np.average(x0 + x1, weights=real**2 + 1e-12)),
        Measure.DOWN: (y0 + y1) / 2,
        Measure.SIZE: area(boxes),
        Measure.HEIGHT: y1 - y0,
        Measure.WIDTH: x1 - x0,
    }
    return np.asarray(values[measure])


def _distances(boxes: np.ndarray, real: np.ndarray, seen: Sightings) -> np.ndarray:
    """Metres. Without depth, what is larger and ends lower in the image is nearer."""
    by_looks = -boxes[:, 3] / seen.size[1] - np.sqrt(area(boxes) / np.prod(seen.size))
    if seen.distance is None:
        return np.asarray(by_looks)
    pairs = zip(map(tuple, boxes.tolist()), real, strict=True)
    metres = np.array([seen.distance(box) if chance else None for box, chance in pairs], float)
    measured = np.isfinite(metres)
    if not measured.any():
        return np.asarray(by_looks)
    # One in a hole of the depth image goes between the measured ones that look as far.
    anchors = np.sort(by_looks[measured]), np.sort(metres[measured])
    return np.where(measured, metres, np.interp(by_looks, *anchors) + 1e-3 * by_looks)
