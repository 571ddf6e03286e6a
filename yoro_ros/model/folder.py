"""A model on disk: a folder with a config, safetensors weights and a card."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from yoro_ros.errors import YoroError
from yoro_ros.files import atomic_path, check_output, read_text
from yoro_ros.model.config import ModelConfig
from yoro_ros.model.weights import matching
from yoro_ros.model.yoro import Yoro
from yoro_ros.resources import shipped

CONFIG_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"
CARD_FILE = "README.md"
MODEL_FILES = (CONFIG_FILE, WEIGHTS_FILE, CARD_FILE, "vocab.txt")

_NOT_SHIPPED = {
    "yoro-base": "make its folder with `yoro import CHECKPOINT DIR` or `yoro train`",
    "pseudo-q": "make its folder with `yoro train`",
}


def find_model(model: str | Path) -> Path:
    """The folder of a shipped model's name, or of a path."""
    names = sorted(config.parent.name for config in shipped("models").glob(f"*/{CONFIG_FILE}"))
    folder = Path(model).expanduser()
    if isinstance(model, str) and model.lower() in names:
        return shipped("models") / model.lower()
    if (folder / CONFIG_FILE).is_file():
        return folder
    if folder.is_dir():
        raise YoroError(f"{folder} is not a model folder: it has no {CONFIG_FILE}")
    if str(model) in _NOT_SHIPPED:
        raise YoroError(f"{model} ships without weights; {_NOT_SHIPPED[str(model)]}")
    raise YoroError(f"unknown model {str(model)!r}; use {', '.join(names)} or a model folder")


def own_weights(model: Yoro) -> dict[str, Tensor]:
    """The tensors that a folder stores: all but those that the stem borrows from the hub."""
    borrowed = tuple(f"stem.{name}." for name in model.stem.borrowed)
    return {key: value for key, value in model.state_dict().items() if not key.startswith(borrowed)}


def load_model(model: str | Path, released: bool = False) -> Yoro:
    """A shipped model or a folder, in fp32 on the CPU, in evaluation mode.

    `released` leaves out the layers that an engine may replace, until the stem's `restore`.
    """
    folder = find_model(model)
    try:
        stored = json.loads(read_text(folder / CONFIG_FILE, max_megabytes=1))
        network = Yoro(ModelConfig.from_dict(stored))
    except (YoroError, ValueError, TypeError, KeyError) as error:
        raise YoroError(f"{folder / CONFIG_FILE} is not a usable model config: {error}") from error
    try:
        weights = load_file(folder / WEIGHTS_FILE)
    except (SafetensorError, OSError) as error:
        raise YoroError(f"cannot read {folder / WEIGHTS_FILE} ({error}); copy it again") from error
    own = matching(own_weights(network), weights, folder / WEIGHTS_FILE)
    if unknown := sorted(weights.keys() - own.keys()):
        raise YoroError(f"{folder} has a tensor that its config does not describe: {unknown[0]}")
    network.load_state_dict(own, strict=False)
    network.stem.fetch(folder, released)
    return network.eval()


def check_free(folder: Path, overwrite: bool = False) -> None:
    """Refuse a place in which `save_model` would fail, or write over something unasked."""
    for name in MODEL_FILES:
        check_output(folder / name, overwrite)


@contextmanager
def written_aside(folder: Path) -> Iterator[Path]:
    """Yield a place for a model, which moves into `folder` on success: a failure mixes no two."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", suffix=".partial", dir=folder) as aside:
        yield Path(aside)
        # The config goes last: it marks a model.
        for file in sorted(Path(aside).iterdir(), key=lambda file: file.name == CONFIG_FILE):
            if (folder / file.name).is_file():
                shutil.copymode(folder / file.name, file)
            file.replace(folder / file.name)


def save_model(
    model: Yoro, folder: str | Path, card: str | None = None, dtype: torch.dtype = torch.float32
) -> None:
    """Write `model` so that `load_model` reads it back. Over another, use `written_aside`."""
    (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
    weights = {
        key: value.to("cpu", dtype if value.is_floating_point() else value.dtype).contiguous()
        for key, value in own_weights(model).items()
    }
    (folder / WEIGHTS_FILE).write_bytes(save(weights))
    model.stem.save_extras(folder)
    card = card or f"# {model.config.name}\n\nA yoro_ros model.\n"
    (folder / CARD_FILE).write_text(card, encoding="utf-8")
    save_config(model.config, folder)


def save_config(config: ModelConfig, folder: Path) -> None:
    with atomic_path(folder / CONFIG_FILE) as path:
        path.write_text(json.dumps(config.to_dict(), indent=2) + "\n", encoding="utf-8")
