"""The one result type."""

from dataclasses import dataclass, field

Box = tuple[float, float, float, float]
"""(x0, y0, x1, y1) in pixels."""


@dataclass(frozen=True)
class Candidate:
    """Another box that the query might mean."""

    box: Box
    score: float


@dataclass(frozen=True)
class Answer:
    """Where a query's object is. `box` is the best guess even when `found` is false."""

    query: str
    box: Box
    score: float
    found: bool
    alternatives: tuple[Candidate, ...] = field(default=(), repr=False)
    """The runners-up, best first. A tracker uses them to stay on one of several look-alikes."""
