"""The models to time: a user's, or the published shapes with seeded weights."""

import json
import string
import tempfile
from pathlib import Path

import torch

from yoro_ros.engines.example_inputs import QUERIES
from yoro_ros.model.config import ModelConfig
from yoro_ros.model.folder import CONFIG_FILE, find_model, load_model
from yoro_ros.model.paper.configs import PSEUDO_Q, YORO_BASE
from yoro_ros.model.paper.words import BERT_WORDS, VOCABULARY_FILE
from yoro_ros.model.yoro import Yoro

_UNSHIPPED = {config.name: config for config in (YORO_BASE, PSEUDO_Q)}


def is_seeded(model: str, seeded: bool) -> bool:
    """The paper's models ship without weights. A frame takes as long with random ones."""
    return seeded or (model in _UNSHIPPED and not Path(model).is_dir())


def seeded_model(config: ModelConfig) -> Yoro:
    """A model of this shape that needs no file and no network."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = Yoro(config)
        if model.stem.borrowed:
            model.stem.seed_borrowed()  # type: ignore[operator]
            return model.eval().requires_grad_(False)

    # The example queries are one token a word, as they are to BERT. Other words are spelled.
    letters = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
    words = list(dict.fromkeys([*special, *" ".join(QUERIES).split(), *letters]))
    spare = range(config.stem.get("vocabulary_size", BERT_WORDS) - len(words))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, VOCABULARY_FILE).write_text("\n".join([*words, *map("[{}]".format, spare)]))
        model.stem.fetch(Path(folder))
    return model.eval().requires_grad_(False)


def model_to_time(name: str, seeded: bool) -> Yoro:
    if not is_seeded(name, seeded):
        return load_model(name).requires_grad_(False)
    if name in _UNSHIPPED:
        return seeded_model(_UNSHIPPED[name])
    stored = (find_model(name) / CONFIG_FILE).read_text(encoding="utf-8-sig")
    return seeded_model(ModelConfig.from_dict(json.loads(stored)))
