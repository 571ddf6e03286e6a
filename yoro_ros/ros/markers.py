"""3D detections and answers as markers that stock RViz draws."""

import threading
import time

import numpy as np
from rclpy.duration import Duration
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from yoro_ros.geometry.transform import Transform, rotation_of
from yoro_ros.pipeline.request import Reply
from yoro_ros.ros.messages import pose_of
from yoro_ros.ros.topics import Topics

_COLOURS = {
    "": ColorRGBA(r=0.1, g=0.9, b=0.4, a=0.45),
    "asked/": ColorRGBA(r=1.0, g=0.6, b=0.1, a=0.45),
}
_TEXT_COLOUR = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
_TEXT_HEIGHT = 0.035  # Of the distance, so that a label looks the same size from the camera.
_SPACE_WIDTH = 0.3  # Of the height. Left at 0, RViz sets words a metre apart.
_LABEL_CHARACTERS = 40
_ASKED_SECONDS = 5.0


class Markers:
    """Each message replaces the last, so it repeats the markers that have time left."""

    def __init__(self, topics: Topics) -> None:
        self._publisher = topics.publisher(MarkerArray, "markers", 1)
        self._groups: dict[str, tuple[float, list[Marker]]] = {}  # Until when, and which.
        self._header: Header | None = None
        self._last_frame = 0.0
        self._lock = threading.Lock()

    def show(self, reply: Reply, header: Header, is_asked: bool = False) -> None:
        if not self._publisher.get_subscription_count():
            return
        now = time.monotonic()
        with self._lock:
            if not is_asked:
                # They last two frames, or a second. A long gap was a pause, not the frame rate.
                gap, self._last_frame = now - self._last_frame, now
                until = now + (2 * gap if 0.5 < gap < 5 else 1.0)
                self._groups[""] = (until, _markers("", reply, header))
            else:
                self._groups["asked/"] = (now + _ASKED_SECONDS, _markers("asked/", reply, header))
            self._header, shown = header, [Marker(header=header, action=Marker.DELETEALL)]
            for until, markers in self._groups.values():
                for marker in markers if until > now else ():
                    marker.lifetime = Duration(seconds=round(until - now, 3) or 0.001).to_msg()
                    shown.append(marker)
            self._publisher.publish(MarkerArray(markers=shown))

    def clear(self) -> None:
        with self._lock:
            header, self._header, self._groups = self._header, None, {}
            if header is not None:
                wipe = Marker(header=header, action=Marker.DELETEALL)
                self._publisher.publish(MarkerArray(markers=[wipe]))


def _markers(group: str, reply: Reply, header: Header) -> list[Marker]:
    """A box, and above it a label, for each object that has a location."""
    camera = reply.pose or Transform(np.eye(3), np.zeros(3))
    up, markers = -camera.rotation[:, 1], []
    located = ((query, one.score, one.location) for query, one in reply.detections if one.location)
    for number, (query, score, location) in enumerate(located):
        box = Marker(header=header, id=number, ns=f"{group}boxes", type=Marker.CUBE)
        box.pose, box.color = pose_of(location), _COLOURS[group]
        box.scale.x, box.scale.y, box.scale.z = map(float, location.size)

        label = Marker(header=header, id=number, ns=f"{group}labels", type=Marker.TEXT_VIEW_FACING)
        label.text, label.color = (
            f"{query[:_LABEL_CHARACTERS]} {score:.2f}",
            _TEXT_COLOUR,
        )
        height = _TEXT_HEIGHT * abs(float(camera.inverse(location.position)[2]))
        label.scale.x, label.scale.y, label.scale.z = _SPACE_WIDTH * height, height, height
        lift = np.abs(up @ rotation_of(location.orientation)) @ location.size / 2 + height
        place = label.pose.position
        place.x, place.y, place.z = (location.position + lift * up).tolist()
        markers += [box, label]
    return markers
