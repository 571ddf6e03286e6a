import re
import shutil
import sqlite3
import struct
from contextlib import closing

import cv2
import numpy as np
import pytest
from rosbags import rosbag1
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from yoro_ros.errors import YoroError
from yoro_ros.sources import is_bag
from yoro_ros.sources.bags import open_bag
from yoro_ros.sources.frames import Duplicates, Window, open_video

from ..labelling.scenes import PAINT, draw

STORE = get_typestore(Stores.ROS2_HUMBLE)


def moving_cup(index):
    return draw([("cup", (0.08 * index, 0.4, 0.08 * index + 0.2, 0.7), "red")])


def message(kind, rgb):
    types = {name.split("/")[-1]: kind for name, kind in STORE.types.items()}
    header = types["Header"](types["Time"](0, 0), "camera")
    height, width = rgb.shape[:2]
    if kind == "jpeg":
        return types["CompressedImage"](
            header, "jpeg", cv2.imencode(".jpg", rgb[..., ::-1])[1].ravel()
        )
    data = rgb[..., ::-1] if kind == "bgr8" else rgb[..., :2]
    return types["Image"](header, height, width, kind, 0, data[0].size, data.ravel())


def write_bag(
    path, topics, storage=StoragePlugin.MCAP, compression=None, other=None, frames=range(10)
):
    """Ten frames at 10 Hz on each topic."""
    writer = Writer(path, version=8, storage_plugin=storage)
    if compression:
        writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer:
        if other:
            odd = writer.add_connection(
                "/odd", other[0], msgdef=other[1], rihs01="RIHS01_" + 64 * "0"
            )
            writer.write(odd, 10**18, bytes(8))
        for topic, kind in topics.items():
            name = message(kind, moving_cup(0)).__msgtype__
            connection = writer.add_connection(topic, name, typestore=STORE)
            for index in frames:
                data = STORE.serialize_cdr(message(kind, moving_cup(index)), name)
                writer.write(connection, 10**18 + index * 10**8, data)
    return path


def write_video(path):
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, (160, 120))
    for index in range(10):
        video.write(moving_cup(index)[..., ::-1].copy())
    video.release()
    return path


def assert_shows_frames(source, indices):
    # Loaded after the source has ended, as a reader that runs ahead leaves its last frames.
    frames = [(int(frame.name), frame.load()) for frame in list(source.frames)]
    assert [index for index, _ in frames] == indices
    for index, rgb in frames:
        assert rgb[66, round(160 * (0.08 * index + 0.1))].tolist() == pytest.approx(
            PAINT["red"], abs=12
        )
        assert np.abs(rgb.astype(int) - moving_cup(index)).mean() < 4


@pytest.mark.parametrize("storage", [StoragePlugin.MCAP, StoragePlugin.SQLITE3])
@pytest.mark.parametrize("kind", ["bgr8", "jpeg"])
@pytest.mark.parametrize("compression", [None, CompressionMode.FILE, CompressionMode.MESSAGE])
def test_a_bag_gives_its_colour_frames(tmp_path, storage, kind, compression):
    bag = write_bag(tmp_path / "bag", {"/depth": "16UC1", "/camera": kind}, storage, compression)
    assert is_bag(bag)
    assert_shows_frames(open_bag(bag, None, Window(0.3)), [0, 3, 6, 9])


@pytest.mark.parametrize("storage", [StoragePlugin.MCAP, StoragePlugin.SQLITE3])
def test_a_bags_file_is_read_alone_and_a_cut_one_is_refused(tmp_path, storage):
    (file,) = write_bag(tmp_path / "bag", {"/camera": "bgr8"}, storage).glob("bag*")
    assert_shows_frames(open_bag(file, None, Window(0, 0.2, 0.5)), [2, 3, 4])
    file.write_bytes(file.read_bytes()[:20000])
    with pytest.raises(YoroError, match="cannot read the bag"):
        list(open_bag(file, None, Window()).frames)


@pytest.mark.parametrize("storage", [StoragePlugin.MCAP, StoragePlugin.SQLITE3])
@pytest.mark.parametrize(
    "other",
    [("robot/msg/Key", "char letter"), ("std_srvs/srv/Empty_Event", "Missing[<=1] request")],
)
def test_another_topics_odd_type_does_not_matter(tmp_path, storage, other):
    bag = write_bag(tmp_path / "bag", {"/camera": "bgr8"}, storage, other=other)
    assert_shows_frames(open_bag(bag, None, Window()), [0, 5])


def test_a_ros_1_bag_is_read(tmp_path):
    store, kind = get_typestore(Stores.ROS1_NOETIC), "sensor_msgs/msg/Image"
    with rosbag1.Writer(path := tmp_path / "old.bag") as writer:
        connection = writer.add_connection("/camera", kind, typestore=store)
        for index in range(10):
            data = STORE.serialize_cdr(message("bgr8", moving_cup(index)), kind)
            writer.write(connection, 10**18 + index * 10**8, STORE.cdr_to_ros1(data, kind))
    assert is_bag(path)
    assert_shows_frames(open_bag(path, None, Window()), [0, 5])


@pytest.mark.parametrize("compression", [CompressionMode.FILE, CompressionMode.MESSAGE])
def test_a_compressed_file_is_read_alone(tmp_path, compression):
    bag = write_bag(tmp_path / "bag", {"/camera": "bgr8"}, compression=compression)
    (file,) = bag.glob("bag*")
    assert is_bag(file)
    assert_shows_frames(open_bag(file, None, Window()), [0, 5])


