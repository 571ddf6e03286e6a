"""Teaching an image tower to see at a few hundred pixels what it sees at more. It needs no labels.

On a small input the published tower is fast but loses most objects. The adapter is trained
until the small input gives the large one's boxes and embeddings.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from yoro_ros.datasets.sample import Sample
from yoro_ros.engines.preprocess import resize_to
from yoro_ros.errors import YoroError
from yoro_ros.image.images import read_image
from yoro_ros.model.folder import CONFIG_FILE, load_model
from yoro_ros.model.geometry import generalised_iou, iou, to_corners
from yoro_ros.model.open.backbone import Backbone
from yoro_ros.model.open.owl import Patches
from yoro_ros.model.open.stem import OwlStem
from yoro_ros.model.yoro import Yoro
from yoro_ros.training.matcher import GIOU_WEIGHT, L1_WEIGHT, box_cost, match
from yoro_ros.training.open.augment import boxes_in_window, crop
from yoro_ros.training.open.cached_dataset import is_held_out
from yoro_ros.training.open.prune import pruned
from yoro_ros.training.open.start import ABOUT, on_towers, open_stem, read_data
from yoro_ros.training.open.teacher import Teacher
from yoro_ros.training.recipe import Recipe
from yoro_ros.training.run_folder import RunFolder
from yoro_ros.training.settings import between
from yoro_ros.training.task import Batch, Task, Validation

_CONFIDENT = 0.15
_PRUNING_IMAGES = 128
_SMALL_SIDE = 0.125  # Of the frame. A smaller object counts for less.


@dataclass(frozen=True)
class DistilSettings:
    """config/recipes/open-distil.yaml explains each key."""

    towers: str | None = None
    teacher_side: int = between(256, 768, default=768)
    sides: tuple[int, ...] = (256, 352)
    objects: int = between(1, 64, default=32)
    checked_images: int = between(1, 10_000, default=64)
    cache: Path | None = None
    prune: float = between(0, 0.9, default=0.0)
    frozen_layers: int = between(0, 64, default=0)
    max_crop: float = between(0, 0.4, default=0.12)
    hold_out_one_in: int | None = between(2, 1000, default=None)


class DistilTask(Task):
    Settings = DistilSettings
    settings: DistilSettings
    about, stored_as = ABOUT, torch.float16

    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        super().__init__(recipe, device)
        settings = self.settings
        self._paths, self._checked = self._split(read_data(recipe))
        first = self._first_model()
        self._backbone = backbone = open_stem(first).backbone
        side = backbone.scaled(settings.teacher_side)
        teacher = Teacher(backbone, side, device, settings.cache)
        self._teacher = teacher.objects(self._paths, settings.objects)
        self._nouns = teacher.nouns

        self.model = self._pruned(first) if settings.prune else first
        stem = open_stem(self.model)
        stem.image_tower = self._tower = stem.pruned_tower()
        self.model.requires_grad_(False).to(device)
        stem.adapter.requires_grad_(True).attach_to(self._tower, self._frozen())
        if recipe.precision == "bf16":  # Or autocast would convert the frozen weights every step.
            for weight in self._tower.encoder.parameters():
                weight.data = weight.data.bfloat16() if weight.ndim == 2 else weight.data

    def _frozen(self) -> Sequence[Tensor]:
        """Everything below the first layer that learns: no gradient then travels that far."""
        tower, layers = self._tower, self.settings.frozen_layers
        names = [name for name, _ in tower.named_parameters()]  # In the order of the layers.
        first = next((n for n, name in enumerate(names) if f".blocks.{layers}." in name), None)
        first = names.index("encoder.norm.weight") if first is None else first
        return [*tower.parameters()][: first if layers else 0]

    def _split(self, samples: Sequence[Sample]) -> tuple[list[Path], int]:
        """The images, and how many of the last are not trained on."""
        one_in = self.settings.hold_out_one_in
        images = {sample.image: sample for sample in samples}
        held = {path for path, one in images.items() if one_in and is_held_out(one, one_in)}
        share = max(1, min(self.settings.checked_images, len(images) // 10))
        last = len(held) if 0 < len(held) < len(images) else share
        return sorted(images, key=held.__contains__), last

    def _first_model(self) -> Yoro:
        start, towers = self.recipe.start, self.settings.towers
        if start is None:
            return on_towers(Backbone.read(towers) if towers else Backbone())
        if not open_stem(model := load_model(start)).config.adapter_rank:
            raise YoroError(f"{start} has no adapter to train; set start=null for a new one")
        return model

    def _pruned(self, model: Yoro) -> Yoro:
        if ((out := RunFolder(self.recipe).model) / CONFIG_FILE).exists():
            return load_model(out)  # A resumed run: pruning again might keep other neurons.
        batches = torch.arange(min(len(self), _PRUNING_IMAGES)).split(4)
        images = (
            self._pixels(self.batch(rows.tolist(), seed)) for seed, rows in enumerate(batches)
        )
        return pruned(model.to(self.device), self.settings.prune, self._nouns, images)

    def __len__(self) -> int:
        return max(1, len(self._paths) - self._checked)

    def batch(self, rows: Sequence[int], seed: int) -> Batch:
        random, settings = np.random.default_rng(seed), self.settings
        side = self._backbone.scaled(int(random.choice(settings.sides)))
        mirrored = bool(random.integers(2))
        insets = settings.max_crop * random.random((len(rows), 4)) ** 2
        return self._show(rows, insets, side, mirrored)

    def _show(self, rows: Sequence[int], insets: np.ndarray, side: int, mirrored: bool) -> Batch:
        squares, windows = [], []
        for row, cut in zip(rows, insets, strict=True):
            rgb = read_image(self._paths[row])
            kept, window = crop(rgb, cut, mirrored)
            squares.append(resize_to(kept, (side, side), OwlStem.resample))
            windows.append(np.divide(window, rgb.shape[1::-1] * 2, dtype=np.float32))
        pixels, fractions = (torch.from_numpy(np.stack(part)) for part in (squares, windows))
        return {"rows": list(rows), "pixels": pixels, "window": fractions, "mirror": mirrored}

    def _pixels(self, batch: Batch) -> Tensor:
        return batch["pixels"].to(self.device).permute(0, 3, 1, 2).float()

    def _detections(self, batch: Batch) -> tuple[Patches, Patches, Tensor]:
        """What the student sees, what the teacher saw there, and how much of each is in view."""
        pixels = self._pixels(batch)
        student = self._tower(pixels, *self._tower.layout(pixels.shape[-1]))
        teacher = Patches(*(part[batch["rows"]] for part in self._teacher))
        corners, window = to_corners(teacher.boxes).clamp(0, 1), batch["window"].to(self.device)
        boxes, in_view = boxes_in_window(corners, window, batch["mirror"])
        return Patches(*(part.float() for part in student)), teacher._replace(boxes=boxes), in_view

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        student, teacher, in_view = self._detections(batch)
        with torch.autocast(self.device.type, enabled=False):
            return self._compare(student, teacher, in_view)

    def _compare(self, student: Patches, teacher: Patches, in_view: Tensor) -> dict[str, Tensor]:
        logits, wanted = student.logits(self._nouns), teacher.logits(self._nouns)
        # Sure and large detections get the best patches: those are what a small input can show.
        size = (teacher.boxes[..., 2] * teacher.boxes[..., 3]).sqrt()
        weight = wanted.amax(-1).sigmoid() ** 0.7 * (size / _SMALL_SIDE).clamp(0.15, 1) * in_view**2
        similarity = student.embeddings.detach() @ teacher.embeddings.transpose(1, 2)
        cost = (box_cost(student.boxes, teacher.boxes) - 4 * similarity) * weight[:, None]
        assignment = match(cost, torch.ones_like(weight, dtype=torch.bool))
        partner = assignment.float().argmax(1)[..., None]
        paired = Patches(*(part.take_along_dim(partner, 1) for part in student))
        paired_logits = logits.take_along_dim(partner, 1)

        def mean(per_object: Tensor) -> Tensor:
            return (per_object * weight).sum() / weight.sum()

        # No patch may be surer than its partner, or than the faintest detection if it has none.
        confidence = wanted.amax(-1)[:, None]
        ceiling = torch.where(assignment, confidence, confidence.amin(-1, keepdim=True)).amax(-1)
        fit = generalised_iou(to_corners(paired.boxes), to_corners(teacher.boxes))
        naming = functional.kl_div(
            paired_logits.log_softmax(-1), wanted.softmax(-1), reduction="none"
        )
        return {
            "l1": L1_WEIGHT * mean((paired.boxes - teacher.boxes).abs().sum(-1)),
            "giou": GIOU_WEIGHT * mean(1 - fit),
            # The embedding and the faint logits carry the nouns that the list does not have.
            "embedding": 4 * mean(1 - (paired.embeddings * teacher.embeddings).sum(-1)),
            "logits": 0.5 * mean((paired_logits - wanted).abs().mean(-1)),
            "naming": mean(naming.sum(-1)),
            "confidence": 0.3 * mean((paired_logits.amax(-1) - wanted.amax(-1)) ** 2),
            "excess": ((logits.amax(-1) - ceiling).relu() ** 2).mean(),
        }

    def validate(self) -> Validation:
        """How often the student's best box for a noun is on one of the teacher's confident ones."""
        hits: dict[str, list[Tensor]] = {}
        count = min(self._checked, self.settings.checked_images)
        checked = torch.arange(len(self._paths))[-count:]
        halved = self.recipe.precision == "bf16"
        for side, rows in product(sorted(set(self.settings.sides)), checked.split(8)):
            with torch.autocast(self.device.type, torch.bfloat16, enabled=halved):
                uncut, scaled = np.zeros((len(rows), 4)), self._backbone.scaled(side)
                batch = self._show(rows.tolist(), uncut, scaled, mirrored=False)
                student, teacher, _ = self._detections(batch)
            sure = teacher.logits(self._nouns).sigmoid() > _CONFIDENT
            best = student.boxes.take_along_dim(student.logits(self._nouns).argmax(1)[..., None], 1)
            ious = iou(to_corners(teacher.boxes)[:, :, None], to_corners(best)[:, None])
            found = ((ious >= 0.5) & sure).any(1)[sure.any(1)]
            hits.setdefault(f"agreement_{side}", []).append(found.float())
        metrics = {name: float(torch.cat(hit).mean().nan_to_num()) for name, hit in hits.items()}
        return Validation(float(np.mean(list(metrics.values()))), metrics)
