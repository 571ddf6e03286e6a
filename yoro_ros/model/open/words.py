"""Splitting a query into the words that `yoro-open` reads."""

import re
import unicodedata
from itertools import groupby
from typing import NamedTuple

MAX_WORDS = 31
_LONGEST_NAME = 4

# Stored weights index these lists: a changed list needs a new format version.
_GRAMMAR_WORDS = """
left right middle center top bottom front back behind above below under over between next to of on
in at by from with without and or but not no is are that who which whose it its his her their s
this these those there here one ones two three four first second third fourth fifth sixth last 1 2 3
4 5 far near close closest nearest farthest furthest closer nearer farther further leftmost
rightmost topmost most upper lower high low highest lowest up down side corner edge end row
background foreground beside inside outside against around into onto off out away toward towards
us me you very just only all both other another has have having be being been for as
than partial partially partly half full whole part visible hidden cut barely big bigger biggest
large larger largest small smaller smallest little tiny tall taller tallest short shorter shortest
long picture image photo pic frame area thing object color colored wearing holding underneath
beneath rear
"""
_COLOUR_WORDS = """
black white gray red orange yellow green blue purple pink brown tan beige silver gold dark light
darker lighter bright striped plaid
"""
LEXICON = {word: n for n, word in enumerate((_GRAMMAR_WORDS + _COLOUR_WORDS).split(), start=3)}
PADDING, WHOLE_QUERY, OPEN_WORD = 0, 1, 2
_GRAMMAR = frozenset(_GRAMMAR_WORDS.split())

_SPELLINGS = {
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


class Word(NamedTuple):
    text: str
    start: int
    """Where it begins in the query."""


def split_words(query: str) -> list[Word]:
    """The words that describe the object: no command, courtesy, article, case or punctuation."""
    command, thanks = _COMMAND.match(query), _THANKS.search(query)
    start, end = command.end() if command else 0, thanks.start() if thanks else len(query)
    found = (
        Word(unicodedata.normalize("NFKC", match.group()).lower(), match.start())
        for match in _WORD.finditer(query, start, end)
    )
    words = [Word(_SPELLINGS.get(text, text), at) for text, at in found if text not in _ARTICLES]
    return words[:MAX_WORDS] or [Word(query.strip().lower(), 0)]


def read_query(words: list[str]) -> tuple[list[int], list[tuple[str, str]]]:
    """For the whole query and then each word: its lexicon id, and two phrases to look for.

    A word is looked for alone and with the word before it ("red shirt", "wine glass"). Grammar
    words are not looked for, and get empty phrases: what they mean is learned. The whole query
    stands for its first and last run of other words, as OWL-ViT makes little of a sentence.
    """
    runs = [list(run) for grammar, run in groupby(words, _GRAMMAR.__contains__) if not grammar]
    names = [" ".join(run[:_LONGEST_NAME]) for run in runs or [words]]
    ids, phrases = [WHOLE_QUERY], [(names[0], names[-1])]
    for before, word in zip(["of", *words], words, strict=False):
        ids.append(LEXICON.get(word, OPEN_WORD))
        if word in _GRAMMAR:
            phrases.append(("", ""))
        else:
            phrases.append((word, word if before in _GRAMMAR else f"{before} {word}"))
    return ids, phrases
