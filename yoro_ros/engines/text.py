"""The work that depends on the text alone: done when a query changes, not for each frame."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from yoro_ros.model.stem import Tensors
from yoro_ros.model.yoro import Yoro

MAX_QUERIES_PER_CALL = 256
EAGER_MODULES = threading.Lock()
"""Held to encode text, and to export a module, which patches `nn.Module` for every thread."""

_MOST_KEPT = 512
_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class TextBatch:
    """The features of queries that go through the encoder together."""

    features: Tensors
    """[Q, T, ...]; the first query is repeated in any rows beyond `count`."""
    count: int

    @property
    def shape(self) -> tuple[int, int]:
        return (self.features[0].shape[0], self.features[0].shape[1])


class TextEncoder:
    """Runs in fp32 where the model is, and remembers the queries used last."""

    def __init__(self, model: Yoro) -> None:
        self._model = model
        self._known: OrderedDict[str, Tensors] = OrderedDict()

    def encode(self, texts: Sequence[str]) -> list[Tensors]:
        """Each text's features [T, ...]."""
        if not texts:
            return []
        with EAGER_MODULES:
            return self._encode(texts)

    def _encode(self, texts: Sequence[str]) -> list[Tensors]:
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        device = next(self._model.encoder.parameters()).device
        for start in range(0, len(new), _AT_ONCE):
            some = new[start : start + _AT_ONCE]
            tokens = (part.to(device) for part in self._model.stem.tokenize(some))
            features = self._model.encode_text(*tokens)
            for row, text in enumerate(some):
                self._known[text] = tuple(part[row].clone() for part in features)
        for text in texts:
            self._known.move_to_end(text)
        rows = [self._known[text] for text in texts]
        while len(self._known) > _MOST_KEPT:
            self._known.popitem(last=False)
        return rows


def needed_length(rows: Sequence[Tensors]) -> int:
    """The length below which one of these texts would lose a token."""
    return int(torch.stack([row[0] for row in rows]).any(0).nonzero().max()) + 1


def stack(rows: Sequence[Tensors], queries: int, length: int, device: torch.device) -> TextBatch:
    padded = [*rows, *[rows[0]] * (queries - len(rows))]
    parts = (torch.stack([row[:length] for row in part]) for part in zip(*padded, strict=True))
    return TextBatch(tuple(part.to(device) for part in parts), len(rows))
