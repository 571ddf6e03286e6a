"""The services `where` and `inventory`, which ask the node's object map."""

from collections.abc import Callable
from typing import Any, TypeVar

from geometry_msgs.msg import Point, Vector3
from yoro_interfaces.msg import MapAnswer, MapObject
from yoro_interfaces.srv import Inventory, Where

from yoro_ros.answer import Answer, Detection
from yoro_ros.grounding.passes import Passes
from yoro_ros.map.object_map import ObjectMap
from yoro_ros.options import COULD_NOT_LOOK_SCORE, Options, Reason
from yoro_ros.pipeline.mapper import Mapper, Refusal
from yoro_ros.pipeline.request import Request
from yoro_ros.ros.messages import header_at
from yoro_ros.ros.services.calls import Calls, queries_of
from yoro_ros.ros.services.questions import Questions, with_settings

Result = TypeVar("Result")


class MapServices(Calls):
    def __init__(self, questions: Questions, mapper: Mapper) -> None:
        super().__init__(questions)
        self._mapper = mapper
        self._offer(Where, "where", self._where, MapAnswer)
        self._offer(Inventory, "inventory", self._inventory)

    async def _where(self, call: Any, response: Any) -> None:
        request = Request(queries_of(call), self._options(call.threshold, call.max_instances))
        for problem in set(request.problems.values()):
            self._health.warn("bad ask", f"question refused: {problem}")
        answers = await self._ask(
            lambda objects: objects.where_passes(request.texts, request.options), response
        )
        self._health.warn_of_unread(answers)
        response.answers = [*map(_answer_message, request.reply(answers).answers)]

    async def _inventory(self, call: Any, response: Any) -> None:
        options = self._options(call.threshold)
        things = await self._ask(lambda held: held.inventory_passes(call.names, options), response)
        response.success, response.objects = True, [*map(_object_message, things)]

    def _options(self, threshold: float, most: int = 0) -> Options:
        options = Options(None if threshold < 0 else threshold, most)
        return with_settings(options, self._questions.settings)

    async def _ask(self, question: Callable[[ObjectMap], Passes[Result]], response: Any) -> Result:
        def with_header(objects: ObjectMap) -> Passes[Result]:
            result = yield from question(objects)
            if not objects.is_placed:  # "Not there" would be a guess.
                raise self._mapper.why_empty()
            # The robot's clock, where the stamps are by it, also knows of a pause in a simulation.
            clock = self._questions.topics.node.get_clock().now().nanoseconds / 1e9
            now = min(objects.now, clock) if clock >= objects.about.stamp else objects.now
            response.header = header_at(round(now * 1e9), objects.about.frame)
            return result

        if not self._questions.settings.map:
            raise Refusal(Reason.NO_MAP, "the node keeps no map; set its parameter map to a file")
        result: Result = await self._result(self._mapper.ask(with_header))
        return result


def _answer_message(answer: Answer) -> MapAnswer:
    if answer.problem:
        why = {"reason": Reason.INVALID.value, "message": answer.problem}
        return MapAnswer(query=answer.query, score=COULD_NOT_LOOK_SCORE, **why)
    found = MapAnswer.AMBIGUOUS if answer.ambiguous else MapAnswer.FOUND
    return MapAnswer(
        query=answer.query,
        label=answer.label,
        outcome=found if answer.found else MapAnswer.NOT_THERE,
        score=float(answer.score),
        unconfirmed=list(answer.unconfirmed),
        instances=[*map(_object_message, answer.instances)],
        gone=[_object_message(one) for one in answer.alternatives if one.status == "gone"],
    )


def _object_message(one: Detection) -> MapObject:
    assert one.location and one.last_seen is not None
    return MapObject(
        id=one.id,
        label=one.label,
        score=one.score,
        position=Point(**dict(zip("xyz", one.location.position, strict=True))),
        size=Vector3(**dict(zip("xyz", one.location.size, strict=True))),
        last_seen=header_at(round(one.last_seen * 1e9), "").stamp,
        status=one.status,
    )
