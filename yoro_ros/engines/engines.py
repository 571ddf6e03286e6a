"""A model's engines on one back end: a few static shapes, each compiled once."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import cycle, islice

import torch
from torch import nn

from yoro_ros.engines import example_inputs
from yoro_ros.engines.backends.base import Backend, Engine, first_line
from yoro_ros.engines.backends.cuda import raise_if_fatal
from yoro_ros.engines.backends.precision import wide_blocks
from yoro_ros.engines.job import Job
from yoro_ros.engines.references import cached_reference
from yoro_ros.engines.stages import FuseStage, ImageStage, feature_error, guess_error
from yoro_ros.engines.text import TextBatch, TextEncoder, needed_length, stack
from yoro_ros.errors import YoroError
from yoro_ros.model.stem import Size, Tensors
from yoro_ros.model.yoro import Yoro

log = logging.getLogger(__name__)
_BATCH = 8


class Engines:
    def __init__(self, model: Yoro, backend: Backend) -> None:
        self.model, self.backend = model, backend
        self.text = TextEncoder(model, backend.device if backend.graphed else None)
        self._releases, self._closed = False, False
        self._compiling, self._compiling_helper = threading.RLock(), threading.Lock()
        self._helpers: dict[str, Engine] = {}
        self._image_jobs: dict[Size, Job] = {}
        self._image: dict[Size, Engine] = {}
        self._plain_image = ImageStage(model)
        self._fuse: dict[tuple[Size, tuple[int, int]], Engine] = {}
        self.layout = lru_cache(maxsize=32)(self._layout)
        self.batches = lru_cache(maxsize=16)(self._batches)

        # Each shape is an engine to build and a copy of the encoder's weights to hold. A wide
        # encoder fills the processor with one query, and a GPU barely notices padded text.
        wide = any(wide_blocks(model.encoder))
        self._batch = 1 if wide else _BATCH
        self._lengths = model.stem.text_buckets
        if backend.graphed:
            self._lengths = self._lengths[-1:]
        elif backend.static:
            self._lengths = (self._lengths[0], self._lengths[-1])

    def _layout(self, size: Size) -> Tensors:
        """Position embeddings and masks for an input of `size`, on the back end's device."""
        parts = self.model.stem.layout([size], self.model.stem.canvas(size))
        return tuple(part.to(self.backend.device).contiguous() for part in parts)

    def _batches(self, texts: tuple[str, ...]) -> list[TextBatch]:
        """The texts in order, in batches of the shapes that have engines."""
        rows, batches = self.text.encode(texts), []
        # On a CPU, padding two or three queries to a batch costs more than running them in turn.
        fewest = 2 if self.backend.graphed else 4
        while rows:
            shape = self._shape_of(rows[: self._batch])
            if self.backend.static and (len(rows) < fewest or shape not in self.text_shapes()):
                shape = (1, self._shape_of(rows[:1])[1])
            some, rows = rows[: shape[0]], rows[shape[0] :]
            batches.append(stack(some, *shape, self.backend.device))
        return batches

    def _shape_of(self, rows: Sequence[Tensors]) -> tuple[int, int]:
        length = next(length for length in self._lengths if length >= needed_length(rows))
        return self._batch if self.backend.static else len(rows), length

    def text_shapes(self) -> list[tuple[int, int]]:
        """Every (queries, length) that `batches` can give a static back end.

        Long texts go one by one: a batch of them saves little time, and takes much memory.
        """
        shapes = [*((1, length) for length in self._lengths), (self._batch, self._lengths[0])]
        return list(dict.fromkeys(shapes))

    def example_batch(self, shape: tuple[int, int], device: torch.device) -> TextBatch:
        texts: Sequence[str] = list(islice(cycle(example_inputs.QUERIES), shape[0]))
        return stack(self.text.encode(texts), *shape, device)

    def image_job(self, canvas: Size) -> Job:
        if canvas not in self._image_jobs:
            stem = self.model.stem
            size = stem.example_size(canvas)
            pixels = torch.from_numpy(stem.arrange(example_inputs.photograph(size)))[None]
            # A GPU resizes in floats; a CPU engine reads the 8-bit pixels as they are.
            pixels = pixels.float() if self.backend.graphed else pixels
            layout = (part.contiguous() for part in stem.layout([size], canvas))
            name, stage = f"image-{canvas[0]}x{canvas[1]}", ImageStage(self.model)
            job = Job(name, stage, (pixels, *layout), feature_error, partial(stem.restore, canvas))
            if weights := stem.released_from(canvas):
                job.reference = cached_reference(job, weights)
            self._image_jobs[canvas] = job
        return self._image_jobs[canvas]

    def fuse_job(self, canvas: Size, shape: tuple[int, int]) -> Job:
        text = self.example_batch(shape, torch.device("cpu")).features
        name = f"fuse-{canvas[0]}x{canvas[1]}-{shape[0]}x{shape[1]}"
        inputs = (*text, *(part.contiguous() for part in self.image_job(canvas).expected))
        return Job(name, FuseStage(self.model, len(text)), inputs, guess_error)

    def image(self, canvas: Size) -> Engine:
        if not self.backend.static:
            self.model.stem.restore(canvas)
            return self._plain_image
        if canvas not in self._image:
            with self._alone():
                if canvas not in self._image:
                    self._image[canvas] = self.backend.compile(self.image_job(canvas))
                if self._releases:
                    self.model.stem.release()
        return self._image[canvas]

    def helper(self, name: str, job: Callable[[], Job]) -> Engine:
        """The engine of another model than the one that grounds. `job` is called once at most."""
        if name not in self._helpers:
            with self._compiling_helper:
                self._helpers[name] = self._helpers.get(name) or self._new_helper(name, job)
        return self._helpers[name]

    def _new_helper(self, name: str, job: Callable[[], Job]) -> Engine:
        try:
            made, device = job(), self.backend.device
        except YoroError:
            raise
        except Exception as error:  # No other back end would fare better.
            raise YoroError(f"cannot load the model {name}: {first_line(error)}") from error
        if not (engine := self._compiled_helper(made)):
            made.restore()
            engine = made.module.to(device)
        types = [example.dtype for example in made.examples]
        return lambda *inputs: engine(
            *(one.to(device).to(kind) for one, kind in zip(inputs, types, strict=True))
        )

    def _compiled_helper(self, job: Job) -> Engine | None:
        try:
            return self.backend.compile(job) if self.backend.static else None
        except Exception as error:
            raise_if_fatal(self.backend.device, error)
            if self.backend.retries:  # It was asked for by name.
                raise
            # Moving on to the next back end would slow the stream too.
            log.warning(
                "%s runs in plain PyTorch, as its engine failed: %s", job.name, first_line(error)
            )
            return None

    def tower_job(self, name: str, tower: nn.Module, side: int) -> Job:
        """For an image model, whose engine takes uint8 pixels [1, side, side, 3]."""
        pixels = torch.from_numpy(example_inputs.photograph((side, side)))[None]
        example = pixels.float() if self.backend.graphed else pixels
        return Job(name, ImageStage(tower), (example,), feature_error)

    def release_image_tower(self) -> None:
        """From now on, free the fp32 layers that an engine has its own copy of."""
        self._releases = True
        if self._image:
            self.model.stem.release()

    def fuse(self, canvas: Size, batch: TextBatch) -> Engine:
        if not self.backend.static:
            return FuseStage(self.model, len(batch.features))
        key = (canvas, batch.shape)
        if key not in self._fuse:
            with self._alone():
                if key not in self._fuse:
                    self._fuse[key] = self.backend.compile(self.fuse_job(*key))
        return self._fuse[key]

    def build(self, size: Size, shapes: Sequence[tuple[int, int]]) -> None:
        """What an input of this size needs. Another thread may run the other engines meanwhile."""
        if self.backend.static:
            self.image(canvas := self.model.stem.canvas(size))
            for shape in shapes:
                self.fuse(canvas, self.example_batch(shape, torch.device("cpu")))

    def close(self) -> None:
        """Waits for a build, which reads the weights that are about to be freed."""
        with self._compiling:
            self._closed = True

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """A build loads and frees the model's layers, so there is one at a time."""
        with self._compiling:
            if self._closed:
                raise YoroError("this Grounder is closed; load another")
            yield
