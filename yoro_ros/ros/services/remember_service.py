"""The service `remember`: a name for an object of the map, or for one in a frame."""

from typing import Any

from sensor_msgs.msg import CameraInfo, Image
from yoro_interfaces.srv import Remember

from yoro_ros.answer import Answer
from yoro_ros.errors import InputError
from yoro_ros.geometry.boxes import clip
from yoro_ros.language.names import name_key
from yoro_ros.language.queries import check_query
from yoro_ros.options import Options, Reason
from yoro_ros.pipeline.mapper import Mapper, Refusal
from yoro_ros.pipeline.request import Request
from yoro_ros.pipeline.worker import Worker
from yoro_ros.ros.interfaces import cause_of, region_of
from yoro_ros.ros.messages import entry_2d
from yoro_ros.ros.services.calls import Calls
from yoro_ros.ros.services.map_services import opened_map
from yoro_ros.ros.services.questions import Questions

_MAX_OPEN = 16


class RememberService(Calls):
    def __init__(self, questions: Questions, worker: Worker, mapper: Mapper) -> None:
        super().__init__(questions)
        self._worker, self._mapper = worker, mapper
        self._offer(Remember, "remember", self._remember)

    async def _remember(self, request: Any, response: Any) -> None:
        if self.open > _MAX_OPEN:
            raise Refusal(Reason.BUSY, "too many calls are waiting; try again")
        if (model := self._worker.model) is None:
            raise Refusal(Reason.NOT_READY, "the model is not loaded; wait, and try again")
        if request.forget and request.negative:
            raise InputError("forget deletes every view of a name; leave out negative to do that")
        if request.forget:
            objects, key, id = self._mapper.map, name_key(request.name), ""
            if objects and (id := objects.named.get(key, "")):
                await self._aside(objects.name, id, "")
            if not id or key in model.objects.counts():
                await self._aside(model.forget, request.name)
            response.success = True
            return
        box, text = region_of(request.region), request.description
        if sum(map(bool, (box, text, request.id))) != 1 or request.id and request.negative:
            raise InputError("give either a region or a description, or else an id alone")
        if request.id:
            objects = opened_map(self._questions, self._mapper)
            await self._aside(objects.name, request.id, request.name)
            response.success, response.detection.id = True, request.id
            return
        if text:
            check_query(text)
        given = self._questions.given_frame(request.image, Image(), CameraInfo())
        question = self._questions.ask(Request, (text,) if text else (), Options(), frame=given)
        if not (frame := (reply := await self._result(question.future)).frame):
            raise Refusal(reply.reason, cause_of(reply, self._health))
        found = Answer("", clip(box, *frame.size), 1.0, True) if box else reply.answers[0]
        if not found.found:
            response.reason = "not_there"
            response.message = found.problem or "the description finds nothing; give a box instead"
            return
        if found.ambiguous or len(found.instances) > 1:
            raise InputError("the description fits several things; say which")
        options = {"negative": request.negative, "rotation": reply.options.rotation}
        response.views = await self._aside(
            model.remember, request.name, frame.rgb, found.box, **options
        )
        response.detection = entry_2d(request.name, found.instances[0])
        response.success, response.detection.header = True, self._questions.header(reply)
