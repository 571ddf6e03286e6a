"""`yoro_interfaces` and our own types, each as the other. Only the typed calls import this."""

import time
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Vector3
from sensor_msgs.msg import RegionOfInterest
from std_msgs.msg import Header
from yoro_interfaces.msg import Answer as AnswerMessage
from yoro_interfaces.msg import Instance, MapObject

from yoro_ros.answer import Answer, Box, Detection, Location
from yoro_ros.geometry.transform import quaternion_of
from yoro_ros.options import COULD_NOT_LOOK_SCORE, Options, Reason
from yoro_ros.pipeline.health import Health
from yoro_ros.pipeline.request import Reply
from yoro_ros.ros.messages import (
    cloud_message,
    entry_2d,
    entry_3d,
    header_at,
    header_of,
    image_message,
    pose_of,
)
from yoro_ros.ros.protocol import frame_name


def region_of(region: RegionOfInterest) -> Box | None:
    x, y, width, height = region.x_offset, region.y_offset, region.width, region.height
    return (x, y, x + width, y + height) if width or height else None


def options_of(call: Any) -> Options:
    """Of a `Ground` request or a `Find` goal."""
    return Options(
        threshold=None if call.threshold < 0 else call.threshold,
        max_instances=call.max_instances,
        thorough=call.thorough,
        region=region_of(call.region),
        in_3d=call.in_3d or call.points or bool(call.target_frame),
        target_frame=frame_name(call.target_frame),
        masks=call.masks,
        points=call.points,
    )


def refused(query: str, reason: Reason, cause: str = "") -> Any:
    return AnswerMessage(
        query=query, reason=reason.value, message=cause, score=COULD_NOT_LOOK_SCORE
    )


def cause_of(reply: Reply, health: Health) -> str:
    """What the node's log says of the reply's reason, for a caller who cannot read it."""
    recent = {kind: one.text for kind, one in health.recent(time.monotonic()).items()}
    if reply.reason is Reason.NO_IMAGE:
        return reply.cause or recent.get("frame") or health.why_no_images()
    no_depth = health.depth if health.depth.startswith("no 3D") else recent.get("depth")
    known = {Reason.NO_DEPTH: no_depth, Reason.NO_TRANSFORM: recent.get("transform")}
    return reply.cause or known.get(reply.reason) or ""


def answer_message(answer: Answer, reply: Reply, header_3d: Header, health: Health) -> Any:
    reason = reply.refusal(answer)
    if reason and not answer.found:
        return refused(answer.query, reason, answer.problem or cause_of(reply, health))
    message = AnswerMessage(query=answer.query, label=answer.label, score=float(answer.score))
    message.instances, message.rivals, message.best_guess = (
        [_instance(answer.query, one, reply, header_3d) for one in some if one]
        for some in (answer.instances, answer.rivals, [answer.best_guess])
    )
    message.elsewhere = [*map(object_message, answer.elsewhere)]
    message.unconfirmed, message.message = list(answer.unconfirmed), answer.message
    if reason:
        message.reason, message.message = reason.value, cause_of(reply, health)
    elif not answer.found:
        message.outcome = AnswerMessage.NOT_THERE
    else:
        message.outcome = AnswerMessage.AMBIGUOUS if answer.ambiguous else AnswerMessage.FOUND
    return message


def object_message(one: Detection) -> MapObject:
    camera = one.seen_from
    assert one.location and one.last_seen is not None and camera is not None
    return MapObject(
        id=one.id,
        label=one.label,
        score=one.score,
        position=Point(**dict(zip("xyz", one.location.position, strict=True))),
        size=Vector3(**dict(zip("xyz", one.location.size, strict=True))),
        last_seen=header_at(round(one.last_seen * 1e9), "").stamp,
        status=one.status,
        seen_from=pose_of(Location(tuple(camera[:3, 3]), (0, 0, 0), quaternion_of(camera[:3, :3]))),
        hint=one.hint,
    )


def _instance(query: str, one: Detection, reply: Reply, header_3d: Header) -> Instance:
    instance, header = Instance(detection=entry_2d(query, one), label=one.label), header_of(reply)
    instance.hint = one.hint
    if one.location:
        instance.detection_3d = entry_3d(query, one)
    else:
        instance.no_3d_reason = reply.reason.value
    instance.detection.header, instance.detection_3d.header = header, header_3d
    if reply.options.masks and one.mask is not None:
        instance.mask = image_message(one.mask * np.uint8(255), header, "mono8")
    if reply.options.points and one.points:
        instance.points = cloud_message([one.points], header_3d)
    return instance
