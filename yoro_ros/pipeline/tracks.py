"""`Tracks`: the one owner of an object's id, its carried box and its place in the world.

As in ByteTrack, a weak detection continues a track and never starts one. Unlike there, detections
may come some frames late, so each is matched where the track was then, and carried forward from
there. A box is carried only when it is needed, so a model that sees every frame spares the flow.
"""

import itertools
import math
from collections import deque
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from enum import Enum, auto

import numpy as np

from yoro_ros.answer import Answer, Box, Detection
from yoro_ros.geometry.boxes import SAME_OBJECT_IOU, intersection, iou
from yoro_ros.geometry.camera_model import CameraModel
from yoro_ros.geometry.transform import Transform
from yoro_ros.ids import new_id
from yoro_ros.image.change import differs
from yoro_ros.image.images import size_of
from yoro_ros.pipeline.flow import appearances
from yoro_ros.pipeline.frame import Frame
from yoro_ros.pipeline.matching import matches
from yoro_ros.pipeline.place import Place, Viewpoint, place_of
from yoro_ros.pipeline.track import HISTORY, MEMORY_SECONDS, Candidate, Moment, Track, carry_tracks

LONGEST_CARRY_SECONDS = 10.0
MAX_PLACES = 256

_CATCH_UP_STEPS = 16  # In which a box is carried over any number of frames.
_MOST_CANDIDATES = 100
_WEAK = 0.3  # Of the threshold: the least score that counts.
_LEAD = 0.15  # In belief, by which another object takes over a query that asks for one.


