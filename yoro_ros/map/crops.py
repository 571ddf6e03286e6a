"""The best views of a map's objects, held in memory until the second model has seen them."""

import threading
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from yoro_ros.grounding.things import CROP_MARGIN, CROP_SCALE
from yoro_ros.image.crop import Crop
from yoro_ros.image.images import Pixels, size_of
from yoro_ros.map.store import Change
from yoro_ros.map.view import View

_MOST_WAITING = 512
_SIDE = 224  # Pixels. The second model sees no more of a crop.
_FEW = 3  # Views that are worth having,
_AS_GOOD = 0.7  # if they have this share of the best one's quality.
_BETTER = 1.2  # Any further one must be so much better.
_CUT_OFF = 0.5  # What is left of a view's quality if the image's edge cuts the object.
_MEMORY = 0.75  # Of the views so far, at each new one.
_GREY = (127, 127, 127)


class Shot(NamedTuple):
    id: bytes
    quality: float
    content: np.ndarray
    """Its pixels, and later their embedding."""


class Crops:
    """One thread may offer, while another takes."""

    def __init__(self) -> None:
        self.encoded: deque[Shot] = deque()
        self._waiting: dict[bytes, tuple[Shot, bool]] = {}
        """With whether its object has been seen twice, which a false box seldom is."""
        self._lock = threading.Lock()

    def offer(self, seen: np.ndarray, rgb: Pixels, view: View, roll: float) -> None:
        """`seen` are the objects that this view has just shown."""
        for one in seen:
            side = min(np.sqrt(np.prod(one["box"][2:] - one["box"][:2])), _SIDE)
            quality = side * view.clarity * (_CUT_OFF if view.cuts_off(one["box"]) else 1)
            if quality < one["crop_quality"] * (_AS_GOOD if one["crops"] < _FEW else _BETTER):
                continue
            crop = Crop.around(one["box"], size_of(rgb), CROP_MARGIN, 0.0).of(rgb)
            new = Shot(one["id"], float(quality), _upright(crop, roll))
            with self._lock:
                old, _ = self._waiting.pop(new.id, (new, False))
                best = old if old.quality > quality else new
                self._waiting[new.id] = (best, one["first_view"] < one["last_view"])
                if len(self._waiting) > _MOST_WAITING:
                    del self._waiting[next(iter(self._waiting))]

    def take(self) -> Shot | None:
        with self._lock:
            ready = (shot for shot, is_seen_twice in self._waiting.values() if is_seen_twice)
            best = max(ready, key=lambda shot: shot.quality, default=None)
            return self._waiting.pop(best.id)[0] if best else None

    def change(self, objects: np.ndarray) -> Change:
        """It takes in what has been encoded so far."""
        shots = [self.encoded.popleft() for _ in range(len(self.encoded))]
        kept = ~np.isin(objects["id"], [shot.id for shot in shots])
        written = objects[~kept]
        for one in written:
            for shot in (shot for shot in shots if shot.id == one["id"]):
                total = _MEMORY * one["crop_weight"] / CROP_SCALE * one["crop"]
                total += shot.quality * shot.content
                one["crop_weight"] = np.linalg.norm(total)
                one["crop"] = CROP_SCALE * total / one["crop_weight"]
                one["crops"] = min(one["crops"] + 1, _FEW)
                one["crop_quality"] = max(one["crop_quality"], shot.quality)
        return Change(written, kept)


def _upright(crop: Pixels, roll: float) -> Pixels:
    """Turned clockwise by `roll` degrees, and no larger than the second model takes."""
    size = np.ceil(np.multiply(size_of(crop), min(_SIDE / max(crop.shape[:2]), 1))).astype(int)
    turn = cv2.getRotationMatrix2D(((size - 1) / 2).tolist(), -roll, 1)
    turned = np.hypot(*(turn[:, :2] * size).T).round().astype(int)
    turn[:, 2] += (turned - size) / 2
    small = cv2.resize(crop, size.tolist(), interpolation=cv2.INTER_AREA)
    return cv2.warpAffine(small, turn, turned.tolist(), borderValue=_GREY)
