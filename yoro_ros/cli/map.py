"""`yoro map BAG OUT`: build an object map from a recording with depth and tf."""

import argparse
import logging
from contextlib import closing
from dataclasses import fields
from pathlib import Path

from tqdm import tqdm

from yoro_ros.cli import options
from yoro_ros.errors import YoroError
from yoro_ros.files import atomic_path, check_output
from yoro_ros.map.object_map import ObjectMap
from yoro_ros.sources import is_bag

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "bag", type=Path, metavar="BAG", help="with colour, depth, camera_info and tf"
    )
    parser.add_argument("out", type=Path, metavar="OUT", help="the map's file, such as map.db")
    options.add_overwrite_option(parser)
    options.add_model_options(parser, preset=False)
    add = parser.add_argument_group("the camera, where the bag leaves it in doubt").add_argument
    add("--topic", default="", help="the colour images")
    add("--depth-topic", default="", metavar="TOPIC", help="depth that is registered to them")
    add("--camera-info-topic", default="", metavar="TOPIC", help="their calibration")
    add("--target-frame", default="", metavar="FRAME", help="the world (map, or else tf's root)")
    add("--optical-frame", default="", metavar="FRAME", help="if the image's is not optical")
    add("--rectified", action="store_true", help="use camera_info's P, not K and D")
    add("--assume-registered-depth", action="store_true", help="whatever depth's frame_id says")
    add("--off-centre", action="store_true", help="the principal point is far from the middle")
    options.add_rotation_option(parser)


def run(args: argparse.Namespace) -> None:
    from yoro_ros.sources.bags import opened_bag  # Its library is an extra.
    from yoro_ros.sources.tour import Rig, Tour

    if not (args.bag.exists() and is_bag(args.bag)):
        raise YoroError(f"{args.bag} is no ROS bag; a map needs one with depth and tf")
    check_output(args.out, args.overwrite, [args.bag])
    rig = Rig(**{one.name: getattr(args, one.name) for one in fields(Rig)})
    with opened_bag(args.bag) as parts, atomic_path(args.out) as partial:
        tour = Tour([*parts.values()], args.bag, rig)
        with (
            closing(options.load_grounder(args)) as grounder,
            ObjectMap(grounder, partial, frame=tour.frame) as objects,
        ):
            for view in filter(None, tqdm(tour, total=tour.total, unit="frame", mininterval=1)):
                objects.add_view(*view)
            views, things = objects.about.views, objects.inventory()
        causes = [f"{count:,} skipped, as {why}" for why, count in tour.skipped.most_common(3)]
        if not views:
            raise YoroError(f"no frame of {args.bag} can be mapped: {'; '.join(causes)}")
        for cause in causes:
            log.warning("%s", cause)
    named = sum(one.status != "gone" for one in things)
    print(f"{args.out}: {named:,} named objects from {views:,} views, in the frame {tour.frame}")
