"""Make a clip with exact boxes of a thing that has no name, to measure what teaching gains.

    python tools/make_teaching_clip.py PHOTOGRAPHS/ OUT/

A badge from NASA's portrait of an astronaut drifts over photographs, beside two other cut-outs,
and is absent from a third of the frames. OUT gets clip.avi, three boxes on it in few.json, and
test.jsonl, whose frames have other photographs.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from skimage import data

from yoro_ros.answer import Box
from yoro_ros.datasets import Sample
from yoro_ros.datasets.manifest import write_manifest
from yoro_ros.datasets.parsing import to_xywh
from yoro_ros.image.images import USUAL_SIZE, Pixels, read_image, read_size
from yoro_ros.sources.pictures import list_images

NAME, FRAMES_A_PHOTOGRAPH, TAUGHT, TESTED = "zorb", 3, 20, 30


def frames(photographs: list[Path], seed: int) -> Iterator[tuple[Pixels, Box | None]]:
    draw = np.random.default_rng(seed)
    cut_outs = [data.chelsea()[75:155, 130:210], data.coffee()[240:330, 320:410]]
    cut_outs.append(data.astronaut()[346:426, 131:211])
    for photograph in photographs:
        room = cv2.resize(read_image(photograph), (700, 525))
        places = np.column_stack([draw.permutation([120, 320, 520]), draw.uniform(100, 380, 3)])
        for step in range(FRAMES_A_PHOTOGRAPH):
            rgb, box = room[15 * step : 15 * step + 480, 20 * step : 20 * step + 640].copy(), None
            is_there = draw.random() > 1 / 3
            for cut_out, place in zip(cut_outs[: 2 + is_there], places, strict=False):
                box = paste(rgb, cut_out, place + draw.normal(0, 12, 2), draw)
            yield (rgb * draw.uniform(0.7, 1)).astype(np.uint8), box if is_there else None


def paste(rgb: Pixels, cut_out: Pixels, centre: np.ndarray, draw: np.random.Generator) -> Box:
    radius, half = draw.uniform(28, 60), len(cut_out) / 2
    matrix = cv2.getRotationMatrix2D((half, half), draw.uniform(-60, 60), radius / half)
    matrix[:, 2] += centre - half
    disc = cv2.circle(np.zeros(rgb.shape[:2], np.uint8), centre.astype(int), int(radius), 1, -1) > 0
    rgb[disc] = cv2.warpAffine(cut_out, matrix, USUAL_SIZE, borderMode=cv2.BORDER_REPLICATE)[disc]
    return tuple(np.r_[centre - radius, centre + radius].tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    wide = [one for one in list_images(args.photographs) if np.divide(*read_size(one)) > 1.2]
    args.out.mkdir(parents=True, exist_ok=True)

    video = cv2.VideoWriter(
        str(args.out / "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 2, USUAL_SIZE
    )
    boxes: dict[int, tuple[float, ...]] = {}
    for number, (rgb, box) in enumerate(frames(wide[:TAUGHT], seed=0)):
        video.write(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
        boxes |= {number: to_xywh(box)} if box else {}
    video.release()
    shown = [*boxes][:: len(boxes) // 3 + 1]
    coco = {
        "categories": [{"id": 1, "name": NAME}],
        "images": [{"id": number, "file_name": f"frame_{number:06}.png"} for number in shown],
        "annotations": [{"image_id": n, "category_id": 1, "bbox": boxes[n]} for n in shown],
    }
    (args.out / "few.json").write_text(json.dumps(coco))

    rows = []
    for number, (rgb, box) in enumerate(frames(wide[TAUGHT : TAUGHT + TESTED], seed=1)):
        Image.fromarray(rgb).save(path := args.out / f"test-{number:03}.jpg", quality=92)
        rows.append(Sample(path, f"the {NAME}", box))
    write_manifest(args.out / "test.jsonl", rows)


if __name__ == "__main__":
    main()
