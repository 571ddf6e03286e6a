"""Samples as padded tensors, with the words and patches that belong to each box."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from tokenizers import Encoding
from torch import Tensor

from yoro_ros.datasets.sample import Sample, Span
from yoro_ros.engines.preprocess import resize
from yoro_ros.image.images import read_image
from yoro_ros.model.geometry import intersection, to_centres
from yoro_ros.model.paper.grid_stem import GridStem
from yoro_ros.model.stem import Size


def positive_tokens(encoding: Encoding, spans: Sequence[Span]) -> list[bool]:
    """The kept tokens that a span touches; all of the words, where that would leave none."""
    marks = [any(max(a, c) < min(b, d) for c, d in spans) for a, b in encoding.offsets]
    return marks if any(marks) else [not special for special in encoding.special_tokens_mask]


def positive_patches(corners: Tensor, canvas: Size, patch: int) -> Tensor:
    """The patches, row by row, that a box covers by more than half: [B, T, 4] pixels -> [B, P]."""
    top_left = torch.cartesian_prod(
        torch.arange(0.0, canvas[1], patch), torch.arange(0.0, canvas[0], patch)
    ).flip(1)
    cells = torch.cat([top_left, top_left + patch], 1)
    return (intersection(corners[:, :, None], cells) > patch**2 / 2).any(1)


def make_batch(samples: Sequence[Sample], stem: GridStem) -> dict[str, Any]:
    """B rows of up to T boxes, padded to the longest text (L) and the largest image (P patches).

    pixels [B, H, W, 3] uint8; sizes, each image's own; ids and text_mask [B, L]; targets [B, T, 4]
    and present [B, T]; positive_tokens [B, L]; positive_patches [B, P].
    """
    most = max(1, *(len(sample.boxes) for sample in samples))
    corners = np.zeros((len(samples), most, 4), np.float32)
    present = np.zeros((len(samples), most), bool)
    images = []
    for row, sample in enumerate(samples):
        rgb = read_image(sample.image)
        images.append(resize(rgb, stem, "balanced"))
        for column, box in enumerate(sample.boxes):
            corners[row, column] = np.divide(box, rgb.shape[1::-1] * 2)
            present[row, column] = True
    fractions = torch.from_numpy(corners).clamp(0, 1)

    sizes = [(image.shape[1], image.shape[0]) for image in images]
    canvas = (max(width for width, _ in sizes), max(height for _, height in sizes))
    pixels = np.zeros((len(samples), canvas[1], canvas[0], 3), np.uint8)
    for padded, image in zip(pixels, images, strict=True):
        padded[: image.shape[0], : image.shape[1]] = image
    in_pixels = fractions * torch.tensor(sizes).repeat(1, 2)[:, None]

    encodings = [stem.words.encode(sample.text) for sample in samples]
    text_mask = np.array([encoding.attention_mask for encoding in encodings], bool)
    ids = np.array([encoding.ids for encoding in encodings], np.int64)
    marks = np.array([positive_tokens(e, s.spans) for e, s in zip(encodings, samples, strict=True)])
    length = text_mask.sum(1).max()
    return {
        "pixels": torch.from_numpy(pixels),
        "sizes": sizes,
        "ids": torch.from_numpy(ids[:, :length]),
        "text_mask": torch.from_numpy(text_mask[:, :length]),
        "targets": to_centres(fractions),
        "present": torch.from_numpy(present),
        "positive_tokens": torch.from_numpy(marks[:, :length]),
        "positive_patches": positive_patches(in_pixels, canvas, stem.config.patch_size),
    }
