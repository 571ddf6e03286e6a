"""The client's end of the typed calls."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rclpy.action import ActionClient
from rclpy.node import Node
from sensor_msgs.msg import RegionOfInterest
from yoro_interfaces.action import Find
from yoro_interfaces.srv import Approach, Forget, Ground, Inventory, Picture, Remember, Where

from yoro_ros.answer import Box
from yoro_ros.errors import InputError
from yoro_ros.options import Options
from yoro_ros.ros.messages import box_of
from yoro_ros.ros.protocol import MAX_TIMEOUT_SECONDS, QUEUED
from yoro_ros.ros.result import Outcome, Result

_OPTIONS = set(vars(Options()))
_IMAGES = {"image", "depth", "camera_info"}
_ACTION_SERVICES = [f"{name}_service_qos_profile" for name in ("goal", "result", "cancel")]
Finish = Callable[[list[Result]], None]
Abandon = Callable[[], None]


def with_options(call: Any, options: dict[str, Any], queries: int = 1) -> Any:
    """The request or goal with these set. `options` may also hold the messages that it takes."""
    known = call.get_fields_and_field_types().keys() & (_OPTIONS | _IMAGES)
    if unknown := options.keys() - known:
        raise InputError(
            f"{min(unknown)} is no option here; choose from {', '.join(sorted(known))}"
        )
    given = {name: value for name, value in options.items() if value is not None}
    Options(**{name: given[name] for name in given.keys() & _OPTIONS}).check(queries)
    for name, value in given.items():
        convert: Any = {"threshold": float, "max_instances": int, "region": _region}.get(name)
        setattr(call, name, convert(value) if convert else value)
    return call


def _region(box: Box) -> RegionOfInterest:
    x, y, right, bottom = int(box[0]), int(box[1]), math.ceil(box[2]), math.ceil(box[3])
    return RegionOfInterest(x_offset=x, y_offset=y, width=right - x, height=bottom - y)


def _results(call: Any, reply: Any) -> list[Result]:
    robot = reply.robot if hasattr(reply, "robot") and reply.robot.header.frame_id else None
    return [replace(one, robot=robot) for one in _answers(call, reply)]


def _answers(call: Any, reply: Any) -> list[Result]:
    if isinstance(call, Ground.Request):
        return [Result.from_answer(one, reply.header) for one in reply.answers]
    if isinstance(call, Where.Request):
        return [Result.from_map_answer(one, reply.header) for one in reply.answers]
    id, message = getattr(call, "id", ""), reply.message
    query = getattr(call, "name", id)
    if reply.reason == Outcome.NOT_THERE.value:
        return [Result(query, Outcome.NOT_THERE, 0.0, message=message)]
    if not reply.success:
        return [Result(query, Outcome.COULD_NOT_LOOK, reason=reply.reason, message=message)]
    done = Result(query, Outcome.FOUND, 1.0)
    if isinstance(call, Approach.Request):
        header = reply.goal.header
        return [replace(done, id=id, goal=reply.goal, header=header, frame_id=header.frame_id)]
    if id or isinstance(call, Remember.Request) and call.forget:
        return [replace(done, id=id)]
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
            for kind in (Approach, Forget, Ground, Inventory, Picture, Remember, Where)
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
