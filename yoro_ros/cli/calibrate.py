"""`yoro calibrate`: fit the weights that make a model's scores probabilities."""

import argparse
import logging
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from yoro_ros.cli.options import add_backend_option, between
from yoro_ros.datasets import load_samples, require_images
from yoro_ros.errors import YoroError
from yoro_ros.model.config import PRESETS

log = logging.getLogger(__name__)
_LOOKS = (*PRESETS, "thorough")
_PARTS = ("looks", "checks", "remembered", "map")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a model folder, whose config is rewritten")
    add("data", type=Path, nargs="+", metavar="DATA", help="manifests, with some absent things")
    add("--boxes", type=Path, help="COCO-format boxes, complete for their categories")
    about = "judge the encoder only on the images that training held out"
    add("--hold-out-one-in", type=between(int, 1, 1000), default=1, metavar="N", help=about)
    about = "what to fit (looks); the others need --boxes"
    add("--parts", nargs="+", type=str.lower, choices=_PARTS, default=["looks"], help=about)
    add("--looks", nargs="+", type=str.lower, choices=_LOOKS, default=_LOOKS, help="which (all)")
    add_backend_option(parser)


def run(args: argparse.Namespace) -> None:
    from yoro_ros.grounding.grounder import Grounder
    from yoro_ros.model.folder import CONFIG_FILE, save_config
    from yoro_ros.training.open.calibration import checks, looks, naming, photographs, remembered

    if not (args.model / CONFIG_FILE).is_file():
        raise YoroError(f"{args.model} is not a model folder; give one that `yoro train` wrote")
    if not args.boxes and set(args.parts) != {"looks"}:
        raise YoroError("only the looks can be fitted without --boxes")
    samples = [sample for path in args.data for sample in load_samples(path)]
    require_images(samples)
    shown = photographs.photographs(samples, args.boxes, args.hold_out_one_in)
    parts: dict[str, Callable] = {
        "looks": partial(looks.fit_looks, looks=args.looks),
        "checks": checks.fit_checks,
        "remembered": remembered.fit_remembered,
        "map": naming.fit_naming,
    }
    with closing(Grounder.load(args.model, args.backend)) as grounder:
        config, weights = grounder.model.config, grounder.sight.weights
        if not grounder.model.stem.parses_queries:
            raise YoroError(f"{args.model} has nothing to calibrate; its training sets its score")
        for part in filter(args.parts.__contains__, _PARTS):  # Each builds on those before it.
            if not (fitted := parts[part](grounder, shown)):
                raise YoroError(f"too few rows for the part {part!r}; give more data, or --boxes")
            weights.own = table = config.calibration | fitted
            config = replace(config, calibration=table, threshold=grounder.threshold)
            save_config(config, args.model)
            log.info("Calibrated %s. The threshold is %g", ", ".join(fitted), grounder.threshold)
