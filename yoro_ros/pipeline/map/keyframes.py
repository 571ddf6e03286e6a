"""Which of a camera's frames add something to the map."""

import numpy as np

from yoro_ros.pipeline.flow import differs
from yoro_ros.pipeline.frame import Frame
from yoro_ros.scene.transform import Transform

_STEP, _TURN = 0.2, np.radians(12)  # Metres and radians that make a new viewpoint.
_STILL = 0.1  # Of those. Beyond it, the picture changes although the scene does not.
# Seconds to the next view: of a change, or of a thing that was missed; on the move; and at rest.
_SOON, _LATER, _AT_REST = 0.5, 2.0, 10.0


class Keyframes:
    def __init__(self) -> None:
        self.is_unsettled = False
        """The last view missed something that should be there."""
        self._last: tuple[int, Transform, np.ndarray] | None = None

    def wants(self, frame: Frame, pose: Transform) -> bool:
        if self._last is None:
            return True
        stamp_ns, last, thumbnail = self._last
        turn = np.arccos(np.clip((np.trace(last.rotation.T @ pose.rotation) - 1) / 2, -1, 1))
        motion = max(np.linalg.norm(pose.translation - last.translation) / _STEP, turn / _TURN)
        seconds = (frame.stamp_ns - stamp_ns) / 1e9
        if motion >= 1 or not 0 <= seconds < _AT_REST:
            return True
        if 0 < seconds < (_LATER if motion > _STILL else _SOON):
            return False
        return differs(frame.picture.thumbnail, thumbnail) or self.is_unsettled and seconds > 0

    def note(self, frame: Frame, pose: Transform) -> None:
        """That this frame is looked at."""
        self._last = (frame.stamp_ns, pose, frame.picture.thumbnail)
