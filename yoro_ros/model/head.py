"""What every head does: read boxes and scores from the encoder's output."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from yoro_ros.model.stem import Tokens


@dataclass
class Prediction:
    """N guesses for each of B queries, in no order."""

    boxes: Tensor
    """[B, N, 4]: centre x, centre y, width, height, as fractions of the unpadded image."""
    logits: Tensor
    """[B, N, C]: over text positions, the last class being "no object"."""
    extras: dict[str, Tensor] = field(default_factory=dict)
    """Whatever else the losses need."""


class Guesses(NamedTuple):
    """The columns of `Yoro.guesses`, as tensors or arrays. An engine returns them as one table."""

    boxes: Any
    """[..., N, 4]: centre x, centre y, width, height, as fractions of the image."""
    scores: Any
    """[..., N], from 0 to 1."""
    odds: Any = None
    """[..., N]: the log-odds behind the score. Only `yoro-open` gives this and the rest."""
    fit: Any = None
    """[..., N]: the backbone's own logit for the query's noun."""
    support: Any = None
    """[..., N]: the chance that the model points at this object."""

    @classmethod
    def of(cls, table: Any) -> "Guesses":
        return cls(table[..., :4], *(table[..., column] for column in range(4, table.shape[-1])))

    def ranked(self, merit: Tensor, most: int) -> Tensor:
        """The table [B, most, columns] of the guesses with the highest `merit` [B, N]."""
        boxes, *numbers = (column for column in self if column is not None)
        table = torch.cat([boxes, torch.stack(numbers, dim=-1)], dim=-1)
        order = merit.topk(min(most, merit.shape[1]), dim=1).indices
        return table.gather(1, order[..., None].expand(-1, -1, table.shape[-1]))


class Head(nn.Module):
    """Built as `Head(Head.Config(...), encoder_config)`."""

    Config: ClassVar[type]

    def reads(self, tokens: Tokens) -> Tensor | None:
        """The positions that `forward` needs, or None for all."""
        return None

    def forward(self, encoded: Tensor, tokens: Tokens) -> Prediction:
        """`encoded` is [B, positions, D]: the encoder's output at `reads`, in that order."""
        raise NotImplementedError

    def guesses(self, prediction: Prediction, tokens: Tokens) -> Tensor:
        """A table of `Guesses` for each query, with the answer first."""
        scores = 1 - prediction.logits.softmax(-1)[..., -1]
        return Guesses(prediction.boxes, scores).ranked(scores, scores.shape[1])
