"""Which back end serves a model: the one named, or the fastest that works."""

import ctypes
import gc
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import torch

from yoro_ros.engines.backends import BACKENDS, below_tensorrt, open_backend
from yoro_ros.engines.backends.base import BackendError, CachingBackend, first_line
from yoro_ros.engines.backends.cuda import BUILDS, machine_has_gpu, raise_if_fatal
from yoro_ros.engines.engines import Engines
from yoro_ros.engines.runners import Arrays, GraphRunner, Head, Lap, Runner, Step
from yoro_ros.errors import YoroError
from yoro_ros.image.images import Pixels, Size, size_of
from yoro_ros.model.yoro import Yoro

log = logging.getLogger(__name__)
Result = TypeVar("Result")

_NO_GUESSES = np.empty((0, 1, 5), np.float32)


class Pass(NamedTuple):
    """The image is encoded once. Each text is fused with its features, and each head reads them."""

    preset: str
    texts: tuple[str, ...] = ()
    heads: tuple[Head, ...] = ()


class Output(NamedTuple):
    """Of one pass."""

    guesses: np.ndarray
    """[texts, N, 5 or more]: fractional (cx, cy, w, h), the score and any evidence, best first."""
    heads: list[Arrays]


class Dispatcher:
    """Hands work to a back end's runner, one thread at a time.

    Engines are built as they are first needed. Whenever one fails, `auto` moves on to the next
    back end and does the work there.
    """

    def __init__(self, model: Yoro, backend: str) -> None:
        self.model = model
        self._reload: Callable[[], Yoro] | None = None
        """Set where the model is ours alone: its layers may then be freed, and read again."""
        self.passed_over: dict[str, str] = {}
        self.device, self.precision = torch.device("cpu"), "fp32"
        self.is_graphed = False
        """Whether any number of passes is one launch."""
        self.seconds: dict[str, float] = {}
        """How long the last pass of each preset took."""
        self._is_auto = backend == "auto"
        self.backend, *self._spare = BACKENDS if self._is_auto else [backend]
        self._runner: Runner | None = None
        self._announced, self._closed = False, False
        self._lock, self._next = threading.Lock(), threading.Lock()

    @property
    def cpu_despite_gpu(self) -> bool:
        return self._is_auto and self.device.type == "cpu" and machine_has_gpu()

    @property
    def engine_files(self) -> dict[Path, bool]:
        """The cache files of the engines in use, and whether each could be written."""
        backend = self.run(lambda runner: runner.engines.backend)
        return dict(backend.files) if isinstance(backend, CachingBackend) else {}

    def own_model(self, reload: Callable[[], Yoro]) -> None:
        """Nobody else uses the model, so the layers that engines replace may be freed."""
        self._reload = reload
        self.run(lambda runner: runner.engines.release_image_tower())

    def infer(self, rgb: Pixels, passes: Sequence[Pass], lap: Lap | None = None) -> list[Output]:
        """On a GPU, all of the passes are one launch."""
        outputs = self.run(lambda runner: self._infer(runner, rgb, passes, lap))
        if not all(np.isfinite(one.guesses).all() for one in outputs):
            raise YoroError(f"{self.backend} gave numbers that are not finite; check the weights")
        return outputs

    def _infer(
        self, runner: Runner, rgb: Pixels, passes: Sequence[Pass], lap: Lap | None
    ) -> list[Output]:
        engines, stem, steps, outputs = runner.engines, self.model.stem, [], []
        for preset, texts, heads in passes:
            size, batches = stem.input_size(size_of(rgb), preset), engines.batches(texts)
            self._validate(
                size, [one.shape for one in batches] or engines.text_shapes()[:1], runner
            )
            fusing = [Head(engines.fuse(stem.canvas(size), one), one.features) for one in batches]
            steps.append(Step(size, [*fusing, *heads]))
        started = time.monotonic()
        results = iter(runner.run(rgb, steps, lap))
        self.seconds[passes[-1].preset] = time.monotonic() - started
        for _, texts, heads in passes:
            guesses = [next(results)[0][: batch.count] for batch in engines.batches(texts)]
            table = np.concatenate(guesses or [_NO_GUESSES])
            outputs.append(Output(table, [next(results) for _ in heads]))
        return outputs

    def validate(self, input_size: Callable[[], Size], every_shape: bool = True) -> None:
        """Build and check the engines for an input, whose size may depend on the back end."""

        def shapes(engines: Engines) -> list[tuple[int, int]]:
            return engines.text_shapes()[: None if every_shape else 1]

        self.build(lambda engines: engines.build(input_size(), shapes(engines)))
        self.run(lambda runner: self._validate(input_size(), shapes(runner.engines), runner))
        trim_heap()

    def build(self, work: Callable[[Engines], Result]) -> Result:
        """Download or compile outside any turn, so that other threads' passes go on meanwhile."""
        while True:
            engines = self.run(lambda runner: runner.engines, announce=False)
            try:
                with self._building(), torch.no_grad():
                    return work(engines)
            except BackendError as error:
                with self._turn():
                    if self._runner and self._runner.engines is engines:
                        self._pass_over(error)
                        self._drop_runner()

    def run(self, work: Callable[[Runner], Result], announce: bool = True) -> Result:
        with self._turn(), torch.no_grad():
            if self._closed:
                raise YoroError("this Grounder is closed; load another")
            while True:
                try:
                    self._runner = self._runner or self._open()
                    result = work(self._runner)
                    if announce:
                        self._announce()
                    return result
                except BackendError as error:
                    self._pass_over(error)
                except RuntimeError as error:
                    raise_if_fatal(self.device, error)
                    raise
                self._drop_runner()  # Not before: the error's traceback holds its engines.

    def _validate(self, size: Size, shapes: list[tuple[int, int]], runner: Runner) -> None:
        canvas = self.model.stem.canvas(size)
        if new := runner.unvalidated(canvas, shapes):
            with self._building():
                runner.validate(canvas, new)

    @contextmanager
    def _building(self) -> Iterator[None]:
        """Any error in here, of whatever class a compiler raises, is the back end's failure."""
        with BUILDS.running():
            try:
                yield
            except YoroError:
                raise
            except Exception as error:
                raise_if_fatal(self.device, error)
                log.debug("%s failed", self.backend, exc_info=True)
                raise BackendError(f"it failed on this model ({first_line(error)})") from error

    def close(self) -> None:
        with self._turn():
            if self._runner:
                self._runner.engines.close()
            self._closed, self._runner = True, None
            if self._reload:
                self.model.to("meta")
            _return_memory()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """A thread that has just had its turn cannot get ahead of the one that waits."""
        with self._next:
            self._lock.acquire()
        try:
            yield
        finally:
            self._lock.release()

    def _open(self) -> Runner:
        backend = open_backend(self.backend)
        backend.retries = not self._is_auto
        if not backend.static:
            backend.device = next(self.model.encoder.parameters()).device
        self.device, self.precision = backend.device, backend.precision
        self.is_graphed = backend.graphed
        return (GraphRunner if backend.graphed else Runner)(Engines(self.model, backend))

    def _pass_over(self, error: BackendError) -> None:
        if not self._spare:
            raise BackendError(f"cannot use the {self.backend} back end: {error}") from error
        log.info("Passed over %s: %s", self.backend, error)
        self.passed_over[self.backend] = str(error)
        self.backend, self._announced = self._spare.pop(0), False

    def _drop_runner(self) -> None:
        if self._runner:
            self._runner = None
            _return_memory()
            self.model = self._reload() if self._reload else self.model

    def _announce(self) -> None:
        if self._is_auto and not self._announced:
            self._announced = True
            log.info("Using the %s back end", self.backend)
            if self.cpu_despite_gpu:
                log.warning("This machine has a GPU, but the model runs on the CPU")
            elif warning := below_tensorrt(self.passed_over):
                log.warning("The model is %s", warning)


def _return_memory() -> None:
    with BUILDS.running():  # Freeing waits for the whole device too.
        gc.collect()  # Engines and recorded graphs hold cycles.
        torch.cuda.empty_cache()
    trim_heap()


def trim_heap() -> None:
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # glibc keeps what is freed.
        trim(0)
