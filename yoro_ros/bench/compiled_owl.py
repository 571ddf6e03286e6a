"""The fair peer: OWL-ViT as NanoOWL serves it, but on the back ends that run our own model."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import torch
from torch import Tensor

from yoro_ros.answer import Answer
from yoro_ros.bench.stock import best_boxes
from yoro_ros.engines import example_inputs
from yoro_ros.engines.backends import BACKENDS, open_backend
from yoro_ros.engines.backends.base import Backend, BackendError
from yoro_ros.engines.job import Job
from yoro_ros.engines.preprocess import resize_to
from yoro_ros.engines.runners import Lap
from yoro_ros.engines.stages import ImageStage, feature_error
from yoro_ros.image.images import Pixels, Size
from yoro_ros.model.open.backbone import Backbone
from yoro_ros.model.open.owl import Patches, PhraseTokenizer

NAME = "compiled OWL-ViT"
_B32 = Backbone()
_SIZE = (_B32.side, _B32.side)


class CompiledOwlVit:
    """The published image tower at 768x768 as one engine, and each text encoded once."""

    def __init__(self, backend: str, seeded: bool) -> None:
        self.model = (
            _B32.new_image_tower().requires_grad_(False) if seeded else _B32.load_image_tower()
        )
        self._text = _B32.new_text_tower() if seeded else _B32.load_text_tower()
        self._tokenizer = PhraseTokenizer(None if seeded else _B32.source)
        self._phrases, self.seeded = lru_cache(maxsize=8)(self._encode), seeded
        serving = _first_that_opens(backend)
        self.backend, self.precision, self.device = serving.name, serving.precision, serving.device
        pixels = torch.from_numpy(example_inputs.photograph(_SIZE))[None]
        layout = (part.contiguous() for part in self.model.layout(_SIZE[0]))
        examples = (pixels.float() if serving.graphed else pixels, *layout)
        engine = serving.compile(Job("owl-vit", ImageStage(self.model), examples, feature_error))
        self._inputs = [part.to(self.device) for part in examples]
        self._run = serving.record(lambda: engine(*self._inputs))

    def input_size(self, width: int, height: int) -> Size:
        return _SIZE

    def _encode(self, texts: tuple[str, ...]) -> Tensor:
        return self._text.forward(self._tokenizer(texts)).to(self.device)

    @torch.no_grad()
    def ground(
        self, rgb: Pixels, texts: Sequence[str], *, clip: bool = True, lap: Lap | None = None
    ) -> list[Answer]:
        pixels = torch.from_numpy(resize_to(rgb, _SIZE, "area"))[None]
        if self.device.type == "cuda":
            self._inputs[0].copy_(pixels.to(self.device))
        else:
            self._inputs[0] = pixels
        patches = Patches(*self._run())
        if lap:
            lap("stem")
        return best_boxes(
            texts, patches.logits(self._phrases(tuple(texts))), patches.boxes, rgb, clip
        )


def _first_that_opens(backend: str) -> Backend:
    *preferred, last = BACKENDS if backend == "auto" else [backend]
    for name in preferred:
        with suppress(BackendError):
            return open_backend(name)
    return open_backend(last)
