"""The object map as labelled boxes that stock RViz draws."""

import math
import time
from concurrent.futures import Future

from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from yoro_ros.answer import Detection
from yoro_ros.options import Options
from yoro_ros.pipeline.mapper import Mapper
from yoro_ros.ros.messages import pose_of
from yoro_ros.ros.protocol import LATCHED
from yoro_ros.ros.topics import Topics

_PERIOD_SECONDS = 2.0
_MOST_SHOWN = 300
_TEXT_HEIGHT, _SPACE_WIDTH = 0.05, 0.015  # Metres. Left at 0, RViz sets words a metre apart.
_COLOUR, _TEXT_COLOUR = (
    ColorRGBA(r=0.3, g=0.5, b=1.0, a=0.35),
    ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0),
)


class MapMarkers:
    """For the executor's thread. It costs nothing until somebody subscribes."""

    def __init__(self, topics: Topics, mapper: Mapper) -> None:
        self._publisher = topics.publisher(MarkerArray, "map_markers", LATCHED)
        self._mapper, self._due = mapper, -math.inf
        self._shown: object = None
        self._asked: Future[list[Detection]] | None = None

    def tick(self) -> None:
        if not ((objects := self._mapper.map) and self._publisher.get_subscription_count()):
            return
        if self._asked and self._asked.done():
            asked, self._asked = self._asked, None
            if asked.exception():
                self._shown = None
            else:
                self._publisher.publish(
                    _markers(asked.result(), Header(frame_id=objects.about.frame))
                )
        elif not self._asked and objects.about != self._shown and time.monotonic() > self._due:
            self._shown, self._due = objects.about, time.monotonic() + _PERIOD_SECONDS
            self._asked = self._mapper.ask(lambda one: one.inventory_passes((), Options()))


def _markers(things: list[Detection], header: Header) -> MarkerArray:
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for number, one in enumerate(things[:_MOST_SHOWN]):
        if one.location and one.status != "gone":
            box = Marker(header=header, id=number, ns="boxes", type=Marker.CUBE, color=_COLOUR)
            box.pose = pose_of(one.location)
            box.scale.x, box.scale.y, box.scale.z = one.location.size
            label = Marker(header=header, id=number, ns="labels", type=Marker.TEXT_VIEW_FACING)
            label.text, label.color, label.pose = one.label, _TEXT_COLOUR, pose_of(one.location)
            label.scale.x, label.scale.y, label.scale.z = _SPACE_WIDTH, _TEXT_HEIGHT, _TEXT_HEIGHT
            label.pose.position.z += box.scale.z / 2 + _TEXT_HEIGHT
            markers += [box, label]
    return MarkerArray(markers=markers)
