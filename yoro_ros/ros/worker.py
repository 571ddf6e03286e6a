"""The one thread that loads and runs the model, so that no callback ever waits for it."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from yoro_ros.ros.inbox import Inbox
from yoro_ros.ros.parameters import Settings
from yoro_ros.scene.images import USUAL_SIZE, Size

if TYPE_CHECKING:
    from yoro_ros.grounding.grounder import Grounder

GrounderFactory = Callable[[Settings], "Grounder"]

LOAD_TIMEOUT_SECONDS = 2 * 3600.0
"""Far above a first download and engine build on a small Jetson."""


def load_grounder(settings: Settings) -> "Grounder":
    from yoro_ros.grounding.grounder import Grounder  # Here, so that the node listens first.

    return Grounder.load(
        settings.model, settings.backend, preset=settings.preset, objects=settings.objects or None
    )


class Stream(Protocol):
    """What the worker needs of a `Pipeline`."""

    settings: Settings
    inbox: Inbox

    def step(self, grounder: "Grounder") -> bool: ...


@dataclass(frozen=True, eq=False)
class _Order:
    """One request for a model. A second, even for the same model, loads it again."""

    settings: Settings


class Worker:
    def __init__(self, factory: GrounderFactory) -> None:
        self.stirred = threading.Event()
        """Set it when there may be work."""
        self._factory = factory
        self._wanted: _Order | None = None
        self._held: _Order | None = None
        self._grounder: Grounder | None = None
        self._own_threshold = 0.0
        self._warm: set[tuple[str, Size, bool, bool]] = set()
        self._busy = (math.inf, 0.0)  # Since when, and for how long it may be.
        self._failure: BaseException | None = None
        self._stopping = False

    def start(self, *pipelines: Stream) -> None:
        self._pipelines = deque(pipelines)
        self._thread = threading.Thread(None, self._run, "worker", daemon=True)
        self._thread.start()

    @property
    def model(self) -> "Grounder | None":
        """The model, once it is warm."""
        return self._grounder if self._held is self._wanted else None

    @property
    def loading(self) -> bool:
        building = self._busy[1] == LOAD_TIMEOUT_SECONDS
        return building or (self._wanted is not None and self._held is not self._wanted)

    def load(self, settings: Settings) -> None:
        self._wanted = _Order(settings)
        self.stirred.set()

    def unload(self) -> None:
        self._wanted = None
        self.stirred.set()

    def stop(self, timeout: float) -> bool:
        """Whether the thread ended. An engine build or a hung model cannot be interrupted."""
        self._stopping = True
        self.stirred.set()
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def fault(self) -> BaseException | None:
        """What has put the worker out of action for good, if anything."""
        since, limit = self._busy
        since = max(since, getattr(self._grounder, "worked_at", 0))  # Many passes are no hang.
        if self._failure is None and time.monotonic() - since > limit:
            return TimeoutError(f"the model is hung: it has not returned for {limit:g} s")
        return self._failure

    def warm_up(self, size: Size, thorough: bool = False, masks: bool = False) -> None:
        """Build the engines that frames of a new shape need. That may take long, and is no hang."""
        grounder, limit = self._grounder, self._busy[1]
        if grounder is None:
            return
        if (
            key := (grounder.backend, grounder.input_size(*size), thorough, masks)
        ) not in self._warm:
            self._busy = (time.monotonic(), LOAD_TIMEOUT_SECONDS)
            extras = {"thorough": thorough, "masks": masks}
            try:
                grounder.warm_up(size, **{name: True for name, wanted in extras.items() if wanted})
            finally:
                self._busy = (time.monotonic(), limit)
            self._warm.add(key)

    def _run(self) -> None:
        try:
            while not self._stopping:
                worked = self._work()
                self._busy = (math.inf, 0.0)
                if not worked:
                    waits = (one.inbox.due - time.monotonic() for one in self._pipelines)
                    self.stirred.wait(min([1.0, *(wait for wait in waits if wait > 0)]))
                    self.stirred.clear()
            self._hold(None)
        except BaseException as error:  # The node ends the process with it.
            self._failure = error

    def _work(self) -> bool:
        settings = self._pipelines[0].settings  # The cameras share all that is read here.
        if (wanted := self._wanted) is not self._held:
            self._busy = (time.monotonic(), LOAD_TIMEOUT_SECONDS)
            self._hold(wanted)
            return True
        if self._grounder is None:
            return False
        self._busy = (time.monotonic(), settings.watchdog_timeout)
        own = settings.threshold < 0
        self._grounder.threshold = self._own_threshold if own else settings.threshold
        for _ in range(len(self._pipelines)):  # In turns, so that a fast camera starves no other.
            self._pipelines.rotate()
            if self._pipelines[0].step(self._grounder):
                return True
        return False

    def _hold(self, order: _Order | None) -> None:
        if self._grounder is not None:
            self._grounder.close()
            self._grounder, self._warm = None, set()
        if order is not None:
            self._grounder = self._factory(order.settings)
            self._own_threshold = self._grounder.threshold
            self.warm_up(USUAL_SIZE)
            oriented = any(one.settings.oriented_boxes for one in self._pipelines.copy())
            self.warm_up(USUAL_SIZE, order.settings.thorough, oriented)
        self._held = order
