"""The one sample type that every dataset becomes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from yoro_ros.answer import Box

Span = tuple[int, int]
EXAMPLE = "example"
"""The `kind` of a row whose text is a name that the user gave to boxes."""


@dataclass(frozen=True, slots=True)
class Sample:
    """A query about an image, with its answer. Boxes are (x0, y0, x1, y1) in the image's pixels."""

    image: Path
    text: str
    box: Box | None  # None: the thing is not there
    spans: tuple[Span, ...] = ()  # [start, end) characters of the head phrase
    dataset: str = ""
    split: str = ""
    kind: str = ""  # what singles the object out, such as "spatial"
    others: tuple[Box, ...] = ()  # further boxes that are equally right
    category: str = ""
    labelled_by: str = ""  # the model that wrote the row; empty for people's labels
    line: int = field(default=0, compare=False)  # in its manifest, from 1
    every: bool = False  # all of `boxes` are asked for, not any one of them

    @classmethod
    def of(cls, image: Path, text: str, boxes: Sequence[Box], **fields: Any) -> "Sample":
        """`boxes` are all the right answers, and none where the thing is absent."""
        return cls(image, text, boxes[0] if boxes else None, others=tuple(boxes[1:]), **fields)

    @classmethod
    def of_all(cls, image: Path, name: str, boxes: Sequence[Box], **fields: Any) -> "Sample":
        """A row that says where all things of this name are, or that there is none."""
        spans = ((0, len(name)),)
        return cls.of(image, name, boxes, spans=spans, category=name, every=True, **fields)

    @property
    def boxes(self) -> tuple[Box, ...]:
        return () if self.box is None else (self.box, *self.others)
