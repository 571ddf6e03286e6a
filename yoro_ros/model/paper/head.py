"""The paper's head: a box and a distribution over text positions from each detection token."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from yoro_ros.model.config import EncoderConfig
from yoro_ros.model.head import Head, Prediction
from yoro_ros.model.stem import Tokens

CLASSES = 256  # text positions, then "no object"
ALIGNMENT_WIDTH = 64


@dataclass(frozen=True)
class RegressionConfig:
    box_tokens: int | None = None  # only the first so many detection tokens give boxes
    add_text_cls: bool = True
    object_alignment: bool = True
    patch_alignment: bool = True


class Alignment(nn.Module):
    """Projects visual and text outputs to unit vectors in one space. Only training uses it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.image = nn.Linear(width, ALIGNMENT_WIDTH)
        self.text = nn.Linear(width, ALIGNMENT_WIDTH)

    def forward(self, visual: Tensor, text: Tensor) -> tuple[Tensor, Tensor]:
        return (
            functional.normalize(self.image(visual).float(), dim=-1),
            functional.normalize(self.text(text).float(), dim=-1),
        )


class RegressionHead(Head):
    """With no detection tokens, as in the paper's ablation, the text's CLS gives the one box."""

    Config = RegressionConfig

    def __init__(self, config: RegressionConfig, encoder: EncoderConfig) -> None:
        super().__init__()
        width = encoder.width
        self.config = config
        self.pooler = nn.Linear(width, width) if config.add_text_cls else None
        self.classifier = nn.Linear(width, CLASSES)
        self.regressor = nn.Sequential(
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, 4),
        )
        self.object_alignment = Alignment(width) if config.object_alignment else None
        self.patch_alignment = Alignment(width) if config.patch_alignment else None

    def reads(self, tokens: Tokens) -> Tensor:
        """The text's CLS, then the detection tokens that give boxes."""
        first = tokens.x.shape[1] - tokens.detection_count
        count = self.config.box_tokens or tokens.detection_count
        steps = torch.arange(1 + count, device=tokens.x.device)
        return steps + steps.clamp(max=1) * (first - 1)

    def forward(self, encoded: Tensor, tokens: Tokens) -> Prediction:
        """`extras["slots"]` [B, N, D] holds the outputs that the guesses were read from."""
        summary = encoded[:, :1]
        features = slots = encoded[:, 1:] if tokens.detection_count else summary
        if self.pooler is not None:
            pooled = self.pooler(summary).tanh()
            features = slots + pooled if tokens.detection_count else pooled
        boxes = self.regressor(features).sigmoid()
        return Prediction(boxes, self.classifier(features), {"slots": slots})
