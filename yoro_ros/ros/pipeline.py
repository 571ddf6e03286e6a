"""A frame's path through the node, from top to bottom. docs/architecture.md draws it."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from yoro_ros.errors import FatalDeviceError, InputError, YoroError
from yoro_ros.language.parser import parse
from yoro_ros.ros.camera import Camera
from yoro_ros.ros.follow import Follow
from yoro_ros.ros.frame import Ask, Frame, settle
from yoro_ros.ros.health import Health
from yoro_ros.ros.inbox import Inbox
from yoro_ros.ros.locator import Locator
from yoro_ros.ros.messages import stamp_ns
from yoro_ros.ros.options import Options
from yoro_ros.ros.outputs import Outputs
from yoro_ros.ros.parameters import Settings
from yoro_ros.ros.protocol import TICK_SECONDS, Reason
from yoro_ros.ros.topics import Topics
from yoro_ros.ros.transforms import Transforms
from yoro_ros.ros.worker import Worker
from yoro_ros.scene.answer import Answer, Box, shift
from yoro_ros.scene.bit_depth import BitDepth
from yoro_ros.scene.boxes import pixel_window
from yoro_ros.scene.depth import DepthView
from yoro_ros.scene.encodings import decode
from yoro_ros.scene.images import Pixels, size_of
from yoro_ros.scene.tracking import Tracker

if TYPE_CHECKING:
    from yoro_ros.grounding.grounder import Grounder


class Pipeline:
    """One camera's frames, from its subscriptions to its output topics."""

    def __init__(
        self,
        topics: Topics,
        settings: Settings,
        worker: Worker,
        transforms: Transforms,
        health: Health,
    ) -> None:
        self.settings = settings
        self.inbox, self.outputs = Inbox(worker.stirred), Outputs(topics)
        self.camera = Camera(topics, self._put_frame, health)
        self._follow = Follow(self.inbox, self.outputs, health)
        self._name, self._clock = topics.camera, topics.node.get_clock()
        self._worker, self._transforms, self._health = worker, transforms, health
        self._locator = Locator(self.camera.depth, transforms, self.inbox, self.outputs, health)
        self._looker = ThreadPoolExecutor(1, "looker")
        self._tracker, self._bits = Tracker(), BitDepth()
        self._fatal: FatalDeviceError | None = None  # From the looker, for the worker to raise.
        self._view: object = None  # What the tracks are valid for.
        self._format: object = None  # What the bit depth is valid for.

    def ask(
        self,
        questions: Sequence[str],
        options: Options | None = None,
        *,
        timeout: float | None = None,
        latest: float | None = None,
        given: Frame | None = None,
        wants_frame: bool = False,
    ) -> Ask:
        """Have these answered once, from `given` or from a frame taken from now on.

        That takes `timeout` at most. Without one it is `ask_timeout`, not counting the loading of
        a model. Only an ask that `wants_frame` may have no question.
        """
        now, seconds = time.monotonic(), timeout or self.settings.ask_timeout
        ask = Ask(
            tuple(questions),
            arrived=now,
            clock_ns=self._clock.now().nanoseconds,
            # Early by a tick and some transport, so that the reply is there within the time-out.
            deadline=now + max(seconds - 2 * TICK_SECONDS, seconds / 2),
            has_frame=given is not None,
            options=options or Options(),
            given=given,
            patience=0.0 if timeout else seconds,
            latest=latest,
        )
        try:
            if ask.options.target_frame:  # tf2 knows nothing of the time before it listened.
                ask.arrived += min(self._transforms.listen(), seconds / 2)
        except InputError as error:
            self._health.warn("transform", str(error))
            ask.give_up(Reason.NO_TRANSFORM)
            return ask
        if questions or wants_frame:
            self.inbox.put_ask(ask)
        else:
            ask.give_up(Reason.INVALID)
        return ask

    def oriented(self, options: Options, given: Frame | None = None) -> Options:
        """With what the parameter `oriented_boxes` adds to them."""
        has_depth = given.pair.depth if given else self.camera.depth.expected
        return (
            replace(options, points=True) if self.settings.oriented_boxes and has_depth else options
        )

    @property
    def model(self) -> "Grounder | None":
        return self._worker.model

    def forget(self) -> None:
        """End the tracks, and take their markers away."""
        self._view = None
        self._follow.forget()
        self.outputs.markers.clear()

    def stop(self) -> None:
        self._looker.shutdown(wait=False, cancel_futures=True)  # A look ends with the model.
        self._locator.stop()
        self._follow.stop()

    def _put_frame(self, frame: Frame) -> None:
        form = (frame.header.frame_id, getattr(frame.message, "encoding", None))
        if form != self._format:
            self._format, self._bits = form, BitDepth()
            self._follow.forget()
        frame.bits = self._bits
        if self.settings.follow and self.inbox.standing:
            self._follow.put_frame(frame)
        self.inbox.put_frame(frame)

    # On the worker's thread:

    def step(self, grounder: "Grounder") -> bool:
        """Do the next piece of work, if there is any. Only a fatal device error escapes."""
        if self._fatal:
            raise self._fatal
        frame = self.inbox.take(self.settings.max_rate, self.outputs.overlay_is_watched)
        try:
            if frame:
                self._process(frame, grounder)
            elif texts := self.inbox.take_new_texts():
                grounder.prepare(texts)
            else:
                return False
        except FatalDeviceError:
            raise
        except Exception as error:
            self._fail(frame.asks if frame else (), error)
        return True

    def _fail(self, asks: Sequence[Ask], error: Exception) -> None:
        """Such as a GPU that is short of memory for a moment."""
        self._health.failures.mark(time.monotonic())
        self._health.fault("model", "the model failed on a frame", error)
        for ask in asks:
            ask.give_up(Reason.ERROR)

    def _process(self, frame: Frame, grounder: "Grounder") -> None:
        if not self._decode(frame):
            return
        if not frame.is_given:  # From now on, as a slow model would outlast depth's history.
            frame.pair = self.camera.depth.pair(frame.header, self.settings)
            self._transforms.notice(self._name, frame.header)
        self._warm_up(frame)
        for own in frame.split_by_options():
            self._looker.submit(self._look, own, grounder)
        self._ground(frame, grounder)
        if frame.standing and self.inbox.still_stands(frame.standing):
            self._track(frame, grounder.threshold)
            if frame.pair.settings.follow:
                self._follow.correct(frame)
                self._follow.publish(frame)
            else:
                self.outputs.detections(frame)
            self._health.frames_out.mark(now := time.monotonic(), now - frame.arrived)
            watched = self.outputs.masks_are_watched or self.outputs.points_are_watched
            frame.wants_masks = watched or frame.pair.settings.oriented_boxes
        self._answer(frame)
        if frame.asks or frame.detections is not None:
            self._locator.submit(frame)
        if self.inbox.still_stands(frame.standing) and not (frame.is_given or frame.wants_masks):
            self.outputs.overlay(frame)

    def _decode(self, frame: Frame) -> bool:
        try:
            frame.rgb = decode(frame.message, bits=frame.bits).rgb
        except InputError as error:
            self._health.undecodable.mark(time.monotonic())
            self._health.warn("frame", f"undecodable frame: {error}")
            for ask in frame.asks:  # They wait for the camera's next one.
                ask.has_frame = False
                if frame.is_given:
                    ask.give_up(Reason.INVALID)
            return False
        return True

    def _warm_up(self, frame: Frame) -> None:
        """Load what this frame needs. If that takes long, the asks with options get a newer one."""
        started = time.monotonic()
        self._worker.warm_up(frame.size)
        for ask in frame.asks:
            try:
                if not (view := _view(frame, ask.options)[0]).size:
                    raise InputError("its region lies outside the image")
                self._worker.warm_up(size_of(view), ask.options.thorough, ask.options.outlines)
            except YoroError as error:  # Such as a download. The frame's other asks go on.
                self._health.warn("bad ask", f"call refused: {error}")
                ask.give_up(Reason.INVALID if isinstance(error, InputError) else Reason.ERROR)
        if time.monotonic() - started > 1 and not frame.is_given:
            frame.asks = tuple(ask for ask in frame.asks if ask.options == frame.options)

    def _ground(self, frame: Frame, grounder: "Grounder") -> None:
        texts = [*frame.standing, *(text for ask in frame.asks for text in ask.questions)]
        if not (texts := list(dict.fromkeys(texts))):
            return
        started, (view, x, y) = time.monotonic(), _view(frame, frame.options)
        extras: dict[str, Any] = {"thorough": True} if frame.options.thorough else {}
        if frame.options.threshold is not None:
            extras["threshold"] = frame.options.threshold
        follows = frame.standing and frame.pair.settings.follow
        if follows and not frame.asks and (focus := self._follow.focus(frame)):
            extras["focus"] = focus
        if any(parse(text).needs_depth for text in texts):  # Only then does a box wait for depth.
            wait = partial(self.camera.depth.wait_for, frame.pair, frame.size, started, 0.2)
            depth = cache(wait)
            extras["distance"] = lambda box: _distance(depth(), shift(box, x, y))
        answers = grounder.ground(view, texts, image_size=size_of(view), **extras)
        if frame.options == Options():
            self._health.model_runs.mark(now := time.monotonic(), now - started)
        answers = [one.shifted(x, y) for one in answers] if x or y else answers
        frame.answers = dict(zip(texts, map(_publishable, answers), strict=True))
        for answer in filter(lambda one: one.problem, answers):
            self._health.warn("unread", f"{answer.query[:40]!r} is not found, as {answer.problem}")

    def _track(self, frame: Frame, threshold: float) -> None:
        settings = frame.pair.settings
        remembers = (frame.target_frame, settings.track_memory > 0)
        if (
            view := (frame.header.frame_id, frame.size, settings.tracking, remembers)
        ) != self._view:
            self._view = view
            self._tracker.reset()
        answers, most = [frame.answers[query] for query in frame.standing], settings.max_instances
        if settings.tracking:
            seconds = stamp_ns(frame.header) / 1e9
            expected = self._locator.expect(frame, self._tracker.ids)
            frame.detections = self._tracker.track(answers, seconds, threshold, most, expected)
        else:
            frame.detections = [one for answer in answers for one in _objects(answer, most)]

    def _answer(self, frame: Frame) -> None:
        asked = (text for ask in frame.asks for text in ask.questions)
        most = frame.options.max_instances
        frame.objects = {text: _objects(frame.answers[text], most) for text in asked}
        for ask in frame.asks:
            settle(ask.seen, frame)

    # On the looker's thread, which takes turns at the model with the stream:

    def _look(self, frame: Frame, grounder: "Grounder") -> None:
        frame.asks = tuple(ask for ask in frame.asks if not ask.seen.done())
        try:
            self._ground(frame, grounder)
            self._answer(frame)
            if frame.options.outlines:
                self._outline(frame, grounder)
            if frame.asks:
                self._locator.submit(frame)
        except Exception as error:
            self._fatal = error if isinstance(error, FatalDeviceError) else self._fatal
            if not all(ask.located.done() for ask in frame.asks):  # Else the node is winding down.
                self._fail(frame.asks, error)

    def _outline(self, frame: Frame, grounder: "Grounder") -> None:
        boxes = [one.box for objects in frame.objects.values() for one in objects]
        masks = iter(grounder.outline(frame.rgb, boxes))
        frame.objects = {
            text: [replace(one, mask=next(masks)) for one in objects]
            for text, objects in frame.objects.items()
        }


def _view(frame: Frame, options: Options) -> tuple[Pixels, int, int]:
    """The pixels to look at, and their corner."""
    x0, y0, x1, y1 = pixel_window(options.region or (0, 0, *frame.size), frame.size)
    return frame.rgb[y0:y1, x0:x1], x0, y0


def _objects(answer: Answer, most: int) -> list[Answer]:
    return [answer.about(one) for one in answer.instances[:most]]


def _distance(depth: DepthView | None, box: Box) -> float | None:
    with suppress(InputError):  # Reported when the answer is located.
        if location := depth and depth.locate(box):
            return math.hypot(*location.position)
    return None


def _publishable(answer: Answer) -> Answer:
    if not all(map(math.isfinite, (*answer.box, answer.score))):
        raise ArithmeticError("its output is not finite")
    x0, y0, x1, y1 = answer.box
    # On the wire, a box without a size means "not there".
    return answer if x1 > x0 and y1 > y0 else replace(answer, found=False)
