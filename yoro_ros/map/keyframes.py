"""Which of a camera's frames add something to the map."""

import numpy as np

from yoro_ros.geometry.transform import Transform
from yoro_ros.image.change import differs, thumbnail_of
from yoro_ros.image.images import Pixels

_STEP, _TURN = 0.2, np.radians(12)  # Metres and radians that make a new viewpoint.
_STILL = 0.1  # Of those. Beyond it, the picture changes although the scene does not.
# Seconds to the next view: of a change, or of a thing that was missed; on the move; and at rest.
_SOON, _LATER, _AT_REST = 0.5, 2.0, 10.0


class Keyframes:
    def __init__(self) -> None:
        self.is_unsettled = False
        """The last view missed something that should be there."""
        self._last: tuple[float, Transform, np.ndarray] | None = None

    def wants(self, rgb: Pixels, stamp: float, pose: Transform) -> bool:
        if self._last is None:
            return True
        last_stamp, last, thumbnail = self._last
        turn = np.arccos(np.clip((np.trace(last.rotation.T @ pose.rotation) - 1) / 2, -1, 1))
        motion = max(np.linalg.norm(pose.translation - last.translation) / _STEP, turn / _TURN)
        seconds = stamp - last_stamp
        if motion >= 1 or not 0 <= seconds < _AT_REST:
            return True
        if 0 < seconds < (_LATER if motion > _STILL else _SOON):
            return False
        return differs(thumbnail_of(rgb), thumbnail) or self.is_unsettled and seconds > 0

    def note(self, rgb: Pixels, stamp: float, pose: Transform) -> None:
        """That this frame is looked at."""
        self._last = (stamp, pose, thumbnail_of(rgb))
