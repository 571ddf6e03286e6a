"""Asking a running node from Python. Nothing here loads torch."""

import atexit
import math
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import rclpy
from rclpy.context import Context
from rclpy.exceptions import InvalidNamespaceException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_msgs.msg import Bool

from yoro_ros.answer import Box
from yoro_ros.errors import InputError, YoroError
from yoro_ros.language.queries import check_query
from yoro_ros.ros import typed_client
from yoro_ros.ros.protocol import LATCHED, check_ask
from yoro_ros.ros.result import Outcome, Result

__all__ = ["GroundingClient", "Outcome", "Result"]

DEFAULT_TIMEOUT = 10.0
_POLL_SECONDS = 0.05
_NO_NODE_CURE = "start one that has yoro_interfaces, or check the namespace and ROS_DOMAIN_ID"


@dataclass
class _Request:
    call: Any
    """The request for a service, or the goal for `find`."""
    questions: tuple[str, ...]
    deadline: float
    single: bool
    future: Future = field(default_factory=Future)
    abandon: Callable[[], None] | None = None
    """None until it is sent."""

    def finish(self, results: list[Result]) -> None:
        if self.future.set_running_or_notify_cancel():
            self.future.set_result(results[0] if self.single else results)

    def fail(self, namespace: str) -> None:
        absent = f"no grounding node answers in {namespace}; {_NO_NODE_CURE}"
        why: Any = (
            {"reason": "timeout"} if self.abandon else {"reason": "no_node", "message": absent}
        )
        self.finish([Result(text, Outcome.COULD_NOT_LOOK, **why) for text in self.questions])


