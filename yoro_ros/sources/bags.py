"""Camera frames from a ROS 2 or ROS 1 bag, read without ROS.

The storage files are asked what they hold. metadata.yaml is missing after a crash, and rosbag2 has
written it with the last part's times, no storage identifier, and counts of zero.
"""

import logging
import re
import shutil
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from yoro_ros.errors import InputError, YoroError
from yoro_ros.image.bit_depth import BitDepth
from yoro_ros.image.encodings import decode
from yoro_ros.sources.frames import BAG_FILE, Source, SourceFrame, Window, unreadable

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_PART = re.compile(r"_(\d+)(?=\.\w+$)")
log = logging.getLogger(__name__)
IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
# The bag's own definitions are never parsed: one that another topic has could make it unreadable.
_types = cache(get_typestore)


def open_bag(path: Path, topic: str | None, window: Window) -> Source:
    """`topic` may be left out where the bag has one colour camera."""
    with opened_bag(path) as opened:
        files, parts = list(opened), list(opened.values())
        topic = choose_topic(parts, path, topic)
        start = parts[0].start_time
        duration = (max(part.end_time for part in parts) - start) / 1e9
        count = sum(one.msgcount for part in parts for one in _cameras(part, topic))

    def frames() -> Iterator[SourceFrame]:
        take, bits = window.sampler(), BitDepth()
        with _opened(path, files) as opened:
            for index, (stamp, message) in enumerate(_messages([*opened.values()], topic)):
                name, time = f"{index:06}", (stamp - start) / 1e9
                if time >= window.end:
                    return
                if take(time):
                    try:  # Now and in order, as the bit depth goes by the frames before.
                        yield SourceFrame(name, decode(message_of(*message), bits).copy, time=time)
                    except InputError as error:
                        yield unreadable(name, error, time)

    return Source(frames(), window.count(duration, count), (count - 1) / duration or None)


def opened_bag(path: Path) -> AbstractContextManager[dict[Path, Any]]:
    return _opened(path, _files(path) if path.is_dir() else [path])


def _files(folder: Path) -> list[Path]:
    """The parts of one recording, whose names differ only in their numbers."""
    # Of a part that was being compressed when the recorder stopped, the plain file is whole.
    files = sorted(filter(BAG_FILE.fullmatch, (one.name for one in folder.iterdir())), reverse=True)
    parts = {name.removesuffix(".zstd"): folder / name for name in files}
    metadata = folder / "metadata.yaml"
    text = metadata.read_text(errors="replace") if metadata.is_file() else ""
    listed = set(re.findall(r"[^\s/'\"\[,]+\.(?:mcap|db3)", text))
    if listed & parts.keys() and (lost := {n for n in listed if not any(n in p for p in parts)}):
        log.warning("%s lacks %s, so its frames are missing", folder, ", ".join(sorted(lost)))
    series = {name: _series(name) for name in parts}
    own = {series[name] for name in parts if name in text}
    if not own and len(own := set(series.values())) > 1:
        raise YoroError(f"{folder} holds several recordings; give one file, such as {files[-1]}")
    names = [name for name in sorted(parts) if series[name] in own]
    numbers = {int(found[1]) for name in names if (found := _PART.search(name))}
    if not listed & parts.keys() and numbers and max(numbers) - min(numbers) >= len(numbers):
        log.warning("The numbers of the parts in %s have a gap, so frames are missing", folder)
    return [parts[name] for name in names]


def _series(name: str) -> str:
    """A part has its own time in its name in ROS 1, and where its number comes first."""
    is_timed = name.lower().endswith(".bag") or re.match(r"\d{1,3}_", name)
    return re.sub(r"\d+", "", name) if is_timed else _PART.sub("", name)


@contextmanager
def _opened(bag: Path, files: list[Path]) -> Iterator[dict[Path, Any]]:
    """A reader for each file that is sound and not empty, the earliest first."""
    repair = "`rosbag reindex`" if bag.suffix == ".bag" else "`mcap recover` or sqlite3's .recover"
    cure = f"if its recording was cut short, repair it with {repair}"
    readers: dict[Path, Any] = {}
    failures = {}
    with ExitStack() as stack:
        for file in files:
            try:
                reader = rosbag1.Reader if file.suffix.lower() == ".bag" else rosbag2.Reader
                readers[file] = stack.enter_context(reader(_unpacked(file, stack)))
            except Exception as error:  # The storage and compression libraries each have their own.
                failures[file] = f"cannot read the bag {file} ({error}); {cure}"
        if not readers:
            raise YoroError(failures[files[0]])
        for failure in failures.values():
            log.warning("Skipped a part: %s", failure)
        ordered = sorted(readers.items(), key=lambda one: one[1].start_time)
        try:
            yield {file: reader for file, reader in ordered if reader.message_count}
        except YoroError:
            raise
        except Exception as error:
            raise YoroError(f"cannot read the bag {bag} ({error}); {cure}") from error


def _unpacked(file: Path, stack: ExitStack) -> Path:
    """The file, or a copy that is not compressed and holds what a crash left in SQLite's log."""
    journal = file.with_name(f"{file.name}-wal")
    is_compressed = file.suffix.lower() == ".zstd"
    if not (is_compressed or (journal.is_file() and journal.stat().st_size)):
        return file
    folder = Path(stack.enter_context(TemporaryDirectory()))
    if is_compressed:
        with zstd.open(file) as packed, (folder / file.stem).open("wb") as plain:
            shutil.copyfileobj(packed, plain)
        return folder / file.stem
    for one in (file, journal):
        shutil.copyfile(one, folder / one.name)
    with closing(sqlite3.connect(folder / file.name)) as database:
        database.execute("PRAGMA wal_checkpoint")
    return folder / file.name


def _cameras(part: Any, topic: str | None = None) -> list[Any]:
    connections = (one for one in part.connections if one.msgtype in IMAGE_TYPES and one.msgcount)
    return [one for one in connections if topic in (None, one.topic)]


def _messages(parts: list[Any], topic: str) -> Iterator[tuple[int, tuple[Any, bytes]]]:
    for part in parts:
        if connections := _cameras(part, topic):
            for connection, stamp, data in part.messages(connections):
                yield stamp, (connection, data)


def message_of(connection: Any, data: bytes) -> Any:
    try:
        if isinstance(connection.owner, rosbag1.Reader):
            return _types(Stores.ROS1_NOETIC).deserialize_ros1(data, connection.msgtype)
        data = zstd.decompress(data) if data[:4] == _ZSTD_MAGIC else data
        return _types(Stores.ROS2_HUMBLE).deserialize_cdr(data, connection.msgtype)
    except Exception as error:
        raise InputError(f"the message is damaged ({error})") from error


def choose_topic(parts: list[Any], path: Path, topic: str | None) -> str:
    names = sorted({one.topic for part in parts for one in _cameras(part)})
    if not names:
        raise YoroError(f"{path} has no Image or CompressedImage messages; record a camera topic")
    if topic:
        chosen = [name for name in names if name.strip("/") == topic.strip("/")]
        problem = f"no images on {topic}"
    else:
        chosen = names if len(names) == 1 else [name for name in names if _is_camera(parts, name)]
        problem = "several image topics"
    if len(chosen) != 1:
        raise YoroError(f"{path} has {problem}; choose with --topic from: {', '.join(names)}")
    return str(chosen[0])


def _is_camera(parts: list[Any], topic: str) -> bool:
    """False for depth images."""
    try:
        decode(message_of(*next(_messages(parts, topic))[1]))
    except InputError:
        return False
    return True
