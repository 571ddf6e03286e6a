"""The objects that a reading may mean, and how well each part of it holds for each of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Protocol

import numpy as np

from yoro_ros.answer import Box, Detection
from yoro_ros.geometry.boxes import SAME_OBJECT_IOU, iou, pooled
from yoro_ros.language.lexicon import COLOURS, GARMENTS, HARD_TO_SEE
from yoro_ros.language.reading import Claim, Measure, Order, Phrase, Reading, Relation
from yoro_ros.language.selection import is_side
from yoro_ros.reasoning import orders, weights
from yoro_ros.reasoning.relations import Layout, between
from yoro_ros.reasoning.weights import Cues

Distance = Callable[[Box], float | None]
"""Metres from the camera to the object in a box, where that was measured."""

_NOT_SEEN = 0.7
"""The chance of a claim that the image neither bears out nor contradicts."""
_LEAST = 0.002  # Any lower score says no more.
_MOST_MEASURED = 8
_SWAY = 6.0
_FAINT_GARMENT = 0.3
_BY_DEPTH = (Relation.BEHIND, Relation.FRONT, Relation.ON)
_HAVING = (Relation.WITH, Relation.HEAD)


class Inspector(Protocol):
    """Looks into boxes [N, 4] of the image."""

    def attribute_cues(
        self, name: Phrase, attribute: tuple[str, ...], boxes: np.ndarray
    ) -> Cues: ...

    def compound_cues(self, halves: tuple[str, str], boxes: np.ndarray) -> Cues: ...


@dataclass(frozen=True)
class Sightings:
    """What the model saw in one image."""

    instances: Mapping[Phrase, Sequence[Detection]]
    """Best first, and at least one a phrase."""
    size: tuple[int, int]
    threshold: float
    distance: Distance | None = None
    inspector: Inspector | None = None
    """Without one, attributes and compounds are taken on trust."""


class Candidates:
    """Every array has an entry for each of `objects`."""

    def __init__(self, reading: Reading, seen: Sightings) -> None:
        self.reading, self._seen = reading, seen
        sentence = reading.sentence
        self.is_described = bool(sentence and not sentence.is_name)
        names = [*reading.any_of, *([sentence] if sentence and sentence.is_name else [])]
        named = seen.instances[names[0]]
        if len(names) > 1:
            named = pooled(one for name in names for one in seen.instances[name])
        described = seen.instances[sentence] if sentence and self.is_described else named
        ours, theirs = _arrays(described), _arrays(named)
        is_new = (iou(theirs[0][:, None], ours[0]) <= SAME_OBJECT_IOU).all(1) & self.is_described
        self.objects = [*described, *compress(named, np.ravel(is_new))]
        self.boxes, self.named = _arrays(self.objects)
        if names[0].is_landmark and names[0].name.split()[-1] in GARMENTS:
            self.named = (self.named / _FAINT_GARMENT).clip(max=1)
        self.described = self.named
        if self.is_described:
            self.described, self.named = self._best_on_each(*ours), self._best_on_each(*theirs)

    def _best_on_each(self, boxes: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return np.asarray(((iou(self.boxes[:, None], boxes) > SAME_OBJECT_IOU) * scores).max(1))

    @cached_property
    def scores(self) -> np.ndarray:
        """The chance that each is meant, and that all is true of it."""
        reading = self.reading
        by_rule = self.real * self.placed
        if not self.is_described:
            is_one_shown = reading.any_of[0].is_remembered and not (reading.every or reading.orders)
            return self._closest_first(by_rule) if is_one_shown else by_rule
        if (
            len(reading.orders) == 1
            and is_side(reading.orders[0])
            and not reading.claims
            and not reading.every
        ):
            # People pass over a tiny cup in the distance, which the encoder has learned.
            return (by_rule + self.described * self.passes) / 2
        chosen = self.meant * self.passes
        if not reading.every:
            return np.asarray(chosen)
        scores = np.maximum(chosen, by_rule)
        return np.minimum(scores, scores[chosen.argmax()] - 1e-6 * (chosen < chosen.max())).clip(0)

    @cached_property
    def meant(self) -> np.ndarray:
        """The chance that each is meant, if the sentence is true of any."""
        return weights.chance("choice", self.choice_cues())

    def _closest_first(self, scores: np.ndarray) -> np.ndarray:
        """Twins may all pass the checks. The one that lies most as the sentence says is meant."""
        support = np.exp(self.choice_cues()["support"])
        return np.asarray(scores * (support / support[(scores * support).argmax()]).clip(max=1))

    @cached_property
    def real(self) -> np.ndarray:
        """The chance that each is such a thing, and that the claims hold."""
        return self.named * self.passes

    @cached_property
    def passes(self) -> np.ndarray:
        """A long description's relations are weighed together, and so are a thing's colours."""
        chances = {
            claim: np.maximum(chance, _NOT_SEEN * (is_hard_to_see(claim) and not claim.negated))
            for claim, chance in self.chances.items()
        }
        relations = [one for one in chances if _is_weighed(one)]
        colours = [one for one in chances if kind_of(one) == "colour" and not one.negated]
        checks = [self.is_last_noun]
        checks += [chances[one] for one in chances if one not in relations + colours]
        for together in filter(None, (relations, colours)):
            checks.append(np.mean([np.sqrt(chances[claim]) for claim in together], axis=0) ** 2)
        return np.asarray(np.prod(weights.passing(np.array(checks)), axis=0))

    @cached_property
    def is_last_noun(self) -> np.ndarray:
        """The chance that what looks like a "cat bowl" is no cat."""
        halves, inspector = self.reading.compound, self._seen.inspector
        if not halves or not inspector:
            return np.ones(len(self.boxes))
        return weights.chance("compound", inspector.compound_cues(halves, self.boxes))

    @cached_property
    def chances(self) -> dict[Claim, np.ndarray]:
        """For each claim that can be checked."""
        claims, inspector = self.reading.claims, self._seen.inspector
        checked = (one for one in claims if one.relation or one.attribute and inspector)
        return {claim: self._chance(claim) for claim in checked}

    def _chance(self, claim: Claim) -> np.ndarray:
        if claim.relation is Relation.SAME:
            support = self.support(claim)
            return np.asarray(1 - (support / np.minimum(self.named + 1e-9, 0.5)).clip(max=1) ** 2)
        if claim.relation is Relation.PART:  # A part is no surer than its whole.
            holds = (self.support(claim) / (self.named + 1e-9)).clip(max=1)
        else:
            holds = weights.chance(kind_of(claim), self.cues(claim))
        return 1 - weights.passing(holds) if claim.negated else holds

    def cues(self, claim: Claim) -> Cues:
        """Of a relation: how well a landmark bears it out, and how well any is seen at all."""
        if claim.attribute:
            assert self._seen.inspector
            name = self.reading.any_of[0]
            return self._seen.inspector.attribute_cues(name, claim.attribute, self.boxes)
        seen = min(one.scores.max() for one in self._landmarks[claim])
        return {"support": _log(self.support(claim)), "seen": _log(np.full(len(self.boxes), seen))}

    def choice_cues(self) -> Cues:
        """What tells the one that is meant from the others, if the sentence is true."""
        related = [one for one in self.chances if _is_weighed(one) and not is_hard_to_see(one)]
        nothing, is_likely = np.zeros(len(self.boxes)), np.maximum(self.named, self.described)
        supports = [self.support(one) + 0.02 for one in related]
        qualities = [self.chances[one] for one in self.chances if one.attribute]
        return {
            "sentence": _logit(self.described),
            "name": _logit(self.named),
            "support": sum((np.log(one / one.max()) for one in supports), nothing),
            "attribute": sum(map(_log, qualities), nothing),
            "shortfall": sum(
                (self._shortfall(one, is_likely) for one in self.reading.orders), nothing
            ),
        }

    @cached_property
    def _landmarks(self) -> dict[Claim, list["Candidates"]]:
        claims = self.reading.claims
        return {c: [Candidates(one, self._seen) for one in c.landmarks] for c in claims}

    def support(self, claim: Claim) -> np.ndarray:
        """The score of the best landmark that lies as the claim says."""
        if claim not in self._supports:
            assert claim.relation
            landmarks = self._landmarks[claim]
            layouts = [self._layout(one, claim.relation) for one in landmarks]
            if claim.relation is Relation.BETWEEN:
                both = np.sqrt(np.outer(*(one.scores for one in landmarks)))
                self._supports[claim] = (between(*layouts) * both).max((1, 2))
            else:
                self._supports[claim] = (
                    layouts[0].holds(claim.relation) * landmarks[0].scores
                ).max(1)
        return self._supports[claim]

    @cached_property
    def _supports(self) -> dict[Claim, np.ndarray]:
        return {}

    def _layout(self, other: "Candidates", relation: Relation) -> Layout:
        by_depth = self._seen.distance and relation in _BY_DEPTH
        return Layout(self.boxes, other.boxes, (self.metres, other.metres) if by_depth else None)

    @cached_property
    def metres(self) -> np.ndarray:
        """NaN where it is unknown, or the object is too unlikely to be worth measuring."""
        metres, scores = np.full(len(self.boxes), np.nan), np.maximum(self.named, self.described)
        most = None if self.reading.compares else _MOST_MEASURED
        for n in np.argsort(-scores)[:most] if self._seen.distance else ():
            if self._seen.distance and scores[n] >= min(orders.FAINT, scores.max()):
                metres[n] = self._seen.distance(self.objects[n].box) or np.nan
        return metres

    @cached_property
    def placed(self) -> np.ndarray:
        """The chance that each has its place in the orders, and that there are enough."""
        reading, chances = self.reading, np.ones(len(self.boxes))
        few = reading.count if reading.every else 1
        for order in reading.orders:
            is_region = order.loose or reading.every and few == 1 and not order.negated
            if is_region and few == 1:
                chances *= np.exp(-_SWAY * self._shortfall(order, self.real))
            else:
                chances *= orders.chance_of_place(order, self._values(order), self.real, few)
        if reading.count > 1 and not reading.any_of[0].is_landmark:
            enough = orders.chance_of_count(reading.count, self.real)
            chances *= min(enough / (self.real.max() + 1e-9), 1)
        return chances

    def _shortfall(self, order: Order, real: np.ndarray) -> np.ndarray:
        return orders.shortfall(order, self._values(order), real)

    def _values(self, order: Order) -> np.ndarray:
        if order.measure is not Measure.GAP:
            metres = self.metres if order.measure is Measure.DISTANCE else np.empty(0)
            return orders.measured(order.measure, self.boxes, self.real, self._seen.size, metres)
        claim = next(one for one in self.reading.claims if one.relation is Relation.APART)
        (landmark,) = self._landmarks[claim]
        layout = Layout(self.boxes, landmark.boxes[[landmark.scores.argmax()]], None)
        return np.asarray(np.linalg.norm(layout.offset[:, 0], axis=-1) / max(self._seen.size))


def kind_of(claim: Claim) -> str:
    """Its key in `WEIGHTS`, if it has one."""
    if claim.relation in (Relation.SAME, Relation.PART):
        return ""
    if claim.attribute:
        return "colour" if claim.attribute[0] in COLOURS else "attribute"
    return "having" if claim.relation in _HAVING else "relation"


def is_hard_to_see(claim: Claim) -> bool:
    names = (one.any_of[0] for one in claim.landmarks)
    return any(one.is_landmark and one.name.split()[-1] in HARD_TO_SEE for one in names)


def _is_weighed(claim: Claim) -> bool:
    return claim.relation not in (None, Relation.SAME, Relation.PART) and not claim.negated


def _arrays(objects: Sequence[Detection]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([one.box for one in objects]), np.array([one.score for one in objects], float)


def _log(scores: np.ndarray) -> np.ndarray:
    return np.asarray(np.log(scores + _LEAST))


def _logit(scores: np.ndarray) -> np.ndarray:
    return _log(scores) - _log(1 - scores)
