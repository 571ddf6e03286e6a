"""Taking one view into the map: which sightings are known objects, and which objects have left."""

from collections.abc import Callable

import numpy as np

from yoro_ros.answer import Box
from yoro_ros.grounding.things import FEATURES, note_find
from yoro_ros.map.objects import (
    GONE,
    HIDDEN,
    MISSING,
    OUT_OF_VIEW,
    SEEN,
    cosines,
    diagonals,
    is_absent,
    is_named,
    may_have_become,
)
from yoro_ros.map.store import Change
from yoro_ros.map.view import FARTHEST, View

MAX_OBJECTS = 50_000
MAX_ABSENT = 200

_REACH = 0.12  # Metres between two sightings of a small thing: poses drift, and sides differ.
_ALIKE, _SAME_SIZE = 0.45, 2.0
_SLACK = 0.08  # Metres by which sizes may differ besides.
_MEMORY = 0.85  # Of the views so far, at each new one.
_LEAST_STEP = 0.25  # Of the way to a new sighting, by which a position moves.
_CUT_OFF_WEIGHT = 0.3
_CLEAR = 0.5  # The clarity from which a view can miss a thing.
_EMPTY, _MOSTLY, _WHOLLY = 0.4, 0.6, 0.9  # Shares of an object's surface.
_AS_NEAR = 1.3  # From farther away than it was seen, an object may be too small to find,
_AMPLE = 0.15  # unless it is so many radians across.
_MOST_MISSES = 4  # In a row, to be gone where depth cannot tell, as for a flat thing.
_MANY, _FAR_APART = 4, 0.5  # Things, and metres: more than the parts of one thing.
_FAMILIAR = 0.3  # Of the things in a view.
_OTHER_COLOUR = 0.35
_SAME_VIEWPOINT, _NUDGE = 0.1, 0.05  # Metres, and radians.


def merge(
    objects: np.ndarray,
    sightings: np.ndarray,
    view: View,
    number: int,
    id_for: Callable[[Box], str],
    is_lit: bool,
) -> Change:
    """`number` counts the map's views. `id_for` names a new object, given its box in this one.

    Unless the view `is_lit`, only its depth can say that a thing has left.
    """
    sightings["first_view"] = sightings["last_view"] = number
    sightings["weight"] = sightings["best_view"] = _weights(sightings, view.clarity)
    ahead = view.pose.inverse(objects["position"])
    is_near = (np.linalg.norm(ahead, axis=1) < FARTHEST) & (ahead[:, 2] > -diagonals(objects))
    near = np.flatnonzero(is_near | (objects["status"] == SEEN))
    known = objects[near]

    visibility, pairs = view.visibility(known), matches(known, sightings)
    has_left = (visibility.seen_through >= _EMPTY) & (visibility.in_image >= _MOSTLY)
    is_unseen = ~np.isin(np.arange(len(known)), list(pairs.values()))
    distances = np.linalg.norm(ahead[near], axis=1)
    is_missed = (visibility.in_image >= _WHOLLY) & (visibility.there >= _MOSTLY)
    as_near = _AS_NEAR * np.linalg.norm(known["viewpoint"], axis=1)
    is_missed &= distances < np.maximum(as_near, diagonals(known) / _AMPLE)
    is_missed &= (
        is_lit
        and view.clarity > _CLEAR
        and (bool(pairs) or not _is_blind(known[is_missed & ~is_absent(known)]))
    )
    _note_unseen(known, is_unseen, has_left, is_missed, visibility.hidden >= _MOSTLY)
    for sighting, index in pairs.items():
        _join(known[index], sightings[sighting], bool(has_left[index]))

    # A sighting of something that is gone from its place, near or far, is that thing again.
    new = np.delete(sightings, list(pairs))
    far = np.setdiff1d(np.flatnonzero(objects["status"] == GONE), near)
    near, known = np.concatenate([near, far]), np.concatenate([known, objects[far]])
    gone = np.flatnonzero(known["status"] == GONE)
    moves = _best_pairs(may_have_become(known[gone], new) * cosines(known[gone], new, "look"))
    for sighting, index in moves.items():
        _join(known[gone[index]], new[sighting], has_moved=True)
    new = np.delete(new, list(moves))
    new["id"] = [id_for(tuple(box)) for box in new["box"].tolist()]

    is_changed = known != objects[near]
    # One sighting that is never repeated was a false box.
    is_false = (known["misses_in_a_row"] >= 2) & (known["first_view"] == known["last_view"])
    is_false &= ~is_named(known)
    kept = np.ones(len(objects), bool)
    kept[near[is_changed]] = False
    written = np.concatenate([known[is_changed & ~is_false], new])
    _drop_oldest(objects, kept, is_absent(objects) & ~is_named(objects), MAX_ABSENT)
    _drop_oldest(objects, kept, np.ones(len(objects), bool), MAX_OBJECTS - len(written))
    return Change(written, kept)


