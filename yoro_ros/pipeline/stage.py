"""A thread behind a bounded queue."""

import threading
from collections import deque
from collections.abc import Callable
from typing import Any


class Stage:
    """When it falls behind, the oldest item is dropped, so that its delay stays bounded."""

    def __init__(self, name: str, work: Callable[..., None], capacity: int) -> None:
        self._work, self._items = work, deque[tuple[Any, ...]](maxlen=capacity)
        self._changed, self._stopping = threading.Condition(), False
        self._thread = threading.Thread(None, self._run, name, daemon=True)

    def put(self, *item: Any) -> None:
        with self._changed:
            if self._thread.ident is None:
                self._thread.start()
            self._items.append(item)
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        if self._thread.ident is not None:
            self._thread.join()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._items or self._stopping)
                if self._stopping:
                    return
                item = self._items.popleft()
            self._work(*item)
