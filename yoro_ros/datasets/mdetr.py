"""MDETR's pre-training and fine-tuning JSON: COCO's format, with one "image" for each caption."""

import logging
import sys
from collections import defaultdict
from pathlib import Path

from yoro_ros.datasets.images import ImageFinder, Source
from yoro_ros.datasets.parsing import collect, each_row, from_xywh, has_area
from yoro_ros.datasets.sample import Box, Sample, Span
from yoro_ros.datasets.splits import split_in_name
from yoro_ros.geometry.boxes import clip

log = logging.getLogger(__name__)


def read_mdetr(path: Path, document: dict, find: ImageFinder) -> list[Sample]:
    """The captions that have one box, after MDETR's own filters, or are marked as absent."""
    targets: dict[int, list[tuple[Box, list[Span]]]] = defaultdict(list)
    absent = set()
    split = split_in_name(path)

    def index(annotation: dict) -> None:
        if annotation.get("empty"):  # gRefCOCO's export
            absent.add(annotation["image_id"])
        elif not annotation.get("iscrowd"):
            spans = [(int(start), int(end)) for start, end in annotation.get("tokens_positive", [])]
            targets[annotation["image_id"]].append((from_xywh(annotation["bbox"]), spans))

    def read(entry: dict) -> list[Sample]:
        text, dataset = entry["caption"], sys.intern(entry.get("dataset_name", ""))
        image = find(_source(entry), entry["file_name"])
        if entry["id"] in absent or entry.get("empty"):
            return [Sample(image, text, None, dataset=dataset, split=split)]
        size = float(entry["width"]), float(entry["height"])  # strings in the Flickr files
        clipped = [(clip(box, *size), spans) for box, spans in targets.get(entry["id"], [])]
        visible = [target for target in clipped if has_area(target[0])]
        if len(visible) != 1:
            return []
        box, spans = visible[0]
        return [Sample(image, text, box, _within(spans, text), dataset, split)]

    each_row(path, "annotations", document["annotations"], index)
    samples = collect(path, "images", document["images"], read)
    if left_out := len(document["images"]) - len(samples):
        log.info("%s: left out %d captions that do not have exactly one box", path, left_out)
    return samples


def _source(entry: dict) -> Source:
    if entry.get("dataset_name") == "flickr":
        return "flickr"
    from_gqa = entry.get("data_source") == "vg" or entry.get("dataset_name") == "gqa"
    return "gqa" if from_gqa else "coco"


def _within(spans: list[Span], text: str) -> tuple[Span, ...]:
    """A parser made the spans, and some reach past their caption."""
    clipped = ((max(start, 0), min(end, len(text))) for start, end in spans)
    return tuple((start, end) for start, end in clipped if start < end)
