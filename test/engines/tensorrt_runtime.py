"""A stand-in for TensorRT's runtime: it runs a module on the memory that each binding is given."""

import ctypes
import math
from types import SimpleNamespace
from typing import NamedTuple

import torch

DTYPES = {"FLOAT": torch.float32, "BOOL": torch.bool, "INT32": torch.int32, "INT64": torch.int64}


class Binding(NamedTuple):
    name: str
    shape: tuple[int, ...]
    dtype: str


class StandInEngine:
    """Both an engine and its context. It lists its bindings backwards: no order is promised."""

    def __init__(self, module, inputs, outputs, input_mode="in"):
        """`inputs` and `outputs` are in the module's order."""
        self._module, self._inputs, self._outputs = module, inputs, outputs
        self._bindings = {one.name: one for one in reversed([*inputs, *outputs])}
        self._input_mode, self._tensors = input_mode, {}
        self.num_io_tensors, self.streams, self.works = len(self._bindings), [], True

    def create_execution_context(self):
        return self

    def get_tensor_name(self, index):
        return list(self._bindings)[index]

    def get_tensor_mode(self, name):
        return self._input_mode if self._bindings[name] in self._inputs else None

    def get_tensor_shape(self, name):
        return self._bindings[name].shape

    def get_tensor_dtype(self, name):
        return SimpleNamespace(name=self._bindings[name].dtype)

    def set_tensor_address(self, name, address):
        _, shape, kind = self._bindings[name]
        memory = (ctypes.c_byte * (math.prod(shape) * DTYPES[kind].itemsize)).from_address(address)
        self._tensors[name] = torch.frombuffer(memory, dtype=DTYPES[kind]).view(shape)

    def execute_async_v3(self, stream):
        self.streams.append(stream)
        results = self._module(*(self._tensors[one.name] for one in self._inputs))
        for binding, result in zip(self._outputs, results, strict=True):
            self._tensors[binding.name].copy_(result)
        return self.works
