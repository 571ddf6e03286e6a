"""The user's own boxes in COCO's format, to and from samples, and lists of images to leave out."""

import json
import logging
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from yoro_ros.datasets.manifest import box_from_xywh
from yoro_ros.datasets.parsing import read_json, to_xywh
from yoro_ros.datasets.sample import EXAMPLE, Sample
from yoro_ros.errors import YoroError
from yoro_ros.files import atomic_path
from yoro_ros.scene.answer import Box
from yoro_ros.scene.images import read_size

log = logging.getLogger(__name__)
_MOST_ABSENT = 20  # With more categories, rows about the absent ones would drown the rest.


class Annotated(NamedTuple):
    """An image's boxes, in the pixels of `size` or, without one, of the file."""

    size: tuple[float, float] | None
    boxes: list[tuple[str, Box]]

    def scaled(self, size: tuple[int, int]) -> list[tuple[str, Box]]:
        """The boxes in the pixels of the file, which has this size."""
        x, y = (ours / theirs for ours, theirs in zip(size, self.size or size, strict=True))
        return [(name, (x0 * x, y0 * y, x1 * x, y1 * y)) for name, (x0, y0, x1, y1) in self.boxes]


def read_boxes(path: Path) -> tuple[list[str], dict[str, Annotated]]:
    """The category names, and the boxes of each file name. Crowds and empty boxes are left out."""
    data, place = read_json(path), "the top level"
    try:
        names = {category["id"]: category["name"].strip() for category in data["categories"]}
        images: dict[Any, Annotated] = {}
        files: dict[str, Annotated] = {}
        for index, image in enumerate(data["images"]):
            place = f"images[{index}]"
            sized = image.get("width") and image.get("height")
            size = (float(image["width"]), float(image["height"])) if sized else None
            name = Path(image["file_name"].replace("\\", "/")).as_posix()
            images[image["id"]] = files[name] = files.get(name, Annotated(size, []))
        place = "the top level"
        for index, row in enumerate(data["annotations"]):
            place = f"annotations[{index}]"
            if not row.get("iscrowd") and 0 not in row["bbox"][2:]:
                box = box_from_xywh(row["bbox"])
                images[row["image_id"]].boxes.append((names[row["category_id"]], box))
    except KeyError as error:
        raise YoroError(f"{path}, {place}: no key or id {error}; give COCO-format boxes") from None
    except (TypeError, ValueError, AttributeError) as error:
        raise YoroError(f"{path}, {place}: {error}; give COCO-format boxes") from None
    return list(names.values()), files


def read_coco(path: Path, images: Path | None) -> list[Sample]:
    """For each image, a row that asks for all of each category. The boxes count as complete."""
    names, annotated = read_boxes(path)
    samples = []
    for file, (_, boxes) in annotated.items():
        image, present = (images or path.parent).resolve() / file, dict(boxes)
        for name in filter(None, names if len(names) <= _MOST_ABSENT else present):
            own = [box for one, box in boxes if one == name]
            samples.append(Sample.of_all(image, name, own, kind=EXAMPLE))
    return samples


def _complete(samples: Sequence[Sample]) -> Sequence[Sample]:
    """COCO's boxes count as complete, and only the rows of examples are."""
    if not (rows := [one for one in samples if one.kind == EXAMPLE]):
        log.warning(
            "Only the boxes that some row names are written; add the others when you correct them"
        )
        return samples
    counts = Counter(one.image for one in rows)  # A struck row leaves its image short.
    most = max(counts.values())
    return [one for one in rows if counts[one.image] == most]


def write_coco(path: Path, samples: Sequence[Sample]) -> tuple[int, Path]:
    """Each distinct box once, under its row's category or text.

    Returns their number, and the folder to which the file names are relative.
    """
    samples = _complete(samples)
    images = {one: number for number, one in enumerate(dict.fromkeys(s.image for s in samples), 1)}
    folder = Path(os.path.commonpath([image.absolute().parent for image in images]))
    boxes = dict.fromkeys((s.image, s.category or s.text, box) for s in samples for box in s.boxes)
    names = {name: number for number, name in enumerate(sorted({one[1] for one in boxes}), 1)}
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
    with atomic_path(path) as partial:
        partial.write_text(json.dumps(coco, ensure_ascii=False), encoding="utf-8")
    return len(boxes), folder


def read_ids(path: Path) -> set[int]:
    ids = read_json(path)
    if not isinstance(ids, list) or not all(str(value).isdecimal() for value in ids):
        raise YoroError(f"{path} must be a JSON list of COCO image ids, such as [9, 25]")
    return set(map(int, ids))


def coco_id(image: Path) -> int | None:
    """COCO's file names end in the image's id."""
    digits = re.search(r"\d+$", image.stem)
    return int(digits[0]) if digits else None


def boxes_of(image: Path, annotated: Mapping[str, Annotated]) -> Annotated | None:
    """A file's name in the annotations may begin with some of its folders."""
    names = ("/".join(image.parts[first:]) for first in range(len(image.parts)))
    return next((annotated[name] for name in names if name in annotated), None)
