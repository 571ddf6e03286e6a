"""`yoro map BAG OUT`: build an object map from a recording with depth and tf."""

import argparse
import logging
import re
from contextlib import closing
from pathlib import Path

from tqdm import tqdm

from yoro_ros.cli import options
from yoro_ros.errors import YoroError
from yoro_ros.files import atomic_path, move_to_free_name
from yoro_ros.map.object_map import ObjectMap
from yoro_ros.map.store import is_map, replace_map
from yoro_ros.sources import is_bag
from yoro_ros.sources.rig import Rig

log = logging.getLogger(__name__)
_OF_A_BAG = re.compile(r"\.(bag|mcap|db3)(\.zstd|-wal|-shm)?$|^metadata\.yaml$", re.IGNORECASE)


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
    add("--tf-topic", default="", metavar="TOPIC", help="its robot's tf, such as /robot1/tf")
    add("--target-frame", default="", metavar="FRAME", help="the world (map, or else tf's root)")
    add("--optical-frame", default="", metavar="FRAME", help="if the image's is not optical")
    add("--rectified", action="store_true", help="use camera_info's P, not K and D")
    add("--assume-registered-depth", action="store_true", help="whatever depth's frame_id says")
    add("--depth-tolerance", type=options.between(float, 0, 10), default=Rig.depth_tolerance,
        metavar="SECONDS", help="between depth's stamp and the colour's (%(default)s)")  # fmt: skip
    add("--off-centre", action="store_true", help="the principal point is far from the middle")
    options.add_rotation_option(parser)


def run(args: argparse.Namespace) -> None:
    from yoro_ros.sources.bags import opened_bag  # Its library is an extra.
    from yoro_ros.sources.tour import Tour

    if not (args.bag.exists() and is_bag(args.bag)):
        raise YoroError(f"{args.bag} is no ROS bag; a map needs one with depth and tf")
    if args.out.exists() and not is_map(args.out) and _OF_A_BAG.search(args.out.name):
        raise YoroError(f"{args.out} is part of a recording; choose another name for the output")
    options.check_free(args, args.out, None if is_map(args.out) else args.bag)
    with opened_bag(args.bag) as bag, atomic_path(args.out, args.overwrite, replace_map) as partial:
        tour = Tour(bag, args)
        with (
            options.signals_as_ctrl_c(),
            closing(options.load_grounder(args)) as grounder,
            ObjectMap(grounder, partial, frame=tour.frame) as objects,
        ):
            try:
                for view in filter(None, tqdm(tour, total=tour.total, unit="frame", mininterval=1)):
                    objects.add_view(*view)
                views, things = objects.about.views, objects.inventory()
            except BaseException:
                objects.close()
                if views := objects.about.views:  # Never in place of an earlier, whole map.
                    kept = move_to_free_name(partial, args.out, "unfinished", replace_map)
                    log.warning("Stopped early. The views so far (%d) are kept in %s", views, kept)
                raise
        causes = [f"{count:,} skipped, as {why}" for why, count in tour.skipped.most_common(3)]
        if not views:
            raise YoroError(f"no frame of {args.bag} can be mapped: {'; '.join(causes)}")
        for cause in causes:
            log.warning("%s", cause)
    named = sum(one.status != "gone" for one in things)
    print(f"{args.out}: {named:,} named objects from {views:,} views, in the frame {tour.frame}")
