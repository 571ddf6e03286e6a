"""Finding the things in an image with no query, and saying later how well a name fits each."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from pathlib import Path

import numpy as np
import yaml

from yoro_ros.answer import Detection
from yoro_ros.engines.cache import EngineCache
from yoro_ros.engines.dispatcher import Dispatcher, Pass
from yoro_ros.engines.text import MAX_QUERIES_PER_CALL
from yoro_ros.errors import InputError
from yoro_ros.geometry.boxes import area, corners_of, intersection, iou, nms
from yoro_ros.grounding.inspector import (
    attribute_cues,
    compound_cues,
    halves_and_whole,
    names_inspected,
    rivals_named,
    rivals_unnamed,
)
from yoro_ros.grounding.likeness import Looks, unit
from yoro_ros.grounding.object_store import ObjectStore
from yoro_ros.grounding.passes import Passes
from yoro_ros.grounding.recogniser import FEATURES, Features
from yoro_ros.grounding.second_opinion import LOGITS_A_COSINE
from yoro_ros.grounding.sight import Sight
from yoro_ros.grounding.things import CROP_SCALE, note_find, thing_type
from yoro_ros.image.colours import colour_shares, shades
from yoro_ros.image.images import Pixels, size_of
from yoro_ros.language.lexicon import is_about_a_top
from yoro_ros.language.queries import check_query
from yoro_ros.language.reading import Phrase, Reading
from yoro_ros.model.config import FULL
from yoro_ros.model.open.colours import WHOLE_BOX
from yoro_ros.model.open.stem import OwlStem
from yoro_ros.reasoning.weights import Cues, checked

MOST_THINGS = 64
ALONE, CHECKED = "map", checked("map")
"""The kinds of weights for a name that is asked for: without a crop, and with one."""
CHECKED_LABEL = checked("map label")
"""For the label of a thing with a crop. As every thing has a label, that must be surer."""
FORMAT_1 = "map format 1"
"""For what has not been seen since such a file was written."""

_LEAST_FIT = -3.5  # Below this logit, for every name of the vocabulary, a patch shows no thing.
_NAMES_A_PASS = 16
_SAME_LOOK = 0.7
_SAME_KIND = 0.6  # The cosine from which two names are as good as one: "woman" and "person".
_CLEAR_LEAD = 1.0  # In logits.
# The models learned from the web, where these words mean something else than in a room.
_SENSES = {"mouse": "computer mouse", "iron": "clothes iron", "scale": "weighing scale"}
_WITHIN = 0.8  # Of a box, inside another of the same name: it is a part of that one, or a group.


@cache
def vocabulary(group: str = "") -> tuple[str, ...]:
    groups = yaml.safe_load(Path(__file__).with_name("vocabulary.yaml").read_text("utf-8"))
    lists = [groups[group]] if group else groups.values()
    return tuple(name.strip() for names in lists for name in names.split(","))


@cache
def crop_vocabulary() -> np.ndarray:
    """The second model's embeddings of it, which take minutes. tools/embed_vocabulary.py does."""
    return np.asarray(np.load(Path(__file__).with_name("vocabulary.npy")), np.float32)


