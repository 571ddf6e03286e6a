"""With `follow`, `detections` comes from here: for each frame, never waiting for the model."""

import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from itertools import count

from yoro_ros.errors import InputError
from yoro_ros.ros.frame import Frame
from yoro_ros.ros.health import Health
from yoro_ros.ros.inbox import Inbox
from yoro_ros.ros.outputs import Outputs
from yoro_ros.scene.answer import Answer, Box
from yoro_ros.scene.encodings import decode
from yoro_ros.scene.following import Follower, small_boxes


class Follow:
    def __init__(self, inbox: Inbox, outputs: Outputs, health: Health) -> None:
        self._inbox, self._outputs, self._health = inbox, outputs, health
        self._thread = ThreadPoolExecutor(1, "follower")
        self._newest: deque[Frame] = deque(maxlen=1)
        self._turns = count()
        self.forget()

    def forget(self) -> None:
        self._state: tuple[tuple[str, ...], Follower] = ((), Follower())
        self._carried: list[Answer] = []

    def stop(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def put_frame(self, frame: Frame) -> None:
        self._newest.append(copy(frame))
        self._thread.submit(self._health.guarded(self._publish))

    def focus(self, frame: Frame) -> Box | None:
        """Where a small target is by now. Several take turns."""
        if frame.standing != self._state[0]:
            return None
        boxes = small_boxes(self._carried, frame.size)
        return boxes[next(self._turns) % len(boxes)] if boxes else None

    def correct(self, frame: Frame) -> None:
        """Take the model's detections."""
        if (state := self._state)[0] != frame.standing:
            state = self._state = (frame.standing, Follower())
            self._carried = []
        state[1].correct(frame.rgb, frame.arrived, frame.detections or ())

    def _publish(self) -> None:
        queries, follower = self._state
        if not (self._newest and queries):
            return
        frame = self._newest.pop()
        with suppress(InputError):  # The worker reports it.
            rgb = decode(frame.message, bits=frame.bits).rgb
            frame.standing, frame.detections = queries, follower.advance(rgb, frame.arrived)
        self._carried = frame.detections or []
        if frame.detections is not None and self._inbox.still_stands(queries):
            self.publish(frame)

    def publish(self, frame: Frame) -> None:
        """The carried boxes; or the model's own, if none were published for a frame so new."""
        if self._outputs.detections(frame):
            self._health.frames_followed.mark(now := time.monotonic(), now - frame.arrived)
