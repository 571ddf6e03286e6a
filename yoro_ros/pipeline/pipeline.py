"""`Pipeline`: one camera's frames and requests in, replies out. See docs/development.md."""

import threading
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from yoro_ros.errors import FatalDeviceError, InputError
from yoro_ros.grounding.passes import Passes
from yoro_ros.options import MAX_OUTLINED, MAX_QUERIES, LookOptions, Options, Reason
from yoro_ros.pipeline.frame import Frame, RecentFrames
from yoro_ros.pipeline.health import Health
from yoro_ros.pipeline.locating import distance_in
from yoro_ros.pipeline.locator import Locator
from yoro_ros.pipeline.request import Reply, Request
from yoro_ros.pipeline.stream import Stream
from yoro_ros.pipeline.worker import IDLE, Task, Worker

if TYPE_CHECKING:
    from yoro_ros.grounding.grounder import Grounder

MAX_PENDING = 128


class Pipeline:
    """Any thread may call it, and none is kept waiting for the model."""

    def __init__(self, worker: Worker, health: Health) -> None:
        self._locator = Locator(health)
        self.stream = Stream(worker, self._locator, health)
        self._worker, self._health = worker, health
        self._frames = RecentFrames()
        """For questions. The stream keeps its own."""
        self._is_open = False
        self._questions: list[Request] = []
        self._lock = threading.Lock()
        worker.serve(self.tasks)

    def put_frame(self, frame: Frame) -> None:
        self._frames.put(frame)
        for request in self.pending:
            request.has_frame |= request.accepts(frame)
        self.stream.put_frame(frame)
        if self.stream.map and self._is_open:
            self.stream.map.put_frame(frame)
        self._worker.wake()

    def submit(self, request: Request) -> Request:
        """Its future gets exactly one reply, whatever happens."""
        if request.future.done():
            return request
        for problem in set(request.problems.values()):
            self._health.warn("bad ask", f"question refused: {problem}")
        if request.queries and not request.texts:
            request.give_up(Reason.INVALID)
        elif not self._is_open:
            request.give_up(Reason.NOT_READY)
        elif len(self.pending) >= MAX_PENDING:
            request.give_up(Reason.BUSY)
        else:
            with self._lock:
                self._questions.append(request)
            self._worker.wake()
        return request

    def answer_now(self, request: Request, grounder: "Grounder") -> Reply:
        """On the caller's thread, for a request that brings its frame."""
        assert request.frame
        for _ in self._answer([request], request.frame, grounder):
            pass
        return request.future.result()

    @property
    def pending(self) -> list[Request]:
        with self._lock:
            self._questions = [one for one in self._questions if not one.future.done()]
            return list(self._questions)

    @property
    def wants_frames(self) -> bool:
        return self._is_open and bool(self.stream.standing or self.pending or self.stream.map)

    def expire(self) -> None:
        """Call it several times a second: the time-outs must hold even if the model hangs."""
        for request in self.pending:
            request.expire(time.monotonic(), self._worker.loading)

    def open(self) -> None:
        self._is_open = True

    def close(self, reason: Reason) -> None:
        self._is_open = False
        self._frames.clear()
        self.stream.stand(None)
        for request in self.pending:
            request.give_up(reason)

    def stop(self) -> None:
        self._locator.stop()
        self.stream.stop()

    # On the worker's thread, which gives each task one pass of the model in turn:

    def tasks(self, grounder: "Grounder") -> list[Task]:
        """Questions that take seconds have a task of their own, so that they hold up no other."""
        stream = self.stream.task(grounder, is_shared=lambda: bool(self.pending))
        return [stream, self._task(grounder, slow=False), self._task(grounder, slow=True)]

    def _task(self, grounder: "Grounder", slow: bool) -> Task:
        while True:
            waiting = [one for one in self.pending if one.is_ready and _is_slow(one) == slow]
            ready = ((one, frame) for one in waiting if (frame := self._frame_for(one, grounder)))
            if not (first := next(ready, None)):
                yield IDLE
                continue
            request, frame = first
            masks = _wants_masks(request.options, frame)
            engines = self._worker.warm_up(frame, request.options, masks)
            if not engines.done():
                yield IDLE
            elif error := engines.exception():
                request.give_up(*self._failure(error))
            else:
                batch = _batch(request, frame, waiting, grounder)
                with self._worker.working():
                    yield from self._answer(batch, frame, grounder)
                yield None

    def _frame_for(self, request: Request, grounder: "Grounder") -> Frame | None:
        def wants_depth() -> bool:  # A map knows its objects by their places.
            return bool(self.stream.map and request.queries) or _wants_depth(request, grounder)

        return request.frame or self._frames.newest(request.accepts, wants_depth)

    def _answer(self, batch: list[Request], frame: Frame, grounder: "Grounder") -> Task:
        """Every question's way, whoever asked it: boxes, ids and masks. The locator adds 3D."""
        failure: tuple[Reason, str] | None = (Reason.NOT_READY, "")
        options = batch[0].options
        threshold = grounder.threshold if options.threshold is None else options.threshold
        try:
            recall = self.stream.map.recall(frame) if self.stream.map else None
            answers = yield from grounder.passes(
                frame.rgb,
                list(dict.fromkeys(text for request in batch for text in request.texts)),
                LookOptions(
                    thorough=options.thorough,
                    threshold=threshold,
                    region=options.region,
                    rotation=options.rotation,
                    distance=distance_in(frame),
                    deadline=min(request.deadline for request in batch),
                    named=self.stream.map.named if self.stream.map else {},
                    identify=recall.identify if recall else None,
                    faint=recall.faint if recall else (),
                ),
            )
            self._health.warn_of_unread(answers)
            replies = {}
            for request in batch:
                own = [one for one in answers if one.query in request.queries]
                own = request.tracked(frame, own, threshold)
                own = own if request.frame else self.stream.identify(frame, own)
                own = [one.limited(options.max_instances) for one in own]
                own = (yield from recall.completed(own, options)) if recall else own
                if self.stream.map and not request.frame:
                    self.stream.map.take_answers(frame, own, grounder.read)
                replies[request] = request.report(own, frame)
            for request in batch:
                if _wants_masks(options, frame) and request.is_last_look:
                    replies[request] = yield from _with_masks(replies[request], frame, grounder)
            for request, reply in replies.items():
                request.is_being_answered = True
                concluded = self._locator.conclude(request, reply, grounder.read)
                concluded.add_done_callback(lambda _: self._worker.wake())
            failure = None
        except Exception as error:
            failure = Reason.ERROR, str(error)  # It stands if the fault is fatal.
            failure = self._failure(error)
        finally:
            if failure:
                for request in batch:
                    request.give_up(*failure)

    def _failure(self, error: BaseException) -> tuple[Reason, str]:
        if isinstance(error, FatalDeviceError):
            raise error
        if isinstance(error, InputError):
            self._health.warn("bad ask", f"question refused: {error}")
            return Reason.INVALID, str(error)
        self._health.model_failed(error)
        return Reason.ERROR, str(error)


