"""How objects lie to each other in a world whose z is up.

Left, right, in front and behind are as the camera last saw the landmark.
"""

from functools import cached_property

import numpy as np

from yoro_ros.language.reading import Measure, Relation
from yoro_ros.map.objects import is_absent

_TOUCHING = 0.08  # Metres, with the error of two positions.
_FLAT = 0.05  # Metres of height over most of a level surface.
_TABLE_AREA = 0.25  # Square metres, at least.
_BESIDE, _FAR_SIDE = 0.25, 1.0  # Metres of gap, beyond what the objects' sizes allow.
_ON_THE_FLOOR, _ROOM_HEIGHT, _ROOM_WIDTH = 0.15, 0.6, 3.0


class Bodies:
    """Some objects' upright boxes, along one axis of the pairs that are to be compared."""

    def __init__(self, objects: np.ndarray, rows: np.ndarray, axis: int = 0) -> None:
        def column(name: str) -> np.ndarray:
            return np.expand_dims(objects[name][rows], 1 - axis)

        self.rows, self.centre = np.expand_dims(rows, 1 - axis), column("position")
        self.low, self.high = self.centre + column("low"), self.centre + column("high")
        self.size = np.linalg.norm(self.high - self.low, axis=-1)
        self.right, self.objects = column("right"), objects
        self.footprint = (self.high - self.low)[..., :2].prod(-1)

    @cached_property
    def top(self) -> np.ndarray:
        """The height of its surface if most of that is level, as a table's is, and else NaN."""
        heights = self.centre[..., 2:] + self.objects["points"][self.rows][..., 2]
        low, middle, high = np.percentile(heights, (20, 50, 80), axis=-1)
        return np.where(high - low < _FLAT, middle, np.nan)

    def holds_middle_of(self, other: "Bodies", margin: float = 0.0, axes: int = 3) -> np.ndarray:
        """With two `axes`, as seen from above."""
        holds, low, high = np.True_, self.low - margin, self.high + margin
        for axis in range(axes):  # NumPy is slow along a last axis so short.
            middle = other.centre[..., axis]
            holds = holds & (middle > low[..., axis]) & (middle < high[..., axis])
        return np.asarray(holds)


def nearness(relation: Relation, ours: Bodies, theirs: Bodies) -> np.ndarray:
    """[ours, theirs]: 0 unless the relation holds, and otherwise up to 1 for the closest pairs."""
    offset = ours.centre - theirs.centre
    gaps = np.maximum(ours.low - theirs.high, theirs.low - ours.high).clip(0)
    gap, level_gap = _lengths(gaps), _lengths(gaps[..., :2])
    reach = _BESIDE + np.minimum(ours.size, theirs.size) / 2
    is_same = (ours.rows == theirs.rows) | (
        _lengths(offset) < np.minimum(ours.size, theirs.size) / 4
    ) & (np.maximum(ours.size, theirs.size) < 1.5 * np.minimum(ours.size, theirs.size))

    match relation:
        case Relation.SAME:
            return np.asarray(is_same, float)
        case Relation.NEAR:
            holds = gap < reach
        case Relation.AT:
            holds = gap < reach / 2
        case Relation.ON:
            holds = _rests_on(ours, theirs)
        case Relation.WITH:
            holds = _rests_on(theirs, ours) | (gap < _TOUCHING)
        case Relation.HEAD:
            holds = (gap < _TOUCHING) & (offset[..., 2] < 0)
        case Relation.PART:
            holds = theirs.holds_middle_of(ours, _TOUCHING) & (ours.size < theirs.size)
        case Relation.ABOVE:
            holds = (level_gap < _BESIDE) & (ours.low[..., 2] > theirs.centre[..., 2] - 0.03)
            holds &= offset[..., 2] > level_gap
        case Relation.BELOW:
            holds = (level_gap < _BESIDE) & (ours.high[..., 2] < theirs.high[..., 2])
            holds &= -offset[..., 2] > level_gap + 0.02
        case Relation.LEFT | Relation.RIGHT | Relation.FRONT | Relation.BEHIND:
            across = (offset * theirs.right).sum(-1)
            beyond = (offset * np.cross((0, 0, 1), theirs.right)).sum(-1)
            along, aside = {
                Relation.LEFT: (-across, beyond),
                Relation.RIGHT: (across, beyond),
                Relation.FRONT: (-beyond, across),
                Relation.BEHIND: (beyond, across),
            }[relation]
            if relation in (Relation.FRONT, Relation.BEHIND):
                gap = level_gap  # The nearer thing may hide the lower part of the other.
            holds = (along > np.abs(aside) / 2) & (gap < reach + _FAR_SIDE)
        case _:
            holds = np.ones_like(is_same)
    return np.asarray((holds & ~is_same) / (1 + gap / reach))


