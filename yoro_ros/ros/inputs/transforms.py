"""The node's use of tf2. Nothing of it is imported until a target frame is named."""

import importlib
import math
import time
from collections.abc import Sequence
from typing import Any

from geometry_msgs.msg import TransformStamped
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Header

from yoro_ros.answer import Detection
from yoro_ros.errors import InputError
from yoro_ros.geometry.transform import Transform, rotation_of
from yoro_ros.ros.messages import pose_of, stamp_ns
from yoro_ros.ros.protocol import frame_name
from yoro_ros.sources.rig import JUMP_NS, numbers_of

_HISTORY_SECONDS = 60.0  # A thorough look's frame is some seconds old by the time it is located.
_DISCOVERY_SECONDS = 1.0
_POLL_SECONDS = 0.005


def import_tf2() -> Any:
    try:
        return importlib.import_module("tf2_ros")
    except ImportError as error:
        raise InputError(
            "a target frame needs tf2_ros; run: sudo apt install ros-$ROS_DISTRO-tf2-ros-py"
        ) from error


class Transforms:
    """`listen` and `tick` are for the executor's thread, and the rest for any."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._buffer: Any = None
        self._broadcaster: Any = None
        self._since = math.inf
        self._stamps: dict[str, int] = {}
        self._is_stale = False

    def listen(self) -> float:
        """Returns the seconds until the transforms that are being published will have come."""
        if self._buffer is None:
            self._tf2 = import_tf2()
            self._subscribe()
        return max(self._since + _DISCOVERY_SECONDS - time.monotonic(), 0.0)

    def start_broadcasting(self) -> None:
        self._broadcaster = self._broadcaster or import_tf2().TransformBroadcaster(self._node)

    def notice(self, camera: str, header: Header) -> None:
        """Of a camera's newest frame. When a bag starts again, tf2 refuses its data as old."""
        self._is_stale |= stamp_ns(header) < self._stamps.get(camera, 0) - JUMP_NS
        self._stamps[camera] = stamp_ns(header)

    def tick(self) -> None:
        if self._is_stale and self._buffer is not None:
            self._listener.unregister()
            self._subscribe()  # Anew, and not cleared, so that the static ones come again.
        self._is_stale = False

    def _subscribe(self) -> None:
        self._buffer = self._tf2.Buffer(cache_time=Duration(seconds=_HISTORY_SECONDS))
        self._listener = self._tf2.TransformListener(self._buffer, self._node)
        self._since = time.monotonic()

    def wait_for(self, target: str, source: Header, deadline: float) -> Transform:
        """At the stamp of `source`. Raises `InputError` if it has not come by the deadline."""
        while True:
            try:
                return self._look_up(target, source.frame_id, Time.from_msg(source.stamp))
            except self._tf2.TransformException as error:
                if time.monotonic() >= deadline:
                    raise InputError(
                        f"no transform from {source.frame_id[:80]!r} to {target!r} at the image's "
                        f"stamp ({error!s:.300}); publish it, set tf_topic, or raise "
                        "transform_timeout"
                    ) from error
            time.sleep(_POLL_SECONDS)

    def estimate(self, target: str, source: Header) -> Transform | None:
        """Without waiting: at the stamp if it is known by now, or else the latest."""
        if self._buffer is None:
            return None
        for when in (Time.from_msg(source.stamp), Time()):
            try:
                return self._look_up(target, source.frame_id, when)
            except self._tf2.TransformException:
                continue
        return None

    def _look_up(self, target: str, source: str, when: Time) -> Transform:
        found = self._buffer.lookup_transform(target, frame_name(source), when)
        numbers = numbers_of(found.transform)
        return Transform(rotation_of(numbers[3:]), numbers[:3])

    def broadcast(self, header: Header, detections: Sequence[Detection]) -> None:
        """A frame for each tracked object that has a location."""
        frames = []
        for one in detections:
            if one.id and one.location:
                frame = TransformStamped(header=header, child_frame_id=f"object_{one.id}")
                pose, step = pose_of(one.location), frame.transform.translation
                step.x, step.y, step.z = pose.position.x, pose.position.y, pose.position.z
                frame.transform.rotation = pose.orientation
                frames.append(frame)
        if frames:
            self._broadcaster.sendTransform(frames)
