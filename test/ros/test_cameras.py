import sys
import time
from pathlib import Path

import pytest
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import Image

from yoro_ros.resources import shipped
from yoro_ros.ros.messages import box_of
from yoro_ros.ros.protocol import LATCHED

from ..image import cameras
from .blobs import BLUE, RED, WHITE, scene
from .robot import header_at, message, queries_in, wait_for

CAMERA = (sys.executable, str(Path(__file__).with_name("camera_process.py")))


def boxes(detections):
    return [box_of(entry) for entry in detections.detections]


def test_every_encoding_gives_the_same_box_as_rgb8(robot):
    robot.start(query="red\nblue\nwhite")
    for encoding in cameras.COLOUR + cameras.MONO:
        expected = [WHITE] if encoding in cameras.MONO else [RED, BLUE, WHITE]
        for padding, big_endian in ((0, False), (13, True)):
            found = boxes(robot.show(cameras.encoded(scene(), encoding, padding, big_endian)))
            assert found == [pytest.approx(box, abs=1) for box in expected], encoding


def test_boxes_are_in_each_images_pixels_as_its_size_changes(robot):
    robot.start(query="red")
    for width, height in ((1280, 720), (480, 640), (3840, 2160), (64, 48)):
        box = (width // 2, height // 4, width - 2, height // 2)
        assert boxes(robot.show(cameras.encoded(scene((width, height), red=box), "bgr8"))) == [box]


def test_an_engine_build_for_a_new_shape_happens_once_and_is_not_taken_for_a_hang(robot):
    robot.model.input_size = lambda width, height: (width, height)
    robot.start(query="red", watchdog_timeout=2)
    robot.model.warm_up = lambda *_, **__: robot.model.gate.wait()
    robot.model.gate.clear()
    header = robot.send(scene())
    time.sleep(2.2)
    robot.status("engine build")
    assert not robot.model.runs
    robot.model.gate.set()
    assert boxes(robot.result(robot.detections, header)) == [RED]
    robot.model.warm_up = None
    assert boxes(robot.show(scene())) == [RED]


def test_the_array_and_each_entry_carry_the_images_header(robot):
    header = header_at(1234.000000789, "wrist_camera")
    result = robot.start(query="red\nblue").show(scene(), header)
    assert [entry.header for entry in result.detections] == [header, header]


@pytest.mark.parametrize("remap", ["/cam/image_raw", "/cam/image_raw/compressed"])
def test_the_remap_applies_before_the_compressed_suffix(robot, remap):
    robot.start([f"image:={robot.namespace}{remap}"], query="red", image_transport="compressed")
    for codec in ("jpeg", "png"):
        found = robot.show(cameras.compressed(scene(), codec), topic="cam/image_raw/compressed")
        assert boxes(found) == [pytest.approx(RED, abs=2)]


def test_a_camera_with_only_a_compressed_topic_is_pointed_out_and_can_be_switched_to(robot):
    robot.start(query="red", image_transport="raw")
    frame = message(cameras.compressed(scene(), "png"), header_at(1))
    publisher = robot.probe.create_publisher(type(frame), "image/compressed", 1)
    robot.probe.create_timer(0.1, lambda: publisher.publish(frame))
    robot.status("set image_transport:=auto")
    assert robot.set("image_transport", "compressed").successful
    assert boxes(robot.result(robot.detections, frame.header)) == [RED]


def test_a_separate_camera_process_is_followed_through_restarts_with_either_reliability(robot):
    robot.start(query="red")
    for reliability, width in (("reliable", 640), ("best_effort", 320), ("reliable", 1280)):
        camera = robot.run(*CAMERA, robot.namespace, reliability, str(width), "480")
        policy = ReliabilityPolicy[reliability.upper()]

        def followed(name=f"{reliability} {width}", policy=policy):
            readers = robot.probe.get_subscriptions_info_by_topic(f"{robot.namespace}/image")
            ours = [m for m in robot.detections if m.header.frame_id == name]
            return [r.qos_profile.reliability for r in readers] == [policy] and ours[2:]

        assert boxes(wait_for(followed)[-1]) == [RED]
        camera.terminate()
        camera.wait()
    stamps = [(m.header.stamp.sec, m.header.stamp.nanosec) for m in robot.detections]
    assert len(set(stamps)) == len(stamps)


def test_the_shipped_profile_carries_best_effort_1080p(robot):
    robot.start(query="red")
    profile = str(shipped("config") / "large_images.xml")
    arguments = (robot.namespace, "best_effort", "1920", "1080")
    camera = robot.run(*CAMERA, *arguments, FASTRTPS_DEFAULT_PROFILES_FILE=profile)
    assert boxes(wait_for(lambda: robot.detections[5:])[-1]) == [RED]
    assert "XMLPARSER" not in camera.output()
    if sys.platform == "linux":
        # Two frames fit the segment, and three segments fit a Docker container's /dev/shm.
        assert 2 * 1920 * 1080 * 3 < max(segment_sizes(camera.pid)) < (64 << 20) / 3


def segment_sizes(pid):
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        if "/dev/shm/" in line:
            start, end = line.split()[0].split("-")
            yield int(end, 16) - int(start, 16)


def test_a_latched_image_is_processed(robot):
    publisher = robot.probe.create_publisher(Image, "image", LATCHED)
    publisher.publish(message(scene(), header_at(7)))
    assert boxes(robot.start(query="red").result(robot.detections, header_at(7))) == [RED]


def test_a_bad_frame_is_counted_and_the_next_one_is_answered(robot):
    robot.start(query="red")
    broken = cameras.encoded(scene())
    broken.data = broken.data[:100]
    robot.send(broken)
    assert robot.figures("undecodable frame: 100 bytes")["frames_undecodable"] == "1"
    assert queries_in(robot.show(scene())) == ["red"]
    assert len(robot.detections) == 1


def test_a_slow_model_skips_to_the_newest_frame(robot):
    """So a frame waits for the run in progress and its own: two runs, however fast the camera."""
    robot.start(query="red", follow=False).model.gate.clear()
    sent = [robot.send(scene())]
    wait_for(lambda: robot.model.runs)
    for count in range(2, 31):
        sent.append(robot.send(scene()))
        robot.wait_for_frames(count)
    robot.model.gate.set()
    robot.result(robot.detections, sent[-1])
    assert [m.header for m in robot.detections] == [sent[0], sent[-1]]
    assert robot.figures(lambda status: True)["frames_dropped"] == "28"


def test_a_looping_bag_stalls_nothing_and_starts_a_new_track(robot):
    robot.start(query="red", max_rate=50)
    ids = []
    for seconds in (500.0, 500.1, 20.0, 20.1):
        time.sleep(2 / 50)  # A frame that comes faster than `max_rate` is not looked at.
        ids.append(robot.show(scene(), header_at(seconds)).detections[0].id)
    assert ids[0] == ids[1] != ids[2] == ids[3]
