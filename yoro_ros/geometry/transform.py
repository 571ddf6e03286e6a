"""Rigid transforms between frames of reference, and what they do to an object's 3D."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from yoro_ros.answer import Detection, Location, Quaternion


def rotation_of(quaternion: ArrayLike) -> np.ndarray:
    x, y, z, w = np.divide(quaternion, np.linalg.norm(quaternion))
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.asarray(np.eye(3) + 2 * w * cross + 2 * cross @ cross)


def quaternion_of(rotation: np.ndarray) -> Quaternion:
    turn = cv2.Rodrigues(np.ascontiguousarray(rotation))[0][:, 0]
    half = np.linalg.norm(turn) / 2
    x, y, z = (turn * np.sinc(half / np.pi) / 2).tolist()
    return (x, y, z, float(np.cos(half)))


@dataclass(frozen=True, eq=False)
class Transform:
    """Takes points from a source frame to a target frame."""

    rotation: np.ndarray
    translation: np.ndarray

    def __call__(self, points: ArrayLike) -> np.ndarray:
        return np.asarray(points @ self.rotation.T + self.translation)

    def after(self, first: "Transform") -> "Transform":
        return Transform(self.rotation @ first.rotation, self(first.translation))

    @property
    def inverse(self) -> "Transform":
        return Transform(self.rotation.T, -self.translation @ self.rotation)

    def location(self, one: Location) -> Location:
        both = np.kron(np.eye(2), self.rotation)
        spread = both @ np.reshape(one.covariance, (6, 6)) @ both.T if one.covariance else ()
        return Location(
            tuple(self(one.position).tolist()),
            one.size,
            quaternion_of(self.rotation @ rotation_of(one.orientation)),
            tuple(np.ravel(spread).tolist()),
        )

    def detection(self, one: Detection) -> Detection:
        location = one.location and self.location(one.location)
        points = one.points and replace(one.points, xyz=self(one.points.xyz))
        return replace(one, location=location, points=points)
