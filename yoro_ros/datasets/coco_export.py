"""Samples as boxes in COCO's format, to be corrected in an annotation tool."""

import json
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from yoro_ros.datasets.parsing import to_xywh
from yoro_ros.datasets.sample import EXAMPLE, Sample
from yoro_ros.errors import YoroError
from yoro_ros.image.images import read_size

log = logging.getLogger(__name__)


def without_struck_images(samples: Sequence[Sample], struck: Sequence[Sample]) -> list[Sample]:
    """COCO's boxes count as complete, so a struck example would come back as an absent thing."""
    images = {one.image for one in struck if one.kind == EXAMPLE}
    if not (kept := [one for one in samples if one.image not in images]):
        raise YoroError("every image has a struck example; bring some back with yoro strike --undo")
    if left_out := [one for one in samples if one.image in images]:
        log.warning(
            "Left out %d images that have a struck example, such as %s, with %d boxes",
            *(len(images), left_out[0].image.name),
            len({(one.image, box) for one in left_out for box in one.boxes}),
        )
    return kept


def write_coco(path: Path, samples: Sequence[Sample]) -> tuple[int, Path]:
    """Each distinct box once, under its row's category or text.

    Returns their number, and the folder to which the file names are relative.
    """
    examples = [one for one in samples if one.kind == EXAMPLE]
    named = {(one.image, box) for one in examples for box in one.boxes}
    boxes = dict.fromkeys(
        (one.image, one.category or one.text, box)
        for one in samples
        for box in one.boxes
        if one.kind == EXAMPLE or (one.image, box) not in named
    )
    categories = {name for _, name, _ in boxes} | {one.category or one.text for one in examples}
    images = {one: number for number, one in enumerate(dict.fromkeys(s.image for s in samples), 1)}
    settled = {
        (one.image, one.category or one.text) for one in examples if one.every or not one.box
    }
    if len(settled) < len(images) * len(categories):
        log.warning(
            "Only the boxes that some row names are written; add the others when you correct them"
        )
    folder = Path(os.path.commonpath([image.absolute().parent for image in images]))
    names = {name: number for number, name in enumerate(sorted(categories), 1)}
    coco: dict[str, Any] = {"info": {}, "licenses": [], "images": [], "annotations": []}
    coco["categories"] = [{"id": n, "name": name, "supercategory": ""} for name, n in names.items()]
    for image, number in images.items():
        (width, height), name = read_size(image), image.absolute().relative_to(folder).as_posix()
        coco["images"].append({"id": number, "file_name": name, "width": width, "height": height})
    for number, (image, name, box) in enumerate(boxes, 1):
        xywh = to_xywh(box)
        ids = {"id": number, "image_id": images[image], "category_id": names[name]}
        shape = {"bbox": xywh, "area": xywh[2] * xywh[3], "iscrowd": 0, "segmentation": []}
        coco["annotations"].append(ids | shape)
    path.write_text(json.dumps(coco, ensure_ascii=False), encoding="utf-8")
    return len(boxes), folder
