"""What the tagger says of each word: its role, and the group that it is in.

A group is a thing with the words that relate it to the group above, so "the cup on the red tray"
is [the cup [on the red tray]]. Each word has its group's depth, and may be the first of its group.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from yoro_ros.language.lexicon import NUMBERS, ORDERS
from yoro_ros.language.tokens import Token


class Role(Enum):
    """The tagger's file depends on their order."""

    FILLER = auto()  # Of a description, but with nothing to check: "the", "that is".
    ACTION = auto()  # Of no description: "could you fetch".
    STEP = auto()  # What is to be done first or next, and with what.
    DESTINATION = auto()  # Or the recipient.
    NOUN = auto()
    ONE = auto()  # It stands for a noun that is said elsewhere, or picks one "of" several.
    THING = auto()  # "Anything", "object".
    SPACE = auto()  # A place with nothing in it: "a free spot".
    ADJECTIVE = auto()
    ATTRIBUTE = auto()
    ORDER = auto()
    RANK = auto()
    COUNT = auto()
    ALL = auto()
    DOING = auto()  # "Jumping".
    AND = auto()
    NOT = auto()
    SAME = auto()  # "Except".
    AVOID = auto()  # What follows is to be left alone.
    FROM = auto()  # An order is counted from what follows.
    WITHOUT = auto()
    OFF = auto()
    # The rest are the `Relation`s of the same names.
    NEAR = auto()
    LEFT = auto()
    RIGHT = auto()
    ABOVE = auto()
    BELOW = auto()
    BEHIND = auto()
    FRONT = auto()
    BETWEEN = auto()
    ON = auto()
    AT = auto()
    WITH = auto()
    PART = auto()
    APART = auto()


NOUNS = (Role.NOUN, Role.ONE, Role.THING)
QUALIFYING = (Role.ADJECTIVE, Role.ATTRIBUTE, Role.ORDER, Role.RANK, Role.COUNT)
DENYING = (Role.NOT, Role.SAME, Role.AVOID, Role.WITHOUT, Role.OFF)


class Tag(NamedTuple):
    role: Role
    depth: int = 0
    begins: bool = False
    chance: float = 1.0
    """That the role and the depth are right."""


class Word(NamedTuple):
    text: str
    role: Role
    chance: float
    at: int
    """How many words come before it, hyphens apart."""
    token: Token


@dataclass(eq=False)
class Group:
    words: list[Word] = field(default_factory=list)
    groups: list["Group"] = field(default_factory=list)

    def of(self, *roles: Role) -> list[Word]:
        return [word for word in self.words if word.role in roles]

    def has(self, *texts: str) -> bool:
        return any(word.text in texts for word in self.words)

    @property
    def nouns(self) -> list[Word]:
        """Its name: of the runs of nouns in it, the one that the tagger is surest of."""
        runs: list[list[Word]] = []
        qualities = {word.at for word in self.of(Role.ATTRIBUTE, Role.ADJECTIVE)}
        for word in self.of(Role.NOUN):
            last = runs[-1][-1] if runs else None
            if last and (last.text == "of" or set(range(last.at + 1, word.at)) <= qualities):
                runs[-1].append(word)
            elif word.text not in ("of", "a", "the"):
                runs.append([word])
        return max(runs, key=lambda run: round(max(word.chance for word in run), 1), default=[])

    def walk(self) -> Iterator[Word]:
        """Its own words, and then those of the groups within it."""
        yield from self.words
        for group in self.groups:
            yield from group.walk()


def grouped(tokens: list[Token], tags: list[Tag]) -> Group:
    """The whole query, which has a group for its subject, or for each thing that it lists."""
    path, at = [Group()], 0
    for token, tag in zip(tokens, tags, strict=True):
        if tag.begins:
            del path[tag.depth + 1 :]
        while len(path) < tag.depth + 2:
            path[-1].groups.append(Group())
            path.append(path[-1].groups[-1])
        if token.text != "-":
            path[tag.depth + 1].words.append(
                Word(token.text, _role(token, tag), tag.chance, at, token)
            )
            at += 1
    return path[0]


def _role(token: Token, tag: Tag) -> Role:
    """The tagger's, unless the word's form rules that out."""
    if tag.role is Role.FILLER and NUMBERS.get(token.text, 0) > 1:
        return Role.COUNT
    is_no_order = tag.role is Role.ORDER and not (
        token.text in ORDERS or token.text.endswith("est")
    )
    is_code = tag.role is Role.ADJECTIVE and token.text[0].isalpha() and token.text[-1].isdigit()
    return Role.NOUN if is_no_order or is_code else tag.role


def typed(words: list[Word]) -> str:
    """As the query has them, from the first to the last."""
    tokens = [word.token for word in words]
    return tokens[0].query[min(one.start for one in tokens) : max(one.end for one in tokens)]
