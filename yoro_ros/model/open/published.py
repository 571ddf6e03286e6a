"""Loading a tower of this package's encoder from weights in transformers' CLIP layout."""

import re
from collections.abc import Callable
from typing import TypeVar

import torch
from torch import nn

from yoro_ros.errors import YoroError
from yoro_ros.model.hub import weights_file
from yoro_ros.model.weights import read_tensors

Tower = TypeVar("Tower", bound=nn.Module)

_BLOCK_NAMES = {
    "norm1": ["layer_norm1"],
    "norm2": ["layer_norm2"],
    "attn.qkv": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "attn.proj": ["self_attn.out_proj"],
    "mlp.fc1": ["mlp.fc1"],
    "mlp.fc2": ["mlp.fc2"],
}


def _published_keys(key: str, names: dict[str, str]) -> list[str]:
    """The published tensors that, joined on the first axis, make our tensor `key`."""
    if block := re.fullmatch(r"encoder\.blocks\.(\d+)\.(.+)\.(weight|bias)", key):
        index, layer, kind = block.groups()
        return [f"{names['encoder.blocks']}.{index}.{part}.{kind}" for part in _BLOCK_NAMES[layer]]
    layer, _, kind = key.rpartition(".")
    return [names.get(key) or f"{names[layer]}.{kind}"]


def load_tower(
    new_tower: Callable[[], Tower], names: dict[str, str], source: str, layers: bool = True
) -> Tower:
    """`names` gives the published name of each of our layers or tensors.

    Without `layers`, the tower's `encoder` stays on the meta device.
    """
    with torch.device("meta"):
        tower = new_tower()
    published, weights = read_tensors(weights_file(source)), tower.state_dict()
    try:
        for key in [key for key in weights if layers or not key.startswith("encoder.")]:
            parts = [published[name] for name in _published_keys(key, names)]
            weights[key] = (parts[0] if len(parts) == 1 else torch.cat(parts)).float()
        # Assigned, not copied: the weights stay in the mapped file, and cost memory only when read.
        tower.load_state_dict(weights, assign=True)
    except (KeyError, RuntimeError) as error:
        raise YoroError(f"{source} does not have the towers that this model was made on") from error
    return tower.requires_grad_(False).eval()
