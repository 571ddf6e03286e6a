"""Asking a model every query of a dataset, and judging each answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from yoro_ros.answer import Answer, Box
from yoro_ros.datasets import Sample
from yoro_ros.engines.text import MAX_QUERIES_PER_CALL
from yoro_ros.geometry.boxes import CORRECT_IOU, area, iou
from yoro_ros.grounding.grounder import Grounder
from yoro_ros.image.images import read_image, size_of
from yoro_ros.model.stem import Size


@dataclass(frozen=True, slots=True)
class ScoredAnswer:
    sample: Sample
    box: Box
    score: float
    iou: float  # with the nearest right box; 0 where the thing is absent
    size: float  # the right box's share of the image
    instances: int = 0  # how many the answer has
    matched: int = 0  # how many of those are on a right box of their own

    @property
    def correct(self) -> bool:
        return self.iou >= CORRECT_IOU


def answer_all(
    grounder: Grounder,
    samples: Sequence[Sample],
    use_reference_iou: bool = False,
    thorough: bool = False,
) -> list[ScoredAnswer]:
    """One result a sample, in order. An image is encoded once for all its queries."""
    rows_of: dict[Path, list[int]] = {}
    for row, sample in enumerate(samples):
        rows_of.setdefault(sample.image, []).append(row)
    results = {}
    look: dict[str, Any] = {"thorough": True} if thorough else {}  # The peers have no such look.
    for image, rows in tqdm(rows_of.items(), unit="image", mininterval=1):
        rgb = read_image(image)
        size = size_of(rgb)
        for start in range(0, len(rows), MAX_QUERIES_PER_CALL):
            some = rows[start : start + MAX_QUERIES_PER_CALL]
            texts = [samples[row].text for row in some]
            answers = grounder.ground(rgb, texts, clip=not use_reference_iou, **look)
            for row, answer in zip(some, answers, strict=True):
                resized = grounder.input_size(*size) if use_reference_iou else None
                results[row] = _judge(samples[row], answer, size, resized)
    return [results[row] for row in range(len(samples))]


def _judge(sample: Sample, answer: Answer, size: Size, resized: Size | None) -> ScoredAnswer:
    if sample.box is None:
        return ScoredAnswer(sample, answer.box, answer.score, 0.0, 0.0, len(answer.instances))
    ious = max(
        reference_iou(answer.box, box, size, resized) if resized else float(iou(answer.box, box))
        for box in sample.boxes
    )
    share = float(area(sample.box)) / (size[0] * size[1])
    counts = len(answer.instances), matches([one.box for one in answer.instances], sample.boxes)
    return ScoredAnswer(sample, answer.box, answer.score, ious, share, *counts)


def matches(boxes: Sequence[Box], targets: Sequence[Box]) -> int:
    """Each box in turn takes the free target that it covers best, as in COCO's evaluation."""
    free = list(targets)
    for box in boxes:
        if free and (ious := iou(box, free)).max() >= CORRECT_IOU:
            del free[ious.argmax()]
    return len(targets) - len(free)


def reference_iou(box: Box, target: Box, size: Size, resized: Size) -> float:
    """IoU as the YORO authors' code takes it, for comparing with their tables.

    A box across the top or left edge is moved inside, not cut, and every side is a pixel longer.
    `box` is unclipped; both boxes are in the pixels of `size`, which the model saw as `resized`.
    """
    guess, truth = np.reshape([box, target], (2, 2, 2)) / size
    corner, sides = guess[0].clip(0, 1), (guess[1] - guess[0]).clip(0, 1)
    moved, truth = np.array([[corner, corner + sides], truth]) * resized + [[0], [1]]
    return float(iou(moved.ravel(), truth.ravel()))
