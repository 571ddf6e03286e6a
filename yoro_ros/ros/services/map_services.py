"""The services of the node's object map: `where`, `inventory`, `approach` and `forget`."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import Header
from yoro_interfaces.msg import MapAnswer
from yoro_interfaces.srv import Approach, Forget, Inventory, Where

from yoro_ros.answer import Answer
from yoro_ros.geometry.transform import Transform
from yoro_ros.grounding.passes import Passes
from yoro_ros.map.approach import Costmap, NoPlace
from yoro_ros.map.object_map import ObjectMap
from yoro_ros.options import COULD_NOT_LOOK_SCORE, Options, Reason
from yoro_ros.pipeline.mapper import Mapper, Refusal
from yoro_ros.pipeline.request import Request
from yoro_ros.ros.interfaces import object_message
from yoro_ros.ros.messages import base_pose, header_at, matrix_of
from yoro_ros.ros.protocol import COSTMAP, LATCHED, frame_name
from yoro_ros.ros.services.calls import Calls, queries_of
from yoro_ros.ros.services.questions import Questions, with_settings

Result = TypeVar("Result")


class MapServices(Calls):
    def __init__(self, questions: Questions, mapper: Mapper) -> None:
        super().__init__(questions)
        self._mapper = mapper
        self._offer(Where, "where", self._where, MapAnswer)
        self._offer(Inventory, "inventory", self._inventory)
        self._offer(Approach, "approach", self._approach)
        self._offer(Forget, "forget", self._forget)
        self._goals = self._topics.publisher(PoseStamped, "approach_goal", LATCHED)
        self._grids: Any = None
        self._grid: OccupancyGrid | None = None

    def tick(self) -> None:
        """A costmap is large, so only a node that has a map takes it."""
        if self._questions.settings.map and not self._grids:
            keep = partial(setattr, self, "_grid")
            self._grids = self._topics.subscription(OccupancyGrid, COSTMAP, keep, LATCHED)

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
        response.success, response.objects = True, [*map(object_message, things)]

    async def _approach(self, call: Any, response: Any) -> None:
        objects = opened_map(self._questions, self._mapper)
        header = Header(stamp=self._questions.header().stamp, frame_id=objects.about.frame)
        costmap = self._grid and self._costmap(self._grid, header.frame_id)
        try:
            x, y, yaw = await self._aside(objects.approach, call.id, call.distance, costmap)
        except NoPlace as error:
            response.reason, response.message = "not_there", str(error)
            return
        response.success, response.goal = True, base_pose(x, y, yaw, header)
        self._goals.publish(response.goal)

    async def _forget(self, call: Any, response: Any) -> None:
        await self._aside(opened_map(self._questions, self._mapper).forget, call.id)
        response.success = True

    def _costmap(self, grid: OccupancyGrid, world: str) -> Costmap:
        info, corner = grid.info, matrix_of(grid.info.origin)
        origin = Transform(corner[:3, :3], corner[:3, 3])
        if frame_name(grid.header.frame_id) != world:
            if not (pose := self._questions.transforms.estimate(world, grid.header)):
                raise Refusal(Reason.NO_TRANSFORM, f"tf does not place the costmap in {world!r}")
            origin = pose.after(origin)
        costs = np.asarray(grid.data, np.int8).reshape(info.height, info.width)
        return Costmap(costs, info.resolution, origin)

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

        _check_map(self._questions)
        result: Result = await self._result(self._mapper.ask(with_header))
        return result


def opened_map(questions: Questions, mapper: Mapper) -> ObjectMap:
    _check_map(questions)
    if not (objects := mapper.map):
        raise Refusal(Reason.NOT_READY, "the model is not loaded; wait, and try again")
    if not objects.is_placed:
        raise mapper.why_empty()
    return objects


def _check_map(questions: Questions) -> None:
    if not questions.settings.map:
        raise Refusal(Reason.NO_MAP, "the node keeps no map; set its parameter map to a file")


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
        instances=[*map(object_message, answer.instances)],
        gone=[object_message(one) for one in answer.alternatives if one.status == "gone"],
        rivals=[*map(object_message, answer.rivals)],
        elsewhere=[*map(object_message, answer.elsewhere)],
        best_guess=[object_message(guess)] if (guess := answer.best_guess) and guess.id else [],
        message=answer.message,
    )
