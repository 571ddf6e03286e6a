"""One object's track: how much it is believed in, and where it has been."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from yoro_ros.answer import Detection
from yoro_ros.pipeline.flow import Appearance, Picture, carry, is_in_view
from yoro_ros.pipeline.place import Place

MEMORY_SECONDS = 1.5
"""An object that is lost for longer, and has no place, is a new one when it returns."""
HISTORY = 64
"""How many frames late the model's answer may come."""

_GIVEN_UP = 0.6  # Of the threshold: the least belief.
_RISE = 0.6  # How far a look moves the belief towards a higher score,
_FALL = 0.3  # towards a lower one,
_MISS = 0.5  # and towards 0 if it misses the object.
_HIDDEN_SECONDS = 0.3  # For which a box is published although nothing in it looks like its object.
_SAME_SIZE = 0.15  # By a larger change of its sides, a box shows a part, and its middle misleads.


class Moment(NamedTuple):
    """One frame, as the tracks know it."""

    arrived: float
    time: float
    """Seconds by the stamps, without their jumps."""
    picture: Picture
    pan: np.ndarray
    """How far the scene has moved in the picture since the first frame."""


class Candidate(NamedTuple):
    detection: Detection
    box: np.ndarray
    """In the picture's pixels, as all of a track's boxes are."""
    appearance: Appearance
    is_strong: bool
    """It reaches the threshold. Only such a one starts a track."""


class Track:
    def __init__(self, query: str, id: str, first: Candidate, then: Moment) -> None:
        self.query, self.id = query, id
        self.detection = first.detection
        """The last one that reached the threshold."""
        self.belief = first.detection.score
        """Its scores, smoothed. At 0 it is lost."""
        self.appearance = first.appearance
        self.unobstructed = first.appearance
        """From the last time that nothing overlapped it, as what passes lends it its colours."""
        self.trail: deque[tuple[float, np.ndarray]] = deque(maxlen=HISTORY)
        """Its box in each recent frame, by arrival."""
        self.carried_to = self.detected = then
        self.lost_at = -math.inf
        self.alike_at = then.time
        """When its box last held something that looked like it."""
        self.patience = _HIDDEN_SECONDS
        self.is_instance, self.was_missed = True, False
        self.is_small, self.cheap_score = False, 0.0
        """It is small if a cheap pass does not find it."""
        self.is_changing = False
        """It looked different from one detection to the next."""
        self.place: Place | None = None
        self._detected_box = self._whole_box = first.box
        self._whole_at, self._velocity = then.time, np.zeros(4)

    def is_lost(self, then: Moment) -> bool:
        return self.alike_at < min(then.time, self.carried_to.time) or not self.belief

    def is_recent(self, now: float) -> bool:
        """It is believed in, or was lost a moment ago."""
        return bool(self.belief) or now - self.lost_at <= MEMORY_SECONDS

    def box_at(self, arrived: float) -> np.ndarray:
        earlier = (box for when, box in reversed(self.trail) if when <= arrived)
        return next(earlier, self.trail[0][1])

    def expected(self, then: Moment) -> list[np.ndarray]:
        """Its box by the flow, if it has stood still in the scene, and if it has kept its speed."""
        carried, (x, y) = self.box_at(then.arrived), (then.pan - self.detected.pan).tolist()
        is_followed = self.carried_to.time >= then.time and not self.is_lost(then)
        coasted = self._whole_box + self._velocity * (then.time - self._whole_at)
        return [carried, self._detected_box + (x, y, x, y), carried if is_followed else coasted]

    def weigh(self, seen: Candidate, threshold: float, is_cheap: bool, now: float) -> None:
        score = seen.detection.score
        if seen.is_strong:
            self.detection, self.is_small = seen.detection, self.cheap_score < threshold
        elif is_cheap and self.is_small or not self.belief:
            self.lost_at = now  # Too weak to publish, but enough to keep its id.
            return
        weight = (_RISE if score > self.belief else _FALL) if self.belief else 1.0
        belief = max(self.belief + weight * (score - self.belief), 1e-6)
        self._believe(belief, 0 if seen.is_strong else threshold, now)

    def miss(self, then: Moment, threshold: float, now: float) -> None:
        self._believe((1 - _MISS) * self.belief * (self.alike_at >= then.time), threshold, now)
        self.was_missed = True

    def anchor(self, seen: Candidate, then: Moment, now: float) -> None:
        """Start its trail anew where the model saw it."""
        is_new = not self.trail
        self.is_changing = not (is_new or self.appearance.is_like(seen.appearance))
        # If neither its pixels nor its colours can vouch for it, only the model's next look can.
        is_elusive = now > then.time and (is_new or self.is_changing)
        is_elusive = is_elusive and not seen.appearance.is_distinct
        self.patience = _HIDDEN_SECONDS + 2 * (now - then.time) * is_elusive
        self.appearance, self._detected_box, self.was_missed = seen.appearance, seen.box, False
        self.carried_to, self.detected, self.alike_at = then, then, then.time
        while self.trail and self.trail[-1][0] >= then.arrived:
            self.trail.pop()
        self.trail.append((then.arrived, seen.box))
        self._measure_speed(seen.box, then.time)

    def published(self, box: Sequence[float]) -> Detection:
        return replace(self.detection, box=(box[0], box[1], box[2], box[3]), id=self.id)

    def _believe(self, belief: float, threshold: float, now: float) -> None:
        self.lost_at = now if self.belief else self.lost_at
        self.belief = belief if belief >= _GIVEN_UP * threshold else 0.0

    def _measure_speed(self, box: np.ndarray, time: float) -> None:
        (x0, y0, x1, y1), (left, top, right, bottom) = box.tolist(), self._whole_box.tolist()
        growth = max(abs((x1 - x0) / (right - left) - 1), abs((y1 - y0) / (bottom - top) - 1))
        if (seconds := time - self._whole_at) > MEMORY_SECONDS:
            self._whole_box, self._whole_at, self._velocity = box, time, np.zeros(4)
        elif seconds > 0 and growth < _SAME_SIZE:
            x, y = (x0 + x1 - left - right) / 2 / seconds, (y0 + y1 - top - bottom) / 2 / seconds
            self._whole_box, self._whole_at = box, time
            self._velocity = (self._velocity + (x, y, x, y)) / 2


def carry_tracks(tracks: Sequence[Track], before: Moment, after: Moment) -> None:
    boxes, looks = [one.trail[-1][1] for one in tracks], [one.appearance for one in tracks]
    if is_moving := after.picture is not before.picture:
        boxes = carry(boxes, looks, before.picture, after.picture, after.pan - before.pan)
    for track, box, look in zip(tracks, boxes, looks, strict=True):
        track.trail.append((after.arrived, box))
        track.carried_to = after
        if not is_in_view(box, after.picture):
            track.alike_at = -math.inf
        elif look.is_in(after.picture, box) if is_moving else track.alike_at == before.time:
            track.alike_at = after.time
