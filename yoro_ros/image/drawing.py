"""Boxes and labels on an RGB image, scaled to be legible whatever its size."""

import math
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from yoro_ros.answer import Answer, Box

Colour = tuple[int, int, int]
Rectangle = tuple[int, int, int, int]

# Okabe and Ito's palette, which colour-blind people can tell apart.
PALETTE: tuple[Colour, ...] = (
    (240, 228, 66),
    (86, 180, 233),
    (0, 158, 115),
    (204, 121, 167),
    (230, 159, 0),
    (0, 114, 178),
    (213, 94, 0),
)
GREY: Colour = (60, 60, 60)
SYSTEM_FONTS = ("DejaVuSans.ttf", "NotoSansCJK-Regular.ttc", "DroidSansFallbackFull.ttf")
MAX_LINES = 3


def draw_answers(rgb: np.ndarray, answers: Sequence[Answer]) -> np.ndarray:
    """A copy of `rgb` with each instance's box, label and any mask, and notes of what is absent."""
    canvas = np.array(rgb, order="C")
    colours = [PALETTE[index % len(PALETTE)] for index in range(len(answers))]
    for answer, colour in zip(answers, colours, strict=True):
        for mask in (one.mask for one in answer.instances if one.mask is not None):
            canvas[mask] = canvas[mask] // 2 + np.array(colour, np.uint8) // 2
    for answer, colour in zip(answers, colours, strict=True):
        for instance in answer.instances:
            _outline(canvas, instance.box, colour)
    # Labels come last, so that no outline crosses one.
    taken: list[Rectangle] = []
    for answer, colour in zip(answers, colours, strict=True):
        for instance in answer.instances:
            _label(canvas, instance.box, f"{answer.query} {instance.score:.2f}", colour, taken)
        if not answer.found:
            _label(canvas, (0, 0, 0, 0), f"{answer.query}: not found", GREY, taken)
    return canvas


def draw_box(rgb: np.ndarray, box: Box, label: str, colour: Colour) -> None:
    """Draw one box, in place, with its label unless that is empty."""
    _outline(rgb, box, colour)
    if label.strip():
        _label(rgb, box, label, colour, [])


def _font_size(rgb: np.ndarray) -> int:
    return max(11, round(math.hypot(*rgb.shape[:2]) / 45))


def _pixels(rgb: np.ndarray, box: Box) -> Rectangle:
    height, width = rgb.shape[:2]
    x0, y0, x1, y1 = np.clip(np.nan_to_num(box), 0, [width, height] * 2).round().astype(int)
    return int(x0), int(y0), int(x1), int(y1)


def _outline(rgb: np.ndarray, box: Box, colour: Colour) -> None:
    """The line lies inside the box, so that it is whole at the image's edge too."""
    x0, y0, x1, y1 = _pixels(rgb, box)
    inside, line = rgb[y0:y1, x0:x1], max(2, _font_size(rgb) // 6)
    inside[:line] = inside[-line:] = colour
    inside[:, :line] = inside[:, -line:] = colour


def _label(rgb: np.ndarray, box: Box, text: str, colour: Colour, taken: list[Rectangle]) -> None:
    """Put `text` above the box or just inside it, and below any label already in `taken`."""
    height, width = rgb.shape[:2]
    plate = _plate(text, colour, _font_size(rgb), width)[:height, :width]
    tall, wide = plate.shape[:2]
    x, y, _, _ = _pixels(rgb, box)
    x, y = min(x, width - wide), y - tall if y >= tall else y
    for x0, y0, x1, y1 in sorted(taken, key=lambda other: other[1]):
        if x < x1 and x0 < x + wide and y < y1 and y0 < y + tall:
            y = y1
    y = min(y, height - tall)
    rgb[y : y + tall, x : x + wide] = plate
    taken.append((x, y, x + wide, y + tall))


def _plate(text: str, colour: Colour, size: int, max_width: int) -> np.ndarray:
    """`text` in black or white on `colour`, as (height, width, 3)."""
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    font = min(_fonts(size), key=lambda font: sum(_lacks(font, c) for c in set(text)))
    margin, pitch = size // 4, round(size * 1.25)
    lines = _wrap(text, font, max_width - 2 * margin)
    width = math.ceil(max(map(font.getlength, lines))) + 2 * margin
    plate = Image.new("RGB", (width, pitch * len(lines) + margin), colour)
    ink = "black" if np.dot(colour, (0.299, 0.587, 0.114)) > 125 else "white"
    for row, line in enumerate(lines):
        ImageDraw.Draw(plate).text((margin, margin // 2 + row * pitch), line, ink, font)
    return np.asarray(plate)


def _wrap(text: str, font: Any, max_width: int) -> list[str]:
    """Lines that fit. A long text loses its middle: its end holds the score."""
    columns = len(text)
    while True:
        lines = textwrap.wrap(text, max(columns, 1)) or [""]
        if len(lines) > MAX_LINES:
            lines[MAX_LINES - 1 :] = ["..." + text[-max(columns - 3, 1) :]]
        widest = max(map(font.getlength, lines))
        if widest <= max_width or columns <= 1:
            return lines
        columns = min(columns - 1, int(columns * max_width / max(widest, 1)))


@lru_cache(maxsize=8)
def _fonts(size: int) -> list[Any]:
    """The installed fonts of `SYSTEM_FONTS`, then Pillow's own, which has Latin letters only."""
    fonts = []
    for name in SYSTEM_FONTS:
        with suppress(OSError):
            fonts.append(ImageFont.truetype(name, size))
    return [*fonts, ImageFont.load_default(size)]


@lru_cache(maxsize=4096)
def _lacks(font: Any, character: str) -> bool:
    """Whether `font` draws the same placeholder for `character` as for one that no font has."""
    return bytes(font.getmask(character)) == bytes(font.getmask("\uffff"))
