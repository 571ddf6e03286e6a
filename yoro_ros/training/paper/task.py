"""The task that trains `yoro-base` and `pseudo-q`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from torch import Tensor

from yoro_ros.datasets.sample import Sample
from yoro_ros.geometry.boxes import CORRECT_IOU
from yoro_ros.image.drawing import PALETTE, draw_box
from yoro_ros.image.images import read_image
from yoro_ros.model.geometry import iou, to_corners
from yoro_ros.model.head import Guesses
from yoro_ros.model.paper.grid_stem import GridStem
from yoro_ros.training.batches import on_device
from yoro_ros.training.paper.labels import make_batch
from yoro_ros.training.paper.model import starting_model
from yoro_ros.training.paper.objective import encode, loss_counts, paper_losses
from yoro_ros.training.paper.settings import PaperSettings
from yoro_ros.training.paper.splits import load_splits, read_whole
from yoro_ros.training.recipe import Recipe
from yoro_ros.training.task import Batch, Task, Validation, map_over_processes

EXAMPLE_PICTURES = 8
MAX_SCORING_BATCH = 64


@dataclass(frozen=True)
class Guess:
    corners: list[float]  # fractions of the image
    score: float
    iou: float


class PaperTask(Task):
    Settings = PaperSettings
    settings: PaperSettings

    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        super().__init__(recipe, device)
        self.splits = load_splits(recipe.data, self.settings)
        held_out = self.splits.validation is not self.splits.train
        self.about = (
            "Accuracy is the share of rows whose best box has an IoU of 0.5 or more; without a "
            f"prefix it is on the {'validation' if held_out else 'training'} rows."
        )
        self.model = starting_model(recipe.start, self.settings).to(device)
        self.stem = cast(GridStem, self.model.stem)
        if any(path.is_dir() for path in recipe.data):  # MDETR's pre-training mix
            self.splits.train = read_whole(self.splits.train, self.stem.words)

    def __len__(self) -> int:
        return len(self.splits.train)

    def batch(self, rows: Sequence[int], seed: int) -> Batch:
        """The paper uses no augmentation: a mirror or a crop would make the words untrue."""
        return make_batch([self.splits.train[row] for row in rows], self.stem)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        return paper_losses(self.model, batch, self.settings)

    def counts(self, batch: Batch) -> dict[str, Tensor]:
        slots = self.model.config.head.get("box_tokens") or self.stem.config.detection_tokens
        return loss_counts(batch, self.settings, max(slots, 1))

    def learning_rate_scale(self, name: str) -> float:
        return self.settings.tower_rate if "_tower." in name else 1.0

    def validate(self) -> Validation:
        samples = self.splits.validation
        guesses = self._guess(samples)
        metrics = self._figures(samples, guesses)
        pictures = []
        if self.recipe.tensorboard:
            shown = range(0, len(samples), -(-len(samples) // EXAMPLE_PICTURES))
            pictures = [_picture(samples[row], guesses[row]) for row in shown]
        return Validation(metrics.get("accuracy", 0.0), metrics, pictures)

    def finish(self) -> dict[str, float]:
        """The test splits are scored once, with the weights that validation chose."""
        return {
            f"{split}/{name}": value
            for split, samples in sorted(self.splits.tests.items())
            for name, value in self._figures(samples, self._guess(samples)).items()
        }

    def _guess(self, samples: Sequence[Sample]) -> list[Guess]:
        size = min(self.recipe.device_batch_size or self.recipe.batch_size, MAX_SCORING_BATCH)

        def work(rows: range) -> list[Guess]:
            guesses: list[Guess] = []
            for start in rows[::size]:
                chunk = samples[start : min(start + size, rows.stop)]
                batch = on_device(make_batch(chunk, self.stem), self.device)
                boxes, scores, *_ = Guesses.of(self.model.guesses(*encode(self.model, batch)))
                best = to_corners(boxes[:, :1]).clamp(0, 1)
                ious = (iou(best, to_corners(batch["targets"])) * batch["present"]).amax(1)
                guesses += map(Guess, best[:, 0].tolist(), scores[:, 0].tolist(), ious.tolist())
            return guesses

        return map_over_processes(len(samples), work)

    def _figures(self, samples: Sequence[Sample], guesses: Sequence[Guess]) -> dict[str, float]:
        pairs = list(zip(samples, guesses, strict=True))
        ious = np.array([guess.iou for sample, guess in pairs if sample.box is not None])
        absent = np.array([guess.score for sample, guess in pairs if sample.box is None])
        figures: dict[str, float] = {"rows": len(pairs)}
        if ious.size:
            figures |= {"accuracy": (ious >= CORRECT_IOU).mean(), "mean_iou": ious.mean()}
        if absent.size:
            figures["absent_refused"] = (absent < self.model.config.threshold).mean()
        return figures


def _picture(sample: Sample, guess: Guess) -> np.ndarray:
    """The true boxes in green, and the model's, with the query, in yellow."""
    rgb = np.array(read_image(sample.image))
    for box in sample.boxes:
        draw_box(rgb, box, "", PALETTE[2])
    x0, y0, x1, y1 = np.multiply(guess.corners, rgb.shape[1::-1] * 2)
    draw_box(rgb, (x0, y0, x1, y1), sample.text, PALETTE[0])
    return rgb
