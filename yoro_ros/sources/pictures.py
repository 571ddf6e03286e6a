"""Frames from a folder of pictures, or from one that moves."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from pathlib import Path

from yoro_ros.errors import InputError, YoroError
from yoro_ros.files import files_below
from yoro_ros.image.contact_sheet import SHEET_SUFFIX
from yoro_ros.image.images import frame_numbers, is_picture, read_frames, read_image
from yoro_ros.sources.frames import Source, SourceFrame, Window, unreadable

log = logging.getLogger(__name__)
_SIDECARS = {".json", ".jsonl", ".journal", ".txt", ".xml", ".yaml", ".yml", ".csv", ".md", ".xmp"}
# A number that stands alone may have a fraction, as a time has; "cam0.10" is two numbers.
_NUMBER = re.compile(r"((?<![a-z\d.])\d+\.\d+(?!\.?\d)|\d+)", re.ASCII)


def list_images(folder: Path) -> list[Path]:
    """Pictures in and below the folder, by their numbers, without earlier runs' sheets."""
    pictures, others = [], Counter[str]()
    for path in files_below(folder):
        if path.suffix.lower() in _SIDECARS or path.name.endswith(SHEET_SUFFIX):
            continue
        if is_picture(path):
            pictures.append(path)
        else:
            others[path.suffix or path.name] += 1
    if pictures and others:
        kinds = ", ".join(f"{count} {suffix}" for suffix, count in others.most_common(8))
        log.warning(
            "Left out %d files of %s that are no pictures: %s", others.total(), folder, kinds
        )
    return sorted(pictures, key=partial(_natural_order, nanoseconds=_has_nanoseconds(pictures)))


def _has_nanoseconds(pictures: list[Path]) -> bool:
    """Scripts often name a frame f"{sec}.{nanosec}", which leaves out a fraction's first zeros."""
    numbers = [
        one.split(".") for path in pictures for one in _NUMBER.findall(path.stem) if "." in one
    ]
    fractions = [fraction for _, fraction in numbers if fraction != "0"]
    if max(map(len, fractions), default=0) != 9 or any(one[0] == "0" for one in fractions):
        return False
    # A float has no zeros at its end, and since 1970 too few digits.
    return any(len(whole) >= 9 or len(part) == 9 and part[-1] == "0" for whole, part in numbers)


def _natural_order(path: Path, nanoseconds: bool) -> tuple[list[list[str | Decimal]], Path]:
    def number(text: str) -> Decimal:
        whole, _, fraction = text.partition(".")
        return Decimal(f"{whole}.{fraction:0>9}" if nanoseconds else text)

    names = (_NUMBER.split(name.casefold()) for name in (*path.parent.parts, path.stem))
    return [[number(one) if n % 2 else one for n, one in enumerate(name)] for name in names], path


def count_frames(picture: Path) -> int:
    """One for a bad file, which is reported when it is read."""
    try:
        return len(frame_numbers(picture))
    except InputError:
        return 1


def open_images(folder: Path, paths: list[Path]) -> Source:
    if not paths:
        raise YoroError(f"{folder} holds no images; give images, a video or a ROS bag")

    def frames() -> Iterator[SourceFrame]:
        for path in paths:
            name = path.relative_to(folder).as_posix()
            if count_frames(path) == 1:
                yield SourceFrame(name, partial(read_image, path), path)
            else:
                for frame in open_animation(path, Window(every=0)).frames:
                    yield SourceFrame(f"{name}#{frame.name}", frame.load)

    return Source(frames(), len(paths))


def open_animation(path: Path, window: Window) -> Source:
    """A GIF or the like, timed as a video is, or a TIFF's pages."""

    def frames() -> Iterator[SourceFrame]:
        take, time, index = window.sampler(), 0.0, -1
        try:
            for index, (rgb, seconds) in enumerate(read_frames(path)):
                if seconds and time >= window.end:
                    return
                if not seconds or take(time):
                    yield SourceFrame(f"{index:06}", rgb.copy, time=time if seconds else None)
                time = round(time + (seconds or 0), 6)
        except InputError as error:
            yield unreadable(f"{index + 1:06}", error)

    total = count_frames(path)
    try:
        seconds = next(read_frames(path))[1]
    except InputError:
        seconds = None
    if not seconds:
        return Source(frames(), total)
    return Source(frames(), window.count(total * seconds, total), 1 / seconds)
