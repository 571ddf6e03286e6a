"""Leaving out the neurons of the image tower that matter least on small inputs."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from yoro_ros.errors import YoroError
from yoro_ros.model.open.owl import ImageTower


class Pruning(nn.Module):
    """Which MLP neurons each layer keeps. With no `widths` it keeps all, and stores nothing."""

    kept: Tensor
    """The neurons' numbers in the published tower, layer after layer."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.widths = list(widths)
        kept = torch.tensor([neuron for width in widths for neuron in range(width)])
        self.register_buffer("kept", kept.int(), persistent=bool(widths))

    def apply_to(self, tower: ImageTower) -> None:
        if not self.widths:
            return
        mlps = tower.mlps()
        if len(self.widths) != len(mlps) or min(self.widths) < 1:
            raise ValueError(f"tower_widths must be {len(mlps)} numbers above 0")
        for mlp, neurons in zip(mlps, self.kept.split(self.widths), strict=True):
            if neurons.min() < 0 or neurons.max() >= mlp.fc1.out_features:
                raise YoroError("the model keeps a neuron that its tower lacks; copy it again")
            if len(neurons) == mlp.fc1.out_features:
                continue  # Left in the mapped file, it costs no memory.
            mlp.fc1.weight = _select(mlp.fc1.weight, 0, neurons)
            mlp.fc1.bias = _select(mlp.fc1.bias, 0, neurons)
            mlp.fc2.weight = _select(mlp.fc2.weight, 1, neurons)
            mlp.fc1.out_features = mlp.fc2.in_features = len(neurons)


def _select(weight: Tensor, axis: int, neurons: Tensor) -> nn.Parameter:
    if weight.is_meta:  # Indexing one would import torch's compiler, which takes a second.
        return nn.Parameter(weight.narrow(axis, 0, len(neurons)), requires_grad=False)
    return nn.Parameter(weight.index_select(axis, neurons), requires_grad=False)
