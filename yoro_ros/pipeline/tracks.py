"""`Tracks`: the one owner of an object's id, its carried box and its place in the world.

As in ByteTrack, a weak detection continues a track and never starts one. As in BoT-SORT, detections
are matched by motion and by appearance. Unlike in either, they come some frames late, so each is
matched where the track was then, and carried forward from there.
"""

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from yoro_ros.answer import Answer, Box, Detection
from yoro_ros.geometry.boxes import SAME_OBJECT_IOU, clip, intersection, iou, near_iou
from yoro_ros.geometry.camera_model import CameraModel
from yoro_ros.geometry.transform import Transform
from yoro_ros.ids import new_id
from yoro_ros.image.change import differs
from yoro_ros.image.images import size_of
from yoro_ros.pipeline.flow import Appearance, Picture, carry, is_in_view
from yoro_ros.pipeline.frame import Frame
from yoro_ros.pipeline.place import Place, Viewpoint, place_of

MEMORY_SECONDS = 1.5
"""An object that is lost for longer, and has no place, is a new one when it returns."""
LONGEST_CARRY_SECONDS = 10.0
MAX_PLACES = 256

_HISTORY, _CATCH_UP_STEPS = 64, 16
_MOST_CANDIDATES = 100
_WEAK, _GIVEN_UP = 0.3, 0.6  # Of the threshold: the least score that counts, and the least belief.
_RISE, _FALL, _MISS = 0.6, 0.3, 0.5  # How far a look moves the belief towards its score.
_LEAD = 0.15  # In belief, by which another object takes over a query that asks for one.
_HIDDEN_SECONDS = 0.3
_NEAR, _ALIKE, _VERY_ALIKE = 0.3, 0.55, 0.8
_LEAP = 2.5  # In its own sizes: so far may a lost object be known again by its colours.


class Detail(Enum):
    """How a pass compares with the others that feed the same tracks."""

    ONLY = auto()
    CHEAP = auto()
    """Another sees more, so what this one misses may still be there."""
    FULL = auto()
    """Another is cheaper, so what only this one finds is small."""


class _Moment(NamedTuple):
    arrived: float
    time: float
    picture: Picture


@dataclass(eq=False)
class _Track:
    query: str
    detection: Detection
    """The last one that reached the threshold, with the track's id."""
    appearance: Appearance
    belief: float
    """Its scores, smoothed. At 0 it is lost."""
    trail: deque[tuple[float, np.ndarray]] = field(default_factory=lambda: deque(maxlen=_HISTORY))
    """Its box in each recent frame, by arrival."""
    detected_at: float = -math.inf
    """The time of the frame in which the model last saw it."""
    lost_at: float = -math.inf
    alike_at: float = -math.inf
    """When its box last held something that looked like it."""
    patience: float = _HIDDEN_SECONDS
    is_instance: bool = True
    was_missed: bool = False
    is_small: bool = False
    """A cheap pass does not find it."""
    cheap_score: float = 0.0
    is_changing: bool = False
    """It looked different from one detection to the next."""
    place: Place | None = None
    unobstructed: Appearance | None = None
    """From the last time that nothing overlapped it. What passes in front lends it its colours."""

    def likeness(self, look: Appearance) -> float:
        return max(one.likeness(look) for one in (self.appearance, self.unobstructed) if one)

    def is_lost(self, then: _Moment) -> bool:
        return self.alike_at < then.time or not self.belief

    def box_at(self, arrived: float) -> np.ndarray:
        earlier = (box for when, box in reversed(self.trail) if when <= arrived)
        return next(earlier, self.trail[0][1])


