"""The YORO authors' checkpoints, and the names that their tensors have here."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from yoro_ros.errors import YoroError
from yoro_ros.model.paper.configs import YORO_BASE
from yoro_ros.model.weights import matching
from yoro_ros.model.yoro import Yoro

# The start of a name here -> its start in the authors' files. The first match counts.
_AUTHORS_PREFIXES = {
    "stem.text_embeddings.": "text_embeddings.",
    "stem.token_type_embeddings.": "token_type_embeddings.",
    "stem.patch_embed.": "transformer.patch_embed.proj.",
    "stem.": "transformer.",
    "encoder.": "transformer.",
    "head.pooler.": "pooler.dense.",
    "head.classifier.": "classifier.",
    "head.regressor.0.": "bbox_regressor.layers.0.",
    "head.regressor.2.": "bbox_regressor.layers.1.",
    "head.regressor.4.": "bbox_regressor.layers.2.",
    "head.object_alignment.": "contrastive_align_projection_",
    "head.patch_alignment.": "patch_contrastive_align_projection_",
}
_UNUSED = ("image_pooler.", "text_pooler.", "criterion.", "answer_", "text_embeddings.position_ids")
# Their Cops-Ref model has six more tokens, for question answering, which give no boxes.
_COPS_REF_TOKENS, _COPS_REF_BOX_TOKENS = 11, 5


def authors_name(name: str) -> str:
    prefix = next(prefix for prefix in _AUTHORS_PREFIXES if name.startswith(prefix))
    return _AUTHORS_PREFIXES[prefix] + name.removeprefix(prefix)


def from_authors(weights: Mapping[str, Tensor], source: str | Path) -> Yoro:
    """`yoro-base` with these weights, in whichever variant they are. It has no vocabulary yet."""
    stem, head = dict(YORO_BASE.stem), dict(YORO_BASE.head)
    det_token = weights.get(authors_name("stem.det_token"))
    if det_token is not None and det_token.ndim == 3:
        stem["detection_tokens"] = det_token.shape[1]
        if det_token.shape[1] == _COPS_REF_TOKENS:
            head["box_tokens"] = _COPS_REF_BOX_TOKENS
    patch_alignment = authors_name("head.patch_alignment.")
    head["patch_alignment"] = any(name.startswith(patch_alignment) for name in weights)

    with torch.device("meta"):  # no time is spent on random weights
        model = Yoro(dataclasses.replace(YORO_BASE, stem=stem, head=head))
    own = matching(model.state_dict(), weights, source, authors_name)
    for name in sorted(weights.keys() - set(map(authors_name, own))):
        if not name.startswith(_UNUSED):
            raise YoroError(f"{source} has the tensor {name}, which YORO has not; check the file")
    model.load_state_dict({k: v.float().contiguous() for k, v in own.items()}, assign=True)
    return model.eval()
