import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import CameraInfo, Image
from visualization_msgs.msg import Marker, MarkerArray

from yoro_ros.geometry.depth import DepthView
from yoro_ros.ros.inputs import depth_pairing
from yoro_ros.ros.messages import location_of
from yoro_ros.ros.protocol import LATCHED

from ..image import cameras
from .blobs import RED, scene
from .robot import header_at, message, queries_in, reasons_in, wait_for

INFO = cameras.calibration((320, 240), 300, (159.5, 119.5))
FOLDED = cameras.calibration(
    (320, 240), 300, (160, 120), distortion_model="equidistant", d=[-5.0, 0.0, 0.0, 0.0]
)
RED_POSITION = (-0.6, -0.4 / 3, 2.0)


def depth(red=2.0, encoding="16UC1", stride=1):
    metres = np.full((240, 320), 4.0)
    metres[RED[1] : RED[3], RED[0] : RED[2]] = red
    return cameras.encoded_depth(metres[::stride, ::stride], encoding)


@pytest.fixture
def rgbd(robot, monkeypatch):
    """The node with a standing query and a latched calibration. Late depth is never too late."""
    monkeypatch.setattr(depth_pairing, "MAX_WAIT_SECONDS", 60)
    robot.probe.create_publisher(CameraInfo, "camera_info", LATCHED).publish(
        message(INFO, header_at(0))
    )
    robot.start(query="red", ask_timeout=60).publisher(Image, "depth")
    return robot


def send_depth(robot, content, header):
    """One at a time, since the node's subscription keeps only the newest."""
    robot.send(content, header, "depth")
    history = robot.node.channels[0].camera.depth.history
    wait_for(lambda: any(kept.header == header for kept in list(history)))


def distance(robot, header):
    (entry,) = robot.result(robot.detections_3d, header).detections
    return entry.bbox.center.position.z


@pytest.mark.parametrize(("encoding", "stride"), [("16UC1", 1), ("32FC1", 2)])
def test_a_3d_entry_in_metres(rgbd, encoding, stride):
    header = header_at(10)
    send_depth(rgbd, depth(2.0, encoding, stride), header)
    (flat,) = rgbd.show(scene(), header).detections
    (entry,) = rgbd.result(rgbd.detections_3d, header).detections
    assert location_of(entry).position == pytest.approx(RED_POSITION, abs=1e-3)
    assert location_of(entry).size == pytest.approx((0.4, 0.533, 0), abs=2e-3)
    assert (entry.header, entry.id, entry.bbox.center.orientation.w) == (header, flat.id, 1)
    assert entry.results[0].pose.pose == entry.bbox.center
    assert entry.results[0].hypothesis == flat.results[0].hypothesis


@pytest.mark.parametrize("colour_comes_after", range(4))
def test_the_depth_of_the_nearest_stamp_is_used_whichever_comes_first(rgbd, colour_comes_after):
    depths = [(9.97, 1.0), (10.01, 2.0), (10.04, 3.0)]
    for seconds, metres in depths[:colour_comes_after]:
        send_depth(rgbd, depth(metres), header_at(seconds))
    rgbd.show(scene(), header_at(10))  # The 2D result does not wait.
    for seconds, metres in depths[colour_comes_after:]:
        send_depth(rgbd, depth(metres), header_at(seconds))
    assert distance(rgbd, header_at(10)) == 2.0


def test_a_slow_model_does_not_lose_its_frames_depth(rgbd):
    rgbd.model.gate.clear()
    rgbd.send(scene(), header_at(10))
    wait_for(lambda: rgbd.model.runs)
    for number in range(40):
        send_depth(rgbd, depth(3.0 if number else 2.0, stride=4), header_at(10 + number / 30))
    rgbd.model.gate.set()
    assert distance(rgbd, header_at(10)) == 2.0


def test_after_a_bag_loops_depth_pairs_again(rgbd):
    for seconds, metres in ((500, 3.0), (20, 2.0)):
        rgbd.show(scene(), header_at(seconds))
        send_depth(rgbd, depth(metres), header_at(seconds))
        assert distance(rgbd, header_at(seconds)) == metres


def test_depth_in_another_frame_is_refused_until_the_user_overrides_it(rgbd):
    def look(seconds):
        send_depth(rgbd, depth(), header_at(seconds, "camera_depth_optical"))
        return rgbd.result(rgbd.detections_3d, rgbd.send(scene(), header_at(seconds)))

    assert not look(10).detections
    rgbd.status("depth is in the frame 'camera_depth_optical'")
    assert rgbd.set("assume_registered_depth", True).successful
    assert queries_in(look(11)) == ["red"]


