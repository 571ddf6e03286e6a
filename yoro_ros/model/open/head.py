"""The head of `yoro-open`: the detection token points at a candidate, and its box is refined."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from yoro_ros.model.config import EncoderConfig
from yoro_ros.model.encoder import key_bias
from yoro_ros.model.head import Guesses, Head, Prediction
from yoro_ros.model.stem import Tokens


@dataclass(frozen=True)
class PointerHeadConfig:
    refine: bool = True
    calibration: tuple[float, float] = (1.0, 0.0)
    """The slope and intercept that turn the odds of an object into the odds of being right."""
    ranked: int = 128
    """How many candidates are returned, at most."""


class PointerHead(Head):
    """Makes one guess a candidate. As in the paper, its classes are the words and "no object"."""

    Config = PointerHeadConfig

    def __init__(self, config: PointerHeadConfig, encoder: EncoderConfig) -> None:
        super().__init__()
        self.config = config
        self.mix = nn.Sequential(nn.Linear(encoder.width, encoder.width), nn.GELU())
        self.pointer = nn.Linear(encoder.width, 1)
        self.adjustment = nn.Linear(encoder.width, 4)
        self.word_query = nn.Linear(encoder.width, encoder.width)
        self.no_object = nn.Linear(encoder.width, 1)
        for layer in (self.pointer, self.adjustment):  # Untrained, it gives OWL-ViT's own answer.
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)

    def forward(self, encoded: Tensor, tokens: Tokens) -> Prediction:
        words, candidates = encoded[:, : tokens.text_length], encoded[:, tokens.text_length : -1]
        x = self.mix(candidates + encoded[:, -1:])
        pointer = tokens.extras["prior"] + self.pointer(x)[..., 0]

        boxes = tokens.extras["boxes"]
        if self.config.refine:
            centre, sides, change = boxes[..., :2], boxes[..., 2:], 0.2 * self.adjustment(x)
            moved = [centre + change[..., :2] * sides, sides * change[..., 2:].exp()]
            boxes = torch.cat(moved, dim=-1)

        on_words = self.word_query(x) @ words.transpose(1, 2) * x.shape[-1] ** -0.5
        on_words = on_words + key_bias(tokens.extras["text_mask"], on_words.dtype)[:, 0]
        no_object = self.no_object(x) - 0.5 * tokens.extras["noun_fit"][..., None]
        return Prediction(boxes, torch.cat([on_words, no_object], dim=-1), {"pointer": pointer})

    def guesses(self, prediction: Prediction, tokens: Tokens) -> Tensor:
        # Boxes on the same object pool their chances, or a duplicated one would lose to a rival.
        chances = prediction.extras["pointer"].softmax(-1)
        support = (tokens.extras["ious"] * chances[:, None]).sum(-1) + 0.25 * chances
        on_words, no_object = prediction.logits[..., :-1], prediction.logits[..., -1]
        peak = on_words.amax(-1)
        odds = (on_words - peak[..., None]).exp().sum(-1).log() + peak - no_object
        slope, intercept = self.config.calibration
        scores = torch.sigmoid(odds * slope + intercept)
        guesses = Guesses(prediction.boxes, scores, odds, tokens.extras["noun_fit"], support)
        return guesses.ranked(support, self.config.ranked)
