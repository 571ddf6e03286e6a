"""What a back end is given to compile: a module, example inputs, and a test of the result."""

import copy
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from yoro_ros.model.stem import Tensors


def _weights(module: nn.Module) -> list[Tensor]:
    return list(chain(module.parameters(), module.buffers()))


class _Trace(TorchFunctionMode):
    """Hashes the operators that a module runs, and the weights that they read."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.digest = hashlib.sha256()
        self.unread = {id(weight) for weight in _weights(module)}

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.digest.update(func.__name__.encode())
        for value in tree_leaves((args, kwargs)):
            if isinstance(value, Tensor):
                self.digest.update(f"{value.dtype}{tuple(value.shape)}".encode())
                if id(value) in self.unread:
                    self.unread.remove(id(value))
                    self.digest.update(value.detach().cpu().contiguous().numpy().data)
            elif isinstance(value, int | float | str | slice):
                self.digest.update(repr(value).encode())
        return func(*args, **(kwargs or {}))


class Reference(NamedTuple):
    """What running a job's module on its examples shows; see `Job`."""

    fingerprint: str
    expected: Tensors


@dataclass
class Job:
    name: str
    module: nn.Module
    """In fp32 on the CPU, from tensors to a tuple of tensors. It is never changed."""
    examples: Tensors
    """Inputs of the one shape that the engine will take."""
    error: Callable[[Tensors, Tensors], float]
    """How far an engine's outputs are from the module's: 0 if equal, about 1 if unrelated."""
    restore: Callable[[], None] = lambda: None
    """Brings the module's weights into memory."""
    reference: Reference | None = None
    """From an earlier start. With it and a cached engine, the module is never run."""

    @cached_property
    def _traced(self) -> tuple[Tensors, _Trace]:
        self.restore()
        with torch.no_grad(), _Trace(self.module) as trace:
            return self.module(*self.examples), trace

    @property
    def expected(self) -> Tensors:
        """The module's own outputs for the examples."""
        return self.reference.expected if self.reference else self._traced[0]

    @property
    def fingerprint(self) -> str:
        """Changes with the shapes, the operators and the weights in use, and with nothing else.

        So a fine-tuned model, whose image tower is its parent's, shares that tower's engine.
        """
        return self.reference.fingerprint if self.reference else self._traced[1].digest.hexdigest()

    def weights_in_use(self) -> list[Tensor]:
        unread = self._traced[1].unread
        return [one for one in _weights(self.module) if id(one) not in unread]

    def working_copy(self, device: torch.device | str = "cpu") -> nn.Module:
        """A copy for a back end to rearrange. It shares the weights in use, and has no others."""
        in_use = self.weights_in_use()
        copies: dict[int, Any] = dict.fromkeys(map(id, _weights(self.module)))
        for weight in in_use:
            moved = weight.detach().to(device)
            is_parameter = isinstance(weight, nn.Parameter)
            copies[id(weight)] = nn.Parameter(moved, False) if is_parameter else moved
        return copy.deepcopy(self.module, copies)
