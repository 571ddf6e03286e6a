"""From a query's text to tokens: words put right, and each with its kind."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from yoro_ros.language import lexicon
from yoro_ros.language.lexicon import KINDS, RELATIONS, Kind, singular
from yoro_ros.language.names import words_in
from yoro_ros.language.reading import Relation
from yoro_ros.language.spelling import spelled, spelled_between

NOUNS = (Kind.NOUN, Kind.NAME, Kind.ONE, Kind.THING)
QUALITIES = (Kind.ADJECTIVE, Kind.ATTRIBUTE)
IN_A_GROUP = (*NOUNS, *QUALITIES, Kind.NUMBER, Kind.ORDINAL, Kind.PLACE)

_LONGEST_ENTRY = 4
_MARKS = re.compile(r"[,;&?!/]|(?<!\bno)\.(?!\d)|(?<=\s)-(?=\s)|[:()–—\n]")
_PAIR = re.compile(r"(?<![\w-])\w+-\w+(?![\w-])")
_PAIRS = {(Kind.PREPOSITION, Kind.NOUN): Kind.NOUN} | {
    (first, second): Kind.ADJECTIVE
    for first in (Kind.NOUN, Kind.VERB)
    for second in (Kind.PREPOSITION, Kind.FILLER, Kind.VERB)
}
_MEANT_BY = dict.fromkeys("-:()–—\n", ",") | {"/": "or"}
_STUFFS = ("glass", "wood", "metal")
_CLITICS = ("s", "t", "re", "m", "d", "ll", "ve")


class Vocabulary(NamedTuple):
    """What a grounder adds to the lexicon."""

    remembered: frozenset[str] = frozenset()
    """`name_key`s."""
    taught: frozenset[str] = frozenset()
    is_word: Callable[[str], bool] | None = None
    """Whether a word is a common one. Without it, few typing errors are put right."""


class Token(NamedTuple):
    kind: Kind
    text: str
    start: int = 0
    end: int = 0
    plural: bool = False
    """Of a `NAME`, whose `text` is the singular."""
    relation: Relation | None = None


EDGE = Token(Kind.STOP, "")
"""What comes before the first token, and after the last."""


def tokenize(text: str, vocabulary: Vocabulary) -> list[Token]:
    """`text` is `folded`."""
    entries, tokens = _hyphenated(text, _entries(text, vocabulary)), [EDGE]
    for token, after in zip(entries, [*entries[1:], EDGE], strict=False):
        before = next(
            one for one in tokens[::-1] if one.kind is not Kind.FILLER or one.text == "made of"
        )
        if token.text in _CLITICS and tokens[1:] and text[: token.start].rstrip()[-1] in "'’`":
            kind = _clitic(before, token, after)
        else:
            kind = token.kind if token.kind is Kind.NAME else _kind_between(before, token, after)
        relation = RELATIONS.get(token.text) if kind in (Kind.PREPOSITION, Kind.NOT) else None
        tokens.append(token._replace(kind=kind, relation=relation))
    return [_as_adjective(tokens, at) or tokens[at] for at in range(1, len(tokens))]


def _hyphenated(text: str, entries: Iterator[Token]) -> list[Token]:
    """The "in" of "built-in" and of "in-tray" is no preposition. Each pair is one word."""
    tokens, pairs = [EDGE], {one.span() for one in _PAIR.finditer(text)}
    for token in entries:
        last = tokens[-1]
        if (last.start, token.end) in pairs and (kind := _PAIRS.get((last.kind, token.kind))):
            tokens[-1] = Token(kind, f"{last.text} {token.text}", last.start, token.end)
        else:
            tokens.append(token)
    return tokens[1:]


def _as_adjective(tokens: list[Token], at: int) -> Token | None:
    """The unknown word of "the giant blue and red legos", but not of "the guy red shirt"."""
    word, rest = tokens[at], [*tokens[at + 1 : at + 6], EDGE]
    is_quality = rest[0].kind in QUALITIES and rest[0].text not in lexicon.NOUNS_TOO - {"orange"}
    if word.kind is not Kind.NOUN or not is_quality:
        return None
    if word.text in lexicon.DESCRIBING or re.fullmatch(r"\w{3,}ed", word.text):
        return word._replace(kind=Kind.ADJECTIVE)
    noun = next(one for one in rest if one.kind not in QUALITIES and one.text != "and")
    is_worn = word.text in lexicon.PEOPLE or singular(noun.text) in lexicon.WORN
    is_between = tokens[at - 1].kind is Kind.DETERMINER and noun.kind is Kind.NOUN
    return word._replace(kind=Kind.ADJECTIVE) if is_between and not is_worn else None


def _entries(text: str, vocabulary: Vocabulary) -> Iterator[Token]:
    """The longest name at each place, or else the longest entry of the lexicon, or else a noun."""
    found = sorted([*words_in(text), *_MARKS.finditer(text)], key=re.Match.start)
    pieces = [
        (word, match)
        for match in found
        for word in spelled(_MEANT_BY.get(match[0], match[0]), vocabulary.is_word).split()
    ]
    words, typed = [word for word, _ in pieces], [match[0] for _, match in pieces]
    words[1:-1] = map(spelled_between, words, words[1:], words[2:])
    names = vocabulary.remembered | vocabulary.taught
    at, longest = 0, max((name.count(" ") + 1 for name in names), default=0)
    while at < len(words):
        if named := _name_at(typed[at : at + 2 * longest], names):
            kind, (entry, length, plural) = Kind.NAME, named
        else:
            lengths = range(min(_LONGEST_ENTRY, len(words) - at), 1, -1)
            length = next((n for n in lengths if " ".join(words[at : at + n]) in KINDS), 1)
            entry, plural = " ".join(words[at : at + length]), False
            kind = KINDS.get(entry, Kind.NOUN)
        yield Token(kind, entry, pieces[at][1].start(), pieces[at + length - 1][1].end(), plural)
        at += length


def _name_at(words: list[str], names: frozenset[str]) -> tuple[str, int, bool] | None:
    """The longest name that the words begin with, how many it takes, and if it is in the plural."""
    for length in range(len(words), 0, -1):
        *first, last = words[:length]
        first = [word for word in first if not _MARKS.fullmatch(word)]
        for form in (last, singular(last), last.removesuffix("s")):
            if (name := " ".join([*first, form])) in names and not _MARKS.fullmatch(words[0]):
                return name, length, form != last
    return None


def _clitic(before: Token, token: Token, after: Token) -> Kind:
    if token.text == "s" and before.kind in NOUNS and after.kind in IN_A_GROUP:
        return Kind.OWNER
    return Kind.IS if token.text in ("s", "re") else Kind.FILLER


def _kind_between(before: Token, token: Token, after: Token) -> Kind:
    """The kind of a word that has several. Only `before` has been settled."""
    word, kind = token.text, token.kind
    follows_noun, is_last = before.kind in NOUNS, after.kind not in IN_A_GROUP
    if re.fullmatch(r"[1-9]\d{0,3}(?:st|nd|rd|th)", word, re.A):
        return Kind.ORDINAL
    is_number = re.fullmatch(r"[1-9]\d{0,3}", word, re.A) or kind is Kind.NUMBER
    if (is_number or word == "one") and follows_noun and singular(after.text) in lexicon.DISTANCES:
        return Kind.VERB  # "The box two meters behind the chair".
    if is_number:
        return _kind_of_number(before, after)
    if _says_nothing(before, word, after):
        return Kind.FILLER
    if word == "off" and before.kind is Kind.IS and after.kind is Kind.DETERMINER:
        return Kind.NOT
    if word == "leave" and before.kind is Kind.AND and after.kind is Kind.DETERMINER:
        return Kind.NOT
    if word in ("missing", "lacking") and after.kind not in (Kind.DETERMINER, *NOUNS):
        return Kind.VERB
    if word == "one" and before.kind is Kind.NUMBER:
        return Kind.NUMBER
    if word == "a" and follows_noun and is_last:
        return Kind.NOUN  # "Box A".
    if word in ("ok", "okay") and after.text in (*lexicon.PARTS, "sign"):
        return Kind.NOUN
    if word == "top" and before.kind in (*QUALITIES, Kind.NOUN) and after.kind not in IN_A_GROUP:
        return Kind.NOUN
    if word == "that" and not follows_noun and before.kind is not Kind.PLACE and not is_last:
        return Kind.DETERMINER
    if word in ("near", "next", "outside", "inside") and before.kind is Kind.DETERMINER:
        return Kind.PLACE
    if kind is Kind.ATTRIBUTE and after.text in lexicon.OF_A_PART:
        return Kind.ADJECTIVE
    if word in lexicon.NOUNS_TOO and _is_the_thing(before, token, after):
        return Kind.NOUN
    if kind is Kind.NOUN and _has_object(before, word, after):
        return Kind.VERB
    if kind is Kind.VERB or kind is Kind.NOUN and word not in KINDS:
        return Kind.VERB if _is_verb(before, token, after) else Kind.NOUN
    return kind


def _kind_of_number(before: Token, after: Token) -> Kind:
    if after.text == "from" and before.kind is Kind.NOUN:
        return Kind.ORDINAL  # "Cup number 2 from the left".
    if after.text in lexicon.UNITS:
        return Kind.ADJECTIVE  # "The 2 liter bottles".
    is_commanded = before.text in lexicon.COMMANDS and after.kind in IN_A_GROUP
    return Kind.NOUN if before.kind is Kind.NOUN and not is_commanded else Kind.NUMBER  # "Bin 3".


def _says_nothing(before: Token, word: str, after: Token) -> bool:
    """Of a word that elsewhere describes a thing."""
    is_done = before.text in ("i", "you", "we")  # By a speaker: "the keys that I left".
    is_at_end = before.kind in NOUNS and after.kind is Kind.STOP
    has_object = after.kind is Kind.DETERMINER or after.text == "up"
    match word:
        case "all":  # "Dressed in all black".
            is_led = before.kind in (Kind.VERB, Kind.IS, Kind.PREPOSITION)
            return is_led and after.kind is Kind.ATTRIBUTE
        case "first" | "last":
            return is_done or is_at_end or after.text in ("seen", "spotted")
        case "left" | "spotted":
            return is_done
        case "right":
            return _is_adverb(before, after) or (before.text, after.text) == (",", "?")
        case "no":
            return after.text == "," or before == EDGE and after.kind is Kind.DETERMINER
        case "missing":  # "My missing keys".
            return before.kind not in (*NOUNS, Kind.IS)
        case "position" | "place" | "spot":
            return before.kind is Kind.ORDINAL and after.kind is not Kind.NOUN
        case "want" | "need" | "mean" | "meant" if is_done or before.kind is Kind.NOT:
            return has_object
        case "little":  # "A little to the left".
            is_compared = after.text in ("further", "farther", "more")
            return before.text == "a" and (after.kind is Kind.PREPOSITION or is_compared)
        case "go" if is_at_end:
            return True
        case "hand" if before.kind is Kind.PLACE:  # "The right-hand pillow".
            return after.kind in (*NOUNS, Kind.PLACE)
    if singular(word) in lexicon.DISTANCES:
        return before.kind is Kind.VERB and after.kind in (Kind.PREPOSITION, Kind.FILLER)
    # "Don't take the left cup, take the right one".
    begins_clause = bool(before.text) and before.kind in (Kind.NOT, Kind.AND, Kind.STOP)
    return word in lexicon.COMMANDS and begins_clause and has_object


def _is_adverb(before: Token, after: Token) -> bool:
    """Of "right": it is one in "the cup right behind the plate", and not in "guy right in red"."""
    if not (relation := RELATIONS.get(after.text)):
        return before.kind in NOUNS and after.text in ("now", "away", "here", "there")
    is_vague = relation is Relation.WITH or after.text in ("on", "in", "at", "from")
    return before.kind in (Kind.IS, Kind.VERB) or before.kind in (*NOUNS, Kind.AND) and not is_vague


def _is_the_thing(before: Token, token: Token, after: Token) -> bool:
    """Of a word such as "orange": the fruit, and not its colour."""
    if after.kind in (Kind.ATTRIBUTE, Kind.ONE) or after.text in ("color", "colored"):
        return False
    if token.text == "light" or singular(after.text) in lexicon.USED_ON and token.text in _STUFFS:
        return True
    is_said_of = before.kind in (Kind.IS, Kind.NOT) or before.text in ("in", "made of")
    is_one_of_two = after.text in ("and", "or") and before.text not in ("an", ",")
    is_last = after.kind not in (*NOUNS, *QUALITIES) or after.text.endswith("ing")
    return is_last and not is_said_of and not (is_one_of_two and before.kind is not Kind.NOUN)


def _has_object(before: Token, word: str, after: Token) -> bool:
    """Of "cutting" in "the woman cutting a cake", and of "swings" in "the boy swings a bat"."""
    is_inflected = word.endswith("ing") or singular(word) != word
    is_done_by = before.text in lexicon.PEOPLE or before.text in lexicon.WORN
    return is_inflected and is_done_by and after.kind is Kind.DETERMINER


def _is_verb(before: Token, token: Token, after: Token) -> bool:
    if token.kind is not Kind.VERB and not re.fullmatch(r"\w{2,}ing|\w{3,}ed", token.text):
        return False
    if before.kind in (Kind.DETERMINER, *QUALITIES) and after.kind in IN_A_GROUP:
        return False  # "The potted plant".
    takes_verb = (*NOUNS, Kind.IS, Kind.NOT, Kind.THAT, Kind.AND, Kind.PLACE)
    if token.text.endswith("ing") and before.kind in takes_verb and before.text != ",":
        return before.kind is not Kind.PLACE or after.kind is not Kind.NOUN
    stands_alone = before.kind is Kind.DETERMINER or before == after == EDGE
    return after.kind not in (*NOUNS, *QUALITIES) and not stands_alone
