"""Whether depth shows a thing, or only what is behind it. A depth camera sees through glass."""

import re
from enum import Enum

import cv2
import numpy as np

from yoro_ros.geometry.depth_patch import DepthPatch, nearest

_CLEAR_WORDS = {"glass", "transparent", "clear", "acrylic", "perspex", "plexiglass", "crystal"}
_CLEAR_NOUNS = re.compile(
    "(beaker|bottle|carafe|decanter|flask|glass|goblet|jar|jug|pitcher|tumbler|vase|vial|wineglass)"
    "(e?s)?"
)
_FLAT_NOUNS = re.compile(
    "(button|card|door|drawer|envelope|label|magazine|marker|mat|note|outlet|painting|paper|photo"
    "|photograph|picture|poster|sheet|sign|socket|stain|sticker|switch|tag)(e?s)?"
)
_IN_FRONT_SHARE = 0.05
_FILLED_SHARE = 0.8  # Glass leaves more holes than its surroundings have.
_WIDEST_VESSEL = 0.3  # Metres. A door has its wall's colour too.
_LAB_WEIGHTS, _SAME_COLOUR, _SAME_SHARE = (0.25, 1, 1), 14, 0.6  # Glass dims more than it tints.


class Kind(Enum):
    """What a thing's name says of it. That counts only where depth cannot tell."""

    UNKNOWN = "unknown"
    CLEAR = "clear"
    FLAT = "flat"

    @classmethod
    def of(cls, name: str) -> "Kind":
        words = re.findall(r"\w+", name.lower().partition(" of ")[0]) or [""]
        if _CLEAR_WORDS.intersection(words) or _CLEAR_NOUNS.fullmatch(words[-1]):
            return cls.CLEAR
        return cls.FLAT if _FLAT_NOUNS.fullmatch(words[-1]) else cls.UNKNOWN


def is_seen_through(
    patch: DepthPatch,
    inside: np.ndarray,
    around: np.ndarray,
    apart: np.ndarray,
    rgb: np.ndarray | None,
    kind: Kind,
) -> bool:
    """`apart` are the thing's samples that lie on no plane around it.

    Unless they stand out, it is either flat, like a picture on a wall, or not measured.
    """
    if not (rim := around & patch.measured).any():
        return False
    in_front = apart & (patch.raw < nearest(patch.depth, rim) - patch.tolerance)
    if in_front.sum() >= _IN_FRONT_SHARE * inside.sum():
        return False
    if kind is Kind.CLEAR or patch.measured[inside].mean() < _FILLED_SHARE * rim[around].mean():
        return True
    x, y, width, height = cv2.boundingRect(inside.view(np.uint8))
    depth = np.median(patch.depth[inside])
    if kind is Kind.FLAT or min((width, height) * patch.pitch) * depth > _WIDEST_VESSEL:
        return False
    below = np.s_[y + height : y + height + 7, x : x + width]
    if (patch.depth[below][rim[below]] < 0.85 * depth).sum() > 0.6 * rim[below].sum():
        return True  # It stands on something that is nearer than it seems to be.
    return rgb is not None and _looks_clear(patch.sample(rgb), inside, around)


def _looks_clear(rgb: np.ndarray, inside: np.ndarray, around: np.ndarray) -> bool:
    """Whether most of it has the colour of what lies nearest around it."""
    lab = cv2.cvtColor(rgb.astype(np.float32) / 255, cv2.COLOR_RGB2Lab) * _LAB_WEIGHTS
    differences = np.linalg.norm((lab - nearest(lab, around))[inside], axis=1)
    return bool((differences < _SAME_COLOUR).mean() > _SAME_SHARE)
