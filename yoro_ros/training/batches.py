"""Which rows each process sees at each step. It depends on the seed and the step alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from yoro_ros.errors import YoroError
from yoro_ros.training.task import Batch, Task


@dataclass(frozen=True)
class MicroBatch:
    """The rows of one forward pass."""

    rows: int
    batch: Batch


def derive_seed(*numbers: int) -> int:
    return int(np.random.SeedSequence(numbers).generate_state(1)[0])


@lru_cache(maxsize=2)
def _epoch_order(count: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(count)


def rows_of_step(count: int, batch_size: int, seed: int, step: int) -> np.ndarray:
    """Epochs are shuffled and laid end to end, so every batch is full and no row is dropped."""
    epochs, places = np.divmod(np.arange(step * batch_size, (step + 1) * batch_size), count)
    return np.concatenate(
        [_epoch_order(count, seed, int(e))[places[epochs == e]] for e in np.unique(epochs)]
    )


class _MicroBatches(Dataset):
    """One process's forward passes, step after step."""

    def __init__(self, task: Task, rank: int, processes: int) -> None:
        self.task = task
        recipe = task.recipe
        mine = np.array_split(np.arange(recipe.batch_size), processes)[rank]
        self.places = np.array_split(mine, -(-len(mine) // (recipe.device_batch_size or len(mine))))

    def __getitem__(self, index: int) -> MicroBatch | YoroError:
        recipe = self.task.recipe
        step, part = divmod(index, len(self.places))
        places = self.places[part]
        rows = rows_of_step(len(self.task), recipe.batch_size, recipe.seed, step)[places]
        seed = derive_seed(recipe.seed, step, int(places[0]))
        try:
            return MicroBatch(len(rows), self.task.batch(rows.tolist(), seed))
        except YoroError as error:  # Raised in a worker, it would arrive wrapped in a traceback.
            return error


def step_batches(task: Task, steps: range, rank: int, processes: int) -> Iterator[list[MicroBatch]]:
    """For each step, this process's share of the batch, on the task's device."""
    parts = _MicroBatches(task, rank, processes)
    passes, workers = len(parts.places), task.recipe.workers
    loader = DataLoader(
        parts,
        batch_size=None,
        sampler=range(steps.start * passes, steps.stop * passes),
        num_workers=workers,
        multiprocessing_context="fork" if workers else None,  # the rows are shared, not pickled
        generator=torch.Generator(),
    )
    loaded = iter(loader)
    for _ in steps:
        yield [_arrived(part, task.device) for part in islice(loaded, passes)]


def _arrived(part: MicroBatch | YoroError, device: torch.device) -> MicroBatch:
    if isinstance(part, YoroError):
        raise part
    return MicroBatch(part.rows, on_device(part.batch, device))


def on_device(batch: Batch, device: torch.device) -> Batch:
    def move(value: Any) -> Any:
        if not isinstance(value, torch.Tensor) or value.device.type == device.type:
            return value
        # From pageable memory the copy would wait for all the work that the GPU has queued.
        return value.contiguous().pin_memory().to(device, non_blocking=True)

    return {name: move(value) for name, value in batch.items()}
