"""From a box and a depth image to a position in metres."""

from dataclasses import dataclass

import numpy as np

from yoro_ros.errors import InputError
from yoro_ros.scene.answer import Box, Location
from yoro_ros.scene.camera_model import CameraModel, same_shape

_GRID = 48  # Samples across the box: the cost does not grow with the image.
_RIM = 8  # Further samples on each side, which show what lies around the object.
_SLICE = 0.02  # Depths are compared in slices of this share of their distance.
_NEAREST, _FARTHEST = 0.01, 1000.0
_MIN_SAMPLES = 8
_MIN_SHARE = 0.08  # Of the box, that must stand out from its surroundings to count as the object.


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

    def locate(self, box: Box) -> Location | None:
        """Where the object in `box` is, or None if the sensor measured too little of it.

        Raises `InputError` where the calibration does not hold.
        """
        surface = _object_depths(self._sample(box))
        if surface is None:
            return None
        near, middle, far = np.percentile(surface, (5, 50, 95))
        x0, y0, x1, y1 = box
        x, y = (x0 + x1) / 2, (y0 + y1) / 2
        pixels = [(x, y), (x0, y), (x1, y), (x, y0), (x, y1)]
        centre, left, right, top, bottom = middle * self.camera.rays(pixels)
        sides = np.abs([right[0] - left[0], bottom[1] - top[1], far - near])
        # Even a flat face has a size: zero means "not found".
        return Location(tuple(centre.tolist()), tuple(sides.clip(min=0.001).tolist()))

    def _sample(self, box: Box) -> np.ndarray:
        """Metres on a square grid over the box and its rim; NaN in holes and off the image."""
        steps = (np.arange(-_RIM, _GRID + _RIM) + 0.5) / _GRID
        height, width = self.depth.shape
        x0, y0, x1, y1 = box
        columns = np.floor((x0 + steps * (x1 - x0)) * width / self.size[0]).astype(int)
        rows = np.floor((y0 + steps * (y1 - y0)) * height / self.size[1]).astype(int)
        on_rows, on_columns = rows.clip(0, height - 1), columns.clip(0, width - 1)
        on_image = np.outer(rows == on_rows, columns == on_columns)
        return np.where(on_image, self.metres(on_rows, on_columns), np.nan)

    def metres(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """At a grid of the depth image's pixels; NaN in holes."""
        metres = self.depth[np.ix_(rows, columns)] * np.float64(self.metres_per_unit)
        measured = (metres > _NEAREST) & (metres < _FARTHEST)
        if self.depth.dtype == np.uint16:
            measured &= metres < 65534.5 * self.metres_per_unit  # Some sensors mark holes so.
        return np.where(measured, metres, np.nan)


def _object_depths(grid: np.ndarray) -> np.ndarray | None:
    """The samples that lie on the object.

    A box's median or centre is often the background, seen past a thin object or through a hollow
    one. But the background also surrounds the box, and the object does not: so the object is the
    run of depths that is commoner inside the box than around it, by the most.
    """
    steps = (np.arange(-_RIM, _GRID + _RIM) + 0.5) / _GRID * 2 - 1
    profile = np.maximum(1 - 0.8 * steps**2, 0) * (np.abs(steps) < 1)
    weights = np.outer(profile, profile)  # Higher in the middle, and zero on the rim.
    measured = np.isfinite(grid)
    inside, around = measured & (weights > 0), measured & (weights == 0)
    if inside.sum() < _MIN_SAMPLES:
        return None

    slices = (np.log(np.where(measured, grid, 1) / _NEAREST) / _SLICE).astype(int)
    count = int(slices.max()) + 2
    within = np.bincount(slices[inside], weights[inside], count) / weights[inside].sum()
    outside = np.bincount(slices[around], minlength=count) / max(around.sum(), 1)
    excess = np.convolve(within - outside, (0.25, 0.5, 0.25), "same")
    runs = np.where(excess > 0.002, np.cumsum(excess <= 0.002) + 1, 0)
    shares = np.bincount(runs, np.where(runs > 0, excess, 0))
    standing_out = inside & (runs[slices] == shares.argmax())
    # Smoothing can leave the excess in slices that hold no sample.
    if shares.max() >= _MIN_SHARE and standing_out.any():
        return grid[standing_out]

    # Nothing stands out: a flat thing on its support, or glass, which leaves a hole in it.
    filled = weights[inside].sum() / weights.sum()
    return None if filled < 0.5 * around.sum() / (weights == 0).sum() else grid[inside]
