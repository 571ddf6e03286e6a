"""Which depth, calibration and pose each frame of a bag gets. No model is run."""

import argparse
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from yoro_ros.cli.map import add_arguments
from yoro_ros.errors import YoroError
from yoro_ros.sources.bags import opened_bag
from yoro_ros.sources.rig import stamp_ns
from yoro_ros.sources.tour import Tour

PINHOLE = np.array([[50.0, 0, 32], [0, 50, 24], [0, 0, 1]])
EYE = "eye_optical"


class Recording:
    """Messages are recorded a tenth of a second apart, whatever their stamps."""

    def __init__(self, ros=2, tf_type="tf2_msgs/TFMessage"):
        self.store = get_typestore(Stores.ROS2_HUMBLE if ros == 2 else Stores.ROS1_NOETIC)
        self.ros, self.tf_type, self.rows = ros, tf_type, []
        self.storage, self.times = rosbag2.StoragePlugin.SQLITE3, count(10**8, 10**8)
        if ros == 1:
            fields = "geometry_msgs/TransformStamped[] transforms"
            self.store.register(get_types_from_msg(fields, tf_type.replace("/", "/msg/")))

    def new(self, kind, *fields):
        return self.store.types[kind.replace("/", "/msg/")](*fields)

    def header(self, seconds, frame):
        stamp = self.new("builtin_interfaces/Time", int(seconds), round(seconds % 1 * 1e9))
        return self.new("std_msgs/Header", *[0] * (self.ros == 1), stamp, frame)

    def image(self, topic, seconds, value, encoding="32FC1", frame=EYE):
        shape, kind = ((48, 64, 3), "u1") if encoding == "rgb8" else ((48, 64), "f4")
        data = np.full(shape, value, kind).view(np.uint8)
        fields = (self.header(seconds, frame), 48, 64, encoding, 0, data[0].size, data.ravel())
        self.rows.append((topic, self.new("sensor_msgs/Image", *fields)))

    def shoot(self, seconds, value=1, eye="/eye", colour="image", depth="depth", frame=EYE):
        """Its colour and its metres are both `value`. Rectified, its focal length is 40."""
        rectified = np.c_[PINHOLE, np.zeros(3)]
        rectified[0, 0] = rectified[1, 1] = 40
        lens = ("plumb_bob", np.zeros(5), PINHOLE.ravel(), np.eye(3).ravel(), rectified.ravel())
        whole = self.new("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
        fields = (self.header(seconds, frame), 48, 64, *lens, 0, 0, whole)
        self.rows.append((f"{eye}/camera_info", self.new("sensor_msgs/CameraInfo", *fields)))
        if depth:
            self.image(f"{eye}/{depth}", seconds, value, frame=frame)
        self.image(f"{eye}/{colour}", seconds, value, "rgb8", frame)

    def tf(self, seconds, x, parent="map", child=EYE, topic="/tf"):
        step = self.new("geometry_msgs/Vector3", float(x), 0.0, 0.0)
        turn = self.new("geometry_msgs/Quaternion", 0.0, 0.0, 0.0, 1.0)
        move = self.new("geometry_msgs/Transform", step, turn)
        one = self.new("geometry_msgs/TransformStamped", self.header(seconds, parent), child, move)
        self.rows.append((topic, self.new(self.tf_type, [one])))

    def views(self, *flags):
        path = Path("bag" if self.ros == 2 else "tour.bag")
        if not path.exists():
            self._write(path)
        add_arguments(parser := argparse.ArgumentParser())
        with opened_bag(path) as bag:
            self.tour = Tour(bag, parser.parse_args(["bag", "out", *flags]))
            return [*filter(None, self.tour)]

    def seen(self, *flags):
        """Each view's colour, its metres, and the camera's x."""
        return [
            (rgb[0, 0, 0], view.depth.depth[0, 0], view.pose.translation[0])
            for rgb, view in self.views(*flags)
        ]

    def _write(self, path):
        pack = self.store.serialize_cdr if self.ros == 2 else self.store.serialize_ros1
        options = {"version": 8, "storage_plugin": self.storage} if self.ros == 2 else {}
        with (rosbag2 if self.ros == 2 else rosbag1).Writer(path, **options) as bag:
            kinds = {topic: one.__msgtype__ for topic, one in self.rows}
            topics = {t: bag.add_connection(t, k, typestore=self.store) for t, k in kinds.items()}
            for time, (topic, one) in zip(self.times, self.rows, strict=False):
                bag.write(topics[topic], time, pack(one, one.__msgtype__))


@pytest.fixture
def bag(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Recording()


@pytest.mark.parametrize("tf_type", ["tf2_msgs/TFMessage", "tf/tfMessage"])
def test_a_ros_1_bag_gives_views(bag, tf_type):
    bag = Recording(1, tf_type)
    bag.tf(4, 10, "/map", "/" + EYE)
    bag.shoot(5, 2)
    bag.tf(6, 20, "/map", "/" + EYE)
    assert bag.seen() == [(2, 2, 15)] and bag.tour.frame == "map"


@pytest.mark.parametrize("depth", ["depth/depth_registered", "stereo/image_raw"])
@pytest.mark.parametrize("other", ["confidence/confidence_map", "ir/image", "depth/confidence"])
def test_another_image_of_one_channel_is_not_taken_for_depth(bag, depth, other):
    bag.tf(0, 7, topic="/tf_static")
    bag.shoot(5, 2, "/conference_robot", depth=depth)
    bag.image(f"/conference_robot/{other}", 5, 9)
    assert bag.seen() == [(2, 2, 7)]


def test_two_images_that_may_be_depth_need_a_choice(bag):
    bag.tf(0, 7, topic="/tf_static")
    bag.shoot(5, 2, depth="range")
    bag.image("/eye/quality", 5, 9)
    with pytest.raises(YoroError, match="--depth-topic from: /eye/quality, /eye/range"):
        bag.seen()
    assert bag.seen("--depth-topic", "eye/range") == [(2, 2, 7)]


def test_each_of_two_robots_has_its_own_tf_and_depth(bag):
    for number in (1, 2, 3):
        bag.tf(0, number, "base_link", topic=f"/r{number}/tf_static")
        bag.tf(5, 10 * number, child="base_link", topic=f"/r{number}/tf")
        bag.shoot(5, number, f"/r{number}/eye", depth="depth" * (number < 3))
    assert bag.seen("--topic", "/r1/eye/image") == [(1, 1, 11)]
    assert bag.seen("--topic", "/r2/eye/image") == [(2, 2, 22)]
    with pytest.raises(YoroError, match="no depth for /r3/eye/image"):
        bag.seen("--topic", "/r3/eye/image")


def test_a_camera_outside_both_robots_namespaces_needs_its_tf_named(bag):
    bag.tf(5, 1, topic="/r1/tf")
    bag.tf(5, 2, topic="/r2/tf")
    bag.shoot(5)
    with pytest.raises(YoroError, match="--tf-topic from: /r1/tf, /r2/tf"):
        bag.seen()
    assert bag.seen("--tf-topic", "/r2/tf") == [(1, 1, 2)]


@pytest.mark.parametrize("tf_is_late", [False, True])
def test_after_a_reset_of_the_clock_a_frame_gets_what_was_recorded_with_it(bag, tf_is_late):
    for value, seconds in enumerate([5, 6, 7, 5, 6, 7], 1):
        steps = [(bag.tf, 10 * value), (bag.shoot, value)]
        for record, what in steps[:: -1 if tf_is_late else 1]:
            record(seconds, what)
    assert bag.seen() == [(value, value, 10 * value) for value in range(1, 7)]


@pytest.mark.parametrize("storage", ["ROS 1", "MCAP", "SQLITE3"])
@pytest.mark.parametrize("second_run", [5.5, 8])
def test_a_bag_whose_own_clock_goes_back_is_refused(bag, storage, second_run):
    bag = Recording(1) if storage == "ROS 1" else bag
    bag.storage = getattr(rosbag2.StoragePlugin, storage, None)
    for value, seconds in enumerate([5, 6, 7, second_run, second_run + 1], 1):
        bag.tf(seconds, 10 * value)
        bag.shoot(seconds, value)
    if second_run == 8:  # A converter may write one topic after another, which is no reset.
        bag.rows.sort(key=lambda row: row[0])
    headers = (getattr(one, "transforms", [one])[0].header for _, one in bag.rows)
    bag.times = map(stamp_ns, headers)  # As `ros2 bag record --use-sim-time` has them.
    if second_run == 8:
        assert bag.seen() == [(value, value, 10 * value) for value in range(1, 6)]
    else:
        with pytest.raises(YoroError, match="goes back.*--use-sim-time"):
            bag.seen()


def test_a_frame_that_changes_its_parent_has_the_parent_of_each_moment(bag):
    bag.tf(0, 100, child="cart", topic="/tf_static")
    bag.tf(0, 200, child="arm", topic="/tf_static")
    for seconds, x, parent in [(4, 1, "cart"), (6, 3, "cart"), (8, 5, "arm"), (10, 7, "arm")]:
        bag.tf(seconds, x, parent)
        bag.shoot(seconds + 1)
    assert [x for *_, x in bag.seen()] == [102, 103, 206]
    assert bag.tour.skipped.total() == 1


@pytest.mark.parametrize(("colour", "focal"), [("image_raw", 50), ("image_rect_color", 40)])
def test_as_in_the_node_names_tell_a_rectified_image_and_a_body_frame(bag, colour, focal):
    bag.tf(0, 7, child="eye", topic="/tf_static")
    bag.tf(0, 1, "eye", EYE, topic="/tf_static")
    bag.shoot(5, colour=colour, frame="eye")
    [(_, view)] = bag.views()
    assert (view.depth.camera.matrix[0, 0], view.pose.translation[0]) == (focal, 8)


def test_depth_that_is_compressed_with_rvl_is_called_so(bag):
    bag.tf(0, 7, topic="/tf_static")
    bag.shoot(5, depth="")
    fields = (bag.header(5, EYE), "16UC1; compressedDepth rvl", np.zeros(32, np.uint8))
    bag.rows.append(("/eye/depth/compressedDepth", bag.new("sensor_msgs/CompressedImage", *fields)))
    assert bag.seen() == [] and "RVL; set its publisher's format to png" in str(bag.tour.skipped)
