"""A picture as each kind of camera sends it, written from the encodings' definitions."""

import io
import struct
from types import SimpleNamespace

import numpy as np
from PIL import Image

PLAIN = [f"{order}{bits}" for order in ("rgb", "bgr", "rgba", "bgra") for bits in (8, 16)]
MONO = ["mono8", "mono16", "8UC1"]
YUV = ["yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv21", "nv12"]
BAYER = [f"bayer_{cell}{bits}" for cell in ("rggb", "bggr", "gbrg", "grbg") for bits in (8, 16)]
COLOUR = [*PLAIN, "8UC3", "8UC4", *YUV, *BAYER]


def grey(rgb):
    return (rgb @ (0.299, 0.587, 0.114)).round().astype(np.uint8)


def _yuv(rgb):
    """BT.601 with the limited range that video uses."""
    matrix = [(65.481, 128.553, 24.966), (-37.797, -74.203, 112.0), (112.0, -93.786, -18.214)]
    return np.moveaxis((rgb / 255 @ np.transpose(matrix) + (16, 128, 128)).round(), 2, 0)


def _samples(rgb, encoding):
    height, width = rgb.shape[:2]
    name = {"8UC1": "mono", "8UC3": "bgr", "8UC4": "bgra"}.get(encoding, encoding.rstrip("816"))
    if encoding in YUV:
        y, u, v = _yuv(rgb)
        if encoding.startswith("nv"):
            chroma = (v, u) if encoding == "nv21" else (u, v)
            return np.vstack([y, np.dstack([c[::2, ::2] for c in chroma]).reshape(-1, width)])
        chroma = np.dstack([u[:, ::2], v[:, ::2]]).reshape(height, width)
        return np.dstack([chroma, y] if encoding in ("yuv422", "uyvy") else [y, chroma])
    if name == "mono":
        return grey(rgb)
    if name.startswith("bayer"):
        mosaic = np.empty((height, width))
        for (row, column), colour in zip(np.ndindex(2, 2), name[-4:], strict=True):
            mosaic[row::2, column::2] = rgb[row::2, column::2, "rgb".index(colour)]
        return mosaic
    rgba = np.dstack([rgb, np.full((height, width), 255)])
    return rgba[..., ["rgba".index(channel) for channel in name]]


def packed(samples, encoding, size, padding=0):
    """The fields of a sensor_msgs/Image."""
    rows = np.ascontiguousarray(samples).reshape(len(samples), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=171)
    return SimpleNamespace(
        width=size[0],
        height=size[1],
        encoding=encoding,
        is_bigendian=int(samples.dtype.byteorder == ">"),
        step=rows.shape[1],
        data=rows.tobytes(),
    )


def encoded(rgb, encoding="rgb8", padding=0, big_endian=False):
    samples = rgb if encoding == "rgb8" else _samples(rgb, encoding).astype(np.uint8)
    if encoding.endswith("16"):
        # The low byte differs from the high one, so that a wrong byte order shows.
        samples = (samples.astype(np.uint16) * 256 + 128).astype(">u2" if big_endian else "<u2")
    return packed(samples, encoding, rgb.shape[1::-1], padding)


def encoded_depth(metres, encoding, padding=0, big_endian=False):
    order = ">" if big_endian else "<"
    if encoding == "32FC1":
        samples = metres.astype(order + "f4")
    else:
        samples = np.where(np.isfinite(metres), metres * 1000, 0).round().astype(order + "u2")
    return packed(samples, encoding, metres.shape[::-1], padding)


def compressed(pixels, codec, format=None):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, codec, quality=95)
    return SimpleNamespace(format=codec if format is None else format, data=file.getvalue())


def compressed_depth(metres, encoding):
    """As compressed_depth_image_transport sends it, with its default range and quantisation."""
    scale = 100 * 101
    offset = 1 - scale / 10
    values = scale / metres + offset if encoding == "32FC1" else metres * 1000
    png = compressed(np.nan_to_num(values).round().astype(np.uint16), "png").data
    header = struct.pack("<iff", 0, scale, offset)
    return SimpleNamespace(format=f"{encoding}; compressedDepth png", data=header + png)


def calibration(size, focal, centre, **changes):
    """The fields of a sensor_msgs/CameraInfo."""
    fields = {
        "width": size[0],
        "height": size[1],
        "distortion_model": "plumb_bob",
        "d": [0.0] * 5,
        "k": [float(v) for v in (focal, 0, centre[0], 0, focal, centre[1], 0, 0, 1)],
        "r": [0.0] * 9,
        "p": [0.0] * 12,
        "binning_x": 0,
        "binning_y": 0,
        "roi": SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0),
    }
    return SimpleNamespace(**{**fields, **changes})


def motorcycle():
    """Middlebury's photograph, its measured depth in metres (NaN in holes) and its calibration."""
    from skimage.data import stereo_motorcycle

    rgb, _, disparity = stereo_motorcycle()
    metres = np.where(np.isfinite(disparity), 994.978 * 0.193001 / (disparity + 31.086), np.nan)
    return rgb, metres, calibration(rgb.shape[1::-1], 994.978, (311.193, 254.877))


def motorcycle_depth(rgb, metres):
    """The depth of its red paint, which tells it from the room without any box or clustering."""
    red, green, blue = np.moveaxis(rgb.astype(int), 2, 0)
    paint = (red > 2 * green + 30) & (red > 2 * blue + 30)
    return float(np.nanmedian(metres[150:][paint[150:]]))
