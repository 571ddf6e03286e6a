import pytest
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image

from yoro_ros.pipeline.health import Meter

from .blobs import scene
from .robot import wait_for


def test_a_meter():
    meter = Meter()
    for number in range(5000):
        meter.mark(number / 30, seconds=(number % 100 + 1) / 1000)
    now = 4999 / 30
    assert (meter.count, meter.rate(now)) == (5000, pytest.approx(30))
    assert meter.rate(now + 2.5) == pytest.approx(15, abs=0.3)
    assert meter.rate(now + 6) == 0
    assert (meter.milliseconds(50), meter.milliseconds(99)) == pytest.approx((50.5, 99), abs=0.1)


def test_a_healthy_node_is_ok_and_gives_its_figures(robot):
    robot.model.seconds = 0.02
    robot.start(query="red", min_rate=0).film(scene(), rate=10)
    wait_for(lambda: robot.detections[10:])
    figures = robot.figures(lambda status: (status.level, status.message) == (status.OK, "active"))
    assert figures["backend"] == "blobs"
    assert figures["depth"] == "no 3D: nobody publishes depth; set depth_topic"
    assert 0 < float(figures["output_fps"]) < 20 and 0 < float(figures["input_fps"]) < 20
    times = [figures[k] for k in ("grounder_median_ms", "latency_median_ms", "latency_p99_ms")]
    assert 20 <= float(times[0]) <= float(times[1]) <= float(times[2])


def test_no_images_no_query_and_each_mismatch_name_their_cause(robot):
    robot.model.dispatcher.cpu_despite_gpu = True
    robot.model.passed_over = {"tensorrt": "not installed"}
    robot.start(image_reliability="reliable")
    status = robot.status(f"no images: nobody publishes {robot.namespace}/image")
    assert status.level == status.WARN
    assert f"no query: publish one on {robot.namespace}/query" in status.message
    assert "on the CPU although this machine has a GPU (tensorrt: not installed)" in status.message

    robot.probe.create_publisher(Image, "image", qos_profile_sensor_data)
    robot.status(f"QoS mismatch: {robot.namespace}/image is best effort")
    assert robot.set("image_reliability", "auto").successful
    assert "mismatch" not in robot.status("though it has a publisher").message


def test_a_topic_of_the_wrong_type(robot):
    robot.probe.create_publisher(CompressedImage, "image", 1)
    robot.start(image_transport="raw")
    robot.status("carries sensor_msgs/msg/CompressedImage, not sensor_msgs/msg/Image")


@pytest.mark.parametrize(
    ("camera", "model_seconds", "max_rate", "cause"),
    [
        (4, 0, 0, "arrive from the camera"),
        (30, 0.4, 0, "the model takes"),
        (30, 0, 2, "max_rate is 2"),
    ],
)
def test_running_below_15_fps_names_its_cause(robot, camera, model_seconds, max_rate, cause):
    robot.model.seconds = model_seconds
    robot.start(query="red", follow=False, max_rate=max_rate).film(scene(), rate=camera)
    assert "FPS, below 15" in robot.status(cause).message
