"""What every way of asking shares: the node's parameters go into its `Request` here."""

import math
import time
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, TypeVar

from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from yoro_ros.errors import InputError
from yoro_ros.geometry.frame_names import BASE_FRAMES
from yoro_ros.image.encodings import decode
from yoro_ros.image.images import size_of
from yoro_ros.options import Options, Reason
from yoro_ros.pipeline.frame import Frame
from yoro_ros.pipeline.health import Health
from yoro_ros.pipeline.pipeline import Pipeline
from yoro_ros.pipeline.request import Reply, Request
from yoro_ros.ros import messages
from yoro_ros.ros.inputs.depth_pairing import DepthPairing
from yoro_ros.ros.markers import Markers
from yoro_ros.ros.parameters import Settings
from yoro_ros.ros.protocol import TICK_SECONDS
from yoro_ros.ros.topics import Topics

Kind = TypeVar("Kind", bound=Request)


def with_settings(options: Options, settings: Settings) -> Options:
    own_threshold = None if settings.threshold < 0 else settings.threshold
    return replace(
        options,
        threshold=own_threshold if options.threshold is None else options.threshold,
        thorough=options.thorough or settings.thorough,
        target_frame=options.target_frame or settings.target_frame,
        oriented=settings.oriented_boxes,
        rotation=settings.rotation % 360,
    )


class Questions:
    def __init__(
        self,
        topics: Topics,
        pipeline: Pipeline,
        depth: DepthPairing,
        markers: Markers,
        health: Health,
    ) -> None:
        self.topics, self.health, self.settings = topics, health, Settings()
        self._pipeline, self._depth, self._markers = pipeline, depth, markers
        self.transforms = depth.transforms

    def ask(
        self,
        kind: type[Kind],
        queries: tuple[str, ...],
        options: Options,
        timeout: float = 0.0,
        **fields: Any,
    ) -> Kind:
        """A `timeout` of 0 is `ask_timeout`, which does not count a download or an engine build."""
        seconds = timeout or self.settings.ask_timeout
        request = kind(
            queries,
            with_settings(options, self.settings),
            # Early by a tick and some transport, so that the reply is there within the time-out.
            timeout=max(seconds - 2 * TICK_SECONDS, seconds / 2),
            is_patient=not timeout,
            clock_ns=self.topics.node.get_clock().now().nanoseconds,
            **fields,
        )
        if not request.frame:  # A callback that held the request would keep its frame in a cycle.
            request.future.add_done_callback(self._show)
        try:
            if options.target_frame:  # tf2 knows nothing of the time before it listened.
                request.since += min(self.transforms.listen(), seconds / 2)
        except InputError as error:
            self.health.warn("transform", str(error))
            request.give_up(Reason.NO_TRANSFORM, str(error))
        self._pipeline.submit(request)
        return request

    def given_frame(self, image: Image, depth: Image, info: CameraInfo) -> Frame | None:
        """None if the caller left `image` empty. Raises `InputError` if it cannot be read."""
        if not (image.width or image.height or image.data):
            return None
        rgb, header = decode(image), image.header
        geometry = self._depth.given(header, size_of(rgb), self.settings, depth, info)
        stamp_ns = messages.stamp_ns(header)
        return Frame(rgb, time.monotonic(), stamp_ns, header.frame_id, geometry=geometry)

    def header(self, reply: Reply | None = None, in_3d: bool = False) -> Header:
        """A reply that used no image has the node's time, and no frame."""
        if not (reply and reply.frame):
            return Header(stamp=self.topics.node.get_clock().now().to_msg())
        if in_3d:
            return messages.header_3d_of(reply, self.settings.optical_frame)
        return messages.header_of(reply)

    def robot(self) -> PoseStamped:
        """Where its base stands now, in the node's target frame. It is blank if tf does not say."""
        header = Header(stamp=self.header().stamp, frame_id=self.settings.target_frame)
        for base in BASE_FRAMES if header.frame_id else ():
            if pose := self.transforms.estimate(header.frame_id, Header(frame_id=base)):
                x, y, _ = pose.translation
                return messages.base_pose(x, y, math.atan2(*pose.rotation[1::-1, 0]), header)
        return PoseStamped()

    def _show(self, done: "Future[Reply]") -> None:
        if (reply := done.result()).frame and reply.answers:
            self._markers.show(reply, self.header(reply, in_3d=True), is_asked=True)
