"""Rows that name a category and nothing else, from boxes that are complete for their categories.

People and pseudo-queries mostly point at one large thing. These rows ask for every instance, small
and cut-off ones too, and for things that would suit the scene but are not in it.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import partial
from math import prod
from pathlib import Path

from yoro_ros.answer import Box
from yoro_ros.datasets.coco import place_boxes, read_boxes
from yoro_ros.datasets.sample import Sample
from yoro_ros.errors import YoroError
from yoro_ros.geometry.boxes import area
from yoro_ros.image.images import read_size

KIND = "inventory"
_BY = "template on given boxes"
_ABSENT = 2  # rows an image
_MOST_INSTANCES = 12  # Beyond that, labellers stop drawing them one by one.
_SPECK = 0.001  # Of the image: a category whose largest instance is smaller is not asked for.


def inventory(images: Iterable[Path], boxes: Path) -> list[Sample]:
    """For each of the images that the COCO-format file `boxes` lists."""
    annotated = read_boxes(boxes)[1]
    company: dict[str, Counter[str]] = defaultdict(Counter)
    for entry in annotated.values():
        names = {name: 1 for name, _ in entry.boxes}
        for name in names:
            company[name].update(names)

    rows = []
    placed = place_boxes(annotated, images := list(dict.fromkeys(images)))
    for image in filter(placed.__contains__, images):
        own, size = placed[image], read_size(image)
        row = partial(Sample.of_all, image, kind=KIND, labelled_by=_BY)
        present: dict[str, list[Box]] = defaultdict(list)
        for name, box in own.boxes:
            present[name].append(box)
        for name, instances in present.items():
            if len(instances) <= _MOST_INSTANCES and area(instances).max() > _SPECK * prod(size):
                rows.append(row(name, sorted(instances, key=lambda box: -area(box))))
        missing = _missing(image, list(present), company)
        rows += [row(name, []) for name in missing if name not in own.incomplete]
    if not rows:
        raise YoroError(f"{boxes} names none of the images; give their boxes")
    return rows


def _missing(image: Path, present: list[str], company: dict[str, Counter[str]]) -> list[str]:
    """Categories that are not there, drawn by how often they go with those that are."""
    chances: dict[str, float] = defaultdict(float)
    for name in present:
        for other, count in company[name].items():
            if other not in present:
                chances[other] += count / company[name][name]
    draw = random.Random(image.name).choices
    return sorted(set(draw(list(chances), list(chances.values()), k=_ABSENT))) if chances else []
