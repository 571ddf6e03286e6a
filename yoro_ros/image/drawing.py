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


def draw_answers(rgb: np.ndarray, answers: Sequence[Answer], numbered: bool = False) -> np.ndarray:
    """A copy of `rgb` with each instance's box, label and any mask, and notes of what is absent.

    `numbered` draws an answer's rivals too, and labels each box with its number alone.
    """
    canvas = np.array(rgb, order="C")
    drawn = [
        (one, f"{answer.query} {one.score:.2f}", PALETTE[index % len(PALETTE)])
        for index, answer in enumerate(answers)
        for one in (numbered and answer.rivals) or answer.instances
    ]
    for one, _, colour in drawn:
        if one.mask is not None:
            canvas[one.mask] = canvas[one.mask] // 2 + np.array(colour, np.uint8) // 2
    for one, _, colour in drawn:
        _outline(canvas, one.box, colour)
    # Labels come last, so that no outline crosses one.
    boxes, taken = [_pixels(canvas, one.box) for one, _, _ in drawn], list[Rectangle]()
    for number, (one, text, colour) in enumerate(drawn, start=1):
        _label(canvas, one.box, str(number) if numbered else text, colour, taken, boxes)
    for answer in (one for one in answers if not one.found):
        _label(canvas, (0, 0, 0, 0), f"{answer.query}: not found", GREY, taken, boxes)
    return canvas


def draw_box(rgb: np.ndarray, box: Box, label: str, colour: Colour) -> None:
    """Draw one box, in place, with its label unless that is empty."""
    _outline(rgb, box, colour)
    if label.strip():
        _label(rgb, box, label, colour, [], [_pixels(rgb, box)])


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


def _label(
    rgb: np.ndarray,
    box: Box,
    text: str,
    colour: Colour,
    taken: list[Rectangle],
    boxes: Sequence[Rectangle],
) -> None:
    """Put `text` on the side of the box where it covers least of `boxes`, and no earlier label."""
    height, width = rgb.shape[:2]
    plate = _plate(text, colour, _font_size(rgb), width)[:height, :width]
    tall, wide = plate.shape[:2]
    x0, y0, x1, y1 = _pixels(rgb, box)
    around = [(x0, y0 - tall), (x0, y1), (x1 - wide, y0 - tall), (x1, y0), (x0 - wide, y0)]
    stacked = [(x0, y0 + row * tall) for row in range(len(taken) + 1)]
    corners = np.clip(around + stacked, 0, (width - wide, height - tall))
    places = np.hstack([corners, corners + (wide, tall)])
    x, y, right, bottom = places[np.lexsort([_covered(places, boxes), _covered(places, taken)])[0]]
    rgb[y:bottom, x:right] = plate
    taken.append((x, y, right, bottom))


def _covered(places: np.ndarray, others: Sequence[Rectangle]) -> np.ndarray:
    """The shares of the others that each place covers, added up: a small thing counts for more."""
    ours, theirs = places[:, None], np.reshape(others, (-1, 4))
    sides = np.minimum(ours[..., 2:], theirs[:, 2:]) - np.maximum(ours[..., :2], theirs[:, :2])
    areas = (theirs[:, 2:] - theirs[:, :2]).prod(1).clip(1)
    return np.asarray((sides.clip(0).prod(-1) / areas).sum(1))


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
