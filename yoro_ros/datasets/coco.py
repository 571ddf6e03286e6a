"""The user's own boxes in COCO's format, as annotation tools really write it."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from yoro_ros.answer import Box
from yoro_ros.datasets.file_names import match_files, pictures_of
from yoro_ros.datasets.parsing import each_row, from_xywh, has_area, in_fractions, read_json
from yoro_ros.datasets.sample import EXAMPLE, Sample
from yoro_ros.errors import InputError, YoroError
from yoro_ros.geometry.boxes import SAME_OBJECT_IOU, clip, iou
from yoro_ros.geometry.camera_model import same_shape
from yoro_ros.image.images import Size, read_orientation

log = logging.getLogger(__name__)
_MOST_ABSENT = 20  # With more categories, rows about the absent ones would drown the rest.
_SLACK = 1.01  # A box may stick out of its image by this much.


@dataclass(frozen=True)
class Annotated:
    """An image's boxes, in the pixels of `size` or, without one, of the file."""

    size: tuple[float, float] | None
    boxes: list[tuple[str, Box]]
    incomplete: set[str] = field(default_factory=set)
    """Categories of which it shows, or may show, more than `boxes` has."""
    stretched: set[Box] = field(default_factory=set)
    """Label Studio scales polygons to `size`, even where that is the size before turning."""
    upright: set[Box] = field(default_factory=set)
    """Its rectangles are in the pixels that the browser showed."""

    def scaled(self, size: Size) -> list[tuple[str, Box]]:
        """The boxes on a picture of this size."""
        x, y = np.divide(size, self.size or size).tolist()
        return [(name, (x0 * x, y0 * y, x1 * x, y1 * y)) for name, (x0, y0, x1, y1) in self.boxes]


def read_boxes(path: Path) -> tuple[list[str], dict[str, Annotated]]:
    """The category names, and the boxes of each file name as the file gives them."""
    return _parse(path, read_json(path))


def _parse(path: Path, data: Any) -> tuple[list[str], dict[str, Annotated]]:
    if not (isinstance(data, dict) and data.keys() >= {"images", "annotations", "categories"}):
        raise YoroError(f"{path} lacks images, annotations or categories; give COCO-format boxes")
    names, kin, parents = _categories(path, data["categories"])
    images: dict[str, str] = {}
    files: dict[str, Annotated] = {}
    crowds: list[tuple[Annotated, str, Box]] = []
    listings: dict[tuple[str, str], list[tuple[str, Box]]] = defaultdict(list)
    drawn, pointless = set(), []

    def add_image(image: dict[str, Any]) -> None:
        size = (float(image.get("width") or 0), float(image.get("height") or 0))
        name = Path(image["file_name"].strip().replace("\\", "/")).as_posix()
        if images.setdefault(_id(image["id"]), name) != name:
            raise ValueError(f"another image has the id {image['id']}; export them together")
        files.setdefault(name, Annotated(size if min(size) > 0 else None, []))

    def is_repeated(image: str, name: str, box: Box) -> bool:
        """Label Studio lists a picture once for each person who annotated it."""
        earlier = listings[images[image], name]
        if any(
            one == box or by != image and iou(one, box) > SAME_OBJECT_IOU for by, one in earlier
        ):
            return True
        earlier.append((image, box))
        return False

    def add_annotation(row: dict[str, Any]) -> None:
        image, category = _id(row["image_id"]), _id(row["category_id"])
        if image not in images or category not in names:
            raise ValueError(f"the image {image} or the category {category} is not listed")
        own, name, box = files[images[image]], names[category], _box(row)
        if not name:
            raise ValueError(f"its category {category} has no name; give it one")
        drawn.add(name)
        own.incomplete.update(kin[name])
        if box is None:
            own.incomplete.add(name)
            pointless.append(name)
        # CVAT, which writes attributes, flags every mask as a crowd.
        elif row.get("iscrowd") in (1, "1") and "attributes" not in row:
            crowds.append((own, name, box))
        elif not is_repeated(image, name, box):
            own.boxes.append((name, box))
            if "ignore" in row:
                (own.stretched if row.get("segmentation") else own.upright).add(box)

    each_row(path, "images", data["images"], add_image)
    each_row(path, "annotations", data["annotations"], add_annotation)
    # A true crowd is what remains once some of its kind are drawn one by one.
    is_crowd = [name in dict(own.boxes) for own, name, _ in crowds]
    for (own, name, box), crowd in zip(crowds, is_crowd, strict=True):
        own.incomplete.add(name) if crowd else own.boxes.append((name, box))
    if left_out := sum(is_crowd) + len(pointless):
        log.warning("%s: left out %d crowds or shapes with no area", path, left_out)
    if in_fractions(box for own in files.values() for _, box in own.boxes):
        raise YoroError(f"{path}: the boxes look like fractions of the image; write them in pixels")
    groups = parents - drawn  # Such as the project's name, which Roboflow puts above the classes.
    # Tools list frames that nobody looked at, and export no lines, points or brush strokes.
    if bare := [name for name, own in files.items() if not (own.boxes or own.incomplete)]:
        log.warning("%d images, such as %s, have no box and teach nothing", len(bare), bare[0])
    for name in bare:
        files[name].incomplete.update(names.values())
    return [name for name in dict.fromkeys(names.values()) if name and name not in groups], files


