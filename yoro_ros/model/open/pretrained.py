"""Reading OWL-ViT's published weights into the towers."""

import re
from typing import TypeVar

import torch
from safetensors import SafetensorError, safe_open
from torch import nn

from yoro_ros.errors import YoroError
from yoro_ros.model.hub import hub_file
from yoro_ros.model.open.towers import SOURCE, ImageTower, TextTower

Tower = TypeVar("Tower", bound=nn.Module)

_BLOCK_NAMES = {
    "norm1": ["layer_norm1"],
    "norm2": ["layer_norm2"],
    "attn.qkv": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "attn.proj": ["self_attn.out_proj"],
    "mlp.fc1": ["mlp.fc1"],
    "mlp.fc2": ["mlp.fc2"],
}
_IMAGE_NAMES = {
    "encoder.blocks": "owlvit.vision_model.encoder.layers",
    "patch_embedding": "owlvit.vision_model.embeddings.patch_embedding",
    "class_token": "owlvit.vision_model.embeddings.class_embedding",
    "positions": "owlvit.vision_model.embeddings.position_embedding.weight",
    "input_norm": "owlvit.vision_model.pre_layernorm",
    "encoder.norm": "owlvit.vision_model.post_layernorm",
    "output_norm": "layer_norm",
    "embed": "class_head.dense0",
    "shift": "class_head.logit_shift",
    "scale": "class_head.logit_scale",
    "box.0": "box_head.dense0",
    "box.2": "box_head.dense1",
    "box.4": "box_head.dense2",
}
_TEXT_NAMES = {
    "encoder.blocks": "owlvit.text_model.encoder.layers",
    "tokens": "owlvit.text_model.embeddings.token_embedding",
    "positions": "owlvit.text_model.embeddings.position_embedding.weight",
    "encoder.norm": "owlvit.text_model.final_layer_norm",
    "embed": "owlvit.text_projection",
}


def _published_keys(key: str, names: dict[str, str]) -> list[str]:
    """The published tensors that, joined on the first axis, make our tensor `key`."""
    if block := re.fullmatch(r"encoder\.blocks\.(\d+)\.(.+)\.(weight|bias)", key):
        index, layer, kind = block.groups()
        return [f"{names['encoder.blocks']}.{index}.{part}.{kind}" for part in _BLOCK_NAMES[layer]]
    layer, dot, kind = key.rpartition(".") if "." in key else (key, "", "")
    return [names[layer] + dot + kind]


def _load(tower_class: type[Tower], names: dict[str, str], source: str) -> Tower:
    with torch.device("meta"):
        tower = tower_class()
    path = hub_file(source, "model.safetensors")
    weights = {}
    try:
        with safe_open(path, "pt") as published:
            for key in tower.state_dict():
                parts = [published.get_tensor(name) for name in _published_keys(key, names)]
                weights[key] = (parts[0] if len(parts) == 1 else torch.cat(parts)).float()
    except SafetensorError as error:
        raise YoroError(f"{path.resolve()} is damaged ({error}); delete it and retry") from error
    # Assigned, not copied: the weights stay in the mapped file, and cost memory only when read.
    tower.load_state_dict(weights, assign=True)
    return tower.requires_grad_(False).eval()


def load_image_tower(source: str = SOURCE) -> ImageTower:
    return _load(ImageTower, _IMAGE_NAMES, source)


def load_text_tower(source: str = SOURCE) -> TextTower:
    return _load(TextTower, _TEXT_NAMES, source)
