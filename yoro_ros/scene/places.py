"""Where each tracked object was last seen, in a frame that does not move with the camera."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from yoro_ros.scene.answer import Answer, Box
from yoro_ros.scene.boxes import area, clip
from yoro_ros.scene.camera_model import CameraModel
from yoro_ros.scene.images import Size
from yoro_ros.scene.tracking import MEMORY_SECONDS, Expectation
from yoro_ros.scene.transform import Transform

MAX_PLACES = 256
_MOSTLY = 0.7  # Of an object's box, that must be in the image before it can be missed there.


class Presence(str, Enum):
    SEEN = "seen"
    OUT_OF_VIEW = "out_of_view"
    MISSING = "missing"
    """The camera has been looking at its place, and it is not found there."""


@dataclass(frozen=True, eq=False)
class Place:
    answer: Answer
    """With its id, and its location in the fixed frame."""
    sides: np.ndarray
    """Of its box, in pixels from a metre away."""
    seen_at: float
    excused_at: float
    """When it was last seen, or could not have been."""
    is_cut_off: bool
    presence: Presence = Presence.SEEN

    @property
    def position(self) -> np.ndarray:
        assert self.answer.location
        return np.array(self.answer.location.position)

    def box(self, to_camera: Transform, camera: CameraModel) -> Box | None:
        """It may reach beyond the image."""
        point = to_camera(self.position)
        if (pixel := camera.pixel(point)) is None:
            return None
        return tuple((pixel + np.outer((-0.5, 0.5), self.sides / point[2])).ravel().tolist())


class Places:
    """One thread may note what was seen while another asks what to expect."""

    def __init__(self) -> None:
        self._places: dict[str, Place] = {}
        self._optics: tuple[CameraModel, Size] | None = None
        self._lock = threading.Lock()

    def keep(self, ids: set[str]) -> None:
        with self._lock:
            self._places = {id: place for id, place in self._places.items() if id in ids}

    def expect(self, to_camera: Transform | None) -> dict[str, Expectation]:
        """For each track with a place. Without a transform, they are only kept."""
        with self._lock:
            places, optics = self._places, self._optics
        if to_camera is None or optics is None:
            return dict.fromkeys(places, Expectation(None, -math.inf))
        expected = {}
        for id, place in places.items():
            box = clip(place.box(to_camera, optics[0]) or (0, 0, 0, 0), *optics[1])
            expected[id] = Expectation(box if area(box) else None, place.seen_at)
        return expected

    def note(
        self,
        detections: Sequence[Answer],
        time: float,
        memory: float,
        to_camera: Transform,
        optics: tuple[CameraModel, Size],
    ) -> list[Place]:
        """Take in a frame's detections, and return every place of the last `memory` seconds."""
        detected = {one.id for one in detections}
        with self._lock:
            places = {}
            for id, place in self._places.items():
                if id in detected:
                    places[id] = replace(place, excused_at=time, presence=Presence.SEEN)
                elif 0 <= time - place.seen_at <= memory:
                    places[id] = _unseen(place, time, to_camera, *optics)
            for one in (one for one in detections if one.id and one.location):
                places[one.id] = _seen(one, places.pop(one.id, None), time, to_camera, optics[1])
            self._places, self._optics = dict(list(places.items())[-MAX_PLACES:]), optics
            return list(self._places.values())


def _seen(one: Answer, last: Place | None, time: float, to_camera: Transform, size: Size) -> Place:
    assert one.location
    low, high = np.reshape(one.box, (2, 2))
    sides = (high - low) * to_camera(one.location.position)[2]
    is_cut_off = bool((low < 2).any() or (high > np.subtract(size, 2)).any())
    place = Place(replace(one, mask=None, points=None), sides, time, time, is_cut_off)
    # As the camera turns away, the middle of what still shows is not the object's.
    if last and is_cut_off and not last.is_cut_off and last.answer.location:
        has_moved = np.linalg.norm(place.position - last.position) > max(last.answer.location.size)
        return place if has_moved else replace(last, seen_at=time)
    return place


def _unseen(
    place: Place, time: float, to_camera: Transform, camera: CameraModel, size: Size
) -> Place:
    box = place.box(to_camera, camera)
    if box and area(clip(box, *size)) >= _MOSTLY * area(box):
        is_overdue = time - place.excused_at > MEMORY_SECONDS
        return replace(place, presence=Presence.MISSING) if is_overdue else place
    if place.presence is Presence.MISSING:  # Looking away does not bring it back.
        return place
    return replace(place, excused_at=time, presence=Presence.OUT_OF_VIEW)
