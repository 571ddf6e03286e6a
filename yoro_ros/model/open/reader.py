"""The trained half of the text side: what part each word plays in the query."""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn

from yoro_ros.language.words import MAX_WORDS
from yoro_ros.model.config import EncoderConfig
from yoro_ros.model.encoder import HIDDEN, Encoder, key_bias
from yoro_ros.model.open.words import LEXICON, OPEN_WORD, PADDING

ROLES = 6
"""Learned mixtures of the query's phrases. The first picks the candidates: it learns to be the noun
that is meant. The others become its attributes and the things around it."""


class TextFeatures(NamedTuple):
    """What `encode_text` gives for T positions: the whole query, and then its words."""

    mask: Tensor
    """[B, T], false for padding."""
    tokens: Tensor
    """[B, T, D]"""
    phrases: Tensor
    """[B, T, 2, E]: each position's two phrases, embedded; zero where there is none."""
    roles: Tensor
    """[B, T, 2, ROLES]: each phrase's share in each role."""


class Reader(nn.Module):
    def __init__(
        self, encoder: EncoderConfig, layers: int, meaning_dropout: float, embedding: int
    ) -> None:
        super().__init__()
        self.lexicon = nn.Embedding(len(LEXICON) + OPEN_WORD + 1, encoder.width)
        nn.init.normal_(self.lexicon.weight, std=0.5)
        self.positions = nn.Parameter(0.2 * torch.randn(MAX_WORDS + 1, encoder.width))
        # A narrow, often absent view of what a word means: enough to tell a garment from a person,
        # too little to tie "left" to the nouns seen in training.
        self.meaning = nn.Sequential(nn.Linear(embedding, 48), nn.LayerNorm(48), nn.Dropout(0.15))
        self.meaning_dropout = meaning_dropout
        self.widen = nn.Linear(48, encoder.width)
        self.neighbours = nn.Conv1d(encoder.width, encoder.width, 3, padding=1)
        self.encoder = Encoder(replace(encoder, layers=layers))
        self.roles = nn.Linear(encoder.width, 2 * ROLES)

    def forward(self, ids: Tensor, phrases: Tensor) -> TextFeatures:
        """`ids` [B, T] are the lexicon's."""
        mask = ids != PADDING
        has_phrase = phrases.abs().amax(-1) > 0
        known = has_phrase[..., 0]
        if self.training:
            known = known & (torch.rand(known.shape, device=ids.device) > self.meaning_dropout)
        meaning = self.widen(self.meaning(phrases[:, :, 0] * phrases.shape[-1] ** 0.5))
        x = (self.lexicon(ids) + meaning * known[..., None]) * mask[..., None]
        x = x + self.neighbours(x.transpose(1, 2)).transpose(1, 2) + self.positions[: ids.shape[1]]
        x = self.encoder(x, key_bias(mask, x.dtype))
        roles = self.roles(x).unflatten(-1, (2, ROLES)).masked_fill(~has_phrase[..., None], HIDDEN)
        return TextFeatures(mask, x, phrases, roles.flatten(1, 2).softmax(1).view_as(roles))
