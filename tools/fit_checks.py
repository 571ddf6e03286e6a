"""Fit the weights in the checks in a model's `calibration`, and print them.

    python tools/fit_checks.py written.jsonl instances.json

The manifest has people's expressions, and the COCO-format file the boxes of the same folder. Each
check is fitted on the true subject's box, to true sentences and their false twins. The choice among
candidates is fitted on generated statements, and on expressions that the encoder never learned.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from pprint import pformat
from typing import NamedTuple

import numpy as np
from false_twins import Scene, Sentence, company_in
from scipy.special import logit
from tqdm import tqdm

from yoro_ros import Grounder
from yoro_ros.datasets import load_samples
from yoro_ros.datasets.coco import read_boxes
from yoro_ros.geometry.boxes import CORRECT_IOU, iou
from yoro_ros.geometry.detections import Detections
from yoro_ros.grounding.inspector import ANY_NOUN, Inspector
from yoro_ros.grounding.passes import finish
from yoro_ros.grounding.sight import Wanted
from yoro_ros.image.images import Size, read_image, size_of
from yoro_ros.language.reading import Reading
from yoro_ros.reasoning.candidates import Candidates, kind_of
from yoro_ros.reasoning.scene import is_hard_to_see
from yoro_ros.reasoning.sightings import Seen, Sightings
from yoro_ros.reasoning.weights import Cues, Weights
from yoro_ros.training.open.cached_dataset import is_held_out
from yoro_ros.training.open.calibration import fit_weights

LOOKS = ("balanced", "full")
HOLD_OUT_ONE_IN = 10
MOST_PHOTOGRAPHS = 700
WEIGHTS = Weights()
REFUSED = {"relation": 0.9, "having": 0.9, "colour": 0.9}
"""Of the false twins, the share whose chance is to be under a half."""
KEPT = {"compound": 0.9, "attribute": 0.9}
"""Of the true sentences, the share whose chance is to be over a half."""

Row = tuple[str, Cues, np.ndarray]
"""A kind of weights, cues for some boxes, and whether each is right."""


class Photograph(NamedTuple):
    """As one look saw it."""

    size: Size
    scene: Scene
    inspector: Inspector
    seen: Seen
    checked: list[Sentence]
    chosen: list[Sentence]


def photographs(grounder: Grounder, written: Path, boxes: Path) -> Iterator[Photograph]:
    annotated = read_boxes(boxes)[1]
    company = company_in(one.boxes for one in annotated.values())
    samples = defaultdict(list)
    for sample in load_samples(written):
        samples[sample.image].append(sample)
    pairs = [(one, look) for one in list(samples)[:MOST_PHOTOGRAPHS] for look in LOOKS]
    for image, look in tqdm(pairs, unit="pass", disable=None):
        rgb, own = read_image(image), annotated.get(image.name)
        scene = Scene(own.boxes if own else [], size_of(rgb), company, image.name)
        said = [Sentence(one.text, one.box) for one in samples[image] if one.box]
        statements = list(scene.statements(4))
        twins = [
            twin for one in said + statements for twin in scene.twins(one, grounder.read(one.text))
        ]
        checked = [*said, *statements, *twins, *scene.wrong_sides(4), *scene.compounds(1)]
        chosen = statements[:2] + (
            said if said and is_held_out(samples[image][0], HOLD_OUT_ONE_IN) else []
        )
        spoken = Wanted.by(grounder.read(one.text) for one in chosen).spoken
        readings = [grounder.read(one.text) for one in checked]
        names = [*Wanted.by(readings).names, *(p.text for one in readings for p in one.phrases)]
        names += [ANY_NOUN, *dict(scene.clear), *scene.absent]
        wanted = Wanted(tuple(spoken), tuple(dict.fromkeys(names)))
        (gathered,) = finish(grounder.sight.gather(rgb, {look: wanted}))
        seen = grounder.sight.scored(gathered, wanted, look)
        assert gathered.inspector
        yield Photograph(size_of(rgb), scene, gathered.inspector, seen, checked, chosen)


def landmark_rows(photo: Photograph) -> Iterator[Row]:
    scene = photo.scene
    present = scene.some(sorted(dict(scene.clear)), 2)
    for name in present + scene.some(scene.absent, len(present)):
        boxes, cues, kept = photo.inspector.landmark_cues([name])
        boxes, cues = boxes[kept], {cue: values[kept] for cue, values in cues.items()}
        own = np.reshape([box for other, box in scene.boxes if other == name], (-1, 4))
        hits = iou(boxes[:, None], own) >= 0.3
        yield "landmark", cues, (hits & (hits.cumsum(0) == 1)).any(1)


def _candidates(photo: Photograph, reading: Reading, subject: Seen) -> Candidates:
    landmarks = [one for one in reading.phrases if one not in subject]
    found = photo.inspector.landmarks([one.text for one in landmarks], WEIGHTS) if landmarks else []
    seen = {**dict(zip(landmarks, found, strict=True)), **subject}
    return Candidates(reading, Sightings(seen, photo.size, 0.5, None, photo.inspector, WEIGHTS))


def check_rows(grounder: Grounder, photo: Photograph) -> Iterator[Row]:
    for text, box, is_true in photo.checked:
        reading, right = replace(grounder.read(text), sentence=None), np.array([is_true])
        if not reading.any_of:
            continue
        candidates = _candidates(
            photo, reading, {one: Detections(np.array([box]), np.ones(1)) for one in reading.any_of}
        )
        if reading.compound and (is_true or not reading.claims):
            yield (
                "compound",
                photo.inspector.compound_cues(reading.compound, candidates.things.keys),
                right,
            )
        for claim in reading.claims:
            if (
                claim in candidates.chances
                and kind_of(claim)
                and not claim.negated
                and not is_hard_to_see(claim)
            ):
                yield kind_of(claim), candidates.cues(claim), right


def choice_rows(grounder: Grounder, photo: Photograph) -> Iterator[Row]:
    for text, box, _ in photo.chosen:
        reading = grounder.read(text)
        if reading.sentence and not reading.sentence.is_name:
            candidates = _candidates(photo, reading, photo.seen)
            hits = iou(candidates.things.keys, box) >= CORRECT_IOU
            yield "choice", candidates.choice_cues(), hits


def fit(rows: Iterable[Row]) -> None:
    """Sets `WEIGHTS`, on which the next stage's cues depend."""
    kinds = defaultdict(list)
    for kind, cues, right in rows:
        kinds[kind].append((cues, right))
    for kind, some in kinds.items():
        names, right = list(some[0][0]), np.concatenate([one for _, one in some])
        table = np.vstack([np.stack([cues[name] for name in names], 1) for cues, _ in some])
        table = np.column_stack([table, np.ones(len(table))])
        weights = np.array(fit_weights(table, right))
        if kind in REFUSED:
            weights[-1] -= np.quantile(table[~right] @ weights, REFUSED[kind])
        elif kind in KEPT:
            weights[-1] -= np.quantile(table[right] @ weights, 1 - KEPT[kind])
        passes = table @ weights > logit(0.5)
        print(
            f"# {kind}: {passes[right].mean():.0%} of {right.sum():,} true ones kept, "
            f"{1 - passes[~right].mean():.0%} of {(~right).sum():,} false ones refused"
        )
        fitted = dict(zip([*names, "constant"], weights.round(2).tolist(), strict=True))
        WEIGHTS.own = {**WEIGHTS.own, kind: fitted}


def fit_all(grounder: Grounder, every: list[Photograph]) -> None:
    fit(row for photo in every for row in landmark_rows(photo))
    fit(row for photo in every for row in check_rows(grounder, photo))
    fit(row for photo in every for row in choice_rows(grounder, photo))
    print(pformat(WEIGHTS.own, width=100, sort_dicts=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("written", type=Path)
    parser.add_argument("boxes", type=Path)
    args = parser.parse_args()
    grounder = Grounder.load()
    fit_all(grounder, list(photographs(grounder, args.written, args.boxes)))


if __name__ == "__main__":
    main()
