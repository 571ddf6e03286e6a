"""From a query to its `Reading`."""

import re
import unicodedata
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from yoro_ros.language import lexicon
from yoro_ros.language.chunks import Words, chunks_of
from yoro_ros.language.commands import without_commands
from yoro_ros.language.grammar import Grammar, Link, Thing
from yoro_ros.language.lexicon import ATTRIBUTES, Kind, rivals_of, singular
from yoro_ros.language.names import folded
from yoro_ros.language.reading import Claim, Measure, Order, Phrase, Reading, Relation
from yoro_ros.language.selection import (
    count_of,
    counted_outwards,
    excluded_by,
    is_side,
    orders_of,
    wants_several,
)
from yoro_ros.language.tokens import IN_A_GROUP, NOUNS, Token, Vocabulary, tokenize

MAX_LISTED = 100
MAX_LANDMARKS = 12
"""Any further ones are unread."""
ANYTHING = Phrase("item", "item", is_name=True)
"""The name of a subject that has none, as in "anything but the cup"."""

_ID = re.compile(r"\b[0-9a-f]{8}-\d+\b")
_NO_NAMES = Vocabulary()
_NO_OBJECT = 'it names no object; say what to look for, such as "the left cup"'
_UNSPOKEN = ("the", "a", "an", ",", "located", "placed", "situated", "positioned", "kept")


@lru_cache(maxsize=1024)
def parse(query: str, vocabulary: Vocabulary = _NO_NAMES) -> Reading:
    text = folded(query)
    ids = {one.replace("-", " ") for one in _ID.findall(text)}
    vocabulary = vocabulary._replace(remembered=vocabulary.remembered | ids)
    tokens, asides = without_commands(tokenize(text, vocabulary))
    if vocabulary.is_word and not any(word.kind in NOUNS for word in tokens):
        return parse(query, vocabulary._replace(is_word=None))  # Its one rare word is its noun.
    if problem := _why_unreadable(tokens):
        return Reading(problem=problem)
    subject = Grammar(chunks_of(tokens)).subject
    if len(subject.others) >= MAX_LISTED:
        return Reading(problem=f"it lists over {MAX_LISTED} things; split it into several queries")
    subject.links += [Link(Words(one)) for one in asides]
    return _Reader(text, vocabulary.remembered, subject).query(Words(tokens))


def _why_unreadable(tokens: list[Token]) -> str:
    letters = (c for one in tokens if one.kind is not Kind.NAME for c in one.text if c.isalpha())
    if any("LATIN" not in unicodedata.name(c, "") for c in letters if c not in "μωλ"):
        return "the model reads English only; describe the object in English"
    if not any(token.kind in (*IN_A_GROUP, Kind.VERB) for token in tokens):
        return _NO_OBJECT
    return ""


class _Name(NamedTuple):
    phrase: Phrase
    is_plural: bool = False
    compound: tuple[str, str] | None = None