class Tracks:
    """Give it a camera's frames in order, and the model's answers whenever they come."""

    def __init__(
        self, longest_gap: float = 5.0, known_id: Callable[[Frame, Box], str] = lambda *_: ""
    ) -> None:
        """A step of the stamps beyond `longest_gap` ends the tracks that have no place.

        `known_id` gives the id that a map has for the object in a box, if it has one.
        """
        self._known_id = known_id
        self._longest_gap = longest_gap
        self._tracks: list[_Track] = []
        self._history: deque[_Moment] = deque(maxlen=_HISTORY)
        self._frame: Frame | None = None
        self._looks: dict[str, tuple[float, Answer]] = {}
        self._chosen: dict[str, _Track] = {}
        self._world: tuple[str, CameraModel] | None = None

    def advance(self, frame: Frame) -> None:
        """Carry every box to a new frame."""
        last, picture = self._frame, frame.picture
        if last and frame.arrived <= last.arrived:
            return
        self._frame, step = frame, (frame.stamp_ns - last.stamp_ns) / 1e9 if last else 0.0
        if last and (step < 0 or (frame.size, frame.frame_id) != (last.size, last.frame_id)):
            self.keep(())
            self._history.clear()
        if not (last and self._history):
            return self._history.append(_Moment(frame.arrived, 0.0, picture))
        if step > self._longest_gap:
            self._tracks, self._looks = [one for one in self._tracks if one.place], {}
        before = self._history[-1]
        # A still scene keeps its picture, so that noise moves no box and slow motion adds up.
        picture = (
            picture if differs(picture.thumbnail, before.picture.thumbnail) else before.picture
        )
        now = _Moment(frame.arrived, before.time + (step or frame.arrived - last.arrived), picture)
        self._history.append(now)
        self._carry([one for one in self._tracks if self._is_recent(one)], before, now)

    def update(
        self,
        frame: Frame,
        answers: Sequence[Answer],
        threshold: float,
        detail: Detail = Detail.ONLY,
        is_sticky: bool = True,
    ) -> list[Answer]:
        """Take the model's answers for a frame, and return them with ids.

        Unless it `is_sticky`, a query that asks for one thing always goes to the best one.
        """
        if not (then := self._moment(frame)):
            return list(answers)
        updated: list[_Track] = []
        is_cheap, is_full = detail is Detail.CHEAP, detail is Detail.FULL
        for answer in answers:
            own = [one for one in self._tracks if one.query == answer.query]
            candidates = self._candidates(frame, answer.candidates, threshold)
            pairs = self._matches(frame, then, own, candidates, threshold)
            instances = {one.box for one in answer.instances}
            strong = [one.box for one, _, _ in candidates if one.score >= threshold]
            for index, (one, box, look) in enumerate(candidates):
                is_strong = answer.found and one.score >= threshold
                if is_strong and index not in pairs:
                    identified = replace(one, id=self._id_for(frame, one.box))
                    pairs[index] = _Track(answer.query, identified, look, one.score)
                    self._tracks.append(pairs[index])
                if track := pairs.get(index):
                    track.cheap_score = track.cheap_score if is_full else one.score
                    self._weigh(track, one, is_strong, threshold, is_cheap)
                    track.is_instance = one.box in instances if is_strong else track.is_instance
                    self._anchor(track, then, box, look)
                    if is_strong and np.count_nonzero(intersection(one.box, strong)) == 1:
                        track.unobstructed = look
            for track in (one for one in own if one not in pairs.values()):
                track.cheap_score = track.cheap_score if is_full else 0.0
                if not (is_cheap and track.is_small):
                    self._miss(track, then, threshold)
            if not is_sticky and 0 in pairs:
                self._chosen[answer.query] = pairs[0]
            self._looks[answer.query] = (then.time, answer)
            updated += pairs.values()
        self._catch_up(updated, then)
        self._tracks = [one for one in self._tracks if self._is_recent(one) or one.place]
        for answer in answers if is_sticky else ():
            self._choose(answer.query)
        return self.answers([one.query for one in answers], carried=False)

    def refresh(
        self, frame: Frame, id: str, detections: Sequence[Detection], threshold: float
    ) -> None:
        """Take a close-up of one track. Aimed at a false box it sees one, so it adds no belief."""
        own = [one for one in self._tracks if one.detection.id == id]
        if own and (then := self._moment(frame)):
            candidates = self._candidates(frame, detections, threshold)
            if matched := self._matches(frame, then, own, candidates, threshold):
                self._anchor(own[0], then, *candidates[min(matched)][1:])
                self._catch_up(own, then)
            else:
                self._miss(own[0], then, threshold)

    def knows(self, queries: Iterable[str]) -> bool:
        """Whether the model has looked for all of these lately. If not, no box says nothing."""
        looked = (self._looks[one][0] if one in self._looks else -math.inf for one in queries)
        return all(self._now - time < LONGEST_CARRY_SECONDS for time in looked)

    def answers(self, queries: Iterable[str], carried: bool = True) -> list[Answer]:
        """For the newest frame. Unless `carried`, only the boxes that the model found in it."""
        answers = []
        for query in queries:
            shown = [one for one in self._shown(query) if carried or one.detected_at == self._now]
            if self._looks[query][1].every:
                shown = [one for one in shown if one.is_instance]
            chosen = self._chosen.get(query)
            best = chosen if chosen in shown else max(shown, key=lambda t: t.belief, default=None)
            # Oldest first, so that a limit on their number leaves out the same ones each time.
            others = [one for one in shown if one is not best and one.is_instance]
            instances = [self._detection(one) for one in [best, *others] if one]
            answers.append(self._looks[query][1].with_instances(instances))
        return answers

    def identify(self, frame: Frame, answers: Sequence[Answer]) -> list[Answer]:
        """Give other answers' instances the ids of the tracks that are on the same objects."""

        def identified(query: str, one: Detection) -> Detection:
            box = np.multiply(one.box, self._scale(frame))
            same = [
                (track.query == query, overlap, track.detection.id)
                for track in self._tracks
                if track.belief
                and (overlap := float(iou(track.box_at(frame.arrived), box))) > SAME_OBJECT_IOU
            ]
            return replace(one, id=max(same)[-1] if same else "")

        return [
            a.with_instances([identified(a.query, one) for one in a.instances]) for a in answers
        ]

    def place(
        self,
        frame: Frame,
        detections: Sequence[Detection],
        target_frame: str,
        pose: Transform,
        camera: CameraModel,
        memory: float,
    ) -> list[Place]:
        """Take a frame's located detections, and return the places of the last `memory` seconds."""
        view = Viewpoint(pose.inverse, camera, frame.size, frame.stamp_ns / 1e9)
        detected = {one.id: one for one in detections}
        is_same_world = self._world is not None and self._world[0] == target_frame
        for track in self._tracks:
            last = track.place if is_same_world else None
            if one := detected.get(track.detection.id):
                track.place = place_of(track.query, one, last, view)
            else:
                is_kept = last is not None and 0 <= view.stamp - last.seen_at <= memory
                track.place = last.unseen(view) if last and is_kept else None
        self._world = (target_frame, camera)
        placed = sorted((-t.place.seen_at, n) for n, t in enumerate(self._tracks) if t.place)
        for _, index in placed[MAX_PLACES:]:
            self._tracks[index].place = None
        return [one.place for one in self._tracks if one.place]

    def keep(self, queries: Sequence[str]) -> None:
        """End the tracks of all other queries."""
        self._tracks = [one for one in self._tracks if one.query in queries]
        self._looks = {query: one for query, one in self._looks.items() if query in queries}
        self._chosen = {query: one for query, one in self._chosen.items() if query in queries}

    def forget_looks(self) -> None:
        """The model's answers so far no longer hold, though the objects keep their ids."""
        self._looks = {}

    def small(self) -> list[Detection]:
        """The objects that only a close look finds, the one that has gone unseen longest first."""
        small = (one for one in self._tracks if one.is_small and one.belief)
        return [self._detection(one) for one in sorted(small, key=lambda one: one.detected_at)]

    def chased(self) -> set[str]:
        """The queries whose objects change so fast that they need the model's every pass."""
        recent = (one for one in self._tracks if self._now - one.detected_at < MEMORY_SECONDS)
        return {one.query for one in recent if one.is_changing and not one.is_small}

    @property
    def is_unsettled(self) -> bool:
        """Whether a box is still published although the last look missed it."""
        return any(one.was_missed and one.belief and not one.is_small for one in self._tracks)

    @property
    def _now(self) -> float:
        return self._history[-1].time if self._history else 0.0

    def _id_for(self, frame: Frame, box: Box) -> str:
        id = self._known_id(frame, box)
        holders = [one for one in self._tracks if one.detection.id == id]
        if not id or any(one.belief for one in holders):
            return new_id()
        self._tracks = [one for one in self._tracks if one not in holders]
        return id

    def _moment(self, frame: Frame) -> _Moment | None:
        """None if the frame is from before the camera changed."""
        self.advance(frame)
        if known := [one for one in self._history if one.arrived == frame.arrived]:
            return known[0]
        oldest, picture = self._history[0], frame.picture
        if len(self._history) < _HISTORY or picture.rgb.shape != oldest.picture.rgb.shape:
            return None
        return _Moment(frame.arrived, oldest.time + frame.arrived - oldest.arrived, picture)

    def _scale(self, frame: Frame) -> np.ndarray:
        """From a frame's pixels to its picture's."""
        return np.tile(np.divide(size_of(frame.picture.rgb), frame.size), 2)

    def _candidates(
        self, frame: Frame, detections: Sequence[Detection], threshold: float
    ) -> list[tuple[Detection, np.ndarray, Appearance]]:
        """Those that count, each with its box in the picture."""
        some = [one for one in detections[:_MOST_CANDIDATES] if one.score >= _WEAK * threshold]
        boxes = [np.multiply(one.box, self._scale(frame)) for one in some]
        boxes = [np.concatenate([box[:2], np.maximum(box[2:], box[:2] + 0.01)]) for box in boxes]
        looks = [Appearance(frame.picture, box) for box in boxes]
        return list(zip(some, boxes, looks, strict=True))

    def _matches(
        self,
        frame: Frame,
        then: _Moment,
        tracks: Sequence[_Track],
        candidates: Sequence[tuple[Detection, np.ndarray, Appearance]],
        threshold: float,
    ) -> dict[int, _Track]:
        """For each candidate that has one, its track. Strong ones choose first, best pair first."""
        pairs = []
        for track in tracks:
            if (expected := self._expected(track, frame, then)) is None:
                continue
            is_lost = track.is_lost(then) and not track.place
            reach = _LEAP * math.sqrt(np.prod(expected[2:] - expected[:2]))
            for index, (one, box, look) in enumerate(candidates):
                near, alike = float(near_iou(expected, box)), track.likeness(look)
                leap = float(np.abs(box - expected).max())
                has_leapt = is_lost and alike > _VERY_ALIKE and leap < reach
                if has_leapt or (near >= _NEAR and alike >= _ALIKE):
                    merit = near + alike + one.score / 2 + bool(track.belief) / 4
                    pairs.append(((one.score >= threshold, merit), index, track))
        matches: dict[int, _Track] = {}
        for _, index, track in sorted(pairs, key=lambda pair: pair[0], reverse=True):
            if index not in matches and track not in matches.values():
                matches[index] = track
        return matches

    def _expected(self, track: _Track, frame: Frame, then: _Moment) -> np.ndarray | None:
        """Where its object should be. If the flow has lost it, its place in the world tells."""
        world = self._world if track.is_lost(then) else None
        if track.place and world and (pose := frame.geometry.pose(world[0], wait=False)):
            box = track.place.box(Viewpoint(pose.inverse, world[1], frame.size, 0))
            return None if box is None else np.multiply(box, self._scale(frame))
        return track.box_at(then.arrived) if self._is_recent(track) else None

    def _weigh(
        self, track: _Track, one: Detection, is_strong: bool, threshold: float, is_cheap: bool
    ) -> None:
        if is_strong:
            track.detection = replace(one, id=track.detection.id)
            track.is_small = track.cheap_score < threshold
        elif is_cheap and track.is_small or not track.belief:
            track.lost_at = self._now  # Too weak to publish, but enough to keep its id.
            return
        weight = (_RISE if one.score > track.belief else _FALL) if track.belief else 1.0
        belief = track.belief + weight * (one.score - track.belief)
        self._believe(track, max(belief, 1e-6), 0 if is_strong else threshold)

    def _miss(self, track: _Track, then: _Moment, threshold: float) -> None:
        belief = (1 - _MISS) * track.belief if track.alike_at >= then.time else 0.0
        self._believe(track, belief, threshold)
        track.was_missed = True

    def _believe(self, track: _Track, belief: float, threshold: float) -> None:
        track.lost_at = self._now if track.belief else track.lost_at
        track.belief = belief if belief >= _GIVEN_UP * threshold else 0.0

    def _anchor(self, track: _Track, then: _Moment, box: np.ndarray, look: Appearance) -> None:
        """Start its trail anew where the model saw it."""
        is_new = not track.trail
        track.is_changing = not (is_new or track.appearance.looks_the_same(then.picture, box))
        # If neither its pixels nor its colours can vouch for it, only the model's next look can.
        is_elusive = (is_new or track.is_changing) and not look.is_distinct
        track.patience = _HIDDEN_SECONDS + 2 * (self._now - then.time) * is_elusive
        track.appearance, track.was_missed = look, False
        track.detected_at = track.alike_at = then.time
        while track.trail and track.trail[-1][0] >= then.arrived:
            track.trail.pop()
        track.trail.append((then.arrived, box))

    def _catch_up(self, tracks: Sequence[_Track], then: _Moment) -> None:
        if since := [one for one in self._history if one.arrived > then.arrived]:
            way = [then, *since[:: -(len(since) // _CATCH_UP_STEPS + 1)][::-1]]
            for before, after in itertools.pairwise(way):
                self._carry(tracks, before, after)

    def _carry(self, tracks: Sequence[_Track], before: _Moment, after: _Moment) -> None:
        boxes = [one.trail[-1][1] for one in tracks]
        if is_moving := after.picture is not before.picture:
            boxes = carry(boxes, [one.appearance for one in tracks], before.picture, after.picture)
        for track, box in zip(tracks, boxes, strict=True):
            track.trail.append((after.arrived, box))
            if not is_in_view(box, after.picture):
                track.alike_at = -math.inf
            elif (
                track.appearance.is_in(after.picture, box)
                if is_moving
                else track.alike_at == before.time
            ):
                track.alike_at = after.time

    def _is_recent(self, track: _Track) -> bool:
        """It is believed in, or was lost a moment ago."""
        return bool(track.belief) or self._now - track.lost_at <= MEMORY_SECONDS

    def _shown(self, query: str) -> list[_Track]:
        own = (one for one in self._tracks if one.query == query and one.belief)
        return [one for one in own if self._now - one.alike_at <= one.patience]

    def _choose(self, query: str) -> None:
        if shown := self._shown(query):
            held = self._chosen.get(query)
            self._chosen[query] = max(shown, key=lambda one: one.belief + _LEAD * (one is held))

    def _detection(self, track: _Track) -> Detection:
        assert self._frame
        box = np.round(track.trail[-1][1] / self._scale(self._frame), 3).tolist()
        return replace(track.detection, box=clip(box, *self._frame.size))
