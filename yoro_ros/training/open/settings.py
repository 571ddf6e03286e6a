"""The `open` section of a recipe."""

from dataclasses import dataclass
from pathlib import Path

from yoro_ros.model.config import EncoderConfig
from yoro_ros.training.settings import between

SMALL_ENCODER = EncoderConfig(width=128, layers=3, heads=4, mlp_width=256, dropout=0.0)


@dataclass(frozen=True)
class OpenSettings:
    """config/recipes/open.yaml explains each key."""

    adapter_from: str | None = None
    encoder: EncoderConfig = SMALL_ENCODER
    candidates: int = between(2, 64, default=24)
    text_layers: int = between(1, 12, default=2)
    meaning_dropout: float = between(0, 1, default=0.2)
    look_dropout: float = between(0, 1, default=0.5)
    without_features: tuple[str, ...] = ()
    refine: bool = True
    plain: bool | None = None

    views: tuple[str, ...] = ("balanced", "balanced")
    without_kinds: tuple[str, ...] = ()
    written_share: float = between(0, 0.95, default=0.15)
    hold_out_one_in: int = between(2, 1000, default=5)
    cache: Path | None = None

    calibrate: bool = True
    keep_of_start: float = between(0, 1, default=0.0)

    zoomed_out_views: int = between(0, 100, default=0)
    boxes: Path | None = None
    boxes_share: float = between(0, 0.95, default=0.2)
    word_learning_rate: float = between(0, 1, default=0.0)
