"""The checks of a sentence's parts. Each learns from true claims and from false twins of them."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from tqdm import tqdm

from yoro_ros.geometry.boxes import CORRECT_IOU, iou
from yoro_ros.geometry.detections import Detections
from yoro_ros.grounding.grounder import Grounder
from yoro_ros.grounding.look import CHEAP
from yoro_ros.grounding.passes import finish
from yoro_ros.grounding.sight import Wanted
from yoro_ros.grounding.thorough import SecondLook
from yoro_ros.image.images import read_image
from yoro_ros.language.lexicon import rivals_of
from yoro_ros.language.reading import Claim, Phrase, Reading, Relation
from yoro_ros.model.config import FULL
from yoro_ros.reasoning.candidates import Candidates, kind_of
from yoro_ros.reasoning.scene import is_hard_to_see
from yoro_ros.reasoning.sightings import Seen, Sightings
from yoro_ros.reasoning.weights import JOINT, checked
from yoro_ros.training.open.calibration.fitting import Fitted, Trial, fit, keeping, refusing
from yoro_ros.training.open.calibration.photographs import Photograph, on_target

_LOOKS = (CHEAP, FULL)
_MOST_PHOTOGRAPHS = 700
_LANDMARK_IOU = 0.3  # A landmark has only to be in the right place.
_SHARE = 0.9  # Of a check's false twins that it refuses or, if it is lenient, true claims it keeps.
_LENIENT = ("compound", "attribute", checked("attribute"))
_OTHER_SIDE = {Relation.LEFT: Relation.RIGHT, Relation.RIGHT: Relation.LEFT}
_LAST_NOUNS = ("stand", "case", "cover", "box", "bag", "rack", "brush", "poster", "toy", "tray")


def fit_checks(grounder: Grounder, photographs: Sequence[Photograph]) -> Fitted:
    """In three stages, as each one's cues are made of the chances of those before it."""
    some = sorted(photographs, key=lambda one: not one.is_held_out)[:_MOST_PHOTOGRAPHS]
    pairs = tqdm(list(product(some, _LOOKS)), "checks", unit="pass", disable=None)
    passes, weights = [_Pass(grounder, *pair) for pair in pairs], grounder.sight.weights
    fitted = fit([trial for one in passes for trial in one.landmarks()])
    weights.own = {**weights.own, **fitted}
    claims = [trial for one in passes for trial in one.claims()]
    fitted |= fit([one for one in claims if one.kind in _LENIENT], keeping(_SHARE))
    fitted |= fit([one for one in claims if one.kind not in _LENIENT], refusing(_SHARE))
    weights.own = {**weights.own, **fitted}
    return fitted | fit([trial for one in passes for trial in one.choices()])


class _Pass:
    """One look at one photograph, for all that is asked of it."""

    def __init__(self, grounder: Grounder, photograph: Photograph, look: str) -> None:
        self._sight = grounder.sight
        self._listed = {_landmark(row.text): row for row in photograph.rows if row.every}
        self._draw = random.Random(photograph.path.name)
        said = [(row, grounder.read(row.text)) for row in photograph.rows if row.box]
        self._claims = [(row, *one) for row, reading in said for one in self._parts(reading)]
        for row in (one for one in self._listed.values() if one.box):
            if (twin := grounder.read(f"{row.text} {self._draw.choice(_LAST_NOUNS)}")).compound:
                self._claims.append((row, Reading(twin.any_of, compound=twin.compound), False))
        self._choices = [
            (row, one)
            for row, one in said
            if photograph.is_held_out and one.sentence and not (one.sentence.is_name or row.every)
        ]
        readings = [one[1] for one in self._claims] + [one[1] for one in self._choices]
        wanted = Wanted.by([*readings, Reading((*self._listed, _landmark("thing")))])
        (self._gathered,) = self._sight.gather(rgb := read_image(photograph.path), {look: wanted})
        self._second = SecondLook(self._sight, rgb)
        for row, reading, _ in self._claims if look == FULL else ():  # A thorough look ends on it.
            has_attribute = any(claim.attribute for claim in reading.claims)
            if has_attribute and grounder.second_opinion.is_available:
                finish(self._second.crop(np.array(row.box)))

    def _parts(self, reading: Reading) -> Iterator[tuple[Reading, bool]]:
        """Readings that each make one claim about its subject, and whether that is true."""
        if reading.compound:
            yield Reading(reading.any_of, compound=reading.compound), True
        for claim in reading.claims:
            is_read = (claim.attribute or claim.relation) and kind_of(claim)
            if is_read and not (claim.negated or is_hard_to_see(claim)):
                for one in (claim, *self._twins(claim)):
                    yield Reading(reading.any_of, (one,)), one is claim

    def _twins(self, claim: Claim) -> Iterator[Claim]:
        if claim.attribute:
            rivals = [one for one in rivals_of(claim.attribute) if one not in claim.attribute]
            yield from [replace(claim, attribute=(self._draw.choice(rivals),))] if rivals else []
        elif absent := [name for name, row in self._listed.items() if not row.box]:
            others = (Reading((self._draw.choice(absent),)) for _ in claim.landmarks)
            yield replace(claim, landmarks=tuple(others))
        if claim.relation in _OTHER_SIDE:
            yield replace(claim, relation=_OTHER_SIDE[claim.relation])

    def landmarks(self) -> Iterator[Trial]:
        assert self._gathered.inspector
        for name, row in self._listed.items():
            boxes, cues, kept = self._gathered.inspector.landmark_cues([name.text])
            right = on_target(boxes[kept], row.boxes, _LANDMARK_IOU)
            yield Trial("landmark", {cue: values[kept] for cue, values in cues.items()}, right)

    def claims(self) -> Iterator[Trial]:
        """Each is put to the true box of its subject."""
        seen = self._sight.scored(self._gathered)
        for row, reading, is_true in self._claims:
            subject = dict.fromkeys(reading.any_of, Detections(np.array([row.box]), np.ones(1)))
            candidates = Candidates(reading, scene := self._scene({**seen, **subject}))
            scene.second_logits = self._second.attribute_logits
            if reading.compound:
                kind, cues = "compound", scene.compound_cues(reading.compound, candidates.things)
            else:
                kind, cues = kind_of(reading.claims[0]), candidates.cues(reading.claims[0])
            alone = {name: cue for name, cue in cues.items() if name != JOINT}
            yield Trial(kind, alone, right := np.array([is_true]), not is_true)
            if JOINT in cues:
                yield Trial(checked(kind), {JOINT: cues[JOINT]}, right, not is_true)

    def choices(self) -> Iterator[Trial]:
        scene = self._scene(self._sight.scored(self._gathered))
        for row, reading in self._choices:
            candidates = Candidates(reading, scene)
            right = iou(candidates.things.keys[:, None], row.boxes).max(1) >= CORRECT_IOU
            yield Trial("choice", candidates.choice_cues(), right)

    def _scene(self, seen: Seen) -> Sightings:
        return Sightings(
            seen, self._gathered.size, 0.5, None, self._gathered.inspector, self._sight.weights
        )


def _landmark(name: str) -> Phrase:
    return Phrase(name, name, is_name=True, is_landmark=True)
