"""The model and the data that a `yoro-open` run starts from."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from torch import Tensor

from yoro_ros.datasets import load_samples, require_images
from yoro_ros.datasets.sample import Sample
from yoro_ros.errors import YoroError
from yoro_ros.model.config import ModelConfig
from yoro_ros.model.folder import load_model, own_weights
from yoro_ros.model.open.backbone import Backbone
from yoro_ros.model.open.stem import OwlStem
from yoro_ros.model.open.taught_words import MAX_TAUGHT_WORDS, TaughtWords
from yoro_ros.model.open.words import read_query
from yoro_ros.model.yoro import Yoro
from yoro_ros.training.open.settings import SMALL_ENCODER, OpenSettings
from yoro_ros.training.recipe import Recipe

ABOUT = "It stands on the towers that its config names. The figures are of held-out images."


def open_stem(model: Yoro) -> OwlStem:
    if not isinstance(model.stem, OwlStem):
        raise YoroError(f"this recipe trains yoro-open, and {model.config.name} is another kind")
    return model.stem


def new_config(**stem: Any) -> ModelConfig:
    """A small encoder on the published towers."""
    return ModelConfig("yoro-open", {"kind": "owl", **stem}, SMALL_ENCODER, {"kind": "pointer"})


def on_towers(backbone: Backbone, **stem: Any) -> Yoro:
    """An untrained model."""
    shape = asdict(backbone)
    return build_model(new_config(source=shape.pop("source"), towers=shape, **stem), {})


def build_model(config: ModelConfig, weights: dict[str, Tensor]) -> Yoro:
    """With its towers. What `weights` leaves out is untrained."""
    try:
        model = Yoro(config)
    except ValueError as error:
        raise YoroError(f"the recipe's model cannot be built: {error}") from error
    model.load_state_dict(weights, strict=False)
    model.stem.fetch()
    return model


def starting_model(start: str | None, settings: OpenSettings) -> Yoro:
    config, weights = _new_encoder(settings) if start is None else _stored(start)
    if settings.plain not in (None, config.stem.get("plain", False)):
        # The numbers of patches and of answers go back to their defaults.
        stem = {key: value for key, value in config.stem.items() if key != "patches"}
        head = {key: value for key, value in config.head.items() if key != "ranked"}
        config = replace(config, stem=stem | {"plain": settings.plain}, head=head)
    return build_model(config, weights)


def _stored(name: str) -> tuple[ModelConfig, dict[str, Tensor]]:
    open_stem(model := load_model(name, released=True))
    return model.config, own_weights(model)


def _new_encoder(settings: OpenSettings) -> tuple[ModelConfig, dict[str, Tensor]]:
    tower: dict[str, Any] = {}
    weights: dict[str, Tensor] = {}
    if settings.adapter_from is not None:
        donor, weights = _stored(settings.adapter_from)
        keys = ("source", "towers", "plain", "adapter_rank", "tower_widths")
        tower = {key: donor.stem[key] for key in keys if key in donor.stem}
    config = new_config(
        candidates=settings.candidates,
        text_layers=settings.text_layers,
        meaning_dropout=settings.meaning_dropout,
        look_dropout=settings.look_dropout,
        without=settings.without_features,
        **tower,
    )
    return (
        replace(config, encoder=settings.encoder, head=config.head | {"refine": settings.refine}),
        {k: v for k, v in weights.items() if k.startswith(("stem.adapter.", "stem.pruning."))},
    )


def add_words(model: Yoro, names: Sequence[str]) -> None:
    """Give the model a word to be taught for each name that has none yet."""
    stem = open_stem(model)
    # The tower gets runs of words between grammar words, and a name's last run is its noun.
    nouns = (read_query([word.text for word in stem.words(name)])[1][0][1] for name in names)
    words = tuple(dict.fromkeys([*stem.taught.words, *nouns]))
    if len(words) > MAX_TAUGHT_WORDS:
        raise YoroError(f"a model can be taught {MAX_TAUGHT_WORDS} names, not {len(words):,}")
    known, stem.taught = stem.taught, TaughtWords(words, stem.backbone.embedding)
    if known.offsets is not None and stem.taught.offsets is not None:
        stem.taught.offsets.data[: len(known.words)] = known.offsets.data
    model.config = replace(model.config, stem={**model.config.stem, "taught_words": list(words)})


def read_data(recipe: Recipe) -> list[Sample]:
    """The rows of the recipe's datasets, less those of a published validation or test split."""
    if not recipe.data:
        raise YoroError("this recipe needs data; give --data a manifest, as `yoro label` writes")
    samples = [
        sample
        for path in recipe.data
        for sample in load_samples(path)
        if not sample.split or sample.split.lower().startswith("train")
    ]
    if not samples:
        raise YoroError("the data has no training rows, only validation or test ones; give others")
    require_images(samples)
    return samples
