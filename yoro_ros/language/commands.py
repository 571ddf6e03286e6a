"""Telling the words that describe a thing from those that say what to do with it."""

from itertools import pairwise

from yoro_ros.language import lexicon
from yoro_ros.language.lexicon import Kind
from yoro_ros.language.reading import Relation
from yoro_ros.language.tokens import EDGE, IN_A_GROUP, NOUNS, QUALITIES, Token

Tokens = list[Token]

_SAY_NOTHING = (Kind.FILLER, Kind.SPEAKER, Kind.IS, Kind.THAT, Kind.IT, Kind.AND, Kind.STOP)
_TOWARDS = ("to", "toward", "towards", "into", "onto")
_ON_OR_IN = ("in", "on", "inside", "on top of")
_HEADINGS = ("robot", "task", "target", "goal", "query", "object")


def without_commands(tokens: Tokens) -> tuple[Tokens, list[Tokens]]:
    """The description, and the asides: what is done first or next, with what, and for whom."""
    first_step, tokens = _from_main_verb(_corrected(tokens))
    start = _opening(tokens)
    said = {word.text for word in tokens[:start]}
    recipient, tokens = _without_recipient(tokens[start:], said)
    tokens, gripper = _without_gripper(tokens)
    tokens, next_step = _without_next_step(tokens, said)
    asides = (first_step, recipient, gripper, next_step)
    return _as_description(tokens, said), [one for one in asides if _says_something(one)]


def _says_something(aside: Tokens) -> bool:
    """ "To the sink" does, and "hey Spot" does not."""
    if aside and aside[0].text in lexicon.CONJUNCTIONS:
        return any(_is_content(word) or word.kind is Kind.VERB for word in aside)
    leads = (Kind.DETERMINER, Kind.PREPOSITION)
    return any(a.kind in leads and _is_content(b) for a, b in pairwise(aside))


def _is_content(word: Token) -> bool:
    return word.kind in IN_A_GROUP and word.text not in lexicon.NO_NOUNS | {"pick"}


def _noun_in(tokens: Tokens) -> Token:
    return next((word for word in tokens if word.kind in (*NOUNS, Kind.IT)), EDGE)


def _corrected(tokens: Tokens) -> Tokens:
    """Of "the left cup, no wait, the right one", only the noun outlasts the correction."""
    for at in range(len(tokens) - 2, 1, -1):
        if tokens[at].text in lexicon.CORRECTIONS and tokens[at - 1].text == ",":
            before, after = tokens[_opening(tokens) : at], tokens[at + 1 :]
            if tokens[at].kind is not Kind.FILLER or any(word.relation for word in before):
                break
            if _noun_in(after).kind is Kind.ONE:
                return [_noun_in(before), tokens[at - 1], *after]
            if _noun_in(after).kind in (Kind.NOUN, Kind.NAME):
                return after
    return tokens


def _from_main_verb(tokens: Tokens) -> tuple[Tokens, Tokens]:
    """Parts "go to the table and" from "pick up the cup"."""
    at = next((n for n in range(len(tokens)) if _is_main_verb(tokens, n)), 0)
    before, command = tokens[:at], tokens[at:]
    setting, described = before[_opening(before) :], command[_opening(command) :]
    if not (setting and described):
        return ([], command) if at else ([], tokens)
    first = setting[0]
    is_place = first.kind in (Kind.NOT, Kind.OF, Kind.PLACE) or first.relation is not None
    is_place &= first.relation is not Relation.WITH and any(map(_is_content, setting))
    is_about_it = _noun_in(setting).text == _noun_in(described).text
    if is_place or is_about_it and any(word.kind is Kind.IS for word in before):
        return [], [*setting, *described]  # "On the top shelf, find the jar".
    while before[-1].kind in _SAY_NOTHING and before[1:]:
        before = before[:-1]
    return before, command


