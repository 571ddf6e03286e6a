"""JPEG and PNG data to pixels. Damaged data is refused, where decoders fill it in with grey."""

import io
import re

import cv2
import numpy as np
import PIL.Image
import simplejpeg

from yoro_ros.errors import InputError

MAX_FRAME_SIDE = 8192
_HARMLESS_PADDING = 64  # Many webcams leave a few bytes before a marker of a sound frame.


def check_frame_size(width: int, height: int) -> None:
    if not (0 < width <= MAX_FRAME_SIDE and 0 < height <= MAX_FRAME_SIDE):
        raise InputError(
            f"the image is {width}x{height}; each side must be 1 to {MAX_FRAME_SIDE} pixels"
        )


def decompress(data: bytes) -> np.ndarray:
    """H x W grey, or H x W x C in OpenCV's blue-first order; 8 or 16 bits, as stored."""
    damaged = "the data is not a whole JPEG or PNG"
    try:
        # Only the header is read, so an oversized picture is refused before it takes any memory.
        with PIL.Image.open(io.BytesIO(data), formats=("JPEG", "PNG")) as header:
            check_frame_size(*header.size)
    except (OSError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        raise InputError(f"{damaged}, or is far too large") from error
    if header.format != "PNG":
        return decompress_jpeg(data, "GRAY" if header.mode == "L" else "BGR")
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise InputError(damaged)
    return pixels


def decompress_jpeg(data: bytes, colours: str) -> np.ndarray:
    """`colours` is RGB, BGR or GRAY."""
    try:
        try:
            pixels = simplejpeg.decode_jpeg(data, colours)
        except ValueError as complaint:
            if _means_damage(str(complaint)):
                raise
            pixels = simplejpeg.decode_jpeg(data, colours, strict=False)
    except ValueError as error:
        raise InputError(f"the data is not a whole JPEG or PNG ({error})") from error
    return pixels[..., 0] if colours == "GRAY" else pixels


def _means_damage(complaint: str) -> bool:
    if padding := re.search(r"(\d+) extraneous bytes", complaint):
        return int(padding[1]) > _HARMLESS_PADDING
    return bool(re.search("Corrupt|Premature|Inconsistent", complaint))
