"""Cutting a frame into patches, so that one engine serves a preset whatever the frame's shape.

A frame is cut into whichever grid of patches suits its shape. The tower gets them as a column, one
patch wide, and learns where each lay from its position embedding. Those say that the grid is the
top left of a square: stretching them over the whole square would lose many boxes of a wide frame.
"""

import math
from functools import cache, lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from yoro_ros.model.open.colours import cell_side
from yoro_ros.model.stem import Size

_LEAST_FILLED = 0.88  # Of a preset's patches. The rest are repeats.
_MOST_ELONGATED = 5.0


@lru_cache(maxsize=256)
def grid_for(aspect: float, patches: int) -> Size:
    """The columns and rows that come nearest to `aspect`, and use most of `patches`."""
    aspect = min(max(aspect, 1 / _MOST_ELONGATED), _MOST_ELONGATED)
    grids = [(patches // rows, rows) for rows in range(1, patches + 1)]
    filled = [grid for grid in grids if math.prod(grid) >= _LEAST_FILLED * patches]
    return min(filled, key=lambda g: abs(math.log(g[0] / g[1] / aspect)) - math.log(math.prod(g)))


@cache  # For good: a recorded graph goes on reading it. There are few grids.
def column_order(used: int, places: int, device: torch.device | None) -> Any:
    """Which patch of the grid each place in the column holds: all, then evenly spread ones.

    It is for NumPy, or on a device, where a list would be uploaded with every frame.
    """
    spare = places - used
    order = [*range(used), *((2 * n + 1) * used // (2 * spare) for n in range(spare))]
    return torch.tensor(order, device=device) if device else np.array(order)


def colour_grid(size: Size, patch: int, samples: int) -> Tensor:
    """[samples, samples]: the column's colour cells that lie evenly over an image of `size`."""
    cell = cell_side(patch)
    steps, per_patch = (torch.arange(samples) + 0.5) / samples, patch // cell
    x, y = (steps * size[0] / cell).long()[None], (steps * size[1] / cell).long()[:, None]
    place = y // per_patch * (size[0] // patch) + x // per_patch
    return ((place * per_patch + y % per_patch) * per_patch + x % per_patch).int()
