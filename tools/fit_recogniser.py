"""Fit the weights in `yoro_ros/grounding/recogniser.py`, and print them.

    python tools/fit_recogniser.py instances.json images/

An object of a photograph is remembered from one or two views, and sought in further ones: the
photograph turned, tilted, scaled and lit anew. It is absent from a like scene, where it is painted
out, and where a look-alike of another colour has its place.
"""

import argparse
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from tqdm import tqdm

from yoro_ros import Grounder
from yoro_ros.answer import Box
from yoro_ros.datasets.coco import read_boxes
from yoro_ros.geometry.boxes import CORRECT_IOU, area, iou, pixel_window
from yoro_ros.grounding.evidence import Evidence
from yoro_ros.grounding.passes import finish
from yoro_ros.grounding.sight import Wanted, preset_of
from yoro_ros.image.images import Pixels, read_image, size_of
from yoro_ros.reasoning.weights import weighed
from yoro_ros.training.open.calibration import choose_threshold, fit_weights

PHOTOGRAPHS, VIEWS, OBJECTS_A_PHOTOGRAPH = 44, 4, 1
SQUASHED = (256, 256)


class Shot(NamedTuple):
    rgb: Pixels
    boxes: list[tuple[str, Box | None]]

    @property
    def names(self) -> set[str]:
        return {name for name, _ in self.boxes}


Trial = tuple[Evidence, Box | None]


def warped(shot: Shot, seed: int) -> Shot:
    draw, size = np.random.default_rng(seed), size_of(shot.rgb)
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32) * np.array(size, np.float32)
    angle, scale, middle = draw.normal(0, 0.3), draw.uniform(0.6, 1.1), corners.mean(0)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    moved = ((corners - middle) * (1 + draw.normal(0, 0.16, (4, 2)))) @ turn * scale
    moved = moved * (draw.choice([-1, 1]), 1) + middle * (1 + draw.normal(0, 0.12, 2))
    matrix = cv2.getPerspectiveTransform(corners, moved.astype(np.float32))
    grey = [int(level) for level in shot.rgb.mean((0, 1))]
    light = cv2.warpPerspective(shot.rgb, matrix, size, borderValue=grey) / 255
    light = 255 * light ** draw.uniform(0.75, 1.35) * draw.uniform(0.6, 1.15)
    light = light * (1 + draw.normal(0, 0.05, 3))

    def follow(box: Box | None) -> Box | None:
        """By a rounded outline, as an object seldom fills its box's corners."""
        angles, (low, high) = np.linspace(0, 6.283, 24), np.reshape(box or (), (2, 2))
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        outline = (low + high + (high - low) * np.sign(circle) * np.abs(circle) ** 0.7) / 2
        outline = cv2.perspectiveTransform(outline[None], matrix)[0]
        whole = np.r_[outline.min(0), outline.max(0)]
        seen = whole.clip(0, size * 2)
        return tuple(seen.tolist()) if area(seen) > 0.6 * area(whole) else None

    return Shot(light.clip(0, 255).astype(np.uint8), [(n, follow(box)) for n, box in shot.boxes])


def painted_out(shot: Shot, name: str) -> Pixels:
    holes = np.zeros(shot.rgb.shape[:2], np.uint8)
    for box in (box for own, box in shot.boxes if own == name and box):
        x0, y0, x1, y1 = pixel_window(np.add(box, (-3, -3, 3, 3)).tolist(), size_of(shot.rgb))
        holes[y0:y1, x0:x1] = 1
    return cv2.inpaint(shot.rgb, holes, 3, cv2.INPAINT_TELEA)


def recoloured(rgb: Pixels, box: Box) -> list[Pixels]:
    """With every hue turned. A grey thing would stay as it is, and gives none."""
    x0, y0, x1, y1 = pixel_window(box, size_of(rgb))
    return [np.roll(rgb, 1, axis=2)] if np.ptp(rgb[y0:y1, x0:x1], axis=2).mean() > 30 else []


