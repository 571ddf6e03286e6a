"""The image and text towers of OWL-ViT and OWLv2, which are built alike.

They are built from this package's encoder, not transformers' classes, so that they take any input
size, compile without graph breaks and start quickly. A test holds them to transformers' outputs.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers
from torch import Tensor, nn
from torch.nn import functional

from yoro_ros.model.config import EncoderConfig
from yoro_ros.model.encoder import HIDDEN, Encoder, Mlp
from yoro_ros.model.hub import hub_file
from yoro_ros.model.published import CLIP_LAYERS

_MEAN = (0.48145466, 0.4578275, 0.40821073)
_STD = (0.26862954, 0.26130258, 0.27577711)
_START, _END, _CONTEXT = 49406, 49407, 16
_UNSEEN = (-2.0, 10.0)  # A shift and a scale under which no logit is above -10.


class Patches(NamedTuple):
    """What the image tower sees in each of P patches."""

    embeddings: Tensor
    """[B, P, E], of unit length, in the text tower's space."""
    response: Tensor
    """[B, P, 2]: the shift and the scale that turn a cosine into a logit."""
    boxes: Tensor
    """[B, P, 4], fractional (cx, cy, w, h)."""

    def logits(self, phrases: Tensor) -> Tensor:
        """Phrase embeddings [N, E] or [B, N, E] -> how well each patch fits each: [B, P, N]."""
        cosines = self.embeddings @ phrases.transpose(-1, -2)
        return (cosines + self.response[..., :1]) * self.response[..., 1:]


def _encoder(width: int, layers: int, heads: int, mlp_width: int) -> Encoder:
    return Encoder(EncoderConfig(width, layers, heads, mlp_width, 0.0, 1e-5, "quick_gelu"))


def _random(*shape: int) -> Tensor:
    # Drawing or scaling a meta tensor imports torch's compiler, which takes a second.
    empty = torch.empty(shape)
    return empty if empty.is_meta else 0.02 * torch.randn(shape)


class ImageTower(nn.Module):
    pixel_mean: Tensor
    pixel_gain: Tensor

    def __init__(self, shape: Sequence[int], patch: int, grid: int, embedding: int) -> None:
        super().__init__()
        self.patch, self.grid, width = patch, grid, shape[0]
        mean, std = 255 * torch.tensor([_MEAN, _STD], device="cpu")[..., None, None]
        self.register_buffer("pixel_mean", mean, persistent=False)
        self.register_buffer("pixel_gain", 1 / std, persistent=False)
        self.patch_embedding = nn.Conv2d(3, width, patch, stride=patch, bias=False)
        self.class_token = nn.Parameter(torch.zeros(width))
        self.positions = nn.Parameter(_random(1 + grid**2, width))
        self.input_norm = nn.LayerNorm(width)
        self.encoder = _encoder(*shape)
        self.output_norm = nn.LayerNorm(width)
        self.embed = nn.Linear(width, embedding)
        self.shift = nn.Linear(width, 1)
        self.scale = nn.Linear(width, 1)
        self.box = nn.Sequential(
            nn.Linear(width, width),
            nn.GELU(),
            nn.Linear(width, width),
            nn.GELU(),
            nn.Linear(width, 4),
        )

    def mlps(self) -> list[Mlp]:
        return [part for part in self.modules() if isinstance(part, Mlp)]

    def layout(self, side: int) -> tuple[Tensor, Tensor]:
        """Position embeddings [1, 1 + P, D] and box biases [1, P, 4] for a square input."""
        cells, native = side // self.patch, self.grid
        grid = self.positions[1:].float().T.reshape(1, -1, native, native)
        grid = functional.interpolate(grid, (cells, cells), mode="bicubic", align_corners=False)
        positions = torch.cat([self.positions[:1], grid.flatten(2)[0].T.to(self.positions)])

        # The box head reads its place from the position embedding. So a patch gets the bias of the
        # native patch at the same place, not that of a coarser grid, which would inflate the boxes.
        steps = (torch.arange(cells, device=positions.device) + 0.5) / cells + 0.5 / native
        y, x = torch.meshgrid(steps, steps, indexing="ij")
        size = torch.full_like(x, 1 / native)
        prior = torch.stack([x, y, size, size], dim=-1).flatten(0, 1).clamp(max=1)
        bias = torch.log(prior + 1e-4) - torch.log1p(1e-4 - prior)
        return positions[None], bias[None].to(positions)

    def _embed(self, pixels: Tensor) -> Tensor:
        x = self.patch_embedding((pixels - self.pixel_mean) * self.pixel_gain)
        return x.flatten(2).transpose(1, 2)

    def forward(
        self, pixels: Tensor, positions: Tensor, box_bias: Tensor, real: Tensor | None = None
    ) -> Patches:
        """`pixels` is [B, 3, H, W], RGB from 0 to 255; the rest is a layout for its patches.

        Where `real` [1, P, 1] is 0, a patch is padding: it is read as black, and fits no phrase.
        """
        x = self._embed(pixels)
        if real is not None:
            black = pixels.new_zeros(1, 3, self.patch, self.patch)
            x = x * real + self._embed(black) * (1 - real)
        x = torch.cat([self.class_token.expand(x.shape[0], 1, -1).to(x.dtype), x], dim=1)
        x = self.encoder(self.input_norm(x + positions))
        x = self.output_norm(x[:, 1:] * x[:, :1])
        embeddings = self.embed(x)
        response = torch.cat([self.shift(x), functional.elu(self.scale(x)) + 1], dim=-1)
        if real is not None:
            response = response * real + torch.cat([(1 - real) * n for n in _UNSEEN], dim=-1)
        return Patches(_unit(embeddings), response, torch.sigmoid(self.box(x) + box_bias))


