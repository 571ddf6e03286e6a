"""Giving each colour frame the depth image of the nearest stamp, its calibration and its pose."""

import threading
import time
from collections import deque
from collections.abc import Sequence
from typing import Any
from weakref import WeakSet

from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from yoro_ros.errors import InputError
from yoro_ros.geometry.depth import DepthView
from yoro_ros.geometry.frame_names import optical_frame_of
from yoro_ros.geometry.transform import Transform
from yoro_ros.image.images import Size
from yoro_ros.pipeline.frame import Geometry
from yoro_ros.pipeline.health import Health
from yoro_ros.ros.inputs.transforms import Transforms
from yoro_ros.ros.messages import stamp_ns
from yoro_ros.ros.parameters import Settings
from yoro_ros.sources.rig import JUMP_NS, Rig

MAX_WAIT_SECONDS = 1.0

_HISTORY, _HISTORY_BYTES = 32, 128 << 20
_SAME_INSTANT_NS = 5_000_000


class DepthPairing:
    """One camera's last few depth images, and the frames that may still get one."""

    def __init__(self, transforms: Transforms, health: Health) -> None:
        self.expected = False
        """Whether anybody publishes depth."""
        self.transforms, self.health = transforms, health
        self.history: deque[Any] = deque(maxlen=_HISTORY)
        self.info: CameraInfo | None = None
        self.changed = threading.Condition()
        self._pairs: WeakSet[Pair] = WeakSet()

    def put_depth(self, depth: Any) -> None:
        with self.changed:
            history = self.history
            if history and stamp_ns(depth.header) < stamp_ns(history[-1].header) - JUMP_NS:
                history.clear()
            history.append(depth)
            while sum(len(kept.data) for kept in history) > _HISTORY_BYTES:
                history.popleft()
            for pair in self._pairs:
                pair.offer(depth)
            self.changed.notify_all()

    def put_info(self, info: CameraInfo) -> None:
        with self.changed:
            self.info = info
            self.changed.notify_all()

    def clear(self) -> None:
        with self.changed:
            self.history.clear()
            self.info, self.expected = None, False
            self.changed.notify_all()

    def pair(self, header: Header, size: Size, settings: Settings) -> "Pair":
        """It is offered every depth image, for as long as its frame lives."""
        pair = Pair(self, header, size, settings)
        with self.changed:
            self._pairs.add(pair)
            for depth in self.history:
                pair.offer(depth)
        return pair

    def given(
        self, header: Header, size: Size, settings: Settings, depth: Any, info: CameraInfo
    ) -> "Pair":
        """For a caller's own images, which leave the camera's depth and its status alone."""
        own = DepthPairing(self.transforms, self.health)
        own.info, pair = info, Pair(own, header, size, settings, is_given=True)
        pair.image = depth if depth.data else None
        return pair


class Pair(Geometry):
    def __init__(
        self,
        source: DepthPairing,
        header: Header,
        size: Size,
        settings: Settings,
        is_given: bool = False,
    ) -> None:
        super().__init__()
        self.image: Any = None
        """The nearest depth image so far."""
        self._source, self._header, self._size, self._settings = source, header, size, settings
        self._is_given = self._is_final = is_given
        self._since, self._stamp_ns = time.monotonic(), stamp_ns(header)
        optical_frame = optical_frame_of(header.frame_id, settings.optical_frame)
        self._camera = Header(stamp=header.stamp, frame_id=optical_frame)

    def offer(self, depth: Any) -> None:
        offset = stamp_ns(depth.header) - self._stamp_ns
        tolerance = self._settings.depth_tolerance * 1e9
        # After a depth image at or just past the colour's stamp, no nearer one will come.
        self._is_final |= -_SAME_INSTANT_NS < offset < tolerance + JUMP_NS
        best = abs(stamp_ns(self.image.header) - self._stamp_ns) if self.image else tolerance
        if abs(offset) <= best:
            self.image, self._depth = depth, None

    @property
    def has_depth(self) -> bool:
        return self.image is not None

    @property
    def expects_depth(self) -> bool:
        return self.has_depth or self._source.expected

    def depth(self, wait: bool) -> DepthView | None:
        """None, with the cause reported, if it is unusable or comes too late."""
        source = self._source

        def is_settled() -> bool:
            return not source.expected or (self._is_final and source.info is not None)

        if wait:
            with source.changed:
                source.changed.wait_for(
                    is_settled, self._since + MAX_WAIT_SECONDS - time.monotonic()
                )
        status = "in use"
        try:
            self._depth = view = self._depth or self._view()
        except InputError as error:
            view, status = None, f"no 3D: {error}"
            if self.expects_depth:  # Having no depth camera is no fault.
                source.health.warn("depth", status)
        source.health.depth = source.health.depth if self._is_given else status
        frame_id, optical = self._header.frame_id, self._camera.frame_id
        if view and optical != frame_id and not self._settings.optical_frame:
            source.health.warn(
                "optical",
                f"the image's frame {frame_id[:80]!r} may not be an optical frame (z forward, y "
                f"down), so 3D results are in {optical[:88]!r}; publish that frame, or name the "
                "optical one in optical_frame",
            )
        return view

    def pose(self, target_frame: str, wait: bool) -> Transform | None:
        """Without waiting, the latest pose stands in for one that has not come."""
        transforms = self._source.transforms
        if not wait:
            return transforms.estimate(target_frame, self._camera)
        try:
            deadline = self._since + self._settings.transform_timeout
            return transforms.wait_for(target_frame, self._camera, deadline)
        except InputError as error:
            self._source.health.warn("transform", f"no 3D: {error}")
            return None

    def first_known(self, frames: Sequence[str]) -> tuple[str, Transform] | None:
        poses = ((name, self.pose(name, wait=False)) for name in frames)
        return next(((name, pose) for name, pose in poses if pose), None)

    def _view(self) -> DepthView:
        depth, info = self.image, self._source.info
        if depth is None:
            raise InputError(self._why_no_depth())
        if info is None:
            raise InputError("no camera_info has arrived; set camera_info_topic")
        return Rig.of(self._settings).depth_view(self._header, self._size, depth, info)

    def _why_no_depth(self) -> str:
        if not self._source.expected:
            return "nobody publishes depth; set depth_topic"
        if not (history := self._source.history.copy()):
            return "no depth image has arrived, though it has a publisher"
        gap = min(abs(stamp_ns(one.header) - self._stamp_ns) for one in history) / 1e9
        return (
            f"the nearest depth stamp is {gap:.3f} s from the image's; "
            "synchronise the cameras, or raise depth_tolerance"
        )
