import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from yoro_ros.geometry.boxes import SAME_OBJECT_IOU, iou, nms
from yoro_ros.geometry.detections import Detections, pooled


def test_each_objects_best_detection_stands():
    boxes = [(0, 0, 10, 10), (1, 0, 10, 10), (20, 0, 30, 10), (20, 1, 30, 10)]
    best = pooled([Detections(np.array(boxes), np.array([0.7, 0.8, 0.9, 0.1]))])
    assert best.boxes.tolist() == [[20, 0, 30, 10], [1, 0, 10, 10]]
    assert best.scores.tolist() == [0.9, 0.8]


@given(st.lists(st.tuples(*[st.integers(0, 9)] * 2, *[st.integers(10, 20)] * 2), min_size=1))
def test_every_guess_is_like_one_that_is_kept_and_no_two_of_those_are_alike(guesses):
    boxes = np.array(guesses, float)
    kept = boxes[nms(boxes)]
    assert (iou(boxes[:, None], kept) > SAME_OBJECT_IOU).any(1).all()
    assert (iou(kept[:, None], kept) > SAME_OBJECT_IOU).sum() == len(kept)
