"""What the readers of published files share: JSON, boxes, and naming the row that is wrong."""

import json
import logging
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from yoro_ros.datasets.sample import Box, Sample
from yoro_ros.errors import YoroError
from yoro_ros.files import read_text
from yoro_ros.language.queries import check_query

Result = TypeVar("Result")
log = logging.getLogger(__name__)

# Most of a published file's bytes, and of no use here.
UNUSED_KEYS = ("tokens", "tokens_negative")
MAX_COORDINATE = 1e6
MAX_MEGABYTES = 2500


def read_json(path: Path) -> Any:
    def slim(record: dict) -> dict:
        for key in UNUSED_KEYS:
            record.pop(key, None)
        if (outline := record.get("segmentation")) and record.get("bbox"):
            record["segmentation"] = outline != [[]]  # Beside a box, only that it has one matters.
        return record

    try:
        return json.loads(read_text(path, MAX_MEGABYTES), object_hook=slim)
    except (ValueError, RecursionError) as error:
        raise YoroError(
            f"{path} is not one JSON document ({error}); "
            "download it again or, if it is a manifest, name it .jsonl"
        ) from None


def each_row(path: Path, name: str, rows: Any, read: Callable[[Any], Result]) -> list[Result]:
    """`read` every row of a list, or every key of a dict. A failure names the file and the row."""
    if not isinstance(rows, list | dict):
        raise YoroError(f"{path}: {name} should be a list, not {type(rows).__name__}")
    results = []
    for index, row in enumerate(rows):
        try:
            results.append(read(row))
        except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
            position = row if isinstance(rows, dict) else index
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise YoroError(f"{path}: {name}[{position}]: {cause}") from None
    return results


def collect(
    path: Path, name: str, rows: Any, read: Callable[[Any], Iterable[Sample]]
) -> list[Sample]:
    """The samples of every row, in order.

    Published files hold a few blank queries and boxes with no area. Their users cannot mend those,
    so they are left out with a warning, while a malformed row is an error.
    """
    samples, blank = [], []
    for index, group in enumerate(each_row(path, name, rows, lambda row: _checked(read(row)))):
        for sample in group:
            if sample.text.strip() and (sample.box is None or has_area(sample.box)):
                samples.append(sample)
            else:
                blank.append(index)
    if blank:
        message = "%s: left out %d with no words or no area, the first at %s[%d]"
        log.warning(message, path, len(blank), name, blank[0])
    return samples


def _checked(samples: Iterable[Sample]) -> list[Sample]:
    samples = list(samples)
    for sample in samples:
        if not isinstance(sample.text, str) or sample.text.strip():
            check_query(sample.text)
    return samples


def has_area(box: Box) -> bool:
    return box[0] < box[2] and box[1] < box[3]


def in_fractions(boxes: Iterable[Box]) -> bool:
    """Whether the boxes are scaled to [0, 1], as YOLO's are. Then x + width stays below two."""
    boxes = list(boxes)
    return all(max(box) < 2 for box in boxes) and any(x % 1 for box in boxes for x in box)


def from_xywh(value: Any) -> Box:
    x, y, width, height = _four_numbers(value, "[x, y, width, height]")
    if width < 0 or height < 0:
        raise ValueError(f"the box {value} has a negative width or height")
    return x, y, x + width, y + height


def to_xywh(box: Box) -> tuple[float, ...]:
    x0, y0, x1, y1 = box
    return tuple(round(float(value), 4) for value in (x0, y0, x1 - x0, y1 - y0))


def from_xyxy(value: Any, *, inclusive: bool = False) -> Box:
    """`inclusive`: (x1, y1) is the box's last pixel, so the box ends one further on."""
    x0, y0, x1, y1 = _four_numbers(value, "[x0, y0, x1, y1]")
    if x1 < x0 or y1 < y0:
        raise ValueError(f"the box {value} should be [x0, y0, x1, y1], but ends before it starts")
    return x0, y0, x1 + inclusive, y1 + inclusive


def _four_numbers(value: Any, layout: str) -> Iterable[float]:
    if not (
        isinstance(value, list | tuple)
        and len(value) == 4
        and all(type(n) in (int, float) and abs(n) <= MAX_COORDINATE for n in value)
    ):
        raise ValueError(f"a box must be four numbers of pixels {layout}, not {value!r:.80}")
    return map(float, value)
