"""`Request`: what every way of asking comes to. It is answered by a `Reply`."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Protocol

from yoro_ros.answer import Answer, Detection
from yoro_ros.errors import InputError
from yoro_ros.geometry.transform import Transform
from yoro_ros.language.queries import check_query
from yoro_ros.options import COULD_NOT_LOOK_SCORE, Options, Reason
from yoro_ros.pipeline.frame import Frame
from yoro_ros.pipeline.place import Place
from yoro_ros.pipeline.tracks import Tracks

_MOST_WITHOUT_TRANSFORM = 5


@dataclass(frozen=True)
class Reply:
    answers: tuple[Answer, ...]
    """One for each query, in order."""
    options: Options
    frame: Frame | None = None
    """None if nothing was looked at."""
    reason: Reason = Reason.NO_DEPTH
    """Why nothing was looked at, or else why an object may lack its mask or its position."""
    cause: str = ""
    """The same for people, after a failure."""
    pose: Transform | None = None
    """From the camera to the target frame."""
    places: Sequence[Place] | None = None
    """For a standing request with a target frame: where each of its tracks was last seen."""

    @property
    def detections(self) -> list[tuple[str, Detection]]:
        """Every instance, with its query."""
        return [(answer.query, one) for answer in self.answers for one in answer.instances]

    def refusal(self, answer: Answer) -> Reason | None:
        """Why this answer's outcome is "could not look", if it is."""
        if answer.problem or self.frame is None:
            return Reason.INVALID if answer.problem else self.reason
        for best in answer.instances[:1]:
            if self.options.masks and best.mask is None or self.options.in_3d and not best.location:
                return self.reason
        return None


@dataclass(eq=False)
class Request:
    """Queries to answer once, from a frame that is taken after it was made. With none, a frame."""

    queries: tuple[str, ...]
    options: Options = Options()
    timeout: float = math.inf
    is_patient: bool = False
    """The time-out does not count a download or an engine build."""
    frame: Frame | None = None
    """The caller's own, in place of the camera's."""
    clock_ns: int = 0
    """The robot's clock when it was made."""
    tracks: Tracks | None = None
    """Where these frames are a recording: what gives their objects steady ids."""
    on_boxes: Callable[[Reply], None] = lambda reply: None
    """Gets the boxes as soon as they are known, before any masks and 3D, or else the refusal."""
    future: "Future[Reply]" = field(default_factory=Future, init=False)

    def __post_init__(self) -> None:
        self.since = time.monotonic()
        self.deadline = self.since + self.timeout
        self.has_frame = self.frame is not None
        """A fresh frame has come, so it is the model that it waits for."""
        self.is_being_answered = False
        """Its boxes are with the locator."""
        self.problems = {query: why for query in self.queries if (why := self._problem(query))}
        self._boxes: Reply | None = None
        self._settling = threading.RLock()

    def _problem(self, query: str) -> str:
        try:
            self.options.check(len(self.queries))
            check_query(query)
        except InputError as error:
            return str(error)
        return ""

    @property
    def is_ready(self) -> bool:
        """For the model."""
        return not self.is_being_answered and self.has_frame and not self.future.done()

    @property
    def texts(self) -> list[str]:
        """The queries that can be put to the model. A bad one does not spoil the others."""
        return [query for query in self.queries if query not in self.problems]

    @property
    def is_last_look(self) -> bool:
        """Only a look that can end the request is worth a mask."""
        return True

    def accepts(self, frame: Frame) -> bool:
        """Whether the frame shows the world as it was after this request was made."""
        if self.frame or frame.arrived <= self.since:
            return frame is self.frame
        time_jumped_back = frame.clock_ns is not None and frame.clock_ns < self.clock_ns
        return frame.clock_ns is None or time_jumped_back or frame.stamp_ns >= self.clock_ns

    def tracked(self, frame: Frame, answers: list[Answer], threshold: float) -> list[Answer]:
        return self.tracks.update(frame, answers, threshold) if self.tracks else answers

    def reply(self, answers: Sequence[Answer] = (), frame: Frame | None = None) -> Reply:
        """A query that is not among the answers was not looked for."""
        known = {answer.query: answer for answer in answers}
        blank = Answer("", (0, 0, 0, 0), COULD_NOT_LOOK_SCORE, False)
        each = (
            known.get(query) or replace(blank, query=query, problem=self.problems.get(query, ""))
            for query in self.queries
        )
        return Reply(tuple(each), self.options, frame)

    def report(self, answers: Sequence[Answer], frame: Frame) -> Reply:
        """Take a look's boxes."""
        with self._settling:
            self._boxes = reply = self.reply(answers, frame)
            if not self.future.done():
                self.on_boxes(reply)
            return reply

    def conclude(self, reply: Reply) -> None:
        """Take a look's whole result."""
        self._settle(reply)

    def give_up(self, reason: Reason, cause: str = "") -> None:
        """Reply now, unless that is done. If the boxes are known already, they stand."""
        with self._settling:
            reply = replace(self._boxes or self.reply(), reason=reason, cause=cause)
            if not (self._boxes or self.future.done()):
                self.on_boxes(reply)
            self._settle(reply)

    def expire(self, now: float, is_loading: bool) -> None:
        if is_loading and self.is_patient and self.has_frame:
            self.deadline = max(self.deadline, now + self.timeout)
        if now >= self.deadline:
            self.give_up(Reason.BUSY if self.has_frame else Reason.NO_IMAGE)

    def _settle(self, reply: Reply) -> None:
        with self._settling:
            if not self.future.done():
                self.future.set_result(reply)


