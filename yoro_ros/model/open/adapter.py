"""A low-rank correction that lets OWL-ViT's image tower work on small inputs."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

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

    def adapted(self, tower: nn.Module) -> Iterator[tuple[str, Tensor]]:
        """Each of the tower's parameters, by name, with its change added."""
        for key, up in self.up.items():
            name = key.replace("-", ".")
            weight = tower.get_parameter(name)
            change = up @ self.down[key] if key in self.down else up * _VECTOR_GAIN
            yield name, weight + change.view_as(weight)

    @torch.no_grad()
    def merge_into(self, tower: nn.Module) -> None:
        for name, weight in self.adapted(tower):
            tower.get_parameter(name).copy_(weight)
