"""Loading and running a TensorRT engine. `test/tensorrt` does so with real engines' bindings."""

from types import SimpleNamespace

import pytest
import torch

from yoro_ros.engines.backends.base import BackendError
from yoro_ros.engines.backends.tensorrt import TensorRtEngine, export
from yoro_ros.engines.job import Job
from yoro_ros.engines.stages import feature_error

from .tensorrt_runtime import Binding, StandInEngine

TENSORRT = SimpleNamespace(TensorIOMode=SimpleNamespace(INPUT="in"))


class Many(torch.nn.Module):
    def forward(self, *inputs):
        return inputs[10] - inputs[2], inputs[2] - inputs[10]


class Named(torch.nn.Module):
    """As SAM's decoder is. A digit in a name is no position."""

    def forward(self, box, level2, level1):
        return box + level2, box - level1


@pytest.fixture(autouse=True)
def stream(monkeypatch):
    monkeypatch.setattr(torch.cuda, "current_stream", lambda _: SimpleNamespace(cuda_stream=7))


def built(module, inputs):
    """Torch-TensorRT names each input as the exported program does, and numbers the outputs."""
    names = export(Job("job", module, inputs, feature_error)).graph_signature.user_inputs
    ends = [Binding(name, (2, 2), "FLOAT") for name in (*names, "output0", "output1")]
    return StandInEngine(module, ends[:-2], ends[-2:])


def load(engine):
    runtime = SimpleNamespace(deserialize_cuda_engine=lambda _: engine)
    return TensorRtEngine(TENSORRT, runtime, b"", torch.device("cpu"))


@pytest.mark.parametrize(("module", "count"), [(Many(), 11), (Named(), 3)])
def test_tensors_are_bound_by_position_and_run_on_torchs_stream(module, count):
    inputs = tuple(torch.arange(4.0).reshape(2, 2).T * index for index in range(count))
    engine = load(stand_in := built(module, inputs))
    torch.testing.assert_close(engine(*inputs), module(*inputs))
    assert stand_in.streams == [7]
    stand_in.works = False
    with pytest.raises(RuntimeError, match="could not run"):
        engine(*inputs)


def test_an_engine_that_tensorrt_refuses_is_an_error():
    with pytest.raises(BackendError, match="cannot load the engine"):
        load(None)
