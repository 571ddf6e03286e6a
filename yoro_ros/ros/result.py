"""What a planner gets back from an ask."""

from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any

import numpy as np
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection3D

from yoro_ros.answer import Box, Location, Points, Vector
from yoro_ros.options import COULD_NOT_LOOK_SCORE
from yoro_ros.ros.messages import box_of, location_of, points_of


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
    """That of the standing query's track that is on the same object, if there is one."""
    mask: np.ndarray | None = field(default=None, repr=False, compare=False)
    points: Points | None = field(default=None, repr=False, compare=False)

    last_seen: float | None = None
    """From the map: the stamp, in seconds, of the last view that showed it."""
    status: str = ""
    """From the map: seen, out_of_view, hidden, missing or gone."""
    gone: tuple["Result", ...] = field(default=(), repr=False)
    """From the map: what fitted the query until its place was seen to be empty."""
    message: str = ""
    """For people, if the node says more than its `reason`."""
    jpeg: bytes = field(default=b"", repr=False)
    """Of `picture`."""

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
    def from_entries(cls, flat: Detection2D, solid: Detection3D | None) -> "Result":
        best, *why = (result.hypothesis for result in flat.results)
        query, score, header = best.class_id, best.score, flat.header
        if why:
            return cls(query, Outcome.COULD_NOT_LOOK, reason=why[0].class_id)
        if flat.bbox.size_x <= 0:
            return cls(query, Outcome.NOT_THERE, score, header=header)
        if solid is not None and len(solid.results) > 1:
            reason = solid.results[1].hypothesis.class_id
            return cls(query, Outcome.COULD_NOT_LOOK, score, reason, box_of(flat), header=header)
        found = cls(query, Outcome.FOUND, score, "", box_of(flat), None, header)
        if solid is None:
            return found
        return replace(found, location=location_of(solid), frame_id=solid.header.frame_id)

    @classmethod
    def from_answer(cls, answer: Any, header: Header) -> "Result":
        """From a `yoro_interfaces/Answer`."""
        return cls._of(answer, header, tuple(map(cls._from_instance, answer.instances)))

    @classmethod
    def from_map_answer(cls, answer: Any, header: Header) -> "Result":
        instances, gone = (
            tuple(cls.from_map_object(answer.query, one, header) for one in some)
            for some in (answer.instances, answer.gone)
        )
        return replace(cls._of(answer, header, instances), gone=gone, frame_id=header.frame_id)

    @classmethod
    def from_map_object(cls, query: str, one: Any, header: Header) -> "Result":
        position, size = ((v.x, v.y, v.z) for v in (one.position, one.size))
        found = cls(query, Outcome.FOUND, one.score, "", None, Location(position, size), header)
        last_seen = one.last_seen.sec + one.last_seen.nanosec / 1e9
        names = {"frame_id": header.frame_id, "label": one.label, "id": one.id}
        return replace(found, last_seen=last_seen, status=one.status, **names)

    @classmethod
    def _of(cls, answer: Any, header: Header, instances: tuple["Result", ...]) -> "Result":
        outcomes = {
            answer.COULD_NOT_LOOK: Outcome.COULD_NOT_LOOK,
            answer.NOT_THERE: Outcome.NOT_THERE,
        }
        blank = cls(answer.query, Outcome.FOUND, answer.score)
        return replace(
            instances[0] if instances else blank,
            outcome=outcomes.get(answer.outcome, Outcome.FOUND),
            reason=answer.reason,
            header=header if answer.score >= 0 else None,
            instances=instances,
            ambiguous=answer.outcome == answer.AMBIGUOUS,
            unconfirmed=tuple(answer.unconfirmed),
        )

    @classmethod
    def _from_instance(cls, one: Any) -> "Result":
        mask = np.frombuffer(one.mask.data, np.uint8).reshape(one.mask.height, one.mask.width)
        return replace(
            cls.from_entries(one.detection, None if one.no_3d_reason else one.detection_3d),
            reason=one.no_3d_reason,
            label=one.label,
            id=one.detection.id,
            mask=mask > 0 if mask.size else None,
            points=points_of(one.points) if one.points.width else None,
        )
