"""What the two GPU back ends share: finding the GPU, and recording CUDA graphs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from yoro_ros.engines.backends.base import Backend, BackendError, first_line
from yoro_ros.errors import FatalDeviceError
from yoro_ros.model.stem import Tensors

# A desktop's driver, and a Jetson's.
_GPU_SIGNS = ("/dev/nvidia0", "/etc/nv_tegra_release")


class _Builds:
    """A build ends by waiting for the whole device, which spoils any graph being recorded."""

    def __init__(self) -> None:
        self._count, self._lock = 0, threading.Lock()

    @contextmanager
    def running(self) -> Iterator[None]:
        """It waits for a recording, which takes a moment."""
        with self._lock:
            self._count += 1
        try:
            yield
        finally:
            with self._lock:
                self._count -= 1

    @contextmanager
    def held_off(self) -> Iterator[bool]:
        """Whether none is running. None starts meanwhile. It does not wait for one to end."""
        with self._lock:
            yield not self._count


BUILDS = _Builds()
"""Those of the whole process, as every model in it shares the device."""


def machine_has_gpu() -> bool:
    """True even where this build of torch cannot use it."""
    return torch.cuda.is_available() or any(Path(sign).exists() for sign in _GPU_SIGNS)


def find_gpu() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    if not machine_has_gpu():
        raise BackendError("this machine has no NVIDIA GPU")
    if torch.version.cuda is None:
        raise BackendError(f"torch {torch.__version__} lacks CUDA; run: yoro doctor")
    raise BackendError(
        f"torch {torch.__version__} cannot reach the GPU; check the driver and CUDA_VISIBLE_DEVICES"
    )


def raise_if_fatal(device: torch.device, cause: Exception) -> None:
    """After an error on `device`: some faults spoil the process's CUDA context for good."""
    if device.type == "cuda":
        try:
            torch.cuda.synchronize(device)
        except RuntimeError as error:
            message = f"the GPU failed ({first_line(error)}); restart the process"
            raise FatalDeviceError(message) from cause


class GpuBackend(Backend):
    precision, tolerance = "fp16", 0.05
    graphed = True

    def __init__(self) -> None:
        super().__init__()
        self.device = find_gpu()

    def record(self, work: Callable[[], Tensors]) -> Callable[[], Tensors]:
        """All of `work`'s kernels as one launch."""
        stream = torch.cuda.Stream(self.device)
        stream.wait_stream(torch.cuda.current_stream(self.device))
        with torch.cuda.stream(stream):
            work()  # Libraries allocate and choose kernels in a first run, which a capture forbids.
        graph = torch.cuda.CUDAGraph()
        # Thread-local, or another thread's use of the GPU would spoil the capture.
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            outputs = work()

        def replay() -> Tensors:
            graph.replay()
            return outputs

        return replay