def _categories(path: Path, rows: Any) -> tuple[dict[str, str], dict[str, set[str]], set[str]]:
    """Each id's name, the names above and below each name, and the names that have any below."""
    names: dict[str, str] = {}
    spelling: dict[str, str] = {}

    def add(row: dict[str, Any]) -> tuple[str, str]:
        name = " ".join(str("" if row["name"] is None else row["name"]).split())
        name = spelling.setdefault(name.casefold(), name)
        if names.setdefault(_id(row["id"]), name) != name:
            raise ValueError(f"another category has the id {row['id']}; export them together")
        return name, " ".join(str(row.get("supercategory") or "").split()).casefold()

    pairs = each_row(path, "categories", rows, add)
    links = {(name, spelling[above]) for name, above in pairs if above in spelling}
    # A Roboflow project may be named as one of its classes, which is no parent of the others.
    above = {name: parent for name, parent in links if (parent, parent) not in links}
    kin: dict[str, set[str]] = defaultdict(set)
    for name, parent in above.items():
        ancestor: str | None = parent
        while ancestor and ancestor != name and name not in kin[ancestor]:
            kin[name].add(ancestor)
            kin[ancestor].add(name)
            ancestor = above.get(ancestor)
    return names, kin, set(above.values())


def _id(value: Any) -> str:
    return str(value).strip().removesuffix(".0")


def _box(row: dict[str, Any]) -> Box | None:
    """The upright box around a drawn shape, if it has an area."""
    outline = row.get("segmentation")
    if isinstance(outline, list) and any(outline):
        points = np.hstack(outline).astype(float).reshape(-1, 2)
        xywh: Any = [*points.min(0).tolist(), *np.ptp(points, axis=0).tolist()]
    elif not (xywh := row["bbox"] if outline is None else row.get("bbox")):
        return None
    if not isinstance(xywh, list) or len(xywh) != 4:
        raise ValueError(f"a box must be four numbers [x, y, width, height], not {xywh!r:.80}")
    x, y, width, height = map(float, xywh)  # Roboflow quotes some.
    attributes = row.get("attributes")
    degrees = attributes.get("rotation") if isinstance(attributes, dict) and not outline else 0
    # CVAT gives a turned rectangle as it was before turning. One drawn backwards has minus signs.
    cos, sin = (abs(f(math.radians(float(degrees or 0)))) for f in (math.cos, math.sin))
    across, down = abs(width) * cos + abs(height) * sin, abs(width) * sin + abs(height) * cos
    box = from_xywh([x + (width - across) / 2, y + (height - down) / 2, across, down])
    return box if has_area(box) and width and height else None


def place_boxes(listed: Mapping[str, Annotated], pictures: Iterable[Path]) -> dict[Path, Annotated]:
    """The boxes of those pictures that are listed, in the pixels that `read_image` gives."""
    return _fit({picture: listed[name] for name, picture in match_files(listed, pictures).items()})


