"""The one thread that runs the model. It gives each task of work a single pass in turn."""

import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TYPE_CHECKING

from yoro_ros.image.crop import Crop
from yoro_ros.options import Options
from yoro_ros.pipeline.frame import Frame

if TYPE_CHECKING:
    from yoro_ros.grounding.grounder import Grounder

IDLE = "idle"
Task = Generator[str | None, None, None]
"""Endless work. It yields after each pass of the model, and `IDLE` if it had nothing to do."""
Load = Callable[[], "Grounder"]

_NICENESS = 5
_POLL_SECONDS = 0.02
_RETRY_SECONDS = 1.0
LOAD_TIMEOUT_SECONDS = 2 * 3600.0
"""Far above a first download and engine build on a small Jetson."""


class Worker:
    def __init__(self) -> None:
        self._makers: list[Callable[[Grounder], list[Task]]] = []
        self._tasks: deque[Task] = deque()
        self._wanted: Load | None = None
        self._held: Load | None = None
        self._grounder: Grounder | None = None
        self._builds: dict[object, Future[None]] = {}
        self._busy_since, self._jobs = math.inf, 0
        self._failure: BaseException | None = None
        self._woken, self._stopping = threading.Event(), False
        self._thread = threading.Thread(None, self._run, "worker", daemon=True)

    def serve(self, tasks: Callable[["Grounder"], list[Task]]) -> None:
        self._makers.append(tasks)

    def load(self, load: Load | None) -> None:
        """Replace the model, or with None free it. That can take minutes, so it returns at once."""
        self._wanted = load
        if self._thread.ident is None:
            self._thread.start()
        self.wake()

    def wake(self) -> None:
        self._woken.set()

    def stop(self, timeout: float) -> bool:
        """Whether all has ended. An engine build or a hung model cannot be interrupted."""
        self._stopping = True
        self.load(None)
        self._thread.join(timeout)
        return not (self._thread.is_alive() or self.loading)

    @contextmanager
    def working(self) -> Iterator[None]:
        """For a task, around its passes."""
        self._jobs += 1
        try:
            yield
        finally:
            self._jobs -= 1

    @property
    def is_free(self) -> bool:
        return not self._jobs

    @property
    def model(self) -> "Grounder | None":
        """Once it is warm."""
        return self._grounder if self._held is self._wanted else None

    @property
    def loading(self) -> bool:
        is_building = not all(build.done() for build in self._builds.copy().values())
        return is_building or (self._wanted is not None and self._held is not self._wanted)

    def fault(self, patience: float) -> BaseException | None:
        """What has put the worker out of action for good, such as a pass longer than `patience`."""
        patience = patience if self._held is self._wanted else LOAD_TIMEOUT_SECONDS
        if self._failure is None and time.monotonic() - self._busy_since > patience:
            return TimeoutError(f"the model is hung: it has not returned for {patience:g} s")
        return self._failure

    def warm_up(
        self, frame: Frame, options: Options, masks: bool = False, preset: str = ""
    ) -> "Future[None]":
        """Have the engines for such a look built, on another thread while the tasks go on."""
        assert (grounder := self._grounder)
        x0, y0, x1, y1 = map(math.ceil, options.region or (0, 0, *frame.size))
        window = (0, 0, min(x1 - x0 or 1, frame.size[0]), min(y1 - y0 or 1, frame.size[1]))
        size = Crop(window, options.rotation).size
        key = (grounder.backend, grounder.input_size(*size), options.thorough, masks, preset)
        if (build := self._builds.get(key)) is None:
            build = self._builds[key] = Future()

            def run() -> None:
                try:
                    grounder.warm_up(size, thorough=options.thorough, masks=masks, preset=preset)
                    build.set_result(None)
                except Exception as error:
                    build.set_exception(error)
                    self.wake()
                    time.sleep(_RETRY_SECONDS)  # All who wait learn of it. Then a look tries again.
                    self._builds.pop(key, None)
                self.wake()

            threading.Thread(None, run, "builder", daemon=True).start()
        return build

    def _run(self) -> None:
        try:
            # On Linux this holds for one thread, and those that it starts. The model fills every
            # core, and the short work for each frame must not queue behind it.
            os.nice(_NICENESS)
            while not self._stopping:
                self._woken.clear()
                if not self._step():
                    self._busy_since = math.inf
                    self._woken.wait(_POLL_SECONDS)
            self._hold(None)
        except BaseException as error:  # The node ends the process with it.
            self._failure = error

    def _step(self) -> bool:
        self._busy_since = time.monotonic()
        if (wanted := self._wanted) is not self._held:
            self._hold(wanted)
            return True
        for _ in range(len(self._tasks)):
            self._tasks.rotate(-1)
            if next(self._tasks[0]) is not IDLE:
                return True
        return False

    def _hold(self, load: Load | None) -> None:
        while self._tasks:
            self._tasks.pop().close()
        if self._grounder is not None:
            self._grounder.close()
        self._grounder = load() if load else None
        self._builds = {
            key: build for key, build in self._builds.copy().items() if not build.done()
        }
        if self._grounder:
            self._tasks.extend(task for tasks in self._makers for task in tasks(self._grounder))
        self._busy_since, self._held = time.monotonic(), load
