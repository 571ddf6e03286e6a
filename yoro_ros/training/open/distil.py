"""Teaching OWL-ViT to see at a few hundred pixels what it sees at 768. It needs no labels.

At a ninth of the patches the published tower is fast but loses most objects. The adapter is trained
until the small input gives the large one's boxes and embeddings.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.func import functional_call
from torch.nn import functional

from yoro_ros.model.folder import save_model
from yoro_ros.model.geometry import generalised_iou, iou, to_corners
from yoro_ros.model.open.stem import OwlStemConfig
from yoro_ros.model.open.towers import NATIVE_SIDE, ImageTower, Patches
from yoro_ros.model.yoro import Yoro
from yoro_ros.runtime.preprocess import read_image, resize_to
from yoro_ros.training.course import Batch, Course, Validation
from yoro_ros.training.matcher import GIOU_WEIGHT, L1_WEIGHT, box_cost, match
from yoro_ros.training.open.augment import augment
from yoro_ros.training.open.card import card
from yoro_ros.training.open.start import new_model, open_stem, read_data
from yoro_ros.training.pseudo.vocabulary import built_in_nouns
from yoro_ros.training.recipe import Recipe
from yoro_ros.training.settings import between

_STORED_SIDE = 512
_CONFIDENT = 0.15


@dataclass(frozen=True)
class DistilSettings:
    sides: tuple[int, ...] = (256, 288, 320, 352, 384, 448, 512)
    objects: int = between(1, 64, default=40)
    """How many of the teacher's detections the student learns in each image."""
    checked_images: int = between(1, 10_000, default=128)


class _Layout(torch.nn.Module):
    """Calls `layout` inside `forward`, so that it reads the adapted position embeddings."""

    def __init__(self, tower: ImageTower) -> None:
        super().__init__()
        self.tower = tower

    def forward(self, pixels: Tensor) -> Patches:
        patches: Patches = self.tower(pixels, *self.tower.layout(pixels.shape[-1]))
        return patches


class DistilCourse(Course):
    Settings = DistilSettings
    model: Yoro

    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        super().__init__(recipe, device)
        self.settings: DistilSettings = recipe.settings
        self.model = new_model(OwlStemConfig()).requires_grad_(False).to(device)
        self.stem = open_stem(self.model)
        self.stem.adapter.requires_grad_(True)
        self._tower = _Layout(self.stem.image_tower)
        names = self.stem.tokenizer([noun.name for noun in built_in_nouns()])
        self._nouns = self.stem.text_tower(names.to(device))

        def stored(path: Path) -> Tensor:
            rgb = resize_to(read_image(path), (_STORED_SIDE, _STORED_SIDE), self.stem.resample)
            return torch.from_numpy(rgb.copy()).to(device).permute(2, 0, 1)

        paths = sorted({sample.image for sample in read_data(recipe)})
        with ThreadPoolExecutor(4) as pool:
            self._images = list(pool.map(stored, paths))
        self._checked = max(1, min(self.settings.checked_images, len(paths) // 10))

    def __len__(self) -> int:
        return max(1, len(self._images) - self._checked)

    def batch(self, rows: Sequence[int], seed: int) -> Batch:
        side = int(np.random.default_rng(seed).choice(self.settings.sides))
        return {"rows": list(rows), "side": side, "seed": seed}

    def _teach(self, pixels: Tensor) -> tuple[Patches, Tensor]:
        """The published tower's surest detections, and its logits for every noun [B, N, nouns]."""
        with torch.no_grad():
            seen = Patches(*(part.float() for part in self._tower(pixels)))
            logits = self._logits(seen)
            surest = logits.amax(-1).topk(self.settings.objects, dim=1).indices[..., None]
            kept = Patches(*(part.take_along_dim(surest, 1) for part in seen))
            return kept, logits.take_along_dim(surest, 1)

    def _study(self, pixels: Tensor, side: int) -> Patches:
        small = functional.interpolate(pixels, (side, side), mode="bilinear", antialias=True)
        adapted = self.stem.adapter.adapted(self.stem.image_tower)
        with torch.autocast(self.device.type, enabled=False):
            weights = {f"tower.{name}": weight for name, weight in adapted}
        return Patches(*(part.float() for part in functional_call(self._tower, weights, (small,))))

    def _logits(self, patches: Patches) -> Tensor:
        with torch.autocast(self.device.type, enabled=False):
            return patches.logits(self._nouns)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        images = torch.stack([self._images[row] for row in batch["rows"]]).float()
        with torch.autocast(self.device.type, enabled=False):
            pixels = augment(images, NATIVE_SIDE, batch["seed"])
        teacher, teacher_logits = self._teach(pixels)
        student = self._study(pixels, batch["side"])
        with torch.autocast(self.device.type, enabled=False):
            return self._compare(student, teacher, teacher_logits)

    def _compare(self, student: Patches, teacher: Patches, wanted: Tensor) -> dict[str, Tensor]:
        logits = self._logits(student)
        # Sure and large detections get the best patches: those are what a small input can show.
        size = (teacher.boxes[..., 2] * teacher.boxes[..., 3]).sqrt()
        weight = wanted.amax(-1).sigmoid() ** 0.7 * (size * 8).clamp(0.15, 1)
        similarity = student.embeddings.detach() @ teacher.embeddings.transpose(1, 2)
        cost = (box_cost(student.boxes, teacher.boxes) - 4 * similarity) * weight[:, None]
        assignment = match(cost, torch.ones_like(weight, dtype=torch.bool))
        partner = assignment.float().argmax(1)[..., None]
        paired = Patches(*(part.take_along_dim(partner, 1) for part in student))
        paired_logits = logits.take_along_dim(partner, 1)

        def mean(per_object: Tensor) -> Tensor:
            return (per_object * weight).sum() / weight.sum()

        spare = ~assignment.any(-1)
        faintest = wanted.amax(-1).amin(1, keepdim=True)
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
            "confidence": 0.3 * ((paired_logits.amax(-1) - wanted.amax(-1)) ** 2).mean(),
            "spare": 0.3 * ((logits.amax(-1) - faintest).relu() ** 2 * spare).mean(),
        }

    def validate(self) -> Validation:
        """How often the student's best box for a noun is on one of the teacher's confident ones."""
        hits: dict[int, list[Tensor]] = {side: [] for side in self.settings.sides}
        for images in torch.stack(self._images[-self._checked :]).split(16):
            pixels = functional.interpolate(images.float(), NATIVE_SIDE, mode="bilinear")
            teacher, wanted = self._teach(pixels)
            sure = wanted.sigmoid() > _CONFIDENT
            for side, found in hits.items():
                student = self._study(pixels, side)
                best = student.boxes.take_along_dim(self._logits(student).argmax(1)[..., None], 1)
                overlap = iou(to_corners(teacher.boxes)[:, :, None], to_corners(best)[:, None])
                found.append(((overlap >= 0.5) & sure).any(1)[sure.any(1)])
        metrics = {
            f"agreement_{side}": float(torch.cat(found).float().mean().nan_to_num())
            for side, found in hits.items()
        }
        return Validation(float(np.mean(list(metrics.values()))), metrics)

    def save(self, folder: Path, metrics: Mapping[str, float]) -> None:
        save_model(self.model, folder, card(self.recipe, metrics), torch.float16)
