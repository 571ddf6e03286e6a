"""A bag's tf messages, looked up as tf2 would have: along the tree, and between two stamps."""

from bisect import bisect_left, insort
from collections import defaultdict
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from yoro_ros.geometry.transform import Transform, rotation_of
from yoro_ros.sources.rig import JUMP_NS, numbers_of, stamp_ns

_LONGEST_GAP_NS = 10_000_000_000  # As far as tf2's buffer reaches.
_STAMP = attrgetter("stamp")


class _Sample(NamedTuple):
    stamp: int
    recorded: int
    """By the bag's own clock, which goes on when the robot's is reset."""
    parent: str
    numbers: np.ndarray


class RecordedTf:
    def __init__(self) -> None:
        self._parents: dict[str, dict[str, None]] = defaultdict(dict)
        self._static: dict[str, list[_Sample]] = defaultdict(list)
        self._runs: dict[str, list[list[_Sample]]] = defaultdict(list)
        """Each frame's samples by stamp, in a new list after each reset of the clock."""

    def put(self, message: Any, recorded: int, is_static: bool) -> None:
        for one in message.transforms:
            child, parent = one.child_frame_id.lstrip("/"), one.header.frame_id.lstrip("/")
            sample = _Sample(stamp_ns(one.header), recorded, parent, numbers_of(one.transform))
            if not (np.isfinite(sample.numbers).all() and sample.numbers[3:].any()):
                continue
            self._parents[child][parent], runs = None, self._runs[child]
            if is_static:
                self._static[child].append(sample)
            elif runs and sample.stamp >= runs[-1][-1].stamp - JUMP_NS:
                insort(runs[-1], sample, key=_STAMP)
            else:
                runs.append([sample])

    def ancestry(self, frame: str) -> list[str]:
        """The frame and all that are above it at any time, the farthest last."""
        line = [frame.lstrip("/")]
        for one in line:
            line += [parent for parent in self._parents[one] if parent not in line]
        return line

    def look_up(self, target: str, source: str, stamp: int, recorded: int) -> Transform | None:
        """For a message with this stamp, which the bag has at the time `recorded`."""
        ours, theirs = (self._above(one, stamp, recorded) for one in (source, target))
        return next((theirs[one].inverse.after(ours[one]) for one in ours if one in theirs), None)

    def _above(self, frame: str, stamp: int, recorded: int) -> dict[str, Transform]:
        """The frame's pose in itself, and in each frame that is above it at that moment."""
        poses = {(frame := frame.lstrip("/")): Transform(np.eye(3), np.zeros(3))}
        while (sample := self._at(frame, stamp, recorded)) and sample.parent not in poses:
            step = Transform(rotation_of(sample.numbers[3:]), sample.numbers[:3])
            poses[sample.parent], frame = step.after(poses[frame]), sample.parent
        return poses

    def _at(self, child: str, stamp: int, recorded: int) -> _Sample | None:
        if static := self._static[child]:
            return next((one for one in static[::-1] if one.recorded <= recorded), static[0])
        if not (around := [_around(run, stamp) for run in self._runs[child]]):
            return None
        # After a reset a stamp comes twice. Its own samples are those that were recorded with it.
        before, after = min(around, key=lambda two: min(abs(s.recorded - recorded) for s in two))
        if after.stamp == stamp:
            return after
        if not before.stamp < stamp < after.stamp < before.stamp + _LONGEST_GAP_NS:
            return None
        if before.parent != after.parent:
            return before
        start, end = before.numbers, after.numbers.copy()
        end[3:] *= 1 if start[3:] @ end[3:] >= 0 else -1  # The short way round.
        share = (stamp - before.stamp) / (after.stamp - before.stamp)
        return before._replace(numbers=start + share * (end - start))


def _around(run: list[_Sample], stamp: int) -> tuple[_Sample, _Sample]:
    """The samples on either side of the stamp or, beyond the run, the nearest one twice."""
    index = bisect_left(run, stamp, key=_STAMP)
    return run[max(index - 1, 0)], run[min(index, len(run) - 1)]
