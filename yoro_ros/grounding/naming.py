"""Finding the things in an image with no query, and saying later how well a name fits each."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import yaml

from yoro_ros.answer import Detection
from yoro_ros.engines.cache import EngineCache
from yoro_ros.engines.dispatcher import Dispatcher, Pass
from yoro_ros.engines.text import MAX_QUERIES_PER_CALL
from yoro_ros.errors import InputError
from yoro_ros.geometry.boxes import area, corners_of, intersection, nms
from yoro_ros.grounding.inspector import (
    attribute_cues,
    compound_cues,
    halves_and_whole,
    names_inspected,
    rivals_named,
)
from yoro_ros.grounding.likeness import Looks, unit
from yoro_ros.grounding.object_store import ObjectStore
from yoro_ros.grounding.passes import Passes
from yoro_ros.grounding.recogniser import FEATURES, Features
from yoro_ros.grounding.sight import Sight
from yoro_ros.grounding.things import thing_type
from yoro_ros.image.colours import colour_shares
from yoro_ros.image.images import Pixels, size_of
from yoro_ros.language.queries import check_query
from yoro_ros.language.reading import Phrase, Reading
from yoro_ros.model.config import FULL
from yoro_ros.model.open.colours import WHOLE_BOX
from yoro_ros.model.open.stem import OwlStem
from yoro_ros.reasoning.weights import Cues

MOST_THINGS = 64

_LEAST_FIT = -3.5  # Below this logit, for every name of the vocabulary, a patch shows no thing.
_NAMES_A_PASS = 16
_WITHIN = 0.8  # Of a box, inside another of the same name: it is a part of that one, or a group.


@cache
def vocabulary() -> tuple[str, ...]:
    groups = yaml.safe_load(Path(__file__).with_name("vocabulary.yaml").read_text("utf-8"))
    return tuple(name.strip() for names in groups.values() for name in names.split(","))


def cues_of(fits: np.ndarray, rivals: np.ndarray) -> dict[str, np.ndarray]:
    """A false box is steady from every side, but some other name fits it better."""
    return {"fit": fits, "lead": (fits - rivals).clip(max=0)}


class Namer:
    def __init__(self, dispatcher: Dispatcher, store: ObjectStore, sight: Sight) -> None:
        self._dispatcher, self._store = dispatcher, store
        self._names, self._recogniser = sight.names, sight.recogniser
        self._weights = sight.weights
        self._vocabulary: np.ndarray | None = None

    @property
    def thing_type(self) -> np.dtype:
        return thing_type(self._stem.backbone.embedding, WHOLE_BOX.stop)

    @cached_property
    def fingerprint(self) -> str:
        """Of the published towers, which make a map's features. Teaching leaves them alone."""
        layer = self._stem.text_tower.get_parameter("embed.weight")[:256].detach().float().cpu()
        return hashlib.sha256(layer.contiguous().numpy().data).hexdigest()[:16]

    def inventory(
        self, rgb: Pixels, names: Sequence[str], preset: str, threshold: float
    ) -> Passes[list[Detection]]:
        phrases = self.phrases_beside_vocabulary(names)
        yield from self.prepare()
        things = self.things(rgb, self.features(rgb, preset))
        return (yield from self.listed(things, phrases, preset, threshold))

    def listed(
        self, things: np.ndarray, phrases: Sequence[Phrase], preset: str, threshold: float
    ) -> Passes[list[Detection]]:
        """Those of an image's things that have a name, each once."""
        labels, scores = yield from self.labels(things, phrases, preset)
        kept: list[Detection] = []
        for n in np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= threshold)]:
            one = Detection(tuple(things["box"][n].tolist()), float(scores[n]), labels[n])
            if not any(one.label == other.label and _is_nested(one, other) for other in kept):
                kept.append(one)
        return kept

    def prepare(self) -> Passes[None]:
        """Embed the vocabulary. That takes seconds, so it is kept beside the engines."""
        if self._vocabulary is not None:
            return
        store, names, taught = EngineCache(), vocabulary(), self._stem.taught.offsets
        key = {"names": names, "prompt": self._stem.config.prompt, "model": self.fingerprint}
        path = store.path("vocabulary", key | {"taught": taught is not None and taught.tolist()})
        if (stored := store.read(path)) is None:
            stored = (yield from self.embed(names)).astype("<f4").tobytes()
            with suppress(OSError):  # The engines' own writes report it.
                store.write(path, stored)
        self._vocabulary = np.frombuffer(stored, "<f4").reshape(len(names), -1)

    def features(self, rgb: Pixels, preset: str = FULL) -> Sequence[np.ndarray]:
        """One pass."""
        return self._dispatcher.infer(rgb, [Pass(preset, heads=(FEATURES,))])[0].heads[0]

    def things(self, rgb: Pixels, image: Sequence[np.ndarray]) -> np.ndarray:
        """From the features of a pass, best first. It needs `prepare`, and not the model."""
        features, size = Features(*image), size_of(rgb)
        shift, scale = features.response[:, :1], features.response[:, 1:]
        patches = np.zeros(len(scale), self.thing_type)
        patches["meaning"] = scale * np.hstack([features.embeddings, shift])
        patches["box"] = corners_of(features.boxes).clip(0, 1) * (*size, *size)
        patches["look"], patches["colours"] = features.looks
        self.set_rivals(patches)
        likely = patches[(patches["rival"] >= _LEAST_FIT) & (area(patches["box"]) > 0)]
        likely = likely[np.argsort(-likely["rival"], kind="stable")[: 3 * MOST_THINGS]]
        things = likely[nms(likely["box"])[:MOST_THINGS]]
        things["shares"] = colour_shares(rgb, things["box"] / (*size, *size))
        return np.asarray(things)

    def set_rivals(self, things: np.ndarray) -> None:
        assert self._vocabulary is not None
        fits = things["meaning"] @ self._vocabulary.T
        things["rival"], things["label"] = fits.max(1), np.array(vocabulary(), "S")[fits.argmax(1)]

    def phrases_beside_vocabulary(self, names: Sequence[str]) -> list[Phrase]:
        """The remembered names, and a user's own."""
        if isinstance(names, str) or len(names) > MAX_QUERIES_PER_CALL:
            raise InputError(f"the names are a list of at most {MAX_QUERIES_PER_CALL}")
        for name in names:
            check_query(name)
        shown = self._store.counts()
        every = dict.fromkeys([*shown, *(name.strip() for name in names)])
        return [Phrase(name, name, True, name in shown) for name in every]

    def labels(
        self, things: np.ndarray, phrases: Sequence[Phrase], preset: str = FULL
    ) -> Passes[tuple[list[str], np.ndarray]]:
        """Each thing's best name, and its score. A remembered name that fits comes first."""
        rivals, own = things["rival"], (yield from self._chances(things, phrases, preset))
        # Past its rival a name gains by its fit alone, so the best fit has the highest score.
        scores = np.column_stack(
            [*own.values(), self._weights.chance("map", cues_of(rivals, rivals))]
        )
        is_remembered = np.array([*(one.is_remembered for one in own), False])
        best = (scores + is_remembered * (scores > 0.5) - 1e-4 * np.arange(len(own) + 1)).argmax(1)
        names = [one.name for one in own]
        pairs = zip(best.tolist(), things["label"].tolist(), strict=True)
        labels = [names[n] if n < len(names) else known.decode() for n, known in pairs]
        return labels, scores[np.arange(len(things)), best]

    def fits(self, things: np.ndarray, reading: Reading) -> Passes["Fits"]:
        """For things from passes at `FULL`."""
        names = dict.fromkeys(
            name for one in reading.walk() for name in one.any_of if not name.is_id
        )
        inspected = names_inspected(reading)
        embeddings = dict(zip(inspected, (yield from self.embed(inspected)), strict=True))
        return Fits(things, (yield from self._chances(things, list(names), FULL)), embeddings)

    def _chances(
        self, things: np.ndarray, phrases: Sequence[Phrase], preset: str
    ) -> Passes[dict[Phrase, np.ndarray]]:
        spoken = [one for one in phrases if not one.is_remembered]
        fits = things["meaning"] @ (yield from self.embed([one.text for one in spoken])).T
        chances = dict(
            zip(spoken, self._weights.chance("map", cues_of(fits.T, things["rival"])), strict=True)
        )
        if shown := [one for one in phrases if one.is_remembered]:
            yield from self._recogniser.study(shown, preset, hurried=False)
            looks = Looks(unit(things["look"].astype("f4")), unit(things["colours"].astype("f4")))
            chances |= {one: self._recogniser.chances(one.text, looks, preset) for one in shown}
        return chances

    def embed(self, names: Sequence[str]) -> Passes[np.ndarray]:
        """[N, E + 1]: what a thing's `meaning` is multiplied by."""
        rows = np.ones((len(names), self._stem.backbone.embedding + 1), np.float32)
        for start in range(0, len(names), _NAMES_A_PASS):
            if start:
                yield
            rows[start : start + _NAMES_A_PASS, :-1] = self._names(names[start:][:_NAMES_A_PASS])
        return rows

    @property
    def _stem(self) -> OwlStem:
        stem = self._dispatcher.model.stem
        if not (isinstance(stem, OwlStem) and FULL in stem.presets):
            raise InputError(
                "this model cannot name things by itself; use yoro-open, or one taught from it"
            )
        return stem


class Fits:
    """How well each part of one reading fits some things. It checks as an `Inspector` does."""

    def __init__(
        self,
        things: np.ndarray,
        named: dict[Phrase, np.ndarray],
        embeddings: dict[str, np.ndarray],
    ) -> None:
        self.named = named
        """For each name, the chance that it is each thing's."""
        self._things, self._embeddings = things, embeddings

    def attribute_cues(self, name: Phrase, attribute: tuple[str, ...], rows: np.ndarray) -> Cues:
        logits = self._logits(rivals_named(name, attribute), rows)
        return attribute_cues(attribute, logits, lambda: self._things["shares"][rows])

    def compound_cues(self, halves: tuple[str, str], rows: np.ndarray) -> Cues:
        return compound_cues(self._logits(halves_and_whole(halves), rows))

    def _logits(self, names: Sequence[str], rows: np.ndarray) -> np.ndarray:
        return np.asarray(
            self._things["meaning"][rows] @ np.array([self._embeddings[n] for n in names]).T
        )


def _is_nested(one: Detection, other: Detection) -> bool:
    return bool(intersection(one.box, other.box) > _WITHIN * area([one.box, other.box]).min())
