"""The topics on which the standing queries' replies end. A new output is a publisher here."""

import numpy as np
from sensor_msgs.msg import Image, PointCloud2
from vision_msgs.msg import Detection2DArray, Detection3D, Detection3DArray

from yoro_ros.image.drawing import draw_answers
from yoro_ros.pipeline.place import Place
from yoro_ros.pipeline.request import Reply
from yoro_ros.ros import messages
from yoro_ros.ros.inputs.transforms import Transforms
from yoro_ros.ros.markers import Markers
from yoro_ros.ros.messages import array_2d, array_3d, entry_2d, entry_3d, image_message
from yoro_ros.ros.parameters import Settings
from yoro_ros.ros.topics import Topics


class Outputs:
    def __init__(self, topics: Topics, transforms: Transforms) -> None:
        self.settings, self._transforms = Settings(), transforms
        self._detections = topics.publisher(Detection2DArray, "detections", 10)
        self._detections_3d = topics.publisher(Detection3DArray, "detections_3d", 10)
        self._tracks_3d = topics.publisher(Detection3DArray, "tracks_3d", 1)
        self._images = {
            "overlay": topics.publisher(Image, "overlay", 1),
            "masks": topics.publisher(Image, "masks", 2),
            "points": topics.publisher(PointCloud2, "points", 2),
        }
        self.markers = Markers(topics)

    def is_watched(self, topic: str) -> bool:
        return bool(self._images[topic].get_subscription_count())

    def publish_boxes(self, reply: Reply) -> None:
        if reply.answers:
            entries = [entry_2d(query, one) for query, one in reply.detections]
            self._detections.publish(array_2d(messages.header_of(reply), entries))
        if not (reply.options.outlines or reply.options.oriented):
            self._publish_overlay(reply)

    def publish_located(self, reply: Reply) -> None:
        header = messages.header_3d_of(reply, self.settings.optical_frame)
        detections = [one for _, one in reply.detections]
        entries = [entry_3d(query, one) for query, one in reply.detections if one.location]
        self._detections_3d.publish(array_3d(header, entries))
        self.markers.show(reply, header)
        if self.settings.broadcast_frames:
            self._transforms.broadcast(header, detections)
        if reply.places is not None and self._tracks_3d.get_subscription_count():
            tracks = [_track_entry(place, header.frame_id) for place in reply.places]
            self._tracks_3d.publish(Detection3DArray(header=header, detections=tracks))
        if reply.options.masks:
            self._images["masks"].publish(_labels(reply))
        if reply.options.points:
            cloud = messages.cloud_message([one.points for one in detections], header)
            self._images["points"].publish(cloud)
        if reply.options.outlines or reply.options.oriented:
            self._publish_overlay(reply)

    def _publish_overlay(self, reply: Reply) -> None:
        if reply.frame and self.is_watched("overlay"):
            drawn = draw_answers(reply.frame.rgb, [one for one in reply.answers if one.found])
            self._images["overlay"].publish(image_message(drawn, messages.header_of(reply)))


def _track_entry(place: Place, frame_id: str) -> Detection3D:
    """Stamped with when it was last seen. `results[1]` says whether it is still there."""
    entry = entry_3d(place.query, place.detection)
    entry.header = messages.header_at(round(place.seen_at * 1e9), frame_id)
    entry.results.append(messages.hypothesis(place.presence.value, 0.0))
    return entry


def _labels(reply: Reply) -> Image:
    assert reply.frame
    labels = np.zeros(reply.frame.rgb.shape[:2], "<u2")
    numbered = enumerate(reply.detections, start=1)
    masks = {number: one.mask for number, (_, one) in numbered if one.mask is not None}
    # The smallest last, so that a cup shows on its table.
    for label in sorted(masks, key=lambda n: (-np.count_nonzero(masks[n]), -n)):
        labels[masks[label]] = label
    return image_message(labels, messages.header_of(reply), "mono16")
