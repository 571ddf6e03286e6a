"""Make `yoro-open` from its data: label, train and calibrate. The model's card describes the data.

With --towers it makes a model of the same kind on another checkpoint of OWL-ViT or OWLv2.
Run it again after an interruption, and it goes on where it stopped.
"""

import argparse
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from yoro_ros.datasets import Sample, load_samples
from yoro_ros.datasets.coco import read_boxes
from yoro_ros.datasets.manifest import write_manifest
from yoro_ros.image.images import read_size

HOLD_OUT_ONE_IN = 10
SQUASHED = (256, 256)


def yoro(*words: object) -> None:
    print("yoro", *words, file=sys.stderr)
    if status := subprocess.call([sys.executable, "-m", "yoro_ros.cli.main", *map(str, words)]):
        sys.exit(status)


def label(images: Iterable[Path], boxes: Path, manifest: Path, options: str) -> Path:
    if not manifest.exists():
        folder = manifest.with_suffix("")
        folder.mkdir(parents=True, exist_ok=True)
        for image in images:
            if not (link := folder / image.name).exists():
                link.symlink_to(image.resolve())
        yoro("label", folder, manifest, "--boxes", boxes, "--detector-side", 512, *options.split())
    return manifest


def calibration_data(written: list[Sample], boxes: Path, work: Path) -> list[Path]:
    """Queries about the photographs that have their own shape, as a camera's frames do."""
    listed = (written[0].image.with_name(name) for name in read_boxes(boxes)[1])
    sharp = [image for image in listed if read_size(image) != SQUASHED]
    generated = label(sharp, boxes, work / "sharp.jsonl", "--per-image 8 --absent 0.4")
    names = {image.name for image in sharp}
    write_manifest(work / "sharp-written.jsonl", (r for r in written if r.image.name in names))
    return [generated, work / "sharp-written.jsonl"]


def train(recipe: str, data: list[Path], out: Path, keys: list[str], other_task: str) -> None:
    own = [key for key in keys if not key.startswith(f"{other_task}.")]
    files = [word for path in data for word in ("--data", path)]
    yoro("train", recipe, *files, "--out", out, "--resume", "--set", *own)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("written", type=Path, help="a manifest of people's expressions")
    parser.add_argument("boxes", type=Path, help="COCO's boxes for the images in that one folder")
    parser.add_argument("out", type=Path, help="the model folder; the labels go beside it")
    parser.add_argument("--towers", help="a hub repository, REPOSITORY@REVISION, or a local copy")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="of the recipes")
    args = parser.parse_args()
    written, work = load_samples(args.written), args.out.with_name(f"{args.out.name}-data")

    recipe, cache = "yoro-open", work / "features"
    keys = [f"open.boxes={args.boxes}", f"open.cache={cache}", *args.set]
    if args.towers:  # They need an adapter of their own, and an encoder that starts from nothing.
        adapter = work / "adapter"
        distil = [f"distil.towers={args.towers}", f"distil.cache={cache}"]
        distil += [f"distil.hold_out_one_in={HOLD_OUT_ONE_IN}"]
        train("open-distil", [args.written], adapter, distil + keys, other_task="open")
        recipe, keys = "open-towers", [f"open.adapter_from={adapter}", *keys]
    images = dict.fromkeys(row.image for row in written)
    options = "--per-image 60 --confidence 0.2 --seed 2"
    pseudo = label(images, args.boxes, work / "pseudo.jsonl", options)
    train(recipe, [args.written, pseudo], args.out, keys, other_task="distil")
    generated, sharp = calibration_data(written, args.boxes, work)
    fit = ("--boxes", args.boxes, "--hold-out-one-in", HOLD_OUT_ONE_IN, "--parts")
    yoro("calibrate", args.out, generated, sharp, *fit, "looks", "remembered", "map")
    # People's sentences are few, so the checks learn from the squashed photographs too.
    yoro("calibrate", args.out, generated, args.written, *fit, "checks")


if __name__ == "__main__":
    main()
