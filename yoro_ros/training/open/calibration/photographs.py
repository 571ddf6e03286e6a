"""What a calibration is fitted on."""

import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from yoro_ros.answer import Box
from yoro_ros.datasets.coco import place_boxes, read_boxes
from yoro_ros.datasets.sample import Sample
from yoro_ros.geometry.boxes import CORRECT_IOU, iou
from yoro_ros.training.open.cached_dataset import is_held_out
from yoro_ros.training.open.inventory import inventory


class Photograph(NamedTuple):
    path: Path
    rows: list[Sample]
    """In random order. Those of the boxes' `inventory` are among them."""
    boxes: list[tuple[str, Box]]
    """Complete for their categories."""
    is_held_out: bool
    """The encoder was not trained on it."""


def photographs(samples: Sequence[Sample], boxes: Path | None, one_in: int) -> list[Photograph]:
    images = dict.fromkeys(sample.image for sample in samples)
    every = [*samples, *(inventory(images, boxes) if boxes else [])]
    random.Random(0).shuffle(every)
    rows: dict[Path, list[Sample]] = defaultdict(list)
    for sample in every:
        rows[sample.image].append(sample)
    placed = place_boxes(read_boxes(boxes)[1], images) if boxes else {}
    given = defaultdict(list, {path: one.boxes for path, one in placed.items()})
    return [Photograph(k, own, given[k], is_held_out(own[0], one_in)) for k, own in rows.items()]


def on_target(boxes: np.ndarray, targets: Sequence[Box], least: float = CORRECT_IOU) -> np.ndarray:
    """Whether each box is right. A target counts once, for the first box on it."""
    hits = iou(boxes[:, None], np.reshape(targets, (-1, 4))) >= least
    return np.asarray((hits & (hits.cumsum(0) == 1)).any(1))
