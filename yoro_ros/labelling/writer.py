"""One frame's manifest rows. It imports no torch, so that worker processes start quickly."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yoro_ros.answer import Box
from yoro_ros.datasets.coco import Annotated
from yoro_ros.datasets.manifest import manifest_line
from yoro_ros.datasets.sample import EXAMPLE, Sample
from yoro_ros.geometry.boxes import area, clip
from yoro_ros.labelling.queries import Options, QuerySampler, read_scene
from yoro_ros.labelling.scene_graph import DetectorOutput
from yoro_ros.labelling.vocabulary import Vocabulary, tidy

DETECTOR = "model:owlvit-base-patch32"
RECOGNISER = "model:yoro-open from examples"


class DetectedFrame(NamedTuple):
    name: str
    image: str  # as the manifest names it
    size: tuple[int, int]
    rgb: NDArray[np.uint8]  # may be shrunken
    detected: DetectorOutput
    annotated: Annotated | None


@dataclass(frozen=True)
class RowWriter:
    vocabulary: Vocabulary
    options: Options
    seed: int
    examples: tuple[str, ...] = ()
    """Objects that were shown. Each frame says where they are, or that they are not there."""

    def write_batch(self, frames: list[DetectedFrame]) -> list[tuple[str, str]]:
        """Each frame's name, and its lines of the manifest."""
        return [
            (frame.name, "".join(manifest_line(row, frame.image) for row in self._rows(frame)))
            for frame in frames
        ]

    def _rows(self, frame: DetectedFrame) -> Iterator[Sample]:
        """They depend on the seed and the frame, not on the order of work."""
        given, image, vocabulary = _given_boxes(frame), Path(frame.image), self.vocabulary
        on_given = RECOGNISER if self.examples else f"{DETECTOR} on a given box"
        for name in self.examples:
            boxes = [_in_pixels(box, *frame.size) for own, box in given if own == name]
            yield Sample.of_all(image, name, boxes, kind=EXAMPLE, labelled_by=on_given)
        objects = read_scene(frame.rgb, frame.detected, vocabulary, self.options.confidence, given)
        random = Random(f"{self.seed} {frame.name}")
        sampler = QuerySampler(objects, frame.detected.best, vocabulary, random)
        incomplete = set(map(tidy, frame.annotated.incomplete)) if frame.annotated else set()
        unsure = {noun.name for noun in vocabulary.boxed if incomplete.intersection(noun.names)}
        for query in sampler.sample(self.options):
            if not query.boxes and query.category in unsure:
                continue
            yield Sample.of(
                image,
                query.text,
                [_in_pixels(box, *frame.size) for box in query.boxes],
                spans=query.spans,
                kind=query.kind,
                category=query.category,
                labelled_by=on_given if query.given else DETECTOR,
            )


def _given_boxes(frame: DetectedFrame) -> list[tuple[str, Box]]:
    """The user's boxes that are in view, as fractions of the image."""
    boxes = frame.annotated.scaled(frame.size) if frame.annotated else []
    scaled = ((name, np.divide(box, frame.size * 2).tolist()) for name, box in boxes)
    return [(name, clip(box, 1, 1)) for name, box in scaled if area(clip(box, 1, 1)) > 0]


def _in_pixels(box: Box, width: int, height: int) -> Box:
    x0, y0 = round(box[0] * width, 2), round(box[1] * height, 2)
    x1, y1 = round(box[2] * width, 2), round(box[3] * height, 2)
    return x0, y0, max(x1, x0 + 0.01), max(y1, y0 + 0.01)
