"""What a query asks for."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import NamedTuple


class Phrase(NamedTuple):
    """Words for the model to ground."""

    text: str
    name: str
    """What the thing is, and not where."""
    is_name: bool = False
    """It is a noun with its adjectives, which fits any number of instances alike."""
    is_remembered: bool = False
    """It is the name of an object that was shown, and is looked for by its views."""
    is_landmark: bool = False
    """It only places another thing, so it is read off the patches, without the encoder."""
    is_id: bool = False
    """Its text is the id of a map's object, and means that very one."""

    @property
    def is_shown(self) -> bool:
        """It means an object that was seen before, and its words are not looked for."""
        return self.is_remembered or self.is_id


class Measure(Enum):
    ACROSS = "across"
    DOWN = "down"
    SIZE = "size"
    HEIGHT = "height"
    WIDTH = "width"
    DISTANCE = "distance"
    OFF_CENTRE = "off centre"
    GAP = "from the landmark of the claim whose relation is APART"


class Relation(Enum):
    NEAR = "near"
    LEFT = "left of"
    RIGHT = "right of"
    ABOVE = "above"
    BELOW = "below"
    BEHIND = "behind"
    FRONT = "in front of"
    BETWEEN = "between"
    ON = "on or in"
    AT = "touching"
    WITH = "having, holding or wearing"
    HEAD = "having on its head"
    PART = "part of"
    APART = "at some distance from"
    SAME = "the same object as"


@dataclass(frozen=True)
class Order:
    """The instance at `rank`, from 1, when all are sorted by a measure."""

    measure: Measure
    descending: bool = False
    rank: int = 1
    negated: bool = False
    """All but that one."""
    loose: bool = False
    """Words such as "top" name a region as often as an extreme, so they only sway the choice."""


@dataclass(frozen=True)
class Claim:
    """One thing that is said of the subject. With no attribute or relation, it is unread."""

    words: str
    """As the query has them."""
    attribute: tuple[str, ...] = ()
    """Any one of these, which are rivals of each other."""
    relation: Relation | None = None
    landmarks: tuple["Reading", ...] = ()
    """Two for `BETWEEN`, and otherwise one."""
    negated: bool = False

    def __hash__(self) -> int:
        return hash(self.words)  # Each frame looks claims up, and their landmarks are slow to hash.


@dataclass(frozen=True)
class Reading:
    """Of a whole query, or of a landmark in it."""

    any_of: tuple[Phrase, ...] = ()
    """The subject's names, without its attributes."""
    claims: tuple[Claim, ...] = ()
    orders: tuple[Order, ...] = ()
    every: bool = False
    """Several instances are wanted, not one."""
    contents: bool = False
    """It asks what things lie so, whatever they are: "what is on the table?"."""
    count: int = 1
    """There must be so many."""
    selector: str = ""
    """The words for the orders and the count."""
    label: str = ""
    """The name with its attributes, which is a query by itself: "red cup"."""
    compound: tuple[str, str] | None = None
    """The two halves of a name such as "cat bowl"."""
    sentence: Phrase | None = None
    """As much of it as the encoder can take, which has learned what people mean by such words."""
    listed: tuple["Reading", ...] = ()
    """The query is a list of these, and says nothing else."""
    single: bool = False
    """Only the best counts, as the model was not calibrated to say what else fits."""
    problem: str = ""
    """Why the query cannot be read."""

    def __hash__(self) -> int:
        return hash((self.any_of, self.claims, self.label))

    def walk(self) -> Iterator["Reading"]:
        """Itself, and every reading within it."""
        yield self
        for part in (*self.listed, *(one for claim in self.claims for one in claim.landmarks)):
            yield from part.walk()

    @cached_property
    def phrases(self) -> tuple[Phrase, ...]:
        """All that the model must ground for it."""
        each = (phrase for one in self.walk() for phrase in (*one.any_of, one.sentence) if phrase)
        return tuple(dict.fromkeys(each))

    def ids(self, named: Mapping[str, str]) -> dict[Phrase, str]:
        """Of the map's objects that it speaks of, by their ids or by their names in `named`."""
        ours = (one for one in self.phrases if one.is_id or one.is_remembered and one.text in named)
        return {one: named.get(one.text, one.text) for one in ours}

    @cached_property
    def unread(self) -> tuple[str, ...]:
        """The words that nothing can check."""
        claims = (claim for one in self.walk() for claim in one.claims)
        return tuple(dict.fromkeys(c.words for c in claims if not c.attribute and not c.relation))

    @cached_property
    def is_inspected(self) -> bool:
        """It has an attribute or a compound, which is checked on the image's features."""
        return any(one.compound or any(c.attribute for c in one.claims) for one in self.walk())

    @property
    def compares(self) -> bool:
        """It is plural or ordered, so one instance that is missed changes the answer."""
        return self.every or self.count > 1 or any(one.orders for one in self.listed or [self])

    @cached_property
    def needs_depth(self) -> bool:
        """Whether measured depth can change the answer."""
        by_depth = (Relation.BEHIND, Relation.FRONT, Relation.ON, Measure.DISTANCE)
        return any(
            any(claim.relation in by_depth for claim in one.claims)
            or any(order.measure in by_depth for order in one.orders)
            for one in self.walk()
        )
