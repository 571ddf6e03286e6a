"""AdamW as the paper sets it up, its schedule, and an average of the weights."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from yoro_ros.training.recipe import Recipe
from yoro_ros.training.task import Task


def trainable(model: nn.Module) -> dict[str, nn.Parameter]:
    return {name: value for name, value in model.named_parameters() if value.requires_grad}


def build_optimiser(task: Task) -> torch.optim.Optimizer:
    """Biases and norms, the tensors with one axis, are not decayed."""
    recipe = task.recipe
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in trainable(task.model).items():
        decay = recipe.weight_decay if parameter.ndim > 1 else 0.0
        groups.setdefault((decay, task.learning_rate_scale(name)), []).append(parameter)
    return torch.optim.AdamW(
        [
            {"params": parameters, "weight_decay": decay, "scale": scale}
            for (decay, scale), parameters in groups.items()
        ],
        lr=recipe.learning_rate,
        betas=recipe.betas,
        fused=True,  # which also lets fp16 skip an overflowed step without waiting for the GPU
    )


def learning_rate(recipe: Recipe, step: int, steps: int) -> float:
    """The rate of `step`, counted from 0: a linear warm-up, then a decay towards 0."""
    warm = round(recipe.warm_up * steps)
    if step < warm:
        return recipe.learning_rate * (step + 1) / warm
    done = (step - warm) / (steps - warm)
    factors = {"linear": 1 - done, "cosine": (1 + math.cos(math.pi * done)) / 2, "constant": 1}
    return recipe.learning_rate * factors[recipe.schedule]


class WeightAverage:
    """An exponential moving average of the weights. With no decay it is the weights themselves."""

    def __init__(self, weights: Mapping[str, Tensor], decay: float | None) -> None:
        self.weights, self.decay = weights, decay
        self.average = {name: w.detach().clone() for name, w in weights.items()} if decay else {}

    def update(self, step: int) -> None:
        if self.decay:
            decay = min(self.decay, (step + 1) / (step + 10))  # so the random start is forgotten
            get_ema_multi_avg_fn(decay)([*self.average.values()], [*self.weights.values()], None)

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Within the block the model has the averaged weights."""
        self._swap()
        try:
            yield
        finally:
            self._swap()

    def _swap(self) -> None:
        for name, average in self.average.items():
            average.data, self.weights[name].data = self.weights[name].data, average.data
