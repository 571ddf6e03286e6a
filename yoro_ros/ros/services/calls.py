"""What the typed calls share: they wait for their reply without holding up the executor."""

import concurrent.futures
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future

from yoro_ros.errors import InputError, YoroError
from yoro_ros.options import COULD_NOT_LOOK_SCORE, Reason
from yoro_ros.pipeline.mapper import Refusal
from yoro_ros.ros.protocol import MAX_ENTRIES, MAX_TIMEOUT_SECONDS, QUEUED
from yoro_ros.ros.services.questions import Questions


class Calls:
    """A service or an action. It outlives every lifecycle state, and always replies."""

    def __init__(self, questions: Questions) -> None:
        self.open = 0
        """How many calls have not had their outcome."""
        self._questions, self._topics, self._health = questions, questions.topics, questions.health
        self._node, self._group = questions.topics.node, ReentrantCallbackGroup()
        self._thread = concurrent.futures.ThreadPoolExecutor(1, type(self).__name__)

    def tick(self) -> None:
        """The node calls it several times a second."""

    def _offer(self, kind: Any, name: str, serve: Callable[..., Any], answer: Any = None) -> None:
        """`serve` fills in the response, or raises why it cannot.

        `answer` is the type of its answers, if each of them has to carry that reason.
        """

        async def reply(call: Any, response: Any) -> Any:
            with self._serving(partial(_refuse, call, response, answer)):
                if not 0 <= getattr(call, "timeout", 0) <= MAX_TIMEOUT_SECONDS:
                    raise InputError(f"the time-out must be 0 to {MAX_TIMEOUT_SECONDS} seconds")
                await serve(call, response)
                if hasattr(response, "robot"):
                    response.robot = self._questions.robot()
            return response

        name = self._topics.name(name)
        self._node.create_service(kind, name, reply, qos_profile=QUEUED, callback_group=self._group)

    @contextmanager
    def _serving(self, refuse: Callable[[Reason, str], None]) -> Iterator[None]:
        """An exception in here becomes the reply's reason and message."""
        self.open += 1
        try:
            yield
        except Refusal as refusal:
            refuse(refusal.reason, str(refusal))
        except YoroError as error:
            self._health.warn("bad ask", f"question refused: {error}")
            refuse(Reason.INVALID if isinstance(error, InputError) else Reason.ERROR, str(error))
        except Exception as error:
            self._health.fault("callback", f"a fault in {type(self).__name__}", error)
            refuse(Reason.ERROR, f"the node has a bug ({error!r:.300}); please report it")
        finally:
            self.open -= 1

    async def _aside(self, work: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """For what takes too long for the executor's thread, such as a write to the disk."""
        return await self._result(self._thread.submit(work, *arguments, **options))

    async def _result(self, work: "concurrent.futures.Future[Any]") -> Any:
        executor = self._node.executor
        done = Future(executor=executor)

        def resume(_: object) -> None:
            done.set_result(None)
            executor.wake()  # Humble's looks at a waiting task only when something else happens.

        work.add_done_callback(resume)
        await done
        return work.result()


def queries_of(call: Any) -> tuple[str, ...]:
    """At least one, so that the reply has an answer to carry the reason."""
    return tuple(call.queries[:MAX_ENTRIES]) or ("",)


def _refuse(call: Any, response: Any, answer: Any, reason: Reason, cause: str) -> None:
    if answer:
        why = {"reason": reason.value, "message": cause, "score": COULD_NOT_LOOK_SCORE}
        response.answers = [answer(query=query, **why) for query in queries_of(call)]
    else:
        response.reason = reason.value
    if hasattr(response, "message"):
        response.message = cause
