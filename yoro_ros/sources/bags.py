"""Camera frames from a ROS 2 or ROS 1 bag, read without ROS."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from yoro_ros.errors import InputError, YoroError
from yoro_ros.scene.bit_depth import BitDepth
from yoro_ros.scene.encodings import decode
from yoro_ros.scene.images import Pixels
from yoro_ros.sources.frames import Source, SourceFrame, Window

_IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
# The bag's own definitions are never parsed: one that another topic has could make it unreadable.
_types = cache(get_typestore)


def open_bag(path: Path, topic: str | None, window: Window) -> Source:
    """`topic` may be left out where the bag has one colour camera."""
    if path.is_dir() and not (path / "metadata.yaml").exists():
        raise YoroError(f"{path} has no metadata.yaml; give a .mcap or .db3 file in it instead")
    if path.is_file() and path.suffix.lower() == ".zstd":
        raise YoroError(f"{path} is compressed; give the bag's folder, or unpack it with zstd -d")
    with _reader(path) as bag:
        topic = _choose_topic(bag, path, topic)
        count = window.count(bag.duration / 1e9, bag.topics[topic].msgcount)
        rate = (bag.topics[topic].msgcount - 1) * 1e9 / max(bag.duration, 1) or None

    def frames() -> Iterator[SourceFrame]:
        take, bits = window.sampler(), BitDepth()
        with _reader(path) as bag:
            messages = bag.messages(bag.topics[topic].connections)
            for index, (connection, stamp, data) in enumerate(messages):
                time = (stamp - bag.start_time) / 1e9
                if time >= window.end:
                    return
                if take(time):
                    try:  # Now and in order, as the bit depth goes by the frames before.
                        load = _pixels(bag, data, connection.msgtype, bits).copy
                    except InputError as error:
                        load = partial(_raise, error)
                    yield SourceFrame(f"{index:06}", load, time=time)

    return Source(frames(), count, rate)


def _raise(error: InputError) -> Pixels:
    raise error


@contextmanager
def _reader(path: Path) -> Iterator[Any]:
    is_ros1 = path.is_file() and path.suffix.lower() == ".bag"
    try:
        with (rosbag1.Reader if is_ros1 else rosbag2.Reader)(path) as bag:
            yield bag
    except YoroError:
        raise
    except Exception as error:  # The storage and compression libraries each have their own.
        repair = "`rosbag reindex`" if is_ros1 else "`ros2 bag reindex` or `mcap recover`"
        raise YoroError(
            f"cannot read the bag {path} ({error}); if its recording was cut short, repair it "
            f"with {repair}"
        ) from error


def _pixels(bag: Any, data: bytes, kind: str, bits: BitDepth | None = None) -> Pixels:
    try:
        if isinstance(bag, rosbag1.Reader):
            message: Any = _types(Stores.ROS1_NOETIC).deserialize_ros1(data, kind)
        else:
            message = _types(Stores.ROS2_HUMBLE).deserialize_cdr(data, kind)
    except Exception as error:
        raise InputError(f"the message is damaged ({error})") from error
    return decode(message, bits)


def _choose_topic(bag: Any, path: Path, topic: str | None) -> str:
    names = [n for n, info in bag.topics.items() if info.msgtype in _IMAGE_TYPES and info.msgcount]
    if not names:
        raise YoroError(f"{path} has no Image or CompressedImage messages; record a camera topic")
    if topic:
        chosen = [name for name in names if name.strip("/") == topic.strip("/")]
        problem = f"no images on {topic}"
    else:
        chosen = names if len(names) == 1 else [name for name in names if _is_camera(bag, name)]
        problem = "several image topics"
    if len(chosen) != 1:
        raise YoroError(f"{path} has {problem}; choose with --topic from: {', '.join(names)}")
    return str(chosen[0])


def _is_camera(bag: Any, topic: str) -> bool:
    """False for depth images."""
    connection, _, data = next(bag.messages(bag.topics[topic].connections))
    try:
        _pixels(bag, data, connection.msgtype)
    except InputError:
        return False
    return True
