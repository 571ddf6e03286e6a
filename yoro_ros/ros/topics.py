"""One camera's names in ROS, and publishers and subscriptions that honour `qos_overrides`."""

from collections.abc import Callable
from copy import copy
from typing import Any

from rclpy.node import Node
from rclpy.publisher import Publisher, PublisherEventCallbacks
from rclpy.qos import QoSPolicyKind, QoSProfile
from rclpy.qos_overriding_options import QoSOverridingOptions
from rclpy.subscription import Subscription, SubscriptionEventCallbacks

from yoro_ros.errors import YoroError

_DURATIONS = ("deadline", "lifespan", "liveliness_lease_duration")
_POLICIES: dict[str, Any] = {
    "reliability": ("reliable", "best_effort", "system_default"),
    "durability": ("volatile", "transient_local", "system_default"),
    "history": ("keep_last", "keep_all", "system_default"),
    "liveliness": ("automatic", "manual_by_topic", "system_default"),
    "depth": range(1, 100_001),
    **dict.fromkeys(_DURATIONS, range(2**63)),
}


class Topics:
    def __init__(self, node: Node, camera: str = "") -> None:
        self.node, self.camera = node, camera
        # rclpy has no public way to tell which were given. Declaring all would add some sixty
        # parameters, and fix the policies with which a subscription follows its publisher.
        given = node._parameter_overrides.items()
        self._overrides = {
            n: _checked(n, p.value) for n, p in given if n.startswith("qos_overrides.")
        }

    def name(self, name: str) -> str:
        return name if name.startswith("/") or not self.camera else f"{self.camera}/{name}"

    def resolve(self, name: str, only_expand: bool = False) -> str:
        return str(self.node.resolve_topic_name(self.name(name), only_expand=only_expand))

    def overrides(self, name: str, entity: str) -> dict[str, Any]:
        """The policies that the user gave the "publisher" or "subscription" of a topic."""
        start = f"qos_overrides.{self.resolve(name)}.{entity}."
        return {n.removeprefix(start): v for n, v in self._overrides.items() if n.startswith(start)}

    def publisher(self, kind: Any, name: str, qos: QoSProfile | int) -> Publisher:
        return self.node.create_publisher(
            kind, self.name(name), **self._qos(name, "publisher", qos)
        )

    def subscription(
        self, kind: Any, name: str, callback: Callable[[Any], None], qos: QoSProfile
    ) -> Subscription:
        options = self._qos(name, "subscription", qos)
        return self.node.create_subscription(kind, self.name(name), callback, **options)

    def _qos(self, name: str, entity: str, qos: QoSProfile | int) -> dict[str, Any]:
        kinds = [QoSPolicyKind[policy.upper()] for policy in self.overrides(name, entity)]
        events = PublisherEventCallbacks if entity == "publisher" else SubscriptionEventCallbacks
        return {
            # A copy, as rclpy writes the overrides into the profile that it is given.
            "qos_profile": copy(qos),
            "qos_overriding_options": QoSOverridingOptions(kinds),
            # The executor goes through every event handler for each message, in Python.
            "event_callbacks": events(use_default_callbacks=False),
        }


def _checked(name: str, value: Any) -> Any:
    if (valid := _POLICIES.get(name.rpartition(".")[2])) is None:
        raise YoroError(f"{name} names no QoS policy; choose from {', '.join(_POLICIES)}")
    value = value.lower() if isinstance(value, str) else value
    if type(value) is not type(valid[0]) or value not in valid:
        rule = f"a whole number from {valid[0]}" if type(valid) is range else " or ".join(valid)
        raise YoroError(f"the parameter {name} must be {rule}, not {value!r:.60}")
    return value
