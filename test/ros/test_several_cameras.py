"""Cameras that share one model, and `qos_overrides`."""

import pytest
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from sensor_msgs.msg import Image
from std_msgs.msg import Bool, String
from vision_msgs.msg import Detection2DArray

from yoro_ros.errors import YoroError
from yoro_ros.ros.client import GroundingClient
from yoro_ros.ros.launch_arguments import read_arguments
from yoro_ros.ros.messages import box_of
from yoro_ros.ros.protocol import LATCHED

from .blobs import BLUE, RED, WHITE, scene
from .robot import PATIENCE, queries_in, wait_for


def start(robot, cameras="head, wrist", **parameters):
    loads = []
    robot.ready = robot.listen(Bool, "wrist/ready", LATCHED)
    heard = [robot.listen(Detection2DArray, f"{name}/detections") for name in ("head", "wrist")]
    robot.start(factory=lambda _: loads.append(1) or robot.model, cameras=cameras, **parameters)
    assert loads == [1]
    return heard


@pytest.mark.parametrize("cameras", ["head, wrist", ["head", "wrist"]])
def test_each_has_its_own_topics_queries_and_tracks(robot, cameras):
    remap = ["wrist/image:=hand_camera"]
    head, wrist = start(robot, cameras, query="red", remap=remap, **{"wrist.query": "blue"})
    robot.film(scene(), topic="head/image")
    robot.film(scene(red=WHITE, blue=RED), topic="hand_camera")
    wait_for(lambda: len(head) > 3 and len(wrist) > 3)
    seen = [
        {(box_of(m.detections[0]), m.detections[0].id) for m in one[:4]} for one in (head, wrist)
    ]
    ((first, id),), ((second, other),) = seen
    assert (first, second) == (RED, RED) and id != other

    robot.publisher(String, "head/query").publish(String(data="blue\nwhite"))
    wait_for(lambda: queries_in(head[-1]) == ["blue", "white"])
    assert box_of(head[-1].detections[0]) == BLUE and queries_in(wrist[-1]) == ["blue"]
    with GroundingClient(robot.probe, f"{robot.namespace}/wrist") as client:
        assert (
            client.ask("red", PATIENCE).box == client.ask("red", PATIENCE, masks=True).box == WHITE
        )
    assert robot.status(lambda status: status.name.endswith(": wrist"))
    assert not robot.set("wrist.max_rate", "fast").successful


def test_they_take_turns_at_a_slow_model(robot):
    start(robot, follow=False, **{"head.query": "red", "wrist.query": "blue"})
    ground, channels = robot.model.passes, robot.node.channels

    def slowly(*arguments, **named):
        counts = [(one.health.frames_in, one.health.frames_in.count) for one in channels]
        wait_for(lambda: all(meter.count > count for meter, count in counts) or len(runs) > 30)
        return ground(*arguments, **named)

    runs, robot.model.passes = robot.model.runs, slowly
    robot.film(scene(), rate=60, topic="head/image")
    robot.film(scene(), rate=15, topic="wrist/image")
    wait_for(lambda: len(runs) > 31)
    assert runs[2:22].count(["red"]) == runs[2:22].count(["blue"]) == 10


@pytest.mark.parametrize("cameras", ["head,head", "head/left", "1st"])
def test_bad_names_are_refused(robot, cameras):
    with pytest.raises(YoroError, match="different names"):
        robot.start(cameras=cameras)


def test_the_launch_file_takes_a_topic_for_each():
    given = {"cameras": "head,wrist", "image_topic": "/a, /b", "depth_topic": ",/d"}
    remapped = [("head/image", "/a"), ("wrist/image", "/b"), ("wrist/depth", "/d")]
    assert read_arguments(given).remappings == remapped
    with pytest.raises(YoroError, match="1 topics for 2 cameras"):
        read_arguments(given | {"image_topic": "/a"})


def test_qos_overrides_are_honoured_and_touch_no_other_topic(robot):
    start = f"qos_overrides.{robot.namespace}"
    overrides = {
        f"{start}/overlay.publisher.reliability": "best_effort",
        f"{start}/answers.publisher.durability": "transient_local",
        f"{start}/image.subscription.reliability": "BEST_EFFORT",
    }
    robot.start(query="red", **overrides)
    robot.probe.create_publisher(Image, "image", 1)
    wait_for(lambda: robot.node.channels[0].camera._image.has_publisher)

    def qos(topic, find=robot.probe.get_publishers_info_by_topic):
        return wait_for(lambda: find(f"{robot.namespace}/{topic}"))[-1].qos_profile

    assert qos("overlay").reliability == ReliabilityPolicy.BEST_EFFORT
    assert qos("answers").durability == DurabilityPolicy.TRANSIENT_LOCAL
    assert qos("answers_3d").durability == DurabilityPolicy.VOLATILE
    assert (
        qos("image", robot.probe.get_subscriptions_info_by_topic).reliability
        == ReliabilityPolicy.BEST_EFFORT
    )


@pytest.mark.parametrize(("policy", "value"), [("reliability", "fast"), ("depth", 0), ("speed", 1)])
def test_a_bad_override_is_named(robot, policy, value):
    with pytest.raises(YoroError, match=f"image.subscription.{policy}"):
        robot.start(**{f"qos_overrides./image.subscription.{policy}": value})
