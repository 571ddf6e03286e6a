"""The inputs on which engines are traced, balanced for int8, checked and warmed up."""

from pathlib import Path

import cv2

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
