"""The things in an image, as they are kept when no query is known yet."""

from functools import cache

import numpy as np

from yoro_ros.image.colours import COLOURS
from yoro_ros.image.crop import Crop

FEATURES = ("meaning", "look", "colours", "shares", "shade")
CROP_MARGIN = 1.3
"""A crop's sides, in those of its box: a small thing is known by what is around it."""
CROP_SCALE = 2**15 - 1
"""The length of a stored `crop`. NumPy widens integers many times faster than half floats."""

_CROP_EMBEDDING = 768
_MOST_FINDS = 3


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
            ("shade", "<f4"),  # How much lighter than usual they are.
            ("is_of_format_1", "?"),  # From such a file, and not seen since: it answers as it did.
            # The second model's mean embedding of its best views, and zeros until it has seen one.
            ("crop", "<i2", _CROP_EMBEDDING),
            ("crops", "u1"),
            ("joint_rival", "<f4"),  # As `rival`, by both models, which then choose the label.
            ("crop_mean", "<f4"),  # Over the vocabulary: a blurred crop fits every name a little.
            ("found_as", "S48", _MOST_FINDS),  # The names by which a question found it,
            ("found_score", "<f4", _MOST_FINDS),  # and how surely.
        ]
    )


def uncropped(things: np.ndarray, crop: Crop) -> np.ndarray:
    """A copy of a crop's things, with their boxes in the image's pixels."""
    moved = things.copy()
    for one in moved:
        one["box"] = crop.to_image(tuple(one["box"].tolist()))
    return moved


def note_find(thing: np.void, name: bytes, score: float) -> None:
    """It takes the place of the same name, or else of the one that was least sure."""
    slot = np.where(thing["found_as"] == name, -1, thing["found_score"]).argmin()
    thing["found_as"][slot], thing["found_score"][slot] = name, score
