"""The thorough look: the second model sees a phrase's best detections, which are scored anew."""

import numpy as np

from yoro_ros.geometry.detections import Detections
from yoro_ros.grounding.evidence import Evidence, kind_of
from yoro_ros.grounding.passes import Passes
from yoro_ros.grounding.sight import Sight
from yoro_ros.image.images import Pixels
from yoro_ros.language.reading import Phrase
from yoro_ros.reasoning.weights import log_odds, logistic

THOROUGH = "thorough"

_MOST_SEEN = 4  # Detections of a phrase. Each takes a pass of the second model.
_MOST_LANDMARKS_SEEN = 2
_LEAST_SEEN = 0.1  # The score that all but the best one need. A fainter one is seldom right.
_USUAL_COSINE = 0.08  # Of a crop and a name that half fits it.
_COSINE_GAIN = 50.0  # It makes a cosine about as large as the other cues.


def rescored(sight: Sight, rgb: Pixels, phrase: Phrase, seen: Detections) -> Passes[Detections]:
    """Best first. Where those that it saw lose on average, the others lose as much."""
    if not (evidence := (yield from second_evidence(sight, rgb, phrase, seen))):
        return seen
    anew = sight.weights.chance(kind_of(THOROUGH, phrase), evidence.cues)
    loss = max(np.mean(evidence.cues["odds"] - log_odds(anew)), 0)
    others = logistic(log_odds(seen.scores[len(anew) :]) - loss)
    return Detections(seen.boxes, np.append(anew, others)).best_first()


def second_evidence(
    sight: Sight, rgb: Pixels, phrase: Phrase, seen: Detections
) -> Passes[Evidence | None]:
    """For the first few of `seen`. None where the second model cannot know what is meant."""
    if not (meanings := (yield from _meanings(sight, phrase))):
        return None
    most, crops = _MOST_LANDMARKS_SEEN if phrase.is_landmark else _MOST_SEEN, []
    boxes, scores = seen.take(slice(np.clip(np.sum(seen.scores >= _LEAST_SEEN), 1, most)))
    for box in boxes:
        yield
        crops.append(sight.second_opinion.embed_crop(rgb, box))
    fit = _COSINE_GAIN * (np.einsum("ne,me->nm", crops, meanings).max(1) - _USUAL_COSINE)
    cues = {"odds": log_odds(scores), "fit": fit, "fit behind": fit - fit.max()}
    return Evidence(boxes, scores, cues)


def _meanings(sight: Sight, phrase: Phrase) -> Passes[list[np.ndarray]]:
    """The embeddings of its views, or of its words. A taught word has its own, new meaning."""
    if phrase.is_shown:
        return (yield from sight.recogniser.embedded_views(phrase.text))
    taught = sight.dispatcher.model.config.stem.get("taught_words", ())
    is_taught = any(f" {word}" in f" {phrase.text}" for word in taught)
    return [] if is_taught else list(sight.second_opinion.embed_names([phrase.text]))
