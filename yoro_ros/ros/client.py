"""Asking a running node from Python. Nothing here loads torch."""

import atexit
import math
import threading
import time
import uuid
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import rclpy
from rclpy.context import Context
from rclpy.exceptions import InvalidNamespaceException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_msgs.msg import Bool, String
from vision_msgs.msg import Detection2DArray, Detection3DArray

from yoro_ros.errors import InputError, YoroError
from yoro_ros.ros.protocol import LATCHED, QUEUED, check_ask
from yoro_ros.ros.result import Outcome, Result

__all__ = ["GroundingClient", "Outcome", "Result"]

DEFAULT_TIMEOUT = 10.0
_POLL_SECONDS = 0.05


@dataclass
class _Request:
    questions: tuple[str, ...]
    in_3d: bool
    deadline: float
    single: bool
    future: Future = field(default_factory=Future)
    sent: bool = False
    replies: dict[str, Any] = field(default_factory=dict)

    def finish(self, results: list[Result]) -> None:
        if self.future.set_running_or_notify_cancel():
            self.future.set_result(results[0] if self.single else results)

    def fail(self) -> None:
        reason = "timeout" if self.sent else "no_node"
        self.finish([Result(q, Outcome.COULD_NOT_LOOK, reason=reason) for q in self.questions])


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
        self._closed, self._heard, self._ready = False, False, False
        self._asks = self._node.create_publisher(String, "ask", QUEUED)
        for kind, topic in ((Detection2DArray, "answers"), (Detection3DArray, "answers_3d")):
            self._node.create_subscription(kind, topic, partial(self._on_reply, topic), QUEUED)
        # Last: once the node's latched `ready` reaches us, it has found the two above as well.
        self._ready_topic = self._node.create_subscription(
            Bool, "ready", self._on_ready, LATCHED
        ).topic_name
        self._node.create_timer(_POLL_SECONDS, self._poll)
        self._thread = threading.Thread(target=self._spin, name="yoro client", daemon=True)
        self._thread.start()
        atexit.register(self.close)  # A thread that is inside ROS as Python ends would abort it.

    def ask(self, text: str, timeout: float = DEFAULT_TIMEOUT, *, in_3d: bool = False) -> Result:
        """Look once, at a frame taken from now on. `in_3d` also asks for the position."""
        self._refuse_to_block_ourselves()
        return self.ask_async(text, timeout, in_3d=in_3d).result()

    def ask_async(
        self, text: str, timeout: float = DEFAULT_TIMEOUT, *, in_3d: bool = False
    ) -> "Future[Result]":
        """As `ask`, without waiting. The future's callbacks run on the client's thread."""
        return self._submit((text,), timeout, in_3d, single=True)

    def ask_all(
        self, texts: Sequence[str], timeout: float = DEFAULT_TIMEOUT, *, in_3d: bool = False
    ) -> list[Result]:
        """Several questions about one and the same frame, answered in order."""
        self._refuse_to_block_ourselves()
        if isinstance(texts, str):
            raise InputError("ask_all takes a list of questions; for one, use ask")
        return self._submit(tuple(texts), timeout, in_3d, single=False).result() if texts else []

    def wait_until_ready(self, timeout: float) -> bool:
        """Wait for a node that is active, with its model warm."""
        deadline = time.monotonic() + timeout
        while not (ready := self._ready and self._connected()):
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

    def _submit(self, texts: tuple[str, ...], timeout: float, in_3d: bool, single: bool) -> Future:
        check_ask(texts, timeout)
        request = _Request(texts, in_3d, time.monotonic() + timeout, single)
        with self._lock:
            if self._closed:
                raise YoroError("the client is closed, or ROS has shut down; make a new one")
            self._requests[uuid.uuid4().hex] = request
        self._send_unsent()
        return request.future

    def _connected(self) -> bool:
        return self._heard and not self._closed and self._asks.get_subscription_count() > 0

    def _send_unsent(self) -> None:
        with self._lock:
            for token, request in self._requests.items() if self._connected() else ():
                if not request.sent:
                    request.sent = True
                    self._asks.publish(String(data="\n".join([f"#{token}", *request.questions])))

    def _poll(self) -> None:
        if self._heard and not self._node.count_publishers(self._ready_topic):
            self._heard = self._ready = False  # The node has gone; its successor will latch anew.
        self._send_unsent()
        self._fail_overdue(time.monotonic())

    def _fail_overdue(self, now: float) -> None:
        with self._lock:
            tokens = [token for token, r in self._requests.items() if r.deadline <= now]
            overdue = [self._requests.pop(token) for token in tokens]
        for request in overdue:
            request.fail()

    def _on_ready(self, message: Bool) -> None:
        self._heard, self._ready = True, message.data

    def _on_reply(self, topic: str, message: Any) -> None:
        token = message.detections[0].id if message.detections else ""
        with self._lock:
            request = self._requests.get(token)
            if request is None:
                return  # Another planner's.
            request.replies[topic] = message.detections
            flat = request.replies.get("answers")
            solid = request.replies.get("answers_3d") if request.in_3d else [None] * len(flat or ())
            if flat is None or solid is None:
                return
            del self._requests[token]
        request.finish([Result.from_entries(*pair) for pair in zip(flat, solid, strict=True)])

    def _spin(self) -> None:
        try:
            executor = SingleThreadedExecutor(context=self._context)
            executor.add_node(self._node)
            while not self._closed:
                executor.spin_once()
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