class Namer:
    def __init__(self, dispatcher: Dispatcher, store: ObjectStore, sight: Sight) -> None:
        self._dispatcher, self._store = dispatcher, store
        self._names, self._recogniser = sight.names, sight.recogniser
        self._weights, self._second = sight.weights, sight.second_opinion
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

    def things(
        self,
        rgb: Pixels,
        image: Sequence[np.ndarray],
        finds: Sequence[Detection] = (),
        looks: Sequence[np.ndarray] | np.ndarray = (),
    ) -> np.ndarray:
        """From the features of a pass, best first. It needs `prepare`, and not the model.

        However faint, they include what questions have found: in this image, or with such `looks`.
        """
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
        found = patches[[iou(one.box, patches["box"]).argmax() for one in finds]]
        found["box"] = np.reshape([one.box for one in finds], (-1, 4))
        alike = (
            unit(np.reshape(looks, (-1, patches["look"].shape[1])).astype("f4"))
            @ unit(features.looks[0]).T
        )
        things = np.concatenate(
            [things, found, patches[alike.argmax(1)[alike.max(1) > _SAME_LOOK]]]
        )
        things = things[nms(things["box"])]
        for one in finds:
            note_find(things[iou(one.box, things["box"]).argmax()], one.label.encode(), one.score)
        boxes = things["box"] / (*size, *size)
        things["shares"], things["shade"] = colour_shares(rgb, boxes), shades(rgb, boxes)
        return np.asarray(things)

    def set_rivals(self, things: np.ndarray) -> None:
        assert self._vocabulary is not None
        fits = things["meaning"] @ self._vocabulary.T
        things["rival"] = fits.max(1)
        if things["crops"].any():
            cosines = _crops(things["crop"]) @ crop_vocabulary().T
            fits += cosines
            things["joint_rival"], things["crop_mean"] = fits.max(1), cosines.mean(1)
        things["label"] = np.array(vocabulary(), "S")[fits.argmax(1)]

    def cues_of_names(self, things: np.ndarray, names: Sequence[str]) -> Passes[Cues]:
        """Each is [names, things]."""
        yield from self.prepare()
        assert self._vocabulary is not None
        names = [_SENSES.get(one, one) for one in names]
        embeddings = yield from self.embed(names)
        cosines = np.zeros((len(names), len(things)), np.float32)
        if names and self._is_checked(things).any():
            cosines = (yield from self._second.name_passes(names)) @ _crops(things["crop"]).T
        # Names have much in common, so they are compared less their mean.
        ours, labels = (
            unit(one - self._vocabulary.mean(0)) for one in (embeddings, self._vocabulary)
        )
        kinship = (ours @ labels.T)[:, _label_rows(things)]
        cues = _cues(things, embeddings @ things["meaning"].T, cosines)
        kinship = kinship.clip(0, _SAME_KIND)
        return {**cues, "kinship": kinship, "unlike lead": cues["lead"] * (kinship < _SAME_KIND)}

    def cues_of_labels(self, things: np.ndarray) -> Cues:
        assert self._vocabulary is not None
        fits = np.einsum("ij,ij->i", things["meaning"], self._vocabulary[_label_rows(things)])
        return _cues(things, fits, things["joint_rival"] - fits)

    def _label_chance(self, things: np.ndarray) -> np.ndarray:
        cues = {**self.cues_of_labels(things), "unlike lead": np.zeros(len(things))}
        return self._chance(things, cues, CHECKED_LABEL, things["crops"] > 0)

    def _is_checked(self, things: np.ndarray) -> np.ndarray:
        """A map may have come from a machine that had the second model."""
        return np.asarray(
            (has_crop := things["crops"] > 0) & (has_crop.any() and self._second.is_available)
        )

    def _chance(
        self, things: np.ndarray, cues: Cues, kind: str, is_checked: np.ndarray
    ) -> np.ndarray:
        """`kind` is that of the weights for the things that are checked."""
        both, alone, old = (self._weights.chance(one, cues) for one in (kind, ALONE, FORMAT_1))
        return np.select([is_checked, things["is_of_format_1"]], [both, old], alone)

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
        own = yield from self._chances(things, phrases, preset)
        scores = np.column_stack([*own.values(), self._label_chance(things)])
        is_remembered = np.array([*(one.is_remembered for one in own), False])
        best = (scores + is_remembered * (scores > 0.5) - 1e-4 * np.arange(len(own) + 1)).argmax(1)
        names = np.array([*(one.name for one in own), ""])
        labels = np.where(
            best < len(own), names[best], np.array(vocabulary())[_label_rows(things)]
        ).tolist()
        return labels, scores[np.arange(len(things)), best]

    def fits(self, things: np.ndarray, reading: Reading) -> Passes["Fits"]:
        """For things from passes at `FULL`."""
        claims = [claim for one in reading.walk() for claim in one.claims]
        worn = [claim.landmarks[0] for claim in claims if is_about_a_top(claim)]
        aliases = {
            (one, name): _aliases(name, one.label, one in worn)
            for one in reading.walk()
            for name in one.any_of
            if not name.is_id
        }
        every = list(dict.fromkeys(chain(*aliases.values())))
        chances = yield from self._chances(things, every, FULL)
        named = {  # The things of a format 1 file answer as they did.
            key: np.maximum(chances[some[0]], chances[some[-1]] * ~things["is_of_format_1"])
            for key, some in aliases.items()
        }
        inspected = names_inspected(reading)
        embeddings = dict(zip(inspected, (yield from self.embed(inspected)), strict=True))
        attributes = (claim.attribute for claim in claims)
        qualities = {}
        for attribute in filter(None, attributes) if self._is_checked(things).any() else ():
            qualities[attribute] = yield from self._second.name_passes(rivals_unnamed(attribute))
        return Fits(things, named, embeddings, qualities)

    def _chances(
        self, things: np.ndarray, phrases: Sequence[Phrase], preset: str
    ) -> Passes[dict[Phrase, np.ndarray]]:
        spoken = [one for one in phrases if not one.is_remembered]
        cues = yield from self.cues_of_names(things, [one.text for one in spoken])
        chances = dict(
            zip(spoken, self._chance(things, cues, CHECKED, self._is_checked(things)), strict=True)
        )
        leads = np.where(self._is_checked(things), cues["joint lead"], cues["lead"])
        for row, one in enumerate(spoken):
            if one.is_landmark and len(things):
                # A table passes for a "counter" only where there is nothing more like one.
                is_other = (cues["kinship"][row] < _SAME_KIND) & (leads[row] < -_CLEAR_LEAD)
                is_other &= np.isin(things["label"], np.array(vocabulary("furniture"), "S"))
                chances[one] *= ~is_other | (chances[one] == chances[one].max())
            is_found = things["found_as"] == one.name.encode()
            chances[one] = np.maximum(chances[one], (is_found * things["found_score"]).max(1))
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


