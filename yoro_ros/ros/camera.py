"""The camera's three topics."""

import math
import time
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from yoro_ros.ros.depth_pairing import DepthPairing
from yoro_ros.ros.health import Health
from yoro_ros.ros.inbox import Frame, Inbox
from yoro_ros.ros.messages import stamp_ns
from yoro_ros.ros.parameters import Settings
from yoro_ros.ros.subscriptions import SensorSubscription

_SUFFIX = "/compressed"
_LONGEST_BACKLOG = 60.0


class Camera:
    def __init__(
        self, node: Node, settings: Settings, inbox: Inbox, depth: DepthPairing, health: Health
    ) -> None:
        self._node, self._settings = node, settings
        self._inbox, self._pairing, self._health = inbox, depth, health
        self._in_step_at = -math.inf
        self.opened = time.monotonic()
        self._image = self._image_subscription()
        resolve = node.resolve_topic_name
        self._depth = SensorSubscription(node, Image, resolve("depth"), depth.put_depth)
        self._info = SensorSubscription(node, CameraInfo, resolve("camera_info"), depth.put_info)
        self.follow(settings)

    def follow(self, settings: Settings) -> None:
        """Keep up with the publishers and the parameters."""
        before, self._settings = self._settings, settings
        if settings.image_transport != before.image_transport:
            self._image.close()
            self._image = self._image_subscription()
        self._image.follow(settings.image_reliability)
        self._depth.follow(settings.image_reliability)
        self._info.follow("auto")
        self._pairing.expected = self._depth.has_publisher

    def close(self) -> None:
        for subscription in (self._image, self._depth, self._info):
            subscription.close()

    def mismatches(self) -> list[str]:
        return [s.mismatch for s in (self._image, self._depth, self._info) if s.mismatch]

    def why_no_images(self) -> str:
        topic = self._image.topic
        if self._image.mismatch:
            return f"no images on {topic}"
        if self._image.has_publisher:
            return (
                f"no images on {topic}, though it has a publisher; check that the camera runs, "
                "and give it the DDS profile large_images.xml"
            )
        if self._node.count_publishers(topic + _SUFFIX):
            return f"no images on {topic}, only on its {_SUFFIX}; set image_transport:=compressed"
        return f"no images: nobody publishes {topic}; start the camera, or set image_topic"

    def _image_subscription(self) -> SensorSubscription:
        resolve = self._node.resolve_topic_name
        topic = resolve("image")
        if self._settings.image_transport == "raw":
            return SensorSubscription(self._node, Image, topic, self._on_image)
        # The remap of `image` applies before the suffix is added, as in image_transport.
        topic = resolve(topic.removesuffix(_SUFFIX) + _SUFFIX)
        return SensorSubscription(self._node, CompressedImage, topic, self._on_image)

    def _on_image(self, message: Any) -> None:
        now, clock_ns = time.monotonic(), self._node.get_clock().now().nanoseconds
        stamp = stamp_ns(message.header)
        shared = self._shares_clock((clock_ns - stamp) / 1e9, now)
        self._inbox.put_frame(Frame(message, now, clock_ns, stamp if shared else None))
        self._health.frames_in.mark(now)

    def _shares_clock(self, age: float, now: float) -> bool:
        """Whether a frame's age by its stamp is a delay, rather than the offset of another clock.

        It is a delay if an ask can afford to wait it out, or if the stamps were in step just now.
        """
        patience = self._settings.ask_timeout / 2
        if 0 <= age <= patience:
            self._in_step_at = now
        return now - self._in_step_at <= patience and age <= _LONGEST_BACKLOG