@dataclass(eq=False)
class Search(Request):
    """One query, looked for again and again until the same object is found in several looks."""

    steady_frames: int = 3
    on_look: Callable[["Search", Reply], None] = lambda search, reply: None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.tracks = Tracks(longest_gap=math.inf)  # A thorough look can take seconds.
        self.looks, self.steady = 0, 0
        """How many looks there have been, and how many in a row have found the object."""
        self._last: Reply | None = None
        self._track, self._last_track, self._without_transform = "", "", 0

    @property
    def is_last_look(self) -> bool:
        return self.steady + 1 >= self.steady_frames

    def tracked(self, frame: Frame, answers: list[Answer], threshold: float) -> list[Answer]:
        """It stays with one of several look-alikes. A weak detection does not count as a look."""
        (held,) = super().tracked(frame, answers, threshold)
        self._track = held.instances[0].id if held.found and answers[0].found else ""
        return [held.without_ids()] if self._track else answers

    def conclude(self, reply: Reply) -> None:
        (answer,), frame = reply.answers, reply.frame
        masks = self.options.masks and self.is_last_look
        reply = replace(reply, options=replace(self.options, masks=masks))
        refusal = reply.refusal(answer)
        track = "" if refusal else self._track
        self.steady = self.steady * (track == self._last_track) + 1 if track else 0
        self.looks, self._last_track, self._last = self.looks + 1, track, reply
        self._without_transform = (self._without_transform + 1) * (refusal is Reason.NO_TRANSFORM)
        self.since, self.has_frame = frame.arrived if frame else self.since, False
        if not self.future.done():
            self.on_look(self, reply)
        is_hopeless = answer.problem or self._without_transform >= _MOST_WITHOUT_TRANSFORM
        if is_hopeless or self.steady >= self.steady_frames:
            self._settle(reply)

    def give_up(self, reason: Reason, cause: str = "") -> None:
        """When the time runs out, the last whole look says more than a refusal."""
        if self._last and reason in (Reason.BUSY, Reason.NO_IMAGE):
            return self._settle(self._last)
        self._settle(replace(self.reply(), reason=reason, cause=cause))


class Outputs(Protocol):
    """Where a standing request's replies go. The node's are in ros/node/outputs.py."""

    def publish_boxes(self, reply: Reply) -> None: ...

    def publish_located(self, reply: Reply) -> None: ...


@dataclass(eq=False)
class Standing(Request):
    """A request that the stream answers for every frame, until another replaces it."""

    outputs: Outputs = field(kw_only=True)
    follow: bool = True
    tracking: bool = True
    max_rate: float = 0.0
    """Looks a second. 0: no limit."""
    track_memory: float = 60.0
