"""A contact sheet of queries and their boxes, to check by eye."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from yoro_ros.answer import Box
from yoro_ros.image.drawing import GREY, PALETTE, Colour, draw_box
from yoro_ros.image.images import read_image

SHEET_SUFFIX = ".sheet.png"
RIGHT, ALSO_RIGHT, WRONG = PALETTE[0], PALETTE[1], PALETTE[6]
_COLUMNS, _WIDTH, _HEIGHT, _CAPTION, _GAP = 6, 380, 285, 48, 6


class Tile(NamedTuple):
    image: Path
    caption: str
    boxes: Sequence[tuple[Box, Colour]]


def write_contact_sheet(path: Path, tiles: Sequence[Tile]) -> None:
    columns = max(1, min(_COLUMNS, len(tiles)))
    rows = max(1, -(-len(tiles) // columns))
    across, down = _WIDTH + _GAP, _HEIGHT + _CAPTION + _GAP
    sheet = Image.new("RGB", (columns * across - _GAP, rows * down - _GAP))
    for index, tile in enumerate(tiles):
        sheet.paste(_draw(tile), (index % columns * across, index // columns * down))
    sheet.save(path)


def _draw(tile: Tile) -> Image.Image:
    original = Image.fromarray(read_image(tile.image))
    picture = np.array(ImageOps.contain(original, (_WIDTH, _HEIGHT)))
    scale = picture.shape[1] / original.width
    for (x0, y0, x1, y1), colour in tile.boxes:
        draw_box(picture, (x0 * scale, y0 * scale, x1 * scale, y1 * scale), "", colour)
    canvas = np.full((_CAPTION + _HEIGHT, _WIDTH, 3), GREY, np.uint8)
    canvas[: picture.shape[0], : picture.shape[1]] = picture
    # A label goes above its box, so an empty box at the foot gets a caption under the picture.
    draw_box(canvas, (0, len(canvas), 0, len(canvas)), tile.caption, GREY)
    return Image.fromarray(canvas)
