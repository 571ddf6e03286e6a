"""What every source gives, and frames from a video or a webcam."""

import itertools
import logging
import math
import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import monotonic
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from yoro_ros.errors import InputError, YoroError
from yoro_ros.image.images import Pixels

BAG_FILE = re.compile(r"[^.].*\.(mcap|db3)(\.zstd)?", re.IGNORECASE)
log = logging.getLogger(__name__)


class SourceFrame(NamedTuple):
    name: str  # the same in every run
    load: Callable[[], Pixels]  # raises InputError; safe to call from another thread
    path: Path | None = None  # where it is a file already
    time: float | None = None  # seconds from the beginning of a recording


def unreadable(name: str, error: InputError, time: float | None = None) -> SourceFrame:
    def load() -> Pixels:
        raise error

    return SourceFrame(name, load, time=time)


def readable(frames: Iterable[SourceFrame]) -> Iterator[tuple[SourceFrame, Pixels]]:
    count = 0
    for frame in frames:
        try:
            rgb = frame.load()
        except InputError as error:
            log.warning("Skipped %s: %s", frame.name, error)
            continue
        count += 1
        yield frame, rgb
    if not count:
        raise YoroError("no frame could be read; check the source, --start and --end")


class Source(NamedTuple):
    frames: Iterable[SourceFrame]
    total: int | None  # roughly, for the progress bar
    rate: float | None = None  # frames a second, before any are left out


@dataclass(frozen=True)
class Window:
    """Which moments of a recording to take, in seconds from its beginning."""

    every: float = 0.5
    start: float = 0.0
    end: float = math.inf

    def count(self, duration: float, frames: int) -> int:
        span = max(0.0, min(duration, self.end) - self.start)
        inside = math.ceil(frames * span / duration) if duration > 0 else frames
        return min(inside, math.ceil(span / self.every)) if self.every else inside

    def sampler(self) -> Callable[[float], bool]:
        """Call it with each frame's time, in order; it says whether to take that frame."""
        due = self.start

        def take(time: float) -> bool:
            nonlocal due
            if time < due - 1e-6:
                return False
            if self.every:
                due += self.every * (1 + (time - due + 1e-6) // self.every)
            return True

        return take


def open_video(path: Path, window: Window) -> Source:
    video = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    if not video.isOpened():
        raise YoroError(f"cannot read {path} as a video; give images, a video or a ROS bag")
    video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # Not every OpenCV turns a phone's video upright.
    rate, total = video.get(cv2.CAP_PROP_FPS) or 30, int(video.get(cv2.CAP_PROP_FRAME_COUNT))

    def frames() -> Iterator[SourceFrame]:
        take, index = window.sampler(), 0
        try:
            while video.grab():
                time = video.get(cv2.CAP_PROP_POS_MSEC) / 1000 or index / rate
                if time >= window.end:
                    return
                if take(time) and (bgr := video.retrieve()[1]) is not None:
                    yield _from_opencv(index, bgr, time)
                index += 1
            if index < 0.9 * total:
                log.warning("%s ends after %d of its %d frames", path, index, total)
        finally:
            video.release()

    return Source(frames(), window.count(total / rate, total) if total > 0 else None, rate)


def _from_opencv(index: int, bgr: np.ndarray, time: float) -> SourceFrame:
    return SourceFrame(f"{index:06}", partial(cv2.cvtColor, bgr, cv2.COLOR_BGR2RGB), time=time)


def webcam_number(path: Path) -> int | None:
    """Of "0" or "/dev/video0", unless a file has that name."""
    match = re.fullmatch(r"(?:/dev/video)?(\d{1,3})", str(path), re.ASCII)
    return int(match[1]) if match and not (path.is_file() or path.is_dir()) else None


def open_webcam(number: int, window: Window) -> Source:
    camera = cv2.VideoCapture(number)
    if not camera.isOpened():
        raise YoroError(f"cannot open camera {number}; check /dev/video{number}, and who uses it")

    def frames() -> Iterator[SourceFrame]:
        newest: deque[SourceFrame] = deque(maxlen=1)
        arrived, done, started = threading.Event(), threading.Event(), monotonic()

        def read() -> None:  # All the time, or a slow model would get ever older frames.
            for index in itertools.count():
                if done.is_set() or (bgr := camera.read()[1]) is None:
                    break
                newest.append(_from_opencv(index, bgr, monotonic() - started))
                arrived.set()

        reader, take = threading.Thread(target=read, daemon=True), window.sampler()
        reader.start()
        try:
            while (newest or reader.is_alive()) and monotonic() - started < window.end:
                arrived.wait(0.1)
                arrived.clear()
                if newest and take((frame := newest.pop()).time or 0):
                    yield frame
        finally:
            done.set()
            reader.join()
            camera.release()

    return Source(frames(), None, camera.get(cv2.CAP_PROP_FPS) or None)


class Duplicates:
    """Tells frames that differ too little from one kept recently."""

    _SIDE, _LEVELS, _MEMORY = 32, 16, 200

    def __init__(self, min_change: float) -> None:
        self._min_change = min_change
        self._kept: deque[NDArray[np.int16]] = deque(maxlen=self._MEMORY)

    def is_new(self, rgb: Pixels) -> bool:
        """True if at least `min_change` of the picture differs from every remembered frame."""
        if not self._min_change:
            return True
        size = (self._SIDE, self._SIDE)
        thumbnail = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA).astype(np.int16)
        for kept in reversed(self._kept):
            if (np.abs(kept - thumbnail).max(axis=2) > self._LEVELS).mean() < self._min_change:
                return False
        self._kept.append(thumbnail)
        return True