def write_split_bag(path, storage):
    """A frame a part, the parts numbered past 9, and the metadata of the last part alone."""
    path.mkdir()
    for index in range(10):
        part = write_bag(path / f"run_{index + 5}", {"/camera": "jpeg"}, storage, frames=[index])
        for file in part.iterdir():
            file.replace(path / file.name)
    return path


@pytest.mark.parametrize("storage", [StoragePlugin.MCAP, StoragePlugin.SQLITE3])
def test_a_split_bag_is_read_whole_whatever_its_metadata_says(tmp_path, storage):
    metadata = (bag := write_split_bag(tmp_path / "bag", storage)) / "metadata.yaml"
    last = metadata.read_text()
    no_storage = re.sub(r"storage_identifier: \w+", 'storage_identifier: ""', last)
    for text in (last, no_storage, last.replace("count: 1", "count: 0"), last[:90], "", None):
        metadata.unlink() if text is None else metadata.write_text(text)
        source = open_bag(bag, None, Window(0.2, 0.3))
        assert is_bag(bag) and source.rate == pytest.approx(10)
        assert_shows_frames(source, [3, 5, 7, 9])


def test_a_part_that_is_cut_or_lost_is_named_and_the_rest_is_read(tmp_path, caplog):
    bag = write_split_bag(tmp_path / "bag", StoragePlugin.MCAP)
    (bag / "metadata.yaml").write_text("paths: [run_5.mcap, run_13.mcap, run_14.mcap]")
    (bag / "run_14.mcap").unlink()
    (bag / "run_13.mcap").write_bytes((bag / "run_13.mcap").read_bytes()[:900])
    (bag / "run_5_copy.mcap").write_bytes((bag / "run_5.mcap").read_bytes())
    assert_shows_frames(open_bag(bag, None, Window(0)), [*range(8)])
    assert "lacks run_14.mcap" in caplog.text and caplog.text.count("run_13.mcap") == 1
    (bag / "metadata.yaml").unlink()
    with pytest.raises(YoroError, match="several recordings"):
        open_bag(bag, None, Window())


def test_frames_that_a_crash_left_in_sqlites_log_are_read(tmp_path):
    (file,) = write_bag(tmp_path / "bag", {"/camera": "jpeg"}, StoragePlugin.SQLITE3).glob("bag*")
    with closing(sqlite3.connect(file)) as recorder:
        late = recorder.execute("SELECT * FROM messages WHERE id > 4").fetchall()
        recorder.executescript("DELETE FROM messages WHERE id > 4; PRAGMA journal_mode=WAL")
        recorder.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", late)
        recorder.commit()
        crashed = shutil.copytree(file.parent, tmp_path / "crashed")
    before = {one: one.read_bytes() for one in crashed.iterdir()}
    assert_shows_frames(open_bag(crashed, None, Window(0)), [*range(10)])
    assert {one: one.read_bytes() for one in crashed.iterdir()} == before


def test_two_cameras_need_a_topic(tmp_path):
    bag = write_bag(tmp_path / "bag", {"/a": "bgr8", "/b": "jpeg"})
    for topic in (None, "/c"):
        with pytest.raises(YoroError, match="--topic from: /a, /b"):
            open_bag(bag, topic, Window())
    assert_shows_frames(open_bag(bag, "b", Window()), [0, 5])


def test_a_video_is_sampled_by_time(tmp_path):
    video = write_video(tmp_path / "clip.avi")
    assert_shows_frames(open_video(video, Window(0.2, 0.1, 0.7)), [1, 3, 5])


def test_noise_and_a_revisited_view_are_duplicates_but_a_moved_cup_is_not():
    duplicates, noise = Duplicates(0.01), np.random.default_rng(0).integers(0, 12, (120, 160, 3))
    frames = [moving_cup(0), (moving_cup(0) + noise).astype(np.uint8), moving_cup(1), moving_cup(0)]
    assert [duplicates.is_new(frame) for frame in frames] == [True, False, True, False]
    assert all(map(Duplicates(0).is_new, frames))


def test_a_phones_video_is_turned_upright(tmp_path):
    path = tmp_path / "IMG_1.MOV"
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 10, (120, 160))
    video.write(np.rot90(moving_cup(0))[..., ::-1].copy())
    video.release()
    data = bytearray(path.read_bytes())
    quarter_turn = (0, 65536, 0, -65536, 0, 0, 0, 0, 2**30)
    struct.pack_into(">9i", data, data.index(b"tkhd") + 44, *quarter_turn)
    path.write_bytes(data)
    assert_shows_frames(open_video(path, Window()), [0])


def test_parts_of_two_days_are_two_recordings_and_a_gap_is_reported(tmp_path, caplog):
    bag = write_split_bag(tmp_path / "bag", StoragePlugin.MCAP)
    (bag / "metadata.yaml").unlink()
    (bag / "run_13.mcap").unlink()
    open_bag(bag, None, Window())
    assert "have a gap" in caplog.text
    for day, part in enumerate(sorted(bag.iterdir()), 1):
        part.rename(bag / f"rosbag2_2025_03_0{day}-10_00_00_0.mcap")
    with pytest.raises(YoroError, match="several recordings"):
        open_bag(bag, None, Window())
