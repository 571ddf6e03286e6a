"""Subscriptions that adapt to their publishers' QoS, since no fixed choice suits them all."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from std_msgs.msg import String

from yoro_ros.ros.protocol import LATCHED, QUEUED
from yoro_ros.ros.topics import Topics

_ECHO_SECONDS = 2.0


class SensorSubscription:
    """Keeps only the newest message, and is reliable exactly when all its publishers are.

    Best effort would match every camera, but it loses a whole frame with any one of its packets.
    """

    def __init__(self, topics: Topics, callback: Callable[[Any], None]) -> None:
        self.kind: Any = None
        self.topic = ""
        self.has_publisher = False
        self.mismatch = ""
        """Why a publisher on the topic cannot reach us, if one cannot."""
        self._topics, self._node, self._callback = topics, topics.node, callback
        self._current: Subscription | None = None
        self._outgoing: Subscription | None = None
        self._policies = (False, False)
        self._last_header: Any = None

    def connect(self, kind: Any, topic: str, reliability: str) -> None:
        """Look at the topic's publishers, and subscribe anew if they need it."""
        if (kind, topic) != (self.kind, self.topic):
            self.close()
            self.kind, self.topic = kind, topic
        overridden = self._topics.overrides(topic, "subscription").get("reliability")
        reliability = overridden or reliability
        found = self._node.get_publishers_info_by_topic(self.topic)
        expected = f"sensor_msgs/msg/{self.kind.__name__}"
        offers = [info.qos_profile for info in found if info.topic_type == expected]
        reliable, latched = self._policies
        if offers:
            reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers)
            latched = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers)
        self.has_publisher, self.mismatch = bool(offers), ""
        if found and not offers:
            self.mismatch = f"{self.topic} carries {found[0].topic_type}, not {expected}"
        elif offers and reliability == "reliable" and not reliable:
            cure = "qos_overrides says reliable; remove that"
            cure = cure if overridden else "image_reliability is reliable; set it to auto"
            self.mismatch = f"QoS mismatch: {self.topic} is best effort but {cure}"
        if reliability != "auto":
            reliable = reliability == "reliable"
        if self._current is None or (reliable, latched) != self._policies:
            if self._current is not None:
                delivery = "reliable" if reliable else "best effort"
                self._node.get_logger().info(f"now subscribed to {self.topic} as {delivery}")
            self._subscribe(reliable, latched, overlap=reliability == "auto")

    def close(self) -> None:
        self._drop_outgoing()
        self._outgoing, self._current = self._current, None
        self._drop_outgoing()
        self._policies = (False, False)

    def _subscribe(self, reliable: bool, latched: bool, overlap: bool) -> None:
        # The old subscription serves until the new one delivers, so no frame falls between them.
        self._drop_outgoing()
        self._outgoing, self._policies = self._current, (reliable, latched)
        if not overlap:
            self._drop_outgoing()
        qos = QoSProfile(
            depth=1,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )

        def receive(message: Any) -> None:
            taking_over = self._outgoing is not None and subscription is self._current
            if taking_over:
                self._drop_outgoing()
            if not (taking_over and message.header == self._last_header):
                self._last_header = message.header
                self._callback(message)

        subscription = self._topics.subscription(self.kind, self.topic, receive, qos)
        self._current = subscription

    def _drop_outgoing(self) -> None:
        if self._outgoing is not None:
            self._node.destroy_subscription(self._outgoing)
            self._outgoing = None


class QuerySubscription:
    """Hears volatile publishers, and also what a transient-local one sent before the node began.

    That takes two subscriptions. The second exists only beside a transient-local publisher,
    because it makes every volatile one log a warning.
    """

    def __init__(self, topics: Topics, callback: Callable[[str], None]) -> None:
        self._topics, self._node, self._callback = topics, topics.node, callback
        self._heard: deque[tuple[float, int]] = deque(maxlen=QUEUED.depth)
        self._latched: Subscription | None = None
        self.topic = topics.resolve("query")
        topics.subscription(String, "query", self._on_live, QUEUED)

    def connect(self) -> None:
        offers = [info.qos_profile for info in self._node.get_publishers_info_by_topic(self.topic)]
        wanted = any(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers)
        if wanted and self._latched is None:
            self._latched = self._node.create_subscription(
                String, self._topics.name("query"), self._on_latched, LATCHED
            )
        elif not wanted and self._latched is not None:
            self._node.destroy_subscription(self._latched)
            self._latched = None

    def _on_live(self, message: String) -> None:
        self._heard.append((time.monotonic(), hash(message.data)))
        self._callback(message.data)

    def _on_latched(self, message: String) -> None:
        # The second copy of a live message must not undo one that came after it.
        since, text = time.monotonic() - _ECHO_SECONDS, hash(message.data)
        if not any(when > since and heard == text for when, heard in self._heard):
            self._callback(message.data)
