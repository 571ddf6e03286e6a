"""Reading a pass's patches without the encoder: landmarks, attributes, and a compound's halves.

Each takes a product with a few names' embeddings, so no check adds a pass.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch

from yoro_ros.answer import Detection
from yoro_ros.engines.dispatcher import Dispatcher
from yoro_ros.engines.text import EAGER_MODULES
from yoro_ros.geometry.boxes import iou, nms
from yoro_ros.grounding.evidence import corners_of, nesting
from yoro_ros.image.colours import COLOURS, colour_odds, colour_shares
from yoro_ros.image.images import Pixels, size_of
from yoro_ros.language.lexicon import rivals_of
from yoro_ros.language.reading import Phrase, Reading
from yoro_ros.reasoning.weights import Cues, chance

_MOST_KEPT = 4096
_SHORTLIST, _MOST_LANDMARKS = 32, 10
_CLEAR_LEAD = 3.0
_USUAL_PATCHES = 256
_ANY_NOUN = "object"


class Names:
    """The text tower's embedding of each name. Those used last are kept."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher, self._lock = dispatcher, threading.Lock()
        self._known: OrderedDict[str, np.ndarray] = OrderedDict()

    def __call__(self, names: Sequence[str]) -> np.ndarray:
        """[N, E]"""
        with self._lock:
            if new := [name for name in dict.fromkeys(names) if name not in self._known]:
                self._known.update(zip(new, self._embed(new), strict=True))
            for name in names:
                self._known.move_to_end(name)
            rows = np.array([self._known[name] for name in names])
            while len(self._known) > _MOST_KEPT:
                self._known.popitem(last=False)
            return rows

    def is_word(self, word: str) -> bool:
        """The tokenizer has a common word in one piece, between its start and its end."""
        return bool(self._stem.tokenizer([word]).shape[1] == 3)

    @property
    def _stem(self) -> Any:
        return self._dispatcher.model.stem

    def _embed(self, names: list[str]) -> np.ndarray:
        stem, device = self._stem, self._stem.detection_token.device
        prompts = [stem.config.prompt.replace("{}", name) for name in names]
        with EAGER_MODULES, torch.no_grad():
            plain = stem.text_tower(stem.tokenizer(prompts).to(device))
            rows = stem.taught(plain, stem.taught.occurrences(prompts).to(device))
        return np.asarray(rows.float().cpu().numpy())


def names_inspected(reading: Reading) -> list[str]:
    """All that an `Inspector` looks for to answer it."""
    names = [_ANY_NOUN] if any(phrase.is_landmark for phrase in reading.phrases) else []
    for one in reading.walk():
        names += [phrase.text for phrase in one.any_of if phrase.is_landmark]
        names += halves_and_whole(one.compound) if one.compound else []
        for claim in one.claims:
            names += rivals_named(one.any_of[0], claim.attribute) if claim.attribute else []
    return names


class Inspector:
    """Of one image, and the features of a pass over all of it."""

    def __init__(self, rgb: Pixels, features: Sequence[np.ndarray], names: Names) -> None:
        self._rgb, self.features, self._names = rgb, features, names
        self._embeddings, self._response, self._centred = features[:3]
        self._scale = np.tile(size_of(rgb), 2)

    @cached_property
    def _boxes(self) -> np.ndarray:
        return np.asarray(corners_of(self._centred).clip(0, 1) * self._scale)

    def landmarks(self, phrase: Phrase) -> list[Detection]:
        """Best first."""
        boxes, cues = self.landmark_cues(phrase.text)
        pairs = zip(boxes.tolist(), chance("landmark", cues).tolist(), strict=True)
        found = (Detection(tuple(box), score, phrase.name) for box, score in pairs)
        return sorted(found, key=lambda one: -one.score)

    def landmark_cues(self, name: str) -> tuple[np.ndarray, Cues]:
        """What is clearly some object fits any name a little, and so does one of many patches."""
        fit, anything = self._logits([name, _ANY_NOUN]).T
        shortlist = np.argsort(-fit)[:_SHORTLIST]
        kept = shortlist[nms(self._boxes[shortlist])[:_MOST_LANDMARKS]]
        return self._boxes[kept], {
            "fit": fit[kept],
            "behind": fit[kept] - fit.max(),
            "anything": anything[kept],
            "nested": nesting(self._boxes[kept]),
            "patches": np.full(len(kept), np.log(len(fit) / _USUAL_PATCHES)),
        }

    def attribute_cues(self, name: Phrase, attribute: tuple[str, ...], boxes: np.ndarray) -> Cues:
        def shares() -> list[np.ndarray]:
            return [colour_shares(self._rgb, tuple(box))[0] for box in boxes / self._scale]

        return attribute_cues(attribute, self.fits(rivals_named(name, attribute), boxes), shares)

    def compound_cues(self, halves: tuple[str, str], boxes: np.ndarray) -> Cues:
        return compound_cues(self.fits(halves_and_whole(halves), boxes))

    def fits(self, names: Sequence[str], boxes: np.ndarray) -> np.ndarray:
        """[boxes, names]: the logits of the patch that stands for each box."""
        logits, ious = self._logits(names), iou(boxes[:, None], self._boxes)
        is_on_it = ious >= 0.7 * ious.max(1, keepdims=True)
        return np.asarray(logits[np.where(is_on_it, logits.max(1), -np.inf).argmax(1)])

    def _logits(self, names: Sequence[str]) -> np.ndarray:
        # Not by BLAS: its threads would go on spinning against the engine's.
        cosines = np.einsum("pe,ne->pn", self._embeddings, self._names(names))
        return np.asarray((cosines + self._response[:, :1]) * self._response[:, 1:])


def attribute_cues(
    attribute: tuple[str, ...], logits: np.ndarray, shares: Callable[[], Any]
) -> Cues:
    """From each thing's logits for `rivals_named`, and its `colour_shares`."""
    rivals = rivals_of(attribute)
    is_meant = np.isin(rivals, attribute)
    if rivals != COLOURS:
        return {"lead": logits[:, is_meant].max(1) - logits[:, ~is_meant].max(1, initial=-30)}
    odds = np.array([colour_odds(*one) for one in zip(shares(), logits, strict=True)])
    return {"share": np.log(odds[:, is_meant].max(1) / odds.max(1))}


def compound_cues(logits: np.ndarray) -> Cues:
    """From each thing's logits for `halves_and_whole`."""
    first, last, whole = logits.T
    leads = {"whole": whole - first, "last": last - first}
    return {name: lead.clip(max=_CLEAR_LEAD) for name, lead in leads.items()}


def rivals_named(name: Phrase, attribute: tuple[str, ...]) -> list[str]:
    noun = _ANY_NOUN if name.is_remembered else name.name
    return [f"{rival} {noun}" for rival in rivals_of(attribute)]


def halves_and_whole(halves: tuple[str, str]) -> list[str]:
    return [*halves, " ".join(halves)]
