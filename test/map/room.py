"""A room for a map: cut-outs of real photographs, standing before a wall. The world's z is up."""

from functools import cache

import cv2
import numpy as np
from skimage import data

from yoro_ros import Grounder

SIZE, FOCAL = (640, 480), 525.0
INTRINSICS = np.array([[FOCAL, 0, 319.5], [0, FOCAL, 239.5], [0, 0, 1]])
AHEAD, WALL = 1.0, 1.8
CUP, CAT, FAR_CAT = ("cup", 0.3), ("cat", -0.25), ("cat", -2.0)
"""A thing, and the y of its middle. Its x is `AHEAD`, and its z is 0."""

_OPTICAL = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])


@cache
def grounder():
    loaded = Grounder.load()
    loaded.second_opinion.is_available = False  # For speed. test_naming.py turns it on.
    return loaded


def shot(*things, y=0.0, screen=False):
    """What `ObjectMap.add` takes, from a camera at `y`. A screen hides the view's left half."""
    rgb, depth = np.full((480, 640, 3), 200, np.uint8), np.full((480, 640), WALL, np.float32)
    sprites = {"cup": data.coffee()[10:310, 160:420], "cat": data.chelsea()[:, 40:400]}
    for name, place in things:
        width, height = {"cup": (130, 150), "cat": (216, 180)}[name]
        left = round(320 - FOCAL * (place - y) / AHEAD - width / 2)
        if 0 <= left <= 640 - width:
            window = np.s_[240 - height // 2 : 240 + height // 2, left : left + width]
            rgb[window] = cv2.resize(sprites[name], (width, height), interpolation=cv2.INTER_AREA)
            depth[window] = AHEAD
    if screen:
        rgb[:, :300], depth[:, :300] = 170, AHEAD / 2
    pose = np.eye(4)
    pose[:3, :3], pose[1, 3] = _OPTICAL, y
    return rgb, depth, INTRINSICS, pose


def is_at(position, thing):
    return bool(np.linalg.norm(np.subtract(position, (AHEAD, thing[1], 0))) < 0.08)
