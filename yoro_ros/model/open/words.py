"""The words that `yoro-open` learns, and the phrases that it looks for."""

from itertools import groupby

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
_NOUNS_TOO = frozenset(["picture", "image", "photo", "pic", "frame"])
_ENDS_OF_NAMES = frozenset(["top", "1", "2", "3", "4", "5"])  # "tank top", "bin 3"
_AFTER_A_NAME = frozenset(["", "on", "in", "next", "near", "with"])

Phrases = list[tuple[str, str]]


def read_query(words: list[str], grammar: frozenset[str] = _GRAMMAR) -> tuple[list[int], Phrases]:
    """For the whole query and then each word: its lexicon id, and two phrases to look for.

    A word is looked for alone and with the word before it ("red shirt", "wine glass"). Grammar
    words are not looked for, and get empty phrases: what they mean is learned. The whole query
    stands for its first and last run of other words, as OWL-ViT makes little of a sentence.
    """
    runs = [list(run) for learned, run in groupby(words, grammar.__contains__) if not learned]
    names = [" ".join(run[:_LONGEST_NAME]) for run in runs or [words]]
    ids, phrases, nouns = [WHOLE_QUERY], [(names[0], names[-1])], _GRAMMAR - grammar
    for before, word in zip(["of", *words], words, strict=False):
        ids.append(OPEN_WORD if word in nouns else LEXICON.get(word, OPEN_WORD))
        if word in grammar:
            phrases.append(("", ""))
        else:
            phrases.append((word, word if before in grammar else f"{before} {word}"))
    return ids, phrases


def grammar_among(words: list[str]) -> frozenset[str]:
    """The grammar words, less those that name a thing here or end its name."""
    grammar = _GRAMMAR - _NOUNS_TOO
    for before, word, after in zip(["of", *words], words, [*words[1:], ""], strict=False):
        if word in _ENDS_OF_NAMES and before not in grammar and after in _AFTER_A_NAME:
            grammar -= {word}
    return grammar
