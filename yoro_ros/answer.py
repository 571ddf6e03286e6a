"""The results: an `Answer` for each query, and a `Detection` for each object."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `import yoro_ros` works without NumPy, so that a command can name the cure.
    import numpy as np

Box = tuple[float, float, float, float]
"""(x0, y0, x1, y1) in pixels."""
Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]
"""(x, y, z, w)."""


@dataclass(frozen=True)
class Location:
    """A box in metres, by default in the camera's optical frame: x right, y down, z forward."""

    position: Vector
    """The middle of the visible surface or, for an oriented box, of the object."""
    size: Vector
    """Width, height and the visible surface's depth. An oriented box's: length, width, height."""
    orientation: Quaternion = field(default=(0.0, 0.0, 0.0, 1.0), repr=False)
    covariance: tuple[float, ...] = field(default=(), repr=False)
    """6 x 6, row by row: of the object's middle, then of its rotation about the frame's axes."""


@dataclass(frozen=True, eq=False)
class Points:
    """An object's visible surface."""

    xyz: "np.ndarray"
    """[N, 3] metres, in the frame of its `Location`."""
    rgb: "np.ndarray"
    """[N, 3] uint8."""


@dataclass(frozen=True)
class Detection:
    """One object. Each stage that learns more of it returns a copy with that field set."""

    box: Box
    score: float
    label: str = ""
    """The name that it matched: "mug", for the query "mug, magazine, chair"."""
    id: str = field(default="", repr=False)
    """The map's for it, or its track's."""
    location: Location | None = field(default=None, repr=False)
    mask: "np.ndarray | None" = field(default=None, repr=False, compare=False)
    """H x W bool."""
    points: Points | None = field(default=None, repr=False, compare=False)
    last_seen: float | None = field(default=None, repr=False)
    """In a map: the stamp, in seconds, of the last view that showed it. `box` is from that view."""
    status: str = field(default="", repr=False)
    """In a map: seen, out_of_view, hidden, missing or gone."""
    seen_from: "np.ndarray | None" = field(default=None, repr=False, compare=False)
    """In a map: 4 x 4, from the camera's optical frame to the world, at its best view."""
    hint: str = field(default="", repr=False)
    """Of a rival: the words that tell it from the others, such as "the one on the left"."""

    @property
    def position(self) -> Vector | None:
        return self.location.position if self.location else None

    @property
    def size(self) -> Vector | None:
        return self.location.size if self.location else None


@dataclass(frozen=True)
class Answer:
    """One query's outcome. `box` is the best guess even when `found` is false."""

    query: str
    box: Box
    score: float
    found: bool
    alternatives: tuple[Detection, ...] = field(default=(), repr=False)
    """The other objects that the query might mean, best first, however low they score."""
    instances: tuple[Detection, ...] = field(default=(), repr=False)
    """Every distinct object that the query means, best first. Empty exactly when not found."""
    every: bool = field(default=False, repr=False)
    """The query asks for each instance, as "all the cups" does, and not for one."""
    ambiguous: bool = field(default=False, repr=False)
    """The query asks for one thing, and another fits it as well."""
    unconfirmed: tuple[str, ...] = field(default=(), repr=False)
    """If the thing is seen: the parts of the sentence that could not be confirmed.

    A found thing has some too where words could not be checked, such as "on the wall".
    """
    problem: str = field(default="", repr=False)
    """Why the query could not be read, if it could not."""
    count: int = field(default=0, repr=False)
    """The 2 of "the two cups". It is 0 for "all the cups"."""
    label: str = field(default="", repr=False)
    """What was looked for: "red cup", for "robot, bring me the red cup"."""
    rivals: tuple[Detection, ...] = field(default=(), repr=False)
    """If several fit where one is asked for: all of them, best first, each with a `hint`."""
    elsewhere: tuple[Detection, ...] = field(default=(), repr=False)
    """Objects of a map that are meant, or fit as well, but are gone or not in this picture."""

    def __post_init__(self) -> None:
        instances = self.instances or (Detection(self.box, self.score),)
        object.__setattr__(self, "instances", instances if self.found else ())
        object.__setattr__(self, "ambiguous", self.ambiguous and self.found)
        object.__setattr__(self, "rivals", self.rivals if self.ambiguous else ())

    @property
    def best_guess(self) -> Detection | None:
        """If nothing is found: the object that came nearest, if any did."""
        same = (one for one in self.alternatives if (one.box, one.score) == (self.box, self.score))
        guess = next(same, Detection(self.box, self.score, self.label))
        return None if self.found or self.score <= 0 else guess

    @property
    def message(self) -> str:
        """For people: why it could not be read, or what is `elsewhere`."""
        for one in self.elsewhere[:1]:
            state = "in view" if one.status == "seen" else one.status.replace("_", " ")
            meant = f"{one.label} {one.id} is {state}"
            if self.found:
                return f"{meant}; what was found may be a look-alike"
            return (
                f"{meant}, but these words did not find it; ask by its id"
                if state == "in view"
                else meant
            )
        return self.problem

    @property
    def candidates(self) -> tuple[Detection, ...]:
        """The best guess and its alternatives."""
        return (*(self.instances[:1] or [Detection(self.box, self.score)]), *self.alternatives)

    def with_instances(self, instances: Sequence[Detection]) -> "Answer":
        """Found exactly if there are any."""
        if not instances:
            return replace(self, found=False)
        box, score = instances[0].box, instances[0].score
        answer = replace(self, box=box, score=score, found=True, instances=tuple(instances))
        return answer if self.found else replace(answer, unconfirmed=())

    def without_ids(self) -> "Answer":
        return self.with_instances([replace(one, id="") for one in self.instances])

    def limited(self, most: int) -> "Answer":
        """With at most so many instances. 0 is as many as the query means."""
        meant = self.instances[: self.count or None]
        return replace(self, instances=meant[: most or (None if self.every else 1)])

    def changed(self, change: Callable[[Detection], Detection], lists: Sequence[str]) -> "Answer":
        """With each object changed, in the fields that `lists` names."""
        fields: dict = {name: tuple(map(change, getattr(self, name))) for name in lists}
        return replace(self, **fields)

    def mapped(self, move: Callable[[Box], Box]) -> "Answer":
        """With every box moved, as from a crop's pixels to the image's."""
        lists = ("instances", "alternatives", "rivals")
        moved = self.changed(lambda one: replace(one, box=move(one.box)), lists)
        return replace(moved, box=move(self.box))
