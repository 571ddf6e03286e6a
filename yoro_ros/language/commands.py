"""Telling the words that describe a thing from those that say what to do with it."""

from yoro_ros.language import lexicon
from yoro_ros.language.lexicon import Kind
from yoro_ros.language.tokens import EDGE, NOUNS, Token

_SAY_NOTHING = (Kind.FILLER, Kind.SPEAKER, Kind.IS, Kind.THAT, Kind.IT, Kind.AND, Kind.STOP)
_DESTINATIONS = ("in", "into", "on", "onto", "to", "inside", "on top of")


def without_commands(tokens: list[Token]) -> tuple[list[Token], list[Token]]:
    """The description, and the words for where the thing is to go or what is done next."""
    start = next((n for n in range(len(tokens)) if not _opens(tokens, n)), len(tokens))
    is_placing = any(word.text in lexicon.PLACING for word in tokens[:start])
    tokens = tokens[start:]
    ends = [n for n in range(1, len(tokens)) if _is_next_step(tokens, n)][:1]
    if is_placing and not ends:
        ends = [n for n, word in enumerate(tokens) if n and word.text in _DESTINATIONS][-1:]
    if not ends:
        return tokens, []
    stops = [n for n in range(ends[0], len(tokens)) if tokens[n].kind is Kind.STOP]
    stop = stops[0] if stops else len(tokens)
    step = tokens[ends[0] : stop]
    return tokens[: ends[0]] + tokens[stop:], step if any(w.kind in NOUNS for w in step[1:]) else []


def _opens(tokens: list[Token], at: int) -> bool:
    """True of all before the noun group in "robot, could you please wipe the left cup"."""
    word, before = tokens[at], tokens[at - 1] if at else EDGE
    after = next((one for one in tokens[at + 1 :] if one.kind is not Kind.FILLER), EDGE)
    if word.text in ("for", "at", "to") and before.kind in (Kind.NOUN, Kind.VERB):
        return True
    if word.kind not in (Kind.NOUN, Kind.VERB):
        return word.kind in _SAY_NOTHING
    is_led = after.kind in (Kind.DETERMINER, Kind.ALL) or after.text in ("both", "me", "us")
    if word.text in lexicon.COMMANDS:
        objects = (Kind.PREPOSITION, Kind.NUMBER, Kind.THING, Kind.NAME, Kind.THAT)
        return is_led or after.kind in objects or word.text in lexicon.NO_NOUNS
    is_addressed = word.text == "robot" and after.text == ","
    return is_led or is_addressed or before.kind is Kind.SPEAKER and before.text not in ("me", "us")


def _is_next_step(tokens: list[Token], at: int) -> bool:
    """At the verb of "and put it in the sink"."""
    before, word, after = tokens[at - 1], tokens[at], [*tokens[at + 1 : at + 2], EDGE][0]
    is_verb = word.kind in (Kind.NOUN, Kind.VERB) and after.text in ("it", "them")
    return is_verb and before.kind in (Kind.AND, Kind.STOP, Kind.FILLER)
