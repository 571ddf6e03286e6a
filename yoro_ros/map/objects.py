"""A map's objects, as the rows of one structured array. One view's sightings have the same form."""

from functools import cache

import numpy as np

from yoro_ros.answer import Detection, Location

SEEN, OUT_OF_VIEW, HIDDEN, MISSING, GONE = range(5)
STATUSES = ("seen", "out_of_view", "hidden", "missing", "gone")
"""Missing: its place is in plain view and it is not found, but not yet often enough to be gone."""

POINTS = 24
MAX_NAME_CHARACTERS = 80

PATH_TYPE = np.dtype(
    [
        ("id", "<i8"),  # The number of the last view from this pose.
        ("position", "<f8", 3),
        ("rotation", "<f4", (3, 3)),  # From the optical frame to the world.
        ("drop", "<f4"),  # Metres down to the lowest level surface in that view, or NaN.
        ("run", "<u4"),  # As an object's.
        ("travel", "<f4"),
    ]
)

_GLIMPSED = 0.6  # The belief in what was seen once, where the second model has checked the rest.
_SAME_LOOK = 0.6
_SAME_COLOURS = 0.85
_SAME_SIZE = 1.6
_SAME_PLACE = 1 / 3  # Of a thing's diagonal.


@cache
def object_type(thing_type: np.dtype) -> np.dtype:
    """Map files hold these records as they are, so a field may be added but never changed."""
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
        ("name", f"<U{MAX_NAME_CHARACTERS}"),  # What a user has called it.
        # The camera at its best view: its rotation, and the step to it from the object.
        ("seen_from", "<f4", (3, 4)),
        ("best_view", "<f4"),  # The quality of that view.
        ("crop_quality", "<f4"),  # Of the best view in `crop`,
        ("crop_weight", "<f4"),  # and of them all.
        ("run", "<u4"),  # The unbroken stretch of odometry in which it was last seen,
        ("travel", "<f4"),  # and how many metres into that.
    ]
    return np.dtype([*fields, *thing_type.descr], align=True)


def belief(objects: np.ndarray) -> np.ndarray:
    """From 0 to 1: how steadily each is found when the camera looks at it."""
    steady = (objects["hits"] + 1) / (objects["hits"] + 1 + objects["misses"])
    is_glimpse = (objects["first_view"] == objects["last_view"]) & (objects["status"] != SEEN)
    is_glimpse &= ~objects["is_of_format_1"] & ~objects["found_score"].any(1)
    is_glimpse &= objects["crops"].any()
    return np.asarray(np.where(is_glimpse, _GLIMPSED, 1) * steady)


def seen_from(one: np.void) -> np.ndarray:
    """4 x 4: from the optical frame to the world, at its best view."""
    pose = np.vstack([one["seen_from"], (0, 0, 0, 1)]).astype(float)
    pose[:3, 3] += one["position"]
    return pose


def turned(old: np.ndarray, rotation: np.ndarray, pivot: np.ndarray | float) -> np.ndarray:
    """A copy of some objects, or of some of the path."""
    new = old.copy()
    new["position"] = (old["position"] - pivot) @ rotation.T + pivot
    if old.dtype == PATH_TYPE:
        new["rotation"] = rotation @ old["rotation"]
        return new
    for name in ("points", "viewpoint", "right"):
        new[name] = old[name] @ rotation.T
    new["seen_from"] = rotation @ old["seen_from"]
    # As an ellipsoid, or a box would grow with every turn.
    middle = (old["high"] + old["low"]) / 2 @ rotation.T
    half = np.sqrt((old["high"] - old["low"]) ** 2 @ rotation.T**2) / 2
    new["low"], new["high"] = middle - half, middle + half
    return new


def names_of(objects: np.ndarray) -> dict[str, str]:
    """The id of each object that a user has named, by that name."""
    named = objects[["name", "id"]][is_named(objects)]
    return {name: id.decode() for name, id in named.tolist()}


def is_named(objects: np.ndarray) -> np.ndarray:
    return np.asarray(objects["name"].astype("U1") != "")  # Whole names compare slowly.


def faint_looks(objects: np.ndarray) -> np.ndarray:
    """Of those that a question has found, which no name of the vocabulary need fit."""
    return np.asarray(objects["look"][objects["found_score"].any(1)])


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
    return np.asarray(
        np.less.outer(old["last_view"], new["first_view"])
        & are_as_large(diagonals(old)[:, None], diagonals(new))
        & look_alike(old, new)
        & (cosines(old, new, "colours") > _SAME_COLOURS)
    )


def are_twins(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """[some, others]: of one place, size and look. A map may have a thing twice, from two sides."""
    ours, theirs = (one["position"] - some["position"][:1].sum(0) for one in (some, others))
    apart = (ours**2).sum(1)[:, None] - 2 * ours @ theirs.T + (theirs**2).sum(1)
    twins = apart < (_SAME_PLACE * diagonals(some)[:, None]) ** 2
    rows, columns = np.nonzero(twins)  # Of thousands, few are close.
    a, b = (one.astype(np.float32) for one in (some["look"][rows], others["look"][columns]))
    lengths = np.sqrt(np.einsum("ne,ne->n", a, a) * np.einsum("ne,ne->n", b, b))
    twins[rows, columns] = np.einsum("ne,ne->n", a, b) > _SAME_LOOK * lengths
    twins[rows, columns] &= are_as_large(diagonals(some)[rows], diagonals(others)[columns])
    return np.asarray(twins)


def look_alike(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    return cosines(some, others, "look") > _SAME_LOOK


def are_as_large(ours: np.ndarray, theirs: np.ndarray, ratio: float = _SAME_SIZE) -> np.ndarray:
    return np.asarray(np.maximum(ours, theirs) < ratio * np.minimum(ours, theirs))


def location_of(one: np.void) -> Location:
    return Location(tuple(one["position"].tolist()), tuple((one["high"] - one["low"]).tolist()))


def detection_of(one: np.void, score: float, label: str) -> Detection:
    id = one["id"].decode()
    return Detection(
        tuple(one["box"].tolist()),
        float(score),
        (str(one["name"]) or one["label"].decode()) if label == id else label,
        id,
        location_of(one),
        last_seen=float(one["last_seen"]),
        status=STATUSES[one["status"]],
        seen_from=seen_from(one),
    )
