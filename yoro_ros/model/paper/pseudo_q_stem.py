"""The stem of `pseudo-q`: the two-tower baseline that YORO does without."""

from dataclasses import dataclass

from torch import Tensor, nn

from yoro_ros.errors import YoroError
from yoro_ros.model.config import EncoderConfig
from yoro_ros.model.paper.grid_stem import GridConfig, GridStem
from yoro_ros.model.paper.towers import STRIDE, ImageTower, ResNet, TextTower
from yoro_ros.model.paper.words import BERT_NORM_EPS


@dataclass(frozen=True)
class PseudoQConfig(GridConfig):
    """The defaults are ResNet-50's, DETR's and BERT-base's."""

    resnet_width: int = 64
    resnet_depths: tuple[int, int, int, int] = (3, 4, 6, 3)
    image_width: int = 256
    image_layers: int = 6
    text_width: int = 768
    text_layers: int = 12


class PseudoQStem(GridStem):
    Config = PseudoQConfig

    def __init__(self, config: PseudoQConfig, encoder: EncoderConfig) -> None:
        super().__init__(config, encoder)
        if config.patch_size != STRIDE:
            raise YoroError(f"pseudo-q's ResNet has a stride of {STRIDE}; leave patch_size at that")
        image, text, dropout = config.image_width, config.text_width, encoder.dropout
        detr = EncoderConfig(
            image, config.image_layers, image // 32, 8 * image, dropout, 1e-5, "relu"
        )
        bert = EncoderConfig(text, config.text_layers, text // 64, 4 * text, dropout, BERT_NORM_EPS)
        self.image_tower = ImageTower(ResNet(config.resnet_width, config.resnet_depths), detr)
        self.text_tower = TextTower(config.vocabulary_size, bert)
        self.image_projection = nn.Linear(image, encoder.width)
        self.text_projection = nn.Linear(text, encoder.width)

    def embed_words(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.text_projection(self.text_tower(ids, mask))

    def embed_patches(self, pixels: Tensor, mask: Tensor) -> Tensor:
        return self.image_projection(self.image_tower(pixels, mask))
