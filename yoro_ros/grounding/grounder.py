"""`Grounder`: an image and some words in, an answer for each query out."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from yoro_ros.answer import Answer, Box, Detection
from yoro_ros.engines.backends import check_backend
from yoro_ros.engines.dispatcher import Dispatcher
from yoro_ros.engines.text import MAX_QUERIES_PER_CALL
from yoro_ros.errors import InputError, YoroError
from yoro_ros.geometry.boxes import checked_boxes, pixel_window
from yoro_ros.grounding import closer
from yoro_ros.grounding.look import CHEAP, TILES, Look, Round
from yoro_ros.grounding.naming import Namer
from yoro_ros.grounding.object_store import ObjectStore
from yoro_ros.grounding.passes import Passes, finish
from yoro_ros.grounding.remembered import add_view
from yoro_ros.grounding.second_opinion import SecondOpinion
from yoro_ros.grounding.segmenter import Segmenter
from yoro_ros.grounding.sight import Sight, Wanted
from yoro_ros.grounding.things import uncropped
from yoro_ros.grounding.thorough import THOROUGH
from yoro_ros.image.crop import Crop, checked_rotation
from yoro_ros.image.images import USUAL_SIZE, Pixels, Size, check_image, check_size, size_of
from yoro_ros.language.names import name_key
from yoro_ros.language.parser import Vocabulary, parse
from yoro_ros.language.queries import check_query, check_threshold
from yoro_ros.language.reading import Phrase, Reading
from yoro_ros.language.tagger import load_tagger
from yoro_ros.model.config import FULL, PRESET_CHOICES
from yoro_ros.model.folder import find_model, load_model
from yoro_ros.model.yoro import Yoro
from yoro_ros.options import LookOptions

_CANNOT_REMEMBER = "this model cannot look for remembered objects; use yoro-open"
_CANNOT_IDENTIFY = "only a node with a map, depth and tf can look for an object of the map"


class Grounder:
    """Finds what each text describes in an image. Threads may share one: they take turns."""

    def __init__(
        self,
        model: Yoro,
        backend: str = "eager",
        *,
        preset: str = "auto",
        threshold: float | None = None,
        objects: str | Path | None = None,
    ) -> None:
        """Serve a model in evaluation mode. `eager` runs it where it is; others want the CPU."""
        _check_settings(backend, preset, threshold)
        self.preset = preset
        self.threshold = model.config.threshold if threshold is None else threshold
        self.objects = ObjectStore(objects)
        self._folder: Path | None = None
        self.dispatcher = Dispatcher(model, backend)
        self._start_helpers()
        self.dispatcher.validate(lambda: self.input_size(*USUAL_SIZE), every_shape=False)

    @classmethod
    def load(
        cls,
        model: str | Path = "yoro-open",
        backend: str = "auto",
        *,
        preset: str = "auto",
        threshold: float | None = None,
        objects: str | Path | None = None,
    ) -> "Grounder":
        """`model` is a shipped name or a model folder; `auto` is the fastest working back end.

        Remembered objects are kept in the folder `objects`, or else for as long as the grounder.
        """
        _check_settings(backend, preset, threshold)
        load_tagger(folder := find_model(model).resolve())
        load = partial(_load_frozen, folder)
        grounder = cls(load(), backend, preset=preset, threshold=threshold, objects=objects)
        grounder.dispatcher.own_model(load)
        grounder._folder = folder
        return grounder

    @property
    def model(self) -> Yoro:
        """After `load`, it may lack the layers that an engine has replaced."""
        return self.dispatcher.model

    @property
    def backend(self) -> str:
        return self.dispatcher.backend

    @property
    def device(self) -> torch.device:
        return self.dispatcher.device

    @property
    def precision(self) -> str:
        return self.dispatcher.precision

    @property
    def passed_over(self) -> dict[str, str]:
        """Why `auto` did not take each faster back end."""
        return dict(self.dispatcher.passed_over)

    @property
    def presets(self) -> tuple[str, ...]:
        """The passes that `preset` stands for, cheapest first."""
        if self.preset != "auto":
            return (self.preset,)
        return (CHEAP, FULL) if FULL in self.model.stem.presets else (CHEAP,)

    @property
    def launches(self) -> list[Round]:
        """Those passes as they run: in turn on a CPU, and together where a launch costs little."""
        return [self.presets] if self.dispatcher.is_graphed else [(one,) for one in self.presets]

    @property
    def second_opinion(self) -> SecondOpinion:
        return self.sight.second_opinion

    @property
    def threshold(self) -> float:
        """The least score that counts as found."""
        return self._threshold

    @threshold.setter
    def threshold(self, value: float) -> None:
        check_threshold(value)
        self._threshold = float(value)

    def input_size(self, width: int, height: int) -> Size:
        """The size to which the cheapest pass resizes such an image."""
        return self.model.stem.input_size((width, height), self.presets[0])

    def read(self, query: str, named: Iterable[str] = ()) -> Reading:
        """What the query asks of this model. The paper's models ground any query as it stands.

        `named` are further names of single objects, such as a map's.
        """
        return self._read(query, self._vocabulary(named))

    def prepare(self, texts: Sequence[str]) -> None:
        """Encode these queries' words, which needs no image."""
        self.sight.prepare(Wanted.by(self._readings(texts).values()))

    def warm_up(
        self,
        image_size: Size = USUAL_SIZE,
        *,
        thorough: bool = False,
        masks: bool = False,
        preset: str = "",
    ) -> None:
        """Build and run every engine for such images. Other threads go on grounding meanwhile."""
        check_size(image_size)
        if thorough:
            self._check_thorough()
        for one in (preset,) if preset else (CHEAP, FULL) if thorough else self.presets:
            self.dispatcher.validate(partial(self.model.stem.input_size, image_size, one))
        if thorough or not preset and self._is_always_thorough():
            self.second_opinion.warm_up()
        if masks:
            self._segmenter.warm_up()

    def ground(self, rgb: Pixels, texts: Sequence[str], **options: Any) -> list[Answer]:
        """One answer for each text, in order. `rgb` is H x W x 3 uint8. See `LookOptions`."""
        return finish(self.passes(rgb, texts, LookOptions(**options)))

    def passes(
        self, rgb: Pixels, texts: Sequence[str], options: LookOptions
    ) -> Passes[list[Answer]]:
        """`ground`, a launch at a time."""
        readings = self._readings(texts, options.named)
        for text, reading in readings.items() if not options.identify else ():
            if reading.ids(options.named):
                readings[text] = Reading(problem=_CANNOT_IDENTIFY)
        threshold = self._threshold if options.threshold is None else options.threshold
        check_threshold(threshold)
        crop = _crop(rgb, options.region, options.rotation)
        within = _within(crop, size_of(rgb), options)
        look = Look(self.sight, self.namer, crop.of(rgb), threshold, within)
        answers = yield from look.answers(readings, self._rounds(crop.size, options))
        if crop.rotation or any(crop.window[:2]):
            return [answers[text].mapped(crop.to_image) for text in texts]
        return [answers[text] for text in texts]

    def outline(self, rgb: Pixels, boxes: Sequence[Box]) -> list[np.ndarray]:
        """For each (x0, y0, x1, y1), an H x W bool array that is true on the object in it.

        An image takes about a second on a CPU. More boxes in it take little, even in later calls.
        """
        return finish(self.outline_passes(rgb, boxes))

    def outline_passes(self, rgb: Pixels, boxes: Sequence[Box]) -> Passes[list[np.ndarray]]:
        check_image(rgb)
        return self._segmenter(rgb, boxes)

    def inventory(
        self,
        rgb: Pixels,
        names: Sequence[str] = (),
        *,
        threshold: float | None = None,
        rotation: int = 0,
    ) -> list[Detection]:
        """What is in the picture, best first.

        Labels come from the built-in vocabulary, the remembered names and `names`.
        """
        check_threshold(threshold := self._threshold if threshold is None else threshold)
        crop = _crop(rgb, None, rotation)
        found = finish(self.namer.inventory(crop.of(rgb), names, self.presets[-1], threshold))
        return [replace(one, box=crop.to_image(one.box)) for one in found]

    def remember(
        self, name: str, rgb: Pixels, box: Box, *, negative: bool = False, rotation: int = 0
    ) -> int:
        """Add a view of an object, whose name then works in queries as any noun does.

        `negative` says "that was not it". Returns how many views show the object now.
        """
        if not self.model.stem.sees_patches:
            raise InputError(_CANNOT_REMEMBER)
        crop = _crop(rgb, None, rotation)
        box = crop.from_image(checked_boxes([box], size_of(rgb))[0])
        return add_view(self.objects, name, crop.of(rgb), box, negative)

    def forget(self, name: str) -> None:
        self.objects.forget(name)

    def close(self) -> None:
        """Free the engines and, after `load`, the model's weights."""
        self._start_helpers()
        self.dispatcher.close()

    def _rounds(self, size: Size, options: LookOptions) -> list[Round]:
        if options.presets:
            return [options.presets]
        if options.thorough:
            self._check_thorough()
        rounds: list[Round] = [(CHEAP, FULL)] if options.thorough else self.launches
        if len(self.presets) > 1 and closer.tiles(size):
            rounds.append((TILES,))
        if options.thorough or self._is_always_thorough():
            rounds.append((THOROUGH,))
        return rounds

    def _is_always_thorough(self) -> bool:
        """On a GPU the second model costs a question little."""
        is_affordable = self.dispatcher.is_graphed and len(self.presets) > 1
        return is_affordable and self.second_opinion.is_available

    def _readings(self, texts: Sequence[str], named: Iterable[str] = ()) -> dict[str, Reading]:
        if isinstance(texts, str):
            raise InputError(f"the queries are a list; pass [{texts[:40]!r}]")
        if len(texts) > MAX_QUERIES_PER_CALL:
            raise InputError(
                f"{len(texts):,} queries are too many; ask {MAX_QUERIES_PER_CALL} at a time"
            )
        for query in texts:
            check_query(query)
        vocabulary = self._vocabulary(named)
        return {query: self._read(query, vocabulary) for query in texts}

    def _vocabulary(self, named: Iterable[str]) -> Vocabulary:
        remembered = frozenset([*self.objects.counts(), *named])
        taught = frozenset(map(name_key, self.model.config.stem.get("taught_words", ())))
        return Vocabulary(remembered, taught, self._folder)

    def _read(self, query: str, vocabulary: Vocabulary) -> Reading:
        stem, reading = self.model.stem, parse(query, vocabulary)
        if any(phrase.is_shown for phrase in reading.phrases):
            return reading if stem.sees_patches else Reading(problem=_CANNOT_REMEMBER)
        return reading if stem.parses_queries else Reading((Phrase(query, query),), single=True)

    def _start_helpers(self) -> None:
        """They hold nothing until they are used."""
        self.sight = Sight(self.dispatcher, self.objects)
        self._segmenter = Segmenter(self.dispatcher)
        self.namer = Namer(self.dispatcher, self.objects, self.sight)

    def _check_thorough(self) -> None:
        if FULL not in self.model.stem.presets:
            raise InputError(
                "this model has no thorough look; use yoro-open, or one taught from it"
            )