def _is_main_verb(tokens: Tokens, at: int) -> bool:
    """It begins a clause, and asks for a thing by its noun."""
    if tokens[at].text not in lexicon.FETCHING or tokens[at].kind is Kind.NAME:
        return False
    rest = tokens[at:]
    if not (start := _opening(rest)) or _noun_in(rest[start:]).kind not in (Kind.NOUN, Kind.NAME):
        return False
    if any(word.kind is Kind.IS for word in rest[:start]):  # "The thing to pick is the cup".
        return False
    for word in reversed(tokens[:at]):
        if word.kind in (Kind.AND, Kind.STOP):
            return word.text != "or"
        is_modal = word.text in ("to", "like", "try", "help", "go", "want", "need")
        if not (is_modal or word.kind in (Kind.FILLER, Kind.SPEAKER, Kind.IS, Kind.NUMBER)):
            return tokens[0].text in ("use", "using")
    return True


def _opening(tokens: Tokens) -> int:
    """How many words come before the noun group in "robot, could you please wipe the left cup"."""
    return next((n for n in range(len(tokens)) if not _opens(tokens, n)), len(tokens))


def _opens(tokens: Tokens, at: int) -> bool:
    word, following = tokens[at], [*tokens[at + 1 : at + 8], EDGE]
    before = next((one for one in tokens[:at][::-1] if one.kind is not Kind.FILLER), EDGE)
    after = next(one for one in following if one.kind is not Kind.FILLER)
    if word.text in ("for", "at", "to", "toward", "towards") and before != EDGE:
        return before.kind not in (Kind.AND, Kind.STOP, Kind.IS, Kind.THAT)
    if {f"{before.text} {word.text}", f"{word.text} {after.text}"} & lexicon.PHRASAL_VERBS:
        return word.text != "back" or after.kind not in NOUNS
    if word.text in ("have", "has"):
        return Kind.SPEAKER in (before.kind, after.kind) or before.text == "where"
    if word.kind is Kind.NOT:  # "Isn't there a mug?", "I can't find my mug".
        sought = ("find", "see", "seen") if before.kind is Kind.SPEAKER else ()
        return any(one.text in ("there", "you", *sought) for one in following[:2])
    if word.kind not in (Kind.NOUN, Kind.VERB):
        return word.kind in _SAY_NOTHING
    is_led = after.kind in (Kind.DETERMINER, Kind.ALL) or after.text in ("both", "me", "us")
    if word.text in lexicon.COMMANDS:
        objects = (Kind.PREPOSITION, Kind.NUMBER, Kind.THING, Kind.NAME, Kind.THAT, *QUALITIES)
        has_particle = following[0].kind is Kind.FILLER or after.text == ","
        return is_led or has_particle or after.kind in objects or word.text in lexicon.NO_NOUNS
    is_heading = word.text in _HEADINGS and after.text == ","
    return is_led or is_heading or before.kind is Kind.SPEAKER and before.text not in ("me", "us")


def _without_recipient(tokens: Tokens, said: set[str]) -> tuple[Tokens, Tokens]:
    """The man of "give the man the bottle"."""
    if said & lexicon.GIVING:
        for at, (word, after) in enumerate(pairwise(tokens[:5]), 1):
            if lexicon.singular(word.text) in lexicon.PEOPLE and after.kind is Kind.DETERMINER:
                return tokens[:at], tokens[at:]
    return [], tokens


def _without_gripper(tokens: Tokens) -> tuple[Tokens, Tokens]:
    """ "With your left hand" says nothing of the thing."""
    for at, (word, after) in enumerate(pairwise(tokens[1:]), 1):
        noun = _noun_in(tokens[at + 1 :])
        is_own = noun.text == "gripper" or after.text == "your" and noun.text in ("hand", "arm")
        if word.text in ("with", "using") and is_own:
            end = tokens.index(noun, at) + 1
            return tokens[:at] + tokens[end:], tokens[at:end]
    return tokens, []


def _without_next_step(tokens: Tokens, said: set[str]) -> tuple[Tokens, Tokens]:
    ends = [n for n in range(1, len(tokens)) if _is_next_step(tokens, n)][:1]
    if not (ends := ends or _destinations(tokens, said)[-1:]):
        return tokens, []
    stop = next((n for n in range(ends[0], len(tokens)) if tokens[n].kind is Kind.STOP), None)
    return tokens[: ends[0]] + (tokens[stop:] if stop else []), tokens[ends[0] : stop]


