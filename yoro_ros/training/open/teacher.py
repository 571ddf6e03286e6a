"""What the adapter is taught to see: the published tower's surest detections."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from yoro_ros.labelling.vocabulary import built_in_nouns
from yoro_ros.model.config import FULL
from yoro_ros.model.open.backbone import Backbone
from yoro_ros.model.open.owl import Patches
from yoro_ros.training.open.features import FeatureStore, TrainingView
from yoro_ros.training.open.start import on_towers


class Teacher:
    def __init__(
        self, backbone: Backbone, side: int, device: torch.device, cache: Path | None
    ) -> None:
        """The published towers, on squares of `side`."""
        # Towers that pad would not know a squashed image, and so they see it at their own size.
        squashed = {"plain": True, "patches": {"teacher": (side // backbone.patch) ** 2}}
        model = on_towers(backbone, adapter_rank=0, **({} if backbone.pads else squashed))
        self._view = TrainingView(FULL if backbone.pads else "teacher", False, None)
        self._store = FeatureStore(model.to(device), device, cache)
        stem, names = self._store.stem, [noun.name for noun in built_in_nouns()]
        self.nouns: Tensor = stem.text_tower(stem.tokenizer(names).to(device))
        """The embeddings [N, E] of the built-in nouns."""

    def objects(self, paths: Sequence[Path], count: int) -> Patches:
        """The `count` surest objects of each image, the surest first."""
        kept = []
        # A shard at a time: a large tower's patches take megabytes an image.
        for shard in self._store.shards(paths, self._view):
            for parts in zip(*(shard[name] for name in Patches._fields), strict=True):
                seen = Patches(*(part.float() for part in parts))
                surest = seen.logits(self.nouns).amax(-1).topk(count).indices
                kept.append([part[surest] for part in seen])
        return Patches(*map(torch.stack, zip(*kept, strict=True)))
