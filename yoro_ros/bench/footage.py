"""Footage to play to a stream: frames, a query, and where its object is in each."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from yoro_ros.answer import Box
from yoro_ros.engines import example_inputs
from yoro_ros.errors import YoroError
from yoro_ros.geometry.boxes import area
from yoro_ros.image.images import USUAL_SIZE, Pixels
from yoro_ros.sources import Window, open_source

RATE = 30
"""Frames a second, whatever a video was recorded at."""

_MOST_FRAMES = 1800
_LOOSEST = 5  # Tracking benchmarks often box only a part, such as the head.
_QUERY, _OBJECT = "the helmet", np.array((0.54, 0.66, 0.99, 1.0))  # In the shipped photograph.
_NOISE, _NOISES = 3.0, 7


@dataclass(frozen=True)
class Footage:
    name: str
    text: str
    boxes: list[Box | None]
    """One for each frame. None where the object is out of view."""
    frame: Callable[[int], Pixels]


def is_right(box: Box, truth: Box | None) -> bool:
    """It holds the true box's centre, and is of about its size."""
    if truth is None:
        return False
    x, y = (truth[0] + truth[2]) / 2, (truth[1] + truth[3]) / 2
    is_around = box[0] <= x <= box[2] and box[1] <= y <= box[3]
    return is_around and bool(1 / _LOOSEST < area(box) / area(truth) < _LOOSEST)


def recorded(video: Path) -> Footage:
    """Beside the video is a .json file with `text`, and in `bboxes` each frame's box or null."""
    labels = video.with_suffix(".json")
    try:
        content = json.loads(labels.read_bytes())
        text, sides = content["text"], [one and [*map(float, one)] for one in content["bboxes"]]
        boxes = [one and (one[0], one[1], one[0] + one[2], one[1] + one[3]) for one in sides]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise YoroError(
            f'{labels} must hold "text", and in "bboxes" an [x, y, width, height] or null for '
            f"each frame of the video ({error})"
        ) from error
    source = open_source(video, Window(every=0.0))
    frames = [one.load() for one in islice(source.frames, _MOST_FRAMES + 1)]
    if len(frames) != len(boxes) or not 0 < len(frames) <= _MOST_FRAMES:
        raise YoroError(
            f"{video} must have a frame for each of its {len(boxes):,} boxes, and at most "
            f"{_MOST_FRAMES:,}"
        )
    return Footage(video.stem, text, [one or None for one in boxes], frames.__getitem__)


def panning(count: int) -> Footage:
    """A camera that sways before a photograph, by up to ten pixels a frame."""
    photograph, turns = example_inputs.photograph(USUAL_SIZE), np.arange(count) / 8
    shifts = np.column_stack([80 * np.cos(turns) - 90, 30 * np.sin(turns / 2) - 40])

    def frame(number: int) -> Pixels:
        matrix = np.column_stack([np.eye(2), shifts[number]])
        return cv2.warpAffine(photograph, matrix, USUAL_SIZE, borderMode=cv2.BORDER_REPLICATE)

    boxes = _OBJECT * np.tile(USUAL_SIZE, 2) + np.tile(shifts, 2)
    return Footage("panning", _QUERY, [tuple(box) for box in boxes.tolist()], frame)


def still(count: int) -> Footage:
    """The same photograph at rest, with a sensor's noise."""
    photograph = example_inputs.photograph(USUAL_SIZE)
    noises = np.random.default_rng(0).normal(0, _NOISE, (_NOISES, *photograph.shape))
    frames = (photograph + noises).clip(0, 255).astype(np.uint8)
    box = tuple((_OBJECT * np.tile(USUAL_SIZE, 2)).tolist())
    return Footage("still", _QUERY, [box] * count, lambda number: frames[number % _NOISES])
