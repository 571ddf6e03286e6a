"""`yoro label`: pseudo-queries for a folder of images, a video or a ROS bag."""

import argparse
import json
import logging
from collections import Counter
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any

from yoro_ros.cli import options
from yoro_ros.cli.options import between
from yoro_ros.datasets import Sample, load_samples
from yoro_ros.datasets.coco import Annotated, coco_id, place_boxes, read_boxes, read_ids
from yoro_ros.datasets.manifest import read_manifest
from yoro_ros.datasets.sample import EXAMPLE
from yoro_ros.errors import YoroError
from yoro_ros.files import atomic_path, check_output
from yoro_ros.grounding.object_store import ObjectStore
from yoro_ros.image.contact_sheet import ALSO_RIGHT, RIGHT, SHEET_SUFFIX, Tile, write_contact_sheet
from yoro_ros.labelling.journal import Journal
from yoro_ros.labelling.queries import Options
from yoro_ros.labelling.statistics import describe, format_description
from yoro_ros.labelling.vocabulary import Vocabulary, read_nouns
from yoro_ros.labelling.writer import RowWriter
from yoro_ros.sources import Source, Window, is_recording, open_source

if TYPE_CHECKING:
    from yoro_ros.labelling.examples import Carrier

log = logging.getLogger(__name__)
_SHEET_TILES = 48


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, help="a folder of images, a video or a bag; with --stats, a dataset")
    add("out", type=Path, nargs="?", metavar="OUT.jsonl", help="the manifest to write")
    options.add_overwrite_option(parser)
    add("--stats", action="store_true", help="report the spatial words and kinds of the queries")
    add("--json", action="store_true", help="print that report as JSON")

    add = parser.add_argument_group("what to label").add_argument
    nouns: dict[str, Any] = {"action": "append", "default": [], "metavar": "A,B|FILE.txt"}
    add("--nouns", **nouns, help="your own nouns, in place of the built-in list")
    add("--without-nouns", **nouns, help="never write these nouns or their synonyms")
    add(
        "--boxes",
        type=Path,
        metavar="COCO.json",
        help="your boxes: all of a folder's, or a clip's first few",
    )
    add("--per-image", type=between(int, 1, 1000), default=Options.per_image, metavar="N",
        help="queries an image, at most (%(default)s)")  # fmt: skip
    add("--absent", type=between(float, 0, 1), default=Options.absent_share, metavar="SHARE",
        help="the share of queries for things that are not there (%(default)s)")  # fmt: skip
    add("--confidence", type=between(float, 0.01, 1), default=Options.confidence, metavar="SCORE",
        help="the detector's score from which a thing is labelled (%(default)s)")  # fmt: skip
    add("--detector-side", type=int, choices=range(256, 769, 32), default=768, metavar="PIXELS",
        help="a smaller multiple of 32 is faster, and finds less (%(default)s)")  # fmt: skip
    add("--seed", type=int, default=0, help="another seed gives other queries (%(default)s)")

    options.add_objects_option(parser)

    add = options.add_frame_options(parser, every=0.5)
    add("--min-change", type=between(float, 0, 1), metavar="SHARE",
        help="skip frames that changed less; 0 keeps all (0.01, or 0 with --boxes)")  # fmt: skip
    add("--exclude", type=Path, metavar="IDS.json", help="a list of COCO image ids to leave out")


def run(args: argparse.Namespace) -> None:
    if args.out is None and not args.stats:
        raise YoroError("name the manifest to write: yoro label SOURCE OUT.jsonl")
    samples = _label(args) if args.out else load_samples(args.source)
    if args.stats or args.json:
        report = describe(samples)
        print(json.dumps(report, indent=2) if args.json else format_description(report))


