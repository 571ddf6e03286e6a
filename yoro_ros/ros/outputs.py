"""Everything that the node publishes but its diagnostics."""

from collections.abc import Mapping, Sequence

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Bool, Header, String
from vision_msgs.msg import Detection2D, Detection2DArray, Detection3D, Detection3DArray
from visualization_msgs.msg import MarkerArray

from yoro_ros.ros.inbox import Ask
from yoro_ros.ros.markers import marker_array
from yoro_ros.ros.messages import array_2d, array_3d, entry_2d, entry_3d, image_message, refusal
from yoro_ros.ros.protocol import LATCHED, QUEUED, Reason
from yoro_ros.scene.answer import Answer
from yoro_ros.scene.depth import Location
from yoro_ros.scene.drawing import draw_answers
from yoro_ros.scene.tracking import Target


class Outputs:
    """The publishers outlive every lifecycle state, so that even an inactive node can reply."""

    def __init__(self, node: Node) -> None:
        self._clock = node.get_clock()
        self._detections = node.create_publisher(Detection2DArray, "detections", 10)
        self._detections_3d = node.create_publisher(Detection3DArray, "detections_3d", 10)
        self._answers = node.create_publisher(Detection2DArray, "answers", QUEUED)
        self._answers_3d = node.create_publisher(Detection3DArray, "answers_3d", QUEUED)
        self._overlay = node.create_publisher(Image, "overlay", 1)
        self._markers = node.create_publisher(MarkerArray, "markers", 1)
        self._active_queries = node.create_publisher(String, "active_queries", LATCHED)
        self._ready = node.create_publisher(Bool, "ready", LATCHED)
        self._marked: Header | None = None

    def ready(self, ready: bool) -> None:
        self._ready.publish(Bool(data=ready))

    def active_queries(self, queries: Sequence[str]) -> None:
        self._active_queries.publish(String(data="\n".join(queries)))

    def detections(self, header: Header, targets: Sequence[Target]) -> None:
        self._detections.publish(array_2d(header, [entry_2d(t.answer, t.id) for t in targets]))

    def detections_3d(
        self, header: Header, located: Sequence[tuple[Target, Location]], lifetime: float
    ) -> None:
        entries = [entry_3d(target.answer, target.id, place) for target, place in located]
        self._detections_3d.publish(array_3d(header, entries))
        if self._markers.get_subscription_count():
            self._marked = header
            self._markers.publish(marker_array(header, entries, lifetime))

    def clear_markers(self) -> None:
        header, self._marked = self._marked, None
        if header is not None:
            self._markers.publish(marker_array(header, [], 0))

    @property
    def overlay_is_watched(self) -> bool:
        return bool(self._overlay.get_subscription_count())

    def overlay(self, header: Header, rgb: np.ndarray, answers: Sequence[Answer]) -> None:
        self._overlay.publish(image_message(draw_answers(rgb, answers), header))

    def answer(self, ask: Ask, header: Header, answers: Mapping[str, Answer]) -> None:
        entries = [
            entry_2d(answers[question], ask.token)
            if question in ask.valid
            else refusal(Detection2D, question, ask.token, Reason.INVALID)
            for question in ask.questions
        ]
        self._answers.publish(array_2d(header, entries))

    def answer_3d(
        self,
        ask: Ask,
        header: Header,
        answers: Mapping[str, Answer],
        locations: Mapping[str, Location | None],
    ) -> None:
        entries = [
            entry_3d(answers[question], ask.token, locations[question])
            if question in ask.valid
            else refusal(Detection3D, question, ask.token, Reason.INVALID)
            for question in ask.questions
        ]
        self._answers_3d.publish(array_3d(header, entries))

    def refuse(self, ask: Ask, reason: Reason) -> None:
        """Reply on both topics that the node could not look. With no image, the stamp is now."""
        header = Header(stamp=self._clock.now().to_msg())
        reasons = [(q, reason if q in ask.valid else Reason.INVALID) for q in ask.questions]
        for publisher, kind, array in (
            (self._answers, Detection2D, array_2d),
            (self._answers_3d, Detection3D, array_3d),
        ):
            publisher.publish(array(header, [refusal(kind, q, ask.token, r) for q, r in reasons]))
