"""From the model's guesses to distinct objects, and from what speaks for each to its score."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from yoro_ros.answer import Detection
from yoro_ros.geometry.boxes import SAME_OBJECT_IOU, area, intersection, iou, nms
from yoro_ros.image.images import Size
from yoro_ros.language.reading import Phrase

THOROUGH = "thorough"
Calibration = Mapping[str, Mapping[str, float]]
"""For each `kind_of` look and phrase, a weight for each cue."""

_LEAST_LOGIT = -8.0


@dataclass(frozen=True)
class Evidence:
    """N distinct objects that a phrase may mean, in the model's order."""

    boxes: np.ndarray
    """[N, 4], corners in pixels."""
    scores: np.ndarray
    """[N]: the head's own."""
    cues: dict[str, np.ndarray]
    """Each [N]. A calibration weighs them and adds them up to the log-odds of being right."""

    def take(self, indices: np.ndarray) -> "Evidence":
        cues = {name: cue[indices] for name, cue in self.cues.items()}
        return Evidence(self.boxes[indices], self.scores[indices], cues)


def kind_of(look: str, phrase: Phrase) -> str:
    """`look` is a preset, or `THOROUGH`."""
    kind = "name" if phrase.is_name else "description"
    return f"{look} {'remembered' if phrase.is_remembered else kind}"


def objects_in(guesses: np.ndarray, size: Size, clip: bool = True) -> Evidence:
    """One phrase's guesses [N, 5 or 8], less the duplicates."""
    corners = corners_of(guesses)
    boxes = (corners.clip(0, 1) if clip else corners) * (*size, *size)
    kept = nms(boxes)
    boxes, (scores, *more) = boxes[kept], guesses[kept, 4:].T
    if not more:
        return Evidence(boxes, scores.clip(0, 1), {})
    odds, fit, support = more
    cues = {
        "constant": np.ones(len(kept)),
        "odds": odds.clip(min=_LEAST_LOGIT),
        "fit": fit.clip(min=_LEAST_LOGIT),
        "fit behind": (fit - fit.max()).clip(min=_LEAST_LOGIT),
        "support": np.log(support + 1e-3),
        "nested": nesting(boxes),
        "size": np.log(area(boxes) / np.prod(size) + 1e-4),
    }
    return Evidence(boxes, scores, cues)


def voted(guesses: np.ndarray) -> np.ndarray:
    """Each box becomes the mean of those on its object, the surer ones counting for more."""
    shares = vote_shares(corners_of(guesses), guesses[:, 4])
    return np.hstack([shares @ guesses[:, :4], guesses[:, 4:]])


def vote_shares(corners: np.ndarray, scores: np.ndarray) -> np.ndarray:
    weights = (iou(corners[:, None], corners) > SAME_OBJECT_IOU) * scores**2
    weights += 1e-6 * np.eye(len(corners))
    return np.asarray(weights / weights.sum(1, keepdims=True))


def corners_of(guesses: np.ndarray) -> np.ndarray:
    """Of rows that begin with (cx, cy, w, h)."""
    centres, halves = guesses[:, :2], guesses[:, 2:4] / 2
    return np.hstack([centres - halves, centres + halves])


def nesting(boxes: np.ndarray) -> np.ndarray:
    """How far each box lies in or around an earlier one: it is then often a part, or a group."""
    areas = area(boxes)
    shared = intersection(boxes[:, None], boxes) / (np.minimum(areas[:, None], areas) + 1e-9)
    return np.asarray(np.tril(shared, -1).max(1) ** 2)


def scored(evidence: Evidence, calibration: Calibration, look: str, phrase: Phrase) -> np.ndarray:
    """Each object's chance of being right. Without a calibration, it is the head's score."""
    weights = calibration.get(kind_of(look, phrase))
    return weighed(evidence.cues, weights) if weights else evidence.scores


def weighed(cues: Mapping[str, np.ndarray], weights: Mapping[str, float]) -> np.ndarray:
    logits = sum(weight * cues[name] for name, weight in weights.items())
    return np.asarray(1 / (1 + np.exp(-np.clip(logits, -30, 30))))


def instances(
    evidence: Evidence, calibration: Calibration, look: str, phrase: Phrase
) -> list[Detection]:
    """Best first. No object keeps a higher score than one that it lost to."""
    scores = scored(evidence, calibration, look, phrase)
    # Which object a description means is the encoder's to say, unless others had a second look.
    by_score = bool(evidence.cues) and (phrase.is_name or look == THOROUGH)
    order = np.argsort(-scores, kind="stable") if by_score else np.arange(len(scores))
    boxes, falling = evidence.boxes[order].tolist(), np.minimum.accumulate(scores[order])
    pairs = zip(boxes, falling.tolist(), strict=True)
    return [Detection(tuple(box), score, phrase.name) for box, score in pairs]
