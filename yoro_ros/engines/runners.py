"""One frame, from pixels in host memory to guesses in host memory."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from yoro_ros.engines import example_inputs
from yoro_ros.engines.engines import Engines
from yoro_ros.engines.preprocess import resize_tensor, resize_to
from yoro_ros.engines.text import TextBatch
from yoro_ros.image.images import Pixels
from yoro_ros.model.stem import Size, Tensors

Guesses = NDArray[np.float32]
"""[queries, N, 5 or more]: fractional (cx, cy, w, h), the score and any evidence, best first."""
Lap = Callable[[str], None]
"""Told the name of each step as it ends, by a benchmark."""
_NO_GUESSES = np.empty((0, 0, 5), np.float32)


class Runner:
    """Resizes on the CPU, and calls one engine after the other."""

    def __init__(self, engines: Engines) -> None:
        self.engines = engines
        self.device, self.stem = engines.backend.device, engines.model.stem
        self._validated: set[tuple[Size, tuple[int, int]]] = set()
        self._features: Tensors = ()
        self._example_features: dict[Size, Tensors] = {}

    def validate(self, canvas: Size, shapes: Sequence[tuple[int, int]]) -> None:
        """Build what frames of these shapes need, and hold their answers to the fp32 model's.

        Engines that are each within tolerance may not be so together, or once they are recorded.
        """
        engines, backend = self.engines, self.engines.backend
        for shape in shapes:
            if backend.static and (canvas, shape) not in self._validated:
                job, batch = (
                    engines.fuse_job(canvas, shape),
                    engines.example_batch(shape, self.device),
                )
                for guesses in self._rehearse(self.stem.example_size(canvas), batch):
                    backend.compare((torch.from_numpy(guesses),), job)
                self._validated.add((canvas, shape))

    def _rehearse(self, size: Size, batch: TextBatch) -> list[Guesses]:
        """The example photograph's guesses, by each way that a frame may take."""
        if size not in self._example_features:
            self.run(example_inputs.photograph(size), size, [])
            self._example_features[size] = tuple(part.clone() for part in self._features)
        return [self._fuse(self.stem.canvas(size), batch, self._example_features[size])]

    def _end(self, step: str, lap: Lap | None) -> None:
        if lap:
            self._wait()
            lap(step)

    def _wait(self) -> None:
        if self.device.type == "cuda":
            torch.cuda.current_stream(self.device).synchronize()

    def features(self) -> list[np.ndarray]:
        """Those of the image that `run` saw last, each [patches, ...]."""
        return [np.array(part[0].float().cpu().numpy()) for part in self._features]

    def run(
        self, rgb: Pixels, size: Size, batches: Sequence[TextBatch], lap: Lap | None = None
    ) -> Guesses:
        """`size` is the stem's input size, whatever the size of `rgb`."""
        # NumPy, not torch, touches the pixels: torch's threads would spin against the engine's.
        canvas = self.stem.canvas(size)
        padded = np.zeros((1, canvas[1], canvas[0], 3), np.uint8)
        arranged = self.stem.arrange(resize_to(rgb, size, self.stem.resample))
        padded[0, : arranged.shape[0], : arranged.shape[1]] = arranged
        self._end("resize", lap)
        pixels = torch.from_numpy(padded).to(self.device)
        self._end("upload", lap)
        image = self._features = self.engines.image(canvas)(pixels, *self.engines.layout(size))
        self._end("stem", lap)
        guesses = [self._fuse(canvas, batch, image, lap) for batch in batches]
        return np.concatenate(guesses) if guesses else _NO_GUESSES

    def _fuse(
        self, canvas: Size, batch: TextBatch, image: Tensors, lap: Lap | None = None
    ) -> Guesses:
        (output,) = self.engines.fuse(canvas, batch)(*batch.features, *image)
        self._end("encoder", lap)
        guesses = np.array(output.cpu().numpy()[: batch.count])
        self._end("read-back", lap)
        return guesses


class _Inputs:
    """Tensors that stay in place for a graph, copied into only when their source changes."""

    def __init__(self, source: Tensors) -> None:
        self.tensors = tuple(part.clone() for part in source)
        self._source = source

    def fill(self, source: Tensors) -> None:
        if source is not self._source:
            for tensor, part in zip(self.tensors, source, strict=True):
                tensor.copy_(part)
            self._source = source


