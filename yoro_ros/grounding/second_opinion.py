"""SigLIP 2's embeddings of crops and names. It makes other mistakes than the detector does."""

import logging
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache

import cv2
import numpy as np
import torch
from torch import nn

from yoro_ros.answer import Box
from yoro_ros.engines.backends.base import Engine
from yoro_ros.engines.dispatcher import Dispatcher, trim_heap
from yoro_ros.engines.engines import Engines
from yoro_ros.engines.job import Job
from yoro_ros.engines.preprocess import resize_to
from yoro_ros.engines.references import cached_reference
from yoro_ros.engines.runners import Runner
from yoro_ros.engines.stages import feature_error
from yoro_ros.errors import YoroError
from yoro_ros.grounding.passes import Passes
from yoro_ros.image.crop import Crop
from yoro_ros.image.images import Pixels, size_of
from yoro_ros.model.hub import weights_stamp
from yoro_ros.model.open import siglip

log = logging.getLogger(__name__)

LOGITS_A_COSINE = 70.0
"""How many of the detector's logits a unit of this model's cosine is worth."""

_PROMPT = "a photo of a {}."
_EXAMPLE = _PROMPT.format("small red cup on a wooden kitchen table")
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
        """Other threads' passes go on meanwhile."""
        self._tokens(_EXAMPLE)  # First, as loading the tokenizer takes 400 MB for a moment.
        for tower in (self._text_engine, self._crop_engine):
            self._dispatcher.build(tower)
            trim_heap()

    def embed_names(self, names: Sequence[str]) -> np.ndarray:
        """Unit vectors [N, 768]."""
        return np.array([self._embed_name(name) for name in names])

    def name_passes(self, names: Sequence[str]) -> Passes[np.ndarray]:
        """`embed_names`, where each new name is a pass."""
        for name in names:
            encoded = self._embed_name.cache_info().misses
            self._embed_name(name)
            if self._embed_name.cache_info().misses > encoded:
                yield
        return self.embed_names(names)

    def embed_crop(self, rgb: Pixels, box: Box | np.ndarray, margin: float = 1.15) -> np.ndarray:
        """A unit vector [768], of a window whose sides are `margin` times the box's."""
        square = _padded_to_square(Crop.around(box, size_of(rgb), margin, _SMALLEST_CROP).of(rgb))
        pixels = torch.from_numpy(resize_to(square, (siglip.SIDE, siglip.SIDE), "area"))[None]
        return self._embedded(self._crop_engine, pixels)

    def _embed_new_name(self, name: str) -> np.ndarray:
        return self._embedded(self._text_engine, self._tokens(_PROMPT.format(name)))

    def _embedded(self, tower: Callable[[Engines], Engine], inputs: torch.Tensor) -> np.ndarray:
        def embed(runner: Runner) -> np.ndarray:
            return np.array(tower(runner.engines)(inputs)[0][0].float().cpu().numpy())

        self._dispatcher.build(tower)  # It is there already, unless the back end has changed.
        embedding = self._dispatcher.run(embed)
        return np.asarray(embedding / np.linalg.norm(embedding))

    @cached_property
    def _tokens(self) -> siglip.Tokens:
        tokens = siglip.Tokens()
        trim_heap()
        return tokens

    def _crop_engine(self, engines: Engines) -> Engine:
        def job() -> Job:
            tower = _Unread(siglip.load_crop_tower)
            return tower.restored_by(engines.tower_job("crops", tower, siglip.SIDE))

        return engines.helper("siglip", job)

    def _text_engine(self, engines: Engines) -> Engine:
        def job() -> Job:
            tower, example = _Unread(siglip.load_text_tower), self._tokens(_EXAMPLE)
            return tower.restored_by(Job("names", tower, (example,), feature_error))

        return engines.helper("siglip-text", job)


class _Unread(nn.Sequential):
    """A tower whose 400 MB of weights are not read if its engine is in the cache."""

    def __init__(self, load: Callable[[], nn.Module]) -> None:
        super().__init__()
        self._load = load

    def restored_by(self, job: Job) -> Job:
        job.restore = self._restore
        job.reference = cached_reference(job, weights_stamp(siglip.SOURCE))
        return job

    def _restore(self) -> None:
        if not len(self):
            self.append(self._load())


def _padded_to_square(rgb: Pixels) -> Pixels:
    stride = 1 + max(rgb.shape) // _LARGEST_CROP
    rgb = np.ascontiguousarray(rgb[::stride, ::stride])
    height, width = rgb.shape[:2]
    rows, columns = max(width - height, 0), max(height - width, 0)
    margins = (rows // 2, rows - rows // 2, columns // 2, columns - columns // 2)
    return cv2.copyMakeBorder(rgb, *margins, cv2.BORDER_CONSTANT, value=(127, 127, 127))