def _crop(rgb: Pixels, region: Box | None, rotation: int) -> Crop:
    check_image(rgb)
    size = size_of(rgb)
    x0, y0, x1, y1 = (
        pixel_window(checked_boxes([region], size)[0], size) if region else (0, 0, *size)
    )
    if x0 == x1 or y0 == y1:
        raise InputError("the region lies outside the image")
    return Crop((x0, y0, x1, y1), checked_rotation(rotation))


def _within(crop: Crop, size: Size, options: LookOptions) -> LookOptions:
    """For the crop's pixels."""
    if options.focus is not None:
        options = replace(options, focus=crop.from_image(checked_boxes([options.focus], size)[0]))
    if distance := options.distance:
        options = replace(options, distance=cache(lambda box: distance(crop.to_image(box))))
    if identify := options.identify:
        options = replace(options, identify=lambda some, ids: identify(uncropped(some, crop), ids))
    return options


def _load_frozen(folder: Path) -> Yoro:
    return load_model(folder, released=True).requires_grad_(False)


def _check_settings(backend: str, preset: str, threshold: float | None) -> None:
    check_backend(backend)
    if preset not in PRESET_CHOICES:
        raise YoroError(f"unknown preset {preset!r}; choose from {', '.join(PRESET_CHOICES)}")
    if threshold is not None:
        check_threshold(threshold)
