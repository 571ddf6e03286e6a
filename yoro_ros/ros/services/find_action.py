"""The action `find`: a question that repeats until the object is seen steadily."""

import math
import time
from collections import deque
from functools import partial
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from yoro_interfaces.action import Find
from yoro_interfaces.msg import Answer as AnswerMessage

from yoro_ros.errors import InputError
from yoro_ros.options import MAX_STEADY_FRAMES, Reason
from yoro_ros.pipeline.request import Reply, Search
from yoro_ros.ros.interfaces import answer_message, options_of, refused
from yoro_ros.ros.protocol import QUEUED
from yoro_ros.ros.services.calls import Calls
from yoro_ros.ros.services.questions import Questions

MAX_GOALS = 16

_USUAL_STEADY_FRAMES = 3
_KEEP_RESULTS_SECONDS = 20  # A result may hold masks and points.
_FOUND = (AnswerMessage.FOUND, AnswerMessage.AMBIGUOUS)


class _Server(ActionServer):
    """Humble counts a result's life from the goal's acceptance, so a long search's is over at once.

    Here it goes on for as long again after that, which is never before the goal's end.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._expired: deque[tuple[float, Any]] = deque()
        super().__init__(*arguments, **options)

    async def _execute_expire_goals(self, goals: Any) -> None:
        self._expired.append((time.monotonic(), goals))
        while time.monotonic() - self._expired[0][0] > _KEEP_RESULTS_SECONDS:
            await super()._execute_expire_goals(self._expired.popleft()[1])


class FindAction(Calls):
    """Every goal is accepted, so that one which cannot be served ends with a reason."""

    def __init__(self, questions: Questions) -> None:
        super().__init__(questions)
        self._searches: dict[bytes, Search] = {}
        self._server = _Server(
            self._node,
            Find,
            self._topics.name("find"),
            self._serve,
            callback_group=self._group,
            cancel_callback=self._on_cancel,
            goal_service_qos_profile=QUEUED,
            result_service_qos_profile=QUEUED,
            cancel_service_qos_profile=QUEUED,
            result_timeout=_KEEP_RESULTS_SECONDS,
        )

    def _on_cancel(self, handle: Any) -> CancelResponse:
        if search := self._searches.get(bytes(handle.goal_id.uuid)):
            search.give_up(Reason.CANCELED)
        return CancelResponse.ACCEPT

    async def _serve(self, handle: Any) -> Any:
        goal = handle.request
        result = Find.Result(header=self._questions.header())

        def refuse(reason: Reason, cause: str = "") -> None:
            result.answer = refused(goal.query, reason, cause)

        with self._serving(refuse):
            if not goal.timeout >= 0 or goal.steady_frames > MAX_STEADY_FRAMES:
                raise InputError(
                    f"timeout must be 0 or more, and steady_frames {MAX_STEADY_FRAMES} or less"
                )
            if self.open > MAX_GOALS:
                refuse(Reason.BUSY)
            elif not handle.is_cancel_requested:
                result = await self._search(handle)
        if handle.is_cancel_requested:
            refuse(Reason.CANCELED)
            handle.canceled()
        elif result.answer.outcome in _FOUND:
            handle.succeed()
        else:
            handle.abort()
        return result

    async def _search(self, handle: Any) -> Any:
        goal, key = handle.request, bytes(handle.goal_id.uuid)
        search = self._searches[key] = self._questions.ask(
            Search,
            (goal.query,),
            options_of(goal),
            goal.timeout or math.inf,
            steady_frames=goal.steady_frames or _USUAL_STEADY_FRAMES,
            on_look=partial(self._health.guarded(self._give_feedback), handle),
        )
        reply = await self._result(search.future)
        del self._searches[key]
        answer = self._answer(reply)
        if answer.outcome in _FOUND and search.steady < search.steady_frames:
            answer.outcome = AnswerMessage.NOT_THERE  # A glimpse, whose box may still help.
        return Find.Result(header=self._questions.header(reply), answer=answer)

    def _give_feedback(self, handle: Any, search: Search, reply: Reply) -> None:
        progress = {"looks": search.looks, "steady_frames": search.steady}
        handle.publish_feedback(Find.Feedback(answer=self._answer(reply), **progress))

    def _answer(self, reply: Reply) -> AnswerMessage:
        header_3d = self._questions.header(reply, in_3d=True)
        return answer_message(reply.answers[0], reply, header_3d, self._health)
