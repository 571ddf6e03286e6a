"""What the evaluator asks of an image, or of the world."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from yoro_ros.answer import Detection
from yoro_ros.language.lexicon import HARD_TO_SEE
from yoro_ros.language.reading import Claim, Measure, Phrase, Reading
from yoro_ros.reasoning.weights import Cues, Weights

AS_GOOD = 0.8
"""The share of the best score from which another object fits a description too."""

_ORDINALS = ("second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
MAX_RIVALS = len(_ORDINALS) + 2


class Things(NamedTuple):
    """The N objects that a reading may mean, and at least one."""

    keys: np.ndarray
    """What the scene knows each by: its box in an image, or its row in a map."""
    named: np.ndarray
    """The chance that each has the subject's name."""
    labels: Sequence[str]
    described: np.ndarray | None = None
    """The chance that each is what the whole sentence describes, if the encoder has read it."""

    @property
    def likely(self) -> np.ndarray:
        return self.named if self.described is None else np.maximum(self.named, self.described)


class Landmarks(NamedTuple):
    things: Things
    scores: np.ndarray
    """The chance that each is the one that is meant."""


class Scene(Protocol):
    threshold: float
    weights: Weights
    is_exact: bool
    """Its geometry is measured, so a relation holds or not, and a thing is there or not."""

    def things(self, reading: Reading) -> Things: ...

    def attribute_cues(self, name: Phrase, attribute: tuple[str, ...], things: Things) -> Cues:
        """Without any, it is taken on trust."""

    def compound_cues(self, halves: tuple[str, str], things: Things) -> Cues:
        """Likewise."""

    def support(self, claim: Claim, things: Things, landmarks: Sequence[Landmarks]) -> np.ndarray:
        """For each, the score of the best landmark that lies as the claim says."""

    def is_whole(self, things: Things, real: np.ndarray) -> np.ndarray | bool:
        """False for what lies in or around a more real one: its part, or a group of them."""

    def can_see(self, claim: Claim, landmarks: Sequence[Landmarks]) -> bool:
        """Whether it counts against a claim that no landmark bears it out."""

    def measured(
        self, measure: Measure, things: Things, real: np.ndarray, landmarks: Landmarks | None
    ) -> np.ndarray:
        """What an order sorts them by, in shares of a view. A gap is that to the `landmarks`."""

    def distinct(self, keys: np.ndarray) -> np.ndarray:
        """Of keys that are best first, the index of each object's first."""

    def hints(self, keys: np.ndarray) -> list[str]:
        """For each of some rivals, the words that tell it from the others."""

    def detections(
        self, keys: np.ndarray, scores: np.ndarray, labels: Sequence[str]
    ) -> list[Detection]: ...


def hints_by_order(values: np.ndarray, first: str, last: str) -> list[str]:
    """`first` and `last` are words such as "leftmost", for the lowest value and the highest."""
    between = (f"{ordinal} {first}" for ordinal in _ORDINALS[: len(values) - 2])
    words = [first, *between, last]
    return [f"the {words[rank]} one" for rank in values.argsort().argsort()]


def is_hard_to_see(claim: Claim) -> bool:
    names = (one.any_of[0] for one in claim.landmarks)
    return any(one.is_landmark and one.name.split()[-1] in HARD_TO_SEE for one in names)
