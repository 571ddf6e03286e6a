"""Non-maximum suppression: a model makes several guesses at one object, and users get one."""

import numpy as np

from yoro_ros.scene.answer import Candidate
from yoro_ros.scene.boxes import iou

SAME_OBJECT_IOU = 0.5


def nms(boxes: np.ndarray) -> list[int]:
    """Of boxes [N, 4], best first, the index of each object's first one."""
    same = iou(boxes[:, None], boxes[None]) > SAME_OBJECT_IOU
    kept: list[int] = []
    for index in range(len(boxes)):
        if not same[index, kept].any():
            kept.append(index)
    return kept


def distinct(boxes: np.ndarray, scores: np.ndarray) -> list[Candidate]:
    """Each object's first guess, of guesses in the model's order: boxes [N, 4], scores [N].

    That order is the only ranking. No guess keeps a higher score than one that it lost to.
    """
    kept = nms(boxes)
    falling = np.minimum.accumulate(scores[kept])
    return list(map(Candidate, map(tuple, boxes[kept].tolist()), falling.tolist()))
