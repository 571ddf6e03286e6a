"""The back ends, fastest first. Each is imported only when it is tried."""

import importlib
from typing import TYPE_CHECKING

from yoro_ros.errors import YoroError

if TYPE_CHECKING:
    from yoro_ros.runtime.backends.base import Backend

BACKENDS = {
    "tensorrt": "TensorRt",
    "cuda_graph": "CudaGraph",
    "openvino": "OpenVino",
    "eager": "Eager",
}


def check_backend(name: str) -> None:
    if name != "auto" and name not in BACKENDS:
        raise YoroError(f"unknown back end {name!r}; choose from auto, {', '.join(BACKENDS)}")


def open_backend(name: str) -> "Backend":
    """The back end `name`, or a `BackendError` that says why this machine cannot have it."""
    backend: Backend = getattr(importlib.import_module(f"{__name__}.{name}"), BACKENDS[name])()
    return backend
