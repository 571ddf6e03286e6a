"""What a tf frame's name says of its axes, after REP 103 and REP 105."""

import re

FIXED_FRAMES = ("odom", "map", "world")
BASE_FRAMES = ("base_footprint", "base_link")
LEVEL_FRAMES = (*FIXED_FRAMES, *BASE_FRAMES)
"""Their z points up. The surest come first: a base with legs or rotors tilts."""

_ON_ROBOT = re.compile("base|link|body|chassis|trunk|torso|camera|optical")


def is_fixed(frame: str) -> bool:
    return re.split("[/_]", frame)[-1] in FIXED_FRAMES


def is_odometry(frame: str) -> bool:
    """Its origin is wherever the robot was switched on."""
    return "odom" in frame.rpartition("/")[2].lower()


def is_on_robot(frame: str) -> bool:
    return not is_fixed(frame) and bool(_ON_ROBOT.search(frame.rpartition("/")[2].lower()))


def odometry_frames(world: str, camera: str) -> list[str]:
    """Those against which a map's frame may move, the likeliest first."""
    prefixes = (
        world.removesuffix("map"),
        *(re.sub("[^/]*$", "", one) for one in (world, camera)),
        "",
    )
    names = ("odom", "odom_combined", *FIXED_FRAMES[1:] * is_on_robot(world))
    frames = dict.fromkeys(prefix + name for prefix in prefixes for name in names)
    return [] if is_odometry(world) else list(frames)


def is_level(frame: str) -> bool:
    """A base's prefix must be a namespace: a `gripper_base_link` points anywhere."""
    return is_fixed(frame) or frame.rpartition("/")[2] in LEVEL_FRAMES


def optical_frame_of(image_frame: str, given: str = "") -> str:
    """The frame whose z is the line of sight, and whose y is down in the image.

    An image may be stamped with a body frame, whose x is forward, and nothing in it says so. Its
    positions would be turned the wrong way under that name, so they get the name's optical twin.
    """
    is_optical = "optical" in image_frame.lower() or not image_frame
    return given or (image_frame if is_optical else f"{image_frame}_optical")
