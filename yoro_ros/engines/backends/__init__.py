"""The back ends, fastest first. Each is imported only when it is tried."""

import importlib
from collections.abc import Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING

from yoro_ros.errors import YoroError

if TYPE_CHECKING:
    from yoro_ros.engines.backends.base import Backend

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


def below_tensorrt(passed_over: Mapping[str, str]) -> str:
    """A warning if this machine has TensorRT and a GPU back end other than it was taken."""
    installed = any(find_spec(name) for name in ("tensorrt", "torch_tensorrt"))
    if installed and "tensorrt" in passed_over and "cuda_graph" not in passed_over:
        return f"not running on TensorRT although it is installed ({passed_over['tensorrt']})"
    return ""
