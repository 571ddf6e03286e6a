"""An image as a `Scene`: the boxes that the model found for each phrase, and how they lie."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Protocol

import numpy as np

from yoro_ros.answer import Box, Detection
from yoro_ros.geometry.boxes import SAME_OBJECT_IOU, area, intersection, iou, nms
from yoro_ros.geometry.detections import Detections, joined
from yoro_ros.language.lexicon import GARMENTS
from yoro_ros.language.reading import Claim, Measure, Phrase, Reading, Relation
from yoro_ros.reasoning.orders import FAINT
from yoro_ros.reasoning.relations import Layout, between
from yoro_ros.reasoning.scene import Landmarks, Things, hints_by_order, is_hard_to_see
from yoro_ros.reasoning.weights import Cues, Weights, passing

Distance = Callable[[Box], float | None]
"""Metres from the camera to the object in a box, where that was measured."""
SecondLogits = Callable[[tuple[str, ...], np.ndarray], np.ndarray | None]
"""An attribute and boxes [N, 4] -> the second model's logits for its rivals."""
Seen = Mapping[Phrase, Detections]
"""The objects that each phrase may mean: best first, and at least one."""
TABLE = Phrase("table", "table", is_name=True, is_landmark=True)

_MOST_MEASURED = 8  # For a relation. An order measures every likely one.
_WORTH_READING = 0.05  # Of the best score. A fainter thing's attribute is taken as the worst one's.
_FAINT_GARMENT = 0.3  # The score from which a garment is surely there.
_WORN = 0.8  # Of a garment's box, within its wearer's.
_BY_DEPTH = (Relation.BEHIND, Relation.FRONT, Relation.ON)


class Inspector(Protocol):
    """Looks into boxes [N, 4] of the image."""

    def attribute_cues(
        self, name: Phrase, attribute: tuple[str, ...], boxes: np.ndarray, second: np.ndarray | None
    ) -> Cues: ...

    def compound_cues(self, halves: tuple[str, str], boxes: np.ndarray) -> Cues: ...