@dataclass(frozen=True)
class Fits:
    """How well each part of one reading fits some things. It checks as an `Inspector` does."""

    things: np.ndarray
    named: dict[tuple[Reading, Phrase], np.ndarray]
    """For each name of each part, the chance that it is each thing's."""
    embeddings: dict[str, np.ndarray]
    qualities: dict[tuple[str, ...], np.ndarray]
    """For each attribute, the second model's embeddings of its rivals."""

    def attribute_cues(self, name: Phrase, attribute: tuple[str, ...], rows: np.ndarray) -> Cues:
        logits = self._logits(rivals_named(name, attribute), rows)
        second = None
        if attribute in self.qualities:
            second = _crops(self.things["crop"][rows]) @ self.qualities[attribute].T
            second[self.things["crops"][rows] == 0] = np.nan
        shares, shade = (self.things[name][rows] for name in ("shares", "shade"))
        return attribute_cues(attribute, logits, second, lambda: shares, lambda: shade)

    def compound_cues(self, halves: tuple[str, str], rows: np.ndarray) -> Cues:
        return compound_cues(self._logits(halves_and_whole(halves), rows))

    def _logits(self, names: Sequence[str], rows: np.ndarray) -> np.ndarray:
        return np.asarray(
            self.things["meaning"][rows] @ np.array([self.embeddings[n] for n in names]).T
        )


def _aliases(name: Phrase, label: str, is_worn: bool) -> list[Phrase]:
    """A "blue bin" may be recognised where no "bin" is, and a "red shirt" only as its wearer."""
    if name.is_shown or not label.endswith(f" {name.text}"):
        return [name]
    return [name, name._replace(text="person" if is_worn else label)]


def _cues(things: np.ndarray, fits: np.ndarray, cosines: np.ndarray) -> Cues:
    """A false box is steady from every side, but some other name fits it better."""
    return {
        "fit": fits,
        "lead": (fits - things["rival"]).clip(max=0),
        "crop": cosines - things["crop_mean"],
        "joint lead": (fits + cosines - things["joint_rival"]).clip(max=0),
    }


def _crops(stored: np.ndarray) -> np.ndarray:
    """Scaled, so that their product with a name's embedding compares with a logit."""
    return np.multiply(stored, np.float32(LOGITS_A_COSINE / CROP_SCALE), dtype="f4")


def _label_rows(things: np.ndarray) -> np.ndarray:
    names = np.array(vocabulary(), things["label"].dtype)
    order = np.argsort(names)
    return np.asarray(order[names[order].searchsorted(things["label"]).clip(max=len(order) - 1)])


def _is_nested(one: Detection, other: Detection) -> bool:
    return bool(intersection(one.box, other.box) > _WITHIN * area([one.box, other.box]).min())
