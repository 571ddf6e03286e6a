import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from yoro_ros.answer import Detection
from yoro_ros.geometry.boxes import SAME_OBJECT_IOU, iou, nms, pooled


def test_each_objects_best_detection_stands():
    boxes = [(0, 0, 10, 10), (1, 0, 10, 10), (20, 0, 30, 10), (20, 1, 30, 10)]
    detections = list(map(Detection, boxes, [0.7, 0.8, 0.9, 0.1]))
    assert pooled(detections) == [detections[2], detections[1]]


@given(st.lists(st.tuples(*[st.integers(0, 9)] * 2, *[st.integers(10, 20)] * 2), min_size=1))
def test_every_guess_is_like_one_that_is_kept_and_no_two_of_those_are_alike(guesses):
    boxes = np.array(guesses, float)
    kept = boxes[nms(boxes)]
    assert (iou(boxes[:, None], kept) > SAME_OBJECT_IOU).any(1).all()
    assert (iou(kept[:, None], kept) > SAME_OBJECT_IOU).sum() == len(kept)
