"""The lifecycle node. Its callbacks only hand work to the worker and keep watch."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from std_msgs.msg import String

from yoro_ros.errors import InputError, YoroError
from yoro_ros.ros import parameters
from yoro_ros.ros.camera import Camera
from yoro_ros.ros.depth_pairing import DepthPairing
from yoro_ros.ros.diagnostics import Activity, Diagnostics
from yoro_ros.ros.health import Health
from yoro_ros.ros.inbox import Ask, Inbox
from yoro_ros.ros.outputs import Outputs
from yoro_ros.ros.pipeline import Pipeline
from yoro_ros.ros.protocol import QUEUED, Reason, answerable, parse_ask, parse_queries
from yoro_ros.ros.subscriptions import QuerySubscription
from yoro_ros.ros.worker import GrounderFactory, Worker, load_grounder

_TICK_SECONDS = 0.1
_SUCCESS = TransitionCallbackReturn.SUCCESS


class GroundingNode(LifecycleNode):
    """Spin it with a single-threaded executor. A fault that it cannot survive leaves `spin`."""

    def __init__(self, grounder_factory: GrounderFactory = load_grounder, **options: Any) -> None:
        super().__init__("grounding_node", **options)
        self.settings = parameters.declare(self)
        self._state, self._ready, self._working_since = "unconfigured", False, time.monotonic()
        self._health, self._inbox, self._out = Health(self.get_logger()), Inbox(), Outputs(self)
        self._depth = DepthPairing(self._health)
        self._pipeline = Pipeline(self.settings, self._inbox, self._depth, self._out, self._health)
        self.worker = Worker(grounder_factory, self._inbox, self._pipeline)
        self._diagnostics = Diagnostics(self, self._health, self._inbox, self.worker)
        self._camera: Camera | None = None

        self._queries = QuerySubscription(self, self._on_query)
        self.create_subscription(String, "ask", self._on_ask, QUEUED)
        self.add_on_set_parameters_callback(self._on_parameters)
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = partial(_refusing_invalid_transitions, service.callback)
        # Steady, because time-outs and the watchdog must run while simulated time stands still.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(_TICK_SECONDS, self._tick, clock=steady)
        self.create_timer(1.0, self._report, clock=steady)

        self._out.ready(False)
        self._stand(parse_queries(self.settings.query))
        if self.settings.autostart:
            self.trigger_configure()
            if self.trigger_activate() != _SUCCESS:
                raise RuntimeError("the node could not subscribe to the camera")

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Start loading the model. That can take minutes, so `ready` tells when it is done."""
        self.worker.load(self.settings)
        self._state = "inactive"
        return _SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._camera = Camera(self, self.settings, self._inbox, self._depth, self._health)
        self._state = "active"
        self._update_ready()
        return _SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._wind_down("inactive")

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._wind_down("unconfigured")

    def on_error(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._wind_down("unconfigured")

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._wind_down("finalized")

    def stop(self, timeout: float = 2.0) -> bool:
        """Reply to what is pending and end the worker. False if it is stuck in the model."""
        self._wind_down("finalized")
        return self.worker.stop(timeout)

    def _wind_down(self, state: str, reason: Reason = Reason.NOT_READY) -> TransitionCallbackReturn:
        self._state = state
        for ask in self._inbox.close():
            self._out.refuse(ask, reason)
        self._update_ready()
        if self._camera:
            self._camera.close()
            self._camera = None
        self._depth.clear()
        self._pipeline.forget_tracks()
        self._out.clear_markers()
        if state != "inactive":
            self.worker.unload()
        return _SUCCESS

    def _update_ready(self) -> None:
        model = self.worker.model
        ready = self._state == "active" and model is not None
        if ready == self._ready:
            return
        self._ready, self._working_since = ready, time.monotonic()
        if ready and model:
            self._inbox.open()
            self.get_logger().info(f"ready: {self.settings.model} on {model.backend}")
        self._out.ready(ready)

    def _on_query(self, text: str) -> None:
        if text != self.settings.query:
            (result,) = self.set_parameters([Parameter("query", value=text)])
            if not result.successful:
                self._health.warn(
                    "bad query", f"query refused, the old ones stand: {result.reason}"
                )

    def _stand(self, queries: tuple[str, ...]) -> None:
        if not self._inbox.standing:
            self._working_since = time.monotonic()
        self._inbox.put_standing(queries)
        self._out.active_queries(queries)
        if not queries:
            self._pipeline.forget_tracks()
            self._out.clear_markers()

    def _on_ask(self, message: String) -> None:
        now, clock_ns = time.monotonic(), self.get_clock().now().nanoseconds
        token, questions = parse_ask(message.data)
        questions = questions or ("",)  # An empty reply could not carry the token.
        valid = answerable(questions, partial(self._health.warn, "bad ask"))
        # Early by a tick and some transport, so that the reply is there within the time-out.
        timeout = self.settings.ask_timeout
        deadline = now + max(timeout - 2 * _TICK_SECONDS, timeout / 2)
        ask = Ask(token, questions, valid, now, clock_ns, deadline)
        if reason := self._inbox.put_ask(ask) if valid else Reason.INVALID:
            self._out.refuse(ask, reason)

    def _on_parameters(self, changes: list[Parameter]) -> SetParametersResult:
        try:
            settings = self.settings.changed(changes)
            for name in parameters.READ_AT_CONFIGURE:
                if self._state != "unconfigured" and getattr(settings, name) != getattr(
                    self.settings, name
                ):
                    raise InputError(f"{name} is read at configure; deactivate and clean up first")
        except YoroError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if settings.max_rate != self.settings.max_rate:
            self._inbox.hurry()
        self.settings = self._pipeline.settings = settings
        if (queries := parse_queries(settings.query)) != self._inbox.standing:
            self._stand(queries)
        return SetParametersResult(successful=True)

    def _tick(self) -> None:
        if fault := self.worker.fault():
            self._health.note("fatal", f"stopping: {fault}", is_error=True)
            self._wind_down("finalized", Reason.ERROR)
            self._report()
            raise fault
        now = time.monotonic()
        for ask, reason in self._inbox.claim_overdue(now):
            self._out.refuse(ask, reason)
        self._depth.deliver_due(now)
        self._update_ready()
        self._queries.follow()
        if self._camera:
            self._camera.follow(self.settings)

    def _report(self) -> None:
        activity = Activity(self._state, self.settings, self._camera, self._working_since)
        self._diagnostics.publish(activity)


def _refusing_invalid_transitions(
    change_state: Callable[[Any, Any], Any], request: Any, response: Any
) -> Any:
    # rclpy lets the error out of spin(), which would end the node and leave the caller waiting.
    try:
        return change_state(request, response)
    except RuntimeError:
        response.success = False
        return response
