"""Each driver's launch line, against topics, frames and encodings as that driver publishes them."""

from typing import NamedTuple

import numpy as np
import pytest

from yoro_ros.ros.launch_arguments import read_arguments
from yoro_ros.ros.messages import box_of, location_of

from ..image import cameras
from .blobs import RED, scene
from .robot import header_at, wait_for
from .test_3d import RED_POSITION, depth


class Driver(NamedTuple):
    line: str
    info_topic: str
    frame: str
    colour: str = "rgb8"
    depth: str = "16UC1"
    is_rectified: bool = False


DRIVERS = {
    "RealSense": Driver(
        "image_topic:=/camera/camera/color/image_raw "
        "depth_topic:=/camera/camera/aligned_depth_to_color/image_raw",
        "/camera/camera/color/camera_info",
        "camera_color_optical_frame",
    ),
    "Orbbec": Driver(
        "image_topic:=/camera/color/image_raw depth_topic:=/camera/depth/image_raw",
        "/camera/color/camera_info",
        "camera_color_optical_frame",
    ),
    "ZED": Driver(
        "image_topic:=/zed/zed_node/rgb/color/rect/image "
        "depth_topic:=/zed/zed_node/depth/depth_registered",
        "/zed/zed_node/rgb/color/rect/camera_info",
        "zed_left_camera_frame_optical",
        "bgra8",
        "32FC1",
        is_rectified=True,
    ),
    "OAK": Driver(
        "image_topic:=/oak/rgb/image_rect depth_topic:=/oak/stereo/image_raw",
        "/oak/rgb/camera_info",
        "oak_rgb_camera_optical_frame",
        "bgr8",
        is_rectified=True,
    ),
    "Gazebo": Driver(
        "image_topic:=/rgbd_camera/image depth_topic:=/rgbd_camera/depth_image",
        "/rgbd_camera/camera_info",
        "camera_link",
        depth="32FC1",
    ),
    "Isaac Sim": Driver(
        "image_topic:=/rgb depth_topic:=/depth optical_frame:=sim_camera",
        "/camera_info",
        "sim_camera",
        depth="32FC1",
    ),
}


def start(robot, line):
    """As the launch file would, but with the camera's topics in this test's namespace."""
    launch = read_arguments(dict(word.split(":=") for word in line.split()))
    given = ((name, topic) for name, topic in launch.remappings if topic.startswith("/"))
    remap = [f"{name}:={robot.namespace}/driver{topic}" for name, topic in given]
    robot.start(remap, query="red", **launch.parameters)
    return {name: f"driver{topic}" for name, topic in launch.remappings}


@pytest.mark.parametrize("name", DRIVERS)
def test_a_depth_cameras_line_gives_a_position(robot, name):
    driver, info = DRIVERS[name], cameras.calibration((320, 240), 300, (159.5, 119.5))
    if driver.is_rectified:  # K and D describe the raw image, and would misplace this one.
        info.p = np.column_stack([np.reshape(info.k, (3, 3)), np.zeros(3)]).ravel().tolist()
        info.k[0], info.d = 330.0, [-0.2, 0.0, 0.0, 0.0, 0.0]
    topics = start(robot, driver.line)
    others = {topics["depth"]: depth(encoding=driver.depth), f"driver{driver.info_topic}": info}
    colour, header = cameras.encoded(scene(), driver.colour), header_at(5, driver.frame)
    robot.film(colour, header=header, topic=topics["image"], **others)
    (entry,) = wait_for(lambda: [m for m in robot.detections_3d if m.detections])[0].detections
    assert location_of(entry).position == pytest.approx(RED_POSITION, abs=1e-3)
    assert entry.header.frame_id == ("camera_link_optical" if name == "Gazebo" else driver.frame)


@pytest.mark.parametrize(
    ("line", "topic"),
    [
        ("image_topic:=/camera1/image_compressed", "/camera1/image_compressed"),
        (
            "image_topic:=/camera1/image_compressed image_transport:=compressed",
            "/camera1/image_compressed",
        ),
        ("image_topic:=/camera1/image_raw", "/camera1/image_raw/compressed"),
        ("image_topic:=/camera1/jpeg", "/camera1/jpeg"),
    ],
)
def test_compressed_images_are_found_under_any_name(robot, line, topic):
    start(robot, line)
    (entry,) = robot.show(cameras.compressed(scene(), "png"), topic=f"driver{topic}").detections
    assert box_of(entry) == RED
