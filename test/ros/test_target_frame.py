"""3D in the robot's frame, and tracks that outlast a look away. `transforms.py` supplies tf2."""

import itertools
import sys

import numpy as np
import pytest
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from yoro_ros.ros.inputs import depth_pairing
from yoro_ros.ros.messages import location_of, points_of
from yoro_ros.ros.protocol import LATCHED

from ..geometry import rendering
from ..geometry.test_shape import share_on, yaw_error
from .blobs import ReasoningBlobs
from .robot import BLOB_NODE, PATIENCE, header_at, message, reasons_in, wait_for
from .table import CENTRE, INFO, SIZE, shot


@pytest.fixture
def start(robot, tf, monkeypatch):
    """Starts the node, and returns a function that shows it one frame and gives its 3D entries."""
    monkeypatch.setattr(depth_pairing, "MAX_WAIT_SECONDS", 60)
    monkeypatch.setattr("yoro_ros.pipeline.locator._MASKS_SHARE", 1e9)  # No frame is passed over.
    robot.model, seconds = ReasoningBlobs(), itertools.count(1000, 0.5)
    robot.probe.create_publisher(CameraInfo, "camera_info", LATCHED).publish(
        message(INFO, header_at(0))
    )

    def look(*view, transform="early"):
        (pose, rgb, depth, _), header = shot(*view), header_at(next(seconds))
        if transform == "early":
            tf.send("base_link", header, pose)
        robot.send(depth, header, "depth")
        robot.show(rgb, header)
        if transform == "late":
            tf.send("base_link", header, pose)
        look.header = header_at(Time.from_msg(header.stamp).nanoseconds / 1e9, "base_link")
        return robot.result(robot.detections_3d, look.header).detections

    def start(**parameters):
        usual = {"query": "red box", "target_frame": "/base_link", "transform_timeout": 10}
        robot.start(**usual | parameters).publisher(Image, "depth")
        wait_for(lambda: tf.is_heard() and robot.node.channels[0].camera.depth.expected)
        return look

    return start


@pytest.mark.parametrize("oriented", [False, True])
def test_a_still_object_stays_within_two_centimetres_as_the_camera_pans(start, oriented):
    look = start(oriented_boxes=oriented)
    entries = [look(yaw)[0] for yaw in (-15, -5, 0, 12)]
    positions = np.array([location_of(entry).position for entry in entries])
    assert np.linalg.norm(positions[:, None] - positions, axis=2).max() < 0.02
    assert positions[0] == pytest.approx(CENTRE, abs=0.015 if oriented else 0.08)
    assert len({entry.id for entry in entries}) == 1
    for box in map(location_of, entries if oriented else ()):
        assert box.size == pytest.approx(SIZE, rel=0.15) and yaw_error(box, 30) < 10
        assert 0 < box.covariance[0] < 0.03**2


def test_a_late_transform_is_waited_for_and_a_missing_one_is_named(start, robot):
    look = start()
    assert location_of(look(0, transform="late")[0]).position == pytest.approx(CENTRE, abs=0.08)
    assert robot.set("transform_timeout", 0.05).successful
    assert (
        look(12, transform=None) == []
    )  # Not placed by the last transform, which is 12 degrees off.
    assert robot.status("no transform from 'camera_optical' to 'base_link'")
    _, rgb, depth, _ = shot()
    robot.film(rgb, rate=5, depth=depth)
    robot.say("ask", "#t\nred box\nblue box")
    assert reasons_in(robot.reply("t", robot.answers_3d)) == ["no_transform", None]
    assert reasons_in(robot.reply("t")) == [None, None]


def test_a_track_outlasts_a_look_away_and_says_whether_it_is_still_there(start, robot):
    tracks = robot.listen(Detection3DArray, "tracks_3d")
    look, two = start(max_instances=2), ((0.7, -0.14), (0.7, 0.14))

    def presence():
        entries = robot.result(tracks, look.header).detections
        return {entry.id: entry.results[1].hypothesis.class_id for entry in entries}

    wait_for(lambda: robot.node.channels[0].outputs._tracks_3d.get_subscription_count())
    right, left = (e.id for e in sorted(look(0, two), key=lambda e: e.bbox.center.position.y))
    assert all(look(90, two) == [] for _ in range(6))
    assert presence() == {left: "out_of_view", right: "out_of_view"}
    # From here the left one is where the right one was in the picture, and the right one is gone.
    assert [[entry.id for entry in look(22, two[1:])] for _ in range(2)] == [[left]] * 2
    assert [[entry.id for entry in look(0, two[1:])] for _ in range(4)] == [[left]] * 4
    assert presence() == {left: "seen", right: "missing"}
    assert robot.set("track_memory", 1).successful
    look(0, two[1:])
    assert presence() == {left: "seen"}


def test_each_tracked_object_gets_a_frame_a_marker_and_points(start, robot, tf):
    markers, clouds = robot.listen(MarkerArray, "markers"), robot.listen(PointCloud2, "points")
    look = start(broadcast_frames=True, oriented_boxes=True)
    (entry,) = wait_for(lambda: look(0) if markers and clouds else look(0) and None)

    def broadcast():
        try:
            return tf.buffer.lookup_transform("base_link", f"object_{entry.id}", Time())
        except tf.error:
            return None

    place = wait_for(broadcast).transform.translation
    assert (place.x, place.y, place.z) == pytest.approx(CENTRE, abs=0.015)
    _, box, label = markers[-1].markers
    assert box.header.frame_id == "base_link" and label.pose.position.z > SIZE[2]
    points = points_of(robot.result(clouds, look.header))
    assert share_on(rendering.carton(), points.xyz) > 0.95 and (points.rgb == (220, 30, 30)).all()


def test_a_call_names_its_own_frame(robot, tf):
    (pose, rgb, depth, _), robot.model = shot(), ReasoningBlobs()
    robot.start()

    def shoot():
        header = header_at(robot.probe.get_clock().now().nanoseconds / 1e9)
        tf.send("base_link", header, pose)
        for topic, content in (("depth", depth), ("camera_info", INFO), ("image", rgb)):
            robot.send(content, header, topic)

    for kind, topic in ((Image, "image"), (Image, "depth"), (CameraInfo, "camera_info")):
        robot.publisher(kind, topic)
    robot.probe.create_timer(0.2, shoot)
    box = robot.client().ask("red box", PATIENCE, target_frame="base_link", points=True)
    assert (box.frame_id, box.header.frame_id) == ("base_link", "camera_optical")
    assert box.location.position == pytest.approx(CENTRE, abs=0.015)
    assert share_on(rendering.carton(), box.points.xyz) > 0.95
    lost = robot.client().ask("red box", PATIENCE, target_frame="moon")
    assert (lost.found, lost.reason, lost.box) == (False, "no_transform", box.box)


def test_without_tf2_a_target_frame_is_refused_with_the_cure(robot, monkeypatch):
    monkeypatch.setitem(sys.modules, "tf2_ros", None)
    assert "tf2-ros-py" in robot.start().set("target_frame", "map").reason
    assert robot.client().ask("red", PATIENCE, target_frame="map").reason == "no_transform"


def test_without_a_target_frame_tf2_is_not_imported(robot, tmp_path):
    (tmp_path / "tf2_ros.py").write_text("raise SystemExit('imported')")
    path = ":".join([str(tmp_path), *sys.path])
    robot.run(*BLOB_NODE, "--ros-args", "-r", f"__ns:={robot.namespace}", PYTHONPATH=path)
    robot.wait_until_ready()
    robot.query("red")
    assert robot.show(shot()[1]).detections
