"""A map's objects, as the rows of one structured array. One view's sightings have the same form."""

from functools import cache

import numpy as np

from yoro_ros.answer import Detection, Location

SEEN, OUT_OF_VIEW, HIDDEN, MISSING, GONE = range(5)
STATUSES = ("seen", "out_of_view", "hidden", "missing", "gone")
"""Missing: its place is in plain view and it is not found, but not yet often enough to be gone."""

POINTS = 24

_SAME_LOOK, _SAME_COLOURS, _SAME_SIZE = 0.6, 0.85, 1.6


@cache
def object_type(thing_type: np.dtype) -> np.dtype:
    """Map files hold these records as they are, so a change needs a new format version."""
    fields = [
        ("position", "<f8", 3),  # A world's origin may be thousands of kilometres away.
        ("last_seen", "<f8"),
        ("first_view", "<i8"),  # Views are counted, as stamps start again when a bag does.
        ("last_view", "<i8"),
        # From its position: the corners of its upright box, some of its surface, and the camera.
        ("low", "<f4", 3),
        ("high", "<f4", 3),
        ("points", "<f4", (POINTS, 3)),
        ("viewpoint", "<f4", 3),
        ("right", "<f4", 3),  # The direction that was to the right in that camera's image.
        ("weight", "<f4"),  # Of the views in its features.
        ("hits", "<f4"),  # Of the views that should have shown it, the later counting for more.
        ("misses", "<f4"),
        ("misses_in_a_row", "<u2"),
        ("status", "u1"),
        ("is_cut_off", "?"),  # It has not been in a picture whole.
        ("id", "S32"),
    ]
    return np.dtype([*fields, *thing_type.descr], align=True)


def belief(objects: np.ndarray) -> np.ndarray:
    """From 0 to 1: how steadily each is found when the camera looks at it."""
    return np.asarray((objects["hits"] + 1) / (objects["hits"] + 1 + objects["misses"]))


def is_absent(objects: np.ndarray) -> np.ndarray:
    return np.asarray(objects["status"] == GONE)


def diagonals(objects: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.norm(objects["high"] - objects["low"], axis=-1))


def cosines(some: np.ndarray, others: np.ndarray, feature: str) -> np.ndarray:
    """[some, others]"""
    a, b = (one[feature].astype(np.float32) for one in (some, others))
    lengths = np.outer(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1))
    return np.asarray(a @ b.T / (lengths + 1e-9))


def may_have_become(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """[old, new]: they look the same, and the new one was first seen after the old one last was."""
    ratios = np.divide.outer(diagonals(old), diagonals(new))
    return np.asarray(
        np.less.outer(old["last_view"], new["first_view"])
        & (np.maximum(ratios, 1 / ratios) < _SAME_SIZE)
        & (cosines(old, new, "look") > _SAME_LOOK)
        & (cosines(old, new, "colours") > _SAME_COLOURS)
    )


def detection_of(one: np.void, score: float, label: str) -> Detection:
    size = (one["high"] - one["low"]).tolist()
    return Detection(
        tuple(one["box"].tolist()),
        float(score),
        label,
        one["id"].decode(),
        Location(tuple(one["position"].tolist()), tuple(size)),
        last_seen=float(one["last_seen"]),
        status=STATUSES[one["status"]],
    )
