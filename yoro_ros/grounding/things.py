"""The things in an image, as they are kept when no query is known yet."""

from functools import cache

import numpy as np

from yoro_ros.image.colours import COLOURS
from yoro_ros.image.crop import Crop

FEATURES = ("meaning", "look", "colours", "shares")


@cache
def thing_type(embedding: int, colours: int) -> np.dtype:
    """Things are the rows of a structured array, so that thousands are scored at once."""
    return np.dtype(
        [
            ("box", "<f4", 4),
            # Its product with a name's embedding and a final 1 is the detector's logit for that
            # name. So the mean of several views' meanings gives the mean of their logits.
            ("meaning", "<f4", embedding + 1),
            ("rival", "<f4"),  # The highest logit of any name in the vocabulary,
            ("label", "S32"),  # and that name.
            ("look", "<f2", embedding),  # What tells it from others of its kind.
            ("colours", "<f2", colours),
            ("shares", "<f2", len(COLOURS)),  # Of its pixels, by the names of their colours.
        ]
    )


def uncropped(things: np.ndarray, crop: Crop) -> np.ndarray:
    """A copy of a crop's things, with their boxes in the image's pixels."""
    moved = things.copy()
    for one in moved:
        one["box"] = crop.to_image(tuple(one["box"].tolist()))
    return moved
