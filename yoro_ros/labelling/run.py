"""A labelling run: load frames, drop near-duplicates, detect, write queries, keep the journal."""

import hashlib
import io
import logging
import multiprocessing
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TypeVar

import cv2
from PIL import Image
from tqdm import tqdm

from yoro_ros.datasets.coco import Annotated
from yoro_ros.datasets.manifest import relative_name
from yoro_ros.errors import InputError, YoroError
from yoro_ros.files import atomic_path
from yoro_ros.image.images import Pixels, size_of
from yoro_ros.labelling.detector import Detector
from yoro_ros.labelling.examples import Carrier
from yoro_ros.labelling.journal import Journal
from yoro_ros.labelling.vocabulary import mention_of
from yoro_ros.labelling.writer import DetectedFrame, RowWriter
from yoro_ros.sources.frames import Duplicates, Source, SourceFrame

log = logging.getLogger(__name__)
Item = TypeVar("Item")
Result = TypeVar("Result")

_COLOUR_SIDE = 256
_MAX_WORKERS = 14
_FRAMES_PER_WORKER = 100


class _Loaded(NamedTuple):
    frame: SourceFrame
    rgb: Pixels
    square: Pixels  # for the detector
    small: Pixels  # for colours


@dataclass
class Labelling:
    source: Source
    manifest: Path
    writer: RowWriter
    journal: Journal
    min_change: float = 0.01
    max_frames: int | None = None
    annotations: Mapping[str, Annotated] = field(default_factory=dict)
    carrier: Carrier | None = None
    duplicates: int = field(default=0, init=False)
    unreadable: list[str] = field(default_factory=list, init=False)

    def run(self, detector: Detector) -> None:
        if self.journal.done:
            log.info("Resuming after %d frames", len(self.journal.done))
        frames: Iterable[_Loaded] = islice(self._distinct_frames(detector), self.max_frames)
        if self.carrier:
            frames = self._carried(frames, self.carrier, detector)
        batches = self._detect(frames, detector)
        # Only a GPU detects faster than one core writes queries.
        workers = min(_cores() - 2, _MAX_WORKERS, (self.source.total or 0) // _FRAMES_PER_WORKER)
        for name, lines in self.write_rows(batches, workers if detector.on_gpu else 0):
            self.journal.add(name, lines)
        if not self.journal.done:
            cause = self.unreadable[0] if self.unreadable else "check --start and --end"
            if self.carrier and self.carrier.doubtful:
                cause = "the objects are doubtful in all; show them in more views"
            raise YoroError(f"there is no frame to label; {cause}")
        self._finish()

    def _finish(self) -> None:
        """A noun that was never detected may be in every frame, so no row may call it absent."""
        own = self.writer.vocabulary.own
        found = {row["category"] for row in self.journal.rows() if row["bbox"]} if own else set()
        missed = [noun for noun in own if noun.name not in found]
        if not missed:
            return self.journal.finish()
        log.warning(
            "Never detected, so no row names: %s. Try other words, or a lower --confidence",
            ", ".join(own[noun] for noun in missed),
        )
        names, mention = {n.name for n in missed}, mention_of(w for n in missed for w in n.names)
        self.journal.finish(
            lambda row: row["bbox"] or not (row["category"] in names or mention.search(row["text"]))
        )

    def write_rows(
        self, batches: Iterable[list[DetectedFrame]], workers: int
    ) -> Iterator[tuple[str, str]]:
        if workers < 2:
            yield from chain.from_iterable(map(self.writer.write_batch, batches))
            return
        # Spawned: a fork would copy CUDA's state and the loader's threads.
        context = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(workers, context) as pool:
            for done in _ahead(pool, self.writer.write_batch, batches, 3 * workers):
                yield from done

    def _distinct_frames(self, detector: Detector) -> Iterator[_Loaded]:
        duplicates, threads = Duplicates(self.min_change), min(_cores(), 8)
        with ThreadPoolExecutor(threads) as pool:
            frames = _ahead(pool, partial(_load, detector), self.source.frames, 4 * threads)
            for loaded in tqdm(frames, total=self.source.total, unit="frame", mininterval=1):
                if isinstance(loaded, str):
                    self.unreadable.append(loaded)
                elif duplicates.is_new(loaded.small):
                    yield loaded
                else:
                    self.duplicates += 1

    def _carried(
        self, frames: Iterable[_Loaded], carrier: Carrier, detector: Detector
    ) -> Iterator[_Loaded]:
        self.annotations = carrier.annotations
        for loaded in (one for one in frames if one.frame.name not in self.journal.done):
            # The frame itself comes last, so that a run which resumes has lost no part of it.
            for frame, rgb in reversed(list(carrier.carry(loaded.frame, loaded.rgb))):
                yield _prepared(detector, frame, rgb)

    def _detect(
        self, frames: Iterable[_Loaded], detector: Detector
    ) -> Iterator[list[DetectedFrame]]:
        pending = (loaded for loaded in frames if loaded.frame.name not in self.journal.done)
        while batch := list(islice(pending, detector.batch_size)):
            outputs = detector([loaded.square for loaded in batch])
            yield [
                DetectedFrame(
                    frame.name,
                    relative_name(frame.path or self._save(frame, rgb), self.manifest.parent),
                    size_of(rgb),
                    small,
                    detected,
                    self.annotations.get(frame.name),
                )
                for (frame, rgb, _, small), detected in zip(batch, outputs, strict=True)
            ]

    def _save(self, frame: SourceFrame, rgb: Pixels) -> Path:
        """Never over another picture: until this run ends, the old manifest still names it."""
        Image.fromarray(rgb).save(stream := io.BytesIO(), "JPEG", quality=95)
        jpeg, path = stream.getvalue(), self.manifest.with_suffix(".frames") / f"{frame.name}.jpg"
        if path.exists() and path.read_bytes() != jpeg:
            path = path.with_stem(f"{frame.name}-{hashlib.sha256(jpeg).hexdigest()[:12]}")
        with atomic_path(path) as unfinished:
            unfinished.write_bytes(jpeg)
        return path


def _load(detector: Detector, frame: SourceFrame) -> _Loaded | str:
    """The frame's pixels, or why it has none."""
    try:
        rgb = frame.load()
    except InputError as error:
        return str(error) if frame.path else f"frame {frame.name}: {error}"
    return _prepared(detector, frame, rgb)


def _prepared(detector: Detector, frame: SourceFrame, rgb: Pixels) -> _Loaded:
    square = detector.prepare(rgb)
    small = cv2.resize(square, (_COLOUR_SIDE, _COLOUR_SIDE), interpolation=cv2.INTER_AREA)
    return _Loaded(frame, rgb, square, small)


def _ahead(
    pool: Executor, work: Callable[[Item], Result], items: Iterable[Item], depth: int
) -> Iterator[Result]:
    """`pool.map`, but reading only `depth` items ahead: a recording does not fit in memory."""
    queue: deque[Future[Result]] = deque()
    for item in items:
        queue.append(pool.submit(work, item))
        while queue and (len(queue) > depth or queue[0].done()):
            yield queue.popleft().result()
    yield from (future.result() for future in queue)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
