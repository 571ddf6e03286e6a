"""The lifecycle node. Its callbacks only hand work to the worker and keep watch."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter

from yoro_ros.errors import InputError, YoroError
from yoro_ros.image.images import USUAL_SIZE
from yoro_ros.options import Reason
from yoro_ros.pipeline.mapper import Mapper
from yoro_ros.pipeline.worker import Worker
from yoro_ros.ros import parameters
from yoro_ros.ros.inputs.transforms import Transforms, import_tf2
from yoro_ros.ros.node.channel import Channel
from yoro_ros.ros.node.map_markers import MapMarkers
from yoro_ros.ros.protocol import TICK_SECONDS
from yoro_ros.ros.topics import Topics

if TYPE_CHECKING:
    from yoro_ros.grounding.grounder import Grounder

GrounderFactory = Callable[[parameters.Settings], "Grounder"]

_SUCCESS = TransitionCallbackReturn.SUCCESS


def load_grounder(settings: parameters.Settings) -> "Grounder":
    from yoro_ros.grounding.grounder import Grounder  # Here, so that the node listens first.

    return Grounder.load(
        settings.model, settings.backend, preset=settings.preset, objects=settings.objects or None
    )


class GroundingNode(LifecycleNode):
    """Spin it with a single-threaded executor. A fault that it cannot survive leaves `spin`."""

    def __init__(self, grounder_factory: GrounderFactory = load_grounder, **options: Any) -> None:
        super().__init__("grounding_node", **options)
        self.settings = parameters.declare(self)
        self._own = parameters.declare_for_cameras(self, self.settings)
        self._state, self._ready, self._is_ending = "unconfigured", False, False
        self._factory, self.worker, self._transforms = grounder_factory, Worker(), Transforms(self)
        each = {camera: replace(self.settings, **own) for camera, own in self._own.items()}
        _map_frame(each.values())
        self._mapper = Mapper(self.worker)
        self._map_markers = MapMarkers(Topics(self), self._mapper)
        self.channels = [
            Channel(Topics(self, camera), settings, self.worker, self._transforms, self._mapper)
            for camera, settings in each.items()
        ]

        self.add_on_set_parameters_callback(self._on_parameters)
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = partial(_refusing_invalid_transitions, service.callback)
        # Steady, because time-outs and the watchdog must run while simulated time stands still.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(TICK_SECONDS, self._watch_worker, clock=steady)
        guarded = self.channels[0].health.guarded
        self.create_timer(TICK_SECONDS, guarded(self._tick), clock=steady)
        self.create_timer(1.0, guarded(self._report), clock=steady)

        if self.settings.autostart:
            self.trigger_configure()
            if self.trigger_activate() != _SUCCESS:
                raise RuntimeError("the node could not subscribe to the camera")

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Start loading the model. That can take minutes, so `ready` tells when it is done."""
        settings, masks = self.settings, any(one.settings.oriented_boxes for one in self.channels)
        world = _map_frame(one.settings for one in self.channels)

        def load() -> "Grounder":
            grounder = self._factory(settings)
            if settings.map:
                self._mapper.open(grounder, settings.map, world)
            grounder.warm_up(USUAL_SIZE, thorough=settings.thorough, masks=masks)
            return grounder

        self.worker.load(load)
        self._state = "inactive"
        return _SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        for channel in self.channels:
            channel.camera.connect()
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

    @property
    def open_calls(self) -> int:
        """The typed calls whose outcomes still need the executor."""
        return sum(calls.open for channel in self.channels for calls in channel.calls)

    def give_up(self) -> None:
        """Take no more work, and end what is pending with `not_ready`."""
        self._is_ending = True  # Whatever the worker does from here on is no news.
        self._wind_down("finalized")

    def stop(self, timeout: float = 2.0) -> bool:
        """`give_up`, and end the threads. False if the worker is stuck in the model."""
        self.give_up()
        ended = self.worker.stop(timeout)  # First, as it hands work to the others.
        for channel in self.channels:
            channel.pipeline.stop()
        self._mapper.stop()
        return ended

    def _wind_down(self, state: str, reason: Reason = Reason.NOT_READY) -> TransitionCallbackReturn:
        self._state = state
        for channel in self.channels:
            channel.close(reason)
        self._update_ready()
        if state != "inactive":
            self.worker.load(None)
        return _SUCCESS

    def _update_ready(self) -> None:
        model = self.worker.model
        ready = self._state == "active" and model is not None
        if ready == self._ready:
            return
        self._ready = ready
        if ready and model:
            self.get_logger().info(f"ready: {self.settings.model} on {model.backend}")
        for channel in self.channels:
            channel.set_ready(ready)

    def _on_parameters(self, changes: list[Parameter]) -> SetParametersResult:
        try:
            settings = self.settings.changed(changes)
            for name in parameters.READ_AT_CONFIGURE if self._state != "unconfigured" else ():
                if getattr(settings, name) != getattr(self.settings, name):
                    raise InputError(f"{name} is read at configure; deactivate and clean up first")
            own = {
                name: old | parameters.own_values(name, changes) for name, old in self._own.items()
            }
            each = [replace(settings, **own[channel.name]) for channel in self.channels]
            world = _map_frame(one.settings for one in self.channels)
            if _map_frame(each) != world and self._state != "unconfigured":
                raise InputError(f"the map is in {world!r}; deactivate and clean up first")
            if any(one.target_frame or one.broadcast_frames for one in each):
                import_tf2()
        except YoroError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.settings, self._own = settings, own
        for channel, one in zip(self.channels, each, strict=True):
            channel.apply(one)
        return SetParametersResult(successful=True)

    def _watch_worker(self) -> None:
        if not self._is_ending and (fault := self.worker.fault(self.settings.watchdog_timeout)):
            self._is_ending = True
            for channel in self.channels:
                channel.health.note("fatal", f"stopping: {fault}", is_error=True)
            self._wind_down("finalized", Reason.ERROR)
            self._report()
            raise fault

    def _tick(self) -> None:
        for channel in self.channels:
            channel.tick(self._state == "active")
        self._update_ready()
        self._transforms.tick()
        self._map_markers.tick()

    def _report(self) -> None:
        for channel in self.channels:
            channel.report(self._state)


def _map_frame(cameras: Iterable[parameters.Settings]) -> str:
    """Empty if no map is kept."""
    frames = {one.target_frame for one in cameras if one.map}
    if "" in frames:
        raise InputError("a map needs a frame that does not move; set target_frame, as to map")
    if len(frames) > 1:
        raise InputError("the cameras share one map; give them all the same target_frame")
    return min(frames, default="")


def _refusing_invalid_transitions(
    change_state: Callable[[Any, Any], Any], request: Any, response: Any
) -> Any:
    # rclpy lets the error out of spin(), which would end the node and leave the caller waiting.
    try:
        return change_state(request, response)
    except RuntimeError:
        response.success = False
        return response
