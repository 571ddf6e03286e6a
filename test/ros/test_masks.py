"""The stream's masks and points, and the full mask for an ask."""

import numpy as np
import pytest
from sensor_msgs.msg import Image, PointCloud2

from yoro_ros.pipeline import locating
from yoro_ros.ros.messages import location_of

from .blobs import BLUE, RED, ReasoningBlobs, scene
from .robot import queries_in, reasons_in, wait_for
from .table import INFO, SIZE, shot


def labels_of(message):
    assert message.encoding == "mono16"
    return np.frombuffer(message.data, "<u2").reshape(message.height, message.width)


def test_pixel_n_belongs_to_entry_n_minus_1_and_only_a_subscriber_pays(robot, monkeypatch):
    made, make = [], locating.quick_mask
    monkeypatch.setattr(locating, "quick_mask", lambda *given: made.append(1) or make(*given))
    robot.start(query="green\nblue\nred").result(robot.detections_3d, robot.send(scene()))
    assert not made
    masks = robot.listen(Image, "masks")
    robot.film(scene())
    labels = labels_of(wait_for(lambda: masks)[0])
    assert queries_in(robot.result(robot.detections, masks[0].header)) == ["blue", "red"]
    expected = np.zeros((240, 320))
    for label, (x0, y0, x1, y1) in enumerate((BLUE, RED), start=1):
        expected[y0:y1, x0:x1] = label
    assert (labels == expected).all() and robot.model.outlined == 0


def test_with_depth_the_mask_follows_its_edges_and_the_released_box_stays(robot):
    _, rgb, depth, truth = shot()
    robot.start(query="red").film(rgb, rate=5, depth=depth, camera_info=INFO)
    before = wait_for(lambda: [one for one in robot.detections_3d if one.detections])[0]
    masks, clouds = robot.listen(Image, "masks"), robot.listen(PointCloud2, "points")
    overlays = robot.listen(Image, "overlay")
    wait_for(lambda: masks and clouds and overlays)
    cloud = wait_for(lambda: [one for one in clouds[1:] if one.width])[0]
    mask = labels_of(robot.result(masks, cloud.header)) == 1
    assert (mask & truth).sum() / (mask | truth).sum() > 0.85
    assert [field.name for field in cloud.fields] == ["x", "y", "z", "rgb", "label"]
    assert set(np.frombuffer(cloud.data, "<u4")[4::5]) == {1}
    assert (
        robot.result(robot.detections_3d, cloud.header).detections[0].bbox
        == before.detections[0].bbox
    )
    drawn = np.frombuffer(robot.result(overlays, cloud.header).data, np.uint8).reshape(rgb.shape)
    assert (drawn != rgb).any(2)[mask].mean() > 0.99


@pytest.mark.parametrize("question", ["red box", "red glass"])
def test_oriented_boxes_give_an_ask_the_full_mask(robot, question):
    robot.model = ReasoningBlobs()
    depth = shot()[2] if question == "red box" else shot(0, ())[2]
    robot.start(oriented_boxes=True, ask_timeout=60).film(
        shot()[1], 5, depth=depth, camera_info=INFO
    )
    robot.say("ask", f"#t\n{question}")
    reply = robot.reply("t", robot.answers_3d)
    assert robot.model.outlined == 1
    if question == "red box":
        assert location_of(reply.detections[0]).size == pytest.approx(SIZE, rel=0.15)
    else:
        assert reasons_in(reply) == ["no_depth"]
