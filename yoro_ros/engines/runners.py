"""One frame, from pixels in host memory to results in host memory."""

import logging
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from itertools import accumulate, islice
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from yoro_ros.engines import example_inputs
from yoro_ros.engines.backends.base import Engine, first_line
from yoro_ros.engines.backends.cuda import BUILDS, raise_if_fatal
from yoro_ros.engines.engines import Engines
from yoro_ros.engines.preprocess import resize_tensor, resize_to
from yoro_ros.image.images import Pixels
from yoro_ros.model.stem import Size, Tensors

log = logging.getLogger(__name__)

Arrays = tuple[np.ndarray, ...]
Lap = Callable[[str], None]
"""Told the name of each step as it ends, by a benchmark."""

_MOST_GRAPHS = 16
_MOST_SEEN_ONCE = 256
# By how much a replay may differ from a plain run of the same kernels.
_REPLAY_TOLERANCE = 0.01


class Head(NamedTuple):
    """Arithmetic on an image's features. It runs where they are, and only its results come back."""

    function: Engine
    """It takes `tensors`, and then the features."""
    tensors: Tensors = ()
    """Pass the same tuple for the same values, and a GPU will not upload them again."""


def portable(arithmetic: Callable[..., tuple[Any, ...]]) -> Engine:
    """A head's function, from one that takes the module `torch` or `numpy` and then its arrays.

    On a CPU it runs in NumPy, as torch's threads would go on spinning against the engine's.
    """

    @wraps(arithmetic)
    def function(*tensors: Tensor) -> Tensors:
        if tensors[-1].device.type != "cpu":
            return arithmetic(torch, *(one.float() for one in tensors))
        return tuple(map(torch.from_numpy, arithmetic(np, *(one.numpy() for one in tensors))))

    return function


class Step(NamedTuple):
    """The image tower at one input size, and the heads on its features."""

    size: Size
    heads: Sequence[Head]


