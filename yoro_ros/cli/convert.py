"""`yoro convert`: any supported dataset to a manifest, or to COCO-format boxes."""

import argparse
import logging
from pathlib import Path

from yoro_ros.cli.options import add_overwrite_option
from yoro_ros.datasets import load_samples, missing_images, require_images
from yoro_ros.datasets.coco_export import without_struck_images, write_coco
from yoro_ros.datasets.load import BOX_FILES, FORMATS
from yoro_ros.datasets.manifest import read_manifest, write_manifest
from yoro_ros.errors import YoroError
from yoro_ros.files import atomic_path, check_output

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help=FORMATS)
    parser.add_argument("out", type=Path, metavar="OUT.jsonl", help="the manifest to write")
    parser.add_argument("--coco", action="store_true", help="write COCO-format boxes, to OUT.json")
    parser.add_argument("--split", help="only this split, such as train, val, test or testA")
    parser.add_argument("--images", type=Path, metavar="DIR", help="where the photographs are")
    add_overwrite_option(parser)


def run(args: argparse.Namespace) -> None:
    if args.coco and args.out.suffix.lower() != ".json":
        raise YoroError(f"with --coco, the output's name must end in .json: {args.out}")
    if not args.coco and args.out.suffix.lower() != ".jsonl":
        raise YoroError(f"a manifest's name must end in .jsonl: {args.out}; for boxes, add --coco")
    beside = [] if args.data.suffix.lower() == ".jsonl" else BOX_FILES
    check_output(args.out, args.overwrite, [args.data, *(args.data.parent / n for n in beside)])
    samples = load_samples(args.data, split=args.split, images=args.images)
    if args.coco:
        if samples[0].line:
            struck = read_manifest(args.data, args.images, struck=True)
            samples = without_struck_images(samples, struck)
        require_images(samples)
        with atomic_path(args.out, args.overwrite) as partial:
            count, folder = write_coco(partial, samples)
        return print(f"{count:,} boxes written to {args.out}, for the images in {folder}")
    with atomic_path(args.out, args.overwrite) as partial:
        count = write_manifest(partial, samples)
    print(f"{count:,} rows written to {args.out}")
    if missing := missing_images(samples):
        message = "images not found: %d, such as %s; --images names their folder"
        log.warning(message, len(missing), missing[0])
