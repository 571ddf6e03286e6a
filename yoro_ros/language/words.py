"""Splitting a query into the words that describe its object."""

import re
import unicodedata
from typing import NamedTuple

MAX_WORDS = 31

SPELLINGS = {
    **{"centre": "center", "mid": "middle", "grey": "gray", "colour": "color", "w": "with"},
    **{"1st": "first", "2nd": "second", "3rd": "third", "4th": "fourth", "5th": "fifth"},
    **{"coloured": "colored", "lefthand": "left", "righthand": "right", "rt": "right"},
}
_ARTICLES = frozenset(["a", "an", "the"])
_COURTESY = r"(?:(?:please|now|hey|ok|okay|robot(?=,)|go and|(?:can|could|would|will) you)\W+)*"
_VERB = (
    r"(?:pick up|pick|grab|grasp|get|take|fetch|bring|hand|give|pass|show|find|locate|detect|track|"
    r"follow|select|touch|lift|push|open|close|approach|inspect|look (?:at|for)|search for|"
    r"point (?:at|to)|(?:go|move|drive|navigate) to|where(?: is| are|'s)|i (?:want|need))"
)
# A verb counts as a command only before a determiner, or "hand" and "track" would be no nouns.
_COMMAND = re.compile(
    rf"\W*{_COURTESY}(?:{_VERB}\s+(?:(?:me|us)\s+)?(?:the|an?|my|that|this|some)\s+)?", re.I
)
_THANKS = re.compile(r"\b(?:(?:please|for me|thanks|thank you)\W*)+$", re.I)
_WORD = re.compile(r"[^\W_]+")
_THE_VIEW = re.compile(
    r"(?<=\w) (?:of|in) (?:the |this )?(?:picture|image|photo|pic|frame)\W*$", re.I
)
# The A of "box A" and the OK of "OK button" are part of a name.
_LABELS = re.compile(
    r"(?<=\w )(?:(?-i:A)(?= (?:on|in|at|by|next|near)\b)|a(?=\W*$))"
    r"|\bok(?:ay)?(?= (?:button|key|sign|label|switch)\b)",
    re.I,
)


class Word(NamedTuple):
    text: str
    start: int
    """Where it begins in the query."""


def without_command(query: str) -> str:
    return _COMMAND.sub("", query, 1)


def split_words(query: str) -> list[Word]:
    """The words that describe the object: no command, courtesy, article, case or punctuation."""
    command, thanks = _COMMAND.match(query), _THANKS.search(query)
    start, end = command.end() if command else 0, thanks.start() if thanks else len(query)
    found = (
        Word(unicodedata.normalize("NFKC", match.group()).lower(), match.start())
        for match in _WORD.finditer(query, start, end)
    )
    words = [Word(SPELLINGS.get(text, text), at) for text, at in found if text not in _ARTICLES]
    return words[:MAX_WORDS] or [Word(query.strip().lower(), 0)]


def content_words(query: str) -> list[Word]:
    """`split_words`, but a label is a word, and a closing "in the picture" is none."""
    text = _THE_VIEW.sub("", query)
    labels = {Word(match.group().lower(), match.start()) for match in _LABELS.finditer(text)}
    return sorted({*split_words(text), *labels}, key=lambda word: word.start)[:MAX_WORDS]
