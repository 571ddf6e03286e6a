"""What the trainer asks of a model family: its model, rows, losses and validation."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from torch import Tensor

from yoro_ros.model.folder import save_model
from yoro_ros.model.yoro import Yoro
from yoro_ros.training.recipe import Recipe

Batch = Mapping[str, Any]
Result = TypeVar("Result")

_CARD = """# {task.model.config.name}

Trained with `yoro train` on {rows:,} rows. {task.about}

| Figure | Value |
|---|---|
{figures}

## Recipe

```yaml
{recipe}```
"""


@dataclass(frozen=True)
class Validation:
    """`score` picks the best checkpoint, higher being better. Pictures are H x W x 3 uint8."""

    score: float
    metrics: Mapping[str, float]
    pictures: Sequence[np.ndarray] = field(default=(), compare=False)


class Task(ABC):
    """One way to train one family of models.

    A subclass builds `model` on `device` in its constructor, which runs in every process with
    torch seeded alike. Only parameters that require grad are optimised and checkpointed, so the
    model may keep no running statistics.
    """

    Settings: ClassVar[type]  # a dataclass: the recipe's section that is named after the task
    stored_as: ClassVar[torch.dtype] = torch.float32
    about: str  # what the model's card says of it, and of its figures
    model: Yoro

    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        self.recipe, self.settings, self.device = recipe, recipe.settings, device

    @abstractmethod
    def __len__(self) -> int:
        """The rows of one epoch."""

    @abstractmethod
    def batch(self, rows: Sequence[int], seed: int) -> Batch:
        """Tensors for these rows, a function of the arguments alone, so that a run can resume.

        The trainer moves them to the device. Where the recipe has `workers` this runs in other
        processes, and must stay on the CPU.
        """

    @abstractmethod
    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Weighted scalar losses, each a mean over the batch. The trainer minimises their sum."""

    def counts(self, batch: Batch) -> dict[str, Tensor]:
        """What each loss is a mean over, where that is not the batch's rows.

        With these the trainer makes a batch that is split, over processes or by accumulation,
        give the gradient of the whole.
        """
        return {}

    def learning_rate_scale(self, name: str) -> float:
        """A factor on the recipe's learning rate for the parameter of this name."""
        return 1.0

    @abstractmethod
    def validate(self) -> Validation:
        """Runs in every process, in eval mode and fp32, without gradients."""

    def finish(self) -> Mapping[str, float]:
        """A last step with the chosen weights, such as calibration; runs as `validate` does.

        Returns figures to report beside the validation's.
        """
        return {}

    def save(self, folder: Path, metrics: Mapping[str, float]) -> None:
        """Write the model into `folder`: at each new best, and after `finish`."""
        figures = "\n".join(f"| {name} | {value:.6g} |" for name, value in metrics.items())
        card = _CARD.format(
            task=self, rows=len(self), figures=figures, recipe=self.recipe.as_yaml()
        )
        save_model(self.model, folder, card, self.stored_as)


def map_over_processes(count: int, work: Callable[[range], Sequence[Result]]) -> list[Result]:
    """One result for each of `count` rows, in order, each worked out by exactly one process."""
    if not torch.distributed.is_available() or not torch.distributed.is_initialized():
        return list(work(range(count)))
    rank, processes = torch.distributed.get_rank(), torch.distributed.get_world_size()
    mine = range(count * rank // processes, count * (rank + 1) // processes)
    shares: list[Any] = [None] * processes
    torch.distributed.all_gather_object(shares, list(work(mine)))
    return [result for share in shares for result in share]
