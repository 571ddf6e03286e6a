"""Keeping a map true while its world frame is corrected, starts again, or rides on the robot."""

import secrets
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from yoro_ros.geometry.transform import Transform
from yoro_ros.map.objects import PATH_TYPE, turned
from yoro_ros.map.records import About, Contents
from yoro_ros.map.store import Change
from yoro_ros.map.view import View

MAX_POSES = 20_000

_LEAST_CORRECTION = 0.01  # Metres by which a thing in view would move. Smaller ones add up.
_IN_VIEW = 2.0  # Metres to a usual thing in view, which turns an angle into a distance.
_USUAL_DRIFT = 0.05  # Odometry's error for each metre travelled.
_WORST_DRIFT = 0.1  # A larger correction is no drift: the robot did not know where it was.
_LONGEST_DRIFT = 50.0  # Metres of travel that one correction reaches back.
_CAMERAS = 4  # How many of the last views hold one from the same camera.
_SAME_PLACE = 0.25  # Metres between two poses that are one on the path,
_SAME_WAY = 0.85  # and the cosine between their lines of sight.
_LOWEST_SHARE = (
    5  # Percent of the path's poses that must have seen a level, for it to be the floor.
)


@dataclass(frozen=True)
class Run:
    """An unbroken stretch of odometry. What it has seen moves with the corrections of the world."""

    id: int = field(default_factory=lambda: secrets.randbits(32))
    travel: float = 0.0
    """Metres so far."""
    recent: tuple[np.ndarray, ...] = ()
    """The camera's last places, by odometry."""
    anchor: Transform | None = None
    """From the odometry's frame to the world, as the map has it."""

    def after(self, view: View) -> tuple["Run", Transform | None]:
        """With this view, and the correction that the world has had since the last one."""
        if view.odometry is None:
            return self, None
        place, anchor = view.odometry.translation, view.pose.after(view.odometry.inverse)
        step = min((float(np.linalg.norm(place - one)) for one in self.recent), default=0.0)
        run = replace(self, travel=self.travel + step, recent=(place, *self.recent)[:_CAMERAS])
        correction = anchor.after((self.anchor or anchor).inverse)
        if _size(correction, view) < _LEAST_CORRECTION:
            return replace(run, anchor=self.anchor or anchor), None
        return replace(run, anchor=anchor), correction

    def corrected(self, old: np.ndarray, correction: Transform, view: View) -> Change:
        """Of objects or of the path. Drift grows on the way, so the earlier seen moves less."""
        size, since = _size(correction, view), self.travel - old["travel"]
        is_drift = size < _WORST_DRIFT * self.travel
        reach = min(size / _USUAL_DRIFT, self.travel, _LONGEST_DRIFT) if is_drift else np.inf
        shares = (1 - since / reach).clip(0, 1).round(2) * (old["run"] == self.id)
        moved, pivot = old[shares > 0], view.pose.translation
        turn = cv2.Rodrigues(correction.rotation)[0]
        for share in np.unique(shares[shares > 0]):
            rows, rotation = shares[shares > 0] == share, cv2.Rodrigues(share * turn)[0]
            some = turned(moved[rows], rotation, pivot)
            some["position"] += share * (correction(pivot) - pivot)
            moved[rows] = some
        return Change(moved, shares == 0)


def extended_path(path: np.ndarray, view: View, about: About, run: Run) -> Change:
    """The view takes the place of any earlier one from the same pose."""
    pose, drop = view.pose, view.drop(np.array(about.up))
    kept = np.linalg.norm(path["position"] - pose.translation, axis=1) > _SAME_PLACE
    kept |= path["rotation"][:, :, 2] @ pose.rotation[:, 2] < _SAME_WAY
    if np.isnan(drop) and not kept.all():  # Blur or a passer-by hides the floor, and no more.
        earlier = path[~kept][0]
        drop = earlier["drop"] + (pose.translation - earlier["position"]) @ about.up
    new = [(about.views, pose.translation, pose.rotation, drop, run.id, run.travel)]
    kept[np.argsort(-path["id"])[MAX_POSES - 1 :]] = False
    return Change(np.array(new, PATH_TYPE), kept)


def upright(contents: Contents) -> tuple[About, np.ndarray]:
    """The map as relations are tested in it: z is up, and `lowest` is the floor if one was seen."""
    about, objects, path = contents
    levels = np.sort((path["position"] @ about.up - path["drop"])[np.isfinite(path["drop"])])
    if len(levels):  # An odd view or two do not count.
        about = about._replace(lowest=float(levels[len(levels) * _LOWEST_SHARE // 100]))
    if about.up[2] == 1:
        return about, objects
    axis = np.cross(about.up, (0, 0, 1))
    rotation = cv2.Rodrigues(axis / np.linalg.norm(axis) * np.arccos(about.up[2]))[0]
    return about._replace(camera=tuple(rotation @ about.camera)), turned(objects, rotation, 0)


def _size(correction: Transform, view: View) -> float:
    step = correction(view.pose.translation) - view.pose.translation
    return float(
        np.linalg.norm(step) + _IN_VIEW * np.linalg.norm(cv2.Rodrigues(correction.rotation)[0])
    )
