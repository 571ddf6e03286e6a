"""`yoro compile`: build every engine that the node will want, and print where each is kept."""

import argparse
import logging

from yoro_ros.cli.options import add_model_options, image_size, load_grounder
from yoro_ros.errors import YoroError

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument(
        "--thorough", action="store_true", help="also fetch and build what the thorough look needs"
    )
    parser.add_argument("--masks", action="store_true", help="and what masks and points need")
    parser.add_argument(
        "--size",
        type=image_size,
        nargs="+",
        default=[],
        metavar="WxH",
        help="your cameras' image sizes, beside 640x480; yoro-open's engines serve every size",
    )


def run(args: argparse.Namespace) -> None:
    grounder = load_grounder(args)
    grounder.warm_up(thorough=args.thorough, masks=args.masks)
    for size in args.size:
        grounder.warm_up(size)
    files = grounder.dispatcher.engine_files
    if not files:
        log.info("The %s back end works, and has no engines to keep", grounder.backend)
    for path, stored in files.items():
        if not stored:
            raise YoroError(f"cannot write to {path.parent}; set YORO_CACHE to a writable folder")
        print(path)
