"""How a camera's messages are read. The node and `yoro map` share it, so it needs no ROS."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from yoro_ros.errors import InputError
from yoro_ros.geometry.camera_model import CameraModel
from yoro_ros.geometry.depth import DepthView
from yoro_ros.image.encodings import decode_depth
from yoro_ros.image.images import Size

JUMP_NS = 1_000_000_000
"""A stamp this far behind the one before it means that the clock was reset."""
COMPRESSED = re.compile("[/_]compressed(Depth)?$")
_RECTIFIED = re.compile("[/_]rect(ified)?([/_]|$)")  # As image_proc and the drivers name them.


def stamp_ns(header: Any) -> int:
    return int(header.stamp.sec * 1_000_000_000 + header.stamp.nanosec)


def numbers_of(transform: Any) -> np.ndarray:
    """A `geometry_msgs/Transform` as its translation and then its quaternion."""
    step, turn = transform.translation, transform.rotation
    return np.array((step.x, step.y, step.z, turn.x, turn.y, turn.z, turn.w))


@dataclass(frozen=True)
class Rig:
    """What the node's parameters of these names say of a camera."""

    optical_frame: str = ""
    rectified: bool = False
    assume_registered_depth: bool = False
    off_centre: bool = False
    depth_tolerance: float = 0.05

    @classmethod
    def of(cls, settings: Any, image_topic: str = "") -> "Rig":
        """From the node's settings, or a command's arguments."""
        rig = cls(**{name: getattr(settings, name) for name in cls.__dataclass_fields__})
        return replace(rig, rectified=rig.rectified or bool(_RECTIFIED.search(image_topic)))

    def fits(self, header: Any, colour: Any) -> bool:
        """Whether depth or a calibration with this header is in the colour image's frame."""
        frames = ("", colour.frame_id.lstrip("/"))
        return self.assume_registered_depth or header.frame_id.lstrip("/") in frames

    def depth_view(self, colour: Any, size: Size, depth: Any, info: Any) -> DepthView:
        """For the image that has the header `colour`. Raises `InputError`."""
        for name, header in (("depth", depth.header), ("camera_info", info.header)):
            if not self.fits(header, colour):
                raise InputError(
                    f"{name} is in the frame {header.frame_id!r} and the image in "
                    f"{colour.frame_id!r}; use depth aligned to the colour camera (RealSense: "
                    "align_depth.enable:=true; Orbbec: depth_registration:=true), or set "
                    "assume_registered_depth:=true (yoro map: --assume-registered-depth)"
                )
        camera = CameraModel.from_camera_info(info, size, self.rectified, self.off_centre)
        return DepthView(*decode_depth(depth), camera, size)
