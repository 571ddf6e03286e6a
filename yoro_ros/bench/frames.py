"""Real pictures, cut into frames of which no two are alike."""

from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path

import cv2
import numpy as np

from yoro_ros.errors import YoroError
from yoro_ros.image.images import Pixels, check_size
from yoro_ros.model.stem import Size
from yoro_ros.sources import Window, open_source

_MOST_PICTURES = 16
_PLAY = 48  # Pixels by which a frame moves about in its picture.


def load_pictures(paths: Sequence[Path]) -> list[Pixels]:
    """The first few images among these files and folders, or else scikit-image's photographs."""
    if not paths:
        try:
            from skimage import data
        except ImportError as error:
            raise YoroError("name some photographs with --images, as files or a folder") from error
        return [data.coffee(), data.astronaut(), data.chelsea()]
    frames = chain.from_iterable(open_source(path, Window()).frames for path in paths)
    return [frame.load() for frame in islice(frames, _MOST_PICTURES)]


class PannedPhotographs:
    """Pans across the pictures in turn, so that no result could be reused."""

    def __init__(self, pictures: Sequence[Pixels], size: Size) -> None:
        check_size(size)
        self._size, self._count = size, 0
        self._pictures = [cv2.resize(one, (size[0] + _PLAY, size[1] + _PLAY)) for one in pictures]

    def next_frame(self) -> Pixels:
        step, index = divmod(self._count, len(self._pictures))
        top, left = divmod(step % _PLAY**2, _PLAY)
        self._count += 1
        width, height = self._size
        return np.ascontiguousarray(self._pictures[index][top : top + height, left : left + width])
