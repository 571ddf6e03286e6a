"""What is known about the objects in one image."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yoro_ros.answer import Box
from yoro_ros.image.colours import COLOURS
from yoro_ros.labelling.vocabulary import Noun

# Each probe is a set of rival phrases, which the detector scores at every patch.
PROBES = {
    "person": ("man", "woman", "boy", "girl", "child", "baby"),
    "colour": COLOURS,
    "top": ("shirt", "jacket", "sweater", "hoodie", "suit", "dress", "tank top", "jersey"),
    "bottom": ("pants", "jeans", "shorts", "skirt"),
    "pattern": ("plain shirt", "striped shirt", "plaid shirt"),
    "hair": ("dark hair", "blond hair", "gray hair"),
}


class DetectorOutput(NamedTuple):
    """The detector's view of one image: P patches, V nouns."""

    boxes: NDArray[np.float32]  # [P, 4] corners, as fractions of the image
    nouns: NDArray[np.int64]  # [P, 3] each patch's likeliest nouns, best first
    scores: NDArray[np.float32]  # [P, 3]
    probes: dict[str, NDArray[np.float32]]  # [P, phrases] logits
    best: NDArray[np.float32]  # [V] each noun's highest score anywhere


class Fact(NamedTuple):
    """An attribute, such as ("colour", "red") or ("top", "red", "jacket")."""

    slot: str
    value: str
    item: str = ""  # only for wording: a red jacket might well be called a red shirt

    @property
    def key(self) -> tuple[str, str]:
        return self.slot, self.value


@dataclass(eq=False)
class SceneObject:
    """One object. A query uses what is sure of it, and rules out what is possible of others."""

    noun: Noun
    box: Box  # fractions of the image
    score: float = 1.0
    sure: bool = True  # a doubtful detection is never a target, but can make a query ambiguous
    given: bool = False  # the box is the user's
    patch: int | None = None
    owner: "SceneObject | None" = None  # what it is a part of, or who wears it
    lightness: float = 0.5
    words: dict[str, float] = field(default_factory=dict)  # its sure names, and how usual each is
    possible_words: set[str] = field(default_factory=set)
    facts: list[Fact] = field(default_factory=list)
    possible_facts: set[tuple[str, str]] = field(default_factory=set)
    false_facts: set[tuple[str, str]] = field(default_factory=set)
    links: list[tuple[str, "SceneObject"]] = field(default_factory=list)  # (relation, landmark)
    possible_links: dict[str, list["SceneObject"]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        x0, y0, x1, y1 = self.box
        self.width, self.height = x1 - x0, y1 - y0
        self.x, self.y = (x0 + x1) / 2, (y0 + y1) / 2
        self.area = self.width * self.height
        self.role = self.noun.role
        self.name_as(self.noun)

    def name_as(self, noun: Noun, weight: float = 1.0) -> None:
        for rank, name in enumerate(noun.names):
            self.call(name, weight * (0.4 / rank if rank else 1))
        for name in noun.hypernyms:
            self.call(name, weight * (0.5 if len(noun.names) == len(noun.hypernyms) else 0.1))

    def call(self, word: str, weight: float) -> None:
        self.words.setdefault(word, weight)
        self.possible_words.add(word)

    def learn(self, fact: Fact) -> None:
        self.facts.append(fact)
        self.possible_facts.add(fact.key)

    def share_inside(self, other: "SceneObject") -> float:
        """How much of this box lies in the other's."""
        a, b = self.box, other.box
        width, height = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
        return width * height / self.area if width > 0 and height > 0 else 0.0
