"""Which of a camera's frames add something to the map, and which poses cannot be trusted."""

import time

import numpy as np

from yoro_ros.image.change import differs, sharpness, thumbnail_of
from yoro_ros.image.images import Pixels
from yoro_ros.map.view import View

AT_REST = 10.0
"""Seconds to the next view, when nothing moves or changes."""

_STEP, _TURN = 0.2, np.radians(12)  # Metres and radians that make a new viewpoint.
_OVERDUE = 1.75  # Of those. Until then, a frame that is sharp is waited for.
_CLEAR = 0.6  # The clarity of a sharp frame.
_FADING = 0.99  # Of the sharpest so far, at each frame that is measured.
_STILL = 0.1  # Of those. Beyond it, the picture changes although the scene does not.
_SOON = 0.5  # Seconds to the next view of a change, or of a thing that was missed,
_LATER = 2.0  # and on the move.
_FASTEST = 3.0  # Metres a second at which a camera travels,
_JOLT = 0.3  # and metres that it may jump besides.
_REBOOT = 5.0  # Seconds without frames, after which odometry may have started again,
_AT_ORIGIN = 1.0  # which leaves the camera within so many metres of its origin.
_PLUNGE = 0.5  # Metres up or down between two frames, which the next one must confirm.


class Keyframes:
    def __init__(self) -> None:
        self.is_unsettled = False
        """The last view missed something that should be there."""
        self.has_jumped = False
        """Odometry or the clock has started again since the last view was stored."""
        self._last: tuple[View, np.ndarray, float] | None = None
        self._offered: View | None = None
        self._is_plunging, self._sharpest = False, 0.0

    def wants(self, rgb: Pixels, view: View) -> bool:
        before, self._offered = self._offered or view, view
        self.has_jumped |= _is_jump(before, view)
        if self._last is None:
            return True
        (last, thumbnail, noted), pose = self._last, view.pose
        self._is_plunging = not self._is_plunging and _is_plunge(last, view)
        if self._is_plunging:
            return False
        turn = np.arccos(np.clip((np.trace(last.pose.rotation.T @ pose.rotation) - 1) / 2, -1, 1))
        motion = max(np.linalg.norm(pose.translation - last.pose.translation) / _STEP, turn / _TURN)
        seconds = view.stamp - last.stamp
        is_due = seconds > 0 and time.monotonic() - noted > AT_REST  # A simulator may run slowly.
        if motion >= _OVERDUE or is_due or not 0 <= seconds < AT_REST:
            return True
        if motion >= 1:
            return self.clarity(rgb) > _CLEAR
        if 0 < seconds < (_LATER if motion > _STILL else _SOON):
            return False
        return differs(thumbnail_of(rgb), thumbnail) or self.is_unsettled and seconds > 0

    def clarity(self, rgb: Pixels) -> float:
        """Up to 1, for a frame that is as sharp as this camera's have lately been."""
        own = sharpness(rgb)
        self._sharpest = max(own, _FADING * self._sharpest)
        return (own / self._sharpest) ** 2

    def note(self, rgb: Pixels, view: View) -> None:
        """That this frame is looked at."""
        self._last = (view, thumbnail_of(rgb), time.monotonic())


def _is_jump(before: View, view: View) -> bool:
    """Odometry is continuous, so only a restart of it can do this."""
    if (before.odometry is None) != (view.odometry is None):
        return False
    start, end = ((one.odometry or one.pose).translation for one in (before, view))
    step, seconds = np.linalg.norm(end - start), view.stamp - before.stamp
    has_rebooted = seconds > _REBOOT and np.linalg.norm(end[:2]) < _AT_ORIGIN < step
    return bool(has_rebooted or step > _JOLT + _FASTEST * seconds)


def _is_plunge(last: View, view: View) -> bool:
    """The camera's height has leapt, and that of all that it sees with it: the pose is at fault."""
    rise = view.pose.translation[2] - last.pose.translation[2]
    return bool(abs(rise) > _PLUNGE and abs(view.lowest() - last.lowest() - rise) < _PLUNGE / 2)
