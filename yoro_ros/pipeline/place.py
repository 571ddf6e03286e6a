"""Where a tracked object was last seen, in a frame that does not move with the camera."""

from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple

import numpy as np

from yoro_ros.answer import Box, Detection
from yoro_ros.geometry.boxes import area, clip
from yoro_ros.geometry.camera_model import CameraModel
from yoro_ros.geometry.transform import Transform
from yoro_ros.image.images import Size

_MOSTLY = 0.7  # Of an object's box, that must be in the image before it can be missed there.
_MISSING_SECONDS = 1.0


class Presence(str, Enum):
    SEEN = "seen"
    OUT_OF_VIEW = "out_of_view"
    MISSING = "missing"
    """The camera has been looking at its place, and it is not found there."""


class Viewpoint(NamedTuple):
    """Of one frame."""

    to_camera: Transform
    camera: CameraModel
    size: Size
    stamp: float


@dataclass(frozen=True, eq=False)
class Place:
    query: str
    detection: Detection
    """With its id, and its location in the fixed frame."""
    position: np.ndarray
    sides: np.ndarray
    """Of its box, in pixels from a metre away."""
    seen_at: float
    excused_at: float
    """When it was last seen, or could not have been."""
    is_cut_off: bool
    presence: Presence = Presence.SEEN

    def box(self, view: Viewpoint) -> Box | None:
        """It may reach beyond the image."""
        point = view.to_camera(self.position)
        if np.isnan(pixel := view.camera.pixels(point[None])[0]).any():
            return None
        return tuple((pixel + np.outer((-0.5, 0.5), self.sides / point[2])).ravel().tolist())

    def unseen(self, view: Viewpoint) -> "Place":
        box = self.box(view)
        if box and area(clip(box, *view.size)) >= _MOSTLY * area(box):
            is_overdue = view.stamp - self.excused_at > _MISSING_SECONDS
            return replace(self, presence=Presence.MISSING) if is_overdue else self
        if self.presence is Presence.MISSING:  # Looking away does not bring it back.
            return self
        return replace(self, excused_at=view.stamp, presence=Presence.OUT_OF_VIEW)


def place_of(query: str, one: Detection, last: Place | None, view: Viewpoint) -> Place | None:
    """For an object that is detected in this frame. Without depth, its last place stands."""
    last = last and replace(last, excused_at=view.stamp, presence=Presence.SEEN)
    if not one.location:
        return last
    position, (low, high) = np.array(one.location.position), np.reshape(one.box, (2, 2))
    is_cut_off = bool((low < 2).any() or (high > np.subtract(view.size, 2)).any())
    # As the camera turns away, the middle of what still shows is not the object's.
    known = last.detection.location if last and is_cut_off and not last.is_cut_off else None
    if last and known and np.linalg.norm(position - last.position) <= max(known.size):
        return replace(last, seen_at=view.stamp)
    sides, bare = (high - low) * view.to_camera(position)[2], replace(one, mask=None, points=None)
    return Place(query, bare, position, sides, view.stamp, view.stamp, is_cut_off)
