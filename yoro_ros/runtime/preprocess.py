"""Reading and resizing images: the same steps for training and serving, on the CPU and the GPU."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError
from torch import Tensor
from torch.nn import functional

from yoro_ros.errors import InputError
from yoro_ros.model.stem import Size, Stem

Pixels = NDArray[np.uint8]

MAX_SIDE = 16384
MAX_PIXELS = 8192 * 8192


def size_of(pixels: Pixels) -> Size:
    return (pixels.shape[1], pixels.shape[0])


def check_size(size: Size, what: str = "the image") -> None:
    width, height = size
    if min(size) < 1:
        raise InputError(f"{what} is empty: {width}x{height} pixels")
    if max(size) > MAX_SIDE or width * height > MAX_PIXELS:
        raise InputError(
            f"{what} is {width}x{height} pixels; shrink it to {MAX_SIDE:,} a side "
            f"and {MAX_PIXELS // 10**6} megapixels"
        )


def check_image(rgb: object) -> None:
    """Raise `InputError` unless `rgb` can be grounded."""
    if not isinstance(rgb, np.ndarray):
        raise InputError(f"the image is a {type(rgb).__name__}; pass an H x W x 3 uint8 array")
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3:
        raise InputError(
            f"the image is {rgb.dtype} of shape {rgb.shape}; pass RGB as H x W x 3 uint8"
        )
    check_size(size_of(rgb))


def read_image(path: str | Path) -> Pixels:
    """An image file as H x W x 3 RGB, turned upright as a viewer shows it."""
    try:
        with Image.open(path) as stored:
            check_size(stored.size, str(path))
            image = ImageOps.exif_transpose(stored)
            if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it.
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            return np.array(image.convert("RGB"))
    except InputError:
        raise
    except UnidentifiedImageError as error:
        raise InputError(f"{path} is not an image; give a JPEG, PNG or similar file") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read the image {path}: {cause}") from error


def _area_steps(size: Size, target: Size) -> list[Size]:
    """Sizes for bilinear resizes that together count every pixel: none shrinks by over two.

    All but the first halve a side exactly, which is a plain average. At 1080p this takes a
    fraction of the time of OpenCV's own area filter, and a GPU can take the very same steps.
    """
    steps = [target]
    while size[0] > 2 * steps[0][0] or size[1] > 2 * steps[0][1]:
        width, height = (
            2 * side if full > 2 * side else side for full, side in zip(size, steps[0], strict=True)
        )
        steps.insert(0, (width, height))
    return steps


def resize_to(pixels: Pixels, target: Size, resample: str) -> Pixels:
    """Resize H x W or H x W x 3 pixels with a stem's filter. Channels are independent."""
    if size_of(pixels) == target:
        return pixels
    if resample == "bicubic":
        # Rows first, as the authors' Pillow did; Pillow 13 chooses the order by the sizes.
        rows = Image.fromarray(pixels).resize((target[0], len(pixels)), Image.Resampling.BICUBIC)
        return np.array(rows.resize(target, Image.Resampling.BICUBIC))
    for step in _area_steps(size_of(pixels), target):
        pixels = cv2.resize(pixels, step, interpolation=cv2.INTER_LINEAR)
    return pixels


def resize(rgb: Pixels, stem: Stem, preset: str = "balanced") -> Pixels:
    """`rgb` as the stem reads it."""
    return resize_to(rgb, stem.input_size(size_of(rgb), preset), stem.resample)


def resize_tensor(rgb: Tensor, target: Size, resample: str) -> Tensor:
    """`resize_to` for any device: uint8 [H, W, 3] -> floats [1, h, w, 3], equal to rounding."""
    size = (rgb.shape[1], rgb.shape[0])
    x = rgb[None].permute(0, 3, 1, 2).float()
    if size != target and resample == "bicubic":
        # The host resizes the rows and then the columns, and returns to 8 bits after each.
        for shape in ((size[1], target[0]), (target[1], target[0])):
            x = functional.interpolate(x, shape, mode="bicubic", antialias=True)
            x = x.round_().clamp_(0, 255)
    elif size != target:
        for width, height in _area_steps(size, target):
            x = functional.interpolate(x, (height, width), mode="bilinear")
    return x.permute(0, 2, 3, 1)
