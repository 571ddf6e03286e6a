"""Writing frames as a video or an animation."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps

from yoro_ros.errors import YoroError
from yoro_ros.files import atomic_path, move_to_free_name
from yoro_ros.image.images import Pixels, Size, size_of

log = logging.getLogger(__name__)
CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}
FILM_SUFFIXES = (*CODECS, ".gif")
_MAX_ANIMATION_PIXELS = 10**9  # A GIF is kept in memory until it is complete.
_LONGEST_HOLD = 5.0
_GIF_COMMENT = b"drawn by yoro ground"


def is_foreign_gif(path: Path) -> bool:
    """Whether it is one of the user's pictures, and no film of an earlier run."""
    if not (path.is_file() and path.suffix.lower() == ".gif"):
        return False
    with path.open("rb") as file:
        return _GIF_COMMENT not in file.read(2048)  # It follows the palette.


def check_length(path: Path, size: Size, frames: int) -> None:
    if path.suffix.lower() == ".gif" and frames * size[0] * size[1] > _MAX_ANIMATION_PIXELS:
        raise YoroError("this is too long for a GIF; name an .mp4, or use --end or --every")


@contextmanager
def film(path: Path, rate: float, overwrite: bool) -> Iterator[Callable[..., None]]:
    """Gives a function that adds a frame at its time. All are fitted to the first one's size.

    A film that is cut short is kept, but never in place of an earlier file.
    """
    with atomic_path(path, overwrite) as partial:
        reel = _Reel(partial, min(max(rate, 0.1), 120))
        try:
            yield reel.add
        except BaseException:
            if reel.close():
                kept = move_to_free_name(partial, path, "unfinished")
                log.warning("The frames drawn so far are in %s", kept)
            raise
        if not reel.close():
            raise YoroError(f"could not write {path}; check that the disk has room")


class _Reel:
    def __init__(self, path: Path, rate: float) -> None:
        self._count = 0
        self._path, self._rate = path, rate
        self._video: cv2.VideoWriter | None = None
        self._pictures: list[Image.Image] = []
        self._size: Size | None = None
        self._shown_until: float | None = None

    def add(self, rgb: Pixels, time: float | None) -> None:
        # Video codecs want even sides.
        self._size = self._size or (len(rgb[0]) + len(rgb[0]) % 2, len(rgb) + len(rgb) % 2)
        if size_of(rgb) != self._size:
            rgb = np.array(ImageOps.pad(Image.fromarray(rgb), self._size))
        # A frame stands in for those that were dropped before it, so that the film keeps its pace.
        gap = 0 if time is None or self._shown_until is None else time - self._shown_until
        repeats = max(1, round(min(gap, _LONGEST_HOLD) * self._rate))
        self._shown_until, self._count = time, self._count + repeats
        if codec := CODECS.get(self._path.suffix.lower()):
            code = cv2.VideoWriter.fourcc(*codec)
            self._video = self._video or cv2.VideoWriter(
                str(self._path.resolve()), code, self._rate, self._size
            )
            if not self._video.isOpened():
                raise YoroError(f"cannot write a {self._path.suffix} video there; try .avi or .gif")
            for _ in range(repeats):
                self._video.write(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
        else:
            check_length(self._path, self._size, self._count)
            self._pictures += [Image.fromarray(rgb).quantize()] * repeats

    def close(self) -> bool:
        """Whether there is a film. OpenCV reports no failure to write, so it is opened again."""
        if self._video:
            self._video.release()
            written = cv2.VideoCapture(str(self._path.resolve()), cv2.CAP_FFMPEG)
            return written.get(cv2.CAP_PROP_FRAME_COUNT) >= max(
                1, self._count - _LONGEST_HOLD * self._rate
            )
        if self._pictures:
            first, *rest = self._pictures
            pace: Any = {"duration": 1000 / self._rate, "loop": 0}
            first.save(self._path, save_all=True, append_images=rest, comment=_GIF_COMMENT, **pace)
        return bool(self._pictures)