def _is_blind(missed: np.ndarray) -> bool:
    """Of a view that finds nothing that it knows. Blur or glare is likelier than a clear-out."""
    return len(missed) >= _MANY and bool(np.ptp(missed["position"], axis=0).max() > _FAR_APART)


def matches(known: np.ndarray, sightings: np.ndarray) -> dict[int, int]:
    """For each sighting of a known object, which one: in its place, of its size and look."""
    ours, theirs = diagonals(known)[:, None], diagonals(sightings)
    is_partial = known["is_cut_off"][:, None] | sightings["is_cut_off"]
    # The middle of what shows of a large thing moves with the camera.
    reach = _REACH + np.where(is_partial, 0.5, 0.3) * np.maximum(ours, theirs)
    apart = np.linalg.norm(known["position"][:, None] - sightings["position"], axis=-1) / reach
    is_as_large = (theirs < _SAME_SIZE * ours + _SLACK) | known["is_cut_off"][:, None]
    is_as_large &= (ours < _SAME_SIZE * theirs + _SLACK) | sightings["is_cut_off"]
    alike = cosines(known, sightings, "look")
    fit = 2 * alike + cosines(known, sightings, "colours") - apart
    is_possible = (apart < 1) & is_as_large & (alike > _ALIKE)
    is_possible &= is_partial | (cosines(known, sightings, "shares") > _OTHER_COLOUR)
    return _best_pairs(is_possible * (fit + 1 - 0.2 * is_absent(known)[:, None]))


def is_familiar(objects: np.ndarray, sightings: np.ndarray) -> bool:
    """Whether enough of what a view shows is just where the map has it."""
    apart = np.linalg.norm(objects["position"][:, None] - sightings["position"], axis=-1)
    near = np.flatnonzero((apart < _REACH).any(1))
    pairs = matches(objects[near], sightings).items()
    return sum(apart[near[n], one] < _REACH for one, n in pairs) >= _FAMILIAR * len(sightings)


def id_at(objects: np.ndarray, sightings: np.ndarray) -> str:
    """For one sighting or none, whose look is not known: so it must fit a place closely."""
    for size, position in zip(diagonals(sightings), sightings["position"], strict=True):
        apart = np.linalg.norm(objects["position"] - position, axis=1)
        near = objects[apart < _REACH / 2 + size / 4]
        near = near[~is_absent(near) & (np.abs(np.log(diagonals(near) / size)) < 0.5)]
        if len(near):
            return str(near["id"][(near["weight"]).argmax()].decode())
    return ""


def _best_pairs(fits: np.ndarray) -> dict[int, int]:
    """Each column's row, one to one and the best first. A fit of 0 is no pair."""
    pairs: dict[int, int] = {}
    rows, columns = np.nonzero(fits > 0)
    order = np.argsort(-fits[rows, columns], kind="stable")
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if column not in pairs and row not in pairs.values():
            pairs[column] = row
    return pairs


def _weights(sightings: np.ndarray, clarity: float) -> np.ndarray:
    """A clear view in which the detector is sure of a thing, and has all of it, says most."""
    sure = 1 / (1 + np.exp(-sightings["rival"]))
    return np.asarray((clarity * sure * np.where(sightings["is_cut_off"], _CUT_OFF_WEIGHT, 1)) ** 2)


