"""The service `picture`: a question whose frame comes back too, with the boxes drawn on it."""

import array
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cv2
from yoro_interfaces.srv import Picture

from yoro_ros.image.drawing import draw_answers
from yoro_ros.options import Options, Reason
from yoro_ros.pipeline.request import Reply, Request
from yoro_ros.ros.interfaces import answer_message
from yoro_ros.ros.protocol import MAX_ENTRIES, MAX_TIMEOUT_SECONDS
from yoro_ros.ros.services.calls import Calls
from yoro_ros.ros.services.questions import Questions

_LONGEST_SIDE = 1280


class PictureService(Calls):
    def __init__(self, questions: Questions) -> None:
        super().__init__(questions)
        self._painter = ThreadPoolExecutor(1, "picture")
        self._offer(Picture, "picture", self._serve)

    async def _serve(self, call: Any, response: Any) -> Any:
        response.reason, questions = Reason.ERROR.value, self._questions
        with self._serving():
            if not 0 <= call.timeout <= MAX_TIMEOUT_SECONDS:
                response.reason = Reason.INVALID.value
                return response
            request = questions.ask(
                Request, tuple(call.queries[:MAX_ENTRIES]), Options(), call.timeout
            )
            reply = await self._result(request.future)
            header_3d = questions.header(reply, in_3d=True)
            response.answers = [
                answer_message(one, reply, header_3d, self._health) for one in reply.answers
            ]
            if reply.frame:
                response.image.data = await self._result(self._painter.submit(_jpeg, reply))
                response.image.header, response.image.format = questions.header(reply), "jpeg"
                response.width, response.height = reply.frame.size
            response.success = reply.frame is not None
            response.reason = "" if reply.frame else reply.reason.value
        return response


def _jpeg(reply: Reply) -> "array.array[int]":
    assert reply.frame
    scale = min(_LONGEST_SIDE / max(reply.frame.size), 1.0)
    size = [max(round(side * scale), 1) for side in reply.frame.size]
    rgb = cv2.resize(reply.frame.rgb, size, interpolation=cv2.INTER_AREA)
    found = [one for one in reply.answers if one.found]
    scaled = [one.mapped(lambda box: tuple(scale * v for v in box)) for one in found]  # type: ignore
    return array.array("B", cv2.imencode(".jpg", draw_answers(rgb, scaled)[..., ::-1])[1].tobytes())
