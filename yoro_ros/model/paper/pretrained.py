"""Where training starts: ViLT for `yoro-base`; DETR and BERT for `pseudo-q`."""

from yoro_ros.model.paper.checkpoint import authors_name
from yoro_ros.model.paper.towers import ImageTower, TextTower
from yoro_ros.model.paper.words import TEXT_LENGTH
from yoro_ros.model.published import read_published
from yoro_ros.model.weights import matching
from yoro_ros.model.yoro import Yoro

VILT = "dandelin/vilt-b32-mlm"
DETR = "facebook/detr-resnet-50"

_VILT_TO_AUTHORS = {
    r"^vilt\.": "",
    r"^embeddings\.position_embeddings": "transformer.pos_embed",
    r"^embeddings\.cls_token": "transformer.cls_token",
    r"^embeddings\.patch_embeddings\.projection": "transformer.patch_embed.proj",
    r"^embeddings\.": "",
    r"^encoder\.layer\.": "transformer.blocks.",
    r"^layernorm\.": "transformer.norm.",
    r"attention\.attention\.([qkv])\w+": r"attn.\1",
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
    r"attention\.self\.([qkv])\w+": r"attn.\1",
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
    r"self_attn\.([qkv])_proj": r"attn.\1",
    r"self_attn\.out_proj": "attn.proj",
    "self_attn_layer_norm": "norm1",
    "final_layer_norm": "norm2",
    r"\.fc([12])": r".mlp.fc\1",
}
_FROM_VILT = ("stem.", "encoder.", "head.pooler.")


def load_vilt(model: Yoro, source: str = VILT) -> None:
    """Set all but the detection tokens and the new heads, from transformers' or ViLT's own file."""
    inherited = {
        name: like
        for name, like in model.state_dict().items()
        if name.startswith(_FROM_VILT) and not name.startswith("stem.det_")
    }
    weights = read_published(source, _VILT_TO_AUTHORS, map(authors_name, inherited))
    model.load_state_dict(matching(inherited, weights, source, authors_name), strict=False)


def load_detr(tower: ImageTower, source: str = DETR) -> None:
    weights = read_published(source, _DETR_TO_TOWER, tower.state_dict())
    tower.load_state_dict(matching(tower.state_dict(), weights, source))


def load_bert(tower: TextTower, source: str) -> None:
    weights = read_published(source, _BERT_TO_TOWER, tower.state_dict())
    positions = "embeddings.position_embeddings.weight"
    if positions in weights:
        weights[positions] = weights[positions][:TEXT_LENGTH]
    tower.load_state_dict(matching(tower.state_dict(), weights, source))
