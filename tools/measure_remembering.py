"""Remember each category of a COCO-format file from a few views, and seek it in the other images.

    python tools/measure_remembering.py instances.json CATEGORY... [--views 1] [--thorough]

Only images of a category's `scene` count for it. The views are spread over those that show it.
"""

import argparse
from pathlib import Path

import numpy as np

from yoro_ros import Grounder
from yoro_ros.datasets.coco import read_boxes
from yoro_ros.datasets.parsing import read_json
from yoro_ros.geometry.boxes import CORRECT_IOU, area, iou
from yoro_ros.image.images import read_image

VIEWS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instances", type=Path)
    parser.add_argument("categories", nargs="+")
    parser.add_argument("--views", type=int, default=VIEWS, choices=range(1, VIEWS + 1))
    parser.add_argument("--thorough", action="store_true")
    args = parser.parse_args()
    folder, boxes = args.instances.parent, read_boxes(args.instances)[1]
    scene = {one["file_name"]: one.get("scene") for one in read_json(args.instances)["images"]}
    grounder, sought = Grounder.load(), {file: dict[str, list]() for file in boxes}

    for number, category in enumerate(args.categories):
        own = {
            file: [b for name, b in one.boxes if name == category] for file, one in boxes.items()
        }
        showing = [file for file in own if own[file]]
        views = [showing[len(showing) * n // VIEWS] for n in range(VIEWS)]
        for file in views[: args.views]:
            largest = own[file][int(area(own[file]).argmax())]
            grounder.remember(f"item{number}", read_image(folder / file), largest)
        for file in own.keys() - views:
            if scene[file] in map(scene.get, showing):
                sought[file][f"item{number}"] = own[file]

    right, refused = [], []
    for file, truths in (pair for pair in sought.items() if pair[1]):
        for answer in grounder.ground(read_image(folder / file), [*truths], thorough=args.thorough):
            if truth := truths[answer.query]:
                right.append(answer.found and iou(answer.box, truth).max() >= CORRECT_IOU)
            else:
                refused.append(not answer.found)
    print(f"right and found: {np.mean(right):.1%} of {len(right)}")
    print(f"absent and refused: {np.mean(refused):.1%} of {len(refused)}")


if __name__ == "__main__":
    main()
