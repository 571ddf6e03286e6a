"""Timing contenders in turn, so that whatever else the machine does falls on all alike."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

STAGES = ("decode", "resize", "upload", "stem", "encoder", "read-back", "publish")
WHOLE = "whole"

_TURN_SECONDS = 0.5
_MOST_IN_A_TURN = 100

Seconds = dict[str, float]
"""One frame's time in each stage that it has, and under `WHOLE`."""


class Stopwatch:
    def __init__(self) -> None:
        self._seconds: Seconds = defaultdict(float)
        self._started = self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        """Count the time since the last lap to `stage`."""
        now = time.perf_counter()
        self._seconds[stage] += now - self._last
        self._last = now

    def stop(self) -> Seconds:
        return {**self._seconds, WHOLE: time.perf_counter() - self._started}


@dataclass(frozen=True)
class Spread:
    median_ms: float
    p99_ms: float


def _turn(frame: Callable[[], Seconds]) -> list[Seconds]:
    """Frames for half a second, as a camera would send them, and at least one."""
    deadline = time.perf_counter() + _TURN_SECONDS
    frames = [frame()]
    while time.perf_counter() < deadline and len(frames) <= _MOST_IN_A_TURN:
        frames.append(frame())
    # The first met the last contender's caches, and its threads still spinning.
    return frames[1:] or frames


def interleave(contenders: Sequence[Callable[[], Seconds]], rounds: int) -> list[list[Seconds]]:
    """Each contender's frames. A contender runs one new frame, and returns its times."""
    for frame in contenders:
        frame()
    timed: list[list[Seconds]] = [[] for _ in contenders]
    for _ in tqdm(range(rounds), "Timing", unit="round", disable=None, leave=False):
        for frames, frame in zip(timed, contenders, strict=True):
            frames += _turn(frame)
    return timed


def summarise(frames: Sequence[Seconds]) -> dict[str, Spread]:
    ms = {stage: [1000 * frame[stage] for frame in frames] for stage in frames[0]}
    return {stage: Spread(*np.percentile(ms[stage], [50, 99]).tolist()) for stage in ms}
