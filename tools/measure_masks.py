"""Score SAM's masks and the stream's colour masks against outlines, from their true boxes.

    python tools/measure_masks.py instances.json

The file is in COCO's format, with polygons. Each file_name is relative to it.
"""

import argparse
import json
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from yoro_ros import Grounder
from yoro_ros.datasets.parsing import from_xywh
from yoro_ros.geometry.quick_masks import quick_mask
from yoro_ros.image.images import read_image


def filled(polygons: list[list[float]], shape: tuple[int, ...]) -> np.ndarray:
    corners = [(np.reshape(one, (-1, 2)) * 16 - 8).round().astype(np.int32) for one in polygons]
    return np.asarray(cv2.fillPoly(np.zeros(shape[:2], np.uint8), corners, 1, shift=4) > 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instances", type=Path)
    parser.add_argument("--backend", default="auto")
    args = parser.parse_args()
    coco, grounder = json.loads(args.instances.read_bytes()), Grounder.load(backend=args.backend)
    grounder.warm_up(masks=True)
    ious, times = defaultdict(list), defaultdict(list)
    for image in coco["images"]:
        own = [one for one in coco["annotations"] if one["image_id"] == image["id"]]
        if not (outlined := [one for one in own if one.get("segmentation")]):
            continue
        rgb = read_image(args.instances.parent / image["file_name"])
        for index, one in enumerate(outlined):
            box, truth = from_xywh(one["bbox"]), filled(one["segmentation"], rgb.shape)
            started = time.perf_counter()
            (full,) = grounder.outline(rgb, [box])
            between = time.perf_counter()
            quick = quick_mask(rgb, box, None)
            times["SAM, further box" if index else "SAM, first box"].append(between - started)
            times["colour"].append(time.perf_counter() - between)
            for name, mask in (("SAM", full), ("colour", quick)):
                ious[name].append((mask & truth).sum() / (mask | truth).sum())
    for name, values in ious.items():
        print(f"{name}: mean IoU {np.mean(values):.3f} on {len(values)} objects")
    for name, seconds in times.items():
        print(f"{name}: median {1000 * np.median(seconds):.0f} ms")


if __name__ == "__main__":
    main()
