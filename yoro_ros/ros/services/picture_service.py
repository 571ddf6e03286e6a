"""The service `picture`: a question whose frame comes back too, with the boxes drawn on it."""

import array
from typing import Any

import cv2
from yoro_interfaces.srv import Picture

from yoro_ros.image.drawing import draw_answers
from yoro_ros.options import Options
from yoro_ros.pipeline.mapper import Refusal
from yoro_ros.pipeline.request import Reply, Request
from yoro_ros.ros.interfaces import answer_message, cause_of
from yoro_ros.ros.protocol import MAX_ENTRIES
from yoro_ros.ros.services.calls import Calls
from yoro_ros.ros.services.questions import Questions

_LONGEST_SIDE = 1280


class PictureService(Calls):
    def __init__(self, questions: Questions) -> None:
        super().__init__(questions)
        self._offer(Picture, "picture", self._serve)

    async def _serve(self, call: Any, response: Any) -> None:
        questions, queries = self._questions, tuple(call.queries[:MAX_ENTRIES])
        reply = await self._result(questions.ask(Request, queries, Options(), call.timeout).future)
        header_3d = questions.header(reply, in_3d=True)
        response.answers = [
            answer_message(one, reply, header_3d, self._health) for one in reply.answers
        ]
        if not reply.frame:
            raise Refusal(reply.reason, cause_of(reply, self._health))
        response.image.data = await self._aside(_jpeg, reply)
        response.image.header, response.image.format = questions.header(reply), "jpeg"
        response.success, (response.width, response.height) = True, reply.frame.size


def _jpeg(reply: Reply) -> "array.array[int]":
    assert reply.frame
    scale = min(_LONGEST_SIDE / max(reply.frame.size), 1.0)
    size = [max(round(side * scale), 1) for side in reply.frame.size]
    rgb = cv2.resize(reply.frame.rgb, size, interpolation=cv2.INTER_AREA)
    found = [one for one in reply.answers if one.found]
    scaled = [one.mapped(lambda box: tuple(scale * v for v in box)) for one in found]  # type: ignore
    drawn = draw_answers(rgb, scaled, numbered=True)
    return array.array("B", cv2.imencode(".jpg", drawn[..., ::-1])[1].tobytes())
