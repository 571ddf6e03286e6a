"""What a planner gets back from an ask."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from std_msgs.msg import Header

from yoro_ros.answer import Box, Location, Points, Vector
from yoro_ros.options import COULD_NOT_LOOK_SCORE
from yoro_ros.ros.messages import box_of, location_of, matrix_of, points_of

CURES = {
    "not_ready": "the node is loading its model or is inactive; wait and ask again, or activate it",
    "no_image": "the node gets no usable images; start the camera, or set image_topic",
    "no_depth": "the node has no usable depth there; set depth_topic, or look from elsewhere",
    "no_transform": "tf has no transform to the target frame; publish it, or name another frame",
    "canceled": "somebody canceled the search; ask again",
    "invalid": "the question is empty, too long or past another limit; ask for less",
    "busy": "the node could not get to it in time; ask less, or give it a longer time-out",
    "error": "the node failed on this question; ask again, and restart it if that goes on",
    "no_map": "the node keeps no map; set its parameter map to a file",
    "timeout": "the node did not reply in time; give it a longer time-out",
}
"""For each reason, what to say where the node knows nothing more exact."""


class Outcome(Enum):
    FOUND = "found"
    NOT_THERE = "not_there"
    COULD_NOT_LOOK = "could_not_look"


@dataclass(frozen=True)
class Result:
    query: str
    outcome: Outcome
    score: float = COULD_NOT_LOOK_SCORE
    reason: str = ""
    """Why it could not look: one of the node's reasons, or the client's `no_node` or `timeout`."""
    box: Box | None = None
    """In pixels. It is also there when only the depth was missing."""
    location: Location | None = None
    """In metres in `frame_id`, if it was asked for."""
    header: Header | None = None
    """That of the image which was looked at."""
    frame_id: str = ""
    instances: tuple["Result", ...] = field(default=(), repr=False)
    """Each object found, best first. The other fields are the first one's."""
    ambiguous: bool = False
    unconfirmed: tuple[str, ...] = ()
    """If the thing is seen but not there as described: the parts that could not be confirmed."""
    label: str = ""
    """The name that it matched."""
    id: str = ""
    """The map's for the object, or that of a standing query's track on it, if there is one."""
    mask: np.ndarray | None = field(default=None, repr=False, compare=False)
    points: Points | None = field(default=None, repr=False, compare=False)

    last_seen: float | None = None
    """From the map: the stamp, in seconds, of the last view that showed it."""
    status: str = ""
    """From the map: seen, out_of_view, hidden, missing or gone."""
    gone: tuple["Result", ...] = field(default=(), repr=False)
    """From the map: what fitted the query until its place was seen to be empty."""
    message: str = ""
    """For people: the cause of the `reason` and its cure, or what is `elsewhere`."""
    jpeg: bytes = field(default=b"", repr=False)
    """Of `picture`."""
    looked_for: str = ""
    """What the node took the query to mean: "red cup", for "bring me the red cup"."""
    rivals: tuple["Result", ...] = field(default=(), repr=False)
    """If it is `ambiguous`: all that fit, each with a `hint` that tells it from the others."""
    hint: str = ""
    elsewhere: tuple["Result", ...] = field(default=(), repr=False)
    """Objects of the map that are meant, or fit as well, but are gone or not in the picture."""
    best_guess: "Result | None" = field(default=None, repr=False)
    """If it is not there: the object that came nearest."""
    seen_from: np.ndarray | None = field(default=None, repr=False, compare=False)
    """From the map: 4 x 4, the pose of the camera's optical frame at its best view."""
    goal: PoseStamped | None = field(default=None, repr=False)
    """Of `approach`."""
    robot: PoseStamped | None = field(default=None, repr=False)
    """Where its base stood at the reply, if tf knows."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "message", self.message or CURES.get(self.reason, ""))

    @property
    def position(self) -> Vector | None:
        return self.location.position if self.location else None

    @property
    def size(self) -> Vector | None:
        return self.location.size if self.location else None

    @property
    def found(self) -> bool:
        return self.outcome is Outcome.FOUND

    @classmethod
    def from_answer(cls, answer: Any, header: Header) -> "Result":
        """From a `yoro_interfaces/Answer`."""
        return cls._of(answer, header, cls._from_instance)

    @classmethod
    def from_map_answer(cls, answer: Any, header: Header) -> "Result":
        convert = partial(cls.from_map_object, answer.query, header=header)
        gone = tuple(map(convert, answer.gone))
        return replace(cls._of(answer, header, convert), gone=gone, frame_id=header.frame_id)

    @classmethod
    def from_map_object(cls, query: str, one: Any, header: Header) -> "Result":
        position, size = ((v.x, v.y, v.z) for v in (one.position, one.size))
        found = cls(query, Outcome.FOUND, one.score, "", None, Location(position, size), header)
        last_seen = one.last_seen.sec + one.last_seen.nanosec / 1e9
        names = {"frame_id": header.frame_id, "label": one.label, "id": one.id, "hint": one.hint}
        found = replace(found, seen_from=matrix_of(one.seen_from))
        return replace(found, last_seen=last_seen, status=one.status, **names)

    @classmethod
    def _of(cls, answer: Any, header: Header, convert: Callable[[Any], "Result"]) -> "Result":
        outcomes = {
            answer.COULD_NOT_LOOK: Outcome.COULD_NOT_LOOK,
            answer.NOT_THERE: Outcome.NOT_THERE,
        }
        blank = cls(answer.query, Outcome.FOUND, answer.score)
        instances = tuple(map(convert, answer.instances))
        # They are in the map's frame, which a camera's reply does not name.
        world = header if hasattr(answer, "gone") else Header()
        return replace(
            instances[0] if instances else blank,
            outcome=outcomes.get(answer.outcome, Outcome.FOUND),
            reason=answer.reason,
            message=answer.message,
            looked_for=answer.label,
            header=header if answer.score >= 0 else None,
            instances=instances,
            ambiguous=answer.outcome == answer.AMBIGUOUS,
            unconfirmed=tuple(answer.unconfirmed),
            rivals=tuple(map(convert, answer.rivals)),
            elsewhere=tuple(
                cls.from_map_object(answer.query, one, world) for one in answer.elsewhere
            ),
            best_guess=next(map(convert, answer.best_guess), None),
        )

    @classmethod
    def _from_instance(cls, one: Any) -> "Result":
        mask = np.frombuffer(one.mask.data, np.uint8).reshape(one.mask.height, one.mask.width)
        best, solid = one.detection.results[0].hypothesis, not one.no_3d_reason and one.detection_3d
        return cls(
            best.class_id,
            Outcome.FOUND,
            best.score,
            box=box_of(one.detection),
            header=one.detection.header,
            location=location_of(solid) if solid else None,
            frame_id=solid.header.frame_id if solid else "",
            reason=one.no_3d_reason,
            label=one.label,
            hint=one.hint,
            id=one.detection.id,
            mask=mask > 0 if mask.size else None,
            points=points_of(one.points) if one.points.width else None,
        )
