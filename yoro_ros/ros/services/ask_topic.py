"""Asks over plain topics: `ask` in, and one reply each on `answers` and `answers_3d`."""

from dataclasses import replace
from functools import partial
from typing import Any

from std_msgs.msg import String
from vision_msgs.msg import Detection2D, Detection2DArray, Detection3D, Detection3DArray

from yoro_ros.options import Options
from yoro_ros.pipeline.request import Reply, Request
from yoro_ros.ros.messages import array_2d, array_3d, bare_entry, entry_2d, entry_3d, refusal
from yoro_ros.ros.protocol import QUEUED, parse_ask
from yoro_ros.ros.services.questions import Questions


class AskTopic:
    """It outlives every lifecycle state, so that even an inactive node replies."""

    def __init__(self, questions: Questions) -> None:
        self._questions, self._guarded, topics = (
            questions,
            questions.health.guarded,
            questions.topics,
        )
        self._answers = topics.publisher(Detection2DArray, "answers", QUEUED)
        self._answers_3d = topics.publisher(Detection3DArray, "answers_3d", QUEUED)
        topics.subscription(String, "ask", self._guarded(self._on_ask), QUEUED)

    def _on_ask(self, message: String) -> None:
        token, queries = parse_ask(message.data)
        options = Options(max_instances=1, in_3d=bool(self._answers_3d.get_subscription_count()))
        request = self._questions.ask(
            Request,
            queries or ("",),  # An empty reply could not carry the token.
            options,
            on_boxes=partial(self._guarded(self._publish_2d), token),
        )
        publish_3d = self._guarded(self._publish_3d)
        request.future.add_done_callback(lambda done: publish_3d(token, done.result()))

    def _publish_2d(self, token: str, reply: Reply) -> None:
        entries = _entries(Detection2D, token, reply)
        self._answers.publish(array_2d(self._questions.header(reply), entries))

    def _publish_3d(self, token: str, reply: Reply) -> None:
        entries = _entries(Detection3D, token, reply)
        self._answers_3d.publish(array_3d(self._questions.header(reply, in_3d=True), entries))


def _entries(kind: type, token: str, reply: Reply) -> list[Any]:
    reply, entries = replace(reply, options=Options(in_3d=kind is Detection3D)), []
    for answer in reply.answers:
        if reason := reply.refusal(answer):
            entries.append(refusal(kind, answer.query, token, reason))
        elif answer.found:
            entry = entry_3d if kind is Detection3D else entry_2d
            entries.append(entry(answer.query, replace(answer.instances[0], id=token)))
        else:
            entries.append(bare_entry(kind, answer.query, answer.score, token))
    return entries
