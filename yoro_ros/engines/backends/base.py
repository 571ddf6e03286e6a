"""What every back end does: turn a job into a faster callable that gives the same outputs."""

import logging
import platform
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import torch

from yoro_ros.engines.cache import EngineCache, page_out
from yoro_ros.engines.job import Job
from yoro_ros.errors import YoroError
from yoro_ros.model.stem import Tensors

log = logging.getLogger(__name__)

Engine = Callable[..., Tensors]
"""Tensors to tensors on the back end's device. The next call may overwrite the outputs."""


class BackendError(YoroError):
    """A back end is missing from this machine, or its engine is wrong."""


def first_line(error: BaseException) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)[:300]


class Backend:
    name: str
    precision: str
    """Of the large matrix multiplies; see `precision.py`."""
    tolerance: float
    """The largest `Job.error` that rounding to that precision explains."""
    device = torch.device("cpu")
    static = True
    """Whether an engine takes only the shapes of its examples."""
    graphed = False
    """Whether it resizes frames on its device, and has a `record` that is worth using."""
    retries = True
    """Whether to try a build that has failed before, which can take minutes to fail again."""

    def compile(self, job: Job) -> Engine:
        raise NotImplementedError

    def record(self, work: Callable[[], Tensors]) -> Callable[[], Tensors]:
        """A cheaper way to repeat `work`, which runs engines on tensors that stay in place."""
        return work

    def checked(self, engine: Engine, job: Job) -> Engine:
        """`engine`, if it agrees with the fp32 module."""
        outputs = engine(*(example.to(self.device) for example in job.examples))
        self.compare(outputs, job)
        return engine

    def compare(self, outputs: Tensors, job: Job) -> None:
        error = job.error(tuple(output.cpu() for output in outputs), job.expected)
        if not error <= self.tolerance:  # NaN fails too.
            raise BackendError(
                f"its {job.name} engine differs from the fp32 model by {error:.2g}, "
                f"where {self.precision} explains {self.tolerance:g}"
            )


class CachingBackend(Backend):
    """A back end whose engines take long to build, and can be stored as bytes."""

    def __init__(self) -> None:
        self.cache = EngineCache()
        self.files: dict[Path, bool] = {}
        """The cache files of the engines in use, and whether each is safely stored."""

    def environment(self) -> dict[str, object]:
        """The hardware, libraries and settings without which an engine is void."""
        raise NotImplementedError

    def build(self, job: Job) -> bytes:
        raise NotImplementedError

    def load(self, serialised: bytes | memoryview) -> Engine:
        raise NotImplementedError

    @cached_property
    def _family(self) -> str:
        """The start of the file name of every engine that is valid on this machine."""
        key = {
            "precision": self.precision,
            "system": [platform.system(), platform.machine(), *platform.libc_ver()],
            "torch": torch.__version__,
            **self.environment(),
        }
        return self.cache.path(self.name, key).stem

    def cache_path(self, job: Job) -> Path:
        return self.cache.path(f"{self._family}-{job.name}", {"module": job.fingerprint})

    def failures(self) -> list[str]:
        """Why builds have failed on this machine, with these libraries."""
        return [
            self.cache.failure(path) for path in self.cache.folder.glob(f"{self._family}*.failed")
        ]

    def compile(self, job: Job) -> Engine:
        path = self.cache_path(job)
        if (stored := self.cache.mapped(path)) is not None:
            try:
                engine = self.checked(self.load(stored), job)
                page_out(stored)  # Its first run has made its own arrangement of the weights.
                self.files[path] = True
                return engine
            except (BackendError, RuntimeError) as error:
                log.warning("%s is stale and will be rebuilt: %s", path, first_line(error))

        if not self.retries and (cause := self.cache.failure(path)):
            raise BackendError(f"{cause} before; to try again: yoro compile --backend {self.name}")
        log.info("Building the %s engine %s; this happens once", self.name, job.name)
        started = time.monotonic()
        try:
            serialised = self.build(job)
            engine = self.checked(self.load(serialised), job)
        except Exception as error:
            self.cache.note_failure(path, f"{job.name} failed ({first_line(error)})")
            raise
        log.info("Built it in %.0f s", time.monotonic() - started)
        try:
            self.cache.write(path, serialised)
            self.files[path] = True
        except OSError as error:
            self.files[path] = False
            log.warning(
                "Cannot keep engines in %s (%s), so each start builds them; set YORO_CACHE",
                self.cache.folder,
                error.strerror,
            )
        return engine