class TextTower(nn.Module):
    def __init__(self, shape: Sequence[int]) -> None:
        super().__init__()
        width = shape[0]
        self.tokens = nn.Embedding.from_pretrained(_random(_END + 1, width))
        self.positions = nn.Parameter(torch.zeros(_CONTEXT, width))
        self.encoder = _encoder(*shape)
        self.embed = nn.Linear(width, width, bias=False)

    def forward(self, ids: Tensor) -> Tensor:
        """`PhraseTokenizer`'s ids [N, L] -> unit embeddings [N, E]."""
        length = ids.shape[1]
        x = self.tokens(ids) + self.positions[:length]
        x = self.encoder(x, x.new_full((1, 1, length, length), HIDDEN).triu(1))
        return _unit(self.embed(x[torch.arange(len(ids), device=ids.device), ids.argmax(1)]))


def _unit(x: Tensor) -> Tensor:
    # Scaled down first: the sum of squares would overflow fp16.
    x = x / x.abs().amax(-1, keepdim=True).clamp(min=1e-4)
    return x * (x * x).sum(-1, keepdim=True).clamp(min=1e-4).rsqrt()


class PhraseTokenizer:
    """CLIP's byte-pair encoding. With no `source` it spells letter by letter, for random towers."""

    def __init__(self, source: str | None) -> None:
        if source is None:
            alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
            pieces = models.BPE({letter: index for index, letter in enumerate(alphabet)}, [])
        else:
            files = (str(hub_file(source, name)) for name in ("vocab.json", "merges.txt"))
            pieces = models.BPE.from_file(*files, end_of_word_suffix="</w>")
        words = Regex(r"'s|'t|'re|'ve|'m|'ll|'d|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+")
        self._tokenizer = Tokenizer(pieces)
        self._tokenizer.normalizer = normalizers.Lowercase()
        self._tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [
                pre_tokenizers.Split(words, "removed", invert=True),
                pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
            ]
        )

    def __call__(self, phrases: Sequence[str]) -> Tensor:
        """Ids [N, L], cut to the 16 that the tower reads and padded to the longest."""
        rows = [
            [_START, *self._tokenizer.encode(phrase).ids[: _CONTEXT - 2], _END]
            for phrase in phrases
        ]
        length = max(map(len, rows))
        return torch.tensor([row + [0] * (length - len(row)) for row in rows])


IMAGE_NAMES = {
    r"^owl\w+\.vision_model\.": "",
    **CLIP_LAYERS,
    "^class_embedding": "class_token",
    "^pre_layernorm": "input_norm",
    "^layer_norm": "output_norm",
    r"^class_head\.dense0": "embed",
    r"^class_head\.logit_": "",
    r"^box_head\.dense0": "box.0",
    r"^box_head\.dense1": "box.2",
    r"^box_head\.dense2": "box.4",
}
TEXT_NAMES = {r"^owl\w+\.text_model\.": "", r"^owl\w+\.text_projection": "embed", **CLIP_LAYERS}
