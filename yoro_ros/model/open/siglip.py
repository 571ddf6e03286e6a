"""SigLIP 2, which tells how well a crop shows what a name says. A thorough look asks it."""

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from yoro_ros.model.config import EncoderConfig
from yoro_ros.model.encoder import Encoder, FloatLinear, Mlp, attend
from yoro_ros.model.hub import hub_file
from yoro_ros.model.published import CLIP_LAYERS, load_tower, read_published

SOURCE = "google/siglip2-base-patch16-224"
SIDE = 224

_CONFIG = EncoderConfig(768, 12, 12, 3072, 0.0, 1e-6, "tanh_gelu")
_PATCH = 16
_CONTEXT = 64
_FLOAT_BLOCKS = 4


class CropTower(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        width = _CONFIG.width
        self.patch_embedding = nn.Conv2d(3, width, _PATCH, stride=_PATCH)
        self.positions = nn.Parameter(torch.zeros((SIDE // _PATCH) ** 2, width))
        self.encoder = Encoder(_CONFIG)
        # Their inputs peak in other channels for each picture, which int8 cannot hold: with it,
        # the embedding's cosine with the true one falls to 0.8.
        for mlp in [one for one in self.encoder.modules() if isinstance(one, Mlp)][-_FLOAT_BLOCKS:]:
            mlp.fc2 = FloatLinear(_CONFIG.mlp_width, width)
        self.probe = nn.Parameter(torch.zeros(1, 1, width))
        self.qkv, self.proj = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.norm, self.mlp = nn.LayerNorm(width, _CONFIG.norm_eps), Mlp(_CONFIG)

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        """RGB [1, 3, SIDE, SIDE] from 0 to 255 -> its embedding [1, 768], of any length."""
        x = self.patch_embedding(pixels * (1 / 127.5) - 1).flatten(2).transpose(1, 2)
        x = torch.cat([self.probe, self.encoder(x + self.positions)], dim=1)
        # The probe attends to the patches, which pools them.
        parts = self.qkv(x).unflatten(-1, (3, _CONFIG.heads, -1)).permute(2, 0, 3, 1, 4)
        x = self.proj(attend(parts[0, :, :, :1], parts[1, :, :, 1:], parts[2, :, :, 1:], None))
        return ((x + self.mlp(self.norm(x)))[:, 0],)


class TextTower(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.positions = nn.Parameter(torch.zeros(_CONTEXT, _CONFIG.width))
        self.encoder = Encoder(_CONFIG)
        self.embed = nn.Linear(_CONFIG.width, _CONFIG.width)

    def forward(self, tokens: Tensor) -> tuple[Tensor]:
        """What `Tokens` gives for a text -> its embedding [1, 768], of any length."""
        return (self.embed(self.encoder(tokens + self.positions)[:, -1]),)


class Tokens:
    """Their table of 800 MB stays in the mapped file, and costs no memory.

    It is downloaded all the same: a robot may meet any word offline, and the hub's checksum covers
    only the whole file.
    """

    def __init__(self) -> None:
        (self._table,) = read_published(SOURCE, _TEXT_NAMES, ["tokens.weight"]).values()
        self.tokenizer = Tokenizer.from_file(str(hub_file(SOURCE, "tokenizer.json")))
        self.tokenizer.enable_truncation(_CONTEXT)

    def __call__(self, text: str) -> Tensor:
        """The embeddings of its tokens, [1, _CONTEXT, 768]."""
        return self._table[self.tokenizer.encode(text.lower()).ids][None].float()


def load_text_tower() -> TextTower:
    return load_tower(TextTower, _TEXT_NAMES, SOURCE)


def load_crop_tower() -> CropTower:
    return load_tower(CropTower, _CROP_NAMES, SOURCE)


_CROP_NAMES = {
    r"^vision_model\.(head\.)?": "",
    **CLIP_LAYERS,
    r"^attention\.in_proj_": "qkv.",
    r"^attention\.out_proj": "proj",
    "^layernorm": "norm",
}
_TEXT_NAMES = {r"^text_model\.": "", "^head": "embed", **CLIP_LAYERS}
