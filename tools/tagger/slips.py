"""The table of typing errors. No English word is in it, so none is ever respelt."""

from collections import Counter
from collections.abc import Iterator
from string import ascii_lowercase

from yoro_ros.language.lexicon import singular

_CONTRACTIONS = """don_t doesn_t didn_t isn_t aren_t wasn_t haven_t couldn_t shouldn_t mustn_t
    what_s that_s there_s where_s i_m i_ve"""
_SHORTEST = 4
"""Letters in a slip. A shorter one may be an acronym, as "AMR" is, which is no "arm"."""
_COMMONEST = 50
"""So many words are common enough for a slip to have a letter fewer, as "teh" has."""
_SHORTEST_TO_LOSE_A_LETTER = 7


def _mistyped(word: str, is_grammar: bool) -> Iterator[str]:
    """A dictionary lacks many a trade's nouns, so only small slips lead to a noun."""
    for n in range(1, len(word)):
        before, after = word[:n], word[n:]
        yield before + after[1:2] + after[0] + after[2:]
        yield before + after[0] + after
        is_spare = before[-1] == after[0] or len(word) >= _SHORTEST_TO_LOSE_A_LETTER and after[1:]
        if is_spare:
            yield before + after[1:]
        if is_grammar and len(word) >= _SHORTEST:
            for letter in ("", *ascii_lowercase):
                yield from (before + letter + after, before + letter + after[1:])
    if is_grammar:
        yield word[1] + word[0] + word[2:]


def slips_of(
    counts: Counter[str], pairs: list[str], grammar: set[str], english: set[str]
) -> dict[str, str]:
    """`counts` has the words that may be meant, and `pairs` two that may be run together."""
    slips = {pair.replace(" ", ""): pair for pair in pairs}
    for place, (word, _) in enumerate(counts.most_common()):
        is_everywhere = place < _COMMONEST and word in grammar
        is_grammar = is_everywhere or word in grammar and len(word) > _SHORTEST
        if word in english and word.isalpha() and len(word) >= _SHORTEST - is_everywhere:
            for slip in _mistyped(word, is_grammar):
                if len(slip) >= _SHORTEST - is_everywhere:
                    slips.setdefault(slip, word)
    slips = {a: b for a, b in slips.items() if not {a, singular(a)} & english}
    return slips | {one.replace("_", ""): one.replace("_", " ") for one in _CONTRACTIONS.split()}
