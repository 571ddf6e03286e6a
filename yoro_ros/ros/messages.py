"""Our results as standard messages.

Every number passes through `float()`: rclpy sends garbage for an int or a NumPy scalar.
"""

import array
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Pose, PoseStamped
from sensor_msgs.msg import Image, PointCloud2, PointField
from std_msgs.msg import Header
from vision_msgs.msg import (
    Detection2D,
    Detection2DArray,
    Detection3D,
    Detection3DArray,
    ObjectHypothesisWithPose,
)

from yoro_ros.answer import Box, Detection, Location, Points
from yoro_ros.geometry.frame_names import optical_frame_of
from yoro_ros.geometry.transform import rotation_of
from yoro_ros.options import COULD_NOT_LOOK_SCORE, Reason

if TYPE_CHECKING:
    from yoro_ros.pipeline.request import Reply

# As PCL's PointXYZRGBL, whose colour is four bytes that claim to be a float.
_POINT = np.dtype([("xyz", "<f4", 3), ("bgra", "u1", 4), ("label", "<u4")])
_POINT_FIELDS = {
    **dict.fromkeys(("x", "y", "z", "rgb"), PointField.FLOAT32),
    "label": PointField.UINT32,
}


def stamp_ns(header: Header) -> int:
    return header.stamp.sec * 1_000_000_000 + header.stamp.nanosec


def header_at(nanoseconds: int, frame_id: str) -> Header:
    seconds, rest = divmod(nanoseconds, 1_000_000_000)
    return Header(stamp=Time(sec=seconds, nanosec=rest), frame_id=frame_id)


def header_of(reply: "Reply") -> Header:
    """That of the image which was looked at."""
    assert reply.frame
    return header_at(reply.frame.stamp_ns, reply.frame.frame_id)


def header_3d_of(reply: "Reply", optical_frame: str) -> Header:
    header = header_of(reply)
    header.frame_id = reply.options.target_frame or optical_frame_of(header.frame_id, optical_frame)
    return header


def image_message(rgb: np.ndarray, header: Header, encoding: str = "rgb8") -> Image:
    """`rgb` holds the pixels as `encoding` says."""
    height, width = rgb.shape[:2]
    message = Image(
        header=header, width=width, height=height, step=rgb[0].nbytes, encoding=encoding
    )
    message.data = array.array("B", rgb.tobytes())  # Plain bytes are checked one by one.
    return message


def cloud_message(objects: Sequence[Points | None], header: Header) -> PointCloud2:
    """A point's label is the place of its object in `objects`, from 1."""
    parts = [np.zeros(len(one.xyz) if one else 0, _POINT) for one in objects]
    for label, (part, one) in enumerate(zip(parts, objects, strict=True), start=1):
        if one:
            part["xyz"], part["bgra"][:, :3], part["label"] = one.xyz, one.rgb[:, ::-1], label
    data = b"".join(part.tobytes() for part in parts)
    message = PointCloud2(header=header, height=1, point_step=_POINT.itemsize, is_dense=True)
    message.width, message.row_step = len(data) // _POINT.itemsize, len(data)
    message.fields = [
        PointField(name=name, offset=4 * place, datatype=kind, count=1)
        for place, (name, kind) in enumerate(_POINT_FIELDS.items())
    ]
    message.data = array.array("B", data)
    return message


def points_of(cloud: PointCloud2) -> Points:
    """The inverse of `cloud_message`."""
    rows = np.frombuffer(cloud.data, _POINT)
    return Points(rows["xyz"].copy(), rows["bgra"][:, 2::-1].copy())


def pose_of(location: Location) -> Pose:
    pose = Pose()
    pose.position.x, pose.position.y, pose.position.z = map(float, location.position)
    turn = pose.orientation
    turn.x, turn.y, turn.z, turn.w = map(float, location.orientation)
    return pose


def matrix_of(pose: Pose) -> np.ndarray:
    """4 x 4"""
    place, turn, matrix = pose.position, pose.orientation, np.eye(4)
    matrix[:3, :3] = rotation_of((turn.x, turn.y, turn.z, turn.w))
    matrix[:3, 3] = place.x, place.y, place.z
    return matrix


def base_pose(x: float, y: float, yaw: float, header: Header) -> PoseStamped:
    turn = (0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))
    return PoseStamped(header=header, pose=pose_of(Location((x, y, 0.0), (0, 0, 0), turn)))


def entry_2d(query: str, one: Detection) -> Detection2D:
    entry = bare_entry(Detection2D, query, one.score, one.id)
    x0, y0, x1, y1 = map(float, one.box)
    entry.bbox.center.position.x, entry.bbox.center.position.y = (x0 + x1) / 2, (y0 + y1) / 2
    entry.bbox.size_x, entry.bbox.size_y = x1 - x0, y1 - y0
    return entry


def entry_3d(query: str, one: Detection) -> Detection3D:
    entry = bare_entry(Detection3D, query, one.score, one.id)
    if location := one.location:
        estimate, size = entry.results[0].pose, entry.bbox.size
        entry.bbox.center = estimate.pose = pose_of(location)
        size.x, size.y, size.z = map(float, location.size)
        if location.covariance:
            estimate.covariance = np.array(location.covariance, np.float64)
    return entry


def bare_entry(kind: type, query: str, score: float, id: str) -> Any:
    """A `Detection2D` or `Detection3D` with no box, which means "not there"."""
    return kind(id=id, results=[hypothesis(query, score)])


def refusal(kind: type, query: str, id: str, reason: Reason) -> Any:
    """One that says why the node could not look."""
    entry = bare_entry(kind, query, COULD_NOT_LOOK_SCORE, id)
    entry.results.append(hypothesis(reason.value, 0.0))
    return entry


def array_2d(header: Header, entries: Sequence[Detection2D]) -> Detection2DArray:
    return Detection2DArray(header=header, detections=_stamped(header, entries))


def array_3d(header: Header, entries: Sequence[Detection3D]) -> Detection3DArray:
    return Detection3DArray(header=header, detections=_stamped(header, entries))


def box_of(entry: Detection2D) -> Box:
    centre, width, height = entry.bbox.center.position, entry.bbox.size_x, entry.bbox.size_y
    x0, y0 = centre.x - width / 2, centre.y - height / 2
    return (x0, y0, x0 + width, y0 + height)


def location_of(entry: Detection3D) -> Location:
    centre, turn, size = entry.bbox.center.position, entry.bbox.center.orientation, entry.bbox.size
    covariance = entry.results[0].pose.covariance if entry.results else ()
    return Location(
        (centre.x, centre.y, centre.z),
        (size.x, size.y, size.z),
        (turn.x, turn.y, turn.z, turn.w),
        tuple(map(float, covariance)) if any(covariance) else (),
    )


def hypothesis(class_id: str, score: float) -> ObjectHypothesisWithPose:
    result = ObjectHypothesisWithPose()
    result.hypothesis.class_id, result.hypothesis.score = class_id, float(score)
    return result


def _stamped(header: Header, entries: Sequence[Any]) -> list[Any]:
    for entry in entries:
        entry.header = header
    return list(entries)
