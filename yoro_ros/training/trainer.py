"""The training loop, on Accelerate. It knows a model only through its `Task`."""

import dataclasses
import logging
import math
from collections.abc import Mapping, Sequence
from contextlib import closing, nullcontext
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from torch import Tensor, nn

from yoro_ros.errors import YoroError
from yoro_ros.model.weights import matching
from yoro_ros.training.batches import MicroBatch, derive_seed, step_batches
from yoro_ros.training.optimiser import (
    WeightAverage,
    build_optimiser,
    learning_rate,
    trainable,
)
from yoro_ros.training.progress import Progress
from yoro_ros.training.recipe import Recipe
from yoro_ros.training.recipe_files import load_recipe, task_class
from yoro_ros.training.run_folder import RunFolder, read_checkpoint
from yoro_ros.training.task import Batch, Task

log = logging.getLogger(__name__)


class _Objective(nn.Module):
    """The task's losses as a forward pass, which is what autocast and DDP wrap."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.model, self.losses = task.model, task.losses

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return self.losses(batch)


class Trainer:
    def __init__(self, task: Task, folder: RunFolder, accelerator: Accelerator) -> None:
        self.task, self.recipe, self.accelerator = task, task.recipe, accelerator
        self.folder = folder
        self.weights = trainable(task.model)
        self.objective, self.optimiser = accelerator.prepare(
            _Objective(task), build_optimiser(task)
        )
        self.average = WeightAverage(self.weights, self.recipe.average_decay)
        rows = self.recipe.epochs * len(task)
        self.steps = self.recipe.steps or math.ceil(rows / self.recipe.batch_size)
        self.step = 0  # steps done
        self.kept_score = -math.inf

    def run(self) -> dict[str, float]:
        recipe, accelerator = self.recipe, self.accelerator
        steps = range(self.step, self.steps)
        curves = self.folder.records if recipe.tensorboard else None
        batches = step_batches(
            self.task, steps, accelerator.process_index, accelerator.num_processes
        )
        recent: list[dict[str, Tensor]] = []
        self.task.model.train()
        with closing(Progress(steps, curves, accelerator.is_main_process)) as progress:
            for parts in batches:
                rate = learning_rate(recipe, self.step, self.steps)
                recent.append(self._train_step(parts, rate))
                self.step += 1
                progress.bar.update()

                validating = self.step * recipe.validations % self.steps < recipe.validations
                saving = validating or self.step % recipe.checkpoint_every == 0
                if saving or self.step % recipe.log_every == 0:
                    progress.losses(self.step, self._mean_losses(recent), rate)
                    recent.clear()
                    self._check_finite()
                kept = self._validate(progress) if validating else None
                if saving and accelerator.is_main_process:
                    self._save_last()
                    if kept:  # After the checkpoint: a model without one is not trained over.
                        self._save_model_so_far(kept)
        return self._finish()

    def _train_step(self, parts: Sequence[MicroBatch], rate: float) -> dict[str, Tensor]:
        """One optimiser step. Returns this process's share of each loss, still on the device."""
        accelerator, recipe = self.accelerator, self.recipe
        # Dropout follows from the step, so a checkpoint needs no generator state.
        torch.manual_seed(derive_seed(recipe.seed, self.step, accelerator.process_index, 1))
        shares: dict[str, Tensor] = {}
        for part, weights in zip(parts, self._loss_weights(parts), strict=True):
            with nullcontext() if part is parts[-1] else accelerator.no_sync(self.objective):
                losses = {
                    name: loss * weights.get(name, part.rows / recipe.batch_size)
                    for name, loss in self.objective(part.batch).items()
                }
                # DDP averages the processes' gradients, and these shares are to be added.
                accelerator.backward(sum(losses.values()) * accelerator.num_processes)
            for name, loss in losses.items():
                shares[name] = loss.detach() + shares.get(name, 0)
        if recipe.clip_norm:
            accelerator.clip_grad_norm_(self.weights.values(), recipe.clip_norm)
        for group in self.optimiser.param_groups:
            group["lr"] = rate * group["scale"]
        self.optimiser.step()
        self.optimiser.zero_grad()
        self.average.update(self.step)
        return shares

    def _loss_weights(self, parts: Sequence[MicroBatch]) -> list[dict[str, Tensor]]:
        """Each part's share of what each loss averages over in the whole batch."""
        counts = [self.task.counts(part.batch) for part in parts]
        if not counts[0]:
            return counts
        table = torch.stack([torch.stack(list(count.values())) for count in counts]).float()
        table = table / self.accelerator.reduce(table.sum(0), "sum").clamp(min=1)
        return [dict(zip(counts[0], row, strict=True)) for row in table]

    def _mean_losses(self, recent: Sequence[Mapping[str, Tensor]]) -> dict[str, float]:
        sums = [torch.stack([step[name] for step in recent]).mean() for name in recent[0]]
        means = self.accelerator.reduce(torch.stack(sums), "sum")
        return dict(zip(recent[0], means.tolist(), strict=True))

    def _check_finite(self) -> None:
        if not torch.stack([value.isfinite().all() for value in self.weights.values()]).all():
            raise YoroError(
                f"training diverged by step {self.step}, and no checkpoint was overwritten; "
                "lower learning_rate or set clip_norm"
            )

    def _validate(self, progress: Progress) -> dict[str, float] | None:
        """Returns the figures if these weights are the ones to keep."""
        with torch.no_grad(), self.average.applied():
            self.task.model.eval()
            validation = self.task.validate()
            self.task.model.train()
            progress.validation(self.step, validation)
            # A tie goes to the longer-trained weights.
            if self.recipe.keep == "best" and validation.score < self.kept_score:
                return None
            self.kept_score = float(validation.score)
            metrics = {name: float(value) for name, value in validation.metrics.items()}
            metrics["step"] = self.step
            if self.accelerator.is_main_process:
                self.folder.save(self.folder.best, {"weights": self.weights, "metrics": metrics})
            return metrics

    def _save_last(self) -> None:
        scaler = self.accelerator.scaler
        state = {
            "step": self.step,
            "rows": len(self.task),
            "kept_score": self.kept_score,
            "weights": self.weights,
            "average": self.average.average,
            "optimiser": self.optimiser.state_dict(),
            "scaler": scaler.state_dict() if scaler else None,
        }
        self.folder.save(self.folder.last, state)

    def _save_model_so_far(self, metrics: Mapping[str, float]) -> None:
        try:
            with self.average.applied():
                self.folder.save_model(lambda folder: self.task.save(folder, metrics))
        except FileExistsError as error:  # No reason to stop: the checkpoint has the weights.
            log.warning("%s", error)

    @torch.no_grad()
    def _copy_into(self, target: Mapping[str, Tensor], stored: Mapping[str, Tensor]) -> None:
        for name, value in matching(target, stored, self.folder.records).items():
            target[name].copy_(value)

    def restore(self, state: Mapping[str, Any]) -> None:
        if state["rows"] != len(self.task):
            raise YoroError(
                f"{self.recipe.out} was begun on {state['rows']:,} rows and the data now has "
                f"{len(self.task):,}; restore the data, or give --out a new folder"
            )
        self.step, self.kept_score = state["step"], state["kept_score"]
        self._copy_into(self.weights, state["weights"])
        self._copy_into(self.average.average, state["average"])
        self.optimiser.load_state_dict(state["optimiser"])
        if self.accelerator.scaler and state["scaler"]:
            self.accelerator.scaler.load_state_dict(state["scaler"])

    def _finish(self) -> dict[str, float]:
        self.accelerator.wait_for_everyone()
        kept = read_checkpoint(self.folder.best)
        self._copy_into(self.weights, kept["weights"])
        self.task.model.eval()
        with torch.no_grad():
            final = {name: float(value) for name, value in self.task.finish().items()}
        metrics = {**kept["metrics"], **final}
        self.accelerator.wait_for_everyone()  # `end` may move the checkpoint that they read.
        if self.accelerator.is_main_process:
            self.folder.save_model(lambda folder: self.task.save(folder, metrics))
            self.folder.end(metrics)
        self.accelerator.wait_for_everyone()
        return metrics


