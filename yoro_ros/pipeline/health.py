"""What a pipeline has been doing, and what went wrong lately. Every record here has a bound."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import wraps
from typing import Any

import numpy as np

from yoro_ros.answer import Answer

_WINDOW_SECONDS = 5.0
_LOG_INTERVAL_SECONDS = 30.0
_LOG_SOONER = {"bad query": 1.0, "bad ask": 1.0}  # Somebody may be typing these, and watching.


@dataclass(frozen=True)
class Problem:
    text: str
    is_error: bool = False


class Meter:
    """Counts events, and keeps the latest with a duration each."""

    def __init__(self) -> None:
        self.count = 0
        self.last = -math.inf
        self._events: deque[tuple[float, float]] = deque(maxlen=1000)
        self._lock = threading.Lock()

    def mark(self, now: float, seconds: float = 0.0) -> None:
        with self._lock:
            self.count, self.last = self.count + 1, now
            self._events.append((now, seconds))

    def rate(self, now: float, since: float = -math.inf) -> float:
        """Events a second over the last few seconds, and not before `since`."""
        start = max(now - _WINDOW_SECONDS, since)
        with self._lock:
            times = [when for when, _ in self._events if when >= start]
        if len(times) < 2 or times[-1] == times[0]:
            return len(times) / _WINDOW_SECONDS
        # The silence since the last event counts once it is longer than the usual interval.
        return min((len(times) - 1) / (times[-1] - times[0]), len(times) / (now - times[0]))

    def milliseconds(self, percentile: float) -> float:
        with self._lock:
            durations = [seconds for _, seconds in self._events]
        return 1000 * float(np.percentile(durations, percentile)) if durations else math.nan


class Health:
    def __init__(self, logger: Any) -> None:
        """`logger` is Python's or ROS's."""
        self.frames_in, self.undecodable, self.failures = Meter(), Meter(), Meter()
        self.frames_out = Meter()
        """With the time from the frame's arrival to its published boxes."""
        self.frames_looked_at = Meter()
        """With the time from the frame's arrival to the model's answer."""
        self.model_runs = Meter()
        self.frames_dropped = 0
        """Those that came while there was a standing query, and that the model passed over."""
        self.depth = "no frame processed yet"
        self.why_no_images: Callable[[], str] = str
        self._logger = logger
        self._recent: dict[str, tuple[float, Problem]] = {}
        self._logged: dict[str, float] = {}

    def warn(self, kind: str, text: str, is_error: bool = False) -> None:
        """Report an event in the log and in the diagnostics."""
        self.log(kind, self.note(kind, text, is_error))

    def fault(self, kind: str, what: str, error: BaseException) -> None:
        self.warn(kind, f"{what}: {type(error).__name__}: {error!s:.300}", is_error=True)

    def model_failed(self, error: BaseException) -> None:
        self.failures.mark(time.monotonic())
        self.fault("model", "the model failed on a frame", error)

    def warn_of_unread(self, answers: Iterable[Answer]) -> None:
        for answer in filter(lambda one: one.problem, answers):
            self.warn("unread", f"{answer.query[:40]!r} is not found, as {answer.problem}")

    def guarded(self, callback: Callable[..., None]) -> Callable[..., None]:
        """`callback`, but an exception in it is reported and the node goes on."""

        def run(*arguments: Any) -> None:
            try:
                callback(*arguments)
            except Exception as error:
                self.fault("callback", f"a fault in {callback.__qualname__}", error)

        # rclpy passes a second argument to a subscription's callback if its signature takes one.
        return wraps(callback)(run)

    def note(self, kind: str, text: str, is_error: bool = False) -> Problem:
        """Show an event in the diagnostics for a few seconds."""
        problem = Problem(" ".join(text.split()), is_error)
        self._recent[kind] = (time.monotonic(), problem)
        return problem

    def recent(self, now: float) -> dict[str, Problem]:
        reports = self._recent.copy().items()
        return {kind: problem for kind, (when, problem) in reports if now - when < _WINDOW_SECONDS}

    def log(self, kind: str, problem: Problem) -> None:
        """Write to the log, but one kind of problem only now and then."""
        now = time.monotonic()
        if now - self._logged.get(kind, -math.inf) < _LOG_SOONER.get(kind, _LOG_INTERVAL_SECONDS):
            return
        self._logged[kind] = now
        if problem.is_error:
            self._logger.error(problem.text)
        else:
            self._logger.warning(problem.text)
