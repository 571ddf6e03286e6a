"""The client's end of the typed calls."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from rclpy.action import ActionClient
from rclpy.node import Node
from sensor_msgs.msg import RegionOfInterest
from yoro_interfaces.action import Find
from yoro_interfaces.srv import Ground, Inventory, Picture, Remember, Where

from yoro_ros.answer import Box
from yoro_ros.errors import InputError
from yoro_ros.options import MAX_STEADY_FRAMES, Options
from yoro_ros.ros.messages import box_of
from yoro_ros.ros.protocol import MAX_TIMEOUT_SECONDS, QUEUED
from yoro_ros.ros.result import Outcome, Result

_OPTIONS = ("threshold", "max_instances", "thorough", "region", "target_frame", "masks", "points")
_IMAGES = ("image", "depth", "camera_info")
_ACTION_SERVICES = [f"{name}_service_qos_profile" for name in ("goal", "result", "cancel")]
Finish = Callable[[list[Result]], None]
Abandon = Callable[[], None]


def ground_request(texts: Sequence[str], in_3d: bool, options: dict[str, Any]) -> Any:
    images = {name: options[name] for name in _IMAGES if options.get(name) is not None}
    rest = {name: value for name, value in options.items() if name not in _IMAGES}
    return Ground.Request(queries=list(texts), in_3d=in_3d, **_fields(rest, len(texts)), **images)


def find_goal(text: str, steady_frames: int, in_3d: bool, options: dict[str, Any]) -> Any:
    if steady_frames not in range(1, MAX_STEADY_FRAMES + 1):
        raise InputError(f"steady_frames must be a whole number from 1 to {MAX_STEADY_FRAMES}")
    return Find.Goal(
        query=text, steady_frames=int(steady_frames), in_3d=in_3d, **_fields(options, 1)
    )


def where_request(texts: Sequence[str], threshold: float | None, max_instances: int) -> Any:
    fields = _fields({"threshold": threshold, "max_instances": max_instances}, len(texts))
    return Where.Request(
        queries=list(texts), threshold=fields["threshold"], max_instances=fields["max_instances"]
    )


def inventory_request(names: Sequence[str], threshold: float | None) -> Any:
    fields = _fields({"threshold": threshold}, 0)
    return Inventory.Request(names=list(names), threshold=fields["threshold"])


def remember_request(name: str, description: str, box: Box | None, negative: bool) -> Any:
    region = _fields({"region": box}, 0)["region"]
    return Remember.Request(name=name, description=description, region=region, negative=negative)


def picture_request(texts: Sequence[str]) -> Any:
    return Picture.Request(queries=list(texts))


def _fields(given: dict[str, Any], queries: int) -> dict[str, Any]:
    if unknown := given.keys() - _OPTIONS:
        raise InputError(f"{min(unknown)} is no option here; choose from {', '.join(_OPTIONS)}")
    (options := Options(**given)).check(queries)
    x0, y0, x1, y1 = options.region if options.region is not None else (0, 0, 0, 0)
    width, height = math.ceil(x1) - int(x0), math.ceil(y1) - int(y0)
    return {name: getattr(options, name) for name in _OPTIONS} | {
        "threshold": -1.0 if options.threshold is None else float(options.threshold),
        "max_instances": int(options.max_instances),
        "region": RegionOfInterest(x_offset=int(x0), y_offset=int(y0), width=width, height=height),
    }


def _results(call: Any, reply: Any) -> list[Result]:
    if isinstance(call, Ground.Request):
        return [Result.from_answer(one, reply.header) for one in reply.answers]
    if isinstance(call, Where.Request):
        return [Result.from_map_answer(one, reply.header) for one in reply.answers]
    query, message = getattr(call, "name", ""), getattr(reply, "message", "")
    if isinstance(call, Picture.Request):
        message = reply.answers[0].message if reply.answers else ""
    if reply.reason == Outcome.NOT_THERE.value:
        return [Result(query, Outcome.NOT_THERE, 0.0, message=message)]
    if not reply.success:
        return [Result(query, Outcome.COULD_NOT_LOOK, reason=reply.reason, message=message)]
    done = Result(query, Outcome.FOUND, 1.0)
    if isinstance(call, Remember.Request):
        done = replace(
            done, label=query, box=box_of(reply.detection), header=reply.detection.header
        )
        return [replace(done, instances=(done,))]
    if isinstance(call, Picture.Request):
        header, jpeg = reply.image.header, bytes(reply.image.data)
        answers = tuple(Result.from_answer(one, header) for one in reply.answers)
        whole = (0.0, 0.0, float(reply.width), float(reply.height))
        return [replace(done, box=whole, header=header, instances=answers, jpeg=jpeg)]
    things = [Result.from_map_object(one.label, one, reply.header) for one in reply.objects]
    there = tuple(one for one in things if one.status != "gone")
    done = replace(done, header=reply.header, frame_id=reply.header.frame_id, instances=there)
    done = replace(done, gone=tuple(one for one in things if one.status == "gone"))
    return [done if there else replace(done, outcome=Outcome.NOT_THERE, score=0.0)]


class TypedClient:
    """For the thread that spins `node`."""

    def __init__(self, node: Node) -> None:
        self._services = {
            kind.Request: node.create_client(kind, kind.__name__.lower(), qos_profile=QUEUED)
            for kind in (Ground, Inventory, Picture, Remember, Where)
        }
        self._find = ActionClient(node, Find, "find", **dict.fromkeys(_ACTION_SERVICES, QUEUED))

    @property
    def is_connected(self) -> bool:
        return bool(self._services[Ground.Request].service_is_ready())

    def send(self, call: Any, seconds: float, finish: Finish) -> Abandon | None:
        """None if the node has not been discovered yet. It is to reply within `seconds`."""
        timeout = max(seconds - 0.3, seconds / 2, 0.001)
        if isinstance(call, Find.Goal):
            call.timeout = timeout
            return self._send_goal(call, finish) if self._find.server_is_ready() else None
        if not (service := self._services[type(call)]).service_is_ready():
            return None
        if hasattr(call, "timeout"):
            call.timeout = min(timeout, float(MAX_TIMEOUT_SECONDS))
        pending = service.call_async(call)
        pending.add_done_callback(lambda _: finish(_results(call, pending.result())))
        return lambda: service.remove_pending_request(pending)

    def _send_goal(self, goal: Any, finish: Finish) -> Abandon:
        def on_result(done: Any) -> None:
            result = done.result().result
            finish([Result.from_answer(result.answer, result.header)])

        accepted = self._find.send_goal_async(goal)
        accepted.add_done_callback(
            lambda _: accepted.result().get_result_async().add_done_callback(on_result)
        )
        return lambda: accepted.add_done_callback(lambda _: accepted.result().cancel_goal_async())
