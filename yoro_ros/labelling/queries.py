"""One image's pseudo-queries: drawn at random, and kept if they fit exactly one object."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yoro_ros.answer import Box
from yoro_ros.labelling.attributes import read_attributes
from yoro_ros.labelling.descriptions import ANY, SALIENT_SHARE, Description, fitting, resolve
from yoro_ros.labelling.grammar import Realiser
from yoro_ros.labelling.objects import find_objects
from yoro_ros.labelling.proposals import Proposer
from yoro_ros.labelling.relations import link_objects
from yoro_ros.labelling.scene_graph import DetectorOutput, SceneObject
from yoro_ros.labelling.twins import TWIN_KINDS, WRONG_COLOUR, Twins
from yoro_ros.labelling.vocabulary import ATTACHED, Noun, Vocabulary

_STYLES = {"terse": 44, "long": 38, "statement": 12, "command": 6}
_PLAIN_SHARE = 0.17
_TWIN_SHARE = 0.5  # Of the rows that say absent.
_ATTEMPTS = 6
# The detector's best score for a noun, under which the noun counts as not there.
_ABSENT_SCORE = 0.035
_ABSENT_SCORE_WITH_BOXES = 0.2


@dataclass(frozen=True)
class Options:
    per_image: int = 6
    absent_share: float = 0.12
    confidence: float = 0.25


class Query(NamedTuple):
    text: str
    spans: tuple[tuple[int, int], ...]
    boxes: tuple[Box, ...]  # fractions of the image; none if absent, several if ambiguous
    kind: str
    category: str
    given: bool = False  # the box is the user's


def read_scene(
    rgb: NDArray[np.uint8],
    detected: DetectorOutput,
    vocabulary: Vocabulary,
    confidence: float,
    given: Sequence[tuple[str, Box]] = (),
) -> list[SceneObject]:
    objects = find_objects(detected, vocabulary, confidence, given)
    read_attributes(objects, detected, rgb)
    link_objects(objects)
    return objects


class QuerySampler:
    """`best` is the detector's highest score for each noun of the vocabulary."""

    def __init__(
        self,
        objects: Sequence[SceneObject],
        best: NDArray[np.float32],
        vocabulary: Vocabulary,
        random: Random,
    ) -> None:
        self._objects, self._vocabulary, self._random = objects, vocabulary, random
        self._proposer = Proposer(objects, vocabulary.held_out, random)
        self._realiser = Realiser(random)
        self._targets = [
            obj
            for obj in objects
            if obj.sure and obj.noun in vocabulary.wanted and obj.noun not in vocabulary.held_out
        ]
        self._counts = Counter(obj.noun for obj in self._targets)
        self._interest = [self._interest_in(obj) for obj in self._targets]
        self._absent = self._absent_nouns(best)
        everyday = dict.fromkeys(noun for pool in self._absent for noun in pool if noun.everyday)
        self._twins = Twins(objects, list(everyday), vocabulary.held_out)
        self._name_main_group()

    def sample(self, options: Options) -> list[Query]:
        """Up to `per_image` different queries; fewer where there is little to say."""
        random = self._random
        queries: dict[str, Query] = {}
        for _ in range(options.per_image):
            draw = random.random()
            if draw < options.absent_share:
                make = self._twin if random.random() < _TWIN_SHARE else self._absent_noun
            elif self._targets:
                make = self._plain if draw > 1 - _PLAIN_SHARE else self._singled_out
            else:
                continue
            style = random.choices(list(_STYLES), list(_STYLES.values()))[0]
            for _ in range(_ATTEMPTS):
                query = make(style)
                if query and query.text not in queries and self._vocabulary.allows(query.text):
                    queries[query.text] = query
                    break
        return list(queries.values())

    def _singled_out(self, style: str) -> Query | None:
        # One shape for several targets, or what is easiest to say would crowd out the rest.
        shape = self._proposer.shape(style)
        for target in self._random.choices(self._targets, self._interest, k=5):
            description = self._proposer.propose(target, shape)
            if description and resolve(self._objects, description) is target:
                return self._query(description, style, [target], _kind(description))
        return None

    def _plain(self, style: str) -> Query | None:
        """A bare noun, or a part with its owner. Small and rare objects get their turn here."""
        weights = [1 / self._counts[obj.noun] for obj in self._targets]
        target = self._random.choices(self._targets, weights)[0]
        if target.owner and self._random.random() < 0.35:
            description = self._proposer.propose(target, "c")
            if description and resolve(self._objects, description) is target:
                return self._query(description, style, [target], _kind(description))
        description = Description(self._proposer.word(target), role=target.role)
        found = [t for t in fitting(self._objects, description) if t.sure or t.noun is target.noun]
        if description.head == ANY or target not in found:
            return None
        if any(obj.noun in self._vocabulary.held_out for obj in found):
            return None
        found.sort(key=lambda obj: (not obj.sure, -obj.area * obj.score))
        return self._query(description, style, found, "noun" if len(found) == 1 else "ambiguous")

    def _absent_noun(self, style: str) -> Query | None:
        if not self._absent:
            return None
        noun = self._random.choice(self._random.choice(self._absent))
        description = self._proposer.propose_absent(noun, style)
        if description is None or any(
            description.head in obj.possible_words for obj in self._objects
        ):
            return None
        if description.head not in noun.names and noun.role != "person":
            return None  # no zebra does not mean no animal
        return Query(*self._realiser.realise(description, style), (), "absent", noun.name)

    def _twin(self, style: str) -> Query | None:
        if not self._targets:
            return None
        random = self._random
        target, kind = random.choices(self._targets, self._interest)[0], random.choice(TWIN_KINDS)
        shape, changed = self._proposer.shape(style), "f" if kind == WRONG_COLOUR else "c"
        true = self._proposer.propose(target, shape if changed in shape else changed)
        if not (twins := true and self._twins(target, true, kind)):
            return None
        text, spans = Realiser(random, strict=True).realise(random.choice(twins), style)
        return Query(text, spans, (), kind, target.noun.name)

    def _query(
        self, description: Description, style: str, objects: Sequence[SceneObject], kind: str
    ) -> Query:
        text, spans = self._realiser.realise(description, style)
        boxes = tuple(obj.box for obj in objects)
        return Query(text, spans, boxes, kind, objects[0].noun.name, objects[0].given)

    def _interest_in(self, obj: SceneObject) -> float:
        """People describe large objects, and need to most when there are several alike."""
        rivals = sum(
            other.noun is obj.noun and other.area / obj.area > SALIENT_SHARE
            for other in self._targets
        )
        interest = min(obj.area, 0.1) ** 1.3 * (4 if rivals > 1 else 1)
        if obj.role in ATTACHED or obj.role == "place":
            interest *= 0.04
        elif not (obj.noun.everyday or obj.given or obj.noun in self._vocabulary.own):
            interest *= 0.12
        return float(interest * (2 if obj.given else 1) * (1 + (obj.role == "person")))

    def _name_main_group(self) -> None:
        """Let "the left one" mean one of the look-alikes that dominate the image."""
        totals: dict[Noun, list[float]] = {}
        for obj, interest in zip(self._targets, self._interest, strict=True):
            if obj.area > 0.02 and obj.role not in ATTACHED | {"place"}:
                totals.setdefault(obj.noun, []).append(interest)
        main = max(totals, key=lambda noun: sum(totals[noun]), default=None)
        if main and len(totals[main]) > 1 and sum(totals[main]) > 0.6 * sum(self._interest):
            for obj in self._objects:
                if obj.noun is main:
                    obj.call(ANY, 0.1 * sum(obj.words.values()))

    def _absent_nouns(self, best: NDArray[np.float32]) -> list[list[Noun]]:
        """Pools to draw from evenly: everyday nouns, those like what is there, and all."""
        vocabulary = self._vocabulary
        seen = {word for obj in self._objects for word in obj.possible_words}
        present = {key for obj in self._objects for key in (obj.role, obj.noun.name)}
        absent = [
            noun
            for noun, score in zip(vocabulary.nouns, best.tolist(), strict=True)
            if score < (_ABSENT_SCORE_WITH_BOXES if noun in vocabulary.boxed else _ABSENT_SCORE)
            and noun.name not in seen
            and noun.role != "place"
            and noun not in vocabulary.held_out
            # A part is too easily missed where its owner is in view.
            and (noun in vocabulary.boxed or present.isdisjoint(noun.part_of))
        ]
        everyday = [noun for noun in absent if noun.everyday or noun in vocabulary.boxed]
        # People, and the user's own nouns, are asked for most; they must be refused most too.
        favourites = [noun for noun in absent if noun.role == "person" or noun in vocabulary.own]
        roles = {obj.role for obj in self._targets}
        alike = [noun for noun in everyday if noun.role in roles]
        return [pool for pool in (everyday, favourites, alike, absent) if pool]


def _kind(description: Description) -> str:
    if description.clauses:
        return "relation"
    order, rank = description.selector or ("", 0)
    if rank:
        return "ordinal"
    if order and order not in ("big", "small", "tall", "dark", "light"):
        return "spatial"
    return "clothing" if any(fact.item for fact in description.facts) else "attribute"