@dataclass
class Sightings:
    seen: Seen
    size: tuple[int, int]
    threshold: float
    distance: Distance | None = None
    inspector: Inspector | None = None
    weights: Weights = field(default_factory=Weights)
    is_exact: bool = False
    inventory: Sequence[Detection] = ()
    """All that has a name, if a reading asks for contents."""
    second_logits: SecondLogits | None = None
    """Once the second model has seen some of the boxes."""

    def things(self, reading: Reading) -> Things:
        if reading.contents and self.inventory:
            listed = self.inventory
            boxes, chances = [one.box for one in listed], [one.score for one in listed]
            return Things(np.array(boxes), np.array(chances), [one.label for one in listed])
        sentence, first = reading.sentence, reading.any_of[0]
        names = [*reading.any_of, *([sentence] if sentence and sentence.is_name else [])]
        named, labels = self._named(names)
        is_garment = first.name.split()[-1] in GARMENTS
        if not sentence or sentence.is_name:
            sure = _FAINT_GARMENT if is_garment and first.is_landmark else 1
            return Things(named.boxes, np.minimum(named.scores / sure, 1), labels)
        described = self.seen[sentence]
        is_same = iou(described.boxes[:, None], named.boxes) > SAME_OBJECT_IOU
        if is_garment:  # "Blue shirt" means its wearer.
            shared = intersection(described.boxes[:, None], named.boxes)
            is_same |= shared > _WORN * area(named.boxes)
        others = np.flatnonzero(~is_same.any(0))
        return Things(
            np.concatenate([described.boxes, named.boxes[others]]),
            np.concatenate([(is_same * named.scores).max(1), named.scores[others]]),
            [sentence.name] * len(described.scores) + [labels[n] for n in others],
            np.concatenate([described.scores, np.zeros(len(others))]),
        )

    def _named(self, names: Sequence[Phrase]) -> tuple[Detections, list[str]]:
        labels = [label for name in names for label in [name.name] * len(self.seen[name].scores)]
        if len(names) == 1:
            return self.seen[names[0]], labels
        every = joined(self.seen[name] for name in names)
        ranked = np.argsort(-every.scores, kind="stable")
        kept = ranked[nms(every.boxes[ranked])]
        return every.take(kept), [labels[n] for n in kept]

    def attribute_cues(self, name: Phrase, attribute: tuple[str, ...], things: Things) -> Cues:
        if not self.inspector:
            return {}
        likely = things.likely
        is_read = likely >= _WORTH_READING * likely.max()
        boxes = things.keys[is_read]
        second = self.second_logits(attribute, boxes) if self.second_logits else None
        cues = self.inspector.attribute_cues(name, attribute, boxes, second)
        rows = is_read.cumsum() - 1
        return {cue: np.where(is_read, values[rows], values.min()) for cue, values in cues.items()}

    def compound_cues(self, halves: tuple[str, str], things: Things) -> Cues:
        return self.inspector.compound_cues(halves, things.keys) if self.inspector else {}

    def support(self, claim: Claim, things: Things, landmarks: Sequence[Landmarks]) -> np.ndarray:
        assert claim.relation
        layouts = [self._layout(things, one.things, claim.relation) for one in landmarks]
        if claim.relation is Relation.BETWEEN:
            both = np.sqrt(np.outer(landmarks[0].scores, landmarks[1].scores))
            return np.asarray((between(*layouts) * both).max((1, 2)))
        holds = layouts[0].holds(claim.relation) * landmarks[0].scores
        if _may_be_on_a_table(claim) and TABLE in self.seen:
            holds *= 1 - self._on_a_nearer_table(things, landmarks[0].things)
        return np.asarray(holds.max(1))

    def _on_a_nearer_table(self, ours: Things, theirs: Things) -> np.ndarray:
        """The chance, [ours, theirs]. A sofa's box takes in what lies on the table before it."""
        tables, scores = self.seen[TABLE]
        is_borne = Layout(ours.keys, tables, None).is_borne()[:, None]
        is_beyond = Layout(theirs.keys, tables, None).is_beyond()
        return np.asarray((is_borne * is_beyond * passing(scores)).max(2))

    def is_whole(self, things: Things, real: np.ndarray) -> bool:
        return True  # Their scores allow for nesting.

    def can_see(self, claim: Claim, landmarks: Sequence[Landmarks]) -> bool:
        return not is_hard_to_see(claim)

    def measured(
        self, measure: Measure, things: Things, real: np.ndarray, landmarks: Landmarks | None
    ) -> np.ndarray:
        shares = things.keys / (*self.size, *self.size)
        x0, y0, x1, y1 = shares.T
        match measure:
            case Measure.GAP if landmarks:
                best = landmarks.things.keys[[landmarks.scores.argmax()]]
                offsets = Layout(things.keys, best, None).offset[:, 0]
                values = np.linalg.norm(offsets, axis=-1) / max(self.size)
            case Measure.DISTANCE:
                values = _distances(-y1 - np.sqrt(area(shares)), self._metres(things, None))
            case Measure.OFF_CENTRE:
                values = np.abs(x0 + x1 - np.average(x0 + x1, weights=real**2 + 1e-12)) / 2
            case Measure.ACROSS | Measure.DOWN:
                values = (x0 + x1 if measure is Measure.ACROSS else y0 + y1) / 2
            case Measure.WIDTH | Measure.HEIGHT:
                values = x1 - x0 if measure is Measure.WIDTH else y1 - y0
            case _:
                values = np.sqrt(area(shares))
        return np.asarray(values)

    def distinct(self, keys: np.ndarray) -> np.ndarray:
        return nms(keys)

    def hints(self, keys: np.ndarray) -> list[str]:
        across, down = (keys[:, :2] + keys[:, 2:]).T
        if np.ptp(down) > 2 * np.ptp(across):
            return hints_by_order(down, "highest", "lowest")
        return hints_by_order(across, "leftmost", "rightmost")

    def detections(
        self, keys: np.ndarray, scores: np.ndarray, labels: Sequence[str]
    ) -> list[Detection]:
        return list(map(Detection, map(tuple, keys.tolist()), scores.tolist(), labels))

    def _layout(self, ours: Things, theirs: Things, relation: Relation) -> Layout:
        if not (self.distance and relation in _BY_DEPTH):
            return Layout(ours.keys, theirs.keys, None)
        metres = self._metres(ours, _MOST_MEASURED), self._metres(theirs, _MOST_MEASURED)
        return Layout(ours.keys, theirs.keys, metres)

    def _metres(self, things: Things, most: int | None) -> np.ndarray:
        """NaN where it is unknown, or the object is too unlikely to be worth measuring."""
        metres, scores = np.full(len(things.keys), np.nan), things.likely
        for n in np.argsort(-scores)[:most]:
            if self.distance and scores[n] >= min(FAINT, scores.max()):
                metres[n] = self.distance(tuple(things.keys[n].tolist())) or np.nan
        return metres


@lru_cache(maxsize=1024)
def phrases_sought(reading: Reading) -> tuple[Phrase, ...]:
    """All that `Sightings` must have seen to answer it."""
    claims = (claim for one in reading.walk() for claim in one.claims)
    return (*reading.phrases, TABLE) if any(map(_may_be_on_a_table, claims)) else reading.phrases


def _may_be_on_a_table(claim: Claim) -> bool:
    """And not on what the claim says."""
    return claim.relation is Relation.ON and claim.landmarks[0].any_of[0].name != TABLE.name


def _distances(by_looks: np.ndarray, metres: np.ndarray) -> np.ndarray:
    """Without depth, what is larger and ends lower in the image is nearer."""
    known = np.isfinite(metres)
    if not known.any():
        return by_looks
    # One in a hole of the depth image goes between the measured ones that look as far.
    anchors = np.sort(by_looks[known]), np.sort(metres[known])
    return np.where(known, metres, np.interp(by_looks, *anchors) + 1e-3 * by_looks)
