"""What the typed calls share: they wait for their reply without holding up the executor."""

import concurrent.futures
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future

from yoro_ros.ros.protocol import QUEUED
from yoro_ros.ros.services.questions import Questions


class Calls:
    """A service or an action. It outlives every lifecycle state, and always replies."""

    def __init__(self, questions: Questions) -> None:
        self.open = 0
        """How many calls have not had their outcome."""
        self._questions, self._topics, self._health = questions, questions.topics, questions.health
        self._node, self._group = questions.topics.node, ReentrantCallbackGroup()

    def _offer(self, kind: Any, name: str, serve: Callable[..., Any]) -> None:
        name = self._topics.name(name)
        self._node.create_service(kind, name, serve, qos_profile=QUEUED, callback_group=self._group)

    @contextmanager
    def _serving(self) -> Iterator[None]:
        """An exception in here is reported, and the reply that was prepared for it stands."""
        self.open += 1
        try:
            yield
        except Exception as error:
            self._health.fault("callback", f"a fault in {type(self).__name__}", error)
        finally:
            self.open -= 1

    async def _result(self, work: "concurrent.futures.Future[Any]") -> Any:
        executor = self._node.executor
        done = Future(executor=executor)

        def resume(_: object) -> None:
            done.set_result(None)
            executor.wake()  # Humble's looks at a waiting task only when something else happens.

        work.add_done_callback(resume)
        await done
        return work.result()
