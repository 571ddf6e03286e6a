import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from yoro_ros.datasets.parsing import from_xywh
from yoro_ros.geometry import boxes
from yoro_ros.model import geometry

BOXES = st.tuples(*[st.integers(-5, 15)] * 2, *[st.integers(0, 12)] * 2).map(from_xywh)


def pixels(box):
    x0, y0, x1, y1 = map(int, box)
    return {(x, y) for x in range(x0, x1) for y in range(y0, y1)}


@given(BOXES, BOXES)
def test_iou_is_what_counting_pixels_gives(a, b):
    counted = len(pixels(a) & pixels(b)) / max(len(pixels(a) | pixels(b)), 1)
    assert boxes.iou(a, b) == pytest.approx(counted)
    assert geometry.iou(torch.tensor(a), torch.tensor(b)).item() == pytest.approx(counted)
    assert -1 <= geometry.generalised_iou(torch.tensor(a), torch.tensor(b)) <= counted + 1e-6


@given(BOXES)
def test_conversions_undo_each_other(box):
    assert tuple(geometry.to_corners(geometry.to_centres(torch.tensor(box))).tolist()) == box


@given(BOXES)
def test_clipping_keeps_the_pixels_inside_the_image(box):
    assert pixels(boxes.clip(box, 10, 8)) == pixels(box) & pixels((0, 0, 10, 8))
