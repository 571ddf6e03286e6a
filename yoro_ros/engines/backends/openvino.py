"""The CPU path: OpenVINO, with the large matrix multiplies in int8."""

import io
import math
import os
import sys
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from timeit import timeit
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from yoro_ros.engines.backends.base import BackendError, CachingBackend, Engine, first_line
from yoro_ros.engines.backends.int8 import Int8Convolution, Int8Linear, to_int8
from yoro_ros.engines.job import Job
from yoro_ros.model.stem import Tensors

# Raise it when `int8.py` changes what it makes of the same model.
_RECIPE = 3
_FORMS = {"matmul": Int8Linear, "convolution": Int8Convolution, "fp32": None}
_CLEAR_GAIN = 1.2  # The usual form gives way only to one that is this much faster.
_SETTINGS = {
    "PERFORMANCE_HINT": "LATENCY",
    # Left alone, OpenVINO would run the heads in bf16 where it can, and boxes would jitter.
    "INFERENCE_PRECISION_HINT": "f32",
    # A robot's other nodes share these cores.
    "ENABLE_CPU_PINNING": False,
}


def import_openvino() -> ModuleType:
    # Importing OpenVINO reports to Google Analytics unless its telemetry package is missing.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    try:
        import openvino
    except ImportError as error:
        raise BackendError(f"{first_line(error)}; run: pip install openvino") from error
    return openvino


@cache
def _core() -> Any:
    """One for the life of the process.

    On a processor with AMX each core installs a signal stack, and puts back the last one when it is
    freed. Two that are freed out of order leave a freed stack in place, and the next signal kills.
    """
    return import_openvino().Core()


def integer_multiply(weight: np.ndarray, rows: int, form: str = "matmul") -> Any:
    """An OpenVINO model that multiplies `rows` rows of bytes by the int8 `weight` [out, in]."""
    openvino = import_openvino()
    ops = openvino.opset13
    x = ops.parameter([rows, weight.shape[1]], np.float32)
    if form == "fp32":
        product = ops.matmul(x, ops.constant(weight * np.float32(0.5)), False, True)
        return openvino.Model([product], [x])
    low, high = map(np.float32, (0, 255) if form == "convolution" else (-128, 127))
    levels = ops.fake_quantize(x, low, high, low, high, 256)
    kernel = weight[..., None, None] if form == "convolution" else weight
    scaled = ops.multiply(ops.convert(ops.constant(kernel), "f32"), np.float32(0.5))
    if form == "matmul":
        return openvino.Model([ops.matmul(levels, scaled, False, True)], [x])
    image = ops.transpose(ops.reshape(levels, [1, 1, rows, -1], False), [0, 3, 1, 2])
    product = ops.convolution(image, scaled, [1, 1], [0, 0], [0, 0], [1, 1])
    return openvino.Model([ops.transpose(product, [0, 2, 3, 1])], [x])


@cache
def _weight_bits(form: str = "matmul") -> int:
    """8 where int8 sums are exact, else 7: without VNNI, x86 adds products in 16 bits."""
    model = integer_multiply(np.full((64, 64), 127, np.int8), 16, form)
    compiled, level = _core().compile_model(model, "CPU", _SETTINGS), 127 + 128 * (form != "matmul")
    product = compiled(np.full((16, 64), level, np.float32))[0]
    return 8 if np.allclose(product, 64 * level * 127 * 0.5, rtol=1e-4) else 7


@cache
def _fastest_form() -> str:
    """Which form of a tower's multiply is fastest here. On Arm, int8 is only imitated in floats."""
    weight = np.random.default_rng(0).integers(-63, 64, (3072, 768), dtype=np.int8)
    rows, settings = np.ones((130, 768), np.float32), {**_SETTINGS, "INFERENCE_NUM_THREADS": 1}
    models = {form: integer_multiply(weight, len(rows), form) for form in _FORMS}
    compiled = {form: _core().compile_model(one, "CPU", settings) for form, one in models.items()}
    seconds = dict.fromkeys(_FORMS, math.inf)
    for form in list(_FORMS) * 8:  # In turns, so that a busy moment falls on all alike.
        seconds[form] = min(seconds[form], timeit(partial(compiled[form], rows), number=1))
    return min(_FORMS, key=lambda form: seconds[form] * (1 if form == "matmul" else _CLEAR_GAIN))


class OpenVino(CachingBackend):
    name, precision, tolerance = "openvino", "int8", 0.35

    def __init__(self) -> None:
        super().__init__()
        self._openvino = import_openvino()
        self._core = _core()
        # One setting for both libraries: torch follows OMP_NUM_THREADS and `set_num_threads`.
        self._settings = {**_SETTINGS, "INFERENCE_NUM_THREADS": torch.get_num_threads()}
        # Measured once and kept, or a close call would rebuild the engines from time to time.
        path = self.cache.path("openvino-form", self._machine()).with_suffix(".choice")
        self.form = (self.cache.read(path) or b"").decode()
        if self.form not in _FORMS:
            self.form = _fastest_form()
            with suppress(OSError):
                self.cache.write(path, self.form.encode())
        self.precision = "fp32" if self.form == "fp32" else "int8"

    def _machine(self) -> dict[str, object]:
        return {
            "openvino": self._openvino.get_version(),
            "processor": self._core.get_property("CPU", "FULL_DEVICE_NAME"),
            "instructions": self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"),
            "limit": os.environ.get("ONEDNN_MAX_CPU_ISA"),
        }

    def environment(self) -> dict[str, object]:
        return {**self._machine(), "form": self.form, "recipe": _RECIPE}

    def optimise(self, model: Any) -> Any:
        """An OpenVINO model, compiled for this processor."""
        return self._core.compile_model(model, "CPU", self._settings)

    def build(self, job: Job) -> bytes:
        module = job.working_copy()
        if layer := _FORMS[self.form]:
            module = to_int8(module, job.examples, _weight_bits(self.form), layer)
        with torch.no_grad(), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The tracer warns of each shape that it freezes.
            traced = torch.jit.trace(module, job.examples, check_trace=False)
            shapes = [list(example.shape) for example in job.examples]
            model = self._openvino.convert_model(traced, example_input=job.examples, input=shapes)
        stream = io.BytesIO()
        self.optimise(model).export_model(stream)
        return stream.getvalue()

    def load(self, serialised: bytes | memoryview) -> Engine:
        # This form of `Tensor` shares memory that is read-only.
        array, openvino = np.frombuffer(serialised, np.uint8), self._openvino
        blob = openvino.Tensor(array, openvino.Shape(array.shape), openvino.Type.u8)
        compiled = self._core.import_model(blob, "CPU", self._settings)
        return _Engine(compiled.create_infer_request(), serialised)


@dataclass(frozen=True)
class _Engine:
    request: Any
    serialised: bytes | memoryview
    """The compiled model reads its weights from here, and does not keep them alive."""

    def __call__(self, *inputs: Tensor) -> Tensors:
        arrays = [tensor.numpy() for tensor in inputs]
        outputs = self.request.infer(arrays, share_inputs=True, share_outputs=True)
        return tuple(map(torch.from_numpy, outputs.to_tuple()))
