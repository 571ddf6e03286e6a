"""The service `ground`: a question with options, in types."""

from typing import Any

from yoro_interfaces.srv import Ground

from yoro_ros.errors import InputError
from yoro_ros.options import Reason
from yoro_ros.pipeline.request import Request
from yoro_ros.ros.interfaces import answer_message, options_of, refused
from yoro_ros.ros.protocol import MAX_ENTRIES, MAX_TIMEOUT_SECONDS
from yoro_ros.ros.services.calls import Calls
from yoro_ros.ros.services.questions import Questions


class GroundService(Calls):
    def __init__(self, questions: Questions) -> None:
        super().__init__(questions)
        self._offer(Ground, "ground", self._serve)

    async def _serve(self, call: Any, response: Any) -> Any:
        queries, questions = tuple(call.queries[:MAX_ENTRIES]) or ("",), self._questions
        response.header = questions.header()
        response.answers = [refused(query, Reason.ERROR) for query in queries]
        with self._serving():
            try:
                if not 0 <= call.timeout <= MAX_TIMEOUT_SECONDS:
                    raise InputError(f"the time-out must be 0 to {MAX_TIMEOUT_SECONDS} seconds")
                frame = questions.given_frame(call.image, call.depth, call.camera_info)
            except InputError as error:
                self._health.warn("bad ask", f"question refused: {error}")
                response.answers = [refused(query, Reason.INVALID, str(error)) for query in queries]
                return response
            request = questions.ask(Request, queries, options_of(call), call.timeout, frame=frame)
            reply = await self._result(request.future)
            response.header, header_3d = questions.header(reply), questions.header(reply, True)
            response.answers = [
                answer_message(one, reply, header_3d, self._health) for one in reply.answers
            ]
        return response
