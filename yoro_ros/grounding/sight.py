"""From pixels and phrases to scored detections, by one look of any kind."""

import math
import time
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from yoro_ros.answer import Box, Detection
from yoro_ros.engines.dispatcher import Dispatcher, Output
from yoro_ros.engines.runners import Lap
from yoro_ros.geometry.boxes import may_continue, pooled
from yoro_ros.grounding import closer
from yoro_ros.grounding.evidence import THOROUGH, Evidence, instances, objects_in, voted
from yoro_ros.grounding.inspector import Inspector, Names
from yoro_ros.grounding.object_store import ObjectStore
from yoro_ros.grounding.passes import Passes
from yoro_ros.grounding.recogniser import Recogniser
from yoro_ros.grounding.thorough import ThoroughLook
from yoro_ros.image.crop import Crop
from yoro_ros.image.images import Pixels, size_of
from yoro_ros.language.reading import Phrase
from yoro_ros.model.config import FULL

Seen = dict[Phrase, list[Detection]]
"""The objects that each phrase may mean, best first."""

_FULL_IN_CHEAP_PASSES = 6


class Look(NamedTuple):
    seen: Seen
    inspector: Inspector | None


class Sight:
    def __init__(self, dispatcher: Dispatcher, objects: ObjectStore) -> None:
        self._dispatcher, self.names = dispatcher, Names(dispatcher)
        self.thorough = ThoroughLook(dispatcher)
        self.recogniser = Recogniser(objects, dispatcher, self.names)

    def see(
        self,
        rgb: Pixels,
        phrases: Sequence[Phrase],
        look: str,
        clip: bool = True,
        lap: Lap | None = None,
        inspect: bool = False,
    ) -> Passes[Look]:
        """`look` is a preset, or `THOROUGH`. There is an inspector at least if `inspect`."""
        output = self._infer(rgb, phrases, look, lap, inspect)
        evidence = yield from self._evidence(rgb, phrases, look, output, clip)
        calibration = self._dispatcher.model.config.calibration
        seen = {one: instances(evidence[one], calibration, look, one) for one in evidence}
        if not output.features:
            return Look(seen, None)
        inspector = Inspector(rgb, output.features, self.names)
        landmarks = {one: inspector.landmarks(one) for one in phrases if one.is_landmark}
        return Look(seen | landmarks, inspector)

    def gather(
        self, rgb: Pixels, phrases: Sequence[Phrase], look: str
    ) -> Passes[dict[Phrase, Evidence]]:
        """What speaks for each object that a phrase may mean, before it is scored."""
        return (yield from self._evidence(rgb, phrases, look, self._infer(rgb, phrases, look)))

    def _infer(
        self,
        rgb: Pixels,
        phrases: Sequence[Phrase],
        look: str,
        lap: Lap | None = None,
        inspect: bool = False,
    ) -> Output:
        """The image is encoded once, and every phrase is answered from those features."""
        texts = [phrase.text for phrase in spoken(phrases)]
        with_features = inspect or len(texts) < len(phrases)
        return self._dispatcher.infer(rgb, texts, preset_of(look), with_features, lap)

    def _evidence(
        self, rgb: Pixels, phrases: Sequence[Phrase], look: str, output: Output, clip: bool = True
    ) -> Passes[dict[Phrase, Evidence]]:
        preset, size, guesses = preset_of(look), size_of(rgb), output.guesses
        shown = [phrase for phrase in phrases if phrase.is_remembered]
        if look == THOROUGH:
            evidence = yield from self.thorough(rgb, spoken(phrases), guesses)
        else:
            rows = map(voted, guesses) if self._dispatcher.model.stem.parses_queries else guesses
            evidence = [objects_in(one, size, clip) for one in rows]
        evidence += [self.recogniser(one.text, output.features, preset, size) for one in shown]
        return dict(zip([*spoken(phrases), *shown], evidence, strict=True))

    def with_close_up(self, rgb: Pixels, whole: Seen, focus: Box, preset: str) -> Passes[Seen]:
        """`whole`, and for each name the close-up's best detection that is on the `focus`."""
        crop = closer.close_up_of(focus, size_of(rgb))
        close = yield from self._see_crop(rgb, crop, whole, preset)
        return whole | {
            name: pooled([*whole[name], *[one for one in some if may_continue(focus, one.box)][:1]])
            for name, some in close.items()
        }

    def with_tiles(self, rgb: Pixels, whole: Seen, deadline: float) -> Passes[Seen]:
        close: Seen = {}
        for tile in takewhile(lambda _: self.has_time(deadline), closer.tiles(size_of(rgb))):
            for name, some in (yield from self._see_crop(rgb, tile, whole, FULL)).items():
                close[name] = close.get(name, []) + some
        seen = whole | {name: closer.merged(whole[name], some) for name, some in close.items()}
        for name in close:
            seen[name] = yield from self._fitted(rgb, name, seen[name], deadline)
        return seen

    def _fitted(
        self, rgb: Pixels, name: Phrase, detections: list[Detection], deadline: float
    ) -> Passes[list[Detection]]:
        """The best few get their boxes from close-ups: a tile may cut a thing, or show it small."""
        fitted = list(detections)
        for n, one in enumerate(detections[: closer.MOST_FITTED]):
            if one.score >= closer.LEAST_FITTED and self.has_time(deadline):
                crop = closer.frame_of(one.box, size_of(rgb))
                close = (yield from self._see_crop(rgb, crop, [name], "balanced"))[name]
                fitted[n] = closer.fitted(one, close)
        return pooled(fitted)

    def has_time(self, deadline: float) -> bool:
        """For a full pass, and for a turn of whoever shares the model."""
        last = self._dispatcher.seconds
        # One full pass in a busy moment must not rule out all later ones: the cheap pass is recent.
        expected = min(last.get(FULL, 0), _FULL_IN_CHEAP_PASSES * last.get("balanced", math.inf))
        return time.monotonic() + 1.5 * expected < deadline

    def _see_crop(
        self, rgb: Pixels, crop: Crop, phrases: Iterable[Phrase], preset: str
    ) -> Passes[Seen]:
        """Of names alone: a description may say where a thing is, which a crop cannot tell."""
        if not (names := [one for one in phrases if one.is_name or one.is_remembered]):
            return {}
        yield
        seen, _ = yield from self.see(crop.of(rgb), names, preset)
        return {one: closer.uncut(seen[one], crop, size_of(rgb)) for one in seen}


def spoken(phrases: Sequence[Phrase]) -> list[Phrase]:
    """Those that the encoder grounds."""
    return [one for one in phrases if not one.is_remembered and not one.is_landmark]


def preset_of(look: str) -> str:
    """That of the pass which sees the whole image, and whose features are kept."""
    return FULL if look == THOROUGH else look
