"""The work that depends on the text alone: done when a query changes, not for each frame."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch

from yoro_ros.engines.job import Job
from yoro_ros.engines.stages import TextStage, feature_error
from yoro_ros.model.stem import Tensors
from yoro_ros.model.yoro import Yoro

MAX_QUERIES_PER_CALL = 256
EAGER_MODULES = threading.Lock()
"""Held to encode text, and to export a module, which patches `nn.Module` for every thread."""

_MOST_TEXTS = 512
_MOST_NAMES = 4096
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


class _Recent:
    """What `encode` gave for the texts that were used last."""

    def __init__(self, encode: Callable[[list[str]], Tensors], most: int) -> None:
        self._encode, self._most, self._lock = encode, most, threading.Lock()
        self._known: OrderedDict[str, Tensors] = OrderedDict()

    def __call__(self, texts: Sequence[str]) -> list[Tensors]:
        rows = {text: self._known.get(text, ()) for text in texts}
        new = [text for text, row in rows.items() if not row]
        for start in range(0, len(new), _AT_ONCE):
            with EAGER_MODULES:
                features = self._encode(some := new[start : start + _AT_ONCE])
            rows |= {
                text: tuple(part[n].clone() for part in features) for n, text in enumerate(some)
            }
        with self._lock:
            for text, row in rows.items():
                self._known[text] = row
                self._known.move_to_end(text)
            while len(self._known) > self._most:
                self._known.popitem(last=False)
        return [rows[text] for text in texts]


class TextEncoder:
    """Runs in fp32: where the model is, or on a copy of its text layers on `device`."""

    def __init__(self, model: Yoro, device: torch.device | None) -> None:
        self._model, self._device = model, device
        self.encode = _Recent(self._encode, _MOST_TEXTS)
        """Each text's features [T, ...]."""
        self.embed = _Recent(self._embed, _MOST_NAMES)
        """Each name's embedding [E], for a stem that sees patches."""

    @cached_property
    def _stem(self) -> Any:
        if not self._device:
            return self._model.stem
        job = Job("text", TextStage(self._model), self._model.stem.tokenize(["cup"]), feature_error)
        return job.working_copy(self._device).get_submodule("model.stem")

    def _there(self, tokens: Tensors) -> Tensors:
        device = self._device or next(self._model.encoder.parameters()).device
        return tuple(part.to(device) for part in tokens)

    def _encode(self, texts: list[str]) -> Tensors:
        return tuple(self._stem.encode_text(*self._there(self._model.stem.tokenize(texts))))

    def _embed(self, names: list[str]) -> Tensors:
        return (self._stem.embed_names(*self._there(self._stem.tokenize_names(names))),)


def needed_length(rows: Sequence[Tensors]) -> int:
    """The length below which one of these texts would lose a token."""
    return int(torch.stack([row[0] for row in rows]).any(0).nonzero().max()) + 1


def stack(rows: Sequence[Tensors], queries: int, length: int, device: torch.device) -> TextBatch:
    padded = [*rows, *[rows[0]] * (queries - len(rows))]
    parts = (torch.stack([row[:length] for row in part]) for part in zip(*padded, strict=True))
    return TextBatch(tuple(part.to(device) for part in parts), len(rows))
