"""The stem of `yoro-base`: no backbone, only linear patches and word embeddings."""

from torch import Tensor, nn

from yoro_ros.model.config import EncoderConfig
from yoro_ros.model.paper.grid_stem import GridConfig, GridStem
from yoro_ros.model.paper.words import TextEmbeddings


class PatchStem(GridStem):
    Config = GridConfig

    def __init__(self, config: GridConfig, encoder: EncoderConfig) -> None:
        super().__init__(config, encoder)
        width, patch = encoder.width, config.patch_size
        self.text_embeddings = TextEmbeddings(config.vocabulary_size, width, encoder.dropout)
        self.patch_embed = nn.Conv2d(3, width, patch, stride=patch)

    def embed_words(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.text_embeddings(ids)

    def embed_patches(self, pixels: Tensor, mask: Tensor) -> Tensor:
        return self.patch_embed(pixels / 127.5 - 1).flatten(2).transpose(1, 2)
