"""Camera frames from a ROS 2 or ROS 1 bag, read without ROS.

The storage files are asked what they hold. metadata.yaml is missing after a crash, and rosbag2 has
written it with the last part's times, no storage identifier, and counts of zero.
"""

import logging
import re
import shutil
import sqlite3
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from yoro_ros.errors import InputError, YoroError
from yoro_ros.image.bit_depth import BitDepth
from yoro_ros.image.encodings import decode
from yoro_ros.sources.frames import BAG_FILE, Source, SourceFrame, Window, unreadable
from yoro_ros.sources.rig import JUMP_NS

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_PART = re.compile(r"_(\d+)(?=\.\w+$)")
log = logging.getLogger(__name__)
IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class Bag:
    """The open parts of one recording, the earliest first."""

    def __init__(self, path: Path, parts: dict[Path, Any]) -> None:
        self.path, self.files, self.parts = path, [*parts], [*parts.values()]
        self._connections = [one for part in self.parts for one in part.connections if one.msgcount]

    def topics(self, types: tuple[str, ...]) -> list[str]:
        return sorted({one.topic for one in self._connections if one.msgtype in types})

    def count(self, topic: str) -> int:
        return sum(one.msgcount for one in self._connections if one.topic == topic)

    def messages(self, *topics: str) -> Iterator[tuple[str, int, Callable[[], Any]]]:
        """Each one's topic, its time in the bag, and what loads it or raises `InputError`."""
        for part in self.parts:
            if connections := [one for one in part.connections if one.topic in topics]:
                for connection, recorded, data in part.messages(connections):
                    yield connection.topic, recorded, partial(_message, connection, data)

    def goes_back(self, topic: str) -> bool:
        """Whether the bag's own clock was reset. `messages` sorts by it, and so mixes the runs."""
        times = (time for part in self.parts for time in _times_as_written(part, topic))
        return any(after < before - JUMP_NS for before, after in pairwise(times))

    def first(self, topic: str) -> Any:
        for _, _, load in self.messages(topic):
            with suppress(InputError):
                return load()
        raise InputError(f"every message on {topic} in {self.path} is damaged")

    def camera(self, topic: str | None) -> str:
        """`topic` may be left out where the bag has one colour camera."""
        if not (names := self.topics(IMAGE_TYPES)):
            raise YoroError(
                f"{self.path} has no Image or CompressedImage messages; record a camera topic"
            )
        if topic:
            chosen = [name for name in names if name.strip("/") == topic.strip("/")]
        else:
            chosen = names if len(names) == 1 else [*filter(self._is_colour, names)]
        if len(chosen) != 1:
            problem = f"no images on {topic}" if topic else "several image topics"
            choices = ", ".join(names)
            raise YoroError(f"{self.path} has {problem}; choose with --topic from: {choices}")
        return chosen[0]

    def _is_colour(self, topic: str) -> bool:
        with suppress(InputError):
            return decode(self.first(topic)).size > 0
        return False


def _times_as_written(part: Any, topic: str) -> list[int]:
    """The library sorts every kind of file by time, so each is asked in its own way."""
    if not (own := [one for one in part.connections if one.topic == topic]):
        return []
    if isinstance(part, rosbag1.Reader):
        places = [(at.chunk_pos, at.offset, at.time) for one in own for at in part.indexes[one.id]]
        return [time for _, _, time in sorted(places)]
    if part.path.suffix == ".mcap":
        return [time for _, time, _ in part.storage.messages_scan(own)]
    rows = part.storage.dbconn.execute("SELECT topic_id, timestamp FROM messages ORDER BY id")
    return [time for id, time in rows if any(one.id == id for one in own)]


def open_bag(path: Path, topic: str | None, window: Window) -> Source:
    with opened_bag(path) as bag:
        camera, start = bag.camera(topic), bag.parts[0].start_time
        duration = (max(part.end_time for part in bag.parts) - start) / 1e9
        count = bag.count(camera)

    def frames() -> Iterator[SourceFrame]:
        take, bits = window.sampler(), BitDepth()
        with opened_bag(path, bag.files) as again:
            for index, (_, recorded, load) in enumerate(again.messages(camera)):
                name, time = f"{index:06}", (recorded - start) / 1e9
                if time >= window.end:
                    return
                if take(time):
                    try:  # Now and in order, as the bit depth goes by the frames before.
                        yield SourceFrame(name, decode(load(), bits).copy, time=time)
                    except InputError as error:
                        yield unreadable(name, error, time)

    return Source(frames(), window.count(duration, count), (count - 1) / duration or None)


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
def opened_bag(bag: Path, files: list[Path] | None = None) -> Iterator[Bag]:
    """With those of its files that are sound and not empty."""
    files = files or (_files(bag) if bag.is_dir() else [bag])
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
            yield Bag(bag, {file: reader for file, reader in ordered if reader.message_count})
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


@cache
def _types(version: Stores) -> Any:
    """The bag's own definitions are never parsed: another topic's could make it unreadable."""
    store = get_typestore(version)
    for name in {*TF_TYPES} - {*store.types}:
        store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", name))
    return store


def _message(connection: Any, data: bytes) -> Any:
    try:
        if isinstance(connection.owner, rosbag1.Reader):
            message = _types(Stores.ROS1_NOETIC).deserialize_ros1(data, connection.msgtype)
            # ROS 1 writes a calibration's K, D, R and P in capitals.
            return SimpleNamespace(**{name.lower(): one for name, one in vars(message).items()})
        data = zstd.decompress(data) if data[:4] == _ZSTD_MAGIC else data
        return _types(Stores.ROS2_HUMBLE).deserialize_cdr(data, connection.msgtype)
    except Exception as error:
        raise InputError(f"the message is damaged ({error})") from error