class _Reader:
    """Turns the things of one query into readings."""

    def __init__(self, text: str, remembered: frozenset[str], subject: Thing) -> None:
        self._text, self._remembered, self._subject = text, remembered, subject
        self._landmarks = 0

    def query(self, tokens: Words) -> Reading:
        subject = self._subject
        others, subject.others = subject.others, []
        if others and not _are_worn_by(others, subject):
            if tokens.has("or"):  # "The cup or the mug on the table".
                subject.links = subject.links or others[-1].links
            listed = tuple(
                dict.fromkeys(_with_label(self._reading(one)) for one in (subject, *others))
            )
            return Reading(
                listed=listed, every=not tokens.has("or") or any(r.every for r in listed)
            )
        subject.links += [Link(Words(), Relation.WITH, [one]) for one in others]
        reading = self._reading(subject)
        spoken, name = self._spoken(tokens), reading.any_of[0]
        is_asked = reading.every or self._text.startswith("what")
        if name == ANYTHING and is_asked and any(_places(one) for one in reading.claims):
            return replace(reading, contents=True, every=True)
        is_excluding = any(claim.relation is Relation.SAME for claim in reading.claims)
        if name != ANYTHING or is_excluding or reading.every:
            if _is_exact(reading):
                return _with_label(reading)
        elif not tokens.of_kind(Kind.NOUN, Kind.THING) and any(
            link.negated for link in subject.links
        ):
            return Reading(problem=_NO_OBJECT)  # "Not the left one".
        elif not (subject.words.of_kind(Kind.THING) or any(c.relation for c in reading.claims)):
            return Reading((Phrase(spoken, spoken),), label=spoken)  # "Top left", "in red".
        elif not reading.claims:
            return reading
        return replace(reading, sentence=Phrase(spoken, name.name))

    def _spoken(self, tokens: Words) -> str:
        """As people word a description: with no statement's verb, and the subject first."""
        nouns = self._subject.words.of_kind(Kind.NOUN)
        is_late = nouns and nouns[0] != tokens.of_kind(Kind.NOUN)[0]
        words = [
            word.text + "s" * word.plural
            for word in (self._subject.tokens if is_late else tokens)
            if word.kind not in (Kind.IS, Kind.STOP) and word.text not in _UNSPOKEN
        ]
        return " ".join(words) or self._text

    def _typed(self, tokens: list[Token]) -> str:
        return self._text[min(one.start for one in tokens) : max(one.end for one in tokens)]

    def _reading(self, thing: Thing) -> Reading:
        words, (name, is_plural, compound) = thing.words, self._name(thing)
        names = [name, *(self._name(one).phrase for one in thing.others)]
        orders, claims = orders_of(words), self._attributes(words, name, is_plural)
        label = [word.text for word in words.of_kind(Kind.ATTRIBUTE) if not _is_worn(word, words)]
        selecting = words.of_kind(Kind.NUMBER, Kind.ORDINAL, Kind.PLACE)
        claims += [Claim(self._typed([one])) for one in words.of_kind(Kind.ORDINAL)[1:]]
        for link in thing.links:
            claim = self._claim(link)
            other = claim.landmarks[0] if claim.landmarks else Reading()
            if claim.relation is Relation.SAME and other.any_of[0].name == name.name:
                said = link.things[0].words
                if (excluded := excluded_by(said)) and not other.claims:
                    orders, selecting = _without(orders, excluded), selecting + link.tokens
                    continue
                is_unseen = said.of_kind(Kind.ADJECTIVE) or said.has("that", "this")
                if is_unseen and not other.claims:  # "Not the dirty one".
                    claim = Claim(claim.words)
                if len(other.claims) == 1 and not other.orders:  # "Not the red one" is "not red".
                    denied = other.claims[0]
                    claim = replace(denied, words=claim.words, negated=not denied.negated)
            elif claim.relation is Relation.PART and not other.any_of[0].is_remembered:
                whole = f"{other.any_of[0].name.split()[-1]} {name.text}"
                names += [] if name.is_remembered else [name._replace(text=whole)]
            elif claim.relation is Relation.APART and orders:
                orders = tuple(map(_from_landmark, orders))
            elif link is thing.links[0] and (outwards := counted_outwards(words, link)):
                orders = (outwards,)
            claims.append(claim)
        return Reading(
            tuple(names),
            tuple(claims),
            orders,
            every=wants_several(words, is_plural),
            count=count_of(words) if is_plural else 1,
            selector=self._typed(selecting) if selecting else "",
            label=" ".join([*dict.fromkeys(label), name.text]),
            compound=compound,
        )

    def _name(self, thing: Thing) -> _Name:
        words = thing.words
        if not words.head:
            return self._name_elsewhere(thing)
        nouns = words.of_kind(Kind.NOUN, Kind.NAME, Kind.OF)
        if nouns[1:] and nouns[-1].text == "number" and words.of_kind(Kind.ORDINAL):
            nouns.pop()
        at = next((n for n, one in enumerate(nouns) if n and one.kind is Kind.OF), len(nouns)) - 1
        head, parts = nouns[at], [one.text for one in nouns]
        if head.kind is Kind.NAME and _ID.fullmatch(typed := self._typed([head])):
            return _Name(Phrase(typed, typed, is_name=True, is_id=True))
        if head.kind is Kind.NAME and head.text in self._remembered:
            return _Name(Phrase(head.text, head.text, True, True), head.plural)
        if head.kind is Kind.NOUN:
            *first, noun = head.text.split()
            parts[at] = " ".join([*first, singular(noun)])
        # A number that counts nothing is a part of the name: "the 10 mm socket".
        is_plural = head.plural or parts[at] != head.text
        kinds = (Kind.ADJECTIVE,) if is_plural else (Kind.ADJECTIVE, Kind.NUMBER)
        said = (one for one in words.of_kind(*kinds) if not _is_shade(one, words))
        before = [one.text for one in said if one.kind is Kind.ADJECTIVE or one.start < head.start]
        before = [] if words.of_kind(Kind.ORDINAL) and words.of_kind(Kind.NUMBER) else before
        phrase = Phrase(" ".join(before + parts), " ".join(parts), is_name=True)
        is_compound = 0 < at == len(parts) - 1 and head.kind is Kind.NOUN and len(parts[at]) > 2
        halves = (" ".join(parts[:-1]), parts[-1])
        return _Name(phrase, is_plural, halves if is_compound and parts[at].isalpha() else None)

    def _name_elsewhere(self, thing: Thing) -> _Name:
        """Of "the left one": the subject's, or that of the thing which the subject is not."""
        subject, words = self._subject, thing.words
        is_plural = words.has("ones", "others", "things", "objects", "items")
        sources = [subject]
        excluded = [link.things[0] for link in subject.links if link.relation is Relation.SAME]
        # "Not the left cup" asks for another cup, and "not the cup" for anything else.
        singled_out = (Kind.PLACE, Kind.ORDINAL, Kind.ATTRIBUTE)
        if subject.words or any(one.words.of_kind(*singled_out) for one in excluded):
            sources += [] if subject.words.of_kind(Kind.THING) else excluded
        source = next((one for one in sources if one.words.head), None)
        if source is None or words.of_kind(Kind.THING):
            return _Name(ANYTHING, is_plural)
        return self._name(source)._replace(is_plural=is_plural)

    def _attributes(self, words: Words, name: Phrase, is_plural: bool) -> list[Claim]:
        claims: list[Claim] = []
        either = ("or", "and") if is_plural else ("or",)  # "The red and blue blocks".
        for before, word in zip([None, *words], words, strict=False):
            if word.kind is Kind.ATTRIBUTE:
                claim = Claim(self._typed([word]), ATTRIBUTES[word.text])
                if before and before.text in either and claims and _are_rivals(claim, claims[-1]):
                    other = claims.pop()
                    claim = Claim(
                        f"{other.words} {before.text} {claim.words}",
                        other.attribute + claim.attribute,
                    )
                # Of a person, "blond" and "black" are not the colour of the whole box.
                is_of_a_part = words.head in lexicon.PEOPLE and not _is_worn(word, words)
                claims.append(Claim(claim.words) if is_of_a_part else claim)
            elif name.is_remembered and word.kind in (Kind.ADJECTIVE, Kind.NOUN):
                claims += [] if _is_shade(word, words) else [Claim(self._typed([word]))]
        return list(dict.fromkeys(claims))

    def _claim(self, link: Link) -> Claim:
        words, relation = self._typed(link.tokens), link.relation
        self._landmarks += len(link.things) if relation else 0
        if relation is None or self._landmarks > MAX_LANDMARKS:
            return Claim(words)
        landmarks = [self._reading(one) for one in link.things]
        if relation is not Relation.SAME and landmarks[0].any_of == (ANYTHING,):
            return Claim(words)
        if relation not in (Relation.SAME, Relation.PART):
            landmarks = [_as_landmark(one) for one in landmarks]
        if relation is Relation.WITH and link.things[0].words.head in lexicon.ON_THE_HEAD:
            relation = Relation.HEAD
        if relation is Relation.BETWEEN:
            landmarks = [landmarks[0], landmarks[-1]]
        return Claim(words, (), relation, tuple(landmarks), link.negated)


