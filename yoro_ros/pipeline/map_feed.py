"""`MapFeed`: which of a camera's frames go into the map, and what the map tells that camera."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from yoro_ros.answer import Answer, Box, Detection
from yoro_ros.errors import FatalDeviceError, YoroError
from yoro_ros.geometry.frame_names import odometry_frames
from yoro_ros.image.crop import Crop
from yoro_ros.language.reading import Reading
from yoro_ros.map.keyframes import Keyframes
from yoro_ros.map.object_map import ObjectMap
from yoro_ros.map.recall import Recall
from yoro_ros.map.view import View
from yoro_ros.model.config import FULL
from yoro_ros.options import Options, Reason
from yoro_ros.pipeline.frame import Frame, RecentFrames
from yoro_ros.pipeline.health import Health
from yoro_ros.pipeline.mapper import MOST_AWAITING, CropTimes, Mapper
from yoro_ros.pipeline.stream import Stream
from yoro_ros.pipeline.worker import IDLE, Task, Worker

if TYPE_CHECKING:
    from yoro_ros.grounding.grounder import Grounder

_SHARE = 0.7  # Of the model's time, at most, for the map's own passes.
_SHARE_BESIDE_STREAM = 0.2
_CROPS_A_WRITE = 16
_PATIENCE = 2.0  # Seconds for which a problem must last to be reported.


class MapFeed:
    """One camera's part in the map."""

    def __init__(self, mapper: Mapper, stream: Stream, health: Health) -> None:
        self.options = Options()
        """Of these, the rotation counts."""
        self.problem: tuple[Reason, str] | None = None
        """Why its last frame added nothing to the map."""
        self.finds: deque[tuple[Frame, list[Detection]]] = deque(maxlen=MOST_AWAITING)
        """What questions have found, and the map has yet to take in."""
        self._mapper, self._stream, self._health = mapper, stream, health
        self._frames, self._keyframes = RecentFrames(), Keyframes()
        self._after, self._problem_since = -math.inf, math.inf
        self._is_prepared, self._was_merged = False, True
        self._unstored = 0
        mapper.feeds.append(self)

    def put_frame(self, frame: Frame) -> None:
        self._frames.put(frame)

    def lasting_problem(self) -> str:
        """Depth and tf come a moment after the first images, which is no fault."""
        is_lasting = time.monotonic() - self._problem_since > _PATIENCE
        return self.problem[1] if self.problem and is_lasting else ""

    def take_pass(self, frame: Frame, features: Sequence[np.ndarray]) -> None:
        """One of the stream's at `FULL`, over the whole upright image. It saves the map a pass."""
        objects = self._mapper.map
        if objects and self._is_prepared and self._is_new(frame, objects.about.frame):
            self._hand_over(frame, features, objects)

    def take_answers(
        self, frame: Frame, answers: Sequence[Answer], read: Callable[..., Reading]
    ) -> None:
        """A question's. Its objects go into the map, under the names that they were found by."""
        objects = self._mapper.map
        if not (objects and self._is_prepared and frame.geometry.has_depth):
            return
        finds = [
            replace(one, label=name)
            for answer in answers
            for one in answer.instances
            if (name := _name_of(one, read(answer.query, objects.named)))
        ]
        view = self._view(frame, objects.about.frame, wait=False)
        if finds := [one for one in finds if view and objects.is_news(view, one)]:
            self.finds.append((frame, finds))

    def id_at(self, frame: Frame, box: Box) -> str:
        """That of the map's object in this box, for a new track to go on with. It never waits."""
        objects = self._mapper.map
        view = (
            objects
            and frame.geometry.has_depth
            and self._view(frame, objects.about.frame, wait=False)
        )
        return objects.id_at(view, box) if objects and view else ""

    def recall(self, frame: Frame) -> Recall | None:
        """None unless the map can place this frame by now."""
        objects = self._mapper.map
        if not (objects and objects.is_placed and frame.geometry.has_depth):
            return None
        view = self._view(frame, objects.about.frame, wait=False)
        return Recall(objects, view) if view else None

    @property
    def named(self) -> dict[str, str]:
        return objects.named if (objects := self._mapper.map) else {}

    @property
    def last_look(self) -> float:
        return self._stream.last_look

    def task(self, grounder: "Grounder", objects: ObjectMap, worker: Worker) -> Task:
        self._is_prepared = False
        while True:
            try:
                if not self._is_prepared:
                    yield from grounder.namer.prepare()
                    self._is_prepared = True
                started = time.monotonic()
                if share := self._step(grounder, objects, worker):
                    self._mapper.due = started + (time.monotonic() - started) / share
                    yield None
                    continue
            except FatalDeviceError:
                raise
            except Exception as error:
                self._health.model_failed(error)
            yield IDLE

    def _step(self, grounder: "Grounder", objects: ObjectMap, worker: Worker) -> float:
        """One pass, if any is due: for a question's finds, a new view, or else for a crop.

        Returns the share of the model's time that such passes may take, or 0 if there was none.
        """
        if self.finds:
            frame, finds = self.finds.popleft()
        elif time.monotonic() < self._mapper.due:
            return 0
        elif new := self._next_frame(objects, worker):
            frame, finds = new, []
        else:
            return _SHARE * (self._has_time_for_crop(worker) and self._encode_crop(objects, worker))
        upright = Crop((0, 0, *frame.size), self.options.rotation).of(frame.rgb)
        with worker.working():
            self._hand_over(frame, grounder.namer.features(upright), objects, finds)
        is_streaming = self._stream.standing and self._stream.standing.queries
        return _SHARE_BESIDE_STREAM if is_streaming else _SHARE

    def _has_time_for_crop(self, worker: Worker) -> bool:
        last_look = max(one.last_look for one in self._mapper.feeds)
        return worker.is_free and self._mapper.crop_times.allows(time.monotonic(), last_look)

    def _encode_crop(self, objects: ObjectMap, worker: Worker) -> bool:
        """Crops are stored a few at a time."""
        started = time.monotonic()
        with worker.working():
            is_encoded = objects.encode_crop()
        if is_encoded:
            self._mapper.crop_times = CropTimes(started, time.monotonic())
        self._unstored += is_encoded
        if self._unstored >= (_CROPS_A_WRITE if is_encoded else 1):
            self._unstored = 0
            self._mapper.write(self._health.guarded(objects.store_crops))
        return is_encoded

    def _next_frame(self, objects: ObjectMap, worker: Worker) -> Frame | None:
        frame = self._frames.newest(lambda one: one.arrived > self._after, lambda: True)
        if frame is None:
            return None
        engines = worker.warm_up(frame, self.options, preset=FULL)
        if not engines.done() or engines.result():
            return None
        self._after = frame.arrived
        return frame if self._is_new(frame, objects.about.frame) else None

    def _is_new(self, frame: Frame, world: str) -> bool:
        if not (frame.geometry.has_depth and frame.geometry.depth(wait=False)):
            return self._lacks(Reason.NO_DEPTH, "usable depth; set depth_topic")
        if not (view := self._view(frame, world, wait=False)):
            what = f"a transform from the camera to {world!r}; publish it"
            return self._lacks(Reason.NO_TRANSFORM, what)
        if self.problem and self.problem[0] is not Reason.ERROR and self._was_merged:
            self.problem = None
        if is_new := self._keyframes.wants(frame.rgb, view):
            self._keyframes.note(frame.rgb, view)
        return is_new

    def _lacks(self, reason: Reason, what: str) -> bool:
        self._note(reason, f"the map gets no views, as it needs {what}")
        return False

    def _note(self, reason: Reason, text: str) -> None:
        self._problem_since = self._problem_since if self.problem else time.monotonic()
        self.problem = (reason, text)

    def _hand_over(
        self,
        frame: Frame,
        features: Sequence[np.ndarray],
        objects: ObjectMap,
        finds: Sequence[Detection] = (),
    ) -> None:
        merge = partial(self._health.guarded(self._merge), frame, features, objects, finds)
        self._mapper.write(merge, is_awaited=bool(finds))

    # On the mapper's thread:

    def _merge(
        self,
        frame: Frame,
        features: Sequence[np.ndarray],
        objects: ObjectMap,
        finds: Sequence[Detection],
    ) -> None:
        def tracked(box: Box) -> str:
            (answer,) = self._stream.identify(frame, [Answer("", box, 1.0, True)])
            return answer.instances[0].id

        self._was_merged = bool(view := self._view(frame, objects.about.frame, wait=True))
        if not view:
            self._lacks(Reason.NO_TRANSFORM, "the transform at each image's stamp")
            return
        try:
            objects.merge(frame.rgb, features, view, self._keyframes, tracked, finds)
        except YoroError as error:
            if objects is self._mapper.map:
                self._note(Reason.ERROR, str(error))
            return
        self.problem = None

    def _view(self, frame: Frame, world: str, wait: bool) -> View | None:
        depth = frame.geometry.depth(wait)
        if not (depth and (pose := frame.geometry.pose(world, wait))):
            return None
        known = frame.geometry.first_known(odometry_frames(world, frame.frame_id))
        odometry = known[1] if known else None
        return View(depth, pose, frame.stamp_ns / 1e9, self.options.rotation, odometry)


def _name_of(found: Detection, reading: Reading) -> str:
    """The noun that it answers to. It is empty for an id or a remembered name."""
    names = (name for part in reading.listed or [reading] for name in part.any_of)
    nouns = (one.name for one in names if not one.is_shown)
    return max((one for one in nouns if one in (found.label or reading.label)), key=len, default="")
