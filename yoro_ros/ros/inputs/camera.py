"""The camera's three topics. An image becomes a `Frame`; depth and calibration join it later."""

import math
import time
from dataclasses import replace
from typing import Any

from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from yoro_ros.errors import InputError
from yoro_ros.image.bit_depth import BitDepth
from yoro_ros.image.encodings import decode
from yoro_ros.image.images import size_of
from yoro_ros.pipeline.frame import Frame
from yoro_ros.pipeline.health import Health
from yoro_ros.pipeline.pipeline import Pipeline
from yoro_ros.ros.inputs.depth_pairing import DepthPairing
from yoro_ros.ros.inputs.subscriptions import SensorSubscription
from yoro_ros.ros.inputs.transforms import Transforms
from yoro_ros.ros.messages import stamp_ns
from yoro_ros.ros.parameters import Settings
from yoro_ros.ros.topics import Topics
from yoro_ros.sources.rig import COMPRESSED, Rig

_COLOUR_SUFFIX, _DEPTH_SUFFIX = "/compressed", "/compressedDepth"
_LONGEST_BACKLOG, _STALE_SECONDS = 60.0, 1.0


class Camera:
    """Subscribes from the first `connect` until `close`. A frame's path starts in `_on_image`."""

    def __init__(
        self, topics: Topics, pipeline: Pipeline, transforms: Transforms, health: Health
    ) -> None:
        self.depth = DepthPairing(transforms, health)
        self.opened = math.inf
        self._topics, self._node, self._pipeline = topics, topics.node, pipeline
        self._transforms, self._health, self._settings = transforms, health, Settings()
        self._in_step_at, health.why_no_images = -math.inf, self.why_no_images
        self._unread: tuple[Any, float, int | None] | None = None
        self._bits: dict[tuple[str, str], BitDepth] = {}
        self._subscriptions = self._image, self._depth, self._info = [
            SensorSubscription(topics, health.guarded(callback))
            for callback in (self._on_image, self.depth.put_depth, self.depth.put_info)
        ]

    def apply(self, settings: Settings) -> None:
        rig = Rig.of(settings, self._topics.resolve("image"))
        self._settings = replace(settings, rectified=rig.rectified)

    def connect(self) -> None:
        """Keep up with the publishers and the parameters."""
        self.opened, settings = min(self.opened, time.monotonic()), self._settings
        resolve, reliability = self._topics.resolve, settings.image_reliability
        image = resolve("image").removesuffix(_COLOUR_SUFFIX)
        colour = self._source(resolve("image"), _COLOUR_SUFFIX, settings.image_transport)
        self._image.connect(*colour, reliability)
        self._depth.connect(*self._source(resolve("depth"), _DEPTH_SUFFIX), reliability)
        self.depth.expected = self._depth.has_publisher

        info = resolve("camera_info")
        if info == resolve("camera_info", only_expand=True):
            info = self._published(info, image.rpartition("/")[0] + "/camera_info")
        self._info.connect(CameraInfo, info, "auto")

    def close(self) -> None:
        self.opened, self._unread = math.inf, None
        for subscription in self._subscriptions:
            subscription.close()
        self.depth.clear()

    def _source(self, topic: str, suffix: str, transport: str = "auto") -> tuple[Any, str]:
        """A topic's type and name, or those of its compressed form."""
        if transport == "raw":
            return Image, topic
        types = {one.topic_type for one in self._node.get_publishers_info_by_topic(topic)}
        if "sensor_msgs/msg/CompressedImage" in types or COMPRESSED.search(topic):
            return CompressedImage, topic
        packed = self._topics.resolve(topic + suffix)  # After the remap, as in image_transport.
        is_packed = transport == "compressed" or self._published(topic, packed) == packed
        return (CompressedImage, packed) if is_packed else (Image, topic)

    def _published(self, topic: str, otherwise: str) -> str:
        count = self._node.count_publishers
        return otherwise if not count(topic) and count(otherwise) else topic

    def mismatches(self) -> list[str]:
        return [s.mismatch for s in self._subscriptions if s.mismatch]

    def why_no_images(self) -> str:
        topic = self._image.topic
        if self._image.mismatch:
            return f"no images on {topic}"
        if self._image.has_publisher:
            return (
                f"no images on {topic}, though it has a publisher; check that the camera runs, "
                "and give it the DDS profile large_images.xml"
            )
        if self._node.count_publishers(topic + _COLOUR_SUFFIX):
            return f"no images on {topic}, only on its /compressed; set image_transport:=auto"
        return f"no images: nobody publishes {topic}; start the camera, or set image_topic"

    def _on_image(self, message: Any) -> None:
        now, clock_ns = time.monotonic(), self._node.get_clock().now().nanoseconds
        shared = self._shares_clock((clock_ns - stamp_ns(message.header)) / 1e9, now)
        self._unread = (message, now, clock_ns if shared else None)
        self._health.frames_in.mark(now)
        self._transforms.notice(self._topics.camera, message.header)
        self.deliver()

    def deliver(self) -> None:
        """Decode the newest image, unless nobody wants it yet."""
        if not (self._unread and self._pipeline.wants_frames):
            return
        (message, arrived, clock_ns), self._unread = self._unread, None
        if time.monotonic() - arrived > _STALE_SECONDS:
            return
        header, form = message.header, (message.header.frame_id, getattr(message, "encoding", ""))
        self._bits = {form: self._bits.get(form) or BitDepth()}
        try:
            rgb = decode(message, self._bits[form])
        except InputError as error:
            self._health.undecodable.mark(time.monotonic())
            return self._health.warn("frame", f"undecodable frame: {error}")
        geometry = self.depth.pair(header, size_of(rgb), self._settings)
        frame = Frame(rgb, arrived, stamp_ns(header), header.frame_id, clock_ns, geometry)
        self._pipeline.put_frame(frame)

    def _shares_clock(self, age: float, now: float) -> bool:
        """Whether a frame's age by its stamp is a delay, rather than the offset of another clock.

        It is a delay if an ask can afford to wait it out, or if the stamps were in step just now.
        """
        patience = self._settings.ask_timeout / 2
        if 0 <= age <= patience:
            self._in_step_at = now
        return now - self._in_step_at <= patience and age <= _LONGEST_BACKLOG
