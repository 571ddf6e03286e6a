"""A camera's bytes to pixels. The messages are read by their fields, so no ROS is needed."""

import struct
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from yoro_ros.errors import InputError
from yoro_ros.image.bit_depth import BitDepth
from yoro_ros.image.codecs import check_frame_size, decompress
from yoro_ros.image.images import Pixels


@dataclass(frozen=True)
class _Layout:
    channels: int
    to_rgb: int | None
    dtype: str = "u1"
    block: tuple[int, int] = (1, 1)
    """How many pixels across and down share their colour."""


def _layouts() -> dict[str, _Layout]:
    layouts = {}
    for bits, dtype in ((8, "u1"), (16, "u2")):
        layouts[f"rgb{bits}"] = _Layout(3, None, dtype)
        layouts[f"bgr{bits}"] = _Layout(3, cv2.COLOR_BGR2RGB, dtype)
        layouts[f"rgba{bits}"] = _Layout(4, cv2.COLOR_RGBA2RGB, dtype)
        layouts[f"bgra{bits}"] = _Layout(4, cv2.COLOR_BGRA2RGB, dtype)
        layouts[f"mono{bits}"] = _Layout(1, cv2.COLOR_GRAY2RGB, dtype)
        # ROS names a mosaic by its first pixel, OpenCV by the second of the second row.
        for ros, opencv in (("rggb", "BG"), ("bggr", "RG"), ("gbrg", "GR"), ("grbg", "GB")):
            code = getattr(cv2, f"COLOR_Bayer{opencv}2RGB")
            layouts[f"bayer_{ros}{bits}"] = _Layout(1, code, dtype, (2, 2))
    layouts["yuv422"] = layouts["uyvy"] = _Layout(2, cv2.COLOR_YUV2RGB_UYVY, block=(2, 1))
    layouts["yuv422_yuy2"] = layouts["yuyv"] = _Layout(2, cv2.COLOR_YUV2RGB_YUY2, block=(2, 1))
    layouts["nv21"] = _Layout(1, cv2.COLOR_YUV2RGB_NV21, block=(2, 2))
    layouts["nv12"] = _Layout(1, cv2.COLOR_YUV2RGB_NV12, block=(2, 2))
    # These name no colour order. They come from OpenCV matrices, which are BGR.
    layouts["8uc1"], layouts["8uc3"] = layouts["mono8"], layouts["bgr8"]
    layouts["8uc4"] = layouts["bgra8"]
    return layouts


_LAYOUTS = _layouts()
_DEPTH_UNITS = {"16uc1": ("u2", 0.001), "mono16": ("u2", 0.001), "32fc1": ("f4", 1.0)}
_DEPTH_HEADER = struct.Struct("<4xff")  # compressedDepth's: a format, then two quantisation terms.


def decode(image: Any, bits: BitDepth | None = None) -> Pixels:
    """An `Image` or `CompressedImage` as RGB, which may be a view of it. Raises `InputError`.

    Give the frames of one camera the same `bits`.
    """
    pixels, layout = _unpack(image) if hasattr(image, "format") else _unwrap(image)
    if layout.to_rgb is not None:
        pixels = cv2.cvtColor(pixels, layout.to_rgb)
    return (bits or BitDepth()).to_eight_bits(pixels)


def decode_depth(image: Any) -> tuple[np.ndarray, float]:
    """A depth image as an H x W view, and the metres in one of its units (REP 118)."""
    return _unpack_depth(image) if hasattr(image, "format") else _unwrap_depth(image)


def _unwrap_depth(image: Any) -> tuple[np.ndarray, float]:
    if image.encoding.lower() not in _DEPTH_UNITS:
        raise InputError(
            f"the depth encoding is {image.encoding[:40]!r}; "
            "publish 16UC1 millimetres or 32FC1 metres"
        )
    dtype, metres = _DEPTH_UNITS[image.encoding.lower()]
    return _view(image, image.height, 1, dtype), metres


def _unwrap(image: Any) -> tuple[np.ndarray, _Layout]:
    encoding = image.encoding.lower()
    if encoding in ("16uc1", "32fc1"):
        raise InputError(f"{image.encoding} is a depth encoding; use the colour camera's topic")
    if encoding not in _LAYOUTS:
        raise InputError(
            f"the encoding {image.encoding[:40]!r} is not supported; "
            "publish RGB, BGR, mono, YUV 4:2:2, NV21 or Bayer"
        )
    layout = _LAYOUTS[encoding]
    rows = image.height * 3 // 2 if encoding.startswith("nv") else image.height
    pixels = _view(image, rows, layout.channels, layout.dtype)
    across, down = layout.block
    if not encoding.startswith("bayer") and (image.width % across or image.height % down):
        raise InputError(f"{encoding} cannot be {image.width}x{image.height}; use an even size")
    return pixels, layout


def _view(image: Any, rows: int, channels: int, dtype: str) -> np.ndarray:
    """The message's own bytes as an array, copied only to swap their order."""
    check_frame_size(image.width, image.height)
    item = np.dtype(("<", ">")[bool(image.is_bigendian)] + dtype)
    row_bytes = image.width * channels * item.itemsize
    step = image.step or row_bytes  # Hand-written publishers often leave it unset.
    data = np.frombuffer(image.data, np.uint8)
    if step < row_bytes or data.size < step * (rows - 1) + row_bytes:
        raise InputError(
            f"{data.size} bytes with step {image.step} do not hold {image.width}x{image.height} "
            f"{image.encoding}; check the publisher's size, step and encoding"
        )
    strides = (step, channels * item.itemsize, item.itemsize)
    pixels: np.ndarray = np.ndarray((rows, image.width, channels), item, data, strides=strides)
    if not item.isnative or step % item.itemsize:
        pixels = pixels.astype(dtype)
    return pixels[..., 0] if channels == 1 else pixels


def _unpack(image: Any) -> tuple[np.ndarray, _Layout]:
    if "compressedDepth" in image.format:
        raise InputError("compressedDepth is a depth image; use the colour camera's topic")
    pixels = decompress(bytes(image.data))
    # image_transport writes "<original encoding>; <codec> compressed <order given to the codec>".
    original, _, packing = image.format.lower().partition(";")
    bits = 8 * pixels.itemsize
    if pixels.ndim == 2:
        mosaic = original.startswith("bayer") and original in _LAYOUTS
        return pixels, _LAYOUTS[original if mosaic else f"mono{bits}"]
    order = "rgb" if "compressed rgb" in packing else "bgr"
    return pixels, _LAYOUTS[f"{order}{'a' if pixels.shape[2] == 4 else ''}{bits}"]


def _unpack_depth(image: Any) -> tuple[np.ndarray, float]:
    encoding, _, packing = image.format.lower().partition(";")
    if "rvl" in packing:
        raise InputError("the depth is compressed with RVL; set its publisher's format to png")
    data = bytes(image.data)
    bare = data.startswith(b"\x89PNG")  # As the transport `compressed` sends 16-bit images.
    depth = decompress(data if bare else data[_DEPTH_HEADER.size :])
    if depth.dtype != np.uint16 or depth.ndim != 2:
        raise InputError("the compressed depth is no 16-bit grey PNG; use its /compressedDepth")
    if encoding != "32fc1" or bare:
        return depth, 0.001
    scale, offset = _DEPTH_HEADER.unpack_from(data)
    with np.errstate(all="ignore"):  # Metres are sent as inverse depth, with 0 for a hole.
        return np.where(depth > 0, scale / (depth - np.float32(offset)), np.nan), 1.0
