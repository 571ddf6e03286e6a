"""`yoro inventory [SOURCE]`: what is in a running node's map, a map file, or pictures."""

import argparse
import json
from contextlib import closing
from itertools import islice
from pathlib import Path

from yoro_ros.cli import findings, options
from yoro_ros.cli.answers import Record, check, printable, thing_line, thing_record
from yoro_ros.errors import YoroError
from yoro_ros.map.store import is_map
from yoro_ros.options import Options
from yoro_ros.sources import Window, is_one_image, open_source
from yoro_ros.sources.frames import readable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    about = "a map file, an image, a folder, a video or a bag; without one, the node's map"
    add("source", nargs="?", type=Path, metavar="SOURCE", help=about)
    add("--names", type=_listed, default=[], metavar="A,B", help="further names to know things by")
    add("--threshold", type=float, help="the least score that is listed (the model's own)")
    add("--json", action="store_true", help="print JSON; for several frames, a line each")
    findings.add_options(parser, preset=True)
    options.add_rotation_option(parser)
    options.add_frame_options(parser, every=1.0)


def run(args: argparse.Namespace) -> None:
    Options(args.threshold).check(0)
    if args.source and args.map:
        raise YoroError("give SOURCE or --map, and not both")
    if args.source and not is_map(args.source):
        return _of_pictures(args)
    args.map = args.map or args.source
    with findings.opened(args) as source:
        reply = source.inventory(args.names, threshold=args.threshold)
    if args.json:
        print(json.dumps(reply))
    elif not reply["reason"]:
        _print(f"in {reply['frame_id']}", reply["instances"])
    check(reply)


def _of_pictures(args: argparse.Namespace) -> None:
    source = open_source(args.source, Window(args.every, args.start, args.end), args.topic)
    frames = readable(islice(source.frames, args.max_frames))
    with closing(options.load_grounder(args)) as grounder:
        for frame, rgb in frames:
            found = [
                *map(thing_record, grounder.inventory(rgb, args.names, rotation=args.rotation))
            ]
            about = {} if is_one_image(args.source) else {"frame": frame.name, "time": frame.time}
            if args.json:
                print(json.dumps({**about, "instances": found}), flush=True)
            else:
                _print(f"in {printable(frame.name)}", found)


def _print(place: str, things: list[Record]) -> None:
    heading = f"{len(things):,} object{'s' * (len(things) != 1)} {place}"
    print("\n".join([heading, *(f"  {thing_line(one)}" for one in things)]), flush=True)


def _listed(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
