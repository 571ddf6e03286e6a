"""Which pass the model runs next for the stream: a cheap one, a full one, a close-up, or none."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from yoro_ros.answer import Box, Detection
from yoro_ros.grounding.closer import SURE, close_up_of
from yoro_ros.image.change import differs
from yoro_ros.pipeline.frame import Frame
from yoro_ros.pipeline.request import Standing
from yoro_ros.pipeline.tracks import Detail, Tracks

_REST, _LEAST_REST, _LONGEST_REST = 14, 1.0, 6.0  # In the last look's durations, and in seconds.
# After a full pass, so many of its durations go to cheaper ones before the next.
_GAP_WHILE_SEARCHING, _GAP_WHILE_HOLDING, _GAP_WHILE_CHASING = 0.3, 1.5, 3.0
_LONGEST_DEFERRAL = 5.0  # Seconds for which a full pass gives way to questions.


@dataclass(frozen=True)
class Look:
    frame: Frame
    preset: str
    detail: Detail = Detail.ONLY
    target: Detection | None = None
    """For a close-up: the tracked object that it is of."""

    @property
    def region(self) -> Box | None:
        return close_up_of(self.target.box, self.frame.size).window if self.target else None


@dataclass(frozen=True)
class _Past:
    """A look at the whole image."""

    arrived: float = -math.inf
    thumbnail: np.ndarray | None = None
    seconds: float = 0.0


class Schedule:
    """It goes by the frames' times, so that it plans the same for a recording as for a camera."""

    def __init__(self) -> None:
        self._whole, self._full = _Past(), _Past()
        self._last: Look | None = None
        self._was_due = self._unshared_at = -math.inf

    def next(
        self,
        frame: Frame,
        request: Standing,
        tracks: Tracks,
        presets: Sequence[str],
        is_shared: bool = False,
    ) -> Look | None:
        """`presets` are the passes to choose from, cheapest first.

        While the model `is_shared` with a question, a full pass waits, but not for all of a search.
        """
        is_new = not self._last or frame is not self._last.frame
        period = 1 / request.max_rate if request.max_rate and is_new else 0.0
        if period and frame.arrived < self._was_due + period:
            return None
        if not (is_shared and self._last):
            self._unshared_at = frame.arrived
        deferred = frame.arrived - max(self._unshared_at, self._full.arrived)
        gives_way = is_shared and deferred < _LONGEST_DEFERRAL
        look = self._choose(frame, is_new, request, tracks, presets, gives_way)
        if look and period:  # From when the last was due, so that waiting for frames costs no rate.
            self._was_due = max(self._was_due + period, frame.arrived - period / 2)
        if look and not look.target:
            self._whole = _Past(frame.arrived, frame.picture.thumbnail, self._whole.seconds)
            self._full = self._whole if look.detail is Detail.FULL else self._full
        self._last = look or self._last
        return look

    def note(self, look: Look, seconds: float) -> None:
        """How long a look took."""
        if not look.target:
            self._whole = replace(self._whole, seconds=seconds)
            self._full = self._whole if look.detail is Detail.FULL else self._full

    def _choose(
        self,
        frame: Frame,
        is_new: bool,
        request: Standing,
        tracks: Tracks,
        presets: Sequence[str],
        gives_way: bool,
    ) -> Look | None:
        cheap = Look(frame, presets[0], Detail.CHEAP if len(presets) > 1 else Detail.ONLY)
        full = Look(frame, presets[-1], Detail.FULL)
        if not request.follow:
            return Look(frame, presets[0]) if is_new else None
        if not tracks.knows(request.queries):
            return cheap if is_new else None

        # A full pass is so slow that a fast object would be lost meanwhile.
        chased, small = tracks.chased(), tracks.small()
        answers = tracks.answers(query for query in request.queries if query not in chased)
        is_searching = any(not one.found and not one.problem for one in answers)
        in_doubt = any(one.every or one.found and one.score < SURE for one in answers)
        wants_full = (
            len(presets) > 1 and not gives_way and (is_searching or in_doubt or bool(small))
        )
        thumbnail = frame.picture.thumbnail

        if not differs(thumbnail, self._whole.thumbnail):
            rest = min(max(_REST * self._whole.seconds, _LEAST_REST), _LONGEST_REST)
            is_rested = frame.arrived - self._whole.arrived > rest
            if wants_full and (is_rested or differs(thumbnail, self._full.thumbnail)):
                return full
            return cheap if is_rested or (is_new and tracks.is_unsettled) else None

        gap = _GAP_WHILE_SEARCHING if is_searching else _GAP_WHILE_HOLDING
        gap = _GAP_WHILE_CHASING if chased else gap
        is_due = frame.arrived - self._full.arrived > (1 + gap) * self._full.seconds
        was_whole = self._last is not None and self._last.target is None
        if wants_full and is_due and self._last and self._last.detail is not Detail.FULL:
            return full
        if small and was_whole and len(presets) > 1:
            return Look(frame, presets[0], target=small[0])
        return cheap
