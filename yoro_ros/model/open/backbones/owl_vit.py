"""OWL-ViT B/32's image and text towers.

They are built from this package's encoder, not transformers' classes, so that they take any input
size, compile without graph breaks and start quickly. A test holds them to transformers' outputs.
"""

from collections.abc import Sequence

import torch
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers
from torch import Tensor, nn
from torch.nn import functional

from yoro_ros.model.config import EncoderConfig
from yoro_ros.model.encoder import HIDDEN, Encoder
from yoro_ros.model.hub import hub_file
from yoro_ros.model.open.backbones import Patches, PatchTower
from yoro_ros.model.open.published import load_tower

SOURCE = "google/owlvit-base-patch32"
PATCH = 32
NATIVE_SIDE = 768
EMBEDDING = 512
LAYERS = 12

_MEAN = (0.48145466, 0.4578275, 0.40821073)
_STD = (0.26862954, 0.26130258, 0.27577711)
_START, _END, _CONTEXT = 49406, 49407, 16


def _encoder(width: int) -> Encoder:
    return Encoder(EncoderConfig(width, LAYERS, width // 64, 4 * width, 0.0, 1e-5, "quick_gelu"))


def _random(*shape: int) -> Tensor:
    # Drawing or scaling a meta tensor imports torch's compiler, which takes a second.
    empty = torch.empty(shape)
    return empty if empty.is_meta else 0.02 * torch.randn(shape)


class ImageTower(PatchTower):
    pixel_mean: Tensor
    pixel_gain: Tensor

    def __init__(self) -> None:
        super().__init__()
        mean, std = 255 * torch.tensor([_MEAN, _STD], device="cpu")[..., None, None]
        self.register_buffer("pixel_mean", mean, persistent=False)
        self.register_buffer("pixel_gain", 1 / std, persistent=False)
        self.patch_embedding = nn.Conv2d(3, 768, PATCH, stride=PATCH, bias=False)
        self.class_token = nn.Parameter(torch.zeros(768))
        self.positions = nn.Parameter(_random(1 + (NATIVE_SIDE // PATCH) ** 2, 768))
        self.input_norm = nn.LayerNorm(768)
        self.encoder = _encoder(768)
        self.output_norm = nn.LayerNorm(768)
        self.embed = nn.Linear(768, EMBEDDING)
        self.shift = nn.Linear(768, 1)
        self.scale = nn.Linear(768, 1)
        self.box = nn.Sequential(
            nn.Linear(768, 768), nn.GELU(), nn.Linear(768, 768), nn.GELU(), nn.Linear(768, 4)
        )

    def layout(self, side: int) -> tuple[Tensor, Tensor]:
        """Position embeddings [1, 1 + P, 768] and box biases [1, P, 4] for a square input."""
        cells, native = side // PATCH, NATIVE_SIDE // PATCH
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

    def forward(self, pixels: Tensor, positions: Tensor, box_bias: Tensor) -> Patches:
        """`pixels` is [B, 3, H, W], RGB from 0 to 255; the rest is a layout for its patches."""
        x = self.patch_embedding((pixels - self.pixel_mean) * self.pixel_gain)
        x = x.flatten(2).transpose(1, 2)
        x = torch.cat([self.class_token.expand(x.shape[0], 1, -1).to(x.dtype), x], dim=1)
        x = self.encoder(self.input_norm(x + positions))
        x = self.output_norm(x[:, 1:] * x[:, :1])
        embeddings = self.embed(x)
        response = torch.cat([self.shift(x), functional.elu(self.scale(x)) + 1], dim=-1)
        return Patches(_unit(embeddings), response, torch.sigmoid(self.box(x) + box_bias))


class TextTower(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding.from_pretrained(_random(_END + 1, 512))
        self.positions = nn.Parameter(torch.zeros(_CONTEXT, 512))
        self.encoder = _encoder(512)
        self.embed = nn.Linear(512, EMBEDDING, bias=False)

    def forward(self, ids: Tensor) -> Tensor:
        """`PhraseTokenizer`'s ids [N, L] -> unit embeddings [N, 512]."""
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

    def __init__(self, source: str | None = SOURCE) -> None:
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


_IMAGE_NAMES = {
    "encoder.blocks": "owlvit.vision_model.encoder.layers",
    "patch_embedding": "owlvit.vision_model.embeddings.patch_embedding",
    "class_token": "owlvit.vision_model.embeddings.class_embedding",
    "positions": "owlvit.vision_model.embeddings.position_embedding.weight",
    "input_norm": "owlvit.vision_model.pre_layernorm",
    "encoder.norm": "owlvit.vision_model.post_layernorm",
    "output_norm": "layer_norm",
    "embed": "class_head.dense0",
    "shift": "class_head.logit_shift",
    "scale": "class_head.logit_scale",
    "box.0": "box_head.dense0",
    "box.2": "box_head.dense1",
    "box.4": "box_head.dense2",
}
_TEXT_NAMES = {
    "encoder.blocks": "owlvit.text_model.encoder.layers",
    "tokens": "owlvit.text_model.embeddings.token_embedding",
    "positions": "owlvit.text_model.embeddings.position_embedding.weight",
    "encoder.norm": "owlvit.text_model.final_layer_norm",
    "embed": "owlvit.text_projection",
}


def load_image_tower(source: str = SOURCE, layers: bool = True) -> ImageTower:
    return load_tower(ImageTower, _IMAGE_NAMES, source, layers)


def load_text_tower(source: str = SOURCE) -> TextTower:
    return load_tower(TextTower, _TEXT_NAMES, source)
