"""A thread behind a queue."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

Result = TypeVar("Result")


class Stage:
    """It does work in the order given."""

    def __init__(self, name: str, capacity: int) -> None:
        self._capacity = capacity
        self._queue: deque[tuple[Callable[[], Any], Future[Any] | None]] = deque()
        self._changed, self._is_stopped = threading.Condition(), False
        self._thread = threading.Thread(None, self._run, name, daemon=True)

    def offer(self, work: Callable[[], None]) -> None:
        """Past `capacity` waiting offers, the oldest is dropped, so that the delay is bounded."""
        with self._changed:
            offers = [one for one in self._queue if one[1] is None]
            if len(offers) >= self._capacity:
                self._queue.remove(offers[0])
            self._put(work, None)

    def post(self, work: Callable[[], Result]) -> "Future[Result]":
        """It is never dropped. After `stop`, it is done on the caller's thread."""
        future: Future[Result] = Future()
        with self._changed:
            if not self._is_stopped:
                self._put(work, future)
                return future
        _settle(future, work)
        return future

    def stop(self) -> None:
        with self._changed:
            self._is_stopped = True
            self._changed.notify()
        if self._thread.ident is not None:
            self._thread.join()

    def _put(self, work: Callable[[], Any], future: "Future[Any] | None") -> None:
        if self._thread.ident is None:
            self._thread.start()
        self._queue.append((work, future))
        self._changed.notify()

    def _run(self) -> None:
        while self._step():
            pass

    def _step(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._is_stopped)
            if not self._queue:
                return False
            work, future = self._queue.popleft()
        if future:
            _settle(future, work)
        elif not self._is_stopped:
            work()
        return True


def _settle(future: "Future[Result]", work: Callable[[], Result]) -> None:
    try:
        future.set_result(work())
    except Exception as error:
        future.set_exception(error)
