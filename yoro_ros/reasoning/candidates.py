"""The objects that a reading may mean, and how well each part of it holds for each of them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from yoro_ros.language.lexicon import COLOURS, FURNITURE
from yoro_ros.language.reading import Claim, Measure, Reading, Relation
from yoro_ros.language.selection import is_side
from yoro_ros.reasoning import orders
from yoro_ros.reasoning.scene import Landmarks, Scene, Things
from yoro_ros.reasoning.weights import JOINT, LEAST, Cues, checked, log_odds, passing

_NOT_SEEN = 0.7  # The chance of a claim that the scene neither bears out nor contradicts.
_SWAY = 6.0  # How fast a score falls with the distance from a region, such as "the top".
_HAVING = (Relation.WITH, Relation.HEAD)


class Candidates:
    """Every array has an entry for each of `things`."""

    def __init__(self, reading: Reading, scene: Scene) -> None:
        self.reading, self._scene = reading, scene
        self.things = things = scene.things(reading)
        self._landmarks = {
            claim: [Candidates(one, scene).as_landmarks() for one in claim.landmarks]
            for claim in reading.claims
            if claim.relation
        }
        support = self._plain_support if reading.contents else scene.support
        self._support = {c: support(c, things, one) for c, one in self._landmarks.items()}
        self.chances = {c: self._chance(c, cues) for c in reading.claims if (cues := self.cues(c))}
        """That each claim holds, for those that can be checked."""
        halves = reading.compound and scene.compound_cues(reading.compound, things)
        self.is_last_noun = scene.weights.chance("compound", halves) if halves else None
        """That what looks like a "cat bowl" is no cat."""
        self._passes = self._all_checks()
        real = things.named * self._passes
        self.real = real * (reading.contents or scene.is_whole(things, real))
        """That each is such a thing, and that the claims hold."""
        self._values = {one: self._measured(one.measure) for one in reading.orders}

    def as_landmarks(self) -> Landmarks:
        return Landmarks(self.things, self.scores())

    def scores(self) -> np.ndarray:
        """The chance that each is meant, and that all is true of it."""
        reading, described = self.reading, self.things.described
        if described is None:
            is_one = not (reading.every or reading.orders)
            is_sure = self._scene.is_exact or any(one.is_shown for one in reading.phrases)
            return self._closest_first() if is_one and is_sure else self.real * self.placed
        is_sided = len(reading.orders) == 1 and is_side(reading.orders[0])
        if is_sided and not (reading.claims or reading.every):
            # People pass over a tiny cup in the distance, which the encoder has learned.
            return np.asarray((self.real * self.placed + described * self._passes) / 2)
        chosen = self.meant * self._passes
        if not reading.every:
            return np.asarray(chosen)
        scores = np.maximum(chosen, self.real * self.placed)
        return np.minimum(scores, scores[chosen.argmax()] - 1e-6 * (chosen < chosen.max())).clip(0)

    @cached_property
    def meant(self) -> np.ndarray:
        """The chance that each is meant, if the sentence is true of any."""
        return self._scene.weights.chance("choice", self.choice_cues())

    @cached_property
    def placed(self) -> np.ndarray:
        """The chance that each has its place in the orders, and that there are enough."""
        reading, real, chances = self.reading, self.real, np.ones(len(self.real))
        if self._scene.is_exact:
            real = (real >= self._scene.threshold).astype(float)
        few = reading.count if reading.every else 1
        for order, values in self._values.items():
            is_region = order.loose or reading.every and few == 1 and not order.negated
            if is_region and few == 1:
                chances *= np.exp(-_SWAY * orders.shortfall(order, values, real))
            else:
                aside = (
                    0 if self._scene.is_exact else orders.chance_alone_aside(order, values, real)
                )
                chances *= orders.chance_of_place(order, values, real, few) + aside
        if reading.count > 1 and (self._scene.is_exact or not reading.any_of[0].is_landmark):
            chances *= min(orders.chance_of_count(reading.count, real) / (real.max() + 1e-9), 1)
        return chances

    def cues(self, claim: Claim) -> Cues:
        """Of a relation: how well a landmark bears it out, and how well any is seen at all."""
        if claim.attribute:
            return self._scene.attribute_cues(self.reading.any_of[0], claim.attribute, self.things)
        if not claim.relation:
            return {}
        seen = min(one.scores.max() for one in self._landmarks[claim])
        return {"support": _log(self._support[claim]), "seen": _log(np.full(1, seen))}

    def choice_cues(self) -> Cues:
        """What tells the one that is meant from the others, if the sentence is true."""
        things, nothing = self.things, np.zeros(len(self.real))
        qualities = (_log(chance) for claim, chance in self.chances.items() if claim.attribute)
        behind = (orders.shortfall(*pair, things.likely) for pair in self._values.items())
        return {
            "sentence": log_odds(things.named if things.described is None else things.described),
            "name": log_odds(things.named),
            "support": self._closeness(),
            "attribute": sum(qualities, nothing),
            "shortfall": sum(behind, nothing),
        }

    def _plain_support(self, claim: Claim, things: Things, some: Sequence[Landmarks]) -> np.ndarray:
        """Nobody has said that any of the contents lies so, so a doubtful one does not count."""
        scene, sure = self._scene, []
        for reading, (theirs, scores) in zip(claim.landmarks, some, strict=True):
            least = max(scene.threshold, 0 if reading.every else scores.max())
            sure.append(Landmarks(theirs, 1.0 * (scores >= least)))
        holds = scene.support(claim, things, sure) > (0 if scene.is_exact else 0.5)
        if claim.relation is Relation.ON and _is_furniture(claim.landmarks[0].any_of[0].name):
            holds &= [not _is_furniture(label) for label in things.labels]  # It stands behind.
        return holds.astype(float)

    def _chance(self, claim: Claim, cues: Cues) -> np.ndarray:
        named = self.things.named + 1e-9
        if claim.relation and (self._scene.is_exact or self.reading.contents):
            holds = (self._support[claim] > 0).astype(float)
        elif claim.relation is Relation.SAME:
            return np.asarray(1 - (self._support[claim] / named.clip(max=0.5)).clip(max=1) ** 2)
        elif claim.relation is Relation.PART:  # A part is no surer than its whole.
            holds = (self._support[claim] / named).clip(max=1)
        else:
            holds = self._scene.weights.chance(kind_of(claim), cues)
        if JOINT in cues:
            joint = self._scene.weights.chance(checked(kind_of(claim)), cues)
            holds = np.where(np.isnan(joint), holds, joint)
        return 1 - passing(holds) if claim.negated or claim.relation is Relation.SAME else holds

    def _all_checks(self) -> np.ndarray | float:
        """A thing's colours are weighed together. In an image, so are its relations."""
        groups: dict[object, list[np.ndarray]] = {}
        for claim, chance in self.chances.items():
            if not (claim.negated or self._is_checkable(claim)):
                chance = np.maximum(chance, _NOT_SEEN)
            is_colour, is_exact = kind_of(claim) == "colour", self._scene.is_exact
            group = "colours" if is_colour else _is_weighed(claim) and not is_exact
            groups.setdefault(group if group and not claim.negated else claim, []).append(chance)
        passes = 1.0 if self.is_last_noun is None else passing(self.is_last_noun)
        for group_of in groups.values():
            together = np.mean(np.sqrt(group_of), axis=0) ** 2 if group_of[1:] else group_of[0]
            own = passing(together)
            passes = passes * (own * (own > 0.5) if self._scene.is_exact else own)
        return passes

    def _is_checkable(self, claim: Claim) -> bool:
        """A landmark that is often missed counts all the same, once it is known to hold one."""
        if self._scene.can_see(claim, self._landmarks.get(claim, ())) or self.reading.contents:
            return True
        is_there = self.things.named >= self._scene.threshold
        return self._scene.is_exact and bool(self._support[claim][is_there].any())

    def _closeness(self) -> np.ndarray:
        """In logs, up to 0 for the one that lies most as the sentence says."""
        claims = (one for one in self._support if _is_weighed(one) and self._is_checkable(one))
        supports = (self._support[claim] + 0.02 for claim in claims)
        return sum((np.log(one / one.max()) for one in supports), np.zeros(len(self.real)))

    def _closest_first(self) -> np.ndarray:
        """Twins may all pass the checks. The one that lies most as the sentence says is meant."""
        scores, support = self.real * self.placed, np.exp(self._closeness())
        return np.asarray(scores * (support / support[(scores * support).argmax()]).clip(max=1))

    def _measured(self, measure: Measure) -> np.ndarray:
        apart = (some[0] for c, some in self._landmarks.items() if c.relation is Relation.APART)
        return self._scene.measured(measure, self.things, self.real, next(apart, None))


def kind_of(claim: Claim) -> str:
    """Its key in the table of weights, if it has one."""
    if claim.relation in (Relation.SAME, Relation.PART):
        return ""
    if claim.attribute:
        return "colour" if claim.attribute[0] in COLOURS else "attribute"
    return "having" if claim.relation in _HAVING else "relation"


def _is_furniture(name: str) -> bool:
    return name.split()[-1] in FURNITURE


def _is_weighed(claim: Claim) -> bool:
    return claim.relation not in (None, Relation.SAME, Relation.PART) and not claim.negated


def _log(scores: np.ndarray) -> np.ndarray:
    return np.asarray(np.log(scores + LEAST))
