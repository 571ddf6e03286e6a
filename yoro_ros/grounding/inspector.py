"""Reading a pass's patches without the encoder: landmarks, attributes, and a compound's halves.

Each takes a product with a few names' embeddings, so no check adds a pass.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from yoro_ros.engines.dispatcher import Dispatcher
from yoro_ros.engines.runners import Arrays, Head, portable
from yoro_ros.geometry.boxes import Overlaps, corners_of, iou
from yoro_ros.geometry.detections import Detections
from yoro_ros.image.colours import COLOURS, colour_odds, colour_shares, shades
from yoro_ros.image.images import Pixels, size_of
from yoro_ros.language.lexicon import is_shade, rivals_of
from yoro_ros.language.reading import Phrase, Reading
from yoro_ros.model.open.candidates import ImageFeatures
from yoro_ros.reasoning.sightings import phrases_sought
from yoro_ros.reasoning.weights import JOINT, Cues, Weights

ANY_NOUN = "object"

_NAMES_A_BUCKET = 16  # Names are padded to a multiple of this, so that few graphs serve all.
_SHORTLIST = 32  # Patches that are considered for a landmark.
_MOST_LANDMARKS = 10
_CLEAR_LEAD = 3.0  # In logits. A larger lead says no more.
_USUAL_PATCHES = 256
_LOGITS_A_SHADE = 3.0  # The detector alone hardly tells light from dark.
_SECOND_SAY = 0.5  # In an attribute, beside the detector's 1.


class Names:
    """The text tower's embedding of each name."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self.head = lru_cache(maxsize=32)(self._head)

    def __call__(self, names: Sequence[str]) -> np.ndarray:
        """[N, E]"""
        return np.asarray(self._embedded(names).cpu().numpy())

    def _head(self, names: tuple[str, ...]) -> Head:
        """It gives what an `Inspector` reads."""
        padding = [names[0]] * (-len(names) % _NAMES_A_BUCKET * self._dispatcher.is_graphed)
        return Head(_logits_and_boxes, (self._embedded([*names, *padding]),))

    def _embedded(self, names: Sequence[str]) -> Tensor:
        rows = self._dispatcher.run(lambda runner: runner.engines.text.embed(names))
        return torch.stack([row for (row,) in rows])


@portable
def _logits_and_boxes(xp: Any, names: Any, *features: Any) -> tuple[Any, ...]:
    """[names, patches], and [patches, 4]."""
    image = ImageFeatures(*(one[0] for one in features))
    shift, scale = image.response.T
    return (xp.einsum("ne,pe->np", names, image.embeddings) + shift) * scale, image.boxes


@lru_cache(maxsize=1024)
def names_inspected(reading: Reading) -> tuple[str, ...]:
    """All that an `Inspector` looks for to answer it."""
    names = [phrase.text for phrase in phrases_sought(reading) if phrase.is_landmark]
    names += [ANY_NOUN] if names else []
    for one in reading.walk():
        names += halves_and_whole(one.compound) if one.compound else []
        for claim in one.claims:
            names += rivals_named(one.any_of[0], claim.attribute) if claim.attribute else []
    return tuple(names)


