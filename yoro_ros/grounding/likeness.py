"""How like a remembered object something is, from a few examples of it and many of other things."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

_SHARPNESS = 2.0
_RIDGE_OF_IT, _RIDGE_OF_OTHERS = 0.03, 0.3
_RIVAL_SHARPNESS = 8
_CORRECTION_SHARPNESS, _UNCHANGED = 20, 0.01  # A patch that is like no known one keeps its box.
_MOST_OTHERS = 192
_OTHER_COLOUR = 0.4  # Light explains less of a distance than this. A look-alike clashes beyond it.
_OTHER_CLOTHES = 0.22  # One stranger in forty comes nearer than this.


class Looks(NamedTuple):
    """Of N things, each row of unit length."""

    embeddings: np.ndarray
    colours: np.ndarray

    def take(self, rows: np.ndarray) -> "Looks":
        return Looks(self.embeddings[rows], self.colours[rows])


class Study(NamedTuple):
    """The patches of some views."""

    examples: Looks
    """Those whose boxes fit the thing best."""
    on_it: Looks
    others: Looks
    corrections: np.ndarray
    """For each of `on_it`, from its box to the thing's: the shift in its sides, and log scales."""
    is_person: bool

    @classmethod
    def of_all(cls, studies: Iterable["Study"]) -> "Study":
        examples, on_it, others, changes, is_person = zip(*studies, strict=True)
        looks = joined(examples), joined(on_it), joined(others)
        return cls(*looks, np.concatenate(changes), any(is_person))


def joined(parts: Iterable[Looks]) -> Looks:
    return Looks(*map(np.concatenate, zip(*parts, strict=True)))


def unit(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-9), np.float32)


def corrections(boxes: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """From each of boxes [N, 4] to the `shown` one. All are (cx, cy, w, h)."""
    sides = boxes[:, 2:] + 1e-6
    return np.hstack([(shown[:2] - boxes[:, :2]) / sides, np.log(shown[2:] / sides)])


def _kernel(cosines: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(_SHARPNESS * (cosines - 1)))


def _distance(rows: np.ndarray, known: np.ndarray) -> np.ndarray:
    """From each row to the nearest known one."""
    return np.asarray(np.sqrt((1 - np.einsum("ne,ke->nk", rows, known).max(1)).clip(0)))


class Likeness:
    """Kernel ridge regression to 1 on the examples and 0 on the others. It is 0 far from both."""

    def __init__(self, shown: Study, denied: Study | None = None) -> None:
        """Of `denied`, only the things themselves count: what is around one may be the object."""
        examples, others = shown.examples, shown.others
        cosines = others.embeddings @ examples.embeddings.T
        nearest = others.take(np.argsort(-cosines.max(1))[:_MOST_OTHERS])
        self._shown, self._denied = shown, denied
        self._known = joined([examples, *([denied.examples] if denied else []), nearest]).embeddings
        rows = np.arange(len(self._known))
        ridge = np.where(rows < len(rows) - len(nearest.colours), _RIDGE_OF_IT, _RIDGE_OF_OTHERS)
        gram = _kernel(self._known @ self._known.T) + np.diag(ridge)
        self._weights = np.linalg.solve(gram, rows < len(examples.colours)).astype(np.float32)

    def cues(self, seen: Looks) -> dict[str, np.ndarray]:
        # Not by BLAS: its threads would go on spinning against the engine's.
        cosines = np.einsum("ne,ke->nk", seen.embeddings, self._known)
        likeness = np.sqrt((_kernel(cosines) * self._weights).sum(1).clip(0))
        colour = _distance(seen.colours, self._shown.examples.colours)
        return {
            "likeness": likeness,
            "look": cosines[:, : len(self._shown.examples.colours)].max(1),
            "colour": colour,
            "clash": (colour - _OTHER_COLOUR).clip(0) * likeness,
        }

    def corrected(self, seen: Looks, boxes: np.ndarray) -> np.ndarray:
        """Each box (cx, cy, w, h), changed as those of like patches had to be to fit the views.

        The detector may box a part of a long thing, or take in more than the user means.
        """
        cosines = np.einsum("ne,ke->nk", seen.embeddings, self._shown.on_it.embeddings)
        weights = np.exp(_CORRECTION_SHARPNESS * (cosines - 1))
        change = weights @ self._shown.corrections / (weights.sum(1, keepdims=True) + _UNCHANGED)
        shift, scale = change[:, :2] * boxes[:, 2:], np.exp(change[:, 2:])
        return np.hstack([boxes[:, :2] + shift, boxes[:, 2:] * scale])

    def is_no_rival(self, seen: Looks) -> np.ndarray:
        """From 0, for a stranger or for what is nearer to a denied thing than to the object, to 1.

        The regression is too smooth to set aside a thing that is almost the object. To it all
        people are alike, so their clothes must tell them apart.
        """
        chances = np.ones(len(seen.colours))
        if self._shown.is_person:
            colour = _distance(seen.colours, self._shown.examples.colours)
            chances /= 1 + (colour / _OTHER_CLOTHES) ** _RIVAL_SHARPNESS
        if self._denied:
            on_each = (self._shown.on_it, self._denied.on_it)
            it, denied = (sum(map(_distance, seen, one)) for one in on_each)
            chances /= 1 + ((it + 1e-3) / (denied + 1e-3)) ** _RIVAL_SHARPNESS
        return chances
