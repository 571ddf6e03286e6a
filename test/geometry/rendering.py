"""A small ray tracer: solids on a table before a wall, as a noisy depth camera sees them.

The world's z is up, and the table's top is at 0.
"""

from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from yoro_ros.geometry.camera_model import CameraModel
from yoro_ros.geometry.depth import DepthView
from yoro_ros.geometry.transform import Transform

SIZE, FOCAL = (640, 480), 600.0
LENS = CameraModel(np.array([[FOCAL, 0, 320], [0, FOCAL, 240], [0, 0, 1]]), np.zeros(4))


def turn(yaw):
    c, s = np.cos(np.radians(yaw)), np.sin(np.radians(yaw))
    return np.array([[c, -s, 0], [s, c, 0], [0, 0, 1]])


def camera(position=(0, 0, 0.3), pitch=20, yaw=0):
    """From its optical frame to the world. It looks along x, and down by `pitch` degrees."""
    c, s = np.cos(np.radians(pitch)), np.sin(np.radians(pitch))
    rotation = np.array([[0, -s, c], [-1, 0, 0], [0, -c, -s]])
    return Transform(turn(yaw) @ rotation, np.array(position, float))


@dataclass
class Cuboid:
    centre: tuple
    size: tuple
    yaw: float = 0

    def hit(self, origin, rays):
        start, rays = (origin - self.centre) @ turn(self.yaw), rays @ turn(self.yaw) + 1e-12
        half = np.divide(self.size, 2) * np.sign(rays)
        enter = reduce(np.maximum, np.moveaxis((-half - start) / rays, -1, 0))
        leave = reduce(np.minimum, np.moveaxis((half - start) / rays, -1, 0))
        return np.where((enter < leave) & (enter > 0), enter, np.inf)

    def distance(self, points):
        beyond = np.abs((points - self.centre) @ turn(self.yaw)) - np.divide(self.size, 2)
        return np.linalg.norm(beyond.clip(0), axis=-1)


@dataclass
class Cylinder:
    axis: tuple
    radius: float
    heights: tuple
    has_lid: bool = True

    def hit(self, origin, rays):
        start, flat = origin[:2] - self.axis, rays[..., :2]
        a, b = (flat**2).sum(-1) + 1e-12, flat @ start
        gap = b**2 - a * (start @ start - self.radius**2)
        best = np.full(a.shape, np.inf)
        for t in ((-b + sign * np.sqrt(gap.clip(0))) / a for sign in (-1, 1)):
            z = origin[2] + t * rays[..., 2]
            on = (gap > 0) & (t > 0) & (z > self.heights[0]) & (z < self.heights[1])
            best = np.where(on, np.minimum(best, t), best)
        t = (self.heights[self.has_lid] + 0.004 * (not self.has_lid) - origin[2]) / rays[..., 2]
        on = (np.linalg.norm(start + t[..., None] * flat, axis=-1) < self.radius) & (t > 0)
        return np.where(on, np.minimum(best, t), best)

    def distance(self, points):
        out = (np.linalg.norm(points[:, :2] - self.axis, axis=1) - self.radius).clip(0)
        return np.hypot(out, points[:, 2] - points[:, 2].clip(*self.heights))


def bottle(x=0.7, y=0.05):
    return [Cylinder((x, y), 0.035, (0, 0.17)), Cylinder((x, y), 0.014, (0.17, 0.24))]


def carton(yaw=30, x=0.7, y=-0.04):
    return [Cuboid((x, y, 0.06), (0.2, 0.1, 0.12), yaw)]


def mug(x=0.7, y=0.0):
    bars = [(0.055, 0.075, 0.03, 0.01), (0.055, 0.025, 0.03, 0.01), (0.065, 0.05, 0.01, 0.06)]
    handle = [Cuboid((x, y + out, z), (0.012, wide, tall)) for out, z, wide, tall in bars]
    return [Cylinder((x, y), 0.04, (0, 0.1), has_lid=False), *handle]


def room(wall=1.5, table_end=1.0):
    table = Cuboid((table_end - 1, 0, -0.02), (2, 3, 0.04))
    return [table, Cuboid((wall + 0.05, 0, 0), (0.1, 9, 9))]


def trace(solids, pose, shrink=1):
    """Exact metres along the optical axis, and infinity where nothing is hit."""
    x, y = np.meshgrid(*(np.arange(shrink / 2, side, shrink) for side in SIZE))
    rays = np.dstack([(x - 320) / FOCAL, (y - 240) / FOCAL, np.ones_like(x)]) @ pose.rotation.T
    return np.min([solid.hit(pose.translation, rays) for solid in solids], axis=0)


def sensed(depth, seed=0, noise=0.004):
    """Millimetres, with bleeding edges, noise that grows with the distance, and holes."""
    random = np.random.default_rng(seed)
    depth = cv2.GaussianBlur(depth.clip(max=20), (5, 5), 1.0)
    ripple = cv2.resize(random.normal(size=(60, 80)), depth.shape[::-1])
    depth = depth + noise * depth**2 * (random.normal(size=depth.shape) + 0.5 * ripple)
    blots = cv2.resize(random.normal(size=(60, 80)), depth.shape[::-1]) > 1.2
    depth[blots | (random.random(depth.shape) < 0.03) | (depth > 10)] = 0
    return (depth.clip(0) * 1000).round().astype(np.uint16)


def photograph(solids, pose=None, around=None, seed=0, noise=0.004):
    """The depth view and the true mask of `solids`."""
    pose = pose or camera()
    own, rest = trace(solids, pose), trace(around or room(), pose)
    return DepthView(sensed(np.minimum(own, rest), seed, noise), 0.001, LENS, SIZE), own < rest


def box_of(mask):
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return (x, y, x + width, y + height)


def painted(mask, colour=(200, 40, 40)):
    """A colour image of `mask` in a grey room."""
    return np.where(mask[..., None], np.uint8(colour), np.uint8(90))