def _fit(listed: dict[Path, Annotated]) -> dict[Path, Annotated]:
    headers: dict[Path, tuple[Size, int]] = {}
    for picture in listed:
        with suppress(InputError):  # Whoever reads the picture reports it.
            headers[picture] = read_orientation(picture)
    turned = {
        one: listed[one] for one, (size, _) in headers.items() if _is_turned(listed[one], size)
    }
    as_stored = _drawn_as_stored(turned)
    fitted = dict(listed)
    for picture, (size, orientation) in headers.items():
        own, boxes, lost = listed[picture], [], set()
        width, height = own.size or size
        if own.boxes and picture not in turned and _is_cropped((width, height), size):
            raise YoroError(
                f"{picture} is {size[0]}x{size[1]}, but its boxes were drawn on "
                f"{width:g}x{height:g}, so it was cropped; give the picture that was annotated"
            )
        for name, box in own.boxes:
            corners = np.reshape(box, (2, 2))
            if picture not in turned or box in own.stretched:
                corners = corners * np.divide(size, (width, height))
            elif as_stored and box not in own.upright:
                corners = _upright(picture, corners / (width, height), orientation) * size
            else:
                corners = corners * np.divide(size, (height, width))
            box = clip(corners.ravel().tolist(), *size)
            boxes.append((name, box)) if has_area(box) else lost.add(name)
        if lost:
            log.warning("Left out a box of %s, which lies outside %s", min(lost), picture)
        fitted[picture] = Annotated(size, boxes, own.incomplete | lost)
    return fitted


def _is_cropped(listed: tuple[float, float], size: Size) -> bool:
    """Tools squash a picture into a square, and into no other shape."""
    is_square = listed[0] == listed[1] or size[0] == size[1]
    is_squashed = is_square and listed[0] != size[0] and listed[1] != size[1]
    return not (same_shape(listed, size) or is_squashed)


def _is_turned(own: Annotated, size: Size) -> bool:
    """Whether the listed size is that of the picture on its side."""
    if own.size is None:
        return False
    listed, real = own.size[0] / own.size[1], size[0] / size[1]
    return abs(listed * real - 1) < min(0.02, abs(listed / real - 1))


def _drawn_as_stored(turned: Mapping[Path, Annotated]) -> bool:
    """Browsers show a photograph upright, so that is assumed until a box fits only otherwise."""
    only: dict[bool, Path] = {}
    for picture, own in turned.items():
        limits = np.multiply(own.size or 0, _SLACK)
        for box in {box for _, box in own.boxes} - own.stretched - own.upright:
            stored, upright = (bool(all(box[2:] <= size)) for size in (limits, limits[::-1]))
            if stored != upright:
                only[stored] = picture
    if len(only) > 1:
        raise YoroError(
            f"a box fits {only[False]} only upright, and one fits {only[True]} only on its side; "
            "save the photographs upright, without EXIF orientation, and correct their boxes"
        )
    if not only and any({box for _, box in own.boxes} - own.upright for own in turned.values()):
        log.warning("%s is listed on its side; its boxes are taken as upright", next(iter(turned)))
    return True in only


def _upright(picture: Path, corners: np.ndarray, orientation: int) -> np.ndarray:
    """Corners [2, 2] as shares of the stored picture, to shares of the one that a viewer shows."""
    if orientation not in (5, 6, 7, 8):
        raise YoroError(f"{picture} was turned after its boxes were drawn; give the original")
    flipped = (orientation in (6, 7), orientation in (7, 8))
    return np.sort(np.where(flipped, 1 - corners[:, ::-1], corners[:, ::-1]), axis=0)


def read_coco(path: Path, data: Any, images: Path | None) -> list[Sample]:
    """For each image, a row that asks for all of each category. The boxes count as complete."""
    names, listed = _parse(path, data)
    folder = (images or path.parent).resolve()
    found = match_files(listed, pictures_of(path, listed, images))
    annotated = _fit({found.get(name) or folder / name: own for name, own in listed.items()})
    samples = []
    for image, own in annotated.items():
        for name in names if len(names) <= _MOST_ABSENT else dict(own.boxes):
            boxes = [box for one, box in own.boxes if one == name]
            row = Sample.of_all(image, name, boxes, kind=EXAMPLE)
            if name not in own.incomplete:
                samples.append(row)
            elif row.box:
                samples.append(replace(row, every=False))
    if unused := {row.text for row in samples} - {row.text for row in samples if row.box}:
        log.warning("No box anywhere, so absent everywhere: %s", ", ".join(sorted(unused)))
    return samples


def read_ids(path: Path) -> set[int]:
    ids = read_json(path)
    if not isinstance(ids, list) or not all(str(value).isdecimal() for value in ids):
        raise YoroError(f"{path} must be a JSON list of COCO image ids, such as [9, 25]")
    return set(map(int, ids))


def coco_id(image: Path) -> int | None:
    """COCO's file names end in the image's id."""
    digits = re.search(r"\d+$", image.stem)
    return int(digits[0]) if digits else None
