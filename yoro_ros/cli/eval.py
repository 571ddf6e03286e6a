"""`yoro eval`: a model's accuracy, absence and calibration on a dataset."""

import argparse
import json
import logging
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from yoro_ros.cli import options
from yoro_ros.datasets import Sample, load_samples, require_images
from yoro_ros.datasets.images import require_boxes_in_view
from yoro_ros.datasets.load import FORMATS
from yoro_ros.datasets.manifest import TAGS, read_column
from yoro_ros.errors import YoroError
from yoro_ros.files import atomic_path

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help=FORMATS)
    add("--split", help="score only this split, such as val or testA")
    add("--images", type=Path, metavar="FOLDER", help="the images, if not beside the annotations")
    options.add_model_options(parser)
    options.add_objects_option(parser)
    add("--threshold", type=float, help="the least score that counts as found (the model's own)")
    add("--thorough", action="store_true", help="take the thorough look at each image")
    add("--by", metavar="KEY", help="also report for each value of this key of the rows")
    add("--reference-iou", action="store_true", help="the inexact IoU of the paper's tables")
    add("--sheet", type=Path, metavar="OUT.png", help="draw the worst misses")
    options.add_overwrite_option(parser)
    add("--json", action="store_true", help="print the report as JSON")


def run(args: argparse.Namespace) -> None:
    from yoro_ros.training.evaluation.metrics import summarise, summarise_by
    from yoro_ros.training.evaluation.report import format_report, worst_misses, write_misses
    from yoro_ros.training.evaluation.scoring import answer_all

    samples = load_samples(args.data, split=args.split, images=args.images)
    require_images(samples)
    require_boxes_in_view(args.data, samples)
    label = _labels(args.data, args.by, samples)
    if args.sheet:
        if args.sheet.suffix.lower() not in (".png", ".jpg", ".jpeg"):
            raise YoroError(f"the sheet must be a file ending in .png or .jpg, not {args.sheet}")
        options.check_free(args, args.sheet, *{sample.image for sample in samples})
    if len(splits := {sample.split for sample in samples}) > 1 and "train" in splits:
        log.warning("%s holds training rows too; choose others with --split", args.data)

    with closing(options.load_grounder(args)) as grounder:
        results = answer_all(grounder, samples, args.reference_iou, args.thorough)
    report = summarise(results, grounder.threshold) | {
        "model": args.model,
        "backend": grounder.backend,
        "preset": grounder.preset,
        "thorough": args.thorough,
        "reference_iou": args.reference_iou,
    }
    if args.by:
        report["by"] = summarise_by(results, lambda row: label(row.sample), grounder.threshold)
    print(json.dumps(report, indent=2) if args.json else format_report(report))
    if args.sheet:
        misses = worst_misses(results, grounder.threshold)
        with atomic_path(args.sheet, args.overwrite) as partial:
            write_misses(partial, misses)
        log.info("Drew %d misses in %s", len(misses), args.sheet)


def _labels(data: Path, key: str | None, samples: list[Sample]) -> Callable[[Sample], str]:
    column = read_column(data, key) if key and key not in TAGS and samples[0].line else {}

    def label(sample: Sample) -> str:
        return getattr(sample, key) if key in TAGS else column.get(sample.line, "")

    if key and not any(map(label, samples)):
        raise YoroError(f"no row of {data} has the key {key!r}; give --by one that it has")
    return label
