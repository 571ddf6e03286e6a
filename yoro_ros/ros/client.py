"""Asking a running node from Python. Nothing here loads torch."""

import atexit
import math
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any

import rclpy
from rclpy.context import Context
from rclpy.exceptions import InvalidNamespaceException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_msgs.msg import Bool
from yoro_interfaces.action import Find
from yoro_interfaces.srv import Approach, Forget, Ground, Inventory, Picture, Remember, Where

from yoro_ros.answer import Box
from yoro_ros.errors import InputError, YoroError
from yoro_ros.language.queries import check_query
from yoro_ros.options import MAX_STEADY_FRAMES
from yoro_ros.ros.protocol import LATCHED, check_ask
from yoro_ros.ros.result import Outcome, Result
from yoro_ros.ros.typed_client import TypedClient, with_options

__all__ = ["GroundingClient", "Outcome", "Result"]

DEFAULT_TIMEOUT = 10.0
_POLL_SECONDS = 0.05
_NO_NODE_CURE = "start one that has yoro_interfaces, or check the namespace and ROS_DOMAIN_ID"


@dataclass(eq=False)
class _Request:
    call: Any
    """The request for a service, or the goal for `find`."""
    questions: tuple[str, ...]
    deadline: float
    single: bool
    future: Future = field(default_factory=Future)
    abandon: Callable[[], None] | None = None
    """None until it is sent."""
    is_finished: bool = False

    def finish(self, results: list[Result]) -> None:
        if not self.is_finished and self.future.set_running_or_notify_cancel():
            self.future.set_result(results[0] if self.single else results)
        self.is_finished = True

    def fail(self, namespace: str) -> None:
        absent = f"no grounding node answers in {namespace}; {_NO_NODE_CURE}"
        reason, message = ("timeout", "") if self.abandon else ("no_node", absent)
        refusal = Result("", Outcome.COULD_NOT_LOOK, reason=reason, message=message)
        self.finish([replace(refusal, query=text) for text in self.questions])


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
        self._requests: list[_Request] = []
        self._lock = threading.Lock()
        self._closed = self._ready = False
        self._ready_topic = self._node.create_subscription(
            Bool, "ready", self._on_ready, LATCHED
        ).topic_name
        self._node.create_timer(_POLL_SECONDS, self._poll)
        self._nudge = self._node.create_guard_condition(self._poll)
        self._typed = TypedClient(self._node)
        self._thread = threading.Thread(target=self._spin, name="yoro client", daemon=True)
        self._thread.start()
        atexit.register(self.close)  # A thread that is inside ROS as Python ends would abort it.

    def ask(self, text: str, timeout: float = DEFAULT_TIMEOUT, **options: Any) -> Result:
        """Look once, at a frame taken from now on. `in_3d=True` also asks for the position.

        `options` are the fields of `Options`, and the messages `image`, `depth` and `camera_info`.
        """
        return self.ask_all([text], timeout, **options)[0]

    def ask_async(
        self, text: str, timeout: float = DEFAULT_TIMEOUT, **options: Any
    ) -> "Future[Result]":
        """As `ask`, without waiting. The future's callbacks run on the client's thread."""
        check_ask((text,), timeout)
        return self._submit(with_options(Ground.Request(queries=[text]), options), (text,), timeout)

    def ask_all(
        self, texts: Sequence[str], timeout: float = DEFAULT_TIMEOUT, **options: Any
    ) -> list[Result]:
        """Several questions about one and the same frame, answered in order."""
        return self._query(Ground, texts, timeout, options)

    def find(self, text: str, timeout: float = DEFAULT_TIMEOUT, **options: Any) -> Result:
        """Keep looking until it is seen steadily. `options` are those of `find_async`."""
        self._refuse_to_block_ourselves()
        return self.find_async(text, timeout, **options).result()

    def find_async(
        self, text: str, timeout: float = DEFAULT_TIMEOUT, *, steady_frames: int = 3, **options: Any
    ) -> "Future[Result]":
        """As `find`, without waiting. Cancelling the future cancels the search."""
        check_ask((text,), timeout)
        if steady_frames not in range(1, MAX_STEADY_FRAMES + 1):
            raise InputError(f"steady_frames must be a whole number from 1 to {MAX_STEADY_FRAMES}")
        goal = Find.Goal(query=text, steady_frames=int(steady_frames))
        return self._submit(with_options(goal, options), (text,), timeout)

    def where(self, text: str, timeout: float = DEFAULT_TIMEOUT, **limits: Any) -> Result:
        """Where it was seen, by the node's map. `limits` are `threshold` and `max_instances`."""
        return self.where_all([text], timeout, **limits)[0]

    def where_all(
        self, texts: Sequence[str], timeout: float = DEFAULT_TIMEOUT, **limits: Any
    ) -> list[Result]:
        return self._query(Where, texts, timeout, limits)

    def inventory(
        self, names: Sequence[str] = (), timeout: float = DEFAULT_TIMEOUT, **limits: Any
    ) -> Result:
        """Its `instances` are all in the node's map that has a name. `names` adds further names."""
        for name in (names := _listed(names)):
            check_query(name)
        return self._call(with_options(Inventory.Request(names=names), limits), ("",), timeout)[0]

    def remember(
        self,
        name: str,
        description: str = "",
        box: Box | None = None,
        *,
        id: str = "",
        negative: bool = False,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> Result:
        """Name an object: by a description or a box in the next frame, or by its `id`."""
        check_ask((name, description or name, id or name), timeout)
        call = Remember.Request(name=name, description=description, negative=negative, id=id)
        return self._call(with_options(call, {"region": box}), (name,), timeout)[0]

    def forget(self, id: str = "", *, name: str = "", timeout: float = DEFAULT_TIMEOUT) -> Result:
        """Take an object out of the map. Given a `name` instead, take away only that name."""
        if bool(id) == bool(name):
            raise InputError("give either an object's id, or a name to take away")
        check_ask((id or name,), timeout)
        call = Forget.Request(id=id) if id else Remember.Request(name=name, forget=True)
        return self._call(call, (id or name,), timeout)[0]

    def approach(self, id: str, distance: float = 0.8, timeout: float = DEFAULT_TIMEOUT) -> Result:
        """Its `goal` is where a base can stand and face the map's object, as Nav2 takes it."""
        check_ask((id,), timeout)
        return self._call(Approach.Request(id=id, distance=float(distance)), (id,), timeout)[0]

    def picture(self, texts: Sequence[str] = (), timeout: float = DEFAULT_TIMEOUT) -> Result:
        """Its `jpeg` is the next frame with boxes drawn, and its `instances` answer the texts."""
        check_ask(texts := _listed(texts), timeout)
        return self._call(Picture.Request(queries=texts), ("",), timeout)[0]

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

    def _query(self, service: Any, texts: Sequence[str], timeout: float, options: dict) -> list:
        check_ask(texts := _listed(texts), timeout)
        call = with_options(service.Request(queries=texts), options, len(texts))
        return self._call(call, texts, timeout) if texts else []

    def _call(self, call: Any, texts: tuple[str, ...], timeout: float) -> list[Result]:
        self._refuse_to_block_ourselves()
        check_ask((), timeout)
        return list(self._submit(call, texts, timeout, single=False).result())

    def _submit(
        self, call: Any, texts: tuple[str, ...], timeout: float, single: bool = True
    ) -> Future:
        request = _Request(call, texts, time.monotonic() + timeout, single)
        with self._lock:
            if self._closed:
                raise YoroError("the client is closed, or ROS has shut down; make a new one")
            self._requests.append(request)
            self._nudge.trigger()
        return request.future

    def _poll(self) -> None:
        # A node's successor will latch anew.
        self._ready = self._ready and self._node.count_publishers(self._ready_topic) > 0
        self._attend(time.monotonic())

    def _attend(self, now: float) -> None:
        """Send what can be sent, and end what is overdue. Only the client's thread does."""
        with self._lock:
            requests = self._requests.copy()
        for one in requests:
            if now < one.deadline and not one.future.done():
                seconds = one.deadline - now
                one.abandon = one.abandon or self._typed.send(one.call, seconds, one.finish)
                continue
            if one.abandon and not one.is_finished and self._context.ok():
                one.abandon()
            one.fail(self._node.get_namespace())
            with self._lock:
                self._requests.remove(one)

    def _on_ready(self, message: Bool) -> None:
        self._ready = message.data

    def _spin(self) -> None:
        try:
            executor = SingleThreadedExecutor(context=self._context)
            executor.add_node(self._node)
            while not self._closed:
                executor.spin_once()
            self._attend(math.inf)
            for _ in range(5):  # Lets the cancellation of open goals leave.
                executor.spin_once(0.02)
            executor.shutdown()
        except Exception:
            if self._context.ok():  # Otherwise the planner shut ROS down, which is no fault.
                raise
        finally:
            with self._lock:
                self._closed = True
            self._attend(math.inf)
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
