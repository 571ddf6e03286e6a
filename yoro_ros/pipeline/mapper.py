"""`Mapper`: an object map beside live pipelines.

Its passes take turns with theirs on the model's thread. Depth, poses and the disk are waited for on
a thread of its own, so no box waits for them.
"""

import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from yoro_ros.errors import FatalDeviceError
from yoro_ros.grounding.passes import Passes
from yoro_ros.map.object_map import ObjectMap
from yoro_ros.options import Reason
from yoro_ros.pipeline.stage import Stage
from yoro_ros.pipeline.worker import IDLE, Task, Worker

if TYPE_CHECKING:
    from yoro_ros.grounding.grounder import Grounder

Result = TypeVar("Result")

MAX_PENDING = 128
MOST_AWAITING = 4
"""Views that wait to be written."""

_LEAST_SHARE = 0.04  # Of the model's time, which crops get from a stream that never rests.
_LONGEST_PAUSE = 0.5  # Seconds. A stream in a still scene rests for longer.


class CropTimes(NamedTuple):
    """When the second model's last pass for the map began and ended."""

    started: float = 0.0
    ended: float = 0.0

    def allows(self, now: float, last_look: float) -> bool:
        """Another, once no stream has looked for as long as it takes: none is likely to wait."""
        seconds = min(self.ended - self.started, _LONGEST_PAUSE)
        return now - last_look > seconds or now - self.ended > seconds / _LEAST_SHARE


class Refusal(Exception):
    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Feed(Protocol):
    """What the mapper knows of a camera's `MapFeed`."""

    problem: tuple[Reason, str] | None
    finds: deque[Any]

    @property
    def last_look(self) -> float: ...

    def task(self, grounder: "Grounder", objects: ObjectMap, worker: Worker) -> Task: ...


class Mapper:
    """One map, which each camera's `MapFeed` adds to. Any thread may call it."""

    def __init__(self, worker: Worker) -> None:
        self.map: ObjectMap | None = None
        self.feeds: list[Feed] = []
        self.due = -math.inf
        """When the map may have its next pass."""
        self.crop_times = CropTimes()
        self._worker = worker
        self._questions: deque[tuple[Callable[[ObjectMap], Passes[Any]], Future[Any]]] = deque()
        self._writer = Stage("mapper", MOST_AWAITING)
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
