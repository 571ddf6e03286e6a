"""The manifest format: JSON Lines of {"image", "text", "bbox": [x, y, width, height] or null}."""

import json
import os
import sys
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

from yoro_ros.datasets.parsing import from_xywh, has_area, in_fractions, to_xywh
from yoro_ros.datasets.sample import Box, Sample, Span
from yoro_ros.datasets.splits import standard_split
from yoro_ros.errors import YoroError
from yoro_ros.files import atomic_path, open_text
from yoro_ros.language.queries import check_query

TAGS = ("dataset", "split", "kind", "category", "labelled_by")
STRUCK = "struck_out"
"""A row in which this key is true is passed over. It stays, so that no row's number changes."""
MAX_LINE = 50_000_000


def read_manifest(path: Path, images: Path | None = None, struck: bool = False) -> list[Sample]:
    """Read the rows that are not struck, or those that are. A bad one is reported by its line.

    Image names are relative to the file, or to `images` if that is given.
    """
    path = Path(path)
    folder = images.resolve() if images else path.resolve().parent
    # Rows of one image share one Path: building a million of them takes most of a minute.
    locate = cache(lambda name: _locate(folder, name))
    samples = []
    with open_text(path) as lines:
        for number, line in enumerate(iter(lambda: lines.readline(MAX_LINE), ""), 1):
            if len(line) == MAX_LINE:
                raise YoroError(
                    f"{path}:{number}: the line has over {MAX_LINE // 10**6} million "
                    "characters; a manifest has one JSON object a line"
                )
            if line.isspace():
                continue
            try:
                sample = _sample(row := json.loads(line), locate, number)
                samples += [sample] if (row.get(STRUCK) is True) == struck else []
            except json.JSONDecodeError as error:
                raise YoroError(
                    f"{path}:{number}: not JSON ({error.msg} at column {error.pos + 1}); "
                    "a manifest has one JSON object a line"
                ) from None
            except (ValueError, OverflowError, RecursionError) as error:
                raise YoroError(f"{path}:{number}: {error}") from None
    if in_fractions(sample.box for sample in samples if sample.box):
        raise YoroError(f"{path}: the boxes look like fractions of the image; write them in pixels")
    return samples


def read_column(path: Path, key: str) -> dict[int, str]:
    """Any key of a manifest that `read_manifest` has accepted, as text, by line."""
    with open_text(path) as lines:
        rows = ((n, json.loads(line)) for n, line in enumerate(lines, 1) if not line.isspace())
        return {number: str(row[key]) for number, row in rows if row.get(key) is not None}


def write_manifest(path: Path, samples: Iterable[Sample]) -> int:
    """Write the samples atomically, with image paths relative to the file; return their number."""
    path = Path(path)
    folder = path.parent.resolve()
    relative = cache(lambda image: relative_name(image, folder))
    count = 0
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8") as out:
        for sample in samples:
            out.write(manifest_line(sample, relative(sample.image)))
            count += 1
    return count


def relative_name(image: Path, folder: Path) -> str:
    """How a manifest in `folder` names `image`."""
    return Path(os.path.relpath(image.parent.resolve() / image.name, folder.resolve())).as_posix()


def manifest_line(sample: Sample, image_name: str) -> str:
    """One row with its line end. Optional keys appear only where they say something."""
    row: dict[str, Any] = {
        "image": image_name,
        "text": sample.text,
        "bbox": None if sample.box is None else to_xywh(sample.box),
    }
    if sample.spans:
        row["tokens_positive"] = sample.spans
    if sample.every:
        row["bboxes"] = [to_xywh(box) for box in sample.boxes]
    elif sample.others:
        row["also"] = [to_xywh(box) for box in sample.others]
    row.update((tag, value) for tag in TAGS if (value := getattr(sample, tag)))
    return json.dumps(row, ensure_ascii=False) + "\n"


def _box(value: Any) -> Box:
    """Corners from JSON's [x, y, width, height]; ValueError says what is wrong with it."""
    box = from_xywh(value)
    if not has_area(box):
        raise ValueError(f'the box {value} has no area; write "bbox": null for an absent thing')
    return box


def _locate(folder: Path, name: str) -> Path:
    return Path(os.path.normpath(os.path.join(folder, name.replace("\\", "/"))))


def _sample(row: Any, locate: Callable[[str], Path], line: int) -> Sample:
    if type(row) is not dict:
        raise ValueError('a row must be an object with "image", "text" and "bbox"')
    for key in ("image", "text"):
        if type(row.get(key)) is not str or not row[key].strip():
            raise ValueError(f'"{key}" must be a string that is not empty')
    check_query(row["text"])
    if type(row.get(STRUCK) or False) is not bool:
        raise ValueError(f'"{STRUCK}" must be true or false, with no quotes')
    if every := row.get("bboxes") is not None:
        if type(boxes := row["bboxes"]) is not list:
            raise ValueError('"bboxes" must be a list of boxes, empty where there is none')
        row |= {"bbox": boxes[0] if boxes else None, "also": boxes[1:]}
    if "bbox" not in row:
        raise ValueError('"bbox" is missing; write "bbox": null where the thing is absent')
    box = None if row["bbox"] is None else _box(row["bbox"])
    also = row.get("also") or []
    if type(also) is not list or (also and box is None):
        raise ValueError('"also" must be a list of boxes, beside a "bbox" that is not null')
    dataset, split, kind, category, labelled_by = (
        "" if (value := row.get(tag)) is None else sys.intern(str(value)) for tag in TAGS
    )
    return Sample(
        image=locate(row["image"]),
        text=row["text"],
        box=box,
        spans=_spans(row.get("tokens_positive") or [], len(row["text"])),
        dataset=dataset,
        split=standard_split(split),
        kind=kind,
        others=tuple(map(_box, also)),
        category=category,
        labelled_by=labelled_by,
        line=line,
        every=every,
    )


def _spans(value: Any, length: int) -> tuple[Span, ...]:
    if type(value) is not list or not all(
        type(span) is list
        and list(map(type, span)) == [int, int]
        and 0 <= span[0] < span[1] <= length
        for span in value
    ):
        raise ValueError(
            f'"tokens_positive" must list [start, end) spans within the text\'s {length} '
            f"characters, not {value!r:.80}"
        )
    return tuple((start, end) for start, end in value)
