"""Score published OWL-ViT alone on a dataset: its top box for the whole text, with no encoder.

    python tools/owl_alone.py DATA [--side 768]

This is the baseline in the default model's card.
"""

import argparse
from collections import defaultdict
from itertools import groupby

import numpy as np
import torch

from yoro_ros.datasets import load_samples
from yoro_ros.engines.offline import fast_encoder
from yoro_ros.engines.preprocess import resize_to
from yoro_ros.model.geometry import to_corners
from yoro_ros.model.open.backbones import Patches, owl_vit
from yoro_ros.scene.boxes import clip, iou
from yoro_ros.scene.images import read_image, size_of


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--side", type=int, default=owl_vit.NATIVE_SIDE)
    args = parser.parse_args()

    tower, size = owl_vit.load_image_tower(), (args.side, args.side)
    encode = fast_encoder(tower, tower.layout(args.side), size)
    embed, tokenize = owl_vit.load_text_tower(), owl_vit.PhraseTokenizer()
    hits = defaultdict(list)
    samples = sorted(load_samples(args.data), key=lambda sample: sample.image)
    for path, rows in groupby(samples, lambda sample: sample.image):
        rgb = read_image(path)
        patches = Patches(*encode(torch.from_numpy(resize_to(rgb, size, "area"))[None]))
        for row in rows:
            if row.box is None:
                continue
            best = patches.logits(embed(tokenize([row.text]))).argmax()
            corners = to_corners(patches.boxes[0, best]).numpy() * (size_of(rgb) * 2)
            hit = iou([row.box, *row.others], clip(corners, *size_of(rgb))).max() >= 0.5
            for group in {"all", row.dataset, row.kind} - {""}:
                hits[group].append(hit)
    for group, found in sorted(hits.items()):
        print(f"{group}: {np.mean(found):.1%} of {len(found)}")


if __name__ == "__main__":
    main()
