"""The pre-norm transformer encoder. OWL-ViT's towers are made of it too."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from yoro_ros.model.config import EncoderConfig

HIDDEN = -1e4
"""Added to the attention logit of a hidden key. Minus infinity would make NaNs in fp16."""


class FloatLinear(nn.Linear):
    """A layer that no back end turns into integers."""


class QuickGelu(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        # x * sigmoid(1.702 x), spelled so that every back end has one fused operator for it.
        return functional.silu(x * 1.702) * (1 / 1.702)


ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "gelu": nn.GELU,
    "tanh_gelu": partial(nn.GELU, "tanh"),
    "quick_gelu": QuickGelu,
    "relu": nn.ReLU,
}


def key_bias(mask: Tensor, dtype: torch.dtype) -> Tensor:
    """[B, S], true for real tokens -> an attention bias [B, 1, 1, S] that hides the others."""
    return ((1 - mask.to(dtype)) * HIDDEN)[:, None, None, :]


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> Tensor:
    """Each [B, heads, S, D / heads] -> [B, S, D]."""
    bias = None if bias is None else bias.to(query.dtype)
    # Without `scale`, Torch-TensorRT 2.8 divides by an fp32 constant, and the rest runs in fp32.
    scale = int(query.shape[-1]) ** -0.5
    mixed = functional.scaled_dot_product_attention(query, key, value, bias, scale=scale)
    return mixed.transpose(1, 2).flatten(2)


class Attention(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.qkv = nn.Linear(config.width, 3 * config.width)
        self.proj = nn.Linear(config.width, config.width)

    def _project(self, x: Tensor) -> tuple[Tensor, ...]:
        """[B, S, D] -> queries, keys and values, each [B, heads, S, D / heads]."""
        # Split first: a back end then folds each transpose into the attention.
        parts = self.qkv(x).chunk(3, dim=-1)
        return tuple(part.reshape(*x.shape[:2], self.heads, -1).transpose(1, 2) for part in parts)

    def forward(self, x: Tensor, bias: Tensor | None, keep: Tensor | None = None) -> Tensor:
        query, key, value = self._project(x)
        if keep is not None:
            query = query.index_select(2, keep)
            if bias is not None and bias.shape[2] > 1:
                bias = bias.index_select(2, keep)
        return self.proj(attend(query, key, value, bias))

    def weights(self, x: Tensor, bias: Tensor | None) -> Tensor:
        """Who attends to whom, [B, heads, S, S]: for pictures, as `forward` never forms it."""
        query, key, _ = self._project(x)
        logits = query @ key.transpose(-1, -2) * query.shape[-1] ** -0.5
        return (logits if bias is None else logits + bias).softmax(-1)


class Mlp(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.fc1 = nn.Linear(config.width, config.mlp_width)
        self.activation = ACTIVATIONS[config.activation]()
        self.dropout = nn.Dropout(config.dropout)
        self.fc2 = nn.Linear(config.mlp_width, config.width)

    def forward(self, x: Tensor) -> Tensor:
        return self.fc2(self.dropout(self.activation(self.fc1(x))))


class Block(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(config.width, eps=config.norm_eps)
        self.attn = Attention(config)
        self.norm2 = nn.LayerNorm(config.width, eps=config.norm_eps)
        self.mlp = Mlp(config)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, x: Tensor, bias: Tensor | None, keep: Tensor | None = None) -> Tensor:
        attended = self.dropout(self.attn(self.norm1(x), bias, keep))
        x = attended + (x if keep is None else x.index_select(1, keep))
        return x + self.dropout(self.mlp(self.norm2(x)))


class Encoder(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.layers))
        self.norm = nn.LayerNorm(config.width, eps=config.norm_eps)

    def forward(self, x: Tensor, bias: Tensor | None = None, keep: Tensor | None = None) -> Tensor:
        """[B, S, D] -> [B, S, D].

        `bias` is added to the attention logits, and broadcasts to [B, heads, S, S]. With `keep`,
        a list of positions, the last layer computes those alone and the result is [B, kept, D].
        """
        for index, block in enumerate(self.blocks, start=1):
            x = block(x, bias, keep if index == len(self.blocks) else None)
        return self.norm(x)
