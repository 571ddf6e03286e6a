"""The GPU path: Torch-TensorRT builds each module into one fp16 engine, and TensorRT runs it.

Engines are stored as TensorRT's own bytes. Torch-TensorRT's saved programs hold pickles, and may
leave operators to PyTorch without a word; a bare engine can do neither.
"""

import inspect
import tempfile
from typing import Any

import torch
from torch import Tensor, nn

from yoro_ros.engines.backends.base import BackendError, CachingBackend, Engine, first_line
from yoro_ros.engines.backends.cuda import GpuBackend
from yoro_ros.engines.backends.precision import to_fp16
from yoro_ros.engines.job import Job
from yoro_ros.engines.text import EAGER_MODULES
from yoro_ros.model.stem import Tensors

# Raise it when the options or `precision.py` change what they make of the same model.
_RECIPE = 2
_OPTIONS = {
    # Keep the module's own types. Needed by 2.8; later versions always do, and drop the option.
    "use_explicit_typing": True,
    # Versions that fuse attention otherwise take its bias for a causal mask.
    "attn_bias_is_causal": False,
    # TensorRT has no fp64.
    "truncate_double": True,
    # TF32 is as coarse as fp16, and the layers that stay in fp32 do so to keep boxes precise.
    "disable_tf32": True,
    # Left alone, the builder may take all of the GPU's memory, which a Jetson's CPU shares.
    "workspace_size": 2**30,
}
_DTYPES = {
    "FLOAT": torch.float32,
    "HALF": torch.float16,
    "INT32": torch.int32,
    "INT64": torch.int64,
    "BOOL": torch.bool,
}


def _import_libraries() -> tuple[Any, Any]:
    try:
        import torch_tensorrt  # noqa: I001 - first, as it decides which `tensorrt` is meant.
        import tensorrt
    except Exception as error:  # A driver or a torch that does not match raises all sorts.
        raise BackendError(
            f"Torch-TensorRT does not import ({first_line(error)}); run: yoro doctor"
        ) from error
    return torch_tensorrt, tensorrt


class _Positional(nn.Module):
    """An engine's inputs are named after the module's arguments. These are inputs_0, inputs_1..."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, *inputs: Tensor) -> Tensors:
        return tuple(self.module(*inputs))


def export(job: Job) -> torch.export.ExportedProgram:
    """On the CPU, where TensorRT reads the weights: a GPU copy would only take memory."""
    module = _Positional(to_fp16(job.working_copy()))
    examples = tuple(example.contiguous() for example in job.examples)
    with torch.no_grad(), EAGER_MODULES:
        return torch.export.export(module, examples, strict=False)


class TensorRtEngine:
    """Runs on torch's current stream. Its bindings stay fixed, so many CUDA graphs can hold it."""

    def __init__(self, tensorrt: Any, runtime: Any, serialised: bytes, device: torch.device):
        self._runtime, self._device = runtime, device  # A runtime must outlive its engines.
        self._engine = runtime.deserialize_cuda_engine(serialised)
        self._context = self._engine and self._engine.create_execution_context()
        if not self._context:
            raise BackendError("TensorRT cannot load the engine; is the GPU's memory full?")

        # The bindings are inputs_0, inputs_1... and output0, output1..., in any order.
        inputs: dict[int, Tensor] = {}
        outputs: dict[int, Tensor] = {}
        for name in map(self._engine.get_tensor_name, range(self._engine.num_io_tensors)):
            shape, kind = self._engine.get_tensor_shape(name), self._engine.get_tensor_dtype(name)
            tensor = torch.empty(tuple(shape), dtype=_DTYPES[kind.name], device=device)
            self._context.set_tensor_address(name, tensor.data_ptr())
            is_input = self._engine.get_tensor_mode(name) == tensorrt.TensorIOMode.INPUT
            position = int(name.removeprefix("inputs_").removeprefix("output"))
            (inputs if is_input else outputs)[position] = tensor
        self._inputs, self._outputs = inputs, tuple(outputs[n] for n in sorted(outputs))

    def __call__(self, *inputs: Tensor) -> Tensors:
        for position, bound in self._inputs.items():
            bound.copy_(inputs[position])
        if not self._context.execute_async_v3(torch.cuda.current_stream(self._device).cuda_stream):
            raise RuntimeError("TensorRT could not run the engine; its log above says why")
        return self._outputs


class TensorRt(GpuBackend, CachingBackend):
    name = "tensorrt"

    def __init__(self) -> None:
        super().__init__()
        self._torch_tensorrt, self._tensorrt = _import_libraries()
        # TensorRT keeps the first logger that it is given, so Torch-TensorRT's is the only choice.
        self._logger = self._torch_tensorrt.logging.TRT_LOGGER

    def environment(self) -> dict[str, object]:
        gpu = torch.cuda.get_device_properties(self.device)
        return {
            "gpu": [gpu.name, gpu.major, gpu.minor, gpu.multi_processor_count],
            "cuda": torch.version.cuda,
            "tensorrt": self._tensorrt.__version__,
            "torch_tensorrt": self._torch_tensorrt.__version__,
            "recipe": _RECIPE,
        }

    def build(self, job: Job) -> bytes:
        convert = self._torch_tensorrt.dynamo.convert_exported_program_to_serialized_trt_engine
        known = inspect.signature(convert).parameters
        options = {name: value for name, value in _OPTIONS.items() if name in known}
        specs = [self._torch_tensorrt.Input(x.shape, dtype=x.dtype) for x in job.examples]
        gpu = self._torch_tensorrt.Device(gpu_id=self.device.index or 0)
        try:
            # The default timing cache is one file in /tmp, which a second user cannot write.
            with tempfile.TemporaryDirectory() as folder:
                settings = {**options, "device": gpu, "timing_cache_path": f"{folder}/timings"}
                return bytes(convert(export(job), arg_inputs=specs, **settings))
        except UnboundLocalError as error:  # 2.8 logs a failed build, then trips over its absence.
            raise BackendError(f"TensorRT could not build {job.name}; see its log above") from error

    def load(self, serialised: bytes | memoryview) -> Engine:
        runtime = self._tensorrt.Runtime(self._logger)
        return TensorRtEngine(self._tensorrt, runtime, bytes(serialised), self.device)
