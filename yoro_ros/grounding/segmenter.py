"""Masks from boxes, by SAM 2.1: one pass for an image, and a light one for each box."""

import zlib
from collections.abc import Sequence
from functools import cache, partial

import cv2
import numpy as np
import torch

from yoro_ros.answer import Box
from yoro_ros.engines.backends.base import Engine
from yoro_ros.engines.dispatcher import Dispatcher
from yoro_ros.engines.engines import Engines
from yoro_ros.engines.job import Job
from yoro_ros.engines.preprocess import resize_to
from yoro_ros.engines.runners import Runner
from yoro_ros.engines.stages import feature_error
from yoro_ros.errors import InputError
from yoro_ros.geometry.boxes import checked_boxes, pixel_window
from yoro_ros.grounding.passes import Passes
from yoro_ros.image.images import Pixels, Size, size_of
from yoro_ros.model import sam
from yoro_ros.model.stem import Tensors

MAX_MASK_PIXELS = 2**30
"""In all the masks of one call: 500 at 1080p."""

_BOXES_A_TURN = 4
_MARGIN = 0.1  # Of a box's sides: so far may its mask reach beyond it.
_EXAMPLE_BOX = ((0.54, 0.67), (0.99, 1.0))  # The helmet in the example photograph.


class Segmenter:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._last: tuple[object, Tensors] = (None, ())

    def warm_up(self) -> None:
        self._dispatcher.build(_engines)

    def __call__(self, rgb: Pixels, boxes: Sequence[Box]) -> Passes[list[np.ndarray]]:
        size = size_of(rgb)
        if not (checked := checked_boxes(boxes, size)):
            return []
        if len(checked) * size[0] * size[1] > MAX_MASK_PIXELS:
            raise InputError(f"{len(checked):,} masks of this image are too many; ask for fewer")
        self.warm_up()
        features, masks = self._features(resize_to(rgb, (sam.SIDE, sam.SIDE), "area")), []
        for index, box in enumerate(checked):
            if index % _BOXES_A_TURN == 0:
                yield
            masks.append(self._mask(features, box, size))
        return masks

    def _features(self, square: Pixels) -> Tensors:
        """The last image's are kept, for further boxes in it."""

        def encode(runner: Runner) -> Tensors:
            outputs = _engines(runner.engines)[0](torch.from_numpy(square.copy())[None])
            return tuple(one.clone() for one in outputs)

        key, last = zlib.crc32(square.tobytes()), self._last
        if last[0] != key:
            last = self._last = (key, self._dispatcher.run(encode))
        return last[1]

    def _mask(self, features: Tensors, box: Box, size: Size) -> np.ndarray:
        corners, mask = np.reshape(box, (2, 2)), np.zeros(size[::-1], bool)
        if not (sides := corners[1] - corners[0]).all():
            return mask

        def decode(runner: Runner) -> np.ndarray:
            (logits,) = _engines(runner.engines)[1](torch.from_numpy(corners / size), *features)
            return np.array(logits.cpu().numpy())

        logits = self._dispatcher.run(decode)
        x0, y0, x1, y1 = pixel_window((corners + np.outer((-1, 1), _MARGIN * sides)).ravel(), size)
        mask[y0:y1, x0:x1] = cv2.resize(logits, size)[y0:y1, x0:x1] > 0
        return mask


def sam_jobs(engines: Engines) -> tuple[Job, Job]:
    """The image's and the box's."""
    encoder, decoder = sam.load_sam()
    first = engines.tower_job("sam-image", encoder, sam.SIDE)
    inputs = (torch.tensor(_EXAMPLE_BOX), *(one.contiguous() for one in first.expected))
    return first, Job("sam-box", decoder, inputs, feature_error)


def _engines(engines: Engines) -> tuple[Engine, Engine]:
    jobs, helper = cache(partial(sam_jobs, engines)), engines.helper
    return helper("sam-image", lambda: jobs()[0]), helper("sam-box", lambda: jobs()[1])
