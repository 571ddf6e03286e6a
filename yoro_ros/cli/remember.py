"""`yoro remember`: add a view of an object to a folder of objects, or list or forget them."""

import argparse
from contextlib import closing
from pathlib import Path

from yoro_ros.answer import Box
from yoro_ros.cli import options
from yoro_ros.errors import YoroError
from yoro_ros.grounding.object_store import ObjectStore, name_key
from yoro_ros.grounding.remembered import add_view
from yoro_ros.image.crop import Crop
from yoro_ros.image.images import Pixels, read_image, size_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", nargs="?", metavar="NAME", help="what queries will call it")
    add("image", nargs="?", type=Path, metavar="IMAGE")
    add("--objects", type=Path, required=True, metavar="DIR", help="where objects are kept")
    one = parser.add_mutually_exclusive_group(required=True).add_argument
    one("--box", type=options.corners, metavar="X0,Y0,X1,Y1", help="its corners, in pixels")
    one("--like", metavar="TEXT", help="a query that finds it, in place of a box")
    one("--list", action="store_true", help="print each name and its number of views")
    one("--forget", action="store_true", help="delete every view of NAME")
    add("--negative", action="store_true", help="that is not it: tell the two apart from now on")
    add("--thorough", action="store_true", help="look harder for --like")
    options.add_rotation_option(parser)
    options.add_model_options(parser)


def run(args: argparse.Namespace) -> None:
    if args.list:
        for name, count in sorted(
            ObjectStore(options.existing_objects(args.objects)).counts().items()
        ):
            print(f"{name}: {_views(count)}")
        return
    if args.name is None or (args.image is None) != args.forget:
        raise YoroError("give NAME --forget, or NAME IMAGE with --box or --like")
    if args.forget and args.negative:
        raise YoroError("--forget deletes every view of a name; leave out --negative to do that")
    store = ObjectStore(args.objects)
    if args.forget:
        store.forget(args.name)
        return print(f"{name_key(args.name)}: forgotten")
    rgb = read_image(args.image)
    box = args.box or _find(rgb, args)
    upright = Crop((0, 0, *size_of(rgb)), args.rotation)
    count = add_view(store, args.name, upright.of(rgb), upright.from_image(box), args.negative)
    verdict = "is not at" if args.negative else "is at"
    print(
        f"{name_key(args.name)} {verdict} ({', '.join(f'{v:.0f}' for v in box)}); {_views(count)}"
    )


def _views(count: int) -> str:
    return f"{count} view{'s' * (count != 1)}"


def _find(rgb: Pixels, args: argparse.Namespace) -> Box:
    known = args.objects if args.objects.expanduser().is_dir() else None
    with closing(
        options.load_grounder(argparse.Namespace(**vars(args) | {"objects": known}))
    ) as grounder:
        (answer,) = grounder.ground(
            rgb, [args.like], thorough=args.thorough, rotation=args.rotation
        )
    if not answer.found:
        raise YoroError(
            answer.problem or f"{args.like!r} is not found; try --thorough, or give --box"
        )
    if len(answer.instances) > 1:
        raise YoroError(
            f"{args.like!r} fits {len(answer.instances)} things; say which, or give --box"
        )
    return answer.box
