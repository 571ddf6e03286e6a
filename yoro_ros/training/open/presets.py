"""Calibrating every preset and the thorough look, on the engines that will serve them."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import logit
from tqdm import tqdm

from yoro_ros.datasets.sample import Sample
from yoro_ros.geometry.boxes import CORRECT_IOU, iou
from yoro_ros.grounding.evidence import Evidence, instances, kind_of
from yoro_ros.grounding.grounder import Grounder
from yoro_ros.grounding.passes import finish
from yoro_ros.grounding.sight import Wanted
from yoro_ros.image.images import read_image
from yoro_ros.language.reading import Phrase, Reading
from yoro_ros.reasoning.weights import Table
from yoro_ros.training.open.cached_dataset import is_held_out
from yoro_ros.training.open.calibration import choose_threshold, fit_weights
from yoro_ros.training.open.inventory import inventory

_FEWEST_ROWS = 30  # of a kind of phrase; with fewer, the head's own score stands
_MOST_OBJECTS = 12
_WRITTEN_ROWS = 5  # an image, beside one pseudo-query with a box and one without


class Trial(NamedTuple):
    look: str
    phrase: Phrase
    sample: Sample
    evidence: Evidence

    @property
    def kind(self) -> str:
        return kind_of(self.look, self.phrase)

    @property
    def correct(self) -> np.ndarray:
        """For each object. A true box counts once, for the first object on it."""
        hits = (
            iou(self.evidence.boxes[:, None], np.reshape(self.sample.boxes, (-1, 4))) >= CORRECT_IOU
        )
        return np.asarray((hits & (hits.cumsum(0) == 1)).any(1))


def calibration_rows(samples: Sequence[Sample], boxes: Path | None, one_in: int) -> list[Sample]:
    """For each held-out image, its inventory and a few of its rows: they would share their luck."""
    held = [sample for sample in samples if is_held_out(sample, one_in)]
    random.Random(0).shuffle(held)
    groups: dict[tuple[Path, bool, bool], list[Sample]] = defaultdict(list)
    for sample in (one for one in held if not one.every):
        groups[sample.image, bool(sample.labelled_by), sample.box is None].append(sample)
    rows = [
        one
        for (_, generated, _), some in groups.items()
        for one in some[: 1 if generated else _WRITTEN_ROWS]
    ]
    rows += [one for one in held if one.every]
    return rows + (inventory((row.image for row in rows), boxes) if boxes and rows else [])


def trials(grounder: Grounder, samples: Sequence[Sample], look: str) -> Iterator[Trial]:
    """The evidence for each row that one phrase answers, with no reasoning."""
    rows_of: dict[Path, list[tuple[Sample, Phrase]]] = defaultdict(list)
    for sample in samples:
        # A person's "cup" means one of the cups, and says nothing against the others.
        if (phrase := _phrase_for(grounder.read(sample.text))) and (
            sample.every or not phrase.is_name
        ):
            rows_of[sample.image].append((sample, phrase))
    for image, pairs in tqdm(rows_of.items(), look, unit="image", disable=None):
        rgb, (rows, phrases) = read_image(image), zip(*pairs, strict=True)
        (seen,) = finish(grounder.sight.gather(rgb, {look: Wanted(tuple(dict.fromkeys(phrases)))}))
        for row, phrase in zip(rows, phrases, strict=True):
            yield Trial(look, phrase, row, seen.evidence[phrase])


def _phrase_for(reading: Reading) -> Phrase | None:
    """The one that stands for all of the reading, if any does."""
    if reading.sentence and not reading.sentence.is_name:
        return reading.sentence
    is_plain = len(reading.phrases) == 1 and not reading.orders and not reading.claims
    return reading.phrases[0] if is_plain else None


def calibrate(all_trials: Sequence[Trial]) -> dict[str, dict[str, float]]:
    """For each kind of trial, the weight of each cue."""
    calibration = {}
    for kind in dict.fromkeys(trial.kind for trial in all_trials):
        some = [trial for trial in all_trials if trial.kind == kind]
        if len(some) < _FEWEST_ROWS:
            continue
        names = list(some[0].evidence.cues)
        cues = [np.stack([one.evidence.cues[name] for name in names], 1) for one in some]
        names, cues = [*names, "constant"], [np.column_stack([t, np.ones(len(t))]) for t in cues]
        weights = fit_weights(
            np.vstack([table[:_MOST_OBJECTS] for table in cues]),
            np.concatenate([one.correct[:_MOST_OBJECTS] for one in some]),
        )
        calibration[kind] = dict(zip(names, weights, strict=True))
    return calibration


def threshold_for(all_trials: Sequence[Trial], calibration: Table, look: str) -> float | None:
    """`choose_threshold` on the answers of one look, if some are correct and some absent."""
    correct, absent = [], []
    for trial in all_trials:
        if trial.look == look:
            boxes, scores = instances(trial.evidence, calibration, look, trial.phrase)
            if not trial.sample.boxes:
                absent.append(scores[0])
            elif iou(boxes[0], trial.sample.boxes).max() >= CORRECT_IOU:
                correct.append(scores[0])
    return choose_threshold(np.array(correct), np.array(absent)) if correct and absent else None


def share_threshold(
    all_trials: Sequence[Trial], calibration: dict[str, dict[str, float]], threshold: float
) -> float:
    """The threshold of `balanced`, or the one given. Each other look's scores are shifted to it.

    More pixels let more absent things through, and a user sets one threshold for all looks.
    """
    threshold = threshold_for(all_trials, calibration, "balanced") or threshold
    for look in dict.fromkeys(trial.look for trial in all_trials):
        own = threshold_for(all_trials, calibration, look) or threshold
        for kind in {trial.kind for trial in all_trials if trial.look == look} & calibration.keys():
            shifted = calibration[kind]["constant"] + logit(threshold) - logit(own)
            calibration[kind]["constant"] = round(float(shifted), 4)
    return threshold