class Runner:
    """Resizes on the CPU, and calls one engine after the other."""

    def __init__(self, engines: Engines) -> None:
        self.engines = engines
        self.device, self.stem = engines.backend.device, engines.model.stem
        self._validated: set[tuple[Size, tuple[int, int]]] = set()

    def unvalidated(self, canvas: Size, shapes: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
        new = [one for one in dict.fromkeys(shapes) if (canvas, one) not in self._validated]
        return new if self.engines.backend.static else []

    def validate(self, canvas: Size, shapes: Sequence[tuple[int, int]]) -> None:
        """Build what frames of these shapes need, and hold their answers to the fp32 model's.

        Engines that are each within tolerance may not be so together.
        """
        engines, size = self.engines, self.stem.example_size(canvas)
        batches = [engines.example_batch(shape, self.device) for shape in shapes]
        heads = [Head(engines.fuse(canvas, batch), batch.features) for batch in batches]
        results = self.run(example_inputs.photograph(size), [Step(size, heads)])
        for shape, (guesses,) in zip(shapes, results, strict=True):
            engines.backend.compare((torch.from_numpy(guesses),), engines.fuse_job(canvas, shape))
            self._validated.add((canvas, shape))

    def run(self, rgb: Pixels, steps: Sequence[Step], lap: Lap | None = None) -> list[Arrays]:
        """The results of every head of every step, in order."""
        results = []
        for size, heads in steps:
            # NumPy, not torch, touches the pixels: torch's threads would spin against the engine's.
            canvas = self.stem.canvas(size)
            padded = np.zeros((1, canvas[1], canvas[0], 3), np.uint8)
            arranged = self.stem.arrange(resize_to(rgb, size, self.stem.resample))
            padded[0, : arranged.shape[0], : arranged.shape[1]] = arranged
            self.end("resize", lap)
            pixels = torch.from_numpy(padded).to(self.device)
            self.end("upload", lap)
            for outputs in self.heads_on(pixels, size, self.engines.layout(size), heads, lap):
                results.append(tuple(np.array(one.cpu().numpy(), np.float32) for one in outputs))
            self.end("read-back", lap)
        return results

    def heads_on(
        self, pixels: Tensor, size: Size, layout: Tensors, heads: Sequence[Head], lap: Lap | None
    ) -> Iterator[Tensors]:
        """Copy each head's outputs before the next, whose engine may write over them."""
        features = self.engines.image(self.stem.canvas(size))(pixels, *layout)
        self.end("stem", lap)
        for function, tensors in heads:
            yield function(*(one.to(self.device) for one in tensors), *features)
        self.end("encoder", lap)

    def end(self, step: str, lap: Lap | None) -> None:
        if lap:
            self._wait()
            lap(step)

    def _wait(self) -> None:
        if self.device.type == "cuda":
            torch.cuda.current_stream(self.device).synchronize()


class _Work:
    """All of a frame's work on the device, for inputs of fixed shapes that stay in place."""

    def __init__(self, runner: "GraphRunner", rgb: Pixels, steps: Sequence[Step]) -> None:
        def kept(head: Head) -> Head:
            tensors = tuple(one.to(runner.device, copy=True) for one in head.tensors)
            return Head(head.function, tensors)

        self._runner = runner
        self.frame = torch.zeros(rgb.shape, dtype=torch.uint8, device=runner.device)
        self._steps = [Step(size, [*map(kept, heads)]) for size, heads in steps]
        self._layouts = [runner.engines.layout(step.size) for step in steps]
        self._sources = [head.tensors for step in steps for head in step.heads]
        self._shapes: list[list[torch.Size]] = []
        self.replay: Callable[[], Tensors] | None = None

    def fill(self, steps: Sequence[Step]) -> None:
        """Copy in the heads' tensors that have changed since the last frame."""
        sources = [head.tensors for step in steps for head in step.heads]
        own = (head.tensors for step in self._steps for head in step.heads)
        for tensors, source, last in zip(own, sources, self._sources, strict=True):
            if source is not last:
                for tensor, part in zip(tensors, source, strict=True):
                    tensor.copy_(part, non_blocking=True)
        self._sources = sources

    def __call__(self, lap: Lap | None = None) -> Tensors:
        """Every head's outputs, packed into one tensor."""
        runner, stem, outputs = self._runner, self._runner.stem, []
        for (size, heads), layout in zip(self._steps, self._layouts, strict=True):
            width, height = stem.canvas(size)
            pixels = torch.zeros((1, height, width, 3), device=runner.device)
            arranged = stem.arrange(resize_tensor(self.frame, size, stem.resample)[0])
            pixels[0, : arranged.shape[0], : arranged.shape[1]] = arranged
            runner.end("resize", lap)
            for some in runner.heads_on(pixels, size, layout, heads, lap):
                outputs.append([one.to(torch.float32, copy=True) for one in some])
        self._shapes = [[one.shape for one in some] for some in outputs]
        return (torch.cat([one.flatten() for some in outputs for one in some]),)

    def unpacked(self, packed: np.ndarray) -> list[Arrays]:
        shapes = [shape for some in self._shapes for shape in some]
        ends = zip(accumulate(shape.numel() for shape in shapes), shapes, strict=True)
        arrays = (packed[end - shape.numel() : end].reshape(shape) for end, shape in ends)
        return [tuple(islice(arrays, len(some))) for some in self._shapes]


class GraphRunner(Runner):
    """One upload of 8-bit pixels, one graph launch and one read-back, whatever the heads.

    Work is recorded as a graph when its shapes come a second time, so a single crop records none.
    """

    def __init__(self, engines: Engines) -> None:
        super().__init__(engines)
        self._graphs: OrderedDict[object, _Work] = OrderedDict()
        self._seen: set[object] = set()
        self._can_record = True
        self._staging = self._pinned(0)

    def run(self, rgb: Pixels, steps: Sequence[Step], lap: Lap | None = None) -> list[Arrays]:
        key = (rgb.shape, *map(_shapes_of, steps))
        work = self._graphs.get(key) or _Work(self, rgb, steps)
        work.fill(steps)
        self._upload(rgb, work.frame)
        self.end("upload", lap)
        if key in self._seen and not work.replay and self._can_record:
            self._record(key, work)
        (packed,) = work.replay() if work.replay and not lap else work(lap)
        # Into pinned memory, which is what `non_blocking` allocates.
        on_host = packed.to("cpu", non_blocking=True, copy=True)
        self._wait()
        self.end("read-back", lap)
        self._note(key)
        return work.unpacked(on_host.numpy().copy())

    def _pinned(self, count: int) -> Tensor:
        return torch.empty(count, dtype=torch.uint8, pin_memory=self.device.type == "cuda")

    def _upload(self, rgb: Pixels, frame: Tensor) -> None:
        if len(self._staging) < rgb.size:
            self._staging = self._pinned(rgb.size)
        staged = self._staging[: rgb.size].view(rgb.shape)
        np.copyto(staged.numpy(), rgb)
        frame.copy_(staged, non_blocking=True)

    def _record(self, key: object, work: _Work) -> None:
        """Whatever goes wrong here, the engines still work unrecorded."""
        with BUILDS.held_off() as is_safe:
            try:
                if is_safe:
                    work.replay, self._graphs[key] = self._checked_recording(work), work
            except RuntimeError as error:
                raise_if_fatal(self.device, error)
                log.warning("Frames will run without a CUDA graph: %s", first_line(error))
                self._can_record = False

    def _checked_recording(self, work: _Work) -> Callable[[], Tensors]:
        """It is made on a black frame, so one that does not read its inputs anew is found out."""
        frame, (expected,) = work.frame.clone(), work()
        work.frame.zero_()
        try:
            replay = self.engines.backend.record(work)
        finally:
            work.frame.copy_(frame)
        if not torch.allclose(replay()[0], expected, atol=_REPLAY_TOLERANCE, equal_nan=True):
            raise RuntimeError("its replay differs from a plain run")
        return replay

    def _note(self, key: object) -> None:
        if len(self._seen) >= _MOST_SEEN_ONCE:
            self._seen.clear()
        self._seen.add(key)
        if key in self._graphs:
            self._graphs.move_to_end(key)
        if len(self._graphs) > _MOST_GRAPHS:
            self._graphs.popitem(last=False)[1].replay = None  # The two hold each other.


def _shapes_of(step: Step) -> object:
    heads = ((head.function, *(one.shape for one in head.tensors)) for head in step.heads)
    return (step.size, *heads)
