"""Which pass the model runs next for the stream: a cheap one, a full one, a close-up, or none."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from yoro_ros.answer import Box, Detection
from yoro_ros.grounding.closer import SURE, close_up_of
from yoro_ros.image.change import differs
from yoro_ros.pipeline.frame import Frame
from yoro_ros.pipeline.request import Standing
from yoro_ros.pipeline.tracks import Detail, Tracks

_KEEPING_UP = 0.8  # Of the time between frames. A look that takes less is made for every frame.
_REST = 14  # Otherwise a still scene rests the model for so many of the look's durations,
_LEAST_REST = 1.0  # within these seconds.
_LONGEST_REST = 6.0
# After a full pass, so many of its durations go to cheaper ones before the next.
_GAP_WHILE_SEARCHING = 0.3
_GAP_WHILE_HOLDING = 1.5
_GAP_WHILE_CHASING = 3.0
_LONGEST_DEFERRAL = 5.0  # Seconds for which a full pass gives way to questions.


@dataclass(frozen=True)
class Plan:
    frame: Frame
    presets: tuple[str, ...]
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

    def is_rested(self, frame: Frame) -> bool:
        rest = min(max(_REST * self.seconds, _LEAST_REST), _LONGEST_REST)
        return frame.arrived - self.arrived > rest


class Schedule:
    """It goes by the frames' times, so that it plans the same for a recording as for a camera."""

    def __init__(self) -> None:
        self._whole, self._full = _Past(), _Past()
        self._last: Plan | None = None
        self._was_due = self._unshared_at = -math.inf
        self._arrivals: deque[float] = deque(maxlen=8)
        self._cheap_seconds = math.inf

    def note_frame(self, frame: Frame) -> None:
        self._arrivals.append(frame.arrived)

    @property
    def _keeps_up(self) -> bool:
        first, *later = self._arrivals or [0.0]
        return bool(later) and self._cheap_seconds < _KEEPING_UP * (later[-1] - first) / len(later)

    def next(
        self,
        frame: Frame,
        request: Standing,
        tracks: Tracks,
        launches: Sequence[tuple[str, ...]],
        is_shared: bool = False,
    ) -> Plan | None:
        """`launches` are the passes to choose from, cheapest first.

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
        plan = self._choose(frame, is_new, request, tracks, launches, gives_way)
        if plan and period:  # From when the last was due, so that waiting for frames costs no rate.
            self._was_due = max(self._was_due + period, frame.arrived - period / 2)
        if plan and not plan.target:
            self._whole = _Past(frame.arrived, frame.picture.thumbnail, self._whole.seconds)
            self._full = self._whole if plan.detail is Detail.FULL else self._full
        self._last = plan or self._last
        return plan

    def note_look(self, plan: Plan, seconds: float) -> None:
        """How long a look took."""
        if plan.detail is not Detail.FULL:
            self._cheap_seconds = seconds
        if not plan.target:
            self._whole = replace(self._whole, seconds=seconds)
            self._full = self._whole if plan.detail is Detail.FULL else self._full

    def _choose(
        self,
        frame: Frame,
        is_new: bool,
        request: Standing,
        tracks: Tracks,
        launches: Sequence[tuple[str, ...]],
        gives_way: bool,
    ) -> Plan | None:
        cheap = Plan(frame, launches[0], Detail.CHEAP if len(launches) > 1 else Detail.ONLY)
        full = Plan(frame, launches[-1], Detail.FULL)
        if not request.follow:
            return Plan(frame, launches[0]) if is_new else None
        if not tracks.knows(request.queries):
            return cheap if is_new else None

        # A full pass is so slow that a fast object would be lost meanwhile.
        chased, small = tracks.chased(), tracks.small()
        answers = tracks.answers(query for query in request.queries if query not in chased)
        is_searching = any(not one.found and not one.problem for one in answers)
        in_doubt = any(one.every or one.found and one.score < SURE for one in answers)
        wants_full = (
            len(launches) > 1 and not gives_way and (is_searching or in_doubt or bool(small))
        )
        thumbnail = frame.picture.thumbnail

        if not differs(thumbnail, self._whole.thumbnail):
            is_full_due = self._full.is_rested(frame) or differs(thumbnail, self._full.thumbnail)
            if wants_full and is_full_due:
                return full
            is_wanted = is_new and (self._keeps_up or tracks.is_unsettled)
            return cheap if is_wanted or self._whole.is_rested(frame) else None

        gap = _GAP_WHILE_SEARCHING if is_searching else _GAP_WHILE_HOLDING
        gap = _GAP_WHILE_CHASING if chased else gap
        is_due = frame.arrived - self._full.arrived > (1 + gap) * self._full.seconds
        was_whole = self._last is not None and self._last.target is None
        if wants_full and is_due and self._last and self._last.detail is not Detail.FULL:
            return full
        if small and was_whole and len(launches) > 1:
            return Plan(frame, launches[0], target=small[0])
        return cheap
