"""The score of a name for a map's thing. Each name is put to the things of indoor photographs."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from tqdm import tqdm

from yoro_ros.geometry.boxes import CORRECT_IOU, area, intersection, iou
from yoro_ros.grounding.grounder import Grounder
from yoro_ros.grounding.naming import ALONE, CHECKED, CHECKED_LABEL
from yoro_ros.grounding.passes import finish
from yoro_ros.grounding.things import CROP_MARGIN, CROP_SCALE
from yoro_ros.image.images import read_image
from yoro_ros.training.open.calibration.fitting import Fitted, Trial, fit, precise, refusing
from yoro_ros.training.open.calibration.photographs import Photograph

_MOST_PHOTOGRAPHS = 300
_FEWEST_KINDS = 3  # of indoor things, in a photograph that is as cluttered as a room
_BLUR = (7, 3)  # pixels, of a camera on the move
_CUES = {
    ALONE: ("fit", "unlike lead"),
    CHECKED: ("fit", "crop", "joint lead", "kinship"),
    CHECKED_LABEL: ("fit", "lead", "crop"),
}
_SAME_THING = 0.25  # IoU. A label is right for a loose box too.
_WITHIN = 0.8  # Of a box. One orange is right within a box that COCO drew round a heap of them.
_RIGHT_LABELS = 0.85  # The share of those that an inventory lists.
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
    rooms = [one for one in photographs if len(_CATEGORY.keys() & dict(one.boxes)) >= _FEWEST_KINDS]
    shown = tqdm(rooms[:_MOST_PHOTOGRAPHS], "map", unit="image", disable=None)
    trials = [trial for one in shown for trial in _trials(grounder, one)]
    labels = [one for one in trials if one.kind == CHECKED_LABEL]
    names = [one for one in trials if one.kind != CHECKED_LABEL]
    at = grounder.threshold
    return fit(names, refusing(_REFUSED), at) | fit(labels, precise(_RIGHT_LABELS), at)


def _trials(grounder: Grounder, photograph: Photograph) -> Iterator[Trial]:
    """A map checks what it has seen twice, so a crop is of what a blurred copy shows too."""
    namer, rgb = grounder.namer, read_image(photograph.path)
    things, again = (namer.things(one, namer.features(one)) for one in (rgb, cv2.blur(rgb, _BLUR)))
    yield from _named(grounder, ALONE, things, photograph)
    if len(things) and len(again) and grounder.second_opinion.is_available:
        overlaps = iou(things["box"][:, None], again["box"])
        things["meaning"] = (things["meaning"] + again["meaning"][overlaps.argmax(1)]) / 2
        things = things[overlaps.max(1) > CORRECT_IOU]
        for one in things:
            embedding = grounder.second_opinion.embed_crop(rgb, one["box"], CROP_MARGIN)
            one["crop"], one["crops"] = CROP_SCALE * embedding, 1
        namer.set_rivals(things)
        yield from _named(grounder, CHECKED, things, photograph)


def _named(
    grounder: Grounder, kind: str, things: np.ndarray, photograph: Photograph
) -> Iterator[Trial]:
    cues = finish(grounder.namer.cues_of_names(things, list(_CATEGORY)))
    names, boxes = map(np.array, zip(*photograph.boxes, strict=True))
    overlaps = iou(boxes[:, None], things["box"])
    for row, category in enumerate(_CATEGORY.values()) if len(things) else ():
        likely = np.argsort(-cues["fit"][row] - cues["crop"][row])[:_LIKELIEST]
        right = (overlaps[names == category] >= CORRECT_IOU).any(0)[likely]
        own = {name: cues[name][row, likely] for name in _CUES[kind]}
        yield Trial(kind, own, right, is_absent=category not in names)
    cues = grounder.namer.cues_of_labels(things)
    is_within = intersection(boxes[:, None], things["box"]) > _WITHIN * area(things["box"])
    is_it = (overlaps >= _SAME_THING) | is_within
    for n, label in enumerate(things["label"].astype(str)) if kind == CHECKED else ():
        if label in _CATEGORY:
            right = np.array([is_it[names == _CATEGORY[label], n].any()])
            own = {name: cues[name][n : n + 1] for name in _CUES[CHECKED_LABEL]}
            yield Trial(CHECKED_LABEL, own, right, is_absent=not right[0])
