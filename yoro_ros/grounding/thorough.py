"""The thorough look: two wide passes, a zoom on each likely place, and SigLIP's check."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from yoro_ros.engines.dispatcher import Dispatcher, Pass
from yoro_ros.geometry.boxes import SAME_OBJECT_IOU, Overlaps, area, iou, nms
from yoro_ros.grounding.evidence import Evidence, objects_in
from yoro_ros.grounding.passes import Passes
from yoro_ros.grounding.second_opinion import SecondOpinion
from yoro_ros.image.crop import Crop
from yoro_ros.image.images import Pixels, Size, size_of
from yoro_ros.language.reading import Phrase
from yoro_ros.model.config import FULL

WIDE_PASSES = ("accurate", FULL)
ZOOM_PASS = "balanced"
PRESETS_OF_THOROUGH = (ZOOM_PASS, *WIDE_PASSES)


_MOST_OBJECTS = 24
_FEWEST_CHECKED, _MOST_CHECKED = 2, 5  # For a phrase: they take most of the time.
_WORTH_CHECKING = -3.5  # Log-odds.
_UNSEEN = {"odds": -7.0, "fit": -7.0, "fit behind": -5.0, "support": -6.0}
_ZOOM_MARGIN = 2.2  # A window's sides, in those of its box.
_SMALLEST_ZOOM = 0.25  # Of the image's shorter side: a speck is known by what is around it.
_TYPICAL_COSINE, _COSINE_GAIN = 0.08, 50.0

_Check = tuple[np.ndarray, dict[str, float]]
"""An object's tightened box, and its further cues."""


class ThoroughLook:
    def __init__(self, dispatcher: Dispatcher, second_opinion: SecondOpinion) -> None:
        self._dispatcher, self._second_opinion = dispatcher, second_opinion

    def __call__(
        self, rgb: Pixels, phrases: Sequence[Phrase], at_full: np.ndarray
    ) -> Passes[list[Evidence]]:
        """For each phrase. `at_full` is the last of the wide passes, which the caller has made."""
        if not phrases:
            return []
        size, texts = size_of(rgb), tuple(phrase.text for phrase in phrases)
        names = tuple(dict.fromkeys(phrase.name for phrase in phrases))

        # Phrases about one object share these.
        @cache
        def zoom(crop: Crop) -> dict[str, Evidence]:
            pixels = crop.of(rgb)
            (output,) = self._dispatcher.infer(pixels, [Pass(ZOOM_PASS, names)])
            seen = objects_in(output.guesses, size_of(pixels))
            moved = (one._replace(boxes=one.boxes + crop.window[:2] * 2) for one in seen)
            return dict(zip(names, moved, strict=True))

        def check(name: str, box: np.ndarray) -> Passes[_Check]:
            yield
            closer = zoom(Crop.around(box, size, _ZOOM_MARGIN, _SMALLEST_ZOOM))[name]
            (twin,) = _twins(box[None], closer.boxes)
            cues = {f"zoom {cue}": _cue(closer, cue, twin) for cue in ("odds", "fit", "fit behind")}
            box = box if twin < 0 else (2 * box + closer.boxes[twin]) / 3
            yield
            cosine = (
                self._second_opinion.embed_crop(rgb, box)
                @ self._second_opinion.embed_names([name])[0]
            )
            return box, {**cues, "check": (cosine - _TYPICAL_COSINE) * _COSINE_GAIN}

        yield
        (output,) = self._dispatcher.infer(rgb, [Pass(WIDE_PASSES[0], texts)])
        wide, evidence = (objects_in(one, size) for one in (output.guesses, at_full)), []
        for phrase, *passes in zip(phrases, *wide, strict=True):
            objects = _merge(passes, size)
            likely = (objects.scores > _WORTH_CHECKING).sum()
            checks = []
            for box in objects.boxes[: np.clip(likely, _FEWEST_CHECKED, _MOST_CHECKED)]:
                checks.append((yield from check(phrase.name, box)))
            evidence.append(_with_checks(objects, checks))
        return evidence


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
    merged.cues["nested"] = Overlaps(merged.boxes).nesting(np.ones(len(kept), bool))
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
