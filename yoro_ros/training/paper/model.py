"""The model that a run begins with."""

import dataclasses
from typing import Any, cast

from torch import nn

from yoro_ros.errors import YoroError
from yoro_ros.model.config import ModelConfig
from yoro_ros.model.folder import load_model
from yoro_ros.model.hub import hub_file
from yoro_ros.model.paper.configs import PSEUDO_Q, YORO_BASE
from yoro_ros.model.paper.grid_stem import INITIAL_STD, GridConfig, GridStem
from yoro_ros.model.paper.pretrained import load_bert, load_detr, load_vilt
from yoro_ros.model.paper.pseudo_q_stem import PseudoQStem
from yoro_ros.model.paper.words import VOCABULARY_FILE, WordPieces
from yoro_ros.model.weights import matching
from yoro_ros.model.yoro import Yoro
from yoro_ros.training.paper.settings import PaperSettings

# As in DETR, the first convolution and the first stage keep their weights.
_FROZEN = ("stem.image_tower.backbone.conv1.", "stem.image_tower.backbone.stages.layer1.")


def _configured(config: ModelConfig, settings: PaperSettings, words: WordPieces) -> ModelConfig:
    def given(*names: str) -> dict[str, Any]:
        values = {name: getattr(settings.shape, name) for name in names}
        return {name: value for name, value in values.items() if value is not None}

    encoder = dataclasses.replace(
        config.encoder, dropout=settings.dropout, **given("width", "layers", "heads", "mlp_width")
    )
    stem = config.stem | given("short_side", "long_side", "patch_size", "detection_tokens")
    stem["vocabulary_size"] = len(words.words)
    head = config.head | given("add_text_cls")
    head["object_alignment"] = settings.object_text
    head["patch_alignment"] = settings.patch_text != "none"

    if encoder.width % encoder.heads:
        raise YoroError(f"paper.shape: make width {encoder.width} a multiple of heads")
    patch, short, long = (
        stem.get(name, getattr(GridConfig, name))
        for name in ("patch_size", "short_side", "long_side")
    )
    if not patch <= short <= long:
        raise YoroError("paper.shape: keep patch_size <= short_side <= long_side")
    return dataclasses.replace(config, stem=stem, encoder=encoder, head=head)


def _new(config: ModelConfig, settings: PaperSettings, words: WordPieces) -> Yoro:
    model = Yoro(_configured(config, settings, words))
    stem, width = cast(GridStem, model.stem), model.config.encoder.width
    stem.words = words
    # The paper's 0.02 at its width, and the same gain at any other.
    std = INITIAL_STD * (YORO_BASE.encoder.width / width) ** 0.5
    for module in model.modules():
        if isinstance(module, nn.Linear | nn.Embedding):
            nn.init.normal_(module.weight, std=std)
        if isinstance(module, nn.Linear):
            nn.init.zeros_(module.bias)
    # Where nothing pre-trained replaces them, positions as faint as that drown in the patches.
    nn.init.normal_(stem.pos_embed[:, 1:])
    return model


def _continued(start: str, settings: PaperSettings) -> Yoro:
    """All of `start`, detection tokens and heads too. Only an alignment that it lacks is new."""
    source = load_model(start)
    if not isinstance(source.stem, GridStem):
        raise YoroError(f"{start} is not a yoro-base or pseudo-q model; use the teach recipe")
    model = _new(source.config, settings, source.stem.words)
    weights = source.state_dict()
    inherited = {
        name: like
        for name, like in model.state_dict().items()
        if name in weights or "_alignment." not in name
    }
    model.load_state_dict(matching(inherited, weights, start), strict=False)
    return model


def _pretrained(settings: PaperSettings) -> Yoro:
    words = WordPieces(hub_file(settings.vocabulary, VOCABULARY_FILE))
    model = _new(PSEUDO_Q if settings.model == "pseudo-q" else YORO_BASE, settings, words)
    if isinstance(model.stem, PseudoQStem):
        if settings.detr:
            load_detr(model.stem.image_tower, settings.detr)
        if settings.bert:
            load_bert(model.stem.text_tower, settings.bert)
    elif settings.vilt:
        load_vilt(model, settings.vilt)
    return model


def starting_model(start: str | None, settings: PaperSettings) -> Yoro:
    model = _continued(start, settings) if start else _pretrained(settings)
    for name, parameter in model.named_parameters():
        if settings.detr and name.startswith(_FROZEN):
            parameter.requires_grad_(False)
    return model
