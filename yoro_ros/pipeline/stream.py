"""The standing request's way, from top to bottom: a frame is followed, looked at, and located."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from yoro_ros.answer import Answer, Box
from yoro_ros.errors import FatalDeviceError
from yoro_ros.geometry.camera_model import CameraModel
from yoro_ros.geometry.frame_names import FIXED_FRAMES, is_fixed
from yoro_ros.geometry.surface import COARSE
from yoro_ros.model.config import FULL
from yoro_ros.options import LookOptions, Reason
from yoro_ros.pipeline.frame import Frame, RecentFrames
from yoro_ros.pipeline.health import Health
from yoro_ros.pipeline.locating import distance_in, located, with_quick_masks
from yoro_ros.pipeline.request import Reply, Standing
from yoro_ros.pipeline.schedule import Look, Schedule
from yoro_ros.pipeline.stage import Stage
from yoro_ros.pipeline.tracks import Tracks
from yoro_ros.pipeline.worker import IDLE, Lane, Worker

if TYPE_CHECKING:
    from yoro_ros.grounding.grounder import Grounder
    from yoro_ros.pipeline.mapper import Lookout

_STALE_SECONDS = 1.0  # The last frame of a camera that has stopped must not answer a new query.
_MASKS_SHARE = 0.5  # Of one core's time. Frames go without masks where they would take more.
_MOST_AWAITING_DEPTH = 16


class Stream:
    def __init__(self, worker: Worker, health: Health) -> None:
        self.standing: Standing | None = None
        self.lookout: Lookout | None = None
        """Where a map is kept. It shares the passes over whole images, and the objects' ids."""
        self._worker, self._health = worker, health
        self._tracks = Tracks(known_id=self._known_id)
        self._schedule, self._frames = Schedule(), RecentFrames()
        self._lock = threading.RLock()
        self._unpublished: Frame | None = None
        self._unseen = 0
        self._not_before = self._published_until = -math.inf
        self._masks_due = -math.inf
        self._follower = Stage("follower", health.guarded(self._follow), capacity=2)
        self._locator = Stage("locator", health.guarded(self._locate), _MOST_AWAITING_DEPTH)

    def stand(self, request: Standing | None) -> None:
        """Replace the standing request. The queries that both have keep their tracks."""
        with self._lock:
            last, self.standing = self.standing, request
            if last:
                last.give_up(Reason.CANCELED)
            if not request:
                self._frames.clear()
                self._unpublished = None
            if _looks_of(last) != _looks_of(request):
                self._tracks.keep(request.queries if request else ())
                if last and request and last.queries == request.queries:
                    self._tracks.forget_looks()
                self._schedule, self._not_before = Schedule(), time.monotonic() - _STALE_SECONDS
        self._worker.wake()

    def put_frame(self, frame: Frame) -> None:
        if self.standing:
            self._follower.put(frame)

    def identify(self, frame: Frame, answers: Sequence[Answer]) -> list[Answer]:
        """A question's answers, with the ids of the objects that are being tracked."""
        with self._lock:
            is_tracking = self.standing and self.standing.tracking
            return self._tracks.identify(frame, answers) if is_tracking else list(answers)

    def stop(self) -> None:
        self._follower.stop()
        self._locator.stop()

    def _known_id(self, frame: Frame, box: Box) -> str:
        return self.lookout.id_at(frame, box) if self.lookout else ""

    # 1. On the follower's thread, for every frame:

    def _follow(self, frame: Frame) -> None:
        with self._lock:
            if not (request := self.standing):
                return
            if request.follow or not request.queries:
                self._publish()  # The last frame can wait no longer for the model.
                self._tracks.advance(frame)
                self._unpublished = frame
                # A model that is free takes this very frame, and its own answer is worth the wait.
                if not (self._worker.is_free and request.queries):
                    self._publish()
            self._frames.put(frame)
            self._unseen += bool(request.queries)
        self._worker.wake()

    # 2. On the worker's thread, for the frames that the model has time for:

    def lane(self, grounder: "Grounder", is_shared: Callable[[], bool]) -> Lane:
        """`is_shared` says that a question is waiting for the model too."""
        prepared: tuple[str, ...] = ()
        while True:
            try:
                request = self.standing
                if request and request.queries != prepared:
                    grounder.prepare(prepared := request.queries)
                if request and (look := self._next_look(request, grounder, is_shared())):
                    with self._worker.working():
                        yield from self._look(request, look, grounder)
                    yield None
                    continue
            except FatalDeviceError:
                raise
            except Exception as error:  # Such as a GPU that is short of memory for a moment.
                self._health.model_failed(error)
            yield IDLE

    def _next_look(self, request: Standing, grounder: "Grounder", is_shared: bool) -> Look | None:
        def wants_depth() -> bool:
            return any(grounder.read(query).needs_depth for query in request.queries)

        with self._lock:
            frame = self._frames.newest(lambda one: one.arrived >= self._not_before, wants_depth)
            look = None
            if frame and request.queries and request is self.standing:
                engines = self._worker.warm_up(frame, request.options)
                if engines.done() and engines.result() is None:
                    look = self._schedule.next(
                        frame, request, self._tracks, grounder.presets, is_shared
                    )
            if look:
                self._health.frames_dropped += max(self._unseen - 1, 0)
                self._unseen, self._not_before = 0, look.frame.arrived
            else:
                self._publish()
            return look

    def _look(self, request: Standing, look: Look, grounder: "Grounder") -> Lane:
        frame, options, started = look.frame, request.options, time.monotonic()
        threshold = grounder.threshold if options.threshold is None else options.threshold
        lookout = self.lookout if look.preset == FULL and not look.target else None
        answers = yield from grounder.passes(
            frame.rgb,
            [look.target.label] if look.target else request.queries,
            LookOptions(
                threshold=threshold,
                region=look.region,
                rotation=options.rotation,
                distance=distance_in(frame),
                presets=(look.preset,),
                on_features=partial(lookout.take_pass, frame) if lookout else None,
            ),
        )
        self._health.model_runs.mark(now := time.monotonic(), now - started)
        self._health.warn_of_unread(answers)
        with self._lock:
            if _looks_of(request) != _looks_of(self.standing):
                return
            self._schedule.note(look, now - started)
            if look.target:
                self._tracks.refresh(frame, look.target.id, answers[0].candidates, threshold)
            else:
                self._tracks.update(frame, answers, threshold, look.detail, request.tracking)
            self._health.frames_looked_at.mark(now := time.monotonic(), now - frame.arrived)
            if not request.follow:
                self._unpublished = frame
                self._publish()

    # 3. On either of those threads, once for a frame and in order:

    def _publish(self) -> None:
        frame, request = self._unpublished, self.standing
        if not (frame and request and self._tracks.knows(request.queries)):
            return
        if frame.arrived <= self._published_until:
            return
        self._published_until = frame.arrived
        answers = self._tracks.answers(request.queries, carried=request.follow)
        answers = [one.limited(request.options.max_instances) for one in answers]
        answers = answers if request.tracking else [one.without_ids() for one in answers]
        reply = Reply(tuple(answers), request.options, frame)
        self._health.guarded(request.outputs.publish_boxes)(reply)
        if request.queries:
            self._health.frames_out.mark(now := time.monotonic(), now - frame.arrived)
            self._locator.put(request, reply)

    # 4. On the locator's thread, which waits for depth and poses so that boxes need not:

    def _locate(self, request: Standing, reply: Reply) -> None:
        frame, options, grounder = reply.frame, request.options, self._worker.model
        if not (frame and grounder):
            return
        depth, started = frame.geometry.depth(wait=True), time.monotonic()
        wants_masks = options.outlines or options.oriented
        if has_masks := wants_masks and frame.arrived >= self._masks_due:
            reply = with_quick_masks(reply, depth)
        elif options.oriented:
            return
        else:
            reply = replace(reply, options=replace(options, masks=False, points=False))
        reply = located(reply, grounder.read, self._health, COARSE, options.oriented)
        if depth and reply.pose and request.track_memory:
            reply = self._with_places(reply, depth.camera, request.track_memory)
        if self.standing and self.standing.queries == request.queries:
            request.outputs.publish_located(reply)
        if has_masks:
            self._masks_due = frame.arrived + (time.monotonic() - started) / _MASKS_SHARE

    def _with_places(self, reply: Reply, camera: CameraModel, memory: float) -> Reply:
        """A base or a tool moves, so places are kept in a frame that does not, if there is one."""
        frame, pose, target = reply.frame, reply.pose, reply.options.target_frame
        assert frame and pose
        fixed = None if is_fixed(target) else frame.geometry.first_known(FIXED_FRAMES)
        world, world_pose = fixed or (target, pose)
        to_world = world_pose.after(pose.inverse)
        seen = [to_world.detection(replace(one, points=None)) for _, one in reply.detections]
        with self._lock:
            kept = self._tracks.place(frame, seen, world, world_pose, camera, memory)
        back = to_world.inverse
        places = [replace(one, detection=back.detection(one.detection)) for one in kept]
        return replace(reply, places=places)


def _looks_of(request: Standing | None) -> object:
    """What the model's looks depend on. If it changes, they are out of date."""
    options = request and request.options
    return request and options and (request.queries, options.threshold, options.rotation)
