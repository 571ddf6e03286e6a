"""SigLIP 2, which tells how well a crop shows what a name says. A thorough look asks it."""

from collections.abc import Sequence

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from yoro_ros.model.config import EncoderConfig
from yoro_ros.model.encoder import Encoder, FloatLinear, Mlp, attend
from yoro_ros.model.hub import hub_file
from yoro_ros.model.published import CLIP_LAYERS, load_tower

SOURCE = "google/siglip2-base-patch16-224"
SIDE = 224

_CONFIG = EncoderConfig(768, 12, 12, 3072, 0.0, 1e-6, "tanh_gelu")
_PATCH, _CONTEXT, _VOCABULARY = 16, 64, 256_000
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


class _TextTower(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding.from_pretrained(torch.empty(_VOCABULARY, _CONFIG.width))
        self.positions = nn.Parameter(torch.zeros(_CONTEXT, _CONFIG.width))
        self.encoder = Encoder(_CONFIG)
        self.embed = nn.Linear(_CONFIG.width, _CONFIG.width)

    def forward(self, tokens: Tensor) -> Tensor:
        """From the embeddings [N, _CONTEXT, width] of the tokens."""
        keep = torch.tensor([_CONTEXT - 1], device=tokens.device)
        last = self.encoder(tokens + self.positions, keep=keep)
        return functional.normalize(self.embed(last[:, 0]), dim=-1)


class TextEmbedder:
    """Its layers run on `device`. Its 800 MB of tokens stay in the mapped file, and cost no memory.

    They are downloaded all the same: a robot may meet any word offline, and the hub's checksum
    covers only the whole file.
    """

    def __init__(self, device: torch.device | str = "cpu") -> None:
        tower = load_tower(_TextTower, _TEXT_NAMES, SOURCE)
        self._tokens = tower.tokens
        del tower.tokens
        self._tower, self._device = tower.to(device), device
        self._tokenizer = Tokenizer.from_file(str(hub_file(SOURCE, "tokenizer.json")))
        self._tokenizer.enable_truncation(_CONTEXT)

    @torch.no_grad()
    def __call__(self, texts: Sequence[str]) -> Tensor:
        """Unit embeddings [N, 768]."""
        ids = [self._tokenizer.encode(text.lower()).ids for text in texts]
        return self._tower.forward(self._tokens(torch.tensor(ids)).to(self._device))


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
