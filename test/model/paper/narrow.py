"""Small random models of the paper's two kinds, which need no download."""

import tempfile
from pathlib import Path

import torch

from yoro_ros.model.config import EncoderConfig, ModelConfig
from yoro_ros.model.yoro import Yoro

WORDS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "the", "red", "left", "cup", "spoon")
TOWERS = {
    "resnet_width": 4,
    "resnet_depths": (1, 2, 1, 1),
    "image_width": 32,
    "image_layers": 1,
    "text_width": 64,
    "text_layers": 1,
}


def narrow_model(kind, layers=2, **stem):
    torch.manual_seed(0)
    sizes = {"kind": kind, "vocabulary_size": len(WORDS), "short_side": 64, "long_side": 96}
    stem = sizes | (TOWERS if kind == "pseudo-q" else {}) | stem
    encoder = EncoderConfig(width=32, layers=layers, heads=2, mlp_width=64)
    model = Yoro(ModelConfig(kind, stem, encoder, {"kind": "regression"}))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "vocab.txt").write_text("\n".join(WORDS))
        model.stem.fetch(Path(folder))
    return model.eval()