class _Graphs:
    """The recorded work for one canvas. Each graph is recorded when it is first wanted."""

    def __init__(self, engines: Engines, size: Size) -> None:
        self._engines, self._canvas = engines, engines.model.stem.canvas(size)
        shape = (1, self._canvas[1], self._canvas[0], 3)
        self.pixels = torch.zeros(shape, device=engines.backend.device)
        self.layout = _Inputs(engines.layout(size))
        self._image_engine = engines.image(self._canvas)
        self.features = tuple(part.clone() for part in self._encode())
        self._texts: dict[tuple[int, int], _Inputs] = {}
        self._graphs: dict[tuple[bool, tuple[int, int] | None], Callable[[], Tensors]] = {}

    def _encode(self) -> Tensors:
        return self._image_engine(self.pixels, *self.layout.tensors)

    def launch(self, new_image: bool, batch: TextBatch | None) -> Tensors:
        """Encode the pixels if they are new, then answer `batch` about them."""
        if batch:
            if batch.shape not in self._texts:
                self._texts[batch.shape] = _Inputs(batch.features)
            self._texts[batch.shape].fill(batch.features)
        key = (new_image, batch.shape if batch else None)
        if key not in self._graphs:
            fuse = self._engines.fuse(self._canvas, batch) if batch else None

            def work() -> Tensors:
                if new_image:
                    for kept, part in zip(self.features, self._encode(), strict=True):
                        kept.copy_(part)
                if fuse and batch:
                    return fuse(*self._texts[batch.shape].tensors, *self.features)
                return ()

            self._graphs[key] = self._engines.backend.record(work)
        return self._graphs[key]()


class GraphRunner(Runner):
    """One upload of 8-bit pixels, a resize on the device, one graph launch and one read-back.

    The resize stays outside the graph, so that a new frame size records and builds nothing.
    Queries beyond one batch take a further launch each, which reuses the image's features.
    """

    def __init__(self, engines: Engines) -> None:
        super().__init__(engines)
        self._graphs: dict[Size, _Graphs] = {}
        self._staging = self._pinned(0, torch.uint8)

    def _rehearse(self, size: Size, batch: TextBatch) -> list[Guesses]:
        # A frame's first batch and its later ones are different graphs. They are recorded on
        # another picture, so one that does not read its inputs anew is found out.
        rgb = example_inputs.photograph(size)
        self.run(np.zeros_like(rgb), size, [batch, batch])
        return np.split(self.run(rgb, size, [batch, batch]), 2)

    def _pinned(self, count: int, dtype: torch.dtype) -> Tensor:
        return torch.empty(count, dtype=dtype, pin_memory=self.device.type == "cuda")

    def _upload(self, rgb: Pixels) -> Tensor:
        if len(self._staging) < rgb.size:
            self._staging = self._pinned(rgb.size, torch.uint8)
        staged = self._staging[: rgb.size].view(rgb.shape)
        np.copyto(staged.numpy(), rgb)
        return staged.to(self.device, non_blocking=True)

    def run(
        self, rgb: Pixels, size: Size, batches: Sequence[TextBatch], lap: Lap | None = None
    ) -> Guesses:
        canvas = self.stem.canvas(size)
        if canvas not in self._graphs:
            self._graphs[canvas] = _Graphs(self.engines, size)
        graphs = self._graphs[canvas]
        graphs.layout.fill(self.engines.layout(size))

        uploaded = self._upload(rgb)
        self._end("upload", lap)
        arranged = self.stem.arrange(resize_tensor(uploaded, size, self.stem.resample)[0])
        graphs.pixels[0, : arranged.shape[0], : arranged.shape[1]] = arranged
        self._end("resize", lap)
        self._features = graphs.features
        if lap or not batches:  # Timing the stem apart takes a graph of its own.
            graphs.launch(True, None)
            self._end("stem", lap)
        guesses = []
        for index, batch in enumerate(batches):
            (output,) = graphs.launch(index == 0 and not lap, batch)
            self._end("encoder", lap)
            # Into pinned memory, which is what `non_blocking` allocates.
            guesses.append(output[: batch.count].to("cpu", non_blocking=True, copy=True))
        self._wait()
        self._end("read-back", lap)
        return np.concatenate([part.numpy() for part in guesses]) if guesses else _NO_GUESSES
