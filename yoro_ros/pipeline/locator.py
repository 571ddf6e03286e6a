"""The thread that waits for depth and poses, so that neither the boxes nor the model need to."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

from yoro_ros.geometry.camera_model import CameraModel
from yoro_ros.geometry.frame_names import FIXED_FRAMES, is_fixed
from yoro_ros.geometry.surface import COARSE
from yoro_ros.language.reading import Reading
from yoro_ros.options import Reason
from yoro_ros.pipeline.health import Health
from yoro_ros.pipeline.locating import located, with_quick_masks
from yoro_ros.pipeline.place import Place
from yoro_ros.pipeline.request import Reply, Request, Standing
from yoro_ros.pipeline.stage import Stage

Read = Callable[[str], Reading]

_MASKS_SHARE = 0.5  # Of one core's time. Frames go without masks where they would take more.
_MOST_AWAITING_DEPTH = 16  # Of the stream's frames.


class Tracked(Protocol):
    """The stream."""

    standing: Standing | None

    def place(self, *located: Any) -> list[Place]: ...


class Locator:
    def __init__(self, health: Health) -> None:
        self._health, self._masks_due = health, -math.inf
        self._stage = Stage("locator", _MOST_AWAITING_DEPTH)

    def conclude(self, request: Request, reply: Reply, read: Read) -> "Future[None]":
        """End a question's look."""
        return self._stage.post(partial(self._conclude, request, reply, read))

    def offer(self, request: Standing, reply: Reply, read: Read, stream: Tracked) -> None:
        """Publish a frame of the stream in 3D, unless too many newer ones come first."""
        self._stage.offer(
            partial(self._health.guarded(self._publish), request, reply, read, stream)
        )

    def stop(self) -> None:
        self._stage.stop()

    def _conclude(self, request: Request, reply: Reply, read: Read) -> None:
        try:
            request.conclude(located(reply, read, self._health))
        except Exception as error:
            self._health.fault("locator", "an answer could not be located", error)
            request.give_up(Reason.ERROR, str(error))
        request.is_being_answered = False

    def _publish(self, request: Standing, reply: Reply, read: Read, stream: Tracked) -> None:
        assert (frame := reply.frame)
        options, depth, started = request.options, frame.geometry.depth(wait=True), time.monotonic()
        if has_masks := (options.outlines or options.oriented) and frame.arrived >= self._masks_due:
            reply = with_quick_masks(reply, depth)
        elif options.oriented:
            return
        else:
            reply = replace(reply, options=replace(options, masks=False, points=False))
        reply = located(reply, read, self._health, COARSE, options.oriented)
        if depth and reply.pose and request.track_memory:
            reply = _with_places(reply, depth.camera, request.track_memory, stream)
        if (standing := stream.standing) and standing.queries == request.queries:
            request.outputs.publish_located(reply)
        if has_masks:
            self._masks_due = frame.arrived + (time.monotonic() - started) / _MASKS_SHARE


def _with_places(reply: Reply, camera: CameraModel, memory: float, stream: Tracked) -> Reply:
    """A base or a tool moves, so places are kept in a frame that does not, if there is one."""
    frame, pose, target = reply.frame, reply.pose, reply.options.target_frame
    assert frame and pose
    fixed = None if is_fixed(target) else frame.geometry.first_known(FIXED_FRAMES)
    world, world_pose = fixed or (target, pose)
    to_world = world_pose.after(pose.inverse)
    seen = [to_world.detection(replace(one, points=None)) for _, one in reply.detections]
    kept, back = stream.place(frame, seen, world, world_pose, camera, memory), to_world.inverse
    return replace(reply, places=[replace(p, detection=back.detection(p.detection)) for p in kept])