class GroundingClient:
    """Asks the grounding node in `namespace`.

    It has a node and a thread of its own, so a blocking call works inside the planner's
    callbacks. Given the planner's `node` it shares that one's context; otherwise it needs no
    `rclpy.init()`. A call never raises for want of an answer: it returns "could not look".
    """

    def __init__(self, node: Node | None = None, namespace: str = "/yoro") -> None:
        self._owns_context = node is None
        self._context = Context() if node is None else node.context
        if node is None:
            rclpy.init(args=[], context=self._context)
        try:
            self._node = Node(
                f"_yoro_client_{uuid.uuid4().hex[:8]}",
                namespace="/" + namespace.strip("/"),
                context=self._context,
                use_global_arguments=False,
                start_parameter_services=False,
                enable_rosout=False,
            )
        except InvalidNamespaceException as error:
            self._shut_own_context()
            raise InputError(f"{namespace!r} is no ROS namespace; one looks like /yoro") from error
        self._requests: dict[str, _Request] = {}
        self._lock = threading.Lock()
        self._closed = self._ready = False
        self._ready_topic = self._node.create_subscription(
            Bool, "ready", self._on_ready, LATCHED
        ).topic_name
        self._node.create_timer(_POLL_SECONDS, self._poll)
        self._nudge = self._node.create_guard_condition(self._poll)
        self._typed = typed_client.TypedClient(self._node)
        self._thread = threading.Thread(target=self._spin, name="yoro client", daemon=True)
        self._thread.start()
        atexit.register(self.close)  # A thread that is inside ROS as Python ends would abort it.

    def ask(
        self, text: str, timeout: float = DEFAULT_TIMEOUT, *, in_3d: bool = False, **options: Any
    ) -> Result:
        """Look once, at a frame taken from now on. `in_3d` also asks for the position.

        `options` are the fields of `Options`, and the messages `image`, `depth` and `camera_info`.
        """
        self._refuse_to_block_ourselves()
        return self.ask_async(text, timeout, in_3d=in_3d, **options).result()

    def ask_async(
        self, text: str, timeout: float = DEFAULT_TIMEOUT, *, in_3d: bool = False, **options: Any
    ) -> "Future[Result]":
        """As `ask`, without waiting. The future's callbacks run on the client's thread."""
        return self._ask((text,), timeout, in_3d, options, single=True)

    def ask_all(
        self,
        texts: Sequence[str],
        timeout: float = DEFAULT_TIMEOUT,
        *,
        in_3d: bool = False,
        **options: Any,
    ) -> list[Result]:
        """Several questions about one and the same frame, answered in order."""
        self._refuse_to_block_ourselves()
        if isinstance(texts, str):
            raise InputError("ask_all takes a list of questions; for one, use ask")
        return (
            self._ask(tuple(texts), timeout, in_3d, options, single=False).result() if texts else []
        )

    def find(self, text: str, timeout: float = DEFAULT_TIMEOUT, **options: Any) -> Result:
        """Keep looking until it is seen steadily. `options` are those of `find_async`."""
        self._refuse_to_block_ourselves()
        return self.find_async(text, timeout, **options).result()

    def find_async(
        self,
        text: str,
        timeout: float = DEFAULT_TIMEOUT,
        *,
        steady_frames: int = 3,
        in_3d: bool = False,
        **options: Any,
    ) -> "Future[Result]":
        """As `find`, without waiting. Cancelling the future cancels the search."""
        check_ask((text,), timeout)
        goal = typed_client.find_goal(text, steady_frames, in_3d, options)
        return self._submit(goal, (text,), timeout, single=True)

    def where(self, text: str, timeout: float = DEFAULT_TIMEOUT, **limits: Any) -> Result:
        """Where it was seen, by the node's map. `limits` are those of `where_all`."""
        return self.where_all([text], timeout, **limits)[0]

    def where_all(
        self,
        texts: Sequence[str],
        timeout: float = DEFAULT_TIMEOUT,
        *,
        threshold: float | None = None,
        max_instances: int = 0,
    ) -> list[Result]:
        check_ask(texts := _listed(texts), timeout)
        call = typed_client.where_request(texts, threshold, max_instances)
        return self._call(call, texts, timeout) if texts else []

    def inventory(
        self,
        names: Sequence[str] = (),
        timeout: float = DEFAULT_TIMEOUT,
        *,
        threshold: float | None = None,
    ) -> Result:
        """Its `instances` are all in the node's map that has a name. `names` adds further names."""
        for name in (names := _listed(names)):
            check_query(name)
        return self._call(typed_client.inventory_request(names, threshold), ("",), timeout)[0]

    def remember(
        self,
        name: str,
        description: str = "",
        box: Box | None = None,
        *,
        negative: bool = False,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> Result:
        """Name the object that has this description or this box in the camera's next frame."""
        check_ask((name, description or name), timeout)
        call = typed_client.remember_request(name, description, box, negative)
        return self._call(call, (name,), timeout)[0]

    def picture(self, texts: Sequence[str] = (), timeout: float = DEFAULT_TIMEOUT) -> Result:
        """Its `jpeg` is the next frame with boxes drawn, and its `instances` answer the texts."""
        check_ask(texts := _listed(texts), timeout)
        return self._call(typed_client.picture_request(texts), ("",), timeout)[0]

    def wait_until_ready(self, timeout: float) -> bool:
        """Wait for a node that is active, with its model warm."""
        deadline = time.monotonic() + timeout
        while not (ready := self._ready and not self._closed and self._typed.is_connected):
            if self._closed or time.monotonic() >= deadline:
                break
            time.sleep(_POLL_SECONDS)
        return ready

    def close(self) -> None:
        self._closed = True
        atexit.unregister(self.close)
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def __enter__(self) -> "GroundingClient":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(
        self, texts: tuple[str, ...], timeout: float, in_3d: bool, options: dict, single: bool
    ) -> Future:
        check_ask(texts, timeout)
        call = typed_client.ground_request(texts, in_3d, options)
        return self._submit(call, texts, timeout, single)

    def _call(self, call: Any, texts: tuple[str, ...], timeout: float) -> list[Result]:
        self._refuse_to_block_ourselves()
        check_ask((), timeout)
        return list(self._submit(call, texts, timeout, single=False).result())

    def _submit(self, call: Any, texts: tuple[str, ...], timeout: float, single: bool) -> Future:
        request = _Request(call, texts, time.monotonic() + timeout, single)
        with self._lock:
            if self._closed:
                raise YoroError("the client is closed, or ROS has shut down; make a new one")
            self._requests[uuid.uuid4().hex] = request
            self._nudge.trigger()
        return request.future

    def _poll(self) -> None:
        # A node's successor will latch anew.
        self._ready = self._ready and self._node.count_publishers(self._ready_topic) > 0
        with self._lock:
            for token, request in self._requests.items():
                seconds, finish = request.deadline - time.monotonic(), partial(self._finish, token)
                request.abandon = request.abandon or self._typed.send(request.call, seconds, finish)
        self._fail_overdue(time.monotonic())

    def _finish(self, token: str, results: list[Result]) -> None:
        with self._lock:
            request = self._requests.pop(token, None)
        if request:
            request.finish(results)

    def _fail_overdue(self, now: float) -> None:
        with self._lock:
            requests = self._requests.items()
            tokens = [token for token, r in requests if r.deadline <= now or r.future.cancelled()]
            overdue = [self._requests.pop(token) for token in tokens]
        for request in overdue:
            if request.abandon and self._context.ok():
                request.abandon()
            request.fail(self._node.get_namespace())

    def _on_ready(self, message: Bool) -> None:
        self._ready = message.data

    def _spin(self) -> None:
        try:
            executor = SingleThreadedExecutor(context=self._context)
            executor.add_node(self._node)
            while not self._closed:
                executor.spin_once()
            self._fail_overdue(math.inf)
            for _ in range(5):  # Lets the cancellation of open goals leave.
                executor.spin_once(0.02)
            executor.shutdown()
        except Exception:
            if self._context.ok():  # Otherwise the planner shut ROS down, which is no fault.
                raise
        finally:
            with self._lock:
                self._closed = True
            self._fail_overdue(math.inf)
            self._node.destroy_node()
            self._shut_own_context()

    def _shut_own_context(self) -> None:
        if self._owns_context:
            self._context.try_shutdown()

    def _refuse_to_block_ourselves(self) -> None:
        if threading.current_thread() is self._thread:
            raise YoroError("a future's callback cannot wait for another answer; use ask_async")


def _listed(texts: Sequence[str]) -> tuple[str, ...]:
    if isinstance(texts, str):
        raise InputError(f"this takes a list; pass [{texts[:40]!r}]")
    return tuple(texts)
