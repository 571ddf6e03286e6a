"""The thorough look: two wide passes, a zoom on each likely place, and SigLIP's check."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache

import cv2
import numpy as np
import torch

from yoro_ros.engines.backends.base import Engine
from yoro_ros.engines.dispatcher import Dispatcher
from yoro_ros.engines.engines import Engines
from yoro_ros.engines.preprocess import resize_to
from yoro_ros.engines.runners import Guesses, Runner
from yoro_ros.geometry.boxes import SAME_OBJECT_IOU, area, iou, nms
from yoro_ros.grounding.evidence import Evidence, nesting, objects_in
from yoro_ros.grounding.passes import Passes
from yoro_ros.image.crop import Crop
from yoro_ros.image.images import Pixels, Size, size_of
from yoro_ros.language.reading import Phrase
from yoro_ros.model.config import FULL
from yoro_ros.model.open import siglip

WIDE_PASSES = ("accurate", FULL)
ZOOM_PASS = "balanced"
PRESETS_OF_THOROUGH = (ZOOM_PASS, *WIDE_PASSES)


_MOST_OBJECTS = 24
_FEWEST_CHECKED, _MOST_CHECKED = 2, 5  # For a phrase: they take most of the time.
_WORTH_CHECKING = -3.5  # Log-odds.
_UNSEEN = {"odds": -7.0, "fit": -7.0, "fit behind": -5.0, "support": -6.0}
_ZOOM_MARGIN, _CROP_MARGIN = 2.2, 1.15  # A window's sides, in those of its box.
_SMALLEST_ZOOM = 0.25  # Of the image's shorter side: a speck is known by what is around it.
_SMALLEST_CROP = 0.02
_LARGEST_CROP = 2048  # A longer one is thinned first, or its square would fill the memory.
_TYPICAL_COSINE, _COSINE_GAIN = 0.08, 50.0

_Check = tuple[np.ndarray, dict[str, float]]
"""An object's tightened box, and its further cues."""


class ThoroughLook:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._embedding = lru_cache(maxsize=1024)(self._embed_name)

    def warm_up(self) -> None:
        self._embedding("cup")
        self._dispatcher.build(_crop_engine)
        self._embed_crop(np.zeros((siglip.SIDE, siglip.SIDE, 3), np.uint8))

    def __call__(
        self, rgb: Pixels, phrases: Sequence[Phrase], at_full: Guesses
    ) -> Passes[list[Evidence]]:
        """For each phrase. `at_full` is the last of the wide passes, which the caller has made."""
        if not phrases:
            return []
        size, texts = size_of(rgb), [phrase.text for phrase in phrases]
        names = list(dict.fromkeys(phrase.name for phrase in phrases))

        # Phrases about one object share these.
        @cache
        def zoom(crop: Crop) -> dict[str, Evidence]:
            pixels = crop.of(rgb)
            guesses = self._dispatcher.infer(pixels, names, ZOOM_PASS).guesses
            seen = (objects_in(one, size_of(pixels)) for one in guesses)
            moved = (replace(one, boxes=one.boxes + crop.window[:2] * 2) for one in seen)
            return dict(zip(names, moved, strict=True))

        @cache
        def embedding(crop: Crop) -> np.ndarray:
            return self._embed_crop(_padded_to_square(crop.of(rgb)))

        def check(name: str, box: np.ndarray) -> Passes[_Check]:
            yield
            closer = zoom(Crop.around(box, size, _ZOOM_MARGIN, _SMALLEST_ZOOM))[name]
            (twin,) = _twins(box[None], closer.boxes)
            cues = {f"zoom {cue}": _cue(closer, cue, twin) for cue in ("odds", "fit", "fit behind")}
            box = box if twin < 0 else (2 * box + closer.boxes[twin]) / 3
            yield
            crop = Crop.around(box, size, _CROP_MARGIN, _SMALLEST_CROP)
            cosine = embedding(crop) @ self._embedding(name)
            return box, {**cues, "check": (cosine - _TYPICAL_COSINE) * _COSINE_GAIN}

        yield
        wide = zip(self._dispatcher.infer(rgb, texts, WIDE_PASSES[0]).guesses, at_full, strict=True)
        evidence = []
        for phrase, guesses in zip(phrases, wide, strict=True):
            objects = _merge([objects_in(one, size) for one in guesses], size)
            likely = (objects.scores > _WORTH_CHECKING).sum()
            checks = []
            for box in objects.boxes[: np.clip(likely, _FEWEST_CHECKED, _MOST_CHECKED)]:
                checks.append((yield from check(phrase.name, box)))
            evidence.append(_with_checks(objects, checks))
        return evidence

    @cached_property
    def _text(self) -> siglip.TextEmbedder:
        return siglip.TextEmbedder()

    def _embed_name(self, name: str) -> np.ndarray:
        return np.asarray(self._text([f"a photo of a {name}."])[0])

    def _embed_crop(self, square: Pixels) -> np.ndarray:
        pixels = torch.from_numpy(resize_to(square, (siglip.SIDE, siglip.SIDE), "area"))[None]

        def embed(runner: Runner) -> np.ndarray:
            return np.array(_crop_engine(runner.engines)(pixels)[0][0].float().cpu().numpy())

        embedding = self._dispatcher.run(embed)
        return np.asarray(embedding / np.linalg.norm(embedding))


