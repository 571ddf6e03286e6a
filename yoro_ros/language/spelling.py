"""Putting ordinary typing errors right."""

import re
import string
from collections.abc import Callable
from functools import lru_cache

from yoro_ros.language.lexicon import KINDS, SLIPS, Kind, singular
from yoro_ros.language.words import SPELLINGS

_GRAMMAR = frozenset(
    word
    for entry, kind in KINDS.items()
    if kind is not Kind.NOUN and not (kind is Kind.FILLER and " " in entry)
    for word in entry.split()
)
_CONTRACTED = re.compile(r"(?:is|are|was|were|does|did|has|have)nt?|dont?")
_CORRECTABLE = re.compile(r"[a-z]{4,20}")
_BEFORE_THE = {"expect": "except", "accept": "except", "form": "from", "no": "on"}


def spelled_between(before: str, word: str, after: str) -> str:
    """For a slip that is a word too, as in "all cups expect the red one"."""
    if after == "the" and before not in KINDS:
        is_excepting = word in ("save", "bar") and singular(before) != before
        return "except" if is_excepting else _BEFORE_THE.get(word, word)
    if word == "if" and after == "the" and KINDS[before] is Kind.PLACE:
        return "of"
    return "number" if word == "no" and after.isdigit() else word


@lru_cache(maxsize=4096)
def spelled(word: str, is_word: Callable[[str], bool] | None) -> str:
    """The word or words that were meant.

    A rare word may be the name of a rare thing. So it is changed only into grammar, or by undoing
    a swapped or doubled letter.
    """
    word = "not" if _CONTRACTED.fullmatch(word) else SPELLINGS.get(word, SLIPS.get(word, word))
    if word in KINDS or not is_word or not _CORRECTABLE.fullmatch(word):
        return word
    if is_word(word) or is_word(singular(word)):
        return word
    cuts = [(word[:n], word[n:]) for n in range(1, len(word))]
    swapped = [a + b[1] + b[0] + b[2:] for a, b in cuts[:-1]]
    doubled = [a + b[1:] if a[-1] == b[0] else a + b[0] + b for a, b in cuts]
    letters = ["", *string.ascii_lowercase]
    edited = [a + letter + b[n:] for a, b in cuts for letter in letters for n in (0, 1)]
    grammar = [one for one in (*swapped, *doubled, *edited) if one in _GRAMMAR and len(one) > 3]
    parted = [f"{a} {b}" for a, b in cuts if min(len(a), len(b)) > 1 and {a, b} <= _GRAMMAR]
    parted = [] if word.endswith("ed") else parted  # "Overfilled".
    return next(iter(grammar + parted), "") or next(filter(is_word, swapped + doubled), word)
