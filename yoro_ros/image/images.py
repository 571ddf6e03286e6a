"""Images as arrays: their limits, and reading them from files."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from yoro_ros.errors import InputError
from yoro_ros.image.bit_depth import BitDepth, stretched
from yoro_ros.image.codecs import decompress_jpeg

Pixels = NDArray[np.uint8]
Size = tuple[int, int]
"""(width, height) in pixels."""

USUAL_SIZE = (640, 480)
MAX_SIDE = 16384
MAX_PIXELS = 8192 * 8192
_RAW_SUFFIXES = {".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".rw2", ".raf", ".pef"}
IMAGE_SUFFIXES = {
    *(".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".ppm", ".pgm", ".gif"),
    *(".avif", ".heic", ".heif", ".jxl", *_RAW_SUFFIXES),
}
"""Files that are pictures whatever they hold, so that a bad one gets an error."""
_NO_PICTURES = {"MPEG", "EPS", "WMF", "HDF5", "BUFR", "GRIB"}  # Pillow knows only their headers.
_ANIMATIONS = {"GIF", "PNG", "WEBP", "AVIF", "FLI"}  # Others' further frames are depths or layers.
_HEIC_BRANDS = (b"ftyphei", b"ftyphev", b"ftypmif1", b"ftypmsf1")
_PREVIEW_OR_MASK = 0b101  # In a TIFF page's NewSubfileType.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_DECODERS_ERRORS = (
    OSError,
    ValueError,
    SyntaxError,
    EOFError,
    RuntimeError,
    LookupError,
    TypeError,
    struct.error,
    Image.DecompressionBombError,
)


def size_of(pixels: np.ndarray) -> Size:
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


def is_picture(path: Path) -> bool:
    """By its name or, as a picture may have any name, by its content."""
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return True
    if not path.is_file() or path.suffix.lower() in (".mjpeg", ".mjpg"):
        return False
    try:
        if _is_heic(path):
            return True
        with Image.open(path) as stored:
            return stored.format not in _NO_PICTURES
    except (OSError, ValueError, Image.DecompressionBombError):
        return False


def read_image(path: str | Path) -> Pixels:
    """An image file as H x W x 3 RGB, turned upright as a viewer shows it."""
    with _opened(path) as stored:
        # Pillow says nothing of lost data, and the other decoder cannot read every CMYK.
        if stored.format in ("JPEG", "MPO") and stored.mode != "CMYK":
            decompress_jpeg(Path(path).read_bytes(), "GRAY")
        return _to_rgb(path, stored, BitDepth())


def frame_numbers(path: Path) -> list[int]:
    """Of an animation's frames or a TIFF's pages. A still picture has one."""
    with _opened(path) as stored:
        numbers = range(getattr(stored, "n_frames", 1))
        if stored.format == "TIFF":
            return [number for number in numbers if not _is_preview(stored, number)]
        return list(numbers) if stored.format in _ANIMATIONS else [0]


def read_frames(path: Path) -> Iterator[tuple[Pixels, float | None]]:
    """Each frame, with the seconds for which it is shown. A TIFF's pages have none."""
    bits = BitDepth()
    with _opened(path) as stored:
        for number in frame_numbers(path):
            stored.seek(number)
            check_size(stored.size, "it")
            rgb = _to_rgb(path, stored, bits)
            seconds = (stored.info.get("duration") or 100) / 1000  # Browsers read 0 so.
            yield rgb, seconds if stored.format in _ANIMATIONS else None


def read_orientation(path: str | Path) -> tuple[Size, int]:
    """The size of `read_image(path)` and the EXIF orientation, from the file's header."""
    with _opened(path) as stored:
        orientation = stored.getexif().get(ExifTags.Base.Orientation, 1)
        width, height = stored.size
        on_its_side = orientation in (5, 6, 7, 8) and stored.format != "TIFF"
        return (height, width) if on_its_side else (width, height), orientation


def read_size(path: str | Path) -> Size:
    return read_orientation(path)[0]


