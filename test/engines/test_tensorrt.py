"""Running a TensorRT engine, against a mock of the runtime that reads and writes real addresses."""

import ctypes
from types import SimpleNamespace

import pytest
import torch

from yoro_ros.engines.backends.base import BackendError
from yoro_ros.engines.backends.tensorrt import TensorRtEngine

TENSORRT = SimpleNamespace(TensorIOMode=SimpleNamespace(INPUT="in"))


class Difference:
    """Both an engine and its context: inputs_10 - inputs_2 and its negative, listed in disorder."""

    names = ["output1", "inputs_10", "output0", "inputs_2"]
    num_io_tensors = len(names)
    get_tensor_name = names.__getitem__

    def __init__(self):
        self.tensors, self.streams = {}, []

    def create_execution_context(self):
        return self

    def get_tensor_mode(self, name):
        return "in" if name.startswith("inputs") else "out"

    def get_tensor_shape(self, name):
        return (2, 2)

    def get_tensor_dtype(self, name):
        return SimpleNamespace(name="FLOAT")

    def set_tensor_address(self, name, address):
        memory = (ctypes.c_float * 4).from_address(address)
        self.tensors[name] = torch.frombuffer(memory, dtype=torch.float32)

    def execute_async_v3(self, stream):
        self.streams.append(stream)
        self.tensors["output0"][:] = self.tensors["inputs_10"] - self.tensors["inputs_2"]
        self.tensors["output1"][:] = -self.tensors["output0"]
        return len(self.streams) < 2


def load(engine):
    runtime = SimpleNamespace(deserialize_cuda_engine=lambda _: engine)
    return TensorRtEngine(TENSORRT, runtime, b"", torch.device("cpu"))


def test_tensors_are_bound_by_position_and_run_on_torchs_stream(monkeypatch):
    monkeypatch.setattr(torch.cuda, "current_stream", lambda _: SimpleNamespace(cuda_stream=7))
    mock = Difference()
    engine = load(mock)
    inputs = [torch.arange(4.0).reshape(2, 2).T * index for index in range(11)]
    first, second = engine(*inputs)
    assert first.tolist() == (-second).tolist() == [[0, 16], [8, 24]]
    assert mock.streams == [7]
    with pytest.raises(RuntimeError, match="could not run"):
        engine(*inputs)


def test_an_engine_that_tensorrt_refuses_is_an_error():
    with pytest.raises(BackendError, match="cannot load the engine"):
        load(None)
