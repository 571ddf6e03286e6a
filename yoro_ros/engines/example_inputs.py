"""The inputs on which engines are traced, balanced for int8, checked and warmed up."""

from pathlib import Path

import cv2
import numpy as np

from yoro_ros.image.images import Pixels, Size, read_image

# The photograph shows all but the last two, so a check covers both verdicts.
QUERIES = (
    "the woman",
    "the black helmet",
    "flag on the left",
    "her face",
    "the white rocket",
    "orange suit",
    "the left cup",
    "door handle",
)


def photograph(size: Size) -> Pixels:
    """NASA's portrait of the astronaut Eileen Collins, which is in the public domain."""
    rgb = read_image(Path(__file__).with_name("astronaut.jpg"))
    return cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)


def scene(size: Size, seed: int = 0) -> Pixels:
    """Overlapping shapes of every scale ("dead leaves"), with a photograph's statistics."""
    random = np.random.default_rng(seed)
    width, height = 2 * size[0], 2 * size[1]
    canvas = np.full((height, width, 3), 128, np.uint8)
    radii = 0.005 * max(width, height) / np.linspace(0.0003, 1, 1500) ** 0.55
    for radius in radii:
        centre = (int(random.integers(width)), int(random.integers(height)))
        axes = (int(radius), int(radius * random.uniform(0.2, 1)))
        colour = (random.uniform(20, 235) + random.normal(0, 25, 3)).clip(0, 255)
        cv2.ellipse(canvas, centre, axes, random.uniform(0, 180), 0, 360, colour.tolist(), -1)
    return cv2.resize(canvas, size, interpolation=cv2.INTER_AREA)
