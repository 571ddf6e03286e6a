"""`yoro calibrate`: make the score of every preset, and of the thorough look, a probability."""

import argparse
import logging
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from yoro_ros.cli.options import add_backend_option
from yoro_ros.datasets import load_samples, require_images
from yoro_ros.errors import YoroError
from yoro_ros.model.config import PRESETS

log = logging.getLogger(__name__)
_LOOKS = (*PRESETS, "thorough")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a model folder, whose config is rewritten")
    add(
        "data",
        type=Path,
        nargs="+",
        metavar="DATA",
        help="manifests of queries, some for absent things",
    )
    add("--boxes", type=Path, help="COCO-format boxes, complete for their categories")
    add(
        "--hold-out-one-in",
        type=int,
        default=1,
        metavar="N",
        help="use only the images that training held out",
    )
    add(
        "--looks",
        nargs="+",
        type=str.lower,
        choices=_LOOKS,
        default=_LOOKS,
        help="which to fit (all)",
    )
    add_backend_option(parser)


def run(args: argparse.Namespace) -> None:
    from yoro_ros.grounding.grounder import Grounder
    from yoro_ros.model.folder import CONFIG_FILE, save_config
    from yoro_ros.training.open.presets import calibrate, calibration_rows, share_threshold, trials

    if not (args.model / CONFIG_FILE).is_file():
        raise YoroError(f"{args.model} is not a model folder; give one that `yoro train` wrote")
    if args.hold_out_one_in < 1:
        raise YoroError("--hold-out-one-in must be 1 or more; give the recipe's number")
    samples = [sample for path in args.data for sample in load_samples(path)]
    require_images(samples)
    samples = calibration_rows(samples, args.boxes, args.hold_out_one_in)
    with closing(Grounder.load(args.model, args.backend)) as grounder:
        config = grounder.model.config
        if not grounder.model.stem.parses_queries:
            raise YoroError(
                f"{args.model} has no presets to calibrate; its training sets its score"
            )
        seen = [one for look in args.looks for one in trials(grounder, samples, look)]
    if not (fitted := calibrate(seen)):
        raise YoroError("too few rows to calibrate on; give more data, or --boxes")
    threshold = share_threshold(seen, fitted, config.threshold)
    config = replace(config, calibration=config.calibration | fitted, threshold=threshold)
    save_config(config, args.model)
    log.info("Calibrated %s. The threshold is %g", ", ".join(fitted), threshold)
