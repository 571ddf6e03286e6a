"""`Mapper`: an object map beside live pipelines.

Its passes take turns with theirs on the model's thread. Depth, poses and the disk are waited for on
a thread of its own, so no box waits for them.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from yoro_ros.answer import Answer, Box, Detection
from yoro_ros.errors import FatalDeviceError, YoroError
from yoro_ros.geometry.frame_names import odometry_frames
from yoro_ros.grounding.passes import Passes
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
from yoro_ros.pipeline.stage import Stage
from yoro_ros.pipeline.stream import Stream
from yoro_ros.pipeline.worker import IDLE, Task, Worker

if TYPE_CHECKING:
    from yoro_ros.grounding.grounder import Grounder

Result = TypeVar("Result")

MAX_PENDING = 128

_SHARE, _SHARE_BESIDE_STREAM = 0.7, 0.2  # Of the model's time, at most, for the map's own passes.
_MOST_AWAITING = 4
_CROPS_A_WRITE = 16
_PATIENCE = 2.0


class Refusal(Exception):
    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Mapper:
    """One map, which each camera's `MapFeed` adds to. Any thread may call it."""

    def __init__(self, worker: Worker) -> None:
        self.map: ObjectMap | None = None
        self.feeds: list[MapFeed] = []
        self.due = -math.inf
        """When the map may have its next pass."""
        self._worker = worker
        self._questions: deque[tuple[Callable[[ObjectMap], Passes[Any]], Future[Any]]] = deque()
        self._writer = Stage("mapper", _MOST_AWAITING)
        self._awaited: Future[None] | None = None
        worker.serve(self._tasks)

    def open(self, grounder: "Grounder", path: str, frame: str) -> None:
        """For the worker, as it loads the model. The map is closed when that model is freed."""
        self.map = ObjectMap(grounder, path, frame=frame)
        _ = grounder.second_opinion.is_available  # Its first download would look like a hung pass.

    def ask(self, question: Callable[[ObjectMap], Passes[Result]]) -> "Future[Result]":
        """The future fails with a `Refusal` if the map cannot be asked."""
        future: Future[Result] = Future()
        if len(self._questions) >= MAX_PENDING:
            future.set_exception(Refusal(Reason.BUSY, "too many calls are waiting"))
            return future
        self._questions.append((question, future))
        if self._worker.model is None:
            self.refuse_all()
        self._worker.wake()
        return future

    def refuse_all(self) -> None:
        while True:
            try:
                _, future = self._questions.popleft()
            except IndexError:
                return
            future.set_exception(Refusal(Reason.NOT_READY, "the model is not loaded"))

    def why_empty(self) -> Refusal:
        problems = (one.problem for one in self.feeds if one.problem)
        return Refusal(*next(problems, (Reason.NO_IMAGE, "the map has had no view yet")))

    def write(self, work: Callable[[], None], is_awaited: bool = False) -> None:
        """Questions wait for work that `is_awaited`. Any other is dropped if the disk is slow."""
        if is_awaited:
            self._awaited = self._writer.post(work)
        else:
            self._writer.offer(work)

    def stop(self) -> None:
        self._writer.stop()

    def _tasks(self, grounder: "Grounder") -> list[Task]:
        if not (objects := self.map):
            return []
        looking = (one.task(grounder, objects, self._worker) for one in self.feeds)
        return [self._answering(objects), *looking]

    def _answering(self, objects: ObjectMap) -> Task:
        future: Future[Any] | None = None
        try:
            while True:
                try:
                    question, future = self._questions.popleft()
                except IndexError:
                    yield IDLE
                    continue
                while (
                    any(one.finds for one in self.feeds)
                    or self._awaited
                    and not self._awaited.done()
                ):
                    yield IDLE
                try:
                    future.set_result((yield from question(objects)))
                except FatalDeviceError:
                    raise
                except Exception as error:
                    future.set_exception(error)
        finally:
            if future and not future.done():
                future.set_exception(Refusal(Reason.NOT_READY, "the model was freed"))
            self.refuse_all()
            self.map = None
            objects.close()


class MapFeed:
    """One camera's part in the map."""

    def __init__(self, mapper: Mapper, stream: Stream, health: Health) -> None:
        self.options = Options()
        """Of these, the rotation counts."""
        self.problem: tuple[Reason, str] | None = None
        """Why its last frame added nothing to the map."""
        self.finds: deque[tuple[Frame, list[Detection]]] = deque(maxlen=_MOST_AWAITING)
        """What questions have found, and the map has yet to take in."""
        self._mapper, self._stream, self._health = mapper, stream, health
        self._frames, self._keyframes = RecentFrames(), Keyframes()
        self._after, self._problem_since = -math.inf, math.inf
        self._is_prepared, self._was_merged = False, True
        self._idle_rounds, self._unstored = 0, 0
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

    def task(self, grounder: "Grounder", objects: ObjectMap, worker: Worker) -> Task:
        self._is_prepared = False
        while True:
            try:
                if not self._is_prepared:
                    yield from grounder.namer.prepare()
                    self._is_prepared = True
                started = time.monotonic()
                if self._step(grounder, objects, worker):
                    is_streaming = self._stream.standing and self._stream.standing.queries
                    share = _SHARE_BESIDE_STREAM if is_streaming else _SHARE
                    self._mapper.due = started + (time.monotonic() - started) / share
                    yield None
                    continue
                if worker.idle_rounds != self._idle_rounds and self._encode_crop(objects, worker):
                    yield None
                    continue
            except FatalDeviceError:
                raise
            except Exception as error:
                self._health.model_failed(error)
            yield IDLE

    def _step(self, grounder: "Grounder", objects: ObjectMap, worker: Worker) -> bool:
        """One pass, if any is due: for a question's finds, a new view, or else for a crop."""
        if self.finds:
            frame, finds = self.finds.popleft()
        elif time.monotonic() < self._mapper.due:
            return False
        elif new := self._next_frame(objects, worker):
            frame, finds = new, []
        else:
            return worker.is_free and self._encode_crop(objects, worker)
        upright = Crop((0, 0, *frame.size), self.options.rotation).of(frame.rgb)
        with worker.working():
            self._hand_over(frame, grounder.namer.features(upright), objects, finds)
        return True

    def _encode_crop(self, objects: ObjectMap, worker: Worker) -> bool:
        """Crops are stored a few at a time."""
        self._idle_rounds = worker.idle_rounds
        with worker.working():
            is_encoded = objects.encode_crop()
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
