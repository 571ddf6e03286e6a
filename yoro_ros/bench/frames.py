"""Real pictures, cut into frames of which no two are alike."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import cv2
import numpy as np

from yoro_ros.errors import YoroError
from yoro_ros.image.images import Pixels, check_size, read_image
from yoro_ros.model.stem import Size

_MOST_PICTURES = 16
_IMAGES = {".jpg", ".jpeg", ".png", ".webp", ".bmp"}
_PLAY = 48  # Pixels by which a frame moves about in its picture.


def _pictures_in(path: Path) -> Iterator[Pixels]:
    if path.is_dir():
        files = sorted(one for one in path.iterdir() if one.suffix.lower() in _IMAGES)
        yield from (read_image(file) for file in files if not file.name.startswith("."))
    else:
        yield read_image(path)


def load_pictures(paths: Sequence[Path]) -> list[Pixels]:
    """The first few images among these files and folders, or else scikit-image's photographs."""
    if not paths:
        try:
            from skimage import data
        except ImportError as error:
            raise YoroError("name some photographs with --images, as files or a folder") from error
        return [data.coffee(), data.astronaut(), data.chelsea()]
    pictures = list(islice(chain.from_iterable(map(_pictures_in, paths)), _MOST_PICTURES))
    if not pictures:
        raise YoroError(f"{paths[0]} holds no JPEG or PNG images")
    return pictures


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
