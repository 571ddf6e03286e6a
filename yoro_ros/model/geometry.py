"""Box geometry on tensors. Boxes are [..., 4], and the shapes of two arguments broadcast."""

import torch
from torch import Tensor


def to_corners(centred: Tensor) -> Tensor:
    """(cx, cy, w, h) -> (x0, y0, x1, y1)"""
    centre, half = centred[..., :2], centred[..., 2:] / 2
    return torch.cat([centre - half, centre + half], dim=-1)


def to_centres(corners: Tensor) -> Tensor:
    """(x0, y0, x1, y1) -> (cx, cy, w, h)"""
    start, end = corners[..., :2], corners[..., 2:]
    return torch.cat([(start + end) / 2, end - start], dim=-1)


def area(corners: Tensor) -> Tensor:
    sides = (corners[..., 2:] - corners[..., :2]).clamp(min=0)
    return sides[..., 0] * sides[..., 1]


def intersection(a: Tensor, b: Tensor) -> Tensor:
    """The area that two sets of corners share."""
    width = torch.minimum(a[..., 2], b[..., 2]) - torch.maximum(a[..., 0], b[..., 0])
    height = torch.minimum(a[..., 3], b[..., 3]) - torch.maximum(a[..., 1], b[..., 1])
    return width.clamp(min=0) * height.clamp(min=0)


def share(part: Tensor, whole: Tensor) -> Tensor:
    """part / whole, and 0 where the whole is empty. The floor is one that fp16 can hold."""
    return part / whole.clamp(min=1e-6)


def iou(a: Tensor, b: Tensor) -> Tensor:
    shared = intersection(a, b)
    return share(shared, area(a) + area(b) - shared)


def generalised_iou(a: Tensor, b: Tensor) -> Tensor:
    """IoU less the empty share of the box around both, so that distance still has a gradient."""
    shared = intersection(a, b)
    union = area(a) + area(b) - shared
    start, end = torch.minimum(a[..., :2], b[..., :2]), torch.maximum(a[..., 2:], b[..., 2:])
    hull = area(torch.cat([start, end], dim=-1))
    return share(shared, union) - share(hull - union, hull)
