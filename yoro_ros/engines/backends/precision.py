"""Which layers leave fp32, and their fp16 form.

Only the wide transformer layers and the convolutions do: they are nearly all of the work. The
residual stream, the norms, the heads and a small encoder stay in fp32, which keeps boxes precise.
`int8.py` adds the wide layers of a head that reads every patch.
"""

from collections.abc import Iterator
from typing import Any

from torch import Tensor, nn

from yoro_ros.model.encoder import Block

_WIDE_MLP = 2048
_WIDE_MODEL = 768  # A pruned layer's MLP may be narrow.


def wide_blocks(module: nn.Module) -> Iterator[Block]:
    for part in module.modules():
        if isinstance(part, Block) and (
            part.mlp.fc1.out_features >= _WIDE_MLP or part.mlp.fc1.in_features >= _WIDE_MODEL
        ):
            yield part


def _inputs_to_half(_: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(x.half() if isinstance(x, Tensor) and x.is_floating_point() else x for x in inputs)


def _output_to_float(_: nn.Module, inputs: object, output: Tensor) -> Tensor:
    return output.float()


def to_fp16(module: nn.Module) -> nn.Module:
    """Change a working copy. Its casts are explicit, as TensorRT's strong typing wants them."""
    parts: list[nn.Module] = [part for part in module.modules() if isinstance(part, nn.Conv2d)]
    for block in wide_blocks(module):
        parts += [block.attn, block.mlp]
    for part in parts:
        part.half()
        part.register_forward_pre_hook(_inputs_to_half)
        part.register_forward_hook(_output_to_float)
    return module
