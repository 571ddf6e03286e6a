"""`Grounder`: an image and some words in, a box for each query out."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from yoro_ros.engines.backends import check_backend
from yoro_ros.engines.backends.base import CachingBackend
from yoro_ros.engines.dispatcher import Dispatcher
from yoro_ros.engines.runners import Guesses, Lap, Runner
from yoro_ros.engines.text import MAX_QUERIES_PER_CALL
from yoro_ros.errors import InputError, YoroError
from yoro_ros.grounding.close_ups import cut, focus_window, with_close_up
from yoro_ros.grounding.evidence import THOROUGH, Evidence, instances, objects_in, voted
from yoro_ros.grounding.recogniser import Features, Recogniser
from yoro_ros.grounding.segmenter import Segmenter
from yoro_ros.grounding.thorough import WIDE_PASSES, ZOOM_PASS, ThoroughLook
from yoro_ros.language import reasoning
from yoro_ros.language.parser import parse
from yoro_ros.language.reading import Phrase, Reading
from yoro_ros.language.remembered import add_view, read_remembered
from yoro_ros.model.config import FULL, PRESET_CHOICES
from yoro_ros.model.folder import find_model, load_model
from yoro_ros.model.yoro import Yoro
from yoro_ros.scene.answer import Answer, Box, Candidate
from yoro_ros.scene.boxes import checked_boxes
from yoro_ros.scene.images import USUAL_SIZE, Pixels, Size, check_image, check_size, size_of
from yoro_ros.scene.object_store import ObjectStore
from yoro_ros.scene.queries import check_query

Found = dict[Phrase, list[Candidate]]

_CANNOT_REMEMBER = "this model cannot look for remembered objects; use yoro-open"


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
        self._dispatcher = Dispatcher(model, backend)
        self._start_helpers()
        self._dispatcher.run(
            lambda r: self._validate(r, self.input_size(*USUAL_SIZE), r.engines.text_shapes()[:1])
        )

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
        load = partial(_load_frozen, find_model(model).resolve())
        grounder = cls(load(), backend, preset=preset, threshold=threshold, objects=objects)
        grounder._dispatcher.reload = load
        grounder._dispatcher.run(lambda runner: runner.engines.release_image_tower())
        return grounder

    @property
    def model(self) -> Yoro:
        """After `load`, it may lack the layers that an engine has replaced."""
        return self._dispatcher.model

    @property
    def backend(self) -> str:
        return self._dispatcher.backend

    @property
    def device(self) -> torch.device:
        return self._dispatcher.device

    @property
    def precision(self) -> str:
        return self._dispatcher.precision

    @property
    def passed_over(self) -> dict[str, str]:
        """Why `auto` did not take each faster back end."""
        return dict(self._dispatcher.passed_over)

    @property
    def cpu_despite_gpu(self) -> bool:
        return self._dispatcher.cpu_despite_gpu

    @property
    def preset(self) -> str:
        """Never `auto`, but what that stands for on the back end in use."""
        if self._preset != "auto":
            return self._preset
        return (
            FULL if self.device.type == "cuda" and FULL in self.model.stem.presets else "balanced"
        )

    @preset.setter
    def preset(self, value: str) -> None:
        self._preset = value

    @property
    def threshold(self) -> float:
        """The least score that counts as found."""
        return self._threshold

    @threshold.setter
    def threshold(self, value: float) -> None:
        _check_threshold(value)
        self._threshold = float(value)

    @property
    def worked_at(self) -> float:
        """When a pass last ended, on the steady clock. A long call that makes progress moves it."""
        return self._dispatcher.worked_at

    @property
    def engine_files(self) -> dict[Path, bool]:
        """The cache files of the engines in use, and whether each could be written."""
        backend = self._dispatcher.run(lambda runner: runner.engines.backend)
        return dict(backend.files) if isinstance(backend, CachingBackend) else {}

    def input_size(self, width: int, height: int) -> Size:
        """The size to which the model resizes such an image."""
        return self.model.stem.input_size((width, height), self.preset)

    def shrink(self, pixels: Pixels) -> Pixels:
        """Resize H x W [x C] pixels ahead of their colour conversion, where that saves time.

        Convert the result and pass it to `ground` with `image_size`: the answers are the same.
        """
        # Pillow would take a fourth channel for alpha, and weigh the others by it.
        if self.model.stem.resample == "bicubic" and pixels.shape[2:] not in ((), (3,)):
            return pixels
        size = self.input_size(*size_of(pixels))
        return self._dispatcher.run(lambda runner: runner.shrink(pixels, size))

    def read(self, query: str) -> Reading:
        """What the query asks of this model. The paper's models ground any query as it stands."""
        return self._read(query, tuple(self.objects.counts()))

    def _read(self, query: str, names: tuple[str, ...]) -> Reading:
        if names and (reading := read_remembered(query, names)):
            return reading if self.model.stem.sees_patches else Reading(problem=_CANNOT_REMEMBER)
        if self.model.stem.parses_queries:
            return parse(query)
        return Reading((Phrase(query, query),), single=True)

    def prepare(self, texts: Sequence[str]) -> None:
        """Do the work for these queries that needs no image."""
        phrases = _phrases_of(map(self.read, _checked_queries(texts)))
        some = tuple([one.text for one in phrases if not one.is_remembered][:MAX_QUERIES_PER_CALL])
        self._dispatcher.run(lambda runner: runner.engines.batches(some))
        for phrase in (one for one in phrases if one.is_remembered):
            self._recogniser.learn(phrase.text, self.preset)

    def warm_up(
        self, image_size: Size = USUAL_SIZE, *, thorough: bool = False, masks: bool = False
    ) -> None:
        """Build and run every engine for such images, so that no later query waits for one."""
        check_size(image_size)

        def build(preset: str | None, runner: Runner) -> None:
            size = self.model.stem.input_size(image_size, preset or self.preset)
            self._validate(runner, size, runner.engines.text_shapes())

        self._dispatcher.run(partial(build, None))
        if thorough:
            self._check_thorough()
            for preset in (*WIDE_PASSES, ZOOM_PASS):
                self._dispatcher.run(partial(build, preset))
            self._thorough.warm_up()
        if masks:
            self._segmenter.warm_up()

    def ground(
        self,
        rgb: Pixels,
        texts: Sequence[str],
        image_size: Size | None = None,
        *,
        thorough: bool = False,
        threshold: float | None = None,
        distance: reasoning.Distance | None = None,
        focus: Box | None = None,
        clip: bool = True,
        lap: Lap | None = None,
    ) -> list[Answer]:
        """One answer for each text, in order, about the H x W x 3 uint8 image `rgb`.

        `image_size`, (width, height), says that `rgb` is a shrunken copy of an image of that size.
        `thorough` takes seconds on a CPU, and is right more often.
        `threshold` stands in for the grounder's own, in this call alone.
        `distance` gives the metres to the object in a box, or None, and decides "the nearest".
        `focus` is about where a small target is. A second pass then looks closely there.
        Without `clip`, a box may reach beyond the image, as the paper's metric wants it.
        `lap` is for benchmarks: it is called with the name of each step as that ends.
        """
        check_image(rgb)
        queries = _checked_queries(texts)
        check_size(size := image_size or size_of(rgb))
        _check_threshold(threshold := self._threshold if threshold is None else threshold)
        names = tuple(self.objects.counts())
        readings = [self._read(query, names) for query in queries]
        found = self._instances(rgb, _phrases_of(readings), size, thorough, clip, lap)
        if focus is not None and not thorough:
            found |= self._focused(rgb, found, checked_boxes([focus], size)[0], size)
        seen = reasoning.Sightings(found, size, threshold, distance)
        return [reasoning.answer(*pair, seen) for pair in zip(queries, readings, strict=True)]

    def outline(self, rgb: Pixels, boxes: Sequence[Box]) -> list[np.ndarray]:
        """For each (x0, y0, x1, y1), an H x W bool array that is true on the object in it.

        An image takes about a second on a CPU. More boxes in it take little, even in later calls.
        """
        check_image(rgb)
        return self._segmenter(rgb, boxes)

    def remember(self, name: str, rgb: Pixels, box: Box, *, negative: bool = False) -> int:
        """Add a view of an object, whose name then works in queries as any noun does.

        `negative` says "that was not it". Returns how many views show the object now.
        """
        if not self.model.stem.sees_patches:
            raise InputError(_CANNOT_REMEMBER)
        return add_view(self.objects, name, rgb, box, negative)

    def forget(self, name: str) -> None:
        self.objects.forget(name)

    def gather(
        self,
        rgb: Pixels,
        phrases: Sequence[Phrase],
        size: Size,
        thorough: bool = False,
        clip: bool = True,
        lap: Lap | None = None,
    ) -> dict[Phrase, Evidence]:
        """The objects that each phrase may mean in an image of `size`, before they are scored."""
        if thorough:
            self._check_thorough()
        if not phrases:
            return {}
        spoken = [phrase for phrase in phrases if not phrase.is_remembered]
        shown = [phrase for phrase in phrases if phrase.is_remembered]
        kept: dict[str, Features] = {}  # From the passes, for what was shown.
        guess, preset = partial(self._guess, keep=kept if shown else None), self.preset
        if thorough:
            scale, preset = np.tile(np.divide(size, size_of(rgb)), 2), FULL
            seen = self._thorough(guess, rgb, spoken) if spoken else []
            evidence = [replace(one, boxes=one.boxes * scale) for one in seen]
        else:
            guesses = guess(rgb, [phrase.text for phrase in spoken], None, size, lap)
            rows = map(voted, guesses) if self.model.stem.parses_queries else guesses
            evidence = [objects_in(one, size, clip) for one in rows]
        if shown:
            features = kept.get(preset) or self._features(rgb, preset)
            evidence += [self._recogniser(one.text, features, preset, size) for one in shown]
        return dict(zip([*spoken, *shown], evidence, strict=True))

    def close(self) -> None:
        """Free the engines and, after `load`, the model's weights."""
        self._start_helpers()
        self._dispatcher.close()

    def _instances(
        self,
        rgb: Pixels,
        phrases: Sequence[Phrase],
        size: Size,
        thorough: bool = False,
        clip: bool = True,
        lap: Lap | None = None,
    ) -> Found:
        evidence = self.gather(rgb, phrases, size, thorough, clip, lap)
        look, calibration = THOROUGH if thorough else self.preset, self.model.config.calibration
        return {one: instances(evidence[one], calibration, look, one) for one in evidence}

    def _focused(self, rgb: Pixels, found: Found, focus: Box, size: Size) -> Found:
        """Of names alone: a description may say where a thing is, which a close-up cannot tell."""
        names = [phrase for phrase in found if phrase.is_name or phrase.is_remembered]
        scale = np.tile(np.divide(size, size_of(rgb)), 2)
        window = focus_window(focus / scale, size_of(rgb))
        x0, y0, x1, y1 = np.round(scale * window).astype(int).tolist()
        close = self._instances(cut(rgb, window), names, (max(x1 - x0, 1), max(y1 - y0, 1)))
        return {one: with_close_up(found[one], close[one], (x0, y0), focus) for one in names}

    def _start_helpers(self) -> None:
        """They hold nothing until they are used."""
        self._thorough, self._segmenter = (
            ThoroughLook(self._dispatcher),
            Segmenter(self._dispatcher),
        )
        self._recogniser = Recogniser(self.objects, self._features)

    def _guess(
        self,
        rgb: Pixels,
        texts: Sequence[str],
        preset: str | None,
        image_size: Size | None = None,
        lap: Lap | None = None,
        keep: dict[str, Features] | None = None,
    ) -> Guesses:
        """One pass of the model. `keep` gets the image's features, under the preset's name."""

        def run(some: tuple[str, ...], runner: Runner) -> Guesses:
            size = self.model.stem.input_size(image_size or size_of(rgb), preset or self.preset)
            batches = runner.engines.batches(some)
            shapes = [batch.shape for batch in batches] or runner.engines.text_shapes()[:1]
            self._validate(runner, size, shapes)
            guesses = runner.run(rgb, size, batches, lap)
            if keep is not None:
                keep[preset or self.preset] = Features(*runner.features())
            return guesses

        starts = range(0, len(texts) or 1, MAX_QUERIES_PER_CALL)
        parts = (tuple(texts[start : start + MAX_QUERIES_PER_CALL]) for start in starts)
        guesses = np.concatenate([self._dispatcher.run(partial(run, some)) for some in parts])
        if not np.isfinite(guesses).all():
            raise YoroError(f"{self.backend} gave numbers that are not finite; check the weights")
        return guesses

    def _features(self, rgb: Pixels, preset: str) -> Features:
        features: dict[str, Features] = {}
        self._guess(rgb, [], preset, keep=features)
        return features[preset]

    def _validate(self, runner: Runner, size: Size, shapes: Iterable[tuple[int, int]]) -> None:
        with self._dispatcher.building():
            for shape in shapes:
                runner.validate(self.model.stem.canvas(size), shape)

    def _check_thorough(self) -> None:
        if FULL not in self.model.stem.presets:
            raise InputError(
                "this model has no thorough look; use yoro-open, or one taught from it"
            )


def _phrases_of(readings: Iterable[Reading]) -> list[Phrase]:
    return list(dict.fromkeys(phrase for reading in readings for phrase in reading.phrases))


def _load_frozen(folder: Path) -> Yoro:
    return load_model(folder, released=True).requires_grad_(False)


def _check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise InputError(f"the threshold is {threshold}; set it between 0 and 1")


def _check_settings(backend: str, preset: str, threshold: float | None) -> None:
    check_backend(backend)
    if preset not in PRESET_CHOICES:
        raise YoroError(f"unknown preset {preset!r}; choose from {', '.join(PRESET_CHOICES)}")
    if threshold is not None:
        _check_threshold(threshold)


def _checked_queries(texts: Sequence[str]) -> tuple[str, ...]:
    if isinstance(texts, str):
        raise InputError(f"the queries are a list; pass [{texts[:40]!r}]")
    queries = tuple(texts)
    if len(queries) > MAX_QUERIES_PER_CALL:
        raise InputError(
            f"{len(queries):,} queries are too many; ask {MAX_QUERIES_PER_CALL} at a time"
        )
    for query in queries:
        check_query(query)
    return queries
