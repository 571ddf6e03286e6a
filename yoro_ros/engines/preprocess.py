"""Resizing images: the same steps for training and serving, on the CPU and the GPU."""

import cv2
import numpy as np
from PIL import Image
from torch import Tensor
from torch.nn import functional

from yoro_ros.image.images import Pixels, Size, size_of
from yoro_ros.model.stem import Stem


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
