"""The thorough look: the second model sees a phrase's best detections, which are scored anew."""

from collections.abc import Iterable

import numpy as np

from yoro_ros.geometry.boxes import iou
from yoro_ros.geometry.detections import Detections
from yoro_ros.grounding.evidence import Evidence, kind_of
from yoro_ros.grounding.inspector import rivals_unnamed
from yoro_ros.grounding.passes import Passes
from yoro_ros.grounding.second_opinion import LOGITS_A_COSINE
from yoro_ros.grounding.sight import Sight
from yoro_ros.image.images import Pixels
from yoro_ros.language.reading import Phrase, Reading
from yoro_ros.reasoning.weights import log_odds, logistic

THOROUGH = "thorough"

_MOST_SEEN = 4  # Detections of a phrase. Each takes a pass of the second model.
_MOST_LANDMARKS_SEEN = 2
_LEAST_SEEN = 0.1  # The score that all but the best one need. A fainter one is seldom right.
_SAME_CROP = 0.85  # The IoU from which two boxes share one.
_SAME_THING = 0.6  # The IoU from which a crop tells a box's attributes.
_USUAL_COSINE = 0.08  # Of a crop and a name that half fits it.
_COSINE_GAIN = 50.0  # It makes a cosine about as large as the other cues.


class SecondLook:
    """At one image. It keeps the crops that it has embedded."""

    def __init__(self, sight: Sight, rgb: Pixels) -> None:
        self._sight, self._rgb = sight, rgb
        self._boxes: list[np.ndarray] = []
        self._crops: list[np.ndarray] = []

    def rescored(self, phrase: Phrase, seen: Detections) -> Passes[Detections]:
        """Best first. Where those that it saw lose on average, the others lose as much."""
        if not (evidence := (yield from self.evidence(phrase, seen))):
            return seen
        anew = self._sight.weights.chance(kind_of(THOROUGH, phrase), evidence.cues)
        loss = max(np.mean(evidence.cues["odds"] - log_odds(anew)), 0)
        others = logistic(log_odds(seen.scores[len(anew) :]) - loss)
        return Detections(seen.boxes, np.append(anew, others)).best_first()

    def evidence(self, phrase: Phrase, seen: Detections) -> Passes[Evidence | None]:
        """For the first few of `seen`. None where the second model cannot know what is meant."""
        if not (meanings := (yield from self._meanings(phrase))):
            return None
        most, crops = _MOST_LANDMARKS_SEEN if phrase.is_landmark else _MOST_SEEN, []
        boxes, scores = seen.take(slice(np.clip(np.sum(seen.scores >= _LEAST_SEEN), 1, most)))
        for box in boxes:
            crops.append((yield from self.crop(box)))
        fit = _COSINE_GAIN * (np.einsum("ne,me->nm", crops, meanings).max(1) - _USUAL_COSINE)
        cues = {"odds": log_odds(scores), "fit": fit, "fit behind": fit - fit.max()}
        return Evidence(boxes, scores, cues)

    def embed_attributes(self, readings: Iterable[Reading]) -> Passes[None]:
        """Beforehand, as `attribute_logits` cannot give the stream a turn between new names."""
        parts = (part for reading in readings for part in reading.walk())
        for claim in (claim for part in parts for claim in part.claims):
            if claim.attribute and self._crops:
                yield from self._sight.second_opinion.name_passes(rivals_unnamed(claim.attribute))

    def attribute_logits(self, attribute: tuple[str, ...], boxes: np.ndarray) -> np.ndarray | None:
        """[boxes, rivals], by the crops so far. NaN for a thing that none of them shows."""
        if not self._crops:
            return None
        rivals = self._sight.second_opinion.embed_names(rivals_unnamed(attribute))
        overlaps = iou(boxes[:, None], self._boxes)
        cosines = np.einsum("ne,me->nm", np.array(self._crops)[overlaps.argmax(1)], rivals)
        is_shown = overlaps.max(1, keepdims=True) > _SAME_THING
        return np.where(is_shown, LOGITS_A_COSINE * cosines, np.nan)

    def crop(self, box: np.ndarray) -> Passes[np.ndarray]:
        if self._boxes and (overlaps := iou(box, self._boxes)).max() > _SAME_CROP:
            return self._crops[overlaps.argmax()]
        yield
        self._crops.append(self._sight.second_opinion.embed_crop(self._rgb, box))
        self._boxes.append(box)
        return self._crops[-1]

    def _meanings(self, phrase: Phrase) -> Passes[list[np.ndarray]]:
        """The embeddings of its views, or of its words. A taught word has its own, new meaning."""
        if phrase.is_shown:
            return (yield from self._sight.recogniser.embedded_views(phrase.text))
        taught = self._sight.dispatcher.model.config.stem.get("taught_words", ())
        is_taught = any(f" {word}" in f" {phrase.text}" for word in taught)
        return [] if is_taught else list(self._sight.second_opinion.embed_names([phrase.text]))
