"""A scene of the demo: from a sentence to its object's mask and points, in one call."""

from itertools import combinations, product

import cv2
import numpy as np
from sensor_msgs.msg import CameraInfo
from skimage import data
from std_msgs.msg import Header

from yoro_ros.answer import Answer, Detection
from yoro_ros.geometry.transform import rotation_of
from yoro_ros.image.drawing import PALETTE, draw_answers, draw_box
from yoro_ros.ros.messages import image_message
from yoro_ros.ros.result import Result

SENTENCE = "the red motorcycle"
FOCAL, CENTRE, BASELINE, DISPARITY_OFFSET = 994.978, (311.193, 254.877), 0.193001, 31.086
_VIEW_TURN = (0.45, 0.6, 0.0)  # A rotation vector: from above, and from one side.


def measured_frame() -> tuple[np.ndarray, np.ndarray]:
    """Middlebury's photograph, and its measured depth in metres."""
    rgb, _, disparity = data.stereo_motorcycle()
    return rgb, (FOCAL * BASELINE / (disparity + DISPARITY_OFFSET)).astype("<f4")


def stereo_frame() -> tuple[np.ndarray, dict[str, object]]:
    """That photograph, and it with its depth as a call's three messages."""
    rgb, metres = measured_frame()
    header = Header(frame_id="camera_optical")
    return rgb, {
        "image": image_message(rgb, header),
        "depth": image_message(metres, header, "32FC1"),
        "camera_info": CameraInfo(k=[FOCAL, 0.0, CENTRE[0], 0.0, FOCAL, CENTRE[1], 0.0, 0.0, 1.0]),
    }


def picture(rgb: np.ndarray, found: Result) -> np.ndarray:
    """The mask on the photograph, beside the points and their box from another side."""
    assert found.box and found.location and found.points
    box, canvas = found.location, np.full_like(rgb, 235)
    signs = np.array(list(product((-0.5, 0.5), repeat=3)))
    corners = signs * box.size @ rotation_of(box.orientation).T
    turn = cv2.Rodrigues(np.array(_VIEW_TURN))[0]
    scale = 0.46 * min(canvas.shape[1::-1] / np.abs(corners @ turn.T)[:, :2].max(0))

    def seen(offsets: np.ndarray) -> np.ndarray:
        return offsets @ turn.T * scale + (canvas.shape[1] / 2, canvas.shape[0] / 2, 0)

    spots = seen(found.points.xyz - box.position)
    for index in np.argsort(-spots[:, 2]):
        cv2.circle(
            canvas, spots[index, :2].astype(int).tolist(), 1, found.points.rgb[index].tolist(), -1
        )
    ends = seen(corners)[:, :2].astype(int).tolist()
    for a, b in combinations(range(8), 2):
        if (signs[a] != signs[b]).sum() == 1:
            cv2.line(canvas, ends[a], ends[b], PALETTE[5], 2, cv2.LINE_AA)
    draw_box(canvas, (0, 0, 0, 0), summary(found), PALETTE[5])
    instances = (Detection(found.box, found.score, mask=found.mask),)
    answer = Answer(found.query, found.box, found.score, True, instances=instances)
    return np.hstack([draw_answers(rgb, [answer]), canvas])


def summary(found: Result) -> str:
    assert found.location and found.points
    size = " x ".join(f"{metres:.2f}" for metres in found.location.size)
    return f"{len(found.points.xyz):,} points, {size} m, {found.location.position[2]:.2f} m away"
