"""Where training starts: ViLT for `yoro-base`; DETR and BERT for `pseudo-q`."""

import re
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from yoro_ros.model.hub import weights_file
from yoro_ros.model.paper.checkpoint import authors_name
from yoro_ros.model.paper.towers import ImageTower, TextTower
from yoro_ros.model.paper.words import TEXT_LENGTH
from yoro_ros.model.weights import matching, read_tensors
from yoro_ros.model.yoro import Yoro

VILT = "dandelin/vilt-b32-mlm"
DETR = "facebook/detr-resnet-50"

# Each table is a list of substitutions, applied in order to a name in the source.
_VILT_TO_AUTHORS = {
    r"^vilt\.": "",
    r"^embeddings\.position_embeddings": "transformer.pos_embed",
    r"^embeddings\.cls_token": "transformer.cls_token",
    r"^embeddings\.patch_embeddings\.projection": "transformer.patch_embed.proj",
    r"^embeddings\.": "",
    r"^encoder\.layer\.": "transformer.blocks.",
    r"^layernorm\.": "transformer.norm.",
    r"attention\.attention\.": "attn.",
    r"attention\.output\.dense": "attn.proj",
    r"intermediate\.dense": "mlp.fc1",
    r"output\.dense": "mlp.fc2",
    "layernorm_before": "norm1",
    "layernorm_after": "norm2",
}
_BERT_TO_TOWER = {
    r"^bert\.": "",
    r"\.gamma$": ".weight",
    r"\.beta$": ".bias",
    r"^encoder\.layer\.": "blocks.",
    r"attention\.self\.": "attn.",
    r"attention\.output\.dense": "attn.proj",
    r"attention\.output\.LayerNorm": "norm1",
    r"intermediate\.dense": "mlp.fc1",
    r"output\.dense": "mlp.fc2",
    r"output\.LayerNorm": "norm2",
}
_DETR_TO_TOWER = {
    r"^model\.": "",
    r"^backbone\.conv_encoder\.model\.": "backbone.",
    r"^backbone\.layer": "backbone.stages.layer",
    "^input_projection": "projection",
    r"^encoder\.layers\.": "blocks.",
    r"self_attn\.q_proj": "attn.query",
    r"self_attn\.k_proj": "attn.key",
    r"self_attn\.v_proj": "attn.value",
    r"self_attn\.out_proj": "attn.proj",
    "self_attn_layer_norm": "norm1",
    "final_layer_norm": "norm2",
    r"\.fc([12])": r".mlp.fc\1",
}
_FROM_VILT = ("stem.", "encoder.", "head.pooler.")


def read_source(source: str) -> dict[str, Tensor]:
    """The weights of a hub repository, a local copy of one, or a checkpoint file."""
    return read_tensors(Path(source) if Path(source).is_file() else weights_file(source))


def _translate(weights: Mapping[str, Tensor], table: Mapping[str, str]) -> dict[str, Tensor]:
    """Rename the tensors, and join each layer's query, key and value into one."""
    renamed = {}
    for name, value in weights.items():
        for pattern, replacement in table.items():
            name = re.sub(pattern, replacement, name)
        renamed[name] = value
    for name in [name for name in renamed if ".attn.query." in name]:
        parts = [name.replace("query", part) for part in ("query", "key", "value")]
        if all(part in renamed for part in parts):
            renamed[name.replace("query", "qkv")] = torch.cat([renamed[part] for part in parts])
    return renamed


def load_vilt(model: Yoro, source: str = VILT) -> None:
    """Set all but the detection tokens and the new heads, from transformers' or ViLT's own file."""
    weights = _translate(read_source(source), _VILT_TO_AUTHORS)
    inherited = {
        name: like
        for name, like in model.state_dict().items()
        if name.startswith(_FROM_VILT) and not name.startswith("stem.det_")
    }
    model.load_state_dict(matching(inherited, weights, source, authors_name), strict=False)


def load_detr(tower: ImageTower, source: str = DETR) -> None:
    weights = _translate(read_source(source), _DETR_TO_TOWER)
    tower.load_state_dict(matching(tower.state_dict(), weights, source))


def load_bert(tower: TextTower, source: str) -> None:
    weights = _translate(read_source(source), _BERT_TO_TOWER)
    positions = "embeddings.position_embeddings.weight"
    if positions in weights:
        weights[positions] = weights[positions][:TEXT_LENGTH]
    tower.load_state_dict(matching(tower.state_dict(), weights, source))
