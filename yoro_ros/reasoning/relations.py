"""How well boxes lie in a relation, from 0 to 1. The result is [ours, theirs]."""

from functools import cached_property

import numpy as np

from yoro_ros.geometry.boxes import intersection
from yoro_ros.language.reading import Relation
from yoro_ros.reasoning.weights import logistic

_SAME_IOU = 0.6  # Nothing is its own landmark.
_ALL, _LITTLE = 0.9, 0.3  # Of a box, that lies in another.
_TABLE_TOP = 0.6  # Of a table's box, from above. Its legs are below that.
_DEPTH_STEP = 0.04  # Of the distance: by less, nothing is behind another thing.


def _over(values: np.ndarray, limit: float, width: float) -> np.ndarray:
    return logistic((values - limit) / width)


class Layout:
    """Of boxes [N, 4] and [M, 4]. Their metres from the camera are NaN where unknown."""

    def __init__(
        self, ours: np.ndarray, theirs: np.ndarray, metres: tuple[np.ndarray, np.ndarray] | None
    ) -> None:
        self._ours, self._theirs = ours[:, None], theirs[None]
        self._our_sides = self._ours[..., 2:] - self._ours[..., :2] + 1e-6
        self._their_sides = self._theirs[..., 2:] - self._theirs[..., :2] + 1e-6
        self._our_area = self._our_sides[..., 0] * self._our_sides[..., 1]
        self._their_area = self._their_sides[..., 0] * self._their_sides[..., 1]
        self._farther = np.log(metres[0][:, None] / metres[1]) if metres else None
        moved = self._ours - self._theirs
        self.offset = (moved[..., :2] + moved[..., 2:]) / 2
        """[N, M, 2], from their centre to ours."""
        self._reaches = (self._our_sides + self._their_sides) / 2
        self._gaps = np.abs(self.offset) - self._reaches
        """[N, M, 2], across and down. It is negative where they overlap."""
        self._shared = intersection(self._ours, self._theirs)
        union = self._our_area + self._their_area - self._shared
        self.distinct = self._shared < _SAME_IOU * union

    @cached_property
    def gap(self) -> np.ndarray:
        """In their sizes, added up."""
        gaps, reach = np.maximum(self._gaps, 0), np.sqrt(self._our_area) + np.sqrt(self._their_area)
        return np.asarray(np.hypot(gaps[..., 0], gaps[..., 1]) / reach)

    def holds(self, relation: Relation) -> np.ndarray:
        if relation is Relation.SAME:
            return np.asarray(~self.distinct | (self._inside > 0.8) & (self._covering > 0.2), float)
        if relation is Relation.WITH:  # A coat's box may be its wearer's.
            return _over(self._covering, 0.15, 0.08) + 0.3 * self._within(0.05) * (
                self._covering < 0.1
            )
        return np.asarray(self.distinct * self._lies(relation))

    def is_borne(self) -> np.ndarray:
        """Ours is within theirs, with its foot where a table has its top."""
        foot = (self._ours[..., 3] - self._theirs[..., 1]) / self._their_sides[..., 1]
        return np.asarray((self._inside > _ALL) & (foot < _TABLE_TOP))

    def is_beyond(self) -> np.ndarray:
        """Ours stands farther back than theirs, and is too little within it to be on it."""
        return np.asarray((self._ours[..., 3] < self._theirs[..., 3]) & (self._inside < _LITTLE))

    def _lies(self, relation: Relation) -> np.ndarray:
        match relation:
            case Relation.LEFT | Relation.RIGHT:
                return self._towards(0, 1 if relation is Relation.RIGHT else -1)
            case Relation.ABOVE | Relation.BELOW:
                return self._towards(1, 1 if relation is Relation.BELOW else -1)
            case Relation.BEHIND | Relation.FRONT:
                return self._deeper(1 if relation is Relation.BEHIND else -1) * self._within(0.5)
            case Relation.ON:
                return self._rests()
            case Relation.AT:
                return self._within(0.15)
            case Relation.HEAD:
                return self._crowned() * _over(self._covering, 0.3, 0.1)
            case Relation.PART:  # A handle sticks out.
                is_smaller = self._our_area < 0.7 * self._their_area
                return np.asarray((self._inside >= 0.6) & is_smaller, float)
            case Relation.APART:
                return np.ones_like(self.gap)
            case Relation.BETWEEN:
                return self._within(1.0)
        return self._within(0.5)

    @property
    def _inside(self) -> np.ndarray:
        """The share of ours that lies in theirs."""
        return np.asarray(self._shared / self._our_area)

    @property
    def _covering(self) -> np.ndarray:
        """The share of theirs that lies in ours."""
        return np.asarray(self._shared / self._their_area)

    def _within(self, gap: float) -> np.ndarray:
        return np.asarray(1 / (1 + (self.gap / gap) ** 2))

    def _towards(self, axis: int, sign: int) -> np.ndarray:
        """People name the nearest landmark, but a distant one makes the sentence no less true."""
        reach = self._reaches[..., axis]
        along, aside = sign * self.offset[..., axis], np.maximum(self._gaps[..., 1 - axis], 0)
        leeway = np.maximum(along, reach) / (3 if axis else 1)  # "Under" means straight under.
        is_straight = 1 / (1 + (aside / leeway) ** 2)
        return _over(along / reach, 0.25, 0.07) * is_straight * (0.3 + 0.7 * self._within(0.8))

    def _deeper(self, sign: int) -> np.ndarray:
        """Without depth, what ends higher in the image is farther, but not surely."""
        higher = (self._theirs - self._ours)[..., 3] / np.minimum(
            self._our_sides, self._their_sides
        )[..., 1]
        by_looks = 0.15 + 0.85 * _over(sign * higher, -0.05, 0.15)
        if self._farther is None:
            return np.asarray(by_looks)
        by_depth = _over(sign * np.nan_to_num(self._farther), 0, _DEPTH_STEP / 2)
        return np.where(np.isnan(self._farther), by_looks, by_depth)

    def _crowned(self) -> np.ndarray:
        """Theirs ends in the upper half of ours or, as in a portrait, begins at its top."""
        edges = self._theirs[..., 1::2] - self._ours[..., 1:2]
        top, bottom = np.moveaxis(edges / self._our_sides[..., 1:], -1, 0)
        return np.maximum(_over(-bottom, -0.48, 0.04), _over(-top, -0.1, 0.04))

    def _rests(self) -> np.ndarray:
        """Its foot is on or in their box, and it is about as far away."""
        width = np.minimum(self._our_sides, self._their_sides)[..., 0]
        foot, height = self._ours[..., 3], self._our_sides[..., 1]
        is_over = _over(-self._gaps[..., 0] / width, 0.35, 0.1)
        reaches = _over((foot - self._theirs[..., 1]) / height, -0.35, 0.12)
        ends = _over((self._theirs[..., 3] - foot) / height, -0.12, 0.04)
        apart = 0.0 if self._farther is None else np.abs(np.nan_to_num(self._farther))
        return np.asarray(is_over * reaches * ends * logistic((0.6 - apart) / 0.1))


def between(first: Layout, second: Layout) -> np.ndarray:
    """[N, M1, M2]: the two landmarks lie on opposite sides."""
    a, b = (
        one.offset / (np.linalg.norm(one.offset, axis=-1, keepdims=True) + 1e-6)
        for one in (first, second)
    )
    opposed = _over(-np.einsum("nad,nbd->nab", a, b), 0.2, 0.15)
    near = first.holds(Relation.BETWEEN)[:, :, None] * second.holds(Relation.BETWEEN)[:, None]
    return np.asarray(opposed * np.sqrt(near))