def _crop_engine(engines: Engines) -> Engine:
    return engines.helper(
        "siglip", lambda: engines.tower_job("siglip", siglip.load_crop_tower(), siglip.SIDE)
    )


def _twins(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each box, the index of the first other one on the same object, or -1."""
    same = iou(boxes[:, None], others) > SAME_OBJECT_IOU - 0.1
    return np.where(same.any(1), same.argmax(1), -1)


def _cue(seen: Evidence, name: str, twins: np.ndarray) -> np.ndarray:
    return np.where(twins < 0, _UNSEEN[name], seen.cues[name][twins].clip(min=_UNSEEN[name]))


def _merge(passes: Sequence[Evidence], size: Size) -> Evidence:
    """The objects that any pass saw, likeliest first, each with what every pass says of it."""
    boxes = np.vstack([one.boxes for one in passes])
    twins = [_twins(boxes, one.boxes) for one in passes]
    cues = {
        f"{preset} {name}": _cue(seen, name, twin)
        for preset, seen, twin in zip(WIDE_PASSES, passes, twins, strict=True)
        for name in _UNSEEN
    }
    odds = np.array([cues[f"{preset} odds"] for preset in WIDE_PASSES])
    shares = np.where(np.array(twins) < 0, 0, np.exp(odds / 2).clip(max=2))[..., None] + 1e-9
    views = np.array(
        [np.where(t[:, None] < 0, boxes, p.boxes[t]) for p, t in zip(passes, twins, strict=True)]
    )
    boxes = (views * shares).sum(0) / shares.sum(0)
    support = np.mean([cues[f"{preset} support"] for preset in WIDE_PASSES], axis=0)
    likelihood = (odds.mean(0) + odds.max(0) + support / 2) / 2
    order = np.argsort(-likelihood, kind="stable")
    kept = order[nms(boxes[order])][:_MOST_OBJECTS]
    merged = Evidence(boxes, likelihood, cues).take(kept)
    merged.cues["constant"], merged.cues["nested"] = np.ones(len(kept)), nesting(merged.boxes)
    merged.cues["size"] = np.log(area(merged.boxes) / np.prod(size) + 1e-4)
    return merged


def _with_checks(objects: Evidence, checks: Sequence[_Check]) -> Evidence:
    """The checks are of the first objects. For the others, every cue of a check is zero."""
    boxes, results = zip(*checks, strict=True)
    cues = {name: np.array([one[name] for one in results], float) for name in results[0]}
    cues |= {"checked": np.ones(len(boxes)), "check behind": cues["check"] - cues["check"].max()}
    unchecked = (0, len(objects.boxes) - len(boxes))
    return Evidence(
        np.vstack([boxes, objects.boxes[len(boxes) :]]),
        1 / (1 + np.exp(-objects.scores)),
        objects.cues | {name: np.pad(cue, unchecked) for name, cue in cues.items()},
    )


def _padded_to_square(rgb: Pixels) -> Pixels:
    stride = 1 + max(rgb.shape) // _LARGEST_CROP
    rgb = np.ascontiguousarray(rgb[::stride, ::stride])
    height, width = rgb.shape[:2]
    rows, columns = max(width - height, 0), max(height - width, 0)
    margins = (rows // 2, rows - rows // 2, columns // 2, columns - columns // 2)
    return cv2.copyMakeBorder(rgb, *margins, cv2.BORDER_CONSTANT, value=(127, 127, 127))
