"""Where the callbacks leave work for the worker: the newest frame, the queries and the asks."""

import threading
import time
from dataclasses import dataclass
from typing import Any

from yoro_ros.ros.protocol import MAX_PENDING_ASKS, MAX_QUERIES, Reason

_STALE_SECONDS = 1.0


@dataclass(frozen=True)
class Frame:
    message: Any
    arrived: float
    """On the steady clock."""
    clock_ns: int
    """The node's clock when it arrived."""
    captured_ns: int | None
    """Its stamp, if the camera shares the node's clock."""


@dataclass(frozen=True, eq=False)
class Ask:
    token: str
    questions: tuple[str, ...]
    valid: tuple[str, ...]
    """The questions that the model can be given."""
    arrived: float
    clock_ns: int
    deadline: float

    def accepts(self, frame: Frame) -> bool:
        """Whether the frame shows the world as it was after this ask arrived."""
        if frame.arrived <= self.arrived:
            return False
        time_jumped_back = frame.clock_ns < self.clock_ns
        return frame.captured_ns is None or time_jumped_back or frame.captured_ns >= self.clock_ns


@dataclass(frozen=True)
class Job:
    frame: Frame
    standing: tuple[str, ...]
    asks: tuple[Ask, ...]


class Inbox:
    """Safe between threads, and never locked for longer than its own bookkeeping."""

    def __init__(self) -> None:
        self.standing: tuple[str, ...] = ()
        self.dropped = 0
        """Frames that a newer one replaced while there was a standing query."""
        self._open = False
        self._frame: Frame | None = None
        self._asks: list[Ask] = []
        self._served: set[Ask] = set()  # Those for which a fresh frame waits or is in the model.
        self._new_texts: list[str] = []
        self._standing_due = 0.0
        self._lock = threading.Lock()
        self._stirred = threading.Event()

    def open(self) -> None:
        with self._lock:
            self._open = True
            self._forget_stale_frame()
        self.wake()

    def close(self) -> list[Ask]:
        """Hand out no more work. Returns the asks that still need a reply."""
        with self._lock:
            asks, self._asks, self._served = self._asks, [], set()
            self._open, self._frame = False, None
        return asks

    def put_frame(self, frame: Frame) -> None:
        with self._lock:
            self.dropped += bool(self._frame and self.standing and self._open)
            self._frame = frame
            self._served.update(ask for ask in self._asks if ask.accepts(frame))
        self.wake()

    def put_standing(self, queries: tuple[str, ...]) -> None:
        with self._lock:
            self.standing, self._new_texts, self._standing_due = queries, list(queries), 0.0
            self._forget_stale_frame()
        self.wake()

    def put_ask(self, ask: Ask) -> Reason | None:
        """Queue an ask, or say why not."""
        with self._lock:
            if not self._open:
                return Reason.NOT_READY
            if len(self._asks) >= MAX_PENDING_ASKS:
                return Reason.BUSY
            self._asks.append(ask)
            self._new_texts = [*self._new_texts, *ask.valid][:MAX_QUERIES]
        self.wake()
        return None

    def take(self, max_rate: float, for_display: bool) -> Job | None:
        """The newest frame, if anything wants it. Asks are not held to `max_rate`."""
        now = time.monotonic()
        with self._lock:
            frame = self._frame
            if frame is None or not self._open:
                return None
            asks = self._batch(frame)
            due = (bool(self.standing) or for_display) and (
                now >= self._standing_due or not max_rate
            )
            if not (due or asks):
                return None
            if due and max_rate:
                # Counted from when the last was due, so that waiting for frames costs no rate.
                self._standing_due = max(self._standing_due, now - 0.5 / max_rate) + 1 / max_rate
            self._frame, self._new_texts = None, []
            return Job(frame, self.standing if due else (), asks)

    def take_new_texts(self) -> list[str]:
        """Texts that can be encoded while the worker waits for a frame."""
        with self._lock:
            texts, self._new_texts = self._new_texts, []
        return texts

    def still_stands(self, queries: tuple[str, ...]) -> bool:
        return self._open and queries == self.standing

    def claim(self, ask: Ask) -> bool:
        """Take the right to reply. It is given once, so every ask gets exactly one reply."""
        with self._lock:
            if ask not in self._asks:
                return False
            self._asks.remove(ask)
            self._served.discard(ask)
            return True

    def frame_was_unusable(self) -> None:
        with self._lock:
            self._served = {a for a in self._asks if self._frame and a.accepts(self._frame)}

    def claim_overdue(self, now: float) -> list[tuple[Ask, Reason]]:
        with self._lock:
            overdue = [(a, a in self._served) for a in self._asks if a.deadline <= now]
        return [
            (a, Reason.BUSY if served else Reason.NO_IMAGE)
            for a, served in overdue
            if self.claim(a)
        ]

    @property
    def pending_asks(self) -> int:
        return len(self._asks)

    def wake(self) -> None:
        self._stirred.set()

    def wait(self, max_rate: float) -> None:
        """Sleep until there may be work."""
        until_due = min(self._standing_due - time.monotonic(), 1.0)
        self._stirred.wait(until_due if max_rate and until_due > 0 else 1.0)
        self._stirred.clear()

    def hurry(self) -> None:
        """Forget when the next frame was due, after `max_rate` changes."""
        self._standing_due = 0.0
        self.wake()

    def _batch(self, frame: Frame) -> tuple[Ask, ...]:
        """The oldest asks that the frame can answer, with at most MAX_QUERIES distinct texts."""
        batch = []
        texts: set[str] = set()
        for ask in self._asks:
            if ask.accepts(frame):
                texts.update(ask.valid)
                if len(texts) > MAX_QUERIES:
                    break
                batch.append(ask)
        return tuple(batch)

    def _forget_stale_frame(self) -> None:
        # The last frame of a camera that has stopped must not answer a new query.
        if self._frame and time.monotonic() - self._frame.arrived > _STALE_SECONDS:
            self._frame = None
