"""Matching each processed colour frame with the depth image of the nearest stamp."""

import threading
import time
from collections import deque
from dataclasses import dataclass
from typing import Any
from weakref import WeakSet

from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from yoro_ros.errors import InputError
from yoro_ros.ros.health import Health
from yoro_ros.ros.messages import stamp_ns
from yoro_ros.ros.parameters import Settings
from yoro_ros.scene.camera_model import CameraModel
from yoro_ros.scene.depth import DepthView
from yoro_ros.scene.encodings import decode_depth
from yoro_ros.scene.images import Size

MAX_WAIT_SECONDS = 1.0
_HISTORY, _HISTORY_BYTES = 32, 128 << 20
_SAME_INSTANT_NS, _JUMP_NS = 5_000_000, 1_000_000_000


@dataclass(eq=False)
class Pair:
    """A colour frame's header, and the nearest depth image so far."""

    header: Header
    settings: Settings
    depth: Any = None
    overtaken: bool = False
    """A depth image at or just after the colour stamp has come, so no nearer one will."""
    info: CameraInfo | None = None
    """Set if a caller brought the images, and the camera's own are not to be used."""

    def offer(self, depth: Any) -> None:
        offset, tolerance = self._offset(depth), self.settings.depth_tolerance * 1e9
        self.overtaken |= -_SAME_INSTANT_NS < offset < tolerance + _JUMP_NS
        nearer = self.depth is None or abs(offset) <= abs(self._offset(self.depth))
        if nearer and abs(offset) <= tolerance:
            self.depth = depth

    def _offset(self, depth: Any) -> int:
        return stamp_ns(depth.header) - stamp_ns(self.header)


class DepthPairing:
    def __init__(self, health: Health) -> None:
        self.expected = False
        """Whether anybody publishes depth."""
        self._health = health
        self._history: deque[Any] = deque(maxlen=_HISTORY)
        self._info: CameraInfo | None = None
        self._pairs: WeakSet[Pair] = WeakSet()
        self._changed = threading.Condition()

    def put_depth(self, depth: Any) -> None:
        with self._changed:
            history = self._history
            if history and stamp_ns(depth.header) < stamp_ns(history[-1].header) - _JUMP_NS:
                history.clear()
            history.append(depth)
            while sum(len(kept.data) for kept in history) > _HISTORY_BYTES:
                history.popleft()
            for pair in self._pairs:
                pair.offer(depth)
            self._changed.notify_all()

    def put_info(self, info: CameraInfo) -> None:
        with self._changed:
            self._info = info
            self._changed.notify_all()

    def clear(self) -> None:
        with self._changed:
            self._history.clear()
            self._pairs.clear()
            self._info, self.expected = None, False
            self._changed.notify_all()

    def pair(self, header: Header, settings: Settings) -> Pair:
        """It is offered every depth image, for as long as somebody holds it."""
        pair = Pair(header, settings)
        with self._changed:
            self._pairs.add(pair)
            for depth in self._history:
                pair.offer(depth)
        return pair

    def wait_for(
        self, pair: Pair, size: Size, since: float, patience: float = 1.0
    ) -> DepthView | None:
        """The frame's depth. None, with the cause reported, if it is unusable or comes too late."""

        def settled() -> bool:
            in_vain = pair not in self._pairs or not (self.expected or pair.depth)
            return in_vain or (pair.overtaken and self._info is not None)

        with self._changed:
            self._changed.wait_for(settled, since + patience * MAX_WAIT_SECONDS - time.monotonic())
        try:
            view = self._usable_view(pair, size)
        except InputError as error:
            self._health.depth = self._health.depth if pair.info else f"no 3D: {error}"
            if pair.depth if pair.info else self.expected:  # Having no depth camera is no fault.
                self._health.warn("depth", f"no 3D: {error}")
            return None
        self._health.depth = self._health.depth if pair.info else "in use"
        if "optical" not in pair.header.frame_id.lower() and not pair.settings.optical_frame:
            self._health.warn(
                "optical",
                f"the image's frame {pair.header.frame_id[:80]!r} may not be an optical frame (z "
                "forward, y down), and 3D results would be rotated; name one in optical_frame",
            )
        return view

    def _usable_view(self, pair: Pair, size: Size) -> DepthView:
        depth, info = pair.depth, pair.info or self._info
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
        camera = CameraModel.from_camera_info(info, size, pair.settings.rectified)
        return DepthView(*decode_depth(depth), camera, size)

    def _why_no_depth(self, pair: Pair) -> str:
        if not self.expected:
            return "nobody publishes depth; set depth_topic"
        if not (history := self._history.copy()):
            return "no depth image has arrived, though it has a publisher"
        gap = min(abs(stamp_ns(d.header) - stamp_ns(pair.header)) for d in history) / 1e9
        return (
            f"the nearest depth stamp is {gap:.3f} s from the image's; "
            "synchronise the cameras, or raise depth_tolerance"
        )
