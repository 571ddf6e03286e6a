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
from yoro_ros.model import sam
from yoro_ros.model.open import siglip

from ..engines.models import NAMES, real_shape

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
def networks(backend, monkeypatch):
    """The bindings of each network that reaches TensorRT's builder: {name: (shape, type)}."""
    from torch_tensorrt.dynamo.conversion._TRTInterpreter import TRTInterpreter

    seen, run = [], TRTInterpreter.run

    def spy(interpreter, *args, **kwargs):
        result = run(interpreter, *args, **kwargs)
        net = interpreter.ctx.net
        ends = [*map(net.get_input, range(net.num_inputs))]
        ends += map(net.get_output, range(net.num_outputs))
        seen.append({end.name: (tuple(end.shape), end.dtype.name) for end in ends})
        return result

    monkeypatch.setattr(TRTInterpreter, "run", spy)
    return seen


@pytest.mark.parametrize("name", NAMES)
def test_every_operator_of_a_frame_goes_into_an_fp16_engine(name, backend, networks):
    model = real_shape(name)
    with torch.no_grad():
        engines = Engines(model, backend)
        canvas = model.stem.canvas(model.stem.input_size((640, 480)))
        jobs = [engines.image_job(canvas)]
        jobs += [engines.fuse_job(canvas, shape) for shape in engines.text_shapes()]
        sizes = [len(backend.build(job)) for job in jobs]

    types = {torch.float32: "FLOAT", torch.bool: "BOOL", torch.int32: "INT32"}
    for job, bindings in zip(jobs, networks, strict=True):
        names = [f"inputs_{index}" for index in range(len(job.examples))]
        names += [f"output{index}" for index in range(len(job.expected))]
        expected = [(tuple(x.shape), types[x.dtype]) for x in (*job.examples, *job.expected)]
        assert bindings == dict(zip(names, expected, strict=True))
    # The weights are in the engines, and most of them at two bytes.
    weights = sum(weight.numel() for job in jobs for weight in job.weights_in_use())
    assert 1.8 < sum(sizes) / weights < (2.5 if name != "pseudo-q" else 3.5)


def test_so_do_those_of_the_mask_model_and_the_crop_tower(backend, networks):
    engines, (encoder, decoder) = Engines(real_shape("yoro-open"), backend), sam.load_sam()
    with torch.no_grad():
        first = engines.tower_job("sam-image", encoder, sam.SIDE)
        inputs = (torch.tensor([[0.1, 0.2], [0.6, 0.9]]), *first.expected)
        jobs = [first, Job("sam-box", decoder, inputs, feature_error)]
        jobs.append(engines.tower_job("siglip", siglip.CropTower().eval(), siglip.SIDE))
        for job in jobs:
            backend.build(job)
    for job, bindings in zip(jobs, networks, strict=True):
        assert [*bindings.values()] == [
            (tuple(x.shape), "FLOAT") for x in (*job.examples, *job.expected)
        ]


def test_an_operator_that_does_not_convert_is_an_error_not_a_fallback(backend):
    class Determinant(torch.nn.Module):
        def forward(self, *inputs):
            return (torch.linalg.det(inputs[0] + 1),)

    with pytest.raises(Exception, match="not currently fully supported|could not build"):
        backend.build(Job("det", Determinant(), (torch.eye(3),), feature_error))
