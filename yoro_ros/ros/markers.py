"""3D detections as markers that stock RViz draws."""

from collections.abc import Sequence
from copy import deepcopy

from rclpy.duration import Duration
from std_msgs.msg import ColorRGBA, Header
from vision_msgs.msg import Detection3D
from visualization_msgs.msg import Marker, MarkerArray

_BOX_COLOUR = ColorRGBA(r=0.1, g=0.9, b=0.4, a=0.45)
_TEXT_COLOUR = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
_TEXT_HEIGHT = 0.035  # Of the distance, so that a label looks the same size from the camera.
_LABEL_CHARACTERS = 40


def marker_array(header: Header, entries: Sequence[Detection3D], lifetime: float) -> MarkerArray:
    """A box and a label for each entry, in place of the last frame's.

    They last `lifetime` seconds, so they also vanish when the camera or the node stops.
    """
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    lasts = Duration(nanoseconds=int(lifetime * 1e9)).to_msg()
    for number, entry in enumerate(entries):
        common = {"header": header, "id": number, "lifetime": lasts}
        box = Marker(ns="boxes", type=Marker.CUBE, color=_BOX_COLOUR, **common)
        box.pose, box.scale = entry.bbox.center, entry.bbox.size

        hypothesis = entry.results[0].hypothesis
        label = Marker(ns="labels", type=Marker.TEXT_VIEW_FACING, color=_TEXT_COLOUR, **common)
        label.text = f"{hypothesis.class_id[:_LABEL_CHARACTERS]} {hypothesis.score:.2f}"
        label.scale.z = _TEXT_HEIGHT * box.pose.position.z
        label.pose = deepcopy(box.pose)
        label.pose.position.y -= box.scale.y / 2 + label.scale.z
        markers += [box, label]
    return MarkerArray(markers=markers)