def _places(claim: Claim) -> bool:
    return claim.relation not in (None, Relation.SAME)


def _is_exact(reading: Reading) -> bool:
    """Whether it is worked out from names alone. Otherwise the encoder reads the sentence too."""
    if any(one.is_remembered or one.is_id for one in reading.phrases) or reading.count > 1:
        return True
    if any(claim.negated or claim.relation is Relation.PART for claim in reading.claims):
        return True
    if any(not is_side(order) and not order.loose for order in reading.orders):
        return True
    is_described = reading.claims or reading.orders
    is_placed = any(claim.relation for claim in reading.claims)
    return not is_described or reading.every and not is_placed


def _with_label(reading: Reading) -> Reading:
    """A "red block" may be seen where no "block" is."""
    name = reading.any_of[0]
    if name.is_remembered or name.is_id or reading.label == name.text:
        return reading
    return replace(reading, sentence=name._replace(text=reading.label))


def _as_landmark(reading: Reading) -> Reading:
    names = (
        one._replace(is_landmark=not (one.is_remembered or one.is_id)) for one in reading.any_of
    )
    return replace(reading, any_of=tuple(names))


def _without(orders: tuple[Order, ...], denied: tuple[Order, ...]) -> tuple[Order, ...]:
    """A contrast adds nothing to an order: "the right cup, not the left one"."""
    if orders and not orders[0].negated:
        return tuple(replace(one, loose=len(orders) > 1) for one in orders)
    return orders + tuple(replace(one, negated=True, loose=False) for one in denied)


def _from_landmark(order: Order) -> Order:
    return replace(order, measure=Measure.GAP) if order.measure is Measure.DISTANCE else order


def _are_worn_by(others: list[Thing], subject: Thing) -> bool:
    """ "Man, blue shirt" is no list."""
    worn = (one.words.head in lexicon.WORN and one.words.of_kind(Kind.ATTRIBUTE) for one in others)
    return subject.words.head in lexicon.PEOPLE and all(worn)


def _are_rivals(one: Claim, other: Claim) -> bool:
    return bool(other.attribute) and rivals_of(one.attribute) == rivals_of(other.attribute)


def _is_worn(attribute: Token, words: Words) -> bool:
    """The "red" of "the man in red"."""
    return words.head in lexicon.PEOPLE and attribute.start > words.of_kind(*NOUNS)[0].start


def _is_shade(word: Token, words: Words) -> bool:
    """The "light" of "light blue"."""
    is_coloured = any(0 < one.start - word.end <= 1 for one in words.of_kind(Kind.ATTRIBUTE))
    return word.text in ("light", "dark", "bright", "pale") and is_coloured