class Detail(Enum):
    """How a pass compares with the others that feed the same tracks."""

    ONLY = auto()
    CHEAP = auto()
    """Another sees more, so what this one misses may still be there."""
    FULL = auto()
    """Another is cheaper, so what only this one finds is small."""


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
        self._tracks: list[Track] = []
        self._history: deque[Moment] = deque(maxlen=HISTORY)
        self._frame: Frame | None = None
        self._looks: dict[str, tuple[float, Answer]] = {}
        self._chosen: dict[str, Track] = {}
        self._world: tuple[str, CameraModel] | None = None

    def advance(self, frame: Frame) -> None:
        """Take note of a new frame."""
        last, picture = self._frame, frame.picture
        if last and frame.arrived <= last.arrived:
            return
        self._frame, step = frame, (frame.stamp_ns - last.stamp_ns) / 1e9 if last else 0.0
        if last and (step < 0 or (frame.size, frame.frame_id) != (last.size, last.frame_id)):
            self.keep(())
            self._history.clear()
        if not (last and self._history):
            return self._history.append(Moment(frame.arrived, 0.0, picture, np.zeros(2)))
        if step > self._longest_gap:
            self._tracks, self._looks = [one for one in self._tracks if one.place], {}
        before = self._history[-1]
        # A still scene keeps its picture, so that noise moves no box and slow motion adds up.
        if not differs(picture.thumbnail, before.picture.thumbnail):
            picture = before.picture
        time = before.time + (step or frame.arrived - last.arrived)
        pan = before.pan + picture.pan_since(
            before.picture, [one.trail[-1][1] for one in self._tracks]
        )
        self._history.append(Moment(frame.arrived, time, picture, pan))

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
        for answer in answers:
            best = self._update(frame, then, answer, threshold, detail)
            self._looks[answer.query] = (then.time, answer)
            if best and not is_sticky:
                self._chosen[answer.query] = best
        self._tracks = [one for one in self._tracks if one.is_recent(self._now) or one.place]
        self._catch_up()
        for answer in answers if is_sticky else ():
            self._choose(answer.query)
        return self.answers([one.query for one in answers], carried=False)

    def refresh(
        self, frame: Frame, id: str, detections: Sequence[Detection], threshold: float
    ) -> None:
        """Take a close-up of one track. Aimed at a false box it sees one, so it adds no belief."""
        own = [one for one in self._tracks if one.id == id]
        if own and (then := self._moment(frame)):
            candidates = self._candidates(frame, detections, threshold, is_found=True)
            if matched := self._matches(frame, then, own, candidates):
                own[0].anchor(candidates[min(matched)], then, self._now)
            else:
                own[0].miss(then, threshold, self._now)

    def knows(self, queries: Iterable[str]) -> bool:
        """Whether the model has looked for all of these lately. If not, no box says nothing."""
        looked = (self._looks[one][0] if one in self._looks else -math.inf for one in queries)
        return all(self._now - time < LONGEST_CARRY_SECONDS for time in looked)

    def answers(self, queries: Iterable[str], carried: bool = True) -> list[Answer]:
        """For the newest frame. Unless `carried`, only the boxes that the model found in it."""
        self._catch_up()
        answers = []
        for query in queries:
            shown = [one for one in self._shown(query) if carried or one.detected.time == self._now]
            if self._looks[query][1].every:
                shown = [one for one in shown if one.is_instance]
            chosen = self._chosen.get(query)
            best = chosen if chosen in shown else max(shown, key=lambda t: t.belief, default=None)
            # Oldest first, so that a limit on their number leaves out the same ones each time.
            others = [one for one in shown if one is not best and one.is_instance]
            instances = self._detections([best, *others] if best else [])
            answers.append(self._looks[query][1].with_instances(instances))
        return answers

    def identify(self, frame: Frame, answers: Sequence[Answer]) -> list[Answer]:
        """Give other answers' instances the ids of the tracks that are on the same objects."""

        self._catch_up()

        def identified(query: str, one: Detection) -> Detection:
            box = np.multiply(one.box, self._scale(frame))
            same = [
                (track.query == query, overlap, track.id)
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
            if one := detected.get(track.id):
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
        return self._detections(sorted(small, key=lambda one: one.detected.time))

    def chased(self) -> set[str]:
        """The queries whose objects change so fast that they need the model's every pass."""
        recent = (one for one in self._tracks if self._now - one.detected.time < MEMORY_SECONDS)
        return {one.query for one in recent if one.is_changing and not one.is_small}

    @property
    def is_unsettled(self) -> bool:
        """Whether a box is still published although the last look missed it."""
        return any(one.was_missed and one.belief and not one.is_small for one in self._tracks)

    @property
    def _now(self) -> float:
        return self._history[-1].time if self._history else 0.0

    def _id_for(self, frame: Frame, box: Box, matched: Collection[Track]) -> str:
        id = self._known_id(frame, box)
        holders = [one for one in self._tracks if one.id == id]
        if not id or any(one.belief or one in matched for one in holders):
            return new_id()
        self._tracks = [one for one in self._tracks if one not in holders]
        return id

    def _moment(self, frame: Frame) -> Moment | None:
        """None if the frame is from before the camera changed."""
        self.advance(frame)
        if known := [one for one in self._history if one.arrived == frame.arrived]:
            return known[0]
        oldest, picture = self._history[0], frame.picture
        if len(self._history) < HISTORY or picture.rgb.shape != oldest.picture.rgb.shape:
            return None
        return Moment(
            frame.arrived, oldest.time + frame.arrived - oldest.arrived, picture, oldest.pan
        )

    def _scale(self, frame: Frame) -> np.ndarray:
        """From a frame's pixels to its picture's."""
        return np.array(size_of(frame.picture.rgb) * 2) / (frame.size * 2)

    def _update(
        self, frame: Frame, then: Moment, answer: Answer, threshold: float, detail: Detail
    ) -> Track | None:
        """Returns the track of the best detection."""
        own = [one for one in self._tracks if one.query == answer.query]
        candidates = self._candidates(frame, answer.candidates, threshold, answer.found)
        pairs = self._matches(frame, then, own, candidates)
        instances, is_cheap = {one.box for one in answer.instances}, detail is Detail.CHEAP
        boxes = np.reshape([one.box for one in candidates if one.is_strong], (-1, 4))
        is_alone = iter(np.count_nonzero(intersection(boxes[:, None], boxes), axis=1) == 1)
        for track in own if detail is not Detail.FULL else ():
            track.cheap_score = 0.0
        for index, seen in enumerate(candidates):
            if seen.is_strong and index not in pairs:
                pairs[index] = Track(
                    answer.query,
                    self._id_for(frame, seen.detection.box, pairs.values()),
                    seen,
                    then,
                )
                self._tracks.append(pairs[index])
            if matched := pairs.get(index):
                if detail is not Detail.FULL:
                    matched.cheap_score = seen.detection.score
                matched.weigh(seen, threshold, is_cheap, self._now)
                matched.anchor(seen, then, self._now)
                if seen.is_strong:
                    matched.is_instance = seen.detection.box in instances
                    matched.unobstructed = (
                        seen.appearance if next(is_alone) else matched.unobstructed
                    )
        for track in set(own).difference(pairs.values()):
            if not (is_cheap and track.is_small):
                track.miss(then, threshold, self._now)
        return pairs.get(0)

    def _candidates(
        self, frame: Frame, detections: Sequence[Detection], threshold: float, is_found: bool
    ) -> list[Candidate]:
        some = [one for one in detections[:_MOST_CANDIDATES] if one.score >= _WEAK * threshold]
        boxes = np.reshape([one.box for one in some], (-1, 4)) * self._scale(frame)
        boxes[:, 2:] = np.maximum(boxes[:, 2:], boxes[:, :2] + 0.01)
        is_strong = [is_found and one.score >= threshold for one in some]
        return list(map(Candidate, some, boxes, appearances(frame.picture, boxes), is_strong))

    def _matches(
        self, frame: Frame, then: Moment, tracks: Sequence[Track], candidates: Sequence[Candidate]
    ) -> dict[int, Track]:
        """Only the tracks that no detection plainly continues are carried to the frame first."""
        behind = (one for one in tracks if one.carried_to.arrived < then.arrived and one.belief)
        free = dict(enumerate(candidates))
        plain = matches({one: one.expected(then) for one in behind}, free, then, only_plain=True)
        self._carry(rest := [one for one in tracks if one not in plain.values()], then)
        expected = {one: boxes for one in rest if (boxes := self._expected(one, frame, then))}
        return plain | matches(expected, {n: free[n] for n in free if n not in plain}, then)

    def _expected(self, track: Track, frame: Frame, then: Moment) -> list[np.ndarray]:
        """If the flow has lost it, its place in the world tells where it should be."""
        world = self._world if track.is_lost(then) else None
        if track.place and world and (pose := frame.geometry.pose(world[0], wait=False)):
            box = track.place.box(Viewpoint(pose.inverse, world[1], frame.size, 0))
            return [] if box is None else [self._scale(frame) * box] * 3
        return track.expected(then) if track.is_recent(self._now) else []

    def _catch_up(self) -> None:
        if self._history:
            self._carry(self._tracks, self._history[-1])

    def _carry(self, tracks: Sequence[Track], until: Moment) -> None:
        """Bring the boxes that are behind, and still of use, up to that frame."""
        behind: dict[float, list[Track]] = {}
        for track in tracks:
            if track.carried_to.arrived < until.arrived and track.is_recent(self._now):
                behind.setdefault(track.carried_to.arrived, []).append(track)
        for start, some in behind.items():
            since = [one for one in self._history if start < one.arrived <= until.arrived]
            way = [some[0].carried_to, *since[:: -(len(since) // _CATCH_UP_STEPS + 1)][::-1]]
            for before, after in itertools.pairwise(way):
                carry_tracks(some, before, after)

    def _shown(self, query: str) -> list[Track]:
        own = (one for one in self._tracks if one.query == query and one.belief)
        return [one for one in own if self._now - one.alike_at <= one.patience]

    def _choose(self, query: str) -> None:
        if shown := self._shown(query):
            held = self._chosen.get(query)
            self._chosen[query] = max(shown, key=lambda one: one.belief + _LEAD * (one is held))

    def _detections(self, tracks: Sequence[Track]) -> list[Detection]:
        if not (tracks and self._frame):
            return []
        boxes = (np.array([one.trail[-1][1] for one in tracks]) / self._scale(self._frame)).round(3)
        boxes = np.minimum(np.maximum(boxes, 0), self._frame.size * 2)
        return list(map(Track.published, tracks, boxes.tolist()))
