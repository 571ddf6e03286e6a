"""Many scored boxes, as arrays."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from yoro_ros.geometry.boxes import nms


class Detections(NamedTuple):
    boxes: np.ndarray
    """[N, 4], corners in pixels."""
    scores: np.ndarray
    """[N]"""

    def take(self, rows: np.ndarray | slice) -> "Detections":
        return Detections(self.boxes[rows], self.scores[rows])

    def best_first(self) -> "Detections":
        return self.take(np.argsort(-self.scores, kind="stable"))


def joined(parts: Iterable[Detections]) -> Detections:
    return Detections(*map(np.concatenate, zip(*parts, strict=True)))


def pooled(parts: Iterable[Detections]) -> Detections:
    """The best detection of each object, best first."""
    ranked = joined(parts).best_first()
    return ranked.take(nms(ranked.boxes))
