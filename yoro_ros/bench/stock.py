"""The peer: OWL-ViT as the transformers documentation runs it."""

from collections.abc import Sequence
from typing import Any

import torch

from yoro_ros.answer import Answer
from yoro_ros.engines.backends.base import first_line
from yoro_ros.engines.runners import Lap
from yoro_ros.errors import YoroError
from yoro_ros.image.images import Pixels, size_of
from yoro_ros.model.geometry import to_corners
from yoro_ros.model.hub import REVISIONS
from yoro_ros.model.open.backbone import SOURCE, Backbone
from yoro_ros.model.open.owl import PhraseTokenizer

NAME = "stock OWL-ViT"


class StockOwlVit:
    """Its processor, its model in fp32 at 768x768, and each query's best box."""

    backend, precision = "transformers", "fp32"

    def __init__(self, device: torch.device, seeded: bool) -> None:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.device, self._seeded = device, seeded
        if seeded:  # The classes' defaults are the published B/32.
            model = transformers.OwlViTForObjectDetection(transformers.OwlViTConfig())
            self._processor = transformers.OwlViTImageProcessor()
            self._spell = PhraseTokenizer(None)
        else:
            try:
                pinned = {"revision": REVISIONS[SOURCE]}
                model = transformers.OwlViTForObjectDetection.from_pretrained(SOURCE, **pinned)
                self._processor = transformers.OwlViTProcessor.from_pretrained(SOURCE, **pinned)
            except OSError as error:
                raise YoroError(
                    f"cannot load {SOURCE} ({first_line(error)}); try --seeded"
                ) from error
        self.model = model.eval().requires_grad_(False).to(device)

    def input_size(self, width: int, height: int) -> tuple[int, int]:
        return (Backbone().side, Backbone().side)

    def _inputs(self, rgb: Pixels, texts: list[str]) -> dict[str, Any]:
        if not self._seeded:
            options = {"return_tensors": "pt", "truncation": True, "max_length": 16}
            return dict(self._processor(text=[texts], images=rgb, **options))
        ids = self._spell(texts)
        pixels = self._processor(images=rgb, return_tensors="pt")
        return {**pixels, "input_ids": ids, "attention_mask": torch.ones_like(ids)}

    @torch.no_grad()
    def ground(
        self, rgb: Pixels, texts: Sequence[str], *, clip: bool = True, lap: Lap | None = None
    ) -> list[Answer]:
        def end(step: str) -> None:
            if lap:
                if self.device.type == "cuda":
                    torch.cuda.synchronize()
                lap(step)

        inputs = self._inputs(rgb, list(texts))
        end("resize")
        inputs = {name: tensor.to(self.device) for name, tensor in inputs.items()}
        end("upload")
        outputs = self.model(**inputs)
        end("stem")
        answers = best_boxes(texts, outputs.logits, outputs.pred_boxes, rgb, clip)
        end("read-back")
        return answers


def best_boxes(
    texts: Sequence[str], logits: torch.Tensor, boxes: torch.Tensor, rgb: Pixels, clip: bool
) -> list[Answer]:
    """From OWL-ViT's logits [1, P, texts] and boxes [1, P, 4]."""
    highest, best = logits[0].max(0)
    corners = to_corners(boxes[0, best].cpu())
    corners = corners.clip(0, 1) if clip else corners
    in_pixels = (corners * torch.tensor(size_of(rgb) * 2)).tolist()
    return [
        Answer(text, tuple(box), score, score >= 0.1)
        for text, box, score in zip(texts, in_pixels, highest.sigmoid().tolist(), strict=True)
    ]
