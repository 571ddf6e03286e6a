"""Fit the weights in `yoro_ros/grounding/naming.py`, and print them.

    python tools/fit_naming.py instances.json images/

Each name is put to the things of indoor photographs. A map holds far more than one picture, so the
constant is then set for absent things to be refused in a room that is several photographs together.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import logit
from tqdm import tqdm

from yoro_ros import Grounder
from yoro_ros.datasets.coco import read_boxes
from yoro_ros.geometry.boxes import CORRECT_IOU, iou
from yoro_ros.grounding.naming import cues_of
from yoro_ros.grounding.passes import finish
from yoro_ros.image.images import read_image
from yoro_ros.training.open.calibration import fit_weights

PHOTOGRAPHS, PHOTOGRAPHS_A_ROOM, REFUSED = 300, 4, 0.88
SQUASHED = (256, 256)
# COCO's indoor things, also by words that are not in the vocabulary.
NAMES = """bottle, wine glass/goblet, cup/mug, fork, knife, spoon, bowl, banana, apple, sandwich,
orange, broccoli, carrot, hot dog, pizza, donut/doughnut, cake, chair/seat, couch/sofa,
potted plant/houseplant, bed, dining table/table, toilet, tv/screen, laptop/notebook computer,
mouse/computer mouse, remote/remote control, keyboard, cell phone/smartphone,
microwave/microwave oven, oven/cooker, toaster, sink/basin, refrigerator/fridge, book, clock, vase,
scissors, teddy bear/plush toy, hair drier, toothbrush, backpack/rucksack, handbag/purse, suitcase,
umbrella, cat, dog"""
WORDS = {
    word: kind.split("/")[0].strip()
    for kind in NAMES.split(",")
    for word in kind.strip().split("/")
}


class Trial(NamedTuple):
    """Of one photograph."""

    things: np.ndarray
    is_right: np.ndarray
    """[words, things]"""
    is_present: np.ndarray
    """[words]"""


def trials(grounder: Grounder, boxes: Path, images: Path) -> Iterator[Trial]:
    def is_cluttered(file: str) -> bool:
        return len(Counter(name for name, _ in annotated[file].boxes if name in WORDS)) >= 3

    annotated = read_boxes(boxes)[1]
    files = [one for one in annotated if is_cluttered(one) and annotated[one].size != SQUASHED]
    finish(grounder.namer.prepare())
    for file in tqdm(sorted(files)[:PHOTOGRAPHS], mininterval=5):
        rgb = read_image(images / Path(file).name)
        things = grounder.namer.things(rgb, grounder.namer.features(rgb))
        names, true_boxes = zip(*annotated[file].boxes, strict=True)
        is_named = np.equal.outer([*WORDS.values()], names)
        is_on = iou(np.array(true_boxes)[:, None], things["box"]) >= CORRECT_IOU
        if len(things):
            yield Trial(things, is_named @ is_on, np.asarray(is_named.any(1)))


def fit(grounder: Grounder, all_trials: list[Trial]) -> dict[str, float]:
    words = finish(grounder.namer.embed(list(WORDS)))
    each = [cues_of(words @ one.things["meaning"].T, one.things["rival"]) for one in all_trials]
    each = [one | {"constant": np.ones_like(one["fit"])} for one in each]
    tables = [np.stack(list(one.values()), -1) for one in each]
    likely = [one["fit"] >= np.sort(one["fit"])[:, -3:][:, :1] for one in each]
    cues = np.concatenate([table[some] for table, some in zip(tables, likely, strict=True)])
    right = np.concatenate(
        [one.is_right[some] for one, some in zip(all_trials, likely, strict=True)]
    )
    weights = np.array(fit_weights(cues.astype(float), right))

    odds = [table @ weights for table in tables]
    best, present = (
        np.array([one.max(1) for one in odds]),
        np.array([t.is_present for t in all_trials]),
    )
    rooms = np.random.default_rng(0).integers(len(odds), size=(1000, PHOTOGRAPHS_A_ROOM))
    least = np.quantile(best[rooms].max(1)[~present[rooms].any(1)], REFUSED)
    is_right = np.array(
        [
            t.is_right[range(len(words)), one.argmax(1)]
            for t, one in zip(all_trials, odds, strict=True)
        ]
    )
    print(
        f"Right and found, of the words present: {(is_right & (best >= least))[present].mean():.1%}"
    )
    print(f"Right, at any score: {is_right[present].mean():.1%}")
    weights[-1] += logit(grounder.threshold) - least
    return dict(zip(each[0], weights.round(2).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boxes", type=Path, help="in COCO's format")
    parser.add_argument("images", type=Path)
    args, grounder = parser.parse_args(), Grounder.load()
    print(fit(grounder, list(trials(grounder, args.boxes, args.images))))


if __name__ == "__main__":
    main()
