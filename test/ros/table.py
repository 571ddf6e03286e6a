"""A rendered table with a red carton on it, as an RGB-D camera's messages."""

from functools import cache

import numpy as np

from ..geometry import rendering
from ..image import cameras
from .blobs import COLOURS

INFO = cameras.calibration(rendering.SIZE, rendering.FOCAL, (319.5, 239.5))
CENTRE, SIZE = (0.7, -0.04, 0.06), (0.2, 0.1, 0.12)


@cache
def shot(yaw=0, cartons=((0.7, -0.04),)):
    """The camera's pose, its picture, its depth and the cartons' mask."""
    pose = rendering.camera(yaw=yaw)
    solids = [rendering.carton(30, *place)[0] for place in cartons or [(-5, 0)]]
    view, mask = rendering.photograph(solids, pose)
    rgb = np.where(mask[..., None], COLOURS["red"], 90).astype(np.uint8)
    return pose, rgb, cameras.packed(view.depth, "16UC1", rendering.SIZE, 0), mask