@pytest.mark.parametrize(
    ("streams", "cause"),
    [
        ({"depth": depth()}, "no camera_info has arrived"),
        ({"depth": depth(0.0), "camera_info": INFO}, "only holes"),
        ({"depth": scene(), "camera_info": INFO}, "the depth encoding is 'rgb8'"),
        ({"depth": depth(), "camera_info": FOLDED}, "distortion cannot be undone"),
    ],
    ids=["no calibration", "holes", "colour", "lens"],
)
def test_without_usable_depth_there_is_no_entry_and_the_diagnostics_say_why(robot, streams, cause):
    robot.start(query="red", ask_timeout=60).film(scene(), **streams)
    robot.say("ask", "#t\nred")
    assert reasons_in(robot.reply("t", robot.answers_3d)) == ["no_depth"]
    status = robot.status(cause)
    assert status.level == status.WARN
    assert not any(message.detections for message in wait_for(lambda: robot.detections_3d))


def test_depth_beyond_the_tolerance_is_not_used(rgbd, monkeypatch):
    monkeypatch.setattr(depth_pairing, "MAX_WAIT_SECONDS", 0.1)
    send_depth(rgbd, depth(), header_at(10.2))
    assert not rgbd.result(rgbd.detections_3d, rgbd.send(scene(), header_at(10))).detections
    rgbd.status("the nearest depth stamp is 0.200 s")


def test_markers_vanish_with_their_object_their_query_or_the_camera(rgbd):
    markers = rgbd.listen(MarkerArray, "markers")
    wait_for(lambda: rgbd.node.channels[0].outputs.markers._publisher.get_subscription_count())

    def drawn(picture, seconds):
        header = header_at(seconds)
        send_depth(rgbd, depth(), header)
        rgbd.send(picture, header)
        return wait_for(lambda: [m for m in markers if m.markers[0].header == header])[0].markers

    wipe, box, label = drawn(scene(), 10)
    assert (wipe.action, box.type, label.text) == (Marker.DELETEALL, Marker.CUBE, "red 0.90")
    assert (box.pose.position.z, box.scale.x) == pytest.approx((2.0, 0.4))
    assert label.pose.position.y < box.pose.position.y - box.scale.y / 2
    assert 0 < label.scale.x < label.scale.z
    assert box.lifetime.sec == label.lifetime.sec == 1
    assert [marker.action for marker in drawn(scene(blue=RED), 10.1)] == [Marker.DELETEALL]
    assert len(drawn(scene(), 10.2)) == 3
    rgbd.query("")
    wait_for(lambda: [marker.action for marker in markers[-1].markers] == [Marker.DELETEALL])


def test_an_ask_gets_markers_that_the_stream_does_not_wipe(robot):
    markers = robot.listen(MarkerArray, "markers")
    robot.start(query="blue", ask_timeout=60).film(scene(), depth=depth(), camera_info=INFO)
    wait_for(lambda: markers)
    robot.say("ask", "#t\nred")
    asked = robot.reply("t", robot.answers_3d).header

    def both():
        return [one.markers for one in markers if len(one.markers) == 5]

    shown = wait_for(lambda: [one for one in both() if one[0].header != asked][1:])[0]
    assert [marker.text for marker in shown if marker.text] == ["blue 0.90", "red 0.90"]
    assert shown[-1].header == asked != shown[0].header


@pytest.mark.parametrize("encoding", ["16UC1", "32FC1"])
def test_compressed_depth_and_the_calibration_beside_the_image_are_found(robot, encoding):
    robot.start(remap=["image:=colour/image_raw"], ask_timeout=60)
    packed = cameras.compressed_depth(np.full((240, 320), 2.0), encoding)
    others = {"depth/compressedDepth": packed, "colour/camera_info": INFO}
    robot.film(scene(), topic="colour/image_raw", **others)
    red = robot.client().ask("red", 60, in_3d=True)
    assert red.location.position == pytest.approx(RED_POSITION, abs=1e-3)


def test_a_frame_that_is_not_optical_gets_a_warning_whose_cure_works(robot):
    header = header_at(10, "camera_link")
    robot.start(query="red").film(scene(), header=header, depth=depth(), camera_info=INFO)
    robot.status("'camera_link' may not be an optical frame")
    assert robot.set("optical_frame", "lens").successful
    result = robot.result(robot.detections_3d, header_at(10, "lens"))
    assert result.detections[0].header.frame_id == "lens"
    assert robot.detections[-1].header == header


@pytest.mark.parametrize(("owner", "name"), [(DepthView, "locate"), (depth_pairing.Pair, "offer")])
def test_a_fault_in_any_callback_is_reported_and_survived(robot, monkeypatch, owner, name):
    robot.start(query="red", ask_timeout=2).film(scene(), depth=depth(), camera_info=INFO)
    with monkeypatch.context() as patch:
        patch.setattr(owner, name, lambda *_: [][0])
        robot.say("ask", "#t\nred")
        assert robot.status("IndexError").level == DiagnosticStatus.ERROR
        assert reasons_in(robot.reply("t", robot.answers_3d))[0] in ("no_depth", "error")
    assert robot.client().ask("red", 60, in_3d=True).location.position[2] == 2.0
