"""The nouns that the detector looks for, with their synonyms, hypernyms and roles."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml

from yoro_ros.errors import YoroError
from yoro_ros.files import read_text

CLOTHING = frozenset({"top", "bottom", "worn"})
ATTACHED = CLOTHING | {"part"}
MAX_NOUNS = 5000
MAX_NOUN_LENGTH = 80
_DETERMINER = re.compile(r"^(the|an?|my|our|your|his|her|their|this|that) ")
_BULLET = re.compile(r"^([-*+•◦‣·–—] ?|\(?\d+[.)](?!\d) ?|\(?[a-z]\) |\[[ x]\] )+")


@dataclass(frozen=True, eq=False)
class Noun:
    names: tuple[str, ...]  # the detector is asked for the first
    role: str = "held"
    hypernyms: tuple[str, ...] = ()
    part_of: frozenset[str] = frozenset()  # names or roles
    everyday: bool = False

    @property
    def name(self) -> str:
        return self.names[0]

    @property
    def words(self) -> tuple[str, ...]:
        return self.names + self.hypernyms


@cache
def built_in_nouns() -> tuple[Noun, ...]:
    groups = yaml.safe_load(Path(__file__).with_name("nouns.yaml").read_text(encoding="utf-8"))
    nouns = []
    for group in groups:
        for entry in group["nouns"].split(","):
            names, _, hypernyms = entry.strip(" *").partition(">")
            nouns.append(
                Noun(
                    names=_split(names),
                    role=group["role"],
                    hypernyms=_split(hypernyms) + _split(group.get("kinds", "")),
                    part_of=frozenset(_split(group.get("of", ""))),
                    everyday="*" in entry,
                )
            )
    return tuple(nouns)


class Vocabulary:
    """The built-in nouns and the user's, and what each is used for.

    `own` replaces the built-in list as the objects to label; `boxed` are the categories that come
    with boxes; `without` are never written, though they are still seen; `shown` come with
    boxes too, and their names would only mislead the detector.
    """

    def __init__(
        self,
        own: Sequence[str] = (),
        boxed: Sequence[str] = (),
        without: Sequence[str] = (),
        shown: Sequence[str] = (),
    ) -> None:
        self.nouns = list(built_in_nouns())
        # A noun's own name wins over another noun's synonym.
        self._by_word = {word: noun for noun in self.nouns[::-1] for word in noun.names}
        self._by_word |= {noun.name: noun for noun in self.nouns}
        # The grammar supplies its own determiners, and would write "a my mug".
        self.own = {self._add(_DETERMINER.sub("", tidy(name))): name for name in own}
        """Each of the user's nouns, with the words that it was given in."""
        self._shown = {self._add(name) for name in shown}
        self.boxed = {self._add(name) for name in boxed} | self._shown
        self.wanted = self.own.keys() | self.boxed if own or shown else set(self.nouns)
        if unknown := [name for name in without if tidy(name) not in self._by_word]:
            raise YoroError(f"cannot hold out {unknown[0]!r}: it is not in the vocabulary")
        banned = {word for name in without for word in self[name].names}
        self.held_out = {noun for noun in self.nouns if {noun.name, *noun.hypernyms} & banned}
        banned |= {word for noun in self.held_out for word in noun.names}
        self._banned = mention_of(banned)

    def __getitem__(self, name: str) -> Noun:
        return self._by_word[tidy(name)]

    def sought(self) -> list[bool]:
        """For each noun, whether to detect it: people are described by what they wear."""
        people = self["person"] in self.wanted
        named = self.wanted - self._shown
        return [noun in named or (people and "person" in noun.part_of) for noun in self.nouns]

    def allows(self, text: str) -> bool:
        return not (self.held_out and self._banned.search(text))

    def _add(self, name: str) -> Noun:
        name = tidy(name)
        if not 0 < len(name) <= MAX_NOUN_LENGTH or not name.isprintable():
            raise YoroError(f"a noun is 1 to {MAX_NOUN_LENGTH} printable characters: {name!r:.90}")
        if name not in self._by_word:
            self._by_word[name] = Noun((name,))
            self.nouns.append(self._by_word[name])
            if len(self.nouns) > MAX_NOUNS:
                raise YoroError(f"more than {MAX_NOUNS} nouns; label with fewer")
        return self._by_word[name]


def mention_of(words: Iterable[str]) -> re.Pattern[str]:
    """Finds any of `words` in a text, singular or plural."""
    return re.compile(rf"\b({'|'.join(map(re.escape, sorted(words)))})(e?s)?\b", re.I)


def tidy(name: str) -> str:
    return " ".join(name.replace("_", " ").lower().split())


def read_nouns(values: Iterable[str]) -> list[str]:
    """Nouns as typed on the command line; a value ending in .txt is a file of them."""
    nouns = []
    for value in values:
        if value.lower().endswith(".txt"):
            value = read_text(value, max_megabytes=1)
        value = re.sub(r"(?m)^\s*#.*", "", value)
        found = [noun for entry in re.split(r"[,;\n]", value) if (noun := _unlisted(entry))]
        if not found:
            raise YoroError("a list of nouns is empty; give one a line, or separate them by commas")
        nouns += found
    return list(dict.fromkeys(nouns))


def _unlisted(entry: str) -> str:
    return _BULLET.sub("", tidy(entry)).strip('"')


def _split(words: str) -> tuple[str, ...]:
    return tuple(word.strip() for word in words.split("/") if word.strip())