@contextmanager
def _opened(path: str | Path) -> Iterator[ImageFile.ImageFile]:
    try:
        if _is_heic(path):
            _register_heic()
        if Path(path).suffix.lower() in _RAW_SUFFIXES:  # Pillow would give its thumbnail.
            raise ValueError("it is a camera's raw file; export it as a JPEG")
        # Given a name, Pillow maps the file, and scrambles a TIFF that is stored on its side.
        with open(path, "rb") as file, Image.open(file) as stored:
            check_size(stored.size, "it")
            if stored.format == "TIFF" and _is_preview(stored, 0):
                raise ValueError("it starts with a preview, as raw files do; export it as a JPEG")
            yield stored
    except UnidentifiedImageError as error:
        cure = "give a JPEG, or a PNG or TIFF of 8 or 16 bits"
        raise InputError(f"{path} is not an image that can be read; {cure}") from error
    except _DECODERS_ERRORS as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read the image {path}: {cause}") from error


def _is_heic(path: str | Path) -> bool:
    with open(path, "rb") as file:
        return file.read(12)[4:].startswith(_HEIC_BRANDS)


def _register_heic() -> None:
    try:
        from pillow_heif import register_heif_opener  # An extra, as its wheels are under the GPL.
    except ModuleNotFoundError:
        raise ValueError("it is HEIC; run pip install pillow-heif, or export a JPEG") from None
    register_heif_opener()


def _is_preview(tiff: ImageFile.ImageFile, page: int) -> bool:
    tiff.seek(page)
    return bool(tiff.getexif().get(ExifTags.Base.NewSubfileType, 0) & _PREVIEW_OR_MASK)


def _upright(stored: Image.Image) -> Image.Image:
    """Pillow's own way rewrites the EXIF, and fails on any tag that a camera has mistyped."""
    stored.load()  # This turns a TIFF, and drops its tag.
    turn = _TURNS.get(stored.getexif().get(ExifTags.Base.Orientation, 1))
    return stored if turn is None else stored.transpose(turn)


def _is_garbled(tiff: ImageFile.ImageFile) -> bool:
    """Of some rare kinds of deep TIFF, both decoders give wrong pixels in silence."""
    tags, names = tiff.getexif(), ExifTags.Base
    is_deep = np.max(tags.get(names.BitsPerSample, 8)) > 8
    is_planar = tags.get(names.PlanarConfiguration) == 2 and len(tiff.getbands()) > 1
    is_swapped = tiff.mode == "F" and tags.endian == ">" and tags.get(names.Compression, 1) != 1
    return bool(
        is_deep and (is_planar or is_swapped or tags.get(names.PhotometricInterpretation) == 0)
    )


def _to_rgb(path: str | Path, stored: ImageFile.ImageFile, bits: BitDepth) -> Pixels:
    if stored.format == "TIFF" and _is_garbled(stored):
        raise ValueError("its kind of deep TIFF is not supported; export it as a PNG")
    if stored.mode[0] in "IF":  # Pillow would clip deep grey.
        grey = _from_deep(np.array(_upright(stored)), bits)
        return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    # Of deep colour, it would keep only the high byte.
    is_deep_ppm = stored.format == "PPM" and "65535" in str(stored.tile)
    if stored.mode != "P" and (";16" in str(stored.tile) or is_deep_ppm):
        flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
        _, pages = cv2.imreadmulti(str(path), stored.tell(), 1, flags=flags)
        if not pages:
            raise ValueError("it is damaged")
        return cv2.cvtColor(bits.to_eight_bits(pages[0]), cv2.COLOR_BGR2RGB)
    picture = _upright(stored)
    if picture.has_transparency_data:
        picture = picture.convert("RGBA")
        if np.ptp(np.asarray(picture)[..., 3]):  # An even alpha is a camera's padding.
            picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture)
    return np.array(picture.convert("RGB"))


def _from_deep(grey: np.ndarray, bits: BitDepth) -> np.ndarray:
    is_float = grey.dtype.kind == "f"
    if not 0 <= grey.min() <= grey.max() <= (1 if is_float else 65535):
        return stretched(grey)
    if is_float:
        return cv2.convertScaleAbs(grey, alpha=255)
    return bits.to_eight_bits(grey.astype(np.uint16))