def _join(known: np.void, sighting: np.void, has_moved: bool) -> None:
    # Poor views, however many, do not make it forget a good one.
    worth = min(sighting["weight"] / (known["best_view"] + 1e-9), 1)
    known["weight"] = (1 - worth * (1 - _MEMORY)) * known["weight"] + sighting["weight"]
    share = sighting["weight"] / known["weight"]
    for name in FEATURES:
        known[name] += share * (sighting[name] - known[name])

    has_moved = has_moved or _was_nudged(known, sighting)
    is_partial = sighting["is_cut_off"] and not has_moved
    if not is_partial or known["is_cut_off"]:
        is_anew = has_moved or known["is_cut_off"] > is_partial
        step = 1.0 if is_anew else max(share, _LEAST_STEP * worth)
        _move(known, sighting, step, grows=is_partial)
        known["is_cut_off"] = sighting["is_cut_off"]
    known["hits"], known["misses"] = _MEMORY * known["hits"] + 1, _MEMORY * known["misses"]
    for name, score in zip(sighting["found_as"], sighting["found_score"], strict=True):
        if name:
            note_find(known, name, score)
    known["status"], known["misses_in_a_row"] = SEEN, 0
    if has_moved or sighting["best_view"] > known["best_view"]:
        known["seen_from"], known["best_view"] = sighting["seen_from"], sighting["best_view"]
        known["seen_from"][:, 3] += sighting["position"] - known["position"]
    for name in ("box", "last_seen", "last_view", "run", "travel", "is_of_format_1"):
        known[name] = sighting[name]


def _was_nudged(known: np.void, sighting: np.void) -> bool:
    """From one viewpoint neither drift nor another side explains an offset."""
    offset = sighting["position"] - known["position"]
    camera_step = np.linalg.norm(offset + sighting["viewpoint"] - known["viewpoint"])
    turn = np.abs(sighting["seen_from"][:, :3] - known["seen_from"][:, :3]).max()
    is_whole = not (known["is_cut_off"] or sighting["is_cut_off"])
    is_same_view = max(camera_step, turn) < _SAME_VIEWPOINT
    return bool(is_whole and is_same_view and np.linalg.norm(offset) > _NUDGE)


def _move(known: np.void, sighting: np.void, step: float, grows: bool) -> None:
    """A thing that has only been seen in parts `grows` to hold them all."""
    offset = sighting["position"] - known["position"]
    known["position"] += step * offset
    known["seen_from"][:, 3] -= step * offset
    for name, outer in (("low", np.minimum), ("high", np.maximum)):
        ours, theirs = known[name] - step * offset, sighting[name] + (1 - step) * offset
        known[name] = outer(ours, theirs) if grows else ours + step * (theirs - ours)
    known["points"] = sighting["points"] + (1 - step) * offset
    known["viewpoint"] = sighting["viewpoint"] + (1 - step) * offset
    known["right"] = sighting["right"]


def _note_unseen(
    known: np.ndarray,
    is_unseen: np.ndarray,
    has_left: np.ndarray,
    is_missed: np.ndarray,
    is_hidden: np.ndarray,
) -> None:
    is_open = is_unseen & ~is_absent(known)
    is_missed = is_open & is_missed & ~has_left
    known["hits"][is_missed] *= _MEMORY
    known["misses"][is_missed] = _MEMORY * known["misses"][is_missed] + 1
    known["misses_in_a_row"][is_missed] += 1
    status = known["status"]
    status[is_open & (status == SEEN)] = OUT_OF_VIEW
    status[is_open & is_hidden & (status != MISSING)] = HIDDEN
    status[is_missed] = MISSING
    status[is_unseen & (has_left | (known["misses_in_a_row"] >= _MOST_MISSES))] = GONE


def _drop_oldest(objects: np.ndarray, kept: np.ndarray, among: np.ndarray, most: int) -> None:
    if len(rows := np.flatnonzero(kept & among)) > most:
        kept[rows[np.argsort(-objects["last_view"][rows], kind="stable")[most:]]] = False
