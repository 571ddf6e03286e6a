"""SigLIP 2's embeddings of crops and names. It makes other mistakes than the detector does."""

import logging
from collections.abc import Sequence
from functools import cached_property, lru_cache

import cv2
import numpy as np
import torch

from yoro_ros.answer import Box
from yoro_ros.engines.backends.base import Engine
from yoro_ros.engines.backends.cuda import BUILDS
from yoro_ros.engines.dispatcher import Dispatcher
from yoro_ros.engines.engines import Engines
from yoro_ros.engines.preprocess import resize_to
from yoro_ros.engines.runners import Runner
from yoro_ros.engines.text import EAGER_MODULES
from yoro_ros.errors import YoroError
from yoro_ros.image.crop import Crop
from yoro_ros.image.images import Pixels, size_of
from yoro_ros.model.open import siglip

log = logging.getLogger(__name__)

_SMALLEST_CROP = 0.02  # Of the image's shorter side.
_LARGEST_CROP = 2048  # Pixels. A longer one is thinned first, or its square would fill the memory.


class SecondOpinion:
    """It downloads and loads nothing until it is used."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._embed_name = lru_cache(maxsize=1024)(self._embed_new_name)

    @cached_property
    def is_available(self) -> bool:
        """For those who can do without it. It is downloaded and loaded at the first asking."""
        try:
            self.warm_up()
        except (YoroError, torch.cuda.OutOfMemoryError) as error:
            log.warning("Going on without the second model, and so less accurately: %s", error)
            return False
        return True

    def warm_up(self) -> None:
        # The engine first: loading it takes a gigabyte for a moment.
        self.embed_crop(np.zeros((1, 1, 3), np.uint8), (0, 0, 1, 1))
        self.embed_names(["cup"])

    def embed_names(self, names: Sequence[str]) -> np.ndarray:
        """Unit vectors [N, 768]."""
        return np.array([self._embed_name(name) for name in names])

    def embed_crop(self, rgb: Pixels, box: Box | np.ndarray, margin: float = 1.15) -> np.ndarray:
        """A unit vector [768], of a window whose sides are `margin` times the box's."""
        square = _padded_to_square(Crop.around(box, size_of(rgb), margin, _SMALLEST_CROP).of(rgb))
        pixels = torch.from_numpy(resize_to(square, (siglip.SIDE, siglip.SIDE), "area"))[None]

        def embed(runner: Runner) -> np.ndarray:
            return np.array(_crop_engine(runner.engines)(pixels)[0][0].float().cpu().numpy())

        self._dispatcher.build(_crop_engine)
        embedding = self._dispatcher.run(embed)
        return np.asarray(embedding / np.linalg.norm(embedding))

    @cached_property
    def _text(self) -> siglip.TextEmbedder:
        with BUILDS.running():
            return siglip.TextEmbedder(self._dispatcher.device)

    def _embed_new_name(self, name: str) -> np.ndarray:
        text = self._text
        with EAGER_MODULES:
            return np.asarray(text([f"a photo of a {name}."])[0].cpu())


def _crop_engine(engines: Engines) -> Engine:
    return engines.helper(
        "siglip", lambda: engines.tower_job("crops", siglip.load_crop_tower(), siglip.SIDE)
    )


def _padded_to_square(rgb: Pixels) -> Pixels:
    stride = 1 + max(rgb.shape) // _LARGEST_CROP
    rgb = np.ascontiguousarray(rgb[::stride, ::stride])
    height, width = rgb.shape[:2]
    rows, columns = max(width - height, 0), max(height - width, 0)
    margins = (rows // 2, rows - rows // 2, columns // 2, columns - columns // 2)
    return cv2.copyMakeBorder(rgb, *margins, cv2.BORDER_CONSTANT, value=(127, 127, 127))
