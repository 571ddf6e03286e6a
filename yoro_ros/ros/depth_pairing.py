"""Matching each processed colour frame with the depth image of the nearest stamp.

Nothing waits here. A frame whose depth is still on its way is set aside, and finished by the
depth image's callback or by the clock, so 2D results are never held up by 3D.
"""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from yoro_ros.errors import InputError
from yoro_ros.ros.health import Health
from yoro_ros.ros.messages import stamp_ns
from yoro_ros.ros.parameters import Settings
from yoro_ros.scene.depth import DepthView
from yoro_ros.scene.frames import decode_depth
from yoro_ros.scene.lens import Lens

MAX_WAIT_SECONDS = 1.0
_HISTORY, _HISTORY_BYTES = 32, 128 << 20
_MAX_WAITING = 128
_SAME_INSTANT_NS = 5_000_000

Deliver = Callable[[DepthView | None], None]


@dataclass
class Pair:
    header: Header
    settings: Settings
    depth: Image | None = None
    overtaken: bool = False
    """A depth image at or after the colour stamp has come, so no nearer one will."""

    def offer(self, depth: Image) -> None:
        offset = self._offset(depth)
        self.overtaken = offset > -_SAME_INSTANT_NS or (self.overtaken and self.depth is not None)
        nearer = self.depth is None or abs(offset) <= abs(self._offset(self.depth))
        if nearer and abs(offset) <= self.settings.depth_tolerance * 1e9:
            self.depth = depth

    def _offset(self, depth: Image) -> int:
        return stamp_ns(depth.header) - stamp_ns(self.header)


@dataclass(frozen=True)
class _Waiting:
    pair: Pair
    size: tuple[int, int]
    deadline: float
    deliver: Deliver


class DepthPairing:
    def __init__(self, health: Health) -> None:
        self.expected = False
        """Whether anybody publishes depth."""
        self._health = health
        self._history: deque[Image] = deque(maxlen=_HISTORY)
        self._info: CameraInfo | None = None
        self._in_model: Pair | None = None
        self._waiting: deque[_Waiting] = deque()
        self._lock = threading.Lock()  # Also held while delivering, which keeps results in order.

    def put_depth(self, depth: Image) -> None:
        with self._lock:
            if self._history and stamp_ns(depth.header) < stamp_ns(self._history[-1].header) - 1e9:
                self._history.clear()  # Time jumped back.
            self._history.append(depth)
            while sum(len(kept.data) for kept in self._history) > _HISTORY_BYTES:
                self._history.popleft()
            for pair in [self._in_model, *(waiting.pair for waiting in self._waiting)]:
                if pair:
                    pair.offer(depth)
        self.deliver_due(time.monotonic())

    def put_info(self, info: CameraInfo) -> None:
        self._info = info
        self.deliver_due(time.monotonic())

    def begin(self, header: Header, settings: Settings) -> Pair:
        """Start collecting before the model runs, since a slow one outlasts the history."""
        with self._lock:
            pair = self._in_model = Pair(header, settings)
            for depth in self._history:
                pair.offer(depth)
        return pair

    def finish(self, pair: Pair, size: tuple[int, int], deadline: float, deliver: Deliver) -> None:
        """Have `deliver` called once, by `deadline`, with the frame's depth or with None."""
        now = time.monotonic()
        patience = MAX_WAIT_SECONDS if self.expected or pair.depth else 0
        with self._lock:
            self._in_model = None
            self._waiting.append(_Waiting(pair, size, min(deadline, now + patience), deliver))
        self.deliver_due(now)

    def deliver_due(self, now: float) -> None:
        with self._lock:
            due = [i + 1 for i, waiting in enumerate(self._waiting) if self._is_due(waiting, now)]
            # Depth comes in order, so the frames before one that is due have nothing to wait for.
            for _ in range(max([*due, len(self._waiting) - _MAX_WAITING])):
                waiting = self._waiting.popleft()
                waiting.deliver(self._view(waiting))

    def clear(self) -> None:
        self.deliver_due(float("inf"))
        with self._lock:
            self._history.clear()
            self._info, self._in_model, self.expected = None, None, False

    def _is_due(self, waiting: _Waiting, now: float) -> bool:
        pair = waiting.pair
        complete = pair.depth is not None and pair.overtaken and self._info is not None
        return complete or waiting.deadline <= now

    def _view(self, waiting: _Waiting) -> DepthView | None:
        try:
            view = self._usable_view(waiting.pair, waiting.size)
        except InputError as error:
            self._health.depth = f"no 3D: {error}"
            if self.expected:  # A robot without a depth camera has no fault.
                self._health.warn("depth", self._health.depth)
            return None
        self._health.depth = "in use"
        return view

    def _usable_view(self, pair: Pair, size: tuple[int, int]) -> DepthView:
        depth, info = pair.depth, self._info
        if depth is None:
            raise InputError(self._why_no_depth(pair))
        if info is None:
            raise InputError("no camera_info has arrived; set camera_info_topic")
        colour_frame = pair.header.frame_id
        for name, frame in (
            ("depth", depth.header.frame_id),
            ("camera_info", info.header.frame_id),
        ):
            differs = frame and frame.lstrip("/") != colour_frame.lstrip("/")
            if differs and not pair.settings.assume_registered_depth:
                raise InputError(
                    f"{name} is in the frame {frame!r} and the image in {colour_frame!r}; use "
                    "depth aligned to the colour camera, or set assume_registered_depth:=true"
                )
        lens = Lens.from_camera_info(info, size, pair.settings.rectified)
        return DepthView(*decode_depth(depth), lens, size)

    def _why_no_depth(self, pair: Pair) -> str:
        if not self.expected:
            return "nobody publishes depth; set depth_topic"
        if not self._history:
            return "no depth image has arrived, though it has a publisher"
        gap = min(abs(stamp_ns(d.header) - stamp_ns(pair.header)) for d in self._history) / 1e9
        return (
            f"the nearest depth stamp is {gap:.3f} s from the image's; "
            "synchronise the cameras, or raise depth_tolerance"
        )