class Inspector:
    """Of one image, and what `Names.head` gave for these names in a pass over all of it."""

    def __init__(self, rgb: Pixels, names: Sequence[str], output: Arrays) -> None:
        self._rgb, self._scale = rgb, np.array(size_of(rgb) * 2, np.float32)
        self._logits, centred = output
        self._boxes = np.minimum(np.maximum(corners_of(centred), 0), 1) * self._scale
        self._rows = {name: row for row, name in enumerate(names)}

    def landmarks(self, names: Sequence[str], weights: Weights) -> list[Detections]:
        boxes, cues, kept = self.landmark_cues(names)
        every = zip(boxes.astype(float), weights.chance("landmark", cues), kept, strict=True)
        return [Detections(some[own], scores[own]).best_first() for some, scores, own in every]

    def landmark_cues(self, names: Sequence[str]) -> tuple[np.ndarray, Cues, np.ndarray]:
        """Boxes [names, N, 4], their cues, and which of them are distinct objects.

        What is clearly some object fits any name a little, and so does one of many patches.
        """
        fits = self._of(names)
        shortlist = np.argsort(-fits)[:, :_SHORTLIST]
        boxes, fit = self._boxes[shortlist], np.take_along_axis(fits, shortlist, 1)
        overlaps = Overlaps(boxes)
        kept = overlaps.firsts()
        cues = {
            "fit": fit,
            "behind": fit - fit[:, :1],
            "anything": self._logits[self._rows[ANY_NOUN]][shortlist],
            "nested": overlaps.nesting(kept),
            "patches": np.full(fit.shape, np.log(len(self._boxes) / _USUAL_PATCHES)),
        }
        return boxes, cues, kept & (kept.cumsum(1) <= _MOST_LANDMARKS)

    def attribute_cues(
        self, name: Phrase, attribute: tuple[str, ...], boxes: np.ndarray, second: np.ndarray | None
    ) -> Cues:
        fits = self._fits(rivals_named(name, attribute), boxes)
        pixels = (partial(one, self._rgb, boxes / self._scale) for one in (colour_shares, shades))
        return attribute_cues(attribute, fits, second, *pixels)

    def compound_cues(self, halves: tuple[str, str], boxes: np.ndarray) -> Cues:
        return compound_cues(self._fits(halves_and_whole(halves), boxes))

    def _fits(self, names: Sequence[str], boxes: np.ndarray) -> np.ndarray:
        """[boxes, names]: the logits of the patch that stands for each box."""
        logits, ious = self._of(names), iou(boxes.astype(np.float32)[:, None], self._boxes)
        is_on_it = ious >= 0.7 * ious.max(1, keepdims=True)
        return np.asarray(logits.T[np.where(is_on_it, logits.max(0), -np.inf).argmax(1)])

    def _of(self, names: Sequence[str]) -> np.ndarray:
        return np.asarray(self._logits[[self._rows[name] for name in names]])


def attribute_cues(
    attribute: tuple[str, ...],
    logits: np.ndarray,
    second: np.ndarray | None,
    shares: Callable[[], Any],
    shade: Callable[[], Any],
) -> Cues:
    """From each thing's logits for `rivals_named`, and its `colour_shares` or its shade.

    The `second` model's logits are NaN for a thing that it has not seen, and so is its `JOINT`.
    """
    rivals = rivals_of(attribute)
    is_meant = np.array([rival in attribute for rival in rivals])
    pixels = shares() if rivals == COLOURS else None
    if is_shade(attribute):  # Its rivals are the light one and the dark one.
        logits = logits + _LOGITS_A_SHADE * np.outer(shade(), (0.5, -0.5))

    def lead(logits: np.ndarray) -> np.ndarray:
        if pixels is None:
            return np.asarray(logits[:, is_meant].max(1) - logits[:, ~is_meant].max(1, initial=-30))
        odds = colour_odds(pixels, logits)
        return np.asarray(np.log(odds[:, is_meant].max(1) / odds.max(1)))

    joint = {} if second is None else {JOINT: lead(logits + _SECOND_SAY * second)}
    return {"lead" if pixels is None else "share": lead(logits), **joint}


def compound_cues(logits: np.ndarray) -> Cues:
    """From each thing's logits for `halves_and_whole`."""
    first, last, whole = logits.T
    leads = {"whole": whole - first, "last": last - first}
    return {name: lead.clip(max=_CLEAR_LEAD) for name, lead in leads.items()}


def rivals_named(name: Phrase, attribute: tuple[str, ...]) -> list[str]:
    noun = ANY_NOUN if name.is_shown else name.name
    return [f"{rival} {noun}" for rival in rivals_of(attribute)]


def rivals_unnamed(attribute: tuple[str, ...]) -> list[str]:
    """For the second model, which does no better with the noun."""
    return [f"{rival} {ANY_NOUN}" for rival in rivals_of(attribute)]


def halves_and_whole(halves: tuple[str, str]) -> list[str]:
    return [*halves, " ".join(halves)]
