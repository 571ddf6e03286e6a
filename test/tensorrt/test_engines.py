"""Real engines of the real shapes, through the product's own code, on a machine with no GPU.

TensorRT for RTX builds an engine without a device, and cannot run it. `test/engines/test_gpu.py`
runs them, where there is one.
"""

import importlib.util
from types import SimpleNamespace

import pytest
import torch

from yoro_ros.engines.backends import cuda
from yoro_ros.engines.backends.tensorrt import TensorRt
from yoro_ros.engines.engines import Engines
from yoro_ros.engines.job import Job
from yoro_ros.engines.stages import feature_error
from yoro_ros.grounding import segmenter
from yoro_ros.model.open import siglip

from ..engines.models import NAMES, real_shape, small
from ..engines.tensorrt_runtime import DTYPES, Binding, StandInEngine

pytestmark = [
    pytest.mark.tensorrt,
    pytest.mark.skipif(
        importlib.util.find_spec("torch_tensorrt") is None, reason="run make test-tensorrt"
    ),
]


@pytest.fixture
def backend(monkeypatch, tmp_path):
    """The product's back end, told that the CPU is an Ampere GPU."""
    monkeypatch.setenv("YORO_CACHE", str(tmp_path))
    gpu = SimpleNamespace(name="Stand-in", major=8, minor=6, multi_processor_count=16)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda *_: (gpu.major, gpu.minor))
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda *_: gpu)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda *_: (2**33, 2**33))
    monkeypatch.setattr(cuda, "find_gpu", lambda: torch.device("cpu"))
    backend = TensorRt()

    # Torch-TensorRT loads each new engine onto the GPU, only to serialise it again.
    def unloaded(serialised):
        return SimpleNamespace(serialize=lambda: serialised, get_aliased_input_tensor=lambda _: "")

    runtime = SimpleNamespace(deserialize_cuda_engine=unloaded)
    monkeypatch.setattr(backend._tensorrt, "Runtime", lambda _: runtime)
    return backend


@pytest.fixture
def serve(backend, monkeypatch):
    """Builds a job's engine, loads its real bindings around the fp32 module, and checks it.

    Returns the engine's size in bytes.
    """
    from torch_tensorrt.dynamo.conversion._TRTInterpreter import TRTInterpreter

    inputs, outputs, run = [], [], TRTInterpreter.run

    def binding(end):
        return Binding(end.name, tuple(end.shape), end.dtype.name)

    def spy(interpreter, *args, **kwargs):
        result, net = run(interpreter, *args, **kwargs), interpreter.ctx.net
        inputs[:] = [binding(net.get_input(index)) for index in range(net.num_inputs)]
        outputs[:] = [binding(net.get_output(index)) for index in range(net.num_outputs)]
        return result

    def serve(job):
        serialised, tensorrt = backend.build(job), backend._tensorrt
        assert [(one.shape, DTYPES[one.dtype]) for one in (*inputs, *outputs)] == [
            (x.shape, x.dtype) for x in (*job.examples, *job.expected)
        ]
        engine = StandInEngine(job.module, inputs, outputs, tensorrt.TensorIOMode.INPUT)
        runtime = SimpleNamespace(deserialize_cuda_engine=lambda _: engine)
        with monkeypatch.context() as patch:
            patch.setattr(tensorrt, "Runtime", lambda _: runtime)
            patch.setattr(torch.cuda, "current_stream", lambda _: SimpleNamespace(cuda_stream=0))
            torch.testing.assert_close(backend.load(serialised)(*job.examples), tuple(job.expected))
        return len(serialised)

    monkeypatch.setattr(TRTInterpreter, "run", spy)
    with torch.no_grad():
        yield serve


@pytest.mark.parametrize(
    ("name", "preset"), [*((name, "balanced") for name in NAMES), ("yoro-open", "full")]
)
def test_every_stage_of_a_frame_builds_in_fp16_and_loads(name, preset, backend, serve):
    engines = Engines(model := real_shape(name), backend)
    canvas = model.stem.canvas(model.stem.input_size((640, 480), preset))
    jobs = [engines.image_job(canvas)]
    jobs += [engines.fuse_job(canvas, shape) for shape in engines.text_shapes()]
    size = sum(map(serve, jobs))
    # The weights are in the engines, and most of them at two bytes.
    weights = sum(weight.numel() for job in jobs for weight in job.weights_in_use())
    assert 1.8 < size / weights < (2.5 if name != "pseudo-q" else 3.5)


def test_so_do_those_of_the_mask_model(backend, serve):
    for job in segmenter.sam_jobs(Engines(small(), backend)):
        serve(job)


def test_so_do_the_second_models_towers(backend, serve):
    serve(Job("names", siglip.TextTower().eval(), (torch.randn(1, 64, 768),), feature_error))
    serve(Engines(small(), backend).tower_job("siglip", siglip.CropTower().eval(), siglip.SIDE))


def test_an_operator_that_does_not_convert_is_an_error_not_a_fallback(backend):
    class Determinant(torch.nn.Module):
        def forward(self, *inputs):
            return (torch.linalg.det(inputs[0] + 1),)

    with pytest.raises(Exception, match="not currently fully supported|could not build"):
        backend.build(Job("det", Determinant(), (torch.eye(3),), feature_error))
