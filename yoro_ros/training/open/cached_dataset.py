"""Training rows as tensors on the device, ready to be gathered into a batch."""

import re
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from yoro_ros.datasets.sample import Sample
from yoro_ros.language.words import MAX_WORDS
from yoro_ros.model.geometry import area
from yoro_ros.model.open.candidates import ImageFeatures
from yoro_ros.model.open.words import PADDING
from yoro_ros.training.open.augment import boxes_in_window
from yoro_ros.training.open.features import FeatureStore, TrainingView

MAX_TARGETS = 12
_SIDE = re.compile(r"\b(left|right)(?=(?:most|hand|side)?\b)", re.I)
_NO_DIRECTION = re.compile(r"right (?:next|in front|behind|above|below|beside|by|under)\b", re.I)


def mirror_text(text: str) -> str:
    """The query for the mirrored image. "Right next to" names no side, and stays."""

    def swap(match: re.Match[str]) -> str:
        if _NO_DIRECTION.match(text, match.start()) and not text[: match.start()].endswith("the "):
            return match.group()
        return "right" if match.group().lower() == "left" else "left"

    return _SIDE.sub(swap, text)


def is_held_out(sample: Sample, one_in: int) -> bool:
    """Decided by the image's name, so that every dataset holds out the same photographs."""
    return zlib.crc32(sample.image.name.encode()) % one_in == 0


class Targets(NamedTuple):
    boxes: Tensor
    """[B, MAX_TARGETS, 4], fractional (cx, cy, w, h): all the boxes that are right."""
    real: Tensor
    """[B, MAX_TARGETS]: false for padding, and throughout where the thing is absent."""
    intact: Tensor
    """[B]: false where the crop took too much of the object for the query to hold."""
    noun: Tensor
    """[B, T]: the words that name the object, where the row says which."""
    every: Tensor
    """[B]: true where all the boxes are asked for, so that every candidate's score matters."""


class Inputs(NamedTuple):
    ids: Tensor
    phrases: Tensor
    image: ImageFeatures
    targets: Targets
    taught: Tensor
    """[B, T, 2, words]: the taught words in each phrase."""


class CachedDataset:
    def __init__(
        self, samples: Sequence[Sample], views: Sequence[TrainingView], store: FeatureStore
    ) -> None:
        self.views, device, words = views, store.device, store.stem.words
        paths: dict[Path, int] = {}
        texts: dict[str, int] = {}
        image_of = [paths.setdefault(sample.image, len(paths)) for sample in samples]
        text_of = [
            [texts.setdefault(text, len(texts)) for text in (one.text, mirror_text(one.text))]
            for one in samples
        ]
        self._images = [store.images(list(paths), view) for view in views]
        self._texts = store.texts(list(texts))
        self._image_of = torch.tensor(image_of, device=device)
        self._text_of = torch.tensor(text_of, device=device)
        lengths = (self._texts["ids"] != PADDING).sum(1)[self._text_of].amax(1)
        self._lengths = lengths.cpu()

        corners = np.zeros((len(samples), MAX_TARGETS, 4), np.float32)
        noun = np.zeros((len(samples), MAX_WORDS + 1), bool)
        for row, sample in enumerate(samples):
            if boxes := sample.boxes[:MAX_TARGETS]:
                corners[row, : len(boxes)] = boxes
            for position, word in enumerate(words(sample.text) if sample.spans else (), 1):
                noun[row, position] = any(start <= word.start < end for start, end in sample.spans)
        self._corners = torch.from_numpy(corners).to(device)
        self._noun = torch.from_numpy(noun).to(device)
        self._every = torch.tensor([sample.every for sample in samples], device=device)

    def by_length(self, rows: Sequence[int], parts: int) -> list[tuple[Tensor, int]]:
        """The rows in groups of like text length, each with its longest: little is then padding."""
        chosen = torch.tensor(rows)
        ordered = chosen[self._lengths[chosen].argsort(stable=True)]
        return [(part, int(self._lengths[part].max())) for part in ordered.chunk(parts)]

    def gather(self, rows: Tensor, length: int, view: int, flipped: bool = False) -> Inputs:
        """These rows in one view, their text cut to `length` tokens.

        `flipped` mirrors the view's boxes but not its pixels, which doubles the views for nothing.
        """
        mirrored, arrays = self.views[view].mirrored != flipped, self._images[view]
        rows = rows.to(self._corners.device)
        images, texts = self._image_of[rows], self._text_of[rows, int(mirrored)]
        features = ImageFeatures(*(arrays[name][images].float() for name in ImageFeatures._fields))
        if flipped:
            features.boxes[..., 0] = 1 - features.boxes[..., 0]
        boxes, in_view = boxes_in_window(self._corners[rows], arrays["window"][images], mirrored)
        intact = (in_view[:, 0] >= 0.6) | (area(self._corners[rows, 0]) == 0)
        indices = self._texts["indices"][texts, :length]
        return Inputs(
            self._texts["ids"][texts, :length],
            self._texts["phrases"][indices].float(),
            features,
            Targets(boxes, in_view > 0, intact, self._noun[rows, :length], self._every[rows]),
            self._texts["taught"][indices],
        )
