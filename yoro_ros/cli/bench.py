"""`yoro bench`: time the models stage by stage, beside their peers."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from yoro_ros.cli.options import add_overwrite_option, between, image_size
from yoro_ros.engines.backends import BACKENDS
from yoro_ros.errors import YoroError
from yoro_ros.files import atomic_path, check_output
from yoro_ros.model.config import PRESETS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Every model runs on every back end. The first of those then runs with each further "
        "preset, size and number of queries."
    )

    def several(flag: str, default: str, about: str, kind: Any = str.lower, **more: Any) -> None:
        values = [kind(word) for word in default.split()]
        about = f"{about} ({default})"
        parser.add_argument(flag, nargs="+", type=kind, default=values, help=about, **more)

    several("--model", "yoro-open yoro-base", "folders, or names", str)
    several("--backend", "auto eager", "back ends", choices=["auto", *BACKENDS])
    several("--preset", "balanced fast accurate full", "presets", choices=PRESETS)
    several("--size", "640x480 1920x1080", "frame sizes", image_size, metavar="WxH")
    several("--queries", "1 8", "numbers of queries", between(int, 1, 256), metavar="N")
    add = parser.add_argument
    add("--images", nargs="+", type=Path, default=[], help="photographs, or folders of them")
    add(
        "--rounds",
        type=between(int, 1, 1000),
        default=20,
        help="turns for each contender (%(default)s)",
    )
    add("--no-peers", action="store_true", help="leave out OWL-ViT, yoro-base and pseudo-q")
    add("--seeded", action="store_true", help="random weights of the real shapes: no download")
    add("--node", action="store_true", help="time the real node over DDS too, behind a camera")
    about = "play these to the node too; each has its query and boxes in a .json beside it"
    add("--footage", nargs="+", type=Path, default=[], metavar="VIDEO", help=about)
    add("--data", nargs="+", type=Path, help="score each model with real weights on these")
    add("--plot", type=Path, metavar="OUT.svg", help="draw accuracy against speed; needs --data")
    add_overwrite_option(parser)
    add("--json", action="store_true", help="print JSON, not tables")


def run(args: argparse.Namespace) -> None:
    if args.plot and (not args.data or args.plot.suffix.lower() != ".svg"):
        raise YoroError("--plot takes an .svg file, and needs --data for the accuracies")
    if args.plot:
        check_output(args.plot, args.overwrite)

    from yoro_ros.bench.cases import plan
    from yoro_ros.bench.footage import recorded
    from yoro_ros.bench.frames import load_pictures
    from yoro_ros.bench.report import as_text
    from yoro_ros.bench.run import run_benchmark

    if args.plot:  # Its library is an extra, and should be missed before the run.
        from yoro_ros.bench.plot import as_svg

    choices = (args.model, args.backend, args.preset, args.size, args.queries)
    cases = plan(*choices, peers=not args.no_peers, seeded=args.seeded)
    scores = {}
    if args.data:
        from yoro_ros.bench.accuracy import scorer

        scores = {str(data): scorer(data) for data in args.data}
    pictures = load_pictures(args.images)
    footage, node = [*map(recorded, args.footage)], args.node or bool(args.footage)
    report = run_benchmark(cases, pictures, args.rounds, node=node, footage=footage, scores=scores)
    print(json.dumps(asdict(report), indent=2) if args.json else as_text(report), flush=True)
    if args.plot:
        with atomic_path(args.plot, args.overwrite) as path:
            path.write_text(as_svg(report), encoding="utf-8")
