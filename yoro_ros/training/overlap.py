"""Differentiable box overlap. Boxes are (cx, cy, w, h), and their leading axes broadcast."""

import torch
from torch import Tensor

_TINY_AREA = 1e-12


def corners(boxes: Tensor) -> tuple[Tensor, Tensor]:
    """[..., 4] -> top-left [..., 2] and bottom-right [..., 2]."""
    centre, size = boxes[..., :2], boxes[..., 2:]
    return centre - size / 2, centre + size / 2


def _area(low: Tensor, high: Tensor) -> Tensor:
    size = (high - low).clamp(min=0)
    return size[..., 0] * size[..., 1]


def intersection(first: Tensor, second: Tensor) -> Tensor:
    """[..., 4], [..., 4] -> the shared area [...]."""
    (low_a, high_a), (low_b, high_b) = corners(first), corners(second)
    return _area(torch.maximum(low_a, low_b), torch.minimum(high_a, high_b))


def _union(first: Tensor, second: Tensor, shared: Tensor) -> Tensor:
    return first[..., 2] * first[..., 3] + second[..., 2] * second[..., 3] - shared


def iou(first: Tensor, second: Tensor) -> Tensor:
    """[..., 4], [..., 4] -> intersection over union [...]."""
    shared = intersection(first, second)
    return shared / _union(first, second, shared).clamp(min=_TINY_AREA)


def generalised_iou(first: Tensor, second: Tensor) -> Tensor:
    """IoU less the empty share of the smallest box around both: [...], from -1 to 1."""
    shared = intersection(first, second)
    union = _union(first, second, shared).clamp(min=_TINY_AREA)
    (low_a, high_a), (low_b, high_b) = corners(first), corners(second)
    hull = _area(torch.minimum(low_a, low_b), torch.maximum(high_a, high_b)).clamp(min=_TINY_AREA)
    return shared / union - (hull - union) / hull
