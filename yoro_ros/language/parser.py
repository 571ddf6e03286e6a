"""From a query to its `Reading`: the tagger marks the words, and the assembler reads the groups."""

import re
import unicodedata
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from yoro_ros.language.assembler import ANYTHING, Assembler, Doubt
from yoro_ros.language.groups import DENYING, NOUNS, QUALIFYING, Group, Role, grouped, typed
from yoro_ros.language.lexicon import is_shade
from yoro_ros.language.names import folded
from yoro_ros.language.reading import Phrase, Reading, Relation
from yoro_ros.language.selection import is_side, number_in
from yoro_ros.language.tagger import load_tagger
from yoro_ros.language.tokens import plain_text, tokenize

MAX_LISTED = 100
_SURE = 0.5
"""The least chance that a noun is the subject, below which the query is not answered."""
_ID = re.compile(r"\b[0-9a-f]{8}-\d+\b")
_NO_OBJECT = 'it names no object; say what to look for, such as "the left cup"'
_UNSPOKEN = ("the", "a", "an", "is", "are", "located", "placed", "situated", "positioned", "kept")
_ASIDES = (Role.ACTION, Role.STEP, Role.DESTINATION)


class Vocabulary(NamedTuple):
    """What a grounder knows beyond English."""

    remembered: frozenset[str] = frozenset()
    """`name_key`s."""
    taught: frozenset[str] = frozenset()
    folder: Path | None = None
    """The model's, which may have a tagger of its own."""


_NO_NAMES = Vocabulary()


@lru_cache(maxsize=1024)
def parse(query: str, vocabulary: Vocabulary = _NO_NAMES) -> Reading:
    tagger = load_tagger(vocabulary.folder)
    names = {key: Phrase(key, key, is_name=True) for key in vocabulary.taught}
    names |= {key: Phrase(key, key, True, is_remembered=True) for key in vocabulary.remembered}
    for one in _ID.findall(folded(query)):
        names[one.replace("-", " ")] = Phrase(one, one, is_name=True, is_id=True)
    text = plain_text(query, lambda word: word in names or word in tagger.rows)
    tokens = list(tokenize(text, names, tagger.slips))
    words = [token for token in tokens if token.text[0].isalnum()]
    if len(words) == 1 and words[0].text not in tagger.grammar:  # "Robot" alone is a name.
        tokens = [words[0]._replace(text="the", name=None), *words]
    try:
        return read(grouped(tokens, tagger(tokens) if tokens else []))
    except Doubt as doubt:
        return Reading(problem=str(doubt))


def read(query: Group) -> Reading:
    subjects = [one for one in query.groups if one.of(*NOUNS, *QUALIFYING)] or query.groups[:1]
    _check(query, subjects)
    assembler, (subject, *others) = Assembler(subjects), subjects
    subject.groups += [group for one in query.groups if one not in subjects for group in one.groups]
    if others:
        if is_either := any(one.has("or", "/") for one in others):
            subject.groups = subject.groups or others[-1].groups  # "The cup or mug on the table".
        listed = tuple(dict.fromkeys(_with_label(assembler.reading(one)) for one in subjects))
        every = not is_either or any(one.every for one in listed)
        return Reading(listed=listed, every=every, label=", ".join(one.label for one in listed))
    reading, spoken = assembler.reading(subject), _spoken(subject)
    relations, name = {claim.relation for claim in reading.claims} - {None}, reading.any_of[0]
    if name == ANYTHING:
        if relations - {Relation.SAME} and (reading.every or subject.has("what")):
            return replace(reading, contents=True, every=True)
        if not subject.of(Role.THING) and any(one.of(*DENYING) for one in subject.groups):
            raise Doubt("it names no object but what is not wanted; say what to look for")
        is_vague = subject.has("something", "anything") and not subject.of(*QUALIFYING)
        if not relations and (is_vague or subject.of(Role.ACTION) and not subject.of(*NOUNS)):
            raise Doubt(_NO_OBJECT)  # "Something to drink", "look further left".
        if not subject.of(Role.THING) and not relations:
            return Reading((Phrase(spoken, spoken),), label=spoken)  # "Top left", "in red".
        if not reading.claims:
            return reading
    if _is_exact(reading) and (name != ANYTHING or Relation.SAME in relations or reading.every):
        return _with_label(reading)
    return replace(reading, sentence=Phrase(spoken, name.name))


def _check(query: Group, subjects: list[Group]) -> None:
    words = list(query.walk())
    letters = {c for word in words if not word.token.name for c in word.text if c.isalpha()}
    if any("LATIN" not in unicodedata.name(c, "") for c in letters - set("μωλ")):
        raise Doubt("the model reads English only; describe the object in English")
    if len(subjects) > MAX_LISTED:
        raise Doubt(f"it lists over {MAX_LISTED} things; split it into several queries")
    if any(one.of(Role.SPACE) for one in query.groups):
        raise Doubt("it asks for an empty place, and only objects can be found")
    if not any(word.role in (*NOUNS, *QUALIFYING, Role.DOING) for word in words):
        raise Doubt(_NO_OBJECT)
    for one in subjects:
        if 0 in (number_in(one.of(Role.COUNT)), number_in(one.of(Role.RANK))):
            raise Doubt("it asks for none, or for number zero; counting starts at one")
        if one.nouns and max(word.chance for word in one.nouns) < _SURE:
            raise Doubt(f'it is unclear if "{typed(one.nouns)}" is meant; name just the thing')


def _spoken(subject: Group) -> str:
    """As people word a description: with no statement's verb, and the subject first."""
    words = [word for word in subject.walk() if word.role not in _ASIDES]
    if all(
        noun.at <= one.at for noun in subject.nouns[:1] for one in words if one.role is noun.role
    ):
        words.sort(key=lambda word: word.at)
    said = (one for one in words if one.text[0].isalnum() and one.text not in _UNSPOKEN)
    return " ".join(one.text + "s" * one.token.is_plural for one in said) or ANYTHING.text


def _is_exact(reading: Reading) -> bool:
    """Whether it is worked out from names alone. Otherwise the encoder reads the sentence too."""
    if any(one.is_shown for one in reading.phrases) or reading.count > 1:
        return True
    if any(claim.negated or claim.relation is Relation.PART for claim in reading.claims):
        return True
    if any(not is_side(order) and not order.loose for order in reading.orders):
        return True
    is_described = reading.claims or reading.orders
    is_placed = any(claim.relation for claim in reading.claims)
    return not is_described or reading.every and not is_placed or _is_only_shaded(reading)


def _is_only_shaded(reading: Reading) -> bool:
    """As "the light blue cup" is. To the encoder, that is the bluest one."""
    attributes = [claim.attribute for claim in reading.claims]
    is_shaded = any(is_shade(one) and one[0] in reading.label for one in attributes)
    return is_shaded and all(attributes) and not reading.orders


def _with_label(reading: Reading) -> Reading:
    """A "red block" may be seen where no "block" is."""
    name = reading.any_of[0]
    if name.is_shown or reading.label == name.text:
        return reading
    return replace(reading, sentence=name._replace(text=reading.label))
