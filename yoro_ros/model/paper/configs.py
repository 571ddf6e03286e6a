"""The published shapes of the two models."""

from yoro_ros.model.config import EncoderConfig, ModelConfig

YORO_BASE = ModelConfig("yoro-base", {"kind": "patch"}, EncoderConfig(), {"kind": "regression"})
PSEUDO_Q = ModelConfig(
    "pseudo-q",
    {"kind": "pseudo-q"},
    EncoderConfig(width=256, layers=6, heads=8, mlp_width=2048),
    {"kind": "regression"},
)
