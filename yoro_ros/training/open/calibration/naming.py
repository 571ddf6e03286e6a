"""The score of a name for a map's thing. Each name is put to the things of indoor photographs."""

from collections.abc import Iterator, Sequence

import numpy as np
from tqdm import tqdm

from yoro_ros.geometry.boxes import CORRECT_IOU, iou
from yoro_ros.grounding.grounder import Grounder
from yoro_ros.grounding.naming import cues_of
from yoro_ros.grounding.passes import finish
from yoro_ros.image.images import read_image
from yoro_ros.training.open.calibration.fitting import Fitted, Trial, fit, refusing
from yoro_ros.training.open.calibration.photographs import Photograph

_MOST_PHOTOGRAPHS = 300
_FEWEST_KINDS = 3  # of indoor things, in a photograph that is as cluttered as a room
_LIKELIEST = 3  # things for a name
_REFUSED = 0.88 ** (1 / 4)  # Of absent names in a photograph: 88% in a room that is four of them.
# COCO's indoor things, also by words that are not in the vocabulary.
_NAMES = """bottle, wine glass/goblet, cup/mug, fork, knife, spoon, bowl, banana, apple, sandwich,
orange, broccoli, carrot, hot dog, pizza, donut/doughnut, cake, chair/seat, couch/sofa,
potted plant/houseplant, bed, dining table/table, toilet, tv/screen, laptop/notebook computer,
mouse/computer mouse, remote/remote control, keyboard, cell phone/smartphone,
microwave/microwave oven, oven/cooker, toaster, sink/basin, refrigerator/fridge, book, clock, vase,
scissors, teddy bear/plush toy, hair drier, toothbrush, backpack/rucksack, handbag/purse, suitcase,
umbrella, cat, dog"""
_SYNONYMS = [kind.strip().split("/") for kind in _NAMES.split(",")]
_CATEGORY = {word: words[0] for words in _SYNONYMS for word in words}


def fit_naming(grounder: Grounder, photographs: Sequence[Photograph]) -> Fitted:
    finish(grounder.namer.prepare())
    words = finish(grounder.namer.embed(list(_CATEGORY)))
    rooms = [one for one in photographs if len(_CATEGORY.keys() & dict(one.boxes)) >= _FEWEST_KINDS]
    shown = tqdm(rooms[:_MOST_PHOTOGRAPHS], "map", unit="image", disable=None)
    trials = [trial for one in shown for trial in _trials(grounder, one, words)]
    return fit(trials, refusing(_REFUSED), at=grounder.threshold)


def _trials(grounder: Grounder, photograph: Photograph, words: np.ndarray) -> Iterator[Trial]:
    rgb = read_image(photograph.path)
    if not len(things := grounder.namer.things(rgb, grounder.namer.features(rgb))):
        return
    names, boxes = map(np.array, zip(*photograph.boxes, strict=True))
    is_on = iou(boxes[:, None], things["box"]) >= CORRECT_IOU
    for category, fits in zip(_CATEGORY.values(), words @ things["meaning"].T, strict=True):
        likely = np.argsort(-fits)[:_LIKELIEST]
        right = is_on[names == category].any(0)[likely]
        cues = cues_of(fits[likely], things["rival"][likely])
        yield Trial("map", cues, right, is_absent=category not in names)
