"""OWL-ViT, asked for the whole vocabulary at once."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray

from yoro_ros.engines.cache import EngineCache
from yoro_ros.engines.offline import fast_encoder
from yoro_ros.engines.preprocess import resize_to
from yoro_ros.labelling.scene_graph import PROBES, DetectorOutput
from yoro_ros.labelling.vocabulary import Vocabulary, built_in_nouns
from yoro_ros.model.geometry import to_corners
from yoro_ros.model.open.backbone import Backbone
from yoro_ros.model.open.owl import Patches, PhraseTokenizer
from yoro_ros.model.stem import Tensors

# Among hundreds of nouns some rare one always fits by chance, so likely nouns get a head start.
_LIKELY_LOGIT = 0.6


class Detector:
    backbone = Backbone()
    """The default model's towers, for whose scores the labeller's thresholds were chosen."""

    def __init__(
        self, vocabulary: Vocabulary, side: int = backbone.side, device: str | None = None
    ) -> None:
        self.device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        self.on_gpu = self.device.type == "cuda"
        self.batch_size = 32 if self.on_gpu else 1
        self.side = side
        nouns = vocabulary.nouns
        names, built_in = [f"a {noun.name}" for noun in nouns], len(built_in_nouns())
        probes = [
            text if probe in ("colour", "hair") else f"a {text}"
            for probe, phrases in PROBES.items()
            for text in phrases
        ]
        parts = (names[:built_in], names[built_in:], probes)
        self._phrases = torch.cat([self._embed(prompts) for prompts in parts])
        self._sizes = [len(nouns), *map(len, PROBES.values())]
        self._person = nouns.index(vocabulary["person"])
        likely = [noun.everyday or noun in vocabulary.own for noun in nouns]
        self._prior = _LIKELY_LOGIT * torch.tensor(likely, device=self.device)
        self._sought = torch.tensor(vocabulary.sought(), device=self.device)

    @cached_property
    def _tower(self) -> Callable[[torch.Tensor], Tensors]:
        """The published tower, without `yoro-open`'s adapter. On a CPU it runs in int8."""
        tower = self.backbone.load_image_tower().to(self.device)
        return fast_encoder(tower, tower.layout(self.side), (self.side, self.side))

    def prepare(self, rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """The square that the tower reads. Safe to call from other threads."""
        return resize_to(rgb, (self.side, self.side), "area")

    @torch.no_grad()
    def __call__(self, squares: Sequence[NDArray[np.uint8]]) -> list[DetectorOutput]:
        tower = self._tower
        pixels = torch.stack([torch.from_numpy(square).to(self.device) for square in squares])
        with torch.autocast("cuda", torch.float16, enabled=self.on_gpu):
            features = tower(pixels)
        return self.read(Patches(*(part.float() for part in features)))

    def read(self, patches: Patches) -> list[DetectorOutput]:
        nouns, *probes = patches.logits(self._phrases).split(self._sizes, dim=-1)
        # The detector answers to "man" or "girl" more readily than to "person".
        nouns[..., self._person] = nouns[..., self._person].maximum(probes[0].amax(-1))
        best = nouns.amax(1).sigmoid()
        scores, indices = ((nouns + self._prior).sigmoid() * self._sought).topk(3)
        boxes = to_corners(patches.boxes).clamp(0, 1)
        arrays = [part.cpu().numpy() for part in (boxes, indices, scores, best, *probes)]
        return [
            DetectorOutput(box, noun, score, dict(zip(PROBES, probed, strict=True)), highest)
            for box, noun, score, highest, *probed in zip(*arrays, strict=True)
        ]

    @torch.no_grad()
    def _embed(self, prompts: list[str]) -> torch.Tensor:
        """[N, E]. Kept on disk: embedding the whole vocabulary is slow on a CPU."""
        if not prompts:
            return torch.empty(0, self.backbone.embedding, device=self.device)
        cache = EngineCache()
        path = cache.path("phrases", {"source": self.backbone.source, "prompts": prompts})
        if stored := cache.read(path):
            flat = torch.frombuffer(bytearray(stored), dtype=torch.float32)
            return flat.view(-1, self.backbone.embedding).to(self.device)
        tower = self.backbone.load_text_tower().to(self.device)
        tokenize = PhraseTokenizer(self.backbone.source)
        chunks = (prompts[start : start + 32] for start in range(0, len(prompts), 32))
        embeddings = torch.cat([tower(tokenize(chunk).to(self.device)) for chunk in chunks])
        with suppress(OSError):
            cache.write(path, embeddings.cpu().numpy().tobytes())
        return embeddings
