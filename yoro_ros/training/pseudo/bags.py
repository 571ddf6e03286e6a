"""Camera frames from a ROS 2 bag, read without ROS."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from yoro_ros.errors import InputError, YoroError
from yoro_ros.scene.frames import decode
from yoro_ros.training.pseudo.sources import Frame, Pixels, Source, Window

_IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")


def open_bag(path: Path, topic: str | None, window: Window) -> Source:
    """`topic` may be left out where the bag has one colour camera."""
    if path.is_dir() and not (path / "metadata.yaml").exists():
        raise YoroError(f"{path} has no metadata.yaml; give a .mcap or .db3 file in it instead")
    with _reader(path) as bag:
        topic = _choose_topic(bag, path, topic)
        count = window.count(bag.duration / 1e9, bag.topics[topic].msgcount)

    def frames() -> Iterator[Frame]:
        take = window.sampler()
        with _reader(path) as bag:
            messages = bag.messages(bag.topics[topic].connections)
            for index, (connection, stamp, data) in enumerate(messages):
                time = (stamp - bag.start_time) / 1e9
                if time >= window.end:
                    return
                if take(time):
                    yield Frame(f"{index:06}", partial(_pixels, bag, data, connection.msgtype))

    return Source(frames(), count)


@contextmanager
def _reader(path: Path) -> Iterator[AnyReader]:
    try:
        # Bags from before Iron carry no message definitions.
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as bag:
            yield bag
    except YoroError:
        raise
    except Exception as error:  # The storage and compression libraries each have their own.
        raise YoroError(
            f"cannot read the bag {path} ({error}); if its recording was cut short, repair it "
            "with `ros2 bag reindex` or `mcap recover`"
        ) from error


def _pixels(bag: AnyReader, data: bytes, kind: str) -> Pixels:
    try:
        message: Any = bag.deserialize(data, kind)
    except Exception as error:
        raise InputError(f"the message is damaged ({error})") from error
    return decode(message).rgb


def _choose_topic(bag: AnyReader, path: Path, topic: str | None) -> str:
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


def _is_camera(bag: AnyReader, topic: str) -> bool:
    """False for depth images."""
    connection, _, data = next(bag.messages(bag.topics[topic].connections))
    try:
        _pixels(bag, data, connection.msgtype)
    except InputError:
        return False
    return True
