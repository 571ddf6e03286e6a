"""Loading other people's checkpoints into this package's modules, which name tensors otherwise."""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

import torch
from torch import Tensor, nn

from yoro_ros.errors import YoroError
from yoro_ros.model.hub import weights_file
from yoro_ros.model.weights import read_tensors

Tower = TypeVar("Tower", bound=nn.Module)
Renaming = Mapping[str, str]
"""Substitutions, applied in order to a checkpoint's name for a tensor."""

CLIP_LAYERS = {
    r"^encoder\.layers": "encoder.blocks",
    r"layer_norm([12])": r"norm\1",
    r"self_attn\.([qkv])_proj": r"attn.\1",
    r"self_attn\.out_proj": "attn.proj",
    r"^(post_layernorm|final_layer_norm)": "encoder.norm",
    r"^embeddings\.": "",
    "^token_embedding": "tokens",
    r"^position_embedding\.weight": "positions",
}
"""What the towers of OWL-ViT and of SigLIP have in common."""


def read_published(source: str, renaming: Renaming, wanted: Iterable[str]) -> dict[str, Tensor]:
    """The `wanted` tensors that `source` has. It is a hub repository, a local copy, or a file."""
    path, renamed = Path(source) if Path(source).is_file() else weights_file(source), {}
    for name, value in read_tensors(path).items():
        for pattern, replacement in renaming.items():
            name = re.sub(pattern, replacement, name)
        renamed[name] = value
    weights = {}
    for name in wanted:
        parts = [name.replace(".qkv.", f".{part}.") for part in "qkv"]
        if name in renamed:
            weights[name] = renamed[name]
        elif renamed.keys() >= set(parts):  # A layer's query, key and value are one tensor here.
            weights[name] = torch.cat([renamed[part] for part in parts])
    return weights


def load_tower(
    new_tower: Callable[[], Tower], renaming: Renaming, source: str, layers: bool = True
) -> Tower:
    """Without `layers`, the tower's `encoder` stays on the meta device."""
    with torch.device("meta"):
        tower = new_tower()
    weights = tower.state_dict()
    wanted = [name for name in weights if layers or not name.startswith("encoder.")]
    published = read_published(source, renaming, wanted)
    try:
        weights.update({name: published[name].float() for name in wanted})
        # Assigned, not copied: the weights stay in the mapped file, and cost memory only when read.
        tower.load_state_dict(weights, assign=True)
    except (KeyError, RuntimeError) as error:
        raise YoroError(f"{source} does not have the towers that this model was made on") from error
    return tower.requires_grad_(False).eval()
