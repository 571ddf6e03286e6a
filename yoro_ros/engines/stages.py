"""A model's stages, as modules that a back end can compile."""

import math

import torch
from torch import Tensor, nn

from yoro_ros.model.stem import Tensors
from yoro_ros.model.yoro import Yoro

_SMALLEST_SIDE = 0.05  # Of the image: a speck is not held to a fraction of a pixel.


class ImageStage(nn.Module):
    """Pixels [1, H, W, 3] and the stem's layout -> the image's features."""

    def __init__(self, model: nn.Module) -> None:
        """`model` is a `Yoro`, or a bare image tower."""
        super().__init__()
        self.model = model

    def forward(self, *inputs: Tensor) -> Tensors:
        encode = self.model.encode_image if isinstance(self.model, Yoro) else self.model
        return tuple(encode(inputs[0].float().permute(0, 3, 1, 2), *inputs[1:]))


class TextStage(nn.Module):
    """The stem's tokens for some texts -> their features."""

    def __init__(self, model: Yoro) -> None:
        super().__init__()
        self.model = model

    def forward(self, *tokens: Tensor) -> Tensors:
        return tuple(self.model.encode_text(*tokens))


class FuseStage(nn.Module):
    """The features of Q texts and one image -> the head's guesses [Q, N, 5 or more]."""

    def __init__(self, model: Yoro, text_parts: int) -> None:
        super().__init__()
        self.model, self.text_parts = model, text_parts

    def forward(self, *inputs: Tensor) -> Tensors:
        return (self.model.guesses(inputs[: self.text_parts], inputs[self.text_parts :]),)


def feature_error(got: Tensors, expected: Tensors) -> float:
    """The relative error of the worst output."""
    errors = [
        (ours.float() - theirs.float()).norm() / theirs.float().norm().clamp(min=1e-6)
        for ours, theirs in zip(got, expected, strict=True)
    ]
    return float(torch.stack(errors).max())


def guess_error(got: Tensors, expected: Tensors) -> float:
    """How far the worst query's answer, its first guess, is from the expected one.

    That is the change of its score, or the shift of its box as a share of the box's size; a box
    matters no more than its score. Rounding may swap near ties, so another expected guess may
    stand in, at the cost of the score that it lacks.
    """
    answers, guesses = got[0][:, :1], expected[0]
    score, scores, best = answers[..., 4], guesses[..., 4], guesses[:, :1, 4]
    sides = guesses[..., 2:4].repeat(1, 1, 2) + _SMALLEST_SIDE
    shifts = ((answers[..., :4] - guesses[..., :4]).abs() / sides).amax(-1)
    errors = shifts.minimum(score.maximum(best)).maximum((score - scores).abs())
    errors += (best - scores).relu()
    return float(errors.amin(-1).max()) if got[0].isfinite().all() else math.nan