def _is_next_step(tokens: Tokens, at: int) -> bool:
    """At the verb of "and put it in the sink"."""
    before, word, after = tokens[at - 1], tokens[at], [*tokens[at + 1 : at + 2], EDGE][0]
    if word.text in lexicon.CONJUNCTIONS:
        return word.kind is Kind.FILLER
    if word.text in ("so", "because"):
        return after.kind in (Kind.SPEAKER, Kind.IT, Kind.THAT)
    is_verb = word.kind in (Kind.NOUN, Kind.VERB) and after.text in ("it", "them")
    return is_verb and before.kind in (Kind.AND, Kind.STOP, Kind.FILLER)


def _destinations(tokens: Tokens, said: set[str]) -> list[int]:
    """Where the words may begin that are not so yet, as in "put the cup in the sink"."""
    is_placing = bool(said & lexicon.PLACING) and not said & {"away", "out", "down", "did"}
    if not (is_placing or said & lexicon.MOVING and not said & set(_TOWARDS)):
        return []
    beside = (Relation.NEAR, Relation.ABOVE, Relation.BELOW, Relation.BEHIND, Relation.FRONT)
    sure = _TOWARDS + _ON_OR_IN * is_placing
    return [n for n, word in enumerate(tokens) if n and word.text in sure] or [
        n for n, word in enumerate(tokens) if n and word.relation in (*beside, Relation.BETWEEN)
    ]


def _as_description(tokens: Tokens, said: set[str]) -> Tokens:
    """Some questions and commands need other words, or another order, to name their subject."""
    while tokens and tokens[-1].kind is Kind.STOP:
        tokens = tokens[:-1]
    if not tokens:
        return tokens
    first, last, texts = tokens[0], tokens[-1], [word.text for word in tokens]
    if (
        said & {"search", "check", "scan", "query"} and "for" in texts[1:-1]
    ):  # "Search the table for".
        at = texts.index("for", 1)
        return [*tokens[at + 1 :], tokens[at]._replace(relation=Relation.ON), *tokens[:at]]
    # "What is the man holding?"
    if "what" in said and last.relation and first.kind is Kind.DETERMINER:
        return [first._replace(kind=Kind.THING, text="thing"), *tokens]
    if first.kind is Kind.NOT:  # In "skip the first and take the second", the list ends at "and".
        pairs = zip(tokens, [*texts[1:], ""], strict=True)
        return [
            word._replace(text=",") if word.text == "and" and after in lexicon.FETCHING else word
            for word, after in pairs
        ]
    if (noun := _noun_in(tokens)).text in ("row", "line", "group", "set"):
        return _without_group(tokens, tokens.index(noun))
    if first.text in ("of", "among") and len({w.text for w in tokens if w.kind is Kind.NOUN}) < 2:
        return [first._replace(kind=Kind.ONE, text="one"), *tokens]  # "Which of the cups".
    if last.text == "left" and first.text in ("any", "how many") and "the" not in texts:
        return tokens[:-1]
    is_counted = any(word.kind is Kind.ORDINAL for word in tokens) and "from" not in texts
    is_particle = said & (lexicon.PLACING | {"pick", "lift", "take", "bring"})
    if last.text in ("down", "up") and is_counted and not is_particle:  # "The third drawer down".
        start = "top" if last.text == "down" else "bottom"
        return [*tokens[:-1], last._replace(kind=Kind.PLACE, text=start)]
    return tokens


def _without_group(tokens: Tokens, at: int) -> Tokens:
    """ "A row of five cups" are five cups, and "the last in the row of cups" is one of them."""
    if tokens[at + 2 :] and tokens[at + 1].kind is Kind.OF:
        if at > 2 and tokens[at - 2].text == "in":
            return tokens[: at - 2] + tokens[at + 1 :]
        if at < 2 and tokens[at + 2].kind is Kind.NUMBER:
            return tokens[at + 2 :]
    return tokens
