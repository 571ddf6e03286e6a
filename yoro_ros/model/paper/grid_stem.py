"""What the paper's stem and its baseline share: WordPiece text, a patch grid, detection tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from yoro_ros.errors import YoroError
from yoro_ros.model.config import EncoderConfig
from yoro_ros.model.encoder import key_bias
from yoro_ros.model.hub import hub_file
from yoro_ros.model.paper.words import BERT, BERT_WORDS, VOCABULARY_FILE, WordPieces
from yoro_ros.model.stem import Size, Stem, Tensors, Tokens

INITIAL_STD = 0.02
_CAMERA_SHAPES = ((1, 1), (4, 3), (16, 9))


@dataclass(frozen=True)
class GridConfig:
    """The defaults are the paper's."""

    vocabulary_size: int = BERT_WORDS
    short_side: int = 384
    long_side: int = 639
    patch_size: int = 32
    detection_tokens: int = 5


def _learned(count: int, width: int) -> nn.Parameter:
    return nn.Parameter(torch.randn(1, count, width) * INITIAL_STD)


class GridStem(Stem):
    """The sequence is: text, the image's CLS token, patches row by row, detection tokens.

    A subclass says how words and patches are embedded.
    """

    words: WordPieces  # after `fetch`

    def __init__(self, config: GridConfig, encoder: EncoderConfig) -> None:
        super().__init__()
        self.config = config
        self.grid = config.short_side // config.patch_size
        self.token_type_embeddings = nn.Embedding(2, encoder.width)  # text; everything else
        self.cls_token = _learned(1, encoder.width)
        self.pos_embed = _learned(1 + self.grid**2, encoder.width)
        self.det_token = _learned(config.detection_tokens, encoder.width)
        self.det_pos_embed = _learned(config.detection_tokens, encoder.width)
        self.dropout = nn.Dropout(encoder.dropout)

    def embed_words(self, ids: Tensor, mask: Tensor) -> Tensor:
        """[B, T], [B, T] -> [B, T, D]"""
        raise NotImplementedError

    def embed_patches(self, pixels: Tensor, mask: Tensor) -> Tensor:
        """[B, 3, H, W] from 0 to 255, and which patches are real [B, P] -> [B, P, D]."""
        raise NotImplementedError

    def fetch(self, folder: Path | None = None, released: bool = False) -> None:
        vocabulary = hub_file(str(folder or BERT), VOCABULARY_FILE)
        self.words = WordPieces(vocabulary)
        if len(self.words.words) != self.config.vocabulary_size:
            raise YoroError(
                f"{vocabulary} has {len(self.words.words)} words and the model "
                f"{self.config.vocabulary_size}; restore the file that it was trained with"
            )

    def save_extras(self, folder: Path) -> None:
        (folder / VOCABULARY_FILE).write_text("\n".join(self.words.words) + "\n", encoding="utf-8")

    def input_size(self, size: Size, preset: str = "balanced") -> Size:
        """The authors' rule, whatever the preset: the weights know one scale."""
        config, patch = self.config, self.config.patch_size
        short, long = sorted(size)
        new_short = config.short_side
        if long / short * new_short > config.long_side:
            new_short = round(config.long_side * short / long)
        new_long = int(new_short * long / short)
        if new_short < patch:  # A sliver, which their rule resizes to nothing.
            new_short, new_long = patch, config.long_side
        new_short, new_long = new_short // patch * patch, new_long // patch * patch
        return (new_long, new_short) if size[0] >= size[1] else (new_short, new_long)

    def canvas(self, input_size: Size) -> Size:
        """Common camera shapes fit exactly; any other is padded to the smallest that holds it."""
        config, patch = self.config, self.config.patch_size
        widest = (-(-config.long_side // patch) * patch, self.grid * patch)
        shapes = [widest, *(self.input_size(shape) for shape in _CAMERA_SHAPES)]
        shapes += [(height, width) for width, height in shapes]
        fitting = [(w, h) for w, h in shapes if w >= input_size[0] and h >= input_size[1]]
        return min(fitting, key=lambda shape: shape[0] * shape[1], default=input_size)

    def layout(self, sizes: Sequence[Size], canvas: Size) -> Tensors:
        """The patches' position embeddings [B, P, D], and their mask [B, P]."""
        patch = self.config.patch_size
        learned = self.pos_embed[:, 1:].transpose(1, 2).unflatten(2, (self.grid, self.grid))
        positions, masks = {}, {}
        for size in dict.fromkeys(sizes):
            columns, rows = size[0] // patch, size[1] // patch
            padding = (0, canvas[0] // patch - columns, 0, canvas[1] // patch - rows)
            own = functional.interpolate(
                learned, (rows, columns), mode="bilinear", align_corners=True
            )
            positions[size] = functional.pad(own[0], padding).flatten(1).T
            masks[size] = functional.pad(own.new_ones(rows, columns), padding).flatten() > 0
        return (
            torch.stack([positions[size] for size in sizes]),
            torch.stack([masks[size] for size in sizes]),
        )

    def tokenize(self, texts: Sequence[str]) -> Tensors:
        return self.words(texts)

    def encode_text(self, *tokens: Tensor) -> Tensors:
        """The mask [B, T] and the text's tokens [B, T, D]."""
        ids, mask = tokens
        return mask, self.embed_words(ids, mask) + self.token_type_embeddings.weight[0]

    def encode_image(self, pixels: Tensor, *layout: Tensor) -> Tensors:
        """The mask [B, 1 + P + Q] and tokens [B, 1 + P + Q, D] of all that follows the text."""
        positions, mask = layout
        batch = pixels.shape[0]
        summary = (self.cls_token + self.pos_embed[:, :1]).expand(batch, -1, -1)
        parts = [summary, self.embed_patches(pixels, mask) + positions]
        if self.config.detection_tokens:
            parts.append((self.det_token + self.det_pos_embed).expand(batch, -1, -1))
        x = self.dropout(torch.cat(parts, 1)) + self.token_type_embeddings.weight[1]
        seen = functional.pad(mask.to(x.dtype), (1, self.config.detection_tokens), value=1.0)
        return seen > 0, x

    def forward(self, text: Tensors, image: Tensors) -> Tokens:
        (text_mask, words), (image_mask, rest) = text, image
        x = torch.cat([words, rest], 1)
        mask = torch.cat([text_mask.to(x.dtype), image_mask.to(x.dtype)], 1)
        return Tokens(x, key_bias(mask, x.dtype), words.shape[1], self.config.detection_tokens)


def patch_positions(tokens: Tokens) -> slice:
    """Where a grid stem's patches lie in the sequence."""
    return slice(tokens.text_length + 1, tokens.x.shape[1] - tokens.detection_count)
