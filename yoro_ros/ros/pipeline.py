"""One frame's way: decode, ground, track, publish. It runs on the worker's thread."""

import math
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from std_msgs.msg import Header

from yoro_ros.errors import FatalDeviceError, InputError
from yoro_ros.ros.depth_pairing import DepthPairing
from yoro_ros.ros.health import Health
from yoro_ros.ros.inbox import Ask, Inbox, Job
from yoro_ros.ros.messages import stamp_ns
from yoro_ros.ros.outputs import Outputs
from yoro_ros.ros.parameters import Settings
from yoro_ros.ros.protocol import Reason
from yoro_ros.scene.answer import Answer
from yoro_ros.scene.depth import DepthView, Location
from yoro_ros.scene.frames import Picture, decode
from yoro_ros.scene.tracking import Target, Tracker

if TYPE_CHECKING:
    from yoro_ros.runtime.grounder import Grounder

_USUAL_SIZE = (640, 480)


class Pipeline:
    def __init__(
        self, settings: Settings, inbox: Inbox, depth: DepthPairing, out: Outputs, health: Health
    ) -> None:
        self.settings = settings
        self.built_at = -math.inf
        """When engines were last built: infinity during a build, which is no hang."""
        self._warm_sizes: deque[tuple[int, int]] = deque(maxlen=64)
        self._inbox, self._depth, self._out, self._health = inbox, depth, out, health
        self._tracker = Tracker()
        self._scene: object = None
        self._interval = 0.0

    def step(self, grounder: "Grounder") -> bool:
        """Do the next piece of work, if there is any. Only a fatal device error escapes."""
        settings, watched = self.settings, self._out.overlay_is_watched
        job = self._inbox.take(settings.max_rate, for_display=watched)
        try:
            if job:
                self._process(job, grounder, settings, watched)
            elif texts := self._inbox.take_new_texts():
                grounder.prepare(texts)
            else:
                return False
        except FatalDeviceError:
            raise
        except Exception as error:  # Such as a GPU that is short of memory for a moment.
            self._health.failures.mark(time.monotonic())
            text = f"the model failed on a frame: {type(error).__name__}: {error!s:.300}"
            self._health.warn("model", text, is_error=True)
            for ask in filter(self._inbox.claim, job.asks if job else ()):
                self._out.refuse(ask, Reason.ERROR)
        return True

    def adopt(self, grounder: "Grounder") -> None:
        self._warm_sizes.clear()
        self._warm_up(grounder, _USUAL_SIZE)

    def forget_tracks(self) -> None:
        self._scene = None

    def _process(self, job: Job, grounder: "Grounder", settings: Settings, watched: bool) -> None:
        message, header = job.frame.message, job.frame.message.header
        try:
            # The overlay needs every pixel, so then the model's copy is shrunk later.
            picture = decode(message, None if watched else grounder.shrink)
        except InputError as error:
            self._health.undecodable.mark(time.monotonic())
            self._health.warn("frame", f"undecodable frame: {error}")
            self._inbox.frame_was_unusable()  # Its asks wait for the next one.
            return
        self._warm_up(grounder, picture.size)
        pair = self._depth.begin(header, settings)
        texts = [*job.standing, *(text for ask in job.asks for text in ask.valid)]
        answers = self._ground(grounder, picture, list(dict.fromkeys(texts)))

        targets, stands = None, self._inbox.still_stands(job.standing)
        if job.standing and stands:
            targets = self._track(job, picture, answers, grounder.threshold)
            self._out.detections(header, targets)
            now = time.monotonic()
            self._interval = now - self._health.frames_out.last
            self._health.frames_out.mark(now, now - job.frame.arrived)
        asks = [ask for ask in job.asks if self._inbox.claim(ask)]
        for ask in asks:
            self._out.answer(ask, header, answers)
        if asks or targets is not None:
            deadline = min((ask.deadline for ask in asks), default=math.inf)
            publish = partial(self._publish_3d, header, job.standing, targets, asks, answers)
            self._depth.finish(pair, picture.size, deadline, publish)
        if watched and stands:
            self._out.overlay(header, picture.rgb, [target.answer for target in targets or ()])

    def _warm_up(self, grounder: "Grounder", size: tuple[int, int]) -> None:
        """The paper's models keep an image's shape, so a new shape can need new engines."""
        input_size = grounder.input_size(*size)
        if input_size not in self._warm_sizes:
            self.built_at = math.inf
            try:
                grounder.warm_up(size)
            finally:
                self.built_at = time.monotonic()
            self._warm_sizes.append(input_size)

    def _ground(
        self, grounder: "Grounder", picture: Picture, texts: list[str]
    ) -> dict[str, Answer]:
        if not texts:
            return {}
        started = time.monotonic()
        answers = grounder.ground(picture.rgb, texts, image_size=picture.size)
        now = time.monotonic()
        self._health.model_runs.mark(now, now - started)
        return {text: _publishable(answer) for text, answer in zip(texts, answers, strict=True)}

    def _track(
        self, job: Job, picture: Picture, answers: dict[str, Answer], threshold: float
    ) -> list[Target]:
        standing, header = [answers[query] for query in job.standing], job.frame.message.header
        scene, before = (header.frame_id, picture.size, self.settings.tracking), self._scene
        self._scene = scene
        if scene != before:
            self._tracker.reset()
        if not self.settings.tracking:
            return [Target(answer, "") for answer in standing if answer.found]
        return self._tracker.update(standing, stamp_ns(header) / 1e9, threshold)

    def _publish_3d(
        self,
        header: Header,
        standing: tuple[str, ...],
        targets: Sequence[Target] | None,
        asks: Sequence[Ask],
        answers: dict[str, Answer],
        view: DepthView | None,
    ) -> None:
        if targets is not None and self._inbox.still_stands(standing):
            places = [(target, self._locate(view, target.answer)) for target in targets]
            # Markers last two frames, or a second. A long gap was a pause, not the frame rate.
            lifetime = 2 * self._interval if 0.5 < self._interval < 5 else 1.0
            self._out.detections_3d(header, [(t, at) for t, at in places if at], lifetime)
        asked = {text for ask in asks for text in ask.valid}
        locations = {text: self._locate(view, answers[text]) for text in asked}
        for ask in asks:
            self._out.answer_3d(ask, header, answers, locations)

    def _locate(self, view: DepthView | None, answer: Answer) -> Location | None:
        if view is None or not answer.found:
            return None
        location = view.locate(answer.box)
        if location is None:
            text = f"no 3D for {answer.query[:40]!r}: the depth image has only holes there"
            self._health.warn("holes", text)
        return location


def _publishable(answer: Answer) -> Answer:
    if not all(map(math.isfinite, (*answer.box, answer.score))):
        raise ArithmeticError("its output is not finite")
    x0, y0, x1, y1 = answer.box
    # On the wire, a box without a size means "not there".
    return answer if x1 > x0 and y1 > y0 else replace(answer, found=False)
