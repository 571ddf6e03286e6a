"""A model's two stages for each frame, as modules that a back end can compile."""

import torch
from torch import Tensor, nn

from yoro_ros.model.stem import Tensors
from yoro_ros.model.yoro import Yoro


class ImageStage(nn.Module):
    """Pixels [1, H, W, 3] and the stem's layout -> the image's features."""

    def __init__(self, model: Yoro) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: Tensor) -> Tensors:
        return tuple(self.model.encode_image(inputs[0].float().permute(0, 3, 1, 2), *inputs[1:]))


class FuseStage(nn.Module):
    """The features of Q texts and one image -> guesses [Q, N, 5]: cx, cy, w, h and the score."""

    def __init__(self, model: Yoro, text_parts: int) -> None:
        super().__init__()
        self.model, self.text_parts = model, text_parts

    def forward(self, *inputs: Tensor) -> Tensors:
        boxes, scores = self.model.fuse(inputs[: self.text_parts], inputs[self.text_parts :])
        return (torch.cat([boxes, scores[..., None]], dim=-1),)


def feature_error(got: Tensors, expected: Tensors) -> float:
    """The relative error of the worst output."""
    errors = [
        (ours.float() - theirs.float()).norm() / theirs.float().norm().clamp(min=1e-6)
        for ours, theirs in zip(got, expected, strict=True)
    ]
    return float(torch.stack(errors).max())


def guess_error(got: Tensors, expected: Tensors) -> float:
    """How far a typical guess is from its like. Order is ignored: rounding may swap near ties."""
    distances = (got[0][:, :, None] - expected[0][:, None]).abs().sum(-1)
    return float(distances.amin(-1).median())
