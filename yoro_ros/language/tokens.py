"""From a query's text to tokens: its words, put right, its marks, and the names that it uses."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from yoro_ros.language.lexicon import singular
from yoro_ros.language.names import folded, words_in
from yoro_ros.language.reading import Phrase
from yoro_ros.language.words import SPELLINGS

_MARKS = re.compile(r"[,;:=&?!/|()–—\n-]|\.(?!\d)")
_CAMEL_CASE = re.compile(r"\b[A-Za-z][a-z]{2,}(?:[A-Z][a-z]+)+\b")
_SAME = dict.fromkeys("()–—\n", ",") | {"=": ":", "|": "/", "!": "."}
_SAME |= SPELLINGS | dict.fromkeys(["someone", "somebody", "anyone", "anybody"], "a person")


class Token(NamedTuple):
    text: str
    query: str = ""
    start: int = 0
    end: int = 0
    name: Phrase | None = None
    """What it stands for, if it is remembered, taught or an id. Its words mean nothing else."""
    is_plural: bool = False
    """Of a name, whose `text` is the singular."""


def plain_text(query: str, is_word: Callable[[str], bool]) -> str:
    """In lower case. "BlueCup" is two words, unless it `is_word`."""

    def parted(match: re.Match[str]) -> str:
        is_whole = is_word(match[0].lower()) or is_word(singular(match[0].lower()))
        return match[0] if is_whole else re.sub(r"\B(?=[A-Z])", " ", match[0])

    return folded(_CAMEL_CASE.sub(parted, query))


def tokenize(text: str, names: Mapping[str, Phrase], slips: Mapping[str, str]) -> Iterator[Token]:
    """`text` is `plain_text`, and `slips` has what is meant by each typing error."""
    found = sorted([*words_in(text), *_MARKS.finditer(text)], key=re.Match.start)
    typed = [match[0] for match in found]
    at, longest = 0, max((name.count(" ") + 1 for name in names), default=0)
    while at < len(found):
        key, length, is_plural = _name_at(typed[at : at + 2 * longest], names)
        span, meant = (found[at].start(), found[at + length - 1].end()), slips.get(typed[at])
        for word in [key] if key else _SAME.get(meant or typed[at], meant or typed[at]).split():
            yield Token(word, text, *span, names.get(key), is_plural)
        at += length


def _name_at(words: list[str], names: Mapping[str, Phrase]) -> tuple[str, int, bool]:
    """The longest name that the words begin with, how many it takes, and if it is in the plural."""
    for length in range(len(words), 0, -1):
        *first, last = words[:length]
        first = [word for word in first if not _MARKS.fullmatch(word)]
        for form in (last, singular(last), last.removesuffix("s")):
            if (name := " ".join([*first, form])) in names and not _MARKS.fullmatch(words[0]):
                return name, length, form != last
    return "", 1, False