def scenes(boxes: Path, images: Path) -> Iterator[list[Shot]]:
    listed = [one for one in read_boxes(boxes)[1].items() if one[1].size != SQUASHED]
    random.Random(0).shuffle(listed)
    count = 0
    for file, annotated in listed:
        size, own = annotated.size, annotated.boxes
        if count < PHOTOGRAPHS and sum(_is_a_thing(one, size or (1, 1)) for one in own) >= 3:
            shot = Shot(read_image(images / file), [*own])
            yield [shot, *(warped(shot, 9 * count + view) for view in range(VIEWS - 1))]
            count += 1


def _is_a_thing(labelled: tuple[str, Box | None], size: tuple[float, float]) -> bool:
    name, box = labelled
    return bool(name != "person" and box and 0.004 < area(box) / np.prod(size) < 0.3)


def trials(grounder: Grounder, every: list[list[Shot]], thorough: bool) -> Iterator[Trial]:
    for number, shots in enumerate(tqdm(every, disable=None)):
        first = shots[0]
        places = range(len(first.boxes))
        whole = [
            n for n in places if all(_is_a_thing(s.boxes[n], size_of(first.rgb)) for s in shots)
        ]
        for place in whole[:OBJECTS_A_PHOTOGRAPH]:
            shown = 1 + number % 2
            for shot in shots[:shown]:
                grounder.remember("it1", shot.rgb, shot.boxes[place][1] or (0, 0, 0, 0))
            others = [one[0] for one in every if first.boxes[place][0] not in one[0].names]
            others.sort(key=lambda other: -len(other.names & first.names - {"person"}))
            cases = [(shot.rgb, shot.boxes[place][1]) for shot in shots[shown:]]
            phrases, look = grounder.read("it1").phrases, "thorough" if thorough else "balanced"
            finish(grounder.sight.recogniser.study(phrases, preset_of(look), hurried=False))
            absent = [others[0].rgb, painted_out(shots[-1], first.boxes[place][0])]
            absent += recoloured(shots[-1].rgb, shots[-1].boxes[place][1] or (0, 0, 1, 1))
            for rgb, box in (*cases, *((rgb, None) for rgb in absent)):
                (seen,) = finish(grounder.sight.gather(rgb, {look: Wanted(phrases)}))
                yield seen.evidence[phrases[0]], box
            grounder.forget("it1")


def fitted(seen: list[Trial], threshold: float) -> dict[str, float]:
    """Shifted so that at `threshold` as many right boxes are kept as absent things refused."""
    names = list(seen[0][0].cues)
    cues = [np.stack([one.cues[name] for name in names], 1)[:8] for one, _ in seen]
    names, cues = [*names, "constant"], [np.column_stack([one, np.ones(len(one))]) for one in cues]
    right = [iou(one.boxes[:8], box or (0, 0, 0, 0)) >= CORRECT_IOU for one, box in seen]
    weights = dict(zip(names, fit_weights(np.vstack(cues), np.concatenate(right)), strict=True))
    scores = [weighed(one.cues, weights)[:8] for one, _ in seen]
    kept = [own.max() for own, hits in zip(scores, right, strict=True) if hits[own.argmax()]]
    absent = [own.max() for own, (_, box) in zip(scores, seen, strict=True) if box is None]
    own = choose_threshold(np.array(kept), np.array(absent))
    weights["constant"] += float(np.log(threshold / (1 - threshold) * (1 - own) / own))
    found, refused = np.sum(np.array(kept) >= own), np.mean(np.array(absent) < own)
    print(f"# {found / (len(seen) - len(absent)):.0%} right and found, {refused:.0%} refused")
    return {name: round(weight, 2) for name, weight in weights.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boxes", type=Path)
    parser.add_argument("images", type=Path)
    args = parser.parse_args()
    grounder, every = Grounder.load(preset="balanced"), list(scenes(args.boxes, args.images))
    seen = [trial for thorough in (False, True) for trial in trials(grounder, every, thorough)]
    print("WEIGHTS =", fitted(seen, grounder.threshold))


if __name__ == "__main__":
    main()
