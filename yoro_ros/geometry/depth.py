"""From a box and a depth image to a position in metres."""

from dataclasses import dataclass

import numpy as np

from yoro_ros.answer import Box, Location
from yoro_ros.errors import InputError
from yoro_ros.geometry.camera_model import CameraModel, same_shape
from yoro_ros.geometry.depth_patch import DepthPatch, percentiles
from yoro_ros.geometry.glass import Kind, is_seen_through

_SAMPLES = 44  # Across the box and its surroundings: the cost does not grow with the image.
_SLICE = 0.02  # Depths are compared in slices of this share of their distance.
_NEAREST, _FARTHEST = 0.01, 1000.0
_MIN_SAMPLES = 8
_MIN_SHARE = 0.08  # Of the box, that must stand out from its surroundings to count as the object.
_NEARLY_ALL = 0.85

# Standard deviations.
CAMERA_ERROR = 0.01  # Of the distance: the scale of depth, the calibration and the registration.
_BOX_ERROR = 0.1  # Of each side: a box's middle is not quite its object's.
_HIDDEN_ERROR = 0.4  # Of the shorter side: how far the object's middle lies behind its surface.
CUT_OFF_ERROR = 0.5  # Of the longer side, where the object goes on beyond the image.
_ANY_ANGLE = np.pi / np.sqrt(3)


@dataclass(frozen=True)
class DepthView:
    """A depth image registered to a colour image of `size`, at any resolution."""

    depth: np.ndarray
    metres_per_unit: float
    camera: CameraModel
    size: tuple[int, int]

    def __post_init__(self) -> None:
        height, width = self.depth.shape
        if not same_shape((width, height), self.size):
            raise InputError(
                f"depth is {width}x{height} and colour {self.size[0]}x{self.size[1]}, so they "
                "show different views; use depth that is registered to the colour image"
            )

    def locate(
        self, box: Box, rgb: np.ndarray | None = None, kind: Kind = Kind.UNKNOWN
    ) -> Location | None:
        """Where the object in `box` is, or None if depth does not show it.

        `rgb` and `kind` help to tell glass from a flat thing. Raises `InputError` where the
        calibration does not hold.
        """
        patch = DepthPatch(self, box, _SAMPLES)
        if (on_object := _object_samples(patch, box, rgb, kind)) is None:
            return None
        depths = patch.raw[on_object].astype(float)
        near, middle, far = percentiles(depths, 5, 50, 95)
        x0, y0, x1, y1 = box
        x, y = (x0 + x1) / 2, (y0 + y1) / 2
        pixels = [(x, y), (x0, y), (x1, y), (x, y0), (x, y1)]
        centre, left, right, top, bottom = middle * self.camera.rays(pixels)
        sides = np.abs([right[0] - left[0], bottom[1] - top[1], far - near])

        face, is_cut_off = sides[:2], self.cuts_off(box)
        across = _BOX_ERROR * face + CUT_OFF_ERROR * face.max() * is_cut_off
        hidden = _HIDDEN_ERROR * (face.max() if is_cut_off.any() else face.min())
        sight, distance = centre / np.linalg.norm(centre), np.linalg.norm(centre)
        covariance = np.diag(np.square([*across, 0, *[_ANY_ANGLE] * 3]))
        covariance[:3, :3] += np.outer(sight, sight) * (hidden**2 + depths.var())
        covariance[:3, :3] += np.eye(3) * (CAMERA_ERROR * distance) ** 2
        return Location(
            tuple(centre.tolist()),
            tuple(sides.clip(min=0.001).tolist()),  # Zero would mean "not found".
            covariance=tuple(covariance.ravel().tolist()),
        )

    def cuts_off(self, box: Box) -> np.ndarray:
        """Whether the box touches the image's left or right edge, and its top or bottom."""
        return np.asarray(np.minimum(box[:2], np.subtract(self.size, box[2:])) < 2)

    def metres(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """At a grid of the depth image's pixels; NaN in holes."""
        return self.metres_at(*np.ix_(rows, columns))

    def metres_at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        metres = self.depth[rows, columns] * np.float64(self.metres_per_unit)
        measured = (metres > _NEAREST) & (metres < _FARTHEST)
        if self.depth.dtype == np.uint16:
            measured &= metres < 65534.5 * self.metres_per_unit  # Some sensors mark holes so.
        return np.where(measured, metres, np.nan)


def _object_samples(
    patch: DepthPatch, box: Box, rgb: np.ndarray | None, kind: Kind
) -> np.ndarray | None:
    across, down = patch.offsets(box)
    in_box = (np.abs(across) < 1) & (np.abs(down) < 1)
    inside, around = in_box & patch.measured, ~in_box & patch.measured
    if inside.sum() < _MIN_SAMPLES:
        return None

    # A support or a background shows on several sides. A neighbour's face shows on one.
    sides = [around & side for side in (across <= -1, across >= 1, down <= -1, down >= 1)]
    planes = [
        on
        for on in map(patch.lies_on, patch.planes(around))
        if sum((on & side).sum() > side.sum() / 5 for side in sides) > 1
    ]
    background = np.any([np.zeros_like(inside), *planes], axis=0)
    weights = (1 - 0.8 * across**2) * (1 - 0.8 * down**2) * inside  # Higher in the middle.
    apart = _standing_out(patch.raw, weights / weights.sum() * ~background, around)
    oval = in_box & (across**2 + down**2 < 1)  # A box's corners are seldom its object's.
    if not oval.any() or is_seen_through(patch, oval, ~in_box, apart, rgb, kind):
        return None
    if apart.any():
        return apart

    if not (core := oval & patch.measured).any():
        return None
    for on in planes:
        if on[core].mean() > (0.5 if kind is Kind.FLAT else _NEARLY_ALL):
            return np.asarray(on & core)
    # No object is partly its table and partly the wall, unless they are about as near.
    near, far = percentiles(patch.raw[core], 5, 95)
    face = np.array([in_box.any(0).sum(), in_box.any(1).sum()]) * patch.pitch * near
    deepest = face.min() / 2 if background[core].mean() > _NEARLY_ALL else face.max()
    return core if far - near < deepest else None


def _standing_out(depth: np.ndarray, weights: np.ndarray, around: np.ndarray) -> np.ndarray:
    """The run of depths that is commoner inside the box than around it, by the most.

    A box's median or centre is often the background, seen past a thin object or through a hollow
    one. But the background also surrounds the box, and the object does not.
    """
    slices = (np.log(np.fmax(depth, _NEAREST) / _NEAREST).clip(0) / _SLICE).astype(int)
    count = int(slices.max()) + 3
    within = np.bincount(slices.ravel(), weights.ravel(), count)
    outside = np.bincount(slices[around], minlength=count) / max(around.sum(), 1)
    excess = np.convolve(within - outside, (0.25, 0.5, 0.25), "same")
    runs = np.where(excess > 0.002, np.cumsum(excess <= 0.002) + 1, 0)
    shares = np.bincount(runs, np.where(runs > 0, excess, 0))
    return (weights > 0) & (runs[slices] == shares.argmax()) & (shares.max() >= _MIN_SHARE)
