"""A bag's tf messages, looked up as tf2 would: along the tree, and between two stamps."""

from bisect import bisect_left
from typing import Any

import numpy as np

from yoro_ros.geometry.transform import Transform, rotation_of

_LONGEST_GAP_NS = 10_000_000_000  # As far as tf2's buffer reaches.
_STATIC = -1


def stamp_ns(header: Any) -> int:
    return int(header.stamp.sec * 1_000_000_000 + header.stamp.nanosec)


class RecordedTf:
    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._samples: dict[str, dict[int, tuple[float, ...]]] = {}
        self._stamps: dict[str, list[int]] = {}

    def put(self, message: Any, is_static: bool) -> None:
        for one in message.transforms:
            child, step, turn = one.child_frame_id.lstrip("/"), *_parts(one.transform)
            if np.isfinite([*step, *turn]).all() and any(turn):
                self._parents[child] = one.header.frame_id.lstrip("/")
                when = _STATIC if is_static else stamp_ns(one.header)
                self._samples.setdefault(child, {})[when] = (*step, *turn)
        self._stamps.clear()

    def ancestry(self, frame: str) -> list[str]:
        """The frame, its parent, and so on to the root."""
        line = [frame.lstrip("/")]
        while (parent := self._parents.get(line[-1])) and parent not in line:
            line.append(parent)
        return line

    def look_up(self, target: str, source: str, when_ns: int) -> Transform | None:
        up, down = self.ancestry(source), self.ancestry(target)
        if (common := next((one for one in up if one in down), None)) is None:
            return None
        ours, theirs = (self._along(one[: one.index(common)], when_ns) for one in (up, down))
        return ours and theirs and theirs.inverse.after(ours)

    def _along(self, children: list[str], when_ns: int) -> Transform | None:
        whole = Transform(np.eye(3), np.zeros(3))
        for child in children:
            if (values := self._at(child, when_ns)) is None:
                return None
            whole = Transform(rotation_of(values[3:]), values[:3]).after(whole)
        return whole

    def _at(self, child: str, when_ns: int) -> np.ndarray | None:
        samples = self._samples[child]
        if exact := samples.get(_STATIC) or samples.get(when_ns):
            return np.array(exact)
        stamps = self._stamps[child] = self._stamps.get(child) or sorted(samples)
        if not 0 < (index := bisect_left(stamps, when_ns)) < len(stamps):
            return None
        start, end = stamps[index - 1 : index + 1]
        before, after = np.array(samples[start]), np.array(samples[end])
        after[3:] *= 1 if before[3:] @ after[3:] >= 0 else -1  # The short way round.
        share = (when_ns - start) / (end - start)
        return before + share * (after - before) if end - start < _LONGEST_GAP_NS else None


def _parts(transform: Any) -> tuple[tuple[float, ...], tuple[float, ...]]:
    step, turn = transform.translation, transform.rotation
    return (step.x, step.y, step.z), (turn.x, turn.y, turn.z, turn.w)