def _accelerator(recipe: Recipe) -> Accelerator:
    on_gpu = torch.cuda.is_available()
    if recipe.precision == "fp16" and not on_gpu:
        raise YoroError("precision fp16 needs a GPU, and torch sees none; use auto, fp32 or bf16")
    names = {"auto": "fp16" if on_gpu else "no", "fp32": "no"}
    accelerator = Accelerator(
        cpu=not on_gpu,
        mixed_precision=names.get(recipe.precision, recipe.precision),
        kwargs_handlers=[
            DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)
        ],
    )
    if recipe.batch_size < accelerator.num_processes:
        raise YoroError(f"batch_size is the total: make it at least {accelerator.num_processes}")
    if not accelerator.is_main_process:
        logging.getLogger("yoro_ros").setLevel(logging.WARNING)
    return accelerator


def _claim(recipe: Recipe, accelerator: Accelerator, resume: bool, overwrite: bool) -> RunFolder:
    if accelerator.is_main_process:
        RunFolder(recipe).prepare(resume, overwrite)
    accelerator.wait_for_everyone()
    (folder := RunFolder(recipe)).check_free(resume)
    return folder


def train(recipe: Recipe, resume: bool = False, overwrite: bool = False) -> dict[str, float]:
    """Train the model in `recipe.out`, and return its figures."""
    accelerator = _accelerator(recipe)
    folder = _claim(recipe, accelerator, resume, overwrite)
    state = folder.resume()
    torch.manual_seed(folder.recipe.seed)
    task = task_class(recipe.task)(folder.recipe, accelerator.device)
    if not len(task):
        raise YoroError("there are no rows to train on; give a dataset with --data")
    trainer = Trainer(task, folder, accelerator)
    if state:
        trainer.restore(state)
        state.clear()  # It is three times the size of the model.
    if folder.is_finished:  # Its model may have been calibrated since.
        log.info("%s is finished, and stays as it is", recipe.out)
        return folder.metrics()
    accelerator.wait_for_everyone()
    log.info(
        "Training %s weights on %s rows from step %d to %d, on %d x %s, into %s",
        f"{sum(value.numel() for value in trainer.weights.values()):,}",
        f"{len(task):,}",
        trainer.step,
        trainer.steps,
        accelerator.num_processes,
        accelerator.device.type,
        folder.model,
    )
    return trainer.run()


def train_stages(
    recipe: Recipe, overlays: Sequence[str] = (), resume: bool = False, overwrite: bool = False
) -> dict[str, float]:
    """Train `recipe`, and before it the recipe that it comes `after`, unless that is complete."""
    if recipe.after and not recipe.start:
        first = load_recipe(recipe.after, overlays=overlays).on_machine_of(recipe)
        if first.after and not first.start:
            raise YoroError(f"{recipe.after} has an 'after' of its own; train it, and set start")
        if first.out == recipe.out:
            raise YoroError(f"{first.out} is {recipe.after}'s folder; give --out another")
        if not RunFolder(first).metrics_file.exists():
            _claim(recipe, _accelerator(recipe), resume, overwrite)
            for path in recipe.data:  # rather than finding out after days of the first stage
                if not path.exists():
                    raise YoroError(f"no dataset at {path}; put it there, or give --data")
            log.info("Training %s first; to use a model you have, --set start=DIR", recipe.after)
            train(first, resume=True)
        recipe = dataclasses.replace(recipe, start=str(first.out))
    metrics = train(recipe, resume, overwrite)
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
    return metrics
