"""What every stem does: turn pixels and words into the encoder's input tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal, TypeVar

import numpy as np
from torch import Tensor, nn

Tensors = tuple[Tensor, ...]
Array = TypeVar("Array", np.ndarray, Tensor)
Size = tuple[int, int]
"""(width, height) in pixels."""


@dataclass
class Tokens:
    """The encoder's input: text tokens, then image tokens, then detection tokens."""

    x: Tensor
    """[B, S, D]"""
    bias: Tensor
    """Added to the attention logits, hiding the padding; broadcasts to [B, heads, S, S]."""
    text_length: int
    detection_count: int
    extras: dict[str, Tensor] = field(default_factory=dict)
    """Whatever else this stem hands to its head and its losses."""


class Stem(nn.Module):
    """Built as `Stem(Stem.Config(...), encoder_config)`, with no download; `fetch` completes it.

    A frame's stages take and return tuples of batch-first tensors, for a back end to compile.
    """

    Config: ClassVar[type]

    resample: ClassVar[Literal["bicubic", "area"]] = "bicubic"
    """How images are resized: Pillow's bicubic exactly, or any smoothing filter."""

    borrowed: ClassVar[tuple[str, ...]] = ()
    """Submodules whose weights `fetch` brings from the hub; a model folder leaves them out."""

    text_buckets: ClassVar[tuple[int, ...]] = (8, 16, 40)
    """Lengths to which axis 1 of the text features may be cut, if only padding is lost."""

    presets: tuple[str, ...] = ()
    """Those that the stem tells apart."""

    parses_queries: bool = False
    """Whether it grounds the phrases that `yoro_ros.language` makes of a query, or the query."""
    sees_patches: ClassVar[bool] = False
    """Whether `encode_image` gives `ImageFeatures`, which tell objects apart."""

    def fetch(self, folder: Path | None = None, released: bool = False) -> None:
        """Load the vocabulary and the borrowed weights, from `folder` or the model hub.

        With `released`, what `release` would free is never read.
        """

    def seed_borrowed(self) -> None:
        """Instead of `fetch`: random borrowed weights of the real shapes, to time with no hub."""

    def release(self) -> None:
        """Free large borrowed layers, of which an engine has its own copy, until `restore`."""

    def restore(self, canvas: Size) -> None:
        """Have the layers for this canvas in memory."""

    def released_from(self, canvas: Size) -> str | None:
        """While this canvas's layers are released: a digest of all that `restore` makes them of."""
        return None

    def save_extras(self, folder: Path) -> None:
        """Write what `fetch` wants to find in a model folder, such as a vocabulary."""

    def input_size(self, size: Size, preset: str = "balanced") -> Size:
        """The size to which an image of `size` is resized."""
        raise NotImplementedError

    def canvas(self, input_size: Size) -> Size:
        """The static shape, one of a few, to which that input is padded right and below."""
        return input_size

    def example_size(self, canvas: Size) -> Size:
        """An input size that has this canvas."""
        return canvas

    def arrange(self, pixels: Array) -> Array:
        """A resized image [H, W, 3] as it goes into the top left of its canvas."""
        return pixels

    def layout(self, sizes: Sequence[Size], canvas: Size) -> Tensors:
        """Position embeddings and masks for inputs of `sizes` at the top left of `canvas`."""
        raise NotImplementedError

    def tokenize(self, texts: Sequence[str]) -> Tensors:
        """The inputs of `encode_text`, on the CPU."""
        raise NotImplementedError

    def encode_text(self, *tokens: Tensor) -> Tensors:
        """Features [B, T, ...] with T the largest bucket. The first is the boolean mask [B, T]."""
        raise NotImplementedError

    def encode_image(self, pixels: Tensor, *layout: Tensor) -> Tensors:
        """Features of `pixels` [B, 3, H, W]: RGB floats from 0 to 255, any value in the padding."""
        raise NotImplementedError

    def forward(self, text: Tensors, image: Tensors) -> Tokens:
        """Join the features of B texts and B images."""
        raise NotImplementedError
