"""One look at an image: passes from cheap to dear, each for the queries that are still in doubt."""

import math
import time
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from yoro_ros.answer import Answer
from yoro_ros.geometry.detections import Detections
from yoro_ros.grounding import closer
from yoro_ros.grounding.naming import Namer
from yoro_ros.grounding.passes import Passes
from yoro_ros.grounding.sight import Sight, Wanted, is_placeless
from yoro_ros.grounding.thorough import THOROUGH, SecondLook
from yoro_ros.image.images import Pixels, Size, size_of
from yoro_ros.language.reading import Reading
from yoro_ros.model.config import FULL
from yoro_ros.options import LookOptions
from yoro_ros.reasoning.answering import answer
from yoro_ros.reasoning.sightings import Sightings

CHEAP = "balanced"
TILES = "tiles"
Round = tuple[str, ...]
"""Presets that are one launch, cheapest first. `THOROUGH` and `TILES` are each a round alone."""

_MOST_FITTED = 4  # Boxes of a tiled image that get a close-up.
_LEAST_FITTED = 0.2  # The score that such a box needs.
_FULL_IN_CHEAP_PASSES = 6  # How long a full pass takes, at most.


class Look:
    """`rgb` is upright, and the boxes in `options` are in its pixels."""

    def __init__(
        self, sight: Sight, namer: Namer, rgb: Pixels, threshold: float, options: LookOptions
    ) -> None:
        self._sight, self._namer, self._rgb, self._options = sight, namer, rgb, options
        self._scene = Sightings({}, size_of(rgb), threshold, options.distance, None, sight.weights)

    def answers(
        self, readings: Mapping[str, Reading], rounds: Sequence[Round]
    ) -> Passes[dict[str, Answer]]:
        scene = self._scene
        doubted = {text: one for text, one in readings.items() if not one.problem}
        whole_image = (0.0, 0.0, float(scene.size[0]), float(scene.size[1]))
        answers = {
            text: Answer(text, whole_image, 0.0, False, problem=one.problem)
            for text, one in readings.items()
            if one.problem
        }
        steps = {TILES: self._tiles, THOROUGH: self._rescore}
        may_settle = (THOROUGH,) not in rounds
        for presets in rounds:
            if len(answers) == len(readings) and not (doubted and self._has_time()):
                break
            is_cheap = presets == (CHEAP,) and len(rounds) > 1
            asked = self._for_cheap_pass(doubted) if is_cheap else doubted
            if asked and scene.seen:
                yield
            if asked:
                yield from steps.get(presets[0], partial(self._see, presets))(asked)
            for text, reading in list(asked.items()):
                answers[text] = answer(text, reading, scene)
                if may_settle and _is_settled(reading, answers[text], scene.size, is_cheap):
                    del doubted[text]
        return answers

    def _see(self, presets: Round, readings: Mapping[str, Reading]) -> Passes[None]:
        sight, scene, options, (*cheap, last) = self._sight, self._scene, self._options, presets
        looks = {preset: Wanted.by(self._for_cheap_pass(readings).values()) for preset in cheap}
        needs_things = any(one.contents or one.ids(options.named) for one in readings.values())
        looks[last] = Wanted.by(readings.values(), needs_things or bool(options.on_features))
        yield from sight.recogniser.study(looks[last].phrases, last, options.is_hurried)
        looks = {look: wanted for look, wanted in looks.items() if wanted.phrases}
        every = sight.gather(self._rgb, looks, options.clip, options.lap)
        for gathered in every:
            scene.seen, scene.inspector = sight.scored(gathered, scene.seen), gathered.inspector
        if options.on_features:
            options.on_features(every[-1].features)
        if options.focus:
            crop = closer.close_up_of(options.focus, scene.size)
            merge = partial(closer.focused, options.focus)
            scene.seen = yield from sight.look_closer(self._rgb, crop, last, scene.seen, merge)
        if needs_things:
            yield from self._see_things(readings, every[-1].features, last)

    def _see_things(
        self, readings: Mapping[str, Reading], features: Sequence[np.ndarray], preset: str
    ) -> Passes[None]:
        """What no words describe is among all the things in the picture: contents, and ids."""
        scene, namer, options = self._scene, self._namer, self._options
        yield from namer.prepare()
        things = namer.things(self._rgb, features, looks=options.faint)
        if any(one.contents for one in readings.values()):
            names = namer.phrases_beside_vocabulary(())
            scene.inventory = yield from namer.listed(things, names, preset, scene.threshold)
        ids = {p: id for one in readings.values() for p, id in one.ids(options.named).items()}
        if ids and options.identify:
            is_it = options.identify(things, list(ids.values()))
            for phrase, row in zip(ids, is_it, strict=True):
                boxes = things["box"][row][:1] if row.any() else [(0, 0, *scene.size)]
                found = Detections(np.array(boxes, float), np.array([row.any()], float))
                scene.seen = {**scene.seen, phrase: found}

    def _tiles(self, readings: Mapping[str, Reading]) -> Passes[None]:
        """Then the best few get close-ups, as a tile may cut a thing or show it small."""
        scene, look_closer = self._scene, partial(self._sight.look_closer, self._rgb)
        seen = {phrase: scene.seen[phrase] for phrase in Wanted.by(readings.values()).phrases}
        for tile in closer.tiles(scene.size):
            if self._has_time():
                seen = dict((yield from look_closer(tile, FULL, seen, closer.merged)))
        for name in filter(is_placeless, list(seen)):
            best = seen[name].take(slice(_MOST_FITTED))
            for box in best.boxes[best.scores >= _LEAST_FITTED]:
                if self._has_time():
                    crop, merge = closer.frame_of(box, scene.size), partial(closer.fitted, box)
                    seen |= yield from look_closer(crop, CHEAP, {name: seen[name]}, merge)
        scene.seen = seen

    def _rescore(self, readings: Mapping[str, Reading]) -> Passes[None]:
        seen, second = dict(self._scene.seen), SecondLook(self._sight, self._rgb)
        for phrase in Wanted.by(readings.values()).phrases:
            if self._has_time():
                seen[phrase] = yield from second.rescored(phrase, seen[phrase])
        for _ in second.embed_attributes(readings.values()):
            if self._has_time():  # Otherwise the stream must wait.
                yield
        self._scene.seen, self._scene.second_logits = seen, second.attribute_logits

    def _for_cheap_pass(self, readings: Mapping[str, Reading]) -> dict[str, Reading]:
        """It misses some of many, is sure of look-alikes, and is loose in a long image."""
        return {
            text: one
            for text, one in readings.items()
            if not (one.every or closer.is_long(self._scene.size))
            and not any(phrase.is_shown for phrase in one.phrases)
        }

    def _has_time(self) -> bool:
        return has_time(self._sight.dispatcher.seconds, self._options.deadline)


def has_time(seconds: Mapping[str, float], deadline: float) -> bool:
    """For a full pass, and for a turn of whoever shares the model, by each preset's last time."""
    # One full pass in a busy moment must not rule out all later ones: the cheap pass is recent.
    expected = min(seconds.get(FULL, 0), _FULL_IN_CHEAP_PASSES * seconds.get(CHEAP, math.inf))
    return time.monotonic() + 1.5 * expected < deadline


def _is_settled(reading: Reading, answer: Answer, size: Size, is_cheap: bool) -> bool:
    """One small thing that is missed changes a count or an order."""
    if not answer.found or answer.score < closer.SURE or reading.compares or closer.is_long(size):
        return False
    return not is_cheap or closer.is_plain(answer.box, size)
