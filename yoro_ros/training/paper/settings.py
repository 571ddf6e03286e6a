"""The `paper` section of a recipe."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from yoro_ros.model.paper.pretrained import DETR, VILT
from yoro_ros.model.paper.words import BERT
from yoro_ros.training.matcher import GIOU_WEIGHT, L1_WEIGHT
from yoro_ros.training.settings import between


@dataclass(frozen=True)
class Shape:
    """Departures from the published model, or from the recipe's `start`."""

    width: int | None = between(8, 8192, default=None)
    layers: int | None = between(1, 64, default=None)
    heads: int | None = between(1, 128, default=None)
    mlp_width: int | None = between(8, 32768, default=None)
    short_side: int | None = between(8, 2048, default=None)
    long_side: int | None = between(8, 4096, default=None)
    patch_size: int | None = between(2, 128, default=None)
    detection_tokens: int | None = between(0, 300, default=None)
    add_text_cls: bool | None = None


@dataclass(frozen=True)
class PaperSettings:
    # A new model. With `start`, only `shape` and `dropout` apply.
    model: Literal["yoro-base", "pseudo-q"] = "yoro-base"
    shape: Shape = field(default_factory=Shape)
    dropout: float = between(0, 0.9, default=0.1)
    vocabulary: str = BERT  # these four are hub repositories or folders; null is random weights
    vilt: str | None = VILT
    detr: str | None = DETR
    bert: str | None = BERT
    tower_rate: float = between(0, 10, default=0.1)  # pseudo-q's towers, times learning_rate

    l1_weight: float = between(0, 1000, default=L1_WEIGHT)
    giou_weight: float = between(0, 1000, default=GIOU_WEIGHT)
    object_text: bool = True
    patch_text: Literal["contrastive", "kl", "none"] = "contrastive"

    images: Path | None = None  # where the format's own layout does not find them
    held_out: tuple[Path, ...] = ()  # pre-training leaves out these datasets' val and test images
    validation_share: float = between(0, 0.5, default=0.05)  # of the images, if no row is `val`
