"""How to look, and why the pipeline could not. The node's clients share these."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from yoro_ros.answer import Box
from yoro_ros.errors import InputError
from yoro_ros.language.queries import check_threshold

MAX_QUERIES = 64
"""Standing at one time, or in one question."""
MAX_INSTANCES = 100
MAX_STEADY_FRAMES = 100
COULD_NOT_LOOK_SCORE = -1.0
MAX_OUTLINED = 100
"""Objects with a mask or points, in one question."""


class Reason(str, Enum):
    NOT_READY = "not_ready"
    NO_IMAGE = "no_image"
    NO_DEPTH = "no_depth"
    NO_TRANSFORM = "no_transform"
    INVALID = "invalid"
    BUSY = "busy"
    ERROR = "error"
    CANCELED = "canceled"
    NO_MAP = "no_map"


@dataclass(frozen=True)
class Options:
    threshold: float | None = None
    """None: the model's own."""
    max_instances: int = 0
    """For each query. 0: as many as it means."""
    thorough: bool = False
    region: Box | None = None
    in_3d: bool = False
    target_frame: str = ""
    """Of 3D results. Empty: the camera's."""
    masks: bool = False
    points: bool = False
    oriented: bool = False
    """Wherever there is depth, make a mask, for an oriented box."""
    rotation: int = 0

    @property
    def outlines(self) -> bool:
        return self.masks or self.points

    def check(self, queries: int) -> None:
        if queries > MAX_QUERIES:
            raise InputError(f"there are over {MAX_QUERIES} queries; send fewer at a time")
        if self.threshold is not None:
            check_threshold(self.threshold)
        if self.max_instances not in range(MAX_INSTANCES + 1):
            raise InputError(f"max_instances must be a whole number from 0 to {MAX_INSTANCES}")
        if self.outlines and queries * self.max_instances > MAX_OUTLINED:
            raise InputError(f"a call can outline {MAX_OUTLINED} objects; lower max_instances")
        if self.region is not None:
            x0, y0, x1, y1 = self.region if len(self.region) == 4 else (math.nan,) * 4
            if not (0 <= x0 < x1 < 2**31 and 0 <= y0 < y1 < 2**31):
                raise InputError(
                    "a region is (x0, y0, x1, y1) in pixels, with a width and a height"
                )
        check_frame_name(self.target_frame)


@dataclass(frozen=True)
class LookOptions:
    """How a `Grounder` looks at one image. Boxes are in the image's pixels."""

    thorough: bool = False
    """A second model checks the likeliest objects. On a GPU, `auto` has it do so in any case."""
    threshold: float | None = None
    """None: the grounder's own."""
    region: Box | None = None
    """The only part of the image to look at."""
    rotation: int = 0
    """The clockwise turn, in degrees, that makes the image upright."""
    focus: Box | None = None
    """About where a small target is. A further pass then looks closely there."""
    distance: Callable[[Box], float | None] | None = None
    """The metres to the object in a box, where known. It decides "the nearest"."""
    presets: tuple[str, ...] = ()
    """One launch of just these passes, as a stream wants it."""
    deadline: float = math.inf
    """On the steady clock. A closer look that would not end in time is left out."""
    clip: bool = True
    """Without it, a box may reach beyond the image, as the paper's metric wants it."""
    lap: Callable[[str], None] | None = None
    """For benchmarks: it is called with the name of each step as that ends."""
    on_features: Callable[[Any], None] | None = None
    """For a map: it gets the patches' features from each launch over the whole upright region."""
    named: Mapping[str, str] = field(default_factory=dict)
    """From a map: the id of each object that has a name."""
    identify: Callable[[Any, Sequence[str]], Any] | None = None
    """From a map: given an image's things and some ids, [ids, things] says which is which."""
    faint: Any = ()
    """From a map: the looks of the objects that only a question has found."""

    @property
    def is_hurried(self) -> bool:
        """A stream does not wait for a remembered object's new views, but studies one each time."""
        return bool(self.presets)


def check_frame_name(name: str) -> None:
    if len(name) > 255 or not name.isprintable():
        raise InputError(f"{name!r:.60} is no frame's name; give one such as base_link")
