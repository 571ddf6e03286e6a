"""From boxes and masks to metres in the target frame."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

import numpy as np

from yoro_ros.answer import Box, Detection
from yoro_ros.errors import InputError
from yoro_ros.geometry.depth import DepthView
from yoro_ros.geometry.frame_names import LEVEL_FRAMES, is_level
from yoro_ros.geometry.glass import Kind
from yoro_ros.geometry.oriented_box import oriented_box
from yoro_ros.geometry.quick_masks import quick_mask
from yoro_ros.geometry.surface import FINE, surface
from yoro_ros.geometry.transform import Transform
from yoro_ros.language.reading import Reading
from yoro_ros.options import Options, Reason
from yoro_ros.pipeline.frame import Frame
from yoro_ros.pipeline.health import Health
from yoro_ros.pipeline.request import Reply

_IMAGE_UP = {0: (0, -1, 0), 90: (-1, 0, 0), 180: (0, 1, 0), 270: (1, 0, 0)}


def distance_in(frame: Frame) -> Callable[[Box], float | None] | None:
    """The metres to the object in a box, if the frame has its depth by now."""
    view = cache(lambda: frame.geometry.depth(wait=False))

    def distance(box: Box) -> float | None:
        with suppress(InputError):  # Reported when the object is located.
            if location := (depth := view()) and depth.locate(box):
                return math.hypot(*location.position)
        return None

    return distance if frame.geometry.has_depth else None


def with_quick_masks(reply: Reply, depth: DepthView | None) -> Reply:
    assert (frame := reply.frame)

    def outlined(one: Detection) -> Detection:
        with suppress(InputError):  # Reported when the object is located.
            return replace(one, mask=quick_mask(frame.rgb, one.box, depth))
        return replace(one, mask=quick_mask(frame.rgb, one.box, None))

    answers = (one.with_instances([*map(outlined, one.instances)]) for one in reply.answers)
    return replace(reply, answers=tuple(answers))


def located(
    reply: Reply,
    read: Callable[[str], Reading],
    health: Health,
    samples: int = FINE,
    oriented: bool = True,
) -> Reply:
    """With positions. An object that has a mask gets points, and an oriented box if `oriented`."""
    frame, options = reply.frame, reply.options
    if not (frame and (depth := frame.geometry.depth(wait=True))):
        return reply
    pose = frame.geometry.pose(options.target_frame, wait=True) if options.target_frame else None
    if options.target_frame and not pose:
        return replace(reply, reason=Reason.NO_TRANSFORM)

    def locate(one: Detection, query: str) -> Detection:
        seen, cause = None, "depth shows only holes or what is behind it, as with glass"
        kind = Kind.of(one.label or read(query).label or query)
        try:
            if one.mask is not None and (oriented or options.points):
                seen = surface(depth, frame.rgb, one.mask, kind, samples)
            if one.mask is not None and oriented:
                location = oriented_box(seen, *_up(frame, options, pose)) if seen else None
            else:
                location = depth.locate(one.box, frame.rgb, kind)
        except InputError as error:
            location, cause = None, str(error)
        if location is None:
            health.warn("holes", f"no 3D for {query[:40]!r}: {cause}")
        one = replace(one, location=location, points=seen.points if seen else None)
        return pose.detection(one) if pose else one

    answers = (
        answer.changed(partial(locate, query=answer.query), ("instances", "rivals"))
        for answer in reply.answers
    )
    return replace(reply, answers=tuple(answers), pose=pose)


def _up(
    frame: Frame, options: Options, pose: Transform | None
) -> tuple[np.ndarray | None, np.ndarray, np.ndarray | None]:
    """In the camera's frame: the true up if known, the upright image's, and the target's z."""
    target_z = pose.rotation[2] if pose else None
    if is_level(options.target_frame):
        up = target_z
    else:
        level = frame.geometry.first_known(LEVEL_FRAMES)
        up = level[1].rotation[2] if level else None
    return up, np.array(_IMAGE_UP[options.rotation], float), target_z
