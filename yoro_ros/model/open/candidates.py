"""The trained half of the image side: picking the patches that a query may mean, as tokens."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from yoro_ros.model.config import EncoderConfig
from yoro_ros.model.open.colours import COLOUR_FEATURES
from yoro_ros.model.open.owl import Patches
from yoro_ros.model.open.reader import ROLES, TextFeatures
from yoro_ros.model.open.relations import (
    PLACE_FEATURES,
    RANK_FEATURES,
    RELATIONS,
    place,
    ranks,
    relations,
)

_FITS = ROLES + 2
_FEATURES = {
    "fit": 3 * _FITS + 1,
    "place": PLACE_FEATURES,
    "rank": RANK_FEATURES,
    "context": 2 * RELATIONS * ROLES,
    "colour": COLOUR_FEATURES,
    "look": 48,
}


class ImageFeatures(NamedTuple):
    """What `encode_image` gives: the tower's `Patches`, and the colours in their boxes."""

    embeddings: Tensor
    response: Tensor
    boxes: Tensor
    colours: Tensor
    """[B, P, COLOUR_FEATURES]"""

    @property
    def patches(self) -> Patches:
        return Patches(self.embeddings, self.response, self.boxes)


class Shortlist(NamedTuple):
    tokens: Tensor
    """[B, K, D]"""
    bias: Tensor
    """[B, heads, K, K]: attention between candidates, from their geometry."""
    boxes: Tensor
    """[B, K, 4]"""
    ious: Tensor
    """[B, K, K]: their IoU."""
    prior: Tensor
    """[B, K]: the logits by which they were picked."""
    noun_fit: Tensor
    """[B, K]: OWL-ViT's logit for the first role."""
    relevance: Tensor
    """[B, P]: `prior` for every patch."""


def _take(values: Tensor, picked: Tensor) -> Tensor:
    return values.gather(1, picked[..., None].expand(-1, -1, values.shape[-1]))


class Candidates(nn.Module):
    def __init__(
        self, encoder: EncoderConfig, look_dropout: float, without: tuple[str, ...], embedding: int
    ) -> None:
        super().__init__()
        if unknown := set(without) - _FEATURES.keys():
            raise ValueError(f"no feature {min(unknown)!r}; there are {', '.join(_FEATURES)}")
        self.look_dropout = look_dropout
        self.used = [name for name in _FEATURES if name not in without]
        features, width = sum(_FEATURES[name] for name in self.used), encoder.width
        self.preferences = nn.Linear(width, _FITS + PLACE_FEATURES)
        nn.init.zeros_(self.preferences.weight)
        nn.init.zeros_(self.preferences.bias)
        self.likeness = nn.Parameter(torch.tensor([2.0, 1.5]))
        self.look = nn.Sequential(nn.Linear(embedding, 48), nn.LayerNorm(48), nn.Dropout(0.2))
        self.gates = nn.Linear(width, features)
        self.embed = nn.Sequential(
            nn.Linear(features, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        self.pair_weights = nn.Linear(width, encoder.heads * RELATIONS)

    def forward(self, text: TextFeatures, image: ImageFeatures, count: int) -> Shortlist:
        """Pick `count` patches for each query."""
        summary, phrases, patches = text.tokens[:, 0], text.phrases, image.patches
        # A logit is linear in its phrase, so mixing the phrases mixes their logits.
        mixed = text.roles.flatten(1, 2).transpose(1, 2) @ phrases.flatten(1, 2)
        fits = patches.logits(torch.cat([mixed, phrases[:, 0]], dim=1))
        places = place(patches.boxes)
        cues = torch.cat([fits * 0.25, places], dim=-1)
        # Not a matrix times a vector: that is an edge case of TensorRT's fusion, and gains nothing.
        relevance = fits[..., 0] + (cues * self.preferences(summary)[:, None]).sum(-1)
        prior, picked = relevance.topk(count, dim=1)

        boxes, own_fits = _take(patches.boxes, picked), _take(fits, picked)
        behind_best = own_fits - fits.amax(1, keepdim=True)
        to_scene = relations(boxes, patches.boxes)
        among = relations(boxes, boxes)
        steepness, margin = self.likeness.unbind()
        likeness = torch.sigmoid(steepness * (behind_best[..., 0] + margin))
        # Where each role's object is, if it is here at all, and how surely it is here.
        whereabouts = fits[..., :ROLES].softmax(1), torch.sigmoid(fits[..., :ROLES] + 1)
        context = to_scene.flatten(1, 2) @ torch.cat(whereabouts, dim=-1)
        context = context.unflatten(1, (RELATIONS, count)).transpose(1, 2).flatten(2)
        look = self.look(_take(patches.embeddings, picked) * phrases.shape[-1] ** 0.5)
        if self.training:
            look = look * (torch.rand_like(look[:, :1, :1]) > self.look_dropout)

        lead = torch.exp(prior - prior[:, :1])[..., None]
        fit = [own_fits * 0.4 + 1.5, behind_best * 0.4, torch.sigmoid(own_fits + 2) * 2, lead]
        features = {
            "fit": torch.cat(fit, dim=-1),
            "place": _take(places, picked),
            "rank": ranks(boxes, among[:, 0], likeness),
            "context": torch.log(context + 0.05) * 0.5 + 1,
            "colour": _take(image.colours, picked) * 3 - 0.5,
            "look": look * 0.5,
        }
        # The query scales each feature, so that "red" or "left" can act in the very first layer.
        gates = 1 + self.gates(summary)[:, None]
        tokens = self.embed(torch.cat([features[name] for name in self.used], dim=-1) * gates)
        pair_weights = self.pair_weights(summary).unflatten(-1, (-1, RELATIONS))
        bias = (pair_weights @ among.flatten(2)).unflatten(-1, (count, count))
        return Shortlist(tokens, bias, boxes, among[:, 0], prior, own_fits[..., 0], relevance)
