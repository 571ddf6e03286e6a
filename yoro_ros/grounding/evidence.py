"""From the model's guesses to distinct objects, and from what speaks for each to its score."""

from typing import NamedTuple

import numpy as np

from yoro_ros.geometry.boxes import Overlaps, corners_of
from yoro_ros.geometry.detections import Detections
from yoro_ros.image.images import Size
from yoro_ros.language.reading import Phrase
from yoro_ros.reasoning.weights import Table, weighed

_CUES = ("odds", "fit", "fit behind", "support", "nested", "size")
_LEAST_LOGIT = -8.0


class Evidence(NamedTuple):
    """N distinct objects that a phrase may mean, in the model's order."""

    boxes: np.ndarray
    """[N, 4], corners in pixels."""
    scores: np.ndarray
    """[N]: the head's own."""
    cues: dict[str, np.ndarray]
    """Each [N]. A calibration weighs them and adds them up to the log-odds of being right."""

    def take(self, indices: np.ndarray | slice) -> "Evidence":
        cues = {name: cue[indices] for name, cue in self.cues.items()}
        return Evidence(self.boxes[indices], self.scores[indices], cues)


def kind_of(look: str, phrase: Phrase) -> str:
    """Its key in the table of weights. `look` is a preset, or the thorough look."""
    kind = "name" if phrase.is_name else "description"
    return f"{look} {'remembered' if phrase.is_shown else kind}"


def voted(guesses: np.ndarray) -> np.ndarray:
    """In guesses [Q, N, 5 or 8], each box becomes the mean of those on its object."""
    boxes = Overlaps(corners_of(guesses)).votes(guesses[..., 4]) @ guesses[..., :4]
    return np.concatenate([boxes, guesses[..., 4:]], axis=-1)


def objects_in(guesses: np.ndarray, size: Size, clip: bool = True) -> list[Evidence]:
    """For each phrase of guesses [Q, N, 5 or 8], less the duplicates. All are handled at once."""
    corners = np.minimum(np.maximum(corners_of(guesses), 0), 1) if clip else corners_of(guesses)
    overlaps = Overlaps(corners)
    kept = overlaps.firsts()
    columns = [np.minimum(np.maximum(guesses[..., 4], 0), 1)]
    if guesses.shape[-1] > 5:
        odds, fit, support = guesses[..., 5], guesses[..., 6], guesses[..., 7]
        behind = fit - np.where(kept, fit, -np.inf).max(-1, keepdims=True)
        columns += [np.maximum(one, _LEAST_LOGIT) for one in (odds, fit, behind)]
        columns += [np.log(support + 1e-3), overlaps.nesting(kept), np.log(overlaps.areas + 1e-4)]
    boxes, table = corners * np.array((*size, *size)), np.array(columns, float)
    evidence = []
    for phrase, own in enumerate(kept):
        scores, *cues = table[:, phrase, own]
        evidence.append(Evidence(boxes[phrase, own], scores, dict(zip(_CUES, cues, strict=False))))
    return evidence


def instances(evidence: Evidence, calibration: Table, look: str, phrase: Phrase) -> Detections:
    """Best first, each with its chance of being right. Without a calibration, that is its score."""
    weights = calibration.get(kind_of(look, phrase))
    scores = weighed(evidence.cues, weights) if weights else evidence.scores
    # Which object a description means is the encoder's to say.
    if evidence.cues and phrase.is_name:
        return Detections(evidence.boxes, scores).best_first()
    # No object keeps a higher score than one that it lost to.
    return Detections(evidence.boxes, np.minimum.accumulate(scores))
