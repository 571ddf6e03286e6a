"""A low-rank correction that lets OWL-ViT's image tower work on small inputs."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

# Biases and norms move with the same optimiser steps as the low-rank factors, but less far.
_VECTOR_GAIN = 0.25


class Adapter(nn.Module):
    """Holds a change to each of a tower's parameters: low-rank for matrices, whole for vectors.

    It starts as no change. Merged into the tower on loading, it costs nothing a frame.
    """

    def __init__(self, tower: nn.Module, rank: int) -> None:
        super().__init__()
        self.up, self.down = nn.ParameterDict(), nn.ParameterDict()
        for name, weight in tower.named_parameters() if rank else ():
            key, rows, columns = name.replace(".", "-"), len(weight), weight[0].numel()
            if weight.ndim == 1:
                self.up[key] = nn.Parameter(torch.zeros(rows))
            else:
                self.up[key] = nn.Parameter(torch.zeros(rows, min(rank, rows)))
                self.down[key] = nn.Parameter(torch.randn(min(rank, rows), columns) / columns**0.5)

    def _changed(self, key: str, weight: Tensor) -> Tensor:
        up = self.up[key]
        with torch.autocast(up.device.type, enabled=False):
            change = up @ self.down[key] if key in self.down else up * _VECTOR_GAIN
        return weight + change.view_as(weight)

    @torch.no_grad()
    def merge_into(self, tower: nn.Module) -> None:
        for key in self.up:
            if not (weight := tower.get_parameter(key.replace("-", "."))).is_meta:
                weight.copy_(self._changed(key, weight))

    @torch.no_grad()
    def pruned(self, kept: Sequence[Tensor], lost: Sequence[Tensor]) -> dict[str, Tensor]:
        """The weights for each layer's `kept` neurons, with `lost` added to the layer's output."""
        weights = self.state_dict()
        for layer, (neurons, output) in enumerate(zip(kept, lost, strict=True)):
            up, down = (f"{factor}.encoder-blocks-{layer}-mlp" for factor in ("up", "down"))
            for key in (f"{up}-fc1-weight", f"{up}-fc1-bias"):
                weights[key] = weights[key][neurons]
            weights[f"{down}-fc2-weight"] = weights[f"{down}-fc2-weight"][:, neurons]
            weights[f"{up}-fc2-bias"] = weights[f"{up}-fc2-bias"] + output / _VECTOR_GAIN
        return weights

    def attach_to(self, tower: nn.Module, frozen: Collection[Tensor] = ()) -> None:
        """For training: the tower computes as if merged, and gradients reach the adapter.

        The changes to the tower's `frozen` parameters are merged at once, and get no gradient.
        """
        fixed = set(frozen)
        for key in self.up:
            owner, _, name = key.replace("-", ".").rpartition(".")
            layer = tower.get_submodule(owner)
            if (weight := layer.get_parameter(name)) in fixed:
                for factors in (self.up, self.down):
                    if key in factors:
                        factors[key].requires_grad_(False)
                weight.copy_(self._changed(key, weight))
            elif isinstance(layer, nn.Linear) and name == "weight":
                # Beside the layer rather than inside it: no gradient of the full matrix is formed.
                layer.register_forward_hook(partial(self._add_bypass, key))
            else:
                parametrize.register_parametrization(layer, name, _Via(partial(self._changed, key)))

    def _add_bypass(self, key: str, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        return output + inputs[0] @ self.down[key].T @ self.up[key].T


class _Via(nn.Module):
    def __init__(self, change: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.forward = change
