"""Reading stored tensors, and holding them to those that a model expects."""

import pickle
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from yoro_ros.errors import YoroError

_LIGHTNING_CALLBACK = "pytorch_lightning.callbacks.model_checkpoint.ModelCheckpoint"


class _Callback:
    """Stands in for the one class that a Lightning file names, so that no code of it is run."""


def read_tensors(path: Path) -> dict[str, Tensor]:
    """The weights in a Lightning checkpoint, a bare state dict or a safetensors file."""
    if not path.is_file():
        raise YoroError(f"no file {path}; give the path of a checkpoint")
    try:
        if path.suffix.lower() == ".safetensors":
            return load_file(path)
        allowed = torch.serialization.safe_globals([(_Callback, _LIGHTNING_CALLBACK)])
        with allowed, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about the pickle protocol of files that then fail
            stored = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise YoroError(
            f"{path} is not a checkpoint of plain tensors, and nothing else is opened, as it "
            "could run code; download it again, or save its state_dict alone"
        ) from error
    except (SafetensorError, RuntimeError, EOFError, LookupError, ValueError, OSError) as error:
        raise YoroError(
            f"{path.resolve()} is damaged or is no checkpoint; delete it, and download it again"
        ) from error
    weights = stored.get("state_dict", stored) if isinstance(stored, dict) else None
    if not isinstance(weights, dict):
        raise YoroError(f"{path} holds no state_dict; give one of the authors' .ckpt files")
    return {str(name): value for name, value in weights.items() if isinstance(value, Tensor)}


def matching(
    expected: Mapping[str, Tensor],
    stored: Mapping[str, Tensor],
    source: str | Path,
    stored_name: Callable[[str], str] = str,
) -> dict[str, Tensor]:
    """For each `expected` tensor the stored one, which must exist, be finite and have its shape."""
    for own, like in expected.items():
        if (name := stored_name(own)) not in stored:
            raise YoroError(f"{source} lacks the tensor {name}; it is incomplete, or another model")
        if stored[name].shape != like.shape:
            raise YoroError(
                f"{source}: {name} has shape {list(stored[name].shape)}, not {list(like.shape)}; "
                "it is of a model of another size"
            )
        if not stored[name].isfinite().all():
            raise YoroError(f"{source}: {name} is not finite; use an earlier checkpoint")
    return {own: stored[stored_name(own)] for own in expected}