def betweenness(ours: Bodies, first: Bodies, second: Bodies) -> np.ndarray:
    """[ours]: above 0 on the way from the nearest first to a second, and more if it is short."""
    start = np.linalg.norm(ours.centre - first.centre, axis=-1)
    start = np.where(ours.rows == first.rows, np.inf, start)
    nearest = start.argmin(1)
    a, onward = first.centre[0, nearest][:, None], ours.centre - first.centre[0, nearest][:, None]
    way = second.centre - a
    length = np.linalg.norm(way, axis=-1) + 1e-9
    along = (onward * way).sum(-1) / length**2
    aside = np.linalg.norm((onward - along[..., None] * way)[..., :2], axis=-1)
    holds = (along > 0.1) & (along < 0.9) & (aside < length / 3)
    return np.asarray((holds / (1 + length / _BESIDE)).max(1) * np.isfinite(start.min(1)))


def is_on_floor(ours: Bodies, everything: np.ndarray, lowest: float | None) -> np.ndarray:
    """[ours]. A detector seldom boxes the floor, but it is the lowest surface of a room."""
    positions = everything["position"]
    bottoms, tops = (positions[:, 2] + everything[end][:, 2] for end in ("low", "high"))
    if lowest is not None:  # It may be a table's, if things were seen below it, whole and twice.
        is_sure = (everything["first_view"] < everything["last_view"]) & ~everything["is_cut_off"]
        bottoms = np.append(bottoms[is_sure], lowest)
    floor = min(np.percentile(bottoms, 2), np.inf if lowest is None else lowest)
    # A map of one table top has no floor in it.
    is_room = tops.max() - floor > _ROOM_HEIGHT or np.ptp(positions[:, :2], 0).max() > _ROOM_WIDTH
    return np.asarray((ours.low[:, 0, 2] < floor + _ON_THE_FLOOR) & is_room)


def measured(measure: Measure, ours: Bodies, camera: np.ndarray) -> np.ndarray:
    """[ours]: what an order sorts them by."""
    centre, sides = ours.centre[:, 0], (ours.high - ours.low)[:, 0]
    values = {
        Measure.ACROSS: centre @ ours.right[:, 0].mean(0),
        Measure.DOWN: -centre[:, 2],
        Measure.SIZE: ours.size[:, 0],
        Measure.HEIGHT: sides[:, 2],
        Measure.WIDTH: np.linalg.norm(sides[:, :2], axis=1),
        Measure.DISTANCE: np.linalg.norm(centre - camera, axis=1),
        Measure.OFF_CENTRE: np.linalg.norm(centre - centre.mean(0), axis=1),
    }
    return np.asarray(values[measure])


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(np.sqrt(np.einsum("...i,...i->...", vectors, vectors)))


def _rests_on(ours: Bodies, theirs: Bodies) -> np.ndarray:
    """On it or in it: over its footprint, and neither above its top nor under its surface."""
    is_in_box = (
        theirs.holds_middle_of(ours, _TOUCHING / 2, axes=2)
        & (ours.low[..., 2] < theirs.high[..., 2] + _TOUCHING)
        & (ours.centre[..., 2] > np.fmax(theirs.low[..., 2], theirs.top) - _TOUCHING / 2)
        & (ours.size < 1.5 * theirs.size)
    )
    # The box of a chair, or of an L-shaped counter, reaches over a table but holds nothing on it.
    is_on_table, table = _table_under(ours)
    is_part = (table.footprint <= theirs.footprint) & theirs.holds_middle_of(table, axes=2)
    passes_through = is_on_table & ~is_part & (theirs.low[..., 2] < table.top - _TOUCHING)
    return np.asarray(is_in_box & ~(passes_through & ~(np.abs(theirs.top - table.top) < _FLAT)))


def _table_under(ours: Bodies) -> tuple[np.ndarray, Bodies]:
    """For each, whether it stands on a large, level top, and if so the largest."""
    objects, axis = ours.objects, int(ours.rows.shape[0] == 1)
    is_large = (objects["high"] - objects["low"])[:, :2].prod(1) > _TABLE_AREA
    tables = Bodies(objects, np.flatnonzero(is_large & ~is_absent(objects)), axis=1)
    tables = Bodies(objects, tables.rows[np.isfinite(tables.top)], axis=1)
    if not tables.rows.size:
        return np.zeros(ours.rows.shape, bool), ours
    each = Bodies(objects, ours.rows.ravel())
    is_under = np.abs(each.low[..., 2] - tables.top) < _TOUCHING
    areas = tables.footprint * (is_under & tables.holds_middle_of(each, axes=2))
    largest = Bodies(objects, tables.rows[0, areas.argmax(1)], axis)
    return areas.any(1).reshape(ours.rows.shape), largest
