"""What the adapter is taught to see: the published tower's detections, and any boxes given."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from yoro_ros.datasets.coco import Annotated, place_boxes, read_boxes
from yoro_ros.errors import YoroError
from yoro_ros.image.images import read_size
from yoro_ros.labelling.vocabulary import Vocabulary
from yoro_ros.model.config import FULL
from yoro_ros.model.geometry import area, iou, to_centres, to_corners
from yoro_ros.model.open.backbone import Backbone
from yoro_ros.model.open.owl import Patches
from yoro_ros.training.open.features import FeatureStore, View
from yoro_ros.training.open.start import on_towers

_SURE = -0.7  # OWL-ViT's logit for a thing in plain view
_SAME_OBJECT = 0.7
_GIVEN_SHARE = 0.6  # of an image's objects, at most: the rest keep the vocabulary open


def correct(
    seen: Patches, confidence: Tensor, boxes: Tensor, names: Tensor
) -> tuple[Patches, Tensor]:
    """Put true `boxes` [G, 4], named by embeddings [G, E], before one image's patches [P, ...].

    Each takes the look of the patch that saw it best, moved towards its name until the name fits.
    Returns the G + P objects, and a `confidence` that ranks the patches they replace last.
    """
    ious, fit = iou(to_corners(boxes)[:, None], to_corners(seen.boxes)), seen.logits(names).T
    twin = (fit + 8 * ious).argmax(1)
    lift = (_SURE - fit.take_along_dim(twin[:, None], 1)).relu() / seen.response[twin, 1:]
    looks = functional.normalize(seen.embeddings[twin] + lift.clamp(max=1) * names, dim=-1)
    given = (looks, seen.response[twin], boxes)
    others = confidence.masked_fill(ious.amax(0) > _SAME_OBJECT, -torch.inf)
    ranking = torch.cat([confidence.new_full([len(boxes)], torch.inf), others])
    return Patches(*map(torch.cat, zip(given, seen, strict=True))), ranking


class Teacher:
    def __init__(
        self,
        backbone: Backbone,
        side: int,
        boxes: Path | None,
        device: torch.device,
        cache: Path | None,
    ) -> None:
        """The published towers, on squares of `side`. `boxes` is a COCO-format file."""
        # Towers that pad would not know a squashed image, and so they see it at their own size.
        squashed = {"plain": True, "patches": {"teacher": (side // backbone.patch) ** 2}}
        model = on_towers(backbone, adapter_rank=0, **({} if backbone.pads else squashed))
        self._view = View(FULL if backbone.pads else "teacher", False, None)
        self._store = FeatureStore(model.to(device), device, cache)
        self._source = boxes
        categories, self._annotated = read_boxes(boxes) if boxes else ([], {})
        self._vocabulary = vocabulary = Vocabulary(boxed=categories)
        self._number = {noun: number for number, noun in enumerate(vocabulary.nouns)}
        boxed = [noun in vocabulary.boxed for noun in vocabulary.nouns]
        self._boxed = torch.tensor(boxed, device=device)
        stem, names = self._store.stem, [noun.name for noun in vocabulary.nouns]
        self.nouns: Tensor = stem.text_tower(stem.tokenizer(names).to(device))
        """The embeddings [N, E] of the built-in nouns, and then of any other categories."""

    def objects(self, paths: Sequence[Path], count: int) -> Patches:
        """The `count` surest objects of each image, the surest first."""
        given = [*map(place_boxes(self._annotated, paths).get, paths)]
        if self._source and not any(given):
            raise YoroError(f"{self._source} names none of the data's images; give their boxes")
        every = (  # A shard at a time: a large tower's patches take megabytes an image.
            Patches(*(shard[name][index].float() for name in Patches._fields))
            for shard in self._store.shards(paths, self._view)
            for index in range(len(shard["boxes"]))
        )
        kept = []
        for seen, path, annotated in zip(every, paths, given, strict=True):
            confidence, noun = seen.logits(self.nouns).max(-1)
            if annotated and annotated.boxes:
                # The given boxes are all that there is of their categories.
                confidence = confidence.masked_fill(self._boxed[noun], -torch.inf)
                seen, confidence = correct(seen, confidence, *self._largest(path, annotated, count))
            kept.append([part[confidence.topk(count).indices] for part in seen])
        return Patches(*map(torch.stack, zip(*kept, strict=True)))

    def _largest(self, path: Path, annotated: Annotated, count: int) -> tuple[Tensor, Tensor]:
        names, boxes = zip(*annotated.boxes, strict=True)
        size = annotated.size or read_size(path)
        corners = (self.nouns.new_tensor(boxes) / self.nouns.new_tensor(size * 2)).clamp(0, 1)
        order = area(corners).argsort(descending=True)[: max(1, round(count * _GIVEN_SHARE))]
        numbers = [self._number[self._vocabulary[name]] for name in names]
        return to_centres(corners[order]), self.nouns[numbers][order]
