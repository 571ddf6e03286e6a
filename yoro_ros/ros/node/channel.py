"""All that the node offers for one camera: its pipeline, and the adapters on each side of it."""

import math
import time
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from rclpy.parameter import Parameter
from std_msgs.msg import Bool, String
from std_srvs.srv import SetBool

from yoro_ros.options import Options, Reason
from yoro_ros.pipeline.health import Health
from yoro_ros.pipeline.map_feed import MapFeed
from yoro_ros.pipeline.mapper import Mapper
from yoro_ros.pipeline.pipeline import Pipeline
from yoro_ros.pipeline.request import Standing
from yoro_ros.pipeline.worker import Worker
from yoro_ros.ros.inputs.camera import Camera
from yoro_ros.ros.inputs.subscriptions import QuerySubscription
from yoro_ros.ros.inputs.transforms import Transforms
from yoro_ros.ros.node.diagnostics import Diagnostics, Status
from yoro_ros.ros.node.outputs import Outputs
from yoro_ros.ros.parameters import Settings, own_name
from yoro_ros.ros.protocol import LATCHED, parse_queries
from yoro_ros.ros.services.ask_topic import AskTopic
from yoro_ros.ros.services.calls import Calls
from yoro_ros.ros.services.questions import Questions, with_settings
from yoro_ros.ros.topics import Topics


class Channel:
    """Its methods are for the executor's thread."""

    def __init__(
        self,
        topics: Topics,
        settings: Settings,
        worker: Worker,
        transforms: Transforms,
        mapper: Mapper,
    ) -> None:
        self._node, self.name, self._transforms = topics.node, topics.camera, transforms
        logger = self._node.get_logger()
        self.health = health = Health(logger.get_child(self.name) if self.name else logger)
        self.pipeline = pipeline = Pipeline(worker, health)
        self._map_feed = MapFeed(mapper, pipeline.stream, health)
        self.camera = Camera(topics, pipeline, transforms, health)
        self.outputs = Outputs(topics, transforms)
        self._questions = Questions(
            topics, pipeline, self.camera.depth, self.outputs.markers, health
        )
        AskTopic(self._questions)
        self.calls = _typed_calls(self._questions, worker, mapper)
        self._diagnostics = Diagnostics(topics, health, pipeline, self.camera, worker)
        self._node.create_service(SetBool, topics.name("enable"), self._on_enable)
        self._query_topic = QuerySubscription(topics, health.guarded(self._on_query))
        self._active_queries = topics.publisher(String, "active_queries", LATCHED)
        self._readiness = topics.publisher(Bool, "ready", LATCHED)
        self._queries: tuple[str, ...] | None = None
        self._stood_for: object = None
        self._is_paused, self._is_ready, self._working_since = False, False, math.inf
        self.apply(settings)
        self.set_ready(False)

    def apply(self, settings: Settings) -> None:
        if settings.target_frame:
            self._transforms.listen()
        if settings.broadcast_frames:
            self._transforms.start_broadcasting()
        self.settings = self._questions.settings = self.outputs.settings = settings
        self.camera.apply(settings)
        self._map_feed.options = Options(rotation=settings.rotation % 360)
        self.pipeline.stream.map = self._map_feed if settings.map else None
        last, self._queries = self._queries, parse_queries(settings.query)
        self._stand()
        if self._queries != last:
            self._active_queries.publish(String(data="\n".join(self._queries)))

    def set_ready(self, ready: bool) -> None:
        self._is_ready = ready
        if ready:
            self.pipeline.open()
        self._stand()
        self._readiness.publish(Bool(data=ready))

    def close(self, reason: Reason) -> None:
        self._is_ready, self._stood_for = False, None
        self.pipeline.close(reason)
        self.camera.close()

    def tick(self, is_active: bool) -> None:
        self.pipeline.expire()
        self._query_topic.connect()
        for calls in self.calls:
            calls.tick()
        self._stand()
        if is_active:
            self.camera.connect()

    def report(self, state: str) -> None:
        if self._is_ready and self.settings.map and (problem := self._map_feed.lasting_problem()):
            self.health.warn("map", problem, is_error=True)
        status = Status(state, self.settings, self._queries or (), self._is_paused)
        self._diagnostics.publish(status, self._working_since)

    def _stand(self) -> None:
        """Keep the standing request true to the parameters, and to who subscribes to what."""
        settings, outputs, queries = self.settings, self.outputs, self._queries or ()
        overlay, masks, points = map(outputs.is_watched, ("overlay", "masks", "points"))
        streams = self._is_ready and not self._is_paused and bool(queries or overlay)
        if (wanted := streams and (settings, masks, points)) == self._stood_for:
            return
        options = with_settings(Options(masks=masks, points=points), settings)
        options = replace(options, max_instances=settings.max_instances, thorough=False)
        request = Standing(
            queries,
            options if queries else Options(),
            outputs=outputs,
            follow=settings.follow,
            tracking=settings.tracking,
            max_rate=settings.max_rate,
            track_memory=settings.track_memory,
        )
        if not ((last := self.pipeline.stream.standing) and last.queries):
            self._working_since = time.monotonic()
        self._stood_for = wanted
        self.pipeline.stream.stand(request if streams else None)
        if not (streams and queries):
            outputs.markers.clear()
        self.camera.deliver()

    def _on_enable(self, request: Any, response: Any) -> Any:
        self._is_paused = not request.data
        self._stand()
        response.success, response.message = True, "streaming" if request.data else "paused"
        return response

    def _on_query(self, text: str) -> None:
        if text != self.settings.query:
            change = Parameter(own_name(self.name, "query"), value=text)
            (result,) = self._node.set_parameters([change])
            if not result.successful:
                self.health.warn("bad query", f"query refused, the old ones stand: {result.reason}")


def _typed_calls(questions: Questions, worker: Worker, mapper: Mapper) -> list[Calls]:
    if not find_spec("yoro_interfaces"):
        logger = questions.topics.node.get_logger()
        logger.info("yoro_interfaces is not built, so there are no typed calls")
        return []
    from yoro_ros.ros.services.find_action import FindAction
    from yoro_ros.ros.services.ground_service import GroundService
    from yoro_ros.ros.services.map_services import MapServices
    from yoro_ros.ros.services.picture_service import PictureService
    from yoro_ros.ros.services.remember_service import RememberService

    asking = [GroundService(questions), FindAction(questions), PictureService(questions)]
    return [*asking, RememberService(questions, worker, mapper), MapServices(questions, mapper)]
