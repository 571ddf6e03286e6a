"""Transforms for the node under test: over the real tf2 where it is installed, else a stand-in."""

import importlib.util
from types import SimpleNamespace

from geometry_msgs.msg import TransformStamped

from yoro_ros.geometry.transform import quaternion_of
from yoro_ros.ros.messages import stamp_ns

IS_REAL = importlib.util.find_spec("tf2_ros") is not None


class _Missing(Exception):
    pass


def stand_in():
    """It knows direct transforms at their exact stamps, whoever sent them in this process."""
    sent = []

    def lookup_transform(target, source, when):
        for one in reversed(sent):
            if (one.header.frame_id, one.child_frame_id) == (target, source) and (
                when.nanoseconds in (0, stamp_ns(one.header))
            ):
                return one
        raise _Missing(f"{target} and {source} are not connected")

    return SimpleNamespace(
        Buffer=lambda **_: SimpleNamespace(lookup_transform=lookup_transform),
        TransformListener=lambda buffer, node: SimpleNamespace(unregister=lambda: None),
        TransformBroadcaster=lambda node: SimpleNamespace(sendTransform=sent.extend),
        TransformException=_Missing,
    )


class Tf:
    def __init__(self, node):
        import tf2_ros

        self.buffer, self._broadcaster = tf2_ros.Buffer(), tf2_ros.TransformBroadcaster(node)
        self._listener, self.error = (
            tf2_ros.TransformListener(self.buffer, node),
            tf2_ros.TransformException,
        )

    def is_heard(self):
        return not IS_REAL or self._broadcaster.pub_tf.get_subscription_count() > 1

    def send(self, parent, header, pose):
        message = TransformStamped(child_frame_id=header.frame_id)
        message.header.stamp, message.header.frame_id = header.stamp, parent
        step, turn = message.transform.translation, message.transform.rotation
        step.x, step.y, step.z = pose.translation.tolist()
        turn.x, turn.y, turn.z, turn.w = quaternion_of(pose.rotation)
        self._broadcaster.sendTransform([message])