def _label(args: argparse.Namespace) -> list[Sample]:
    from yoro_ros.labelling.detector import Detector  # Not before: --help needs no torch.
    from yoro_ros.labelling.run import Labelling

    if args.out.suffix.lower() != ".jsonl":
        raise YoroError(f"the manifest must be a file ending in .jsonl, not {args.out}")
    inputs = [*filter(None, (args.source, args.boxes, args.exclude))]
    for output in (args.out, args.out.with_suffix(SHEET_SUFFIX)):
        check_output(output, args.overwrite, [*filter(Path.is_file, inputs)])
    categories, annotations = read_boxes(args.boxes) if args.boxes else ([], {})
    own, without = read_nouns(args.nouns), read_nouns(args.without_nouns)
    from_examples = bool(args.objects or (args.boxes and is_recording(args.source)))
    source, annotations = _open_source(args, annotations)
    carrier = _carrier(args, annotations) if from_examples else None
    examples = tuple(carrier.grounder.objects.counts()) if carrier else ()
    vocabulary = Vocabulary(own, () if examples else categories, without, examples)

    settings = vars(args) | {"source": args.source.resolve(), "nouns": [own, without]}
    for name in ("out", "overwrite", "stats", "json"):
        del settings[name]
    if settings.pop("objects"):
        settings["views"] = [view.id for view in ObjectStore(args.objects).views()]
    labelling = Labelling(
        source,
        args.out,
        RowWriter(
            vocabulary, Options(args.per_image, args.absent, args.confidence), args.seed, examples
        ),
        Journal(args.out, settings, args.overwrite),
        min_change=(0 if args.boxes and not carrier else 0.01)
        if args.min_change is None
        else args.min_change,
        max_frames=args.max_frames,
        annotations=annotations,
        carrier=carrier,
    )
    labelling.run(Detector(vocabulary, args.detector_side))

    samples = read_manifest(args.out)
    if carrier:
        found = Counter(one.text for one in samples if one.kind == EXAMPLE and one.box)
        counts = ", ".join(f"{name} in {found[name]}" for name in examples)
        log.info("Frames with an object: %s; %d doubtful ones left out", counts, carrier.doubtful)
    if labelling.unreadable:
        log.warning("Skipped %d unreadable: %s", len(labelling.unreadable), labelling.unreadable[0])
    log.info(
        "Wrote %d queries on %d frames (%d near-duplicates skipped) to %s; check them in %s",
        *(len(samples), len(labelling.journal.done), labelling.duplicates, args.out),
        _write_sheet(args.out, samples, args.overwrite),
    )
    return samples


def _carrier(args: argparse.Namespace, annotations: dict[str, Annotated]) -> "Carrier":
    from yoro_ros.grounding.grounder import Grounder
    from yoro_ros.labelling import examples

    store = ObjectStore(options.existing_objects(args.objects))
    given = examples.by_frame(annotations) if is_recording(args.source) else annotations
    if not (store.counts() or any(one.boxes for one in given.values())):
        raise YoroError("there is no example to start from; give a box, or run `yoro remember`")
    grounder = Grounder.load()
    examples.show_all(grounder, store)
    if given:
        examples.show_frames(grounder, open_source(args.source, Window(every=0), args.topic), given)
    return examples.Carrier(grounder, given)


def _open_source(
    args: argparse.Namespace, listed: dict[str, Annotated]
) -> tuple[Source, dict[str, Annotated]]:
    """The frames to label and, for pictures, the listed boxes under those frames' names."""
    path = args.source
    source = open_source(path, Window(args.every, args.start, args.end), args.topic)
    if is_recording(path) and args.exclude:
        raise YoroError("--exclude is for a folder of images, not a recording")
    if is_recording(path) or not (args.boxes or args.exclude):
        return source, listed
    frames = list(source.frames)
    names = {frame.path: frame.name for frame in frames if frame.path}
    annotations = {names[file]: own for file, own in place_boxes(listed, names).items()}
    if args.boxes and not annotations:
        raise YoroError(f"no file_name in {args.boxes} is in {path}; give the images' folder")
    if missing := len(listed) - len(annotations):
        log.warning("%d images of %s are not in %s", missing, args.boxes, path)
    if args.boxes and not args.objects:
        frames = [frame for frame in frames if frame.name in annotations]
    excluded = read_ids(args.exclude) if args.exclude else set()
    frames = [frame for frame in frames if coco_id(Path(frame.name)) not in excluded]
    return Source(frames, len(frames)), annotations


def _write_sheet(manifest: Path, samples: list[Sample], overwrite: bool) -> Path:
    chosen = Random(0).sample(range(len(samples)), min(_SHEET_TILES, len(samples)))
    tiles = []
    for sample in (samples[index] for index in sorted(chosen)):
        boxes = [(box, ALSO_RIGHT) for box in sample.others]
        boxes += [(sample.box, RIGHT)] if sample.box else []
        tiles.append(Tile(sample.image, f"#{sample.line} {sample.text} [{sample.kind}]", boxes))
    with atomic_path(path := manifest.with_suffix(SHEET_SUFFIX), overwrite) as partial:
        write_contact_sheet(partial, tiles)
    return path
