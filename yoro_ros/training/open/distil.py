"""Teaching OWL-ViT to see at a few hundred pixels what it sees at more. It needs no labels.

On a small input the published tower is fast but loses most objects. The adapter is trained
until the small input gives the large one's boxes and embeddings.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from yoro_ros.model.folder import save_model
from yoro_ros.model.geometry import generalised_iou, iou, to_corners
from yoro_ros.model.open.stem import OwlStemConfig
from yoro_ros.model.open.towers import NATIVE_SIDE, Patches
from yoro_ros.model.yoro import Yoro
from yoro_ros.runtime.preprocess import read_image
from yoro_ros.training.course import Batch, Course, Validation
from yoro_ros.training.matcher import GIOU_WEIGHT, L1_WEIGHT, box_cost, match
from yoro_ros.training.open.augment import boxes_in_window, show_window
from yoro_ros.training.open.card import card
from yoro_ros.training.open.features import FeatureStore, View
from yoro_ros.training.open.start import copy_adapter, new_model, open_stem, read_data
from yoro_ros.training.pseudo.vocabulary import built_in_nouns
from yoro_ros.training.recipe import Recipe
from yoro_ros.training.settings import between

_CONFIDENT = 0.15
_MAX_CROP = 0.12


@dataclass(frozen=True)
class DistilSettings:
    """docs/models.md explains each key."""

    teacher_side: int = between(256, NATIVE_SIDE, default=NATIVE_SIDE)
    sides: tuple[int, ...] = (256, 352)
    objects: int = between(1, 64, default=32)
    checked_images: int = between(1, 10_000, default=64)
    cache: Path | None = None


class DistilCourse(Course):
    Settings = DistilSettings
    model: Yoro

    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        super().__init__(recipe, device)
        self.settings: DistilSettings = recipe.settings
        self._paths = list(dict.fromkeys(sample.image for sample in read_data(recipe)))
        self._checked = max(1, min(self.settings.checked_images, len(self._paths) // 10))
        self.model = new_model(OwlStemConfig()).requires_grad_(False).to(device)
        stem = open_stem(self.model)
        if recipe.start is not None:  # After the towers are loaded, or it would apply twice.
            copy_adapter(recipe.start, stem)
        names = stem.tokenizer([noun.name for noun in built_in_nouns()])
        self._nouns = stem.text_tower(names.to(device))
        self._teacher = self._teach()

        self._tower = stem.image_tower
        if recipe.precision == "bf16":  # Or autocast would convert the frozen weights every step.
            for weight in self._tower.encoder.parameters():
                weight.data = weight.data.bfloat16() if weight.ndim == 2 else weight.data
        stem.adapter.requires_grad_(True).attach_to(self._tower)

    def _teach(self) -> Patches:
        """The published tower's surest detections in each image."""
        published = new_model(OwlStemConfig(adapter_rank=0)).to(self.device)
        store = FeatureStore(published, self.device, self.settings.cache)
        seen = store.images(self._paths, View(self.settings.teacher_side, False, None))
        kept = []
        for parts in zip(*(seen[name].split(16) for name in Patches._fields), strict=True):
            patches = Patches(*(part.float() for part in parts))
            surest = patches.logits(self._nouns).amax(-1).topk(self.settings.objects).indices
            kept.append([part.take_along_dim(surest[..., None], 1) for part in patches])
        return Patches(*map(torch.cat, zip(*kept, strict=True)))

    def __len__(self) -> int:
        return max(1, len(self._paths) - self._checked)

    def batch(self, rows: Sequence[int], seed: int) -> Batch:
        random = np.random.default_rng(seed)
        side, mirrored = int(random.choice(self.settings.sides)), bool(random.integers(2))
        insets = _MAX_CROP * random.random((len(rows), 4)) ** 2
        return self._show(rows, insets, side, mirrored)

    def _show(self, rows: Sequence[int], insets: np.ndarray, side: int, mirrored: bool) -> Batch:
        squares, windows = [], []
        for row, cut in zip(rows, insets, strict=True):
            rgb = read_image(self._paths[row])
            square, window = show_window(rgb, cut, side, mirrored)
            squares.append(square)
            windows.append(np.divide(window, rgb.shape[1::-1] * 2, dtype=np.float32))
        pixels, window_fractions = (torch.from_numpy(np.stack(part)) for part in (squares, windows))
        return {
            "rows": list(rows),
            "pixels": pixels,
            "window": window_fractions,
            "mirror": mirrored,
        }

    def _study(self, batch: Batch) -> tuple[Patches, Patches, Tensor]:
        """What the student sees, what the teacher saw there, and how much of each is in view."""
        pixels = batch["pixels"].to(self.device).permute(0, 3, 1, 2).float()
        student = self._tower(pixels, *self._tower.layout(pixels.shape[-1]))
        teacher = Patches(*(part[batch["rows"]] for part in self._teacher))
        corners, window = to_corners(teacher.boxes).clamp(0, 1), batch["window"].to(self.device)
        boxes, in_view = boxes_in_window(corners, window, batch["mirror"])
        return Patches(*(part.float() for part in student)), teacher._replace(boxes=boxes), in_view

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        student, teacher, in_view = self._study(batch)
        with torch.autocast(self.device.type, enabled=False):
            return self._compare(student, teacher, in_view)

    def _compare(self, student: Patches, teacher: Patches, in_view: Tensor) -> dict[str, Tensor]:
        logits, wanted = student.logits(self._nouns), teacher.logits(self._nouns)
        # Sure and large detections get the best patches: those are what a small input can show.
        size = (teacher.boxes[..., 2] * teacher.boxes[..., 3]).sqrt()
        weight = wanted.amax(-1).sigmoid() ** 0.7 * (size * 8).clamp(0.15, 1) * in_view**2
        similarity = student.embeddings.detach() @ teacher.embeddings.transpose(1, 2)
        cost = (box_cost(student.boxes, teacher.boxes) - 4 * similarity) * weight[:, None]
        assignment = match(cost, torch.ones_like(weight, dtype=torch.bool))
        partner = assignment.float().argmax(1)[..., None]
        paired = Patches(*(part.take_along_dim(partner, 1) for part in student))
        paired_logits = logits.take_along_dim(partner, 1)

        def mean(per_object: Tensor) -> Tensor:
            return (per_object * weight).sum() / weight.sum()

        # No patch may be surer than its partner, or than the faintest detection if it has none.
        sureness = wanted.amax(-1)[:, None]
        ceiling = torch.where(assignment, sureness, sureness.amin(-1, keepdim=True)).amax(-1)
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
        checked = torch.arange(len(self._paths))[-self._checked :]
        halved = self.recipe.precision == "bf16"
        for side, rows in product(sorted(set(self.settings.sides)), checked.split(8)):
            with torch.autocast(self.device.type, torch.bfloat16, enabled=halved):
                batch = self._show(rows.tolist(), np.zeros((len(rows), 4)), side, mirrored=False)
                student, teacher, _ = self._study(batch)
            sure = teacher.logits(self._nouns).sigmoid() > _CONFIDENT
            best = student.boxes.take_along_dim(student.logits(self._nouns).argmax(1)[..., None], 1)
            overlap = iou(to_corners(teacher.boxes)[:, :, None], to_corners(best)[:, None])
            found = ((overlap >= 0.5) & sure).any(1)[sure.any(1)]
            hits.setdefault(f"agreement_{side}", []).append(found.float())
        metrics = {name: float(torch.cat(hit).mean().nan_to_num()) for name, hit in hits.items()}
        return Validation(float(np.mean(list(metrics.values()))), metrics)

    def save(self, folder: Path, metrics: Mapping[str, float]) -> None:
        save_model(self.model, folder, card(self.recipe, metrics), torch.float16)
