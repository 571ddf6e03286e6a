"""`Frame`: one picture from a camera, and what was measured with it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from yoro_ros.geometry.depth import DepthView
from yoro_ros.geometry.transform import Transform
from yoro_ros.image.images import Pixels, Size, size_of
from yoro_ros.pipeline.flow import Picture

_DEPTH_PATIENCE = 0.4  # Seconds for which a look that wants depth waits for a frame that has it.
_MOST_KEPT = 16


class Geometry:
    """A frame's depth, calibration and pose. A live camera's come a moment after its pixels."""

    def __init__(self, depth: DepthView | None = None, pose: Transform | None = None) -> None:
        self._depth, self._pose = depth, pose

    @property
    def has_depth(self) -> bool:
        """By now."""
        return self._depth is not None

    @property
    def expects_depth(self) -> bool:
        """Whether its camera measures depth at all."""
        return self.has_depth

    def depth(self, wait: bool) -> DepthView | None:
        return self._depth

    def pose(self, target_frame: str, wait: bool) -> Transform | None:
        """From the camera's optical frame to the target frame."""
        return self._pose

    def first_known(self, frames: Sequence[str]) -> tuple[str, Transform] | None:
        """The first of these other frames that the robot has, and the pose in it."""
        return None


@dataclass(frozen=True, eq=False)
class Frame:
    rgb: Pixels
    arrived: float
    """Seconds on the steady clock, or into a recording."""
    stamp_ns: int = 0
    frame_id: str = ""
    clock_ns: int | None = None
    """The robot's clock on its arrival, if that is the clock of its stamp."""
    geometry: Geometry = Geometry()

    @property
    def size(self) -> Size:
        return size_of(self.rgb)

    @cached_property
    def picture(self) -> Picture:
        return Picture.of(self.rgb)


class RecentFrames:
    """A camera's newest frame, and a few before it in case only those have depth."""

    def __init__(self) -> None:
        self._frames: tuple[Frame, ...] = ()

    def put(self, frame: Frame) -> None:
        kept = self._frames[1 - _MOST_KEPT :] if frame.geometry.expects_depth else ()
        self._frames = (*kept, frame)

    def clear(self) -> None:
        self._frames = ()

    def newest(
        self, accepts: Callable[[Frame], bool], wants_depth: Callable[[], bool] = lambda: False
    ) -> Frame | None:
        """None if no frame is acceptable, or while one with depth may still come."""
        if not (frames := [frame for frame in self._frames if accepts(frame)]):
            return None
        if frames[-1].geometry.expects_depth and wants_depth():
            if with_depth := [frame for frame in frames if frame.geometry.has_depth]:
                return with_depth[-1]
            is_early = time.monotonic() - frames[0].arrived < _DEPTH_PATIENCE
            return None if is_early and len(frames) < _MOST_KEPT else frames[-1]
        return frames[-1]
