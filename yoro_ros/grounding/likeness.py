"""How like a remembered object something is, from a few examples of it and many of other things."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import torch

from yoro_ros.engines.runners import Head, portable
from yoro_ros.model.open.candidates import ImageFeatures
from yoro_ros.model.open.colours import WHOLE_BOX

_SHARPNESS = 2.0
_RIDGE_OF_IT, _RIDGE_OF_OTHERS = 0.03, 0.3
_RIVAL_SHARPNESS = 8
_CORRECTION_SHARPNESS, _UNCHANGED = 20, 0.01  # A patch that is like no known one keeps its box.
_MOST_OTHERS = 192
_SHORTLIST = 64  # Patches of a pass that are looked at further.
_OTHER_COLOUR = 0.4  # Light explains less of a distance than this. A look-alike clashes beyond it.
_OTHER_CLOTHES = 0.22  # One stranger in forty comes nearer than this.


class Looks(NamedTuple):
    """Of N things, each row of unit length."""

    embeddings: np.ndarray
    colours: np.ndarray

    def take(self, rows: np.ndarray) -> "Looks":
        return Looks(self.embeddings[rows], self.colours[rows])


class Compared(NamedTuple):
    """N things beside one `Likeness`."""

    cosines: np.ndarray
    """[N, K], with each of the embeddings that it knows."""
    colours: np.ndarray

    def take(self, rows: np.ndarray) -> "Compared":
        return Compared(self.cosines[rows], self.colours[rows])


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


def _distance(cosines: np.ndarray) -> np.ndarray:
    """From each row's thing to the nearest of the columns' ones."""
    return np.asarray(np.sqrt((1 - cosines.max(1)).clip(0)))


@portable
def _likest_patches(xp: Any, known: Any, weights: Any, *features: Any) -> tuple[Any, ...]:
    """Their cosines with the `known`, their colours and their boxes. See `Features.looks`."""
    image = ImageFeatures(*(one[0] for one in features))
    looks, colours = (
        rows / (xp.sqrt((rows**2).sum(1))[:, None] + 1e-9)
        for rows in (image.embeddings - image.embeddings.mean(0), image.colours[:, WHOLE_BOX])
    )
    cosines = xp.einsum("pe,ke->pk", looks, known)
    best = xp.argsort(-(xp.exp(_SHARPNESS * (cosines - 1)) * weights).sum(1))[:_SHORTLIST]
    return cosines[best], colours[best], image.boxes[best]


class Likeness:
    """Kernel ridge regression to 1 on the examples and 0 on the others. It is 0 far from both."""

    def __init__(self, shown: Study, denied: Study | None = None) -> None:
        """Of `denied`, only the things themselves count: what is around one may be the object."""
        examples, others = shown.examples, shown.others
        cosines = others.embeddings @ examples.embeddings.T
        nearest = others.take(np.argsort(-cosines.max(1))[:_MOST_OTHERS])
        fitted = joined([examples, *([denied.examples] if denied else []), nearest]).embeddings
        rows = np.arange(len(fitted))
        ridge = np.where(rows < len(rows) - len(nearest.colours), _RIDGE_OF_IT, _RIDGE_OF_OTHERS)
        gram = _kernel(fitted @ fitted.T) + np.diag(ridge)
        weights = np.linalg.solve(gram, rows < len(examples.colours)).astype(np.float32)

        self._shown, self._denied = shown, denied
        on_them = joined([shown.on_it, *([denied.on_it] if denied else [])]).embeddings
        self._known = np.concatenate([fitted, on_them])
        self._weights = np.pad(weights, (0, len(on_them)))
        self._on_it = slice(len(fitted), len(fitted) + len(shown.on_it.colours))
        self.head = Head(
            _likest_patches, tuple(map(torch.from_numpy, (self._known, self._weights)))
        )
        """It gives the fields of `Compared` for a pass's likest patches, and their boxes."""

    def compared(self, seen: Looks) -> Compared:
        # Not by BLAS: its threads would go on spinning against the engine's.
        return Compared(np.einsum("ne,ke->nk", seen.embeddings, self._known), seen.colours)

    def cues(self, seen: Compared) -> dict[str, np.ndarray]:
        likeness = np.sqrt((_kernel(seen.cosines) * self._weights).sum(1).clip(0))
        colour = _distance(seen.colours @ self._shown.examples.colours.T)
        return {
            "likeness": likeness,
            "look": seen.cosines[:, : len(self._shown.examples.colours)].max(1),
            "colour": colour,
            "clash": (colour - _OTHER_COLOUR).clip(0) * likeness,
        }

    def corrected(self, seen: Compared, boxes: np.ndarray) -> np.ndarray:
        """Each box (cx, cy, w, h), changed as those of like patches had to be to fit the views.

        The detector may box a part of a long thing, or take in more than the user means.
        """
        weights = np.exp(_CORRECTION_SHARPNESS * (seen.cosines[:, self._on_it] - 1))
        change = weights @ self._shown.corrections / (weights.sum(1, keepdims=True) + _UNCHANGED)
        shift, scale = change[:, :2] * boxes[:, 2:], np.exp(change[:, 2:])
        return np.hstack([boxes[:, :2] + shift, boxes[:, 2:] * scale])

    def is_no_rival(self, seen: Compared) -> np.ndarray:
        """From 0, for a stranger or for what is nearer to a denied thing than to the object, to 1.

        The regression is too smooth to set aside a thing that is almost the object. To it all
        people are alike, so their clothes must tell them apart.
        """

        def distance(study: Study, columns: slice) -> np.ndarray:
            by_colour = _distance(seen.colours @ study.on_it.colours.T)
            return np.asarray(_distance(seen.cosines[:, columns]) + by_colour + 1e-3)

        chances = np.ones(len(seen.colours))
        if self._shown.is_person:
            colour = _distance(seen.colours @ self._shown.examples.colours.T)
            chances /= 1 + (colour / _OTHER_CLOTHES) ** _RIVAL_SHARPNESS
        if self._denied:
            denied = distance(self._denied, slice(self._on_it.stop, None))
            chances /= 1 + (distance(self._shown, self._on_it) / denied) ** _RIVAL_SHARPNESS
        return chances
