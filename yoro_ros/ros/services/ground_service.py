"""The service `ground`: a question with options, in types."""

from typing import Any

from yoro_interfaces.msg import Answer
from yoro_interfaces.srv import Ground

from yoro_ros.pipeline.request import Request
from yoro_ros.ros.interfaces import answer_message, options_of
from yoro_ros.ros.services.calls import Calls, queries_of
from yoro_ros.ros.services.questions import Questions


class GroundService(Calls):
    def __init__(self, questions: Questions) -> None:
        super().__init__(questions)
        self._offer(Ground, "ground", self._serve, Answer)

    async def _serve(self, call: Any, response: Any) -> None:
        questions, options = self._questions, options_of(call)
        response.header = questions.header()
        frame = questions.given_frame(call.image, call.depth, call.camera_info)
        request = questions.ask(Request, queries_of(call), options, call.timeout, frame=frame)
        reply = await self._result(request.future)
        response.header, header_3d = questions.header(reply), questions.header(reply, True)
        response.answers = [
            answer_message(one, reply, header_3d, self._health) for one in reply.answers
        ]
