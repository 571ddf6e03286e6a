"""From pixels and phrases to scored detections, by one launch of the model."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from yoro_ros.engines.dispatcher import Dispatcher, Output, Pass
from yoro_ros.engines.runners import Arrays, Lap
from yoro_ros.geometry.detections import Detections
from yoro_ros.grounding import closer
from yoro_ros.grounding.evidence import Evidence, instances, objects_in, voted
from yoro_ros.grounding.inspector import Inspector, Names, names_inspected
from yoro_ros.grounding.likeness import Likeness
from yoro_ros.grounding.object_store import ObjectStore
from yoro_ros.grounding.passes import Passes
from yoro_ros.grounding.recogniser import FEATURES, Recogniser
from yoro_ros.grounding.second_opinion import SecondOpinion
from yoro_ros.image.crop import Crop
from yoro_ros.image.images import Pixels, Size, size_of
from yoro_ros.language.reading import Phrase, Reading
from yoro_ros.model.config import FULL
from yoro_ros.reasoning.sightings import Seen, phrases_sought
from yoro_ros.reasoning.weights import Weights

Merge = Callable[[Detections, Detections], Detections]
"""What the whole image and a crop showed of one phrase -> what is known of it now."""


class Wanted(NamedTuple):
    """What one pass looks for."""

    phrases: tuple[Phrase, ...] = ()
    names: tuple[str, ...] = ()
    """For an `Inspector`."""
    features: bool = False
    """All of the patches' features, which are many. A map keeps some."""

    @classmethod
    def by(cls, readings: Iterable[Reading], features: bool = False) -> "Wanted":
        phrases: dict[Phrase, None] = {}
        names: dict[str, None] = {}
        for reading in readings:
            phrases |= dict.fromkeys(phrases_sought(reading))
            names |= dict.fromkeys(names_inspected(reading))
        return cls(tuple(phrases), tuple(names), features)

    @property
    def spoken(self) -> list[Phrase]:
        """Those that the encoder grounds."""
        return [one for one in self.phrases if not one.is_shown and not one.is_landmark]


class _Plan(NamedTuple):
    wanted: Wanted
    likenesses: dict[Phrase, Likeness | None]
    """Taken once, as another thread may add a view meanwhile."""
    pass_: Pass


class Gathered(NamedTuple):
    """What one pass gave, before it is scored."""

    wanted: Wanted
    preset: str
    size: Size
    evidence: dict[Phrase, Evidence]
    inspector: Inspector | None
    features: Arrays


class Sight:
    def __init__(self, dispatcher: Dispatcher, objects: ObjectStore) -> None:
        self.dispatcher, self.names = dispatcher, Names(dispatcher)
        self.weights = Weights(dispatcher.model.config.calibration)
        self.second_opinion = SecondOpinion(dispatcher)
        self.recogniser = Recogniser(
            objects, dispatcher, self.names, self.weights, self.second_opinion
        )

    def prepare(self, wanted: Wanted) -> None:
        """Encode the words, which needs no image."""
        texts = self._plan(wanted, FULL).pass_.texts
        self.dispatcher.run(lambda runner: runner.engines.batches(texts))

    def gather(
        self, rgb: Pixels, looks: Mapping[str, Wanted], clip: bool = True, lap: Lap | None = None
    ) -> list[Gathered]:
        """What speaks for each object, at each preset."""
        plans = [self._plan(wanted, preset) for preset, wanted in looks.items()]
        outputs = self.dispatcher.infer(rgb, [one.pass_ for one in plans], lap)
        return [self._gathered(rgb, *pair, clip) for pair in zip(plans, outputs, strict=True)]

    def scored(self, gathered: Gathered, before: Seen | None = None) -> Seen:
        """What a cheaper pass saw `before` has a say."""
        found, wanted, look = gathered.evidence.items(), gathered.wanted, gathered.preset
        seen = {phrase: instances(one, self.weights.own, look, phrase) for phrase, one in found}
        if gathered.inspector and (landmarks := [p for p in wanted.phrases if p not in seen]):
            found_there = gathered.inspector.landmarks([p.text for p in landmarks], self.weights)
            seen.update(zip(landmarks, found_there, strict=True))
        both = seen.keys() & (before := before or {})
        return seen | {p: closer.blended(seen[p], before[p], gathered.size) for p in both}

    def look_closer(
        self, rgb: Pixels, crop: Crop, preset: str, whole: Seen, merge: Merge
    ) -> Passes[Seen]:
        """For names alone: a description may say where a thing is, which a crop cannot tell."""
        if not (names := tuple(one for one in whole if is_placeless(one))):
            return whole
        yield
        (gathered,) = self.gather(crop.of(rgb), {preset: Wanted(names)})
        close, size = self.scored(gathered), size_of(rgb)
        return {**whole, **{n: merge(whole[n], closer.uncut(close[n], crop, size)) for n in names}}

    def _plan(self, wanted: Wanted, preset: str) -> _Plan:
        shown = (one for one in wanted.phrases if one.is_shown)
        likenesses = {one: self.recogniser.likeness(one.text, preset) for one in shown}
        heads = [one.head for one in likenesses.values() if one]
        heads += [self.names.head(wanted.names)] if wanted.names else []
        heads += [FEATURES] if wanted.features else []
        texts = tuple(one.text for one in wanted.spoken)
        return _Plan(wanted, likenesses, Pass(preset, texts, tuple(heads)))

    def _gathered(self, rgb: Pixels, plan: _Plan, output: Output, clip: bool) -> Gathered:
        size, wanted, heads = size_of(rgb), plan.wanted, iter(output.heads)
        votes = self.dispatcher.model.stem.parses_queries
        found = objects_in(voted(output.guesses) if votes else output.guesses, size, clip)
        evidence = dict(zip(wanted.spoken, found, strict=True))
        for phrase, likeness in plan.likenesses.items():
            if likeness:
                evidence[phrase] = self.recogniser.evidence(likeness, next(heads), size)
            else:
                evidence[phrase] = Evidence(np.array([[0.0, 0.0, *size]]), np.zeros(1), {})
        inspector = Inspector(rgb, wanted.names, next(heads)) if wanted.names else None
        return Gathered(wanted, plan.pass_.preset, size, evidence, inspector, next(heads, ()))


def is_placeless(phrase: Phrase) -> bool:
    return phrase.is_remembered or phrase.is_name and not (phrase.is_landmark or phrase.is_id)
