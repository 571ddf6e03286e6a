"""The standing request's way: a frame comes, may be looked at, and is published.

One thread owns the tracks. It takes events from the others in turn, and after each it publishes
the frames that are due. The model's thread asks it what to look at, and posts it the answers.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from yoro_ros.answer import Answer, Box
from yoro_ros.errors import FatalDeviceError
from yoro_ros.grounding.passes import Passes
from yoro_ros.model.config import FULL
from yoro_ros.options import LookOptions, Reason
from yoro_ros.pipeline.frame import Frame, RecentFrames
from yoro_ros.pipeline.health import Health
from yoro_ros.pipeline.locating import distance_in
from yoro_ros.pipeline.locator import Locator
from yoro_ros.pipeline.place import Place
from yoro_ros.pipeline.request import Reply, Standing
from yoro_ros.pipeline.schedule import Plan, Schedule
from yoro_ros.pipeline.stage import Stage
from yoro_ros.pipeline.tracks import Tracks
from yoro_ros.pipeline.worker import IDLE, Task, Worker

if TYPE_CHECKING:
    from yoro_ros.grounding.grounder import Grounder
    from yoro_ros.map.recall import Recall

Result = TypeVar("Result")

_STALE_SECONDS = 1.0  # The last frame of a camera that has stopped must not answer a new query.
_MOST_FRAMES_BEHIND = 2


class MapListener(Protocol):
    """A map, which shares the stream's passes over whole images and its objects' ids."""

    def put_frame(self, frame: Frame) -> None: ...

    def take_pass(self, frame: Frame, features: Any) -> None: ...

    def take_answers(self, frame: Frame, answers: Sequence[Answer], read: Any) -> None: ...

    def id_at(self, frame: Frame, box: Box) -> str: ...

    def recall(self, frame: Frame) -> "Recall | None": ...

    @property
    def named(self) -> dict[str, str]: ...


class Stream:
    def __init__(self, worker: Worker, locator: Locator, health: Health) -> None:
        self.standing: Standing | None = None
        self.map: MapListener | None = None
        self.last_look = -math.inf
        """When the model last finished a look for it."""
        self._worker, self._locator, self._health = worker, locator, health
        self._owner = Stage("stream", _MOST_FRAMES_BEHIND)
        self._numbers = count(1)
        # All below is the owner's alone.
        self._tracks = Tracks(known_id=lambda *seen: self.map.id_at(*seen) if self.map else "")
        self._schedule, self._recent = Schedule(), RecentFrames()
        self._unpublished: deque[Frame] = deque()
        self._awaited: Frame | None = None
        """The frame whose boxes wait for the model's own answer."""
        self._unseen = self._number = 0
        self._not_before = self._published_until = -math.inf

    def _event(self, handle: Callable[..., Result], *arguments: Any) -> Callable[[], Result]:
        """Work for the owner: handle something, and then publish what that has made due."""

        def work() -> Result:
            try:
                return handle(*arguments)
            finally:
                self._health.guarded(self._publish_due)()

        return work

    # 1. A frame comes.

    def put_frame(self, frame: Frame) -> None:
        if self.standing:
            take = self._health.guarded(self._on_frame)
            self._owner.offer(self._event(take, frame, next(self._numbers)))

    def _on_frame(self, frame: Frame, number: int) -> None:
        arrivals, self._number = number - self._number, number  # When behind, it skips frames.
        if not (request := self.standing):
            return
        if request.follow or not request.queries:
            self._unpublished.append(frame)
        # A model that is free takes this very frame, and its own answer is worth the wait.
        self._awaited = frame if request.queries and self._worker.is_free else None
        self._unseen += arrivals if request.queries else 0
        self._recent.put(frame)
        self._schedule.note_frame(frame)
        self._worker.wake()

    # 2. The model's thread asks what to look at, looks, and posts its answers.

    def task(self, grounder: "Grounder", is_shared: Callable[[], bool]) -> Task:
        """The worker runs it in turn with its other tasks. `is_shared`: a question waits too."""
        prepared: tuple[str, ...] = ()
        while True:
            plan, request = None, self.standing
            try:
                if request and request.queries != prepared:
                    grounder.prepare(prepared := request.queries)
                if request:
                    ask = self._event(self._on_ready, request, grounder, is_shared())
                    plan = self._owner.post(ask).result()
                if request and plan:
                    with self._worker.working():
                        seen = yield from self._look(request, plan, grounder)
                    # Not sooner: a frame that follows these answers must find the model free.
                    take = self._health.guarded(self._on_answers)
                    self._owner.post(self._event(take, request, plan, *seen))
            except FatalDeviceError:
                raise
            except Exception as error:  # Such as a GPU that is short of memory for a moment.
                self._health.model_failed(error)
                plan = None
            yield None if plan else IDLE

    def _on_ready(self, request: Standing, grounder: "Grounder", is_shared: bool) -> Plan | None:
        def wants_depth() -> bool:
            is_measured = any(grounder.read(query).needs_depth for query in request.queries)
            return is_measured or self._asks_for_ids(request, grounder)

        awaited, self._awaited = self._awaited, None  # With no plan, no answer is coming.
        frame = self._recent.newest(lambda one: one.arrived >= self._not_before, wants_depth)
        if not (frame and request.queries and request is self.standing):
            return None
        engines = self._worker.warm_up(frame, request.options)
        if not engines.done() or engines.result():
            return None
        if plan := self._schedule.next(frame, request, self._tracks, grounder.launches, is_shared):
            self._health.frames_dropped += max(self._unseen - 1, 0)
            self._unseen, self._not_before, self._awaited = 0, frame.arrived, awaited
        return plan

    def _look(
        self, request: Standing, plan: Plan, grounder: "Grounder"
    ) -> Passes[tuple[list[Answer], float, float]]:
        """The answers, their threshold, and the seconds that they took."""
        frame, options, started = plan.frame, request.options, time.monotonic()
        threshold = grounder.threshold if options.threshold is None else options.threshold
        listener = self.map if FULL in plan.presets and not plan.target else None
        recall = (
            self.map.recall(frame) if self.map and self._asks_for_ids(request, grounder) else None
        )
        how = LookOptions(
            named=self.map.named if self.map else {},
            identify=recall.identify if recall else None,
            faint=recall.faint if recall else (),
            threshold=threshold,
            region=plan.region,
            rotation=options.rotation,
            distance=distance_in(frame),
            presets=plan.presets,
            on_features=partial(listener.take_pass, frame) if listener else None,
        )
        texts = [plan.target.label] if plan.target else request.queries
        answers = yield from grounder.passes(frame.rgb, texts, how)
        self.last_look = now = time.monotonic()
        self._health.model_runs.mark(now, now - started)
        self._health.warn_of_unread(answers)
        return answers, threshold, now - started

    def _asks_for_ids(self, request: Standing, grounder: "Grounder") -> bool:
        if not self.map:
            return False
        named = self.map.named
        return any(grounder.read(query, named).ids(named) for query in request.queries)

    def _on_answers(
        self, request: Standing, plan: Plan, answers: list[Answer], threshold: float, seconds: float
    ) -> None:
        if _looks_of(request) != _looks_of(self.standing):
            return
        frame = plan.frame
        self._schedule.note_look(plan, seconds)
        if plan.target:
            self._tracks.refresh(frame, plan.target.id, answers[0].candidates, threshold)
        else:
            self._tracks.update(frame, answers, threshold, plan.detail, request.tracking)
        self._health.frames_looked_at.mark(now := time.monotonic(), now - frame.arrived)
        if not request.follow:
            self._unpublished.append(frame)
        # A newer frame that is still waiting is the model's next, so it waits for its own answer.
        newest = self._unpublished[-1] if self._unpublished else frame
        self._awaited = None if newest is frame else newest

    # 3. After every `_event`: the one place where boxes are published.

    def _publish_due(self) -> None:
        """The newest frame may wait for the model. An older one can wait no longer."""
        while self._unpublished and (request := self.standing):
            frame, is_newest = self._unpublished[0], len(self._unpublished) == 1
            self._tracks.advance(frame)
            is_known = self._tracks.knows(request.queries)
            if is_newest and (frame is self._awaited or not is_known):
                return
            self._unpublished.popleft()
            if is_known and frame.arrived > self._published_until:
                self._published_until = frame.arrived
                self._publish(request, frame)

    def _publish(self, request: Standing, frame: Frame) -> None:
        answers = self._tracks.answers(request.queries, carried=request.follow)
        answers = [
            replace(one.limited(request.options.max_instances), rivals=()) for one in answers
        ]
        answers = answers if request.tracking else [one.without_ids() for one in answers]
        reply = Reply(tuple(answers), request.options, frame)
        request.outputs.publish_boxes(reply)
        if request.queries and (grounder := self._worker.model):
            self._health.frames_out.mark(now := time.monotonic(), now - frame.arrived)
            self._locator.offer(request, reply, grounder.read, self)

    # What other threads ask of the owner. Each waits a moment for its turn.

    def stand(self, request: Standing | None) -> None:
        """Replace the standing request. The queries that both have keep their tracks."""
        self._owner.post(self._event(self._on_request, request)).result()
        self._worker.wake()

    def _on_request(self, request: Standing | None) -> None:
        last, self.standing = self.standing, request
        if last:
            last.give_up(Reason.CANCELED)
        if not request:
            self._recent.clear()
            self._unpublished.clear()
        if _looks_of(last) != _looks_of(request):
            self._tracks.keep(request.queries if request else ())
            if last and request and last.queries == request.queries:
                self._tracks.forget_looks()
            self._schedule, self._not_before = Schedule(), time.monotonic() - _STALE_SECONDS

    def identify(self, frame: Frame, answers: Sequence[Answer]) -> list[Answer]:
        """A question's answers, with the ids of the objects that are being tracked."""
        if not ((request := self.standing) and request.tracking):
            return list(answers)
        return self._owner.post(partial(self._tracks.identify, frame, answers)).result()

    def place(self, *located: Any) -> list[Place]:
        """As `Tracks.place`."""
        return self._owner.post(partial(self._tracks.place, *located)).result()

    def stop(self) -> None:
        self._owner.stop()


def _looks_of(request: Standing | None) -> object:
    """What the model's looks depend on. If it changes, they are out of date."""
    options = request and request.options
    return request and options and (request.queries, options.threshold, options.rotation)