def _is_slow(request: Request) -> bool:
    options = request.options
    return options.thorough or options.outlines or options.oriented


def _wants_masks(options: Options, frame: Frame) -> bool:
    return options.outlines or options.oriented and frame.geometry.expects_depth


def _wants_depth(request: Request, grounder: "Grounder") -> bool:
    readings = map(grounder.read, request.texts)
    return request.options.in_3d or any(one.needs_depth for one in readings)


def _batch(
    first: Request, frame: Frame, waiting: list[Request], grounder: "Grounder"
) -> list[Request]:
    """The oldest requests that can share the passes of the first."""
    batch, texts = [], set()
    lacks_depth = frame.geometry.expects_depth and not frame.geometry.has_depth
    may_come = lacks_depth and not _wants_depth(first, grounder)  # Or it has been waited for.
    for request in waiting:
        if may_come and _wants_depth(request, grounder):
            continue
        if (request.options, request.frame) == (first.options, first.frame) and request.accepts(
            frame
        ):
            texts.update(request.texts)
            if len(texts) > MAX_QUERIES:
                break
            batch.append(request)
    return batch


def _with_masks(reply: Reply, frame: Frame, grounder: "Grounder") -> Passes[Reply]:
    most = max(MAX_OUTLINED // (len(reply.answers) or 1), 1)
    answers = [one.limited(most) for one in reply.answers]
    boxes = [instance.box for answer in answers for instance in answer.instances]
    yield
    masks = iter((yield from grounder.outline_passes(frame.rgb, boxes)))
    outlined = (
        answer.with_instances([replace(one, mask=next(masks)) for one in answer.instances])
        for answer in answers
    )
    return replace(reply, answers=tuple(outlined))
