"""One image's pseudo-queries: drawn at random, and kept if they fit exactly one thing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yoro_ros.scene.answer import Box
from yoro_ros.training.pseudo.attributes import read_attributes
from yoro_ros.training.pseudo.grammar import Writer
from yoro_ros.training.pseudo.meaning import ANY, SALIENT_SHARE, Meaning, fitting, resolve
from yoro_ros.training.pseudo.objects import find_things
from yoro_ros.training.pseudo.proposals import Proposer
from yoro_ros.training.pseudo.relations import link_things
from yoro_ros.training.pseudo.things import Sighting, Thing
from yoro_ros.training.pseudo.vocabulary import ATTACHED, Noun, Vocabulary

_STYLES = {"terse": 49, "long": 44, "command": 7}
_PLAIN_SHARE = 0.17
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
    sighting: Sighting,
    vocabulary: Vocabulary,
    confidence: float,
    given: Sequence[tuple[str, Box]] = (),
) -> list[Thing]:
    things = find_things(sighting, vocabulary, confidence, given)
    read_attributes(things, sighting, rgb)
    link_things(things)
    return things


class QueryWriter:
    """`best` is the detector's highest score for each noun of the vocabulary."""

    def __init__(
        self,
        things: Sequence[Thing],
        best: NDArray[np.float32],
        vocabulary: Vocabulary,
        random: Random,
    ) -> None:
        self._things, self._vocabulary, self._random = things, vocabulary, random
        self._proposer = Proposer(things, vocabulary.held_out, random)
        self._writer = Writer(random)
        self._targets = [
            thing
            for thing in things
            if thing.sure
            and thing.noun in vocabulary.wanted
            and thing.noun not in vocabulary.held_out
        ]
        self._counts = Counter(thing.noun for thing in self._targets)
        self._interest = [self._interest_in(thing) for thing in self._targets]
        self._absent = self._absent_nouns(best)
        self._name_main_group()

    def write(self, options: Options) -> list[Query]:
        """Up to `per_image` different queries; fewer where there is little to say."""
        random = self._random
        queries: dict[str, Query] = {}
        for _ in range(options.per_image):
            draw = random.random()
            if draw < options.absent_share:
                make = self._wrong_attribute if random.random() < 0.3 else self._absent_noun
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
        shape = self._proposer.shape(style != "long")
        for target in self._random.choices(self._targets, self._interest, k=5):
            meaning = self._proposer.propose(target, shape)
            if meaning and resolve(self._things, meaning) is target:
                return self._query(meaning, style, [target], _kind(meaning))
        return None

    def _plain(self, style: str) -> Query | None:
        """A bare noun, or a part with its owner. Small and rare things get their turn here."""
        weights = [1 / self._counts[thing.noun] for thing in self._targets]
        target = self._random.choices(self._targets, weights)[0]
        if target.owner and self._random.random() < 0.35:
            meaning = self._proposer.propose(target, "c")
            if meaning and resolve(self._things, meaning) is target:
                return self._query(meaning, style, [target], _kind(meaning))
        meaning = Meaning(self._proposer.word(target), role=target.role)
        found = [t for t in fitting(self._things, meaning) if t.sure or t.noun is target.noun]
        if meaning.head == ANY or target not in found:
            return None
        if any(thing.noun in self._vocabulary.held_out for thing in found):
            return None
        found.sort(key=lambda thing: (not thing.sure, -thing.area * thing.score))
        return self._query(meaning, style, found, "noun" if len(found) == 1 else "ambiguous")

    def _absent_noun(self, style: str) -> Query | None:
        if not self._absent:
            return None
        noun = self._random.choice(self._random.choice(self._absent))
        meaning = self._proposer.propose_absent(noun, style != "long")
        if meaning is None or any(meaning.head in thing.possible_words for thing in self._things):
            return None
        if meaning.head not in noun.names and noun.role != "person":
            return None  # no zebra does not mean no animal
        return Query(*self._writer.write(meaning, style), (), "absent", noun.name)

    def _wrong_attribute(self, style: str) -> Query | None:
        if not self._targets:
            return None
        target = self._random.choices(self._targets, self._interest)[0]
        meaning = self._proposer.propose_wrong(target)
        if meaning is None:
            return None
        text, spans = self._writer.write(meaning, style)
        return Query(text, spans, (), "absent_attribute", target.noun.name)

    def _query(self, meaning: Meaning, style: str, things: Sequence[Thing], kind: str) -> Query:
        text, spans = self._writer.write(meaning, style)
        boxes = tuple(thing.box for thing in things)
        return Query(text, spans, boxes, kind, things[0].noun.name, things[0].given)

    def _interest_in(self, thing: Thing) -> float:
        """People describe large things, and need to most when there are several alike."""
        rivals = sum(
            other.noun is thing.noun and other.area / thing.area > SALIENT_SHARE
            for other in self._targets
        )
        interest = min(thing.area, 0.1) ** 1.3 * (4 if rivals > 1 else 1)
        if thing.role in ATTACHED or thing.role == "place":
            interest *= 0.04
        elif not (thing.noun.everyday or thing.given or thing.noun in self._vocabulary.own):
            interest *= 0.12
        return float(interest * (2 if thing.given else 1) * (1 + (thing.role == "person")))

    def _name_main_group(self) -> None:
        """Let "the left one" mean one of the look-alikes that dominate the image."""
        totals: dict[Noun, list[float]] = {}
        for thing, interest in zip(self._targets, self._interest, strict=True):
            if thing.area > 0.02 and thing.role not in ATTACHED | {"place"}:
                totals.setdefault(thing.noun, []).append(interest)
        main = max(totals, key=lambda noun: sum(totals[noun]), default=None)
        if main and len(totals[main]) > 1 and sum(totals[main]) > 0.6 * sum(self._interest):
            for thing in self._things:
                if thing.noun is main:
                    thing.call(ANY, 0.1 * sum(thing.words.values()))

    def _absent_nouns(self, best: NDArray[np.float32]) -> list[list[Noun]]:
        """Pools to draw from evenly: everyday nouns, those like what is there, and all."""
        vocabulary = self._vocabulary
        seen = {word for thing in self._things for word in thing.possible_words}
        present = {key for thing in self._things for key in (thing.role, thing.noun.name)}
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
        roles = {thing.role for thing in self._targets}
        alike = [noun for noun in everyday if noun.role in roles]
        return [pool for pool in (everyday, favourites, alike, absent) if pool]


def _kind(meaning: Meaning) -> str:
    if meaning.clauses:
        return "relation"
    order, rank = meaning.selector or ("", 0)
    if rank:
        return "ordinal"
    if order and order not in ("big", "small", "tall", "dark", "light"):
        return "spatial"
    return "clothing" if any(fact.item for fact in meaning.facts) else "attribute"
