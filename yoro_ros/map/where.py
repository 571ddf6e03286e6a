"""The map as a `Scene`: its objects need never have been in one frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from yoro_ros.answer import Answer, Detection
from yoro_ros.language.lexicon import is_about_a_top
from yoro_ros.language.reading import Claim, Measure, Phrase, Reading, Relation
from yoro_ros.map import relations
from yoro_ros.map.listing import distinct, listed
from yoro_ros.map.objects import (
    are_twins,
    belief,
    detection_of,
    is_absent,
    may_have_become,
    names_of,
)
from yoro_ros.map.records import About
from yoro_ros.map.relations import Bodies
from yoro_ros.options import MAX_INSTANCES
from yoro_ros.reasoning.answering import Ranking, answer_from, ranking
from yoro_ros.reasoning.scene import AS_GOOD, Landmarks, Things, hints_by_order, is_hard_to_see
from yoro_ros.reasoning.weights import Cues, Weights

if TYPE_CHECKING:
    from yoro_ros.grounding.naming import Fits

_MOST_COMPARED = 400  # Objects on each side of a relation.
_MOST_HINTING = 600  # Objects near the rivals, by which a hint may tell them apart.
_MOST_ALTERNATIVES = 10
_LANDMARK = 0.5  # Of the threshold. That it lies where the sentence says speaks for it too.
_SPAN = 0.3  # The share of a view over which the things of an order are taken to be spread.
_FLOOR = frozenset(["floor", "ground"])
_COUNTERS = frozenset(["counter", "countertop"])
_ON_LEGS = frozenset(["table", "desk", "bench", "workbench"])
_HINTS = {Relation.ON: "on", Relation.NEAR: "next to"}


@dataclass
class Known:
    """A thing's key is its row in `objects`."""

    objects: np.ndarray
    fits: "Fits"
    threshold: float
    about: About
    weights: Weights
    labelled: Callable[[np.ndarray], tuple[list[str], np.ndarray]]
    """Some objects -> each one's best name, and its score."""
    gone: Reading | None = None
    """If it is given, this reading means what is gone. Its landmarks are still what is there."""
    is_exact: bool = True
    _found: dict[tuple[Reading, bool], Things] = field(default_factory=dict)

    def things(self, reading: Reading) -> Things:
        if (key := (reading, reading is self.gone)) not in self._found:
            self._found[key] = self._contents(key[1]) if reading.contents else self._named(*key)
        return self._found[key]

    def _contents(self, are_gone: bool) -> Things:
        # Few are gone, and it is quicker to label the others in place than to copy them.
        rows = np.flatnonzero(is_absent(self.objects)) if are_gone else np.arange(len(self.objects))
        objects = self.objects[rows] if are_gone else self.objects
        labels, scores = self.labelled(objects)
        scores = scores * (is_absent(objects) == are_gone)
        kept = np.array(listed(objects, labels, scores, self.threshold or 1e-9) or [0])
        return Things(rows[kept], scores[kept], [labels[n] for n in kept])

    def _named(self, reading: Reading, are_gone: bool) -> Things:
        is_meant = is_absent(self.objects) == are_gone
        ids, trust = reading.ids(names_of(self.objects)), belief(self.objects)
        spoken = (one for one in reading.any_of if one not in ids)
        fits = {one: self.fits.named[reading, one] * trust for one in spoken}
        fits |= {one: 1.0 * (self.objects["id"] == id.encode()) for one, id in ids.items()}
        chances = np.array([fits[one] for one in reading.any_of])
        named = chances.max(0) * is_meant
        rows = np.flatnonzero(named >= min(_LANDMARK * self.threshold, named.max()))
        rows = rows[np.argsort(-named[rows], kind="stable")][: None if named.any() else 1]
        names = chances[:, rows].argmax(0).tolist()
        return Things(rows, named[rows], [reading.any_of[n].name for n in names])

    def attribute_cues(self, name: Phrase, attribute: tuple[str, ...], things: Things) -> Cues:
        return self.fits.attribute_cues(name, attribute, things.keys)

    def compound_cues(self, halves: tuple[str, str], things: Things) -> Cues:
        return self.fits.compound_cues(halves, things.keys)

    def support(self, claim: Claim, things: Things, landmarks: Sequence[Landmarks]) -> np.ndarray:
        assert claim.relation
        if _is_on(claim, _FLOOR):
            return self._is_on_floor(things.keys).astype(float)
        support, sure = np.zeros(len(things.keys)), [self._sure(claim, one) for one in landmarks]
        if not all(map(len, sure)):
            return support
        rows = [one.things.keys[some] for one, some in zip(landmarks, sure, strict=True)]
        near = self._nearest(things.keys, rows[0])
        ours = Bodies(self.objects, things.keys[near])
        theirs = [Bodies(self.objects, one, axis=1) for one in rows]
        if claim.relation is Relation.BETWEEN:
            support[near] = relations.betweenness(ours, *theirs)
        else:
            trust = landmarks[0].scores[sure[0]] / landmarks[0].scores.max()
            lies = relations.nearness(claim.relation, ours, theirs[0])
            if is_about_a_top(claim):
                # A person stands for their own clothes, and for nobody else's.
                is_person = self.objects["label"][rows[0]] == b"person"
                lies = np.maximum(lies * ~is_person, ours.rows == theirs[0].rows)
            support[near] = (lies**2 * trust).max(1)
        # A table's box holds what stands beneath it too.
        return support * ~self._is_on_floor(things.keys) if _is_on(claim, _ON_LEGS) else support

    def is_whole(self, things: Things, real: np.ndarray) -> np.ndarray:
        best = np.argsort(-real, kind="stable")[:_MOST_COMPARED]
        rows = things.keys[best]
        return ~np.isin(things.keys, np.setdiff1d(rows, distinct(self.objects, rows, real[best])))

    def can_see(self, claim: Claim, landmarks: Sequence[Landmarks]) -> bool:
        if _is_on(claim, _COUNTERS):  # Hard to see in one picture, but a tour may have found it.
            return bool(len(self._sure(claim, landmarks[0])))
        return _is_on(claim, _FLOOR) or not is_hard_to_see(claim)

    def measured(
        self, measure: Measure, things: Things, real: np.ndarray, landmarks: Landmarks | None
    ) -> np.ndarray:
        values, is_there = np.zeros(len(real)), real >= min(self.threshold, real.max())
        if measure is Measure.GAP and landmarks:
            there = -self.support(Claim("", relation=Relation.APART), things, [landmarks])[is_there]
        else:  # The others have no say in where the middle is, or which way is left.
            bodies = Bodies(self.objects, things.keys[is_there])
            there = relations.measured(measure, bodies, np.array(self.about.camera))
        values[is_there] = _SPAN * (there - there.min()) / (np.ptp(there) + 1e-9)
        return values

    def distinct(self, keys: np.ndarray) -> np.ndarray:
        return np.sort(np.unique(keys, return_index=True)[1])

    def hints(self, keys: np.ndarray) -> list[str]:
        """By its name, by a kind of thing that it is plainly nearest to, or by its distance."""
        ours = Bodies(self.objects, keys)
        far = np.linalg.norm(ours.centre[:, 0] - self.about.camera, axis=1)
        hints, best = hints_by_order(far, "nearest", "farthest"), np.zeros(len(keys))
        rows = np.flatnonzero(~is_absent(self.objects))
        rows = rows[self._nearest(rows, keys, _MOST_HINTING)]
        labels, scores = self.labelled(self.objects[rows])
        is_sure = scores >= self.threshold
        rows, kinds, scores = rows[is_sure], np.array(labels)[is_sure], scores[is_sure]
        theirs = Bodies(self.objects, rows, axis=1)
        is_part = ours.holds_middle_of(theirs).any(0)
        for relation, words in _HINTS.items() if len(rows) else ():
            lies = relations.nearness(relation, ours, theirs)
            # [rivals, landmarks]: how well each lies so to any landmark of that one's kind.
            by_kind = (lies[:, None] * (kinds[:, None] == kinds)).max(-1)
            is_telling = (AS_GOOD * lies > np.sort(by_kind, axis=0)[-2]) & ~is_part
            # A small thing points to a place better than a large one does.
            for n, merits in enumerate(is_telling * lies * scores / (1 + theirs.size)):
                if merits.max() > best[n]:
                    hints[n] = f"the one {words} the {kinds[merits.argmax()]}"
                    best[n] = merits.max()
        return [str(name) or hints[n] for n, name in enumerate(self.objects["name"][keys])]

    def detections(
        self, keys: np.ndarray, scores: np.ndarray, labels: Sequence[str]
    ) -> list[Detection]:
        return list(map(detection_of, self.objects[keys[:MAX_INSTANCES]], scores, labels))

    def _sure(self, claim: Claim, landmarks: Landmarks) -> np.ndarray:
        """Those that count. A faint one does only if none of its kind is much surer."""
        least, scores = self.threshold or 1e-9, landmarks.scores
        if not claim.negated:
            least = min(least, _LANDMARK * max(least, scores.max()))
        return np.flatnonzero(scores >= least)[:_MOST_COMPARED]

    def _is_on_floor(self, rows: np.ndarray) -> np.ndarray:
        return relations.is_on_floor(Bodies(self.objects, rows), self.objects, self.about.lowest)

    def _nearest(
        self, rows: np.ndarray, landmarks: np.ndarray, most: int = _MOST_COMPARED
    ) -> np.ndarray:
        """Of very many rows, the indices of those that are nearest to a landmark."""
        if len(rows) <= most:
            return np.arange(len(rows))
        ours, theirs = (self.objects["position"][one] for one in (rows, landmarks))
        ours, theirs = ours - theirs[0], theirs - theirs[0]
        gaps = ((theirs**2).sum(1) - 2 * ours @ theirs.T).min(1) + (ours**2).sum(1)
        return np.argsort(gaps, kind="stable")[:most]


def answer(query: str, reading: Reading, known: Known) -> Answer:
    """Among its alternatives are what is gone and, if nothing is found, the best guess."""
    if reading.problem or not len(known.objects):
        return Answer(query, (0.0, 0.0, 0.0, 0.0), 0.0, False, problem=reading.problem)
    ranked = _moved_last(ranking(reading, known), known.objects)
    result = answer_from(query, reading, known, ranked)
    others = [*result.alternatives] if result.found else known.detections(*ranked[:3])
    others = [one for one in others if one.status != "gone"][:_MOST_ALTERNATIVES]
    for part in (reading.listed or [reading]) if is_absent(known.objects).any() else ():
        past = replace(known, gone=part)
        if past.things(part).named[0] < known.threshold:
            continue
        gone = known.detections(*ranking(part, past)[:3])
        others += [
            one for one in gone[:_MOST_ALTERNATIVES] if one.score >= (known.threshold or 1e-9)
        ]
    result = replace(result, alternatives=tuple(sorted(others, key=lambda one: -one.score)))
    gone = [one for one in result.alternatives if one.status == "gone"]
    return without_substitute(result, reading, gone, result.score, known.objects)


def _is_particular(reading: Reading) -> bool:
    """It means a certain object, as "the white mug" does, and not any mug."""
    names = (one.is_shown or one.text != one.name for one in reading.any_of)
    return any(names) or any(one.attribute for one in reading.claims)


def without_substitute(
    result: Answer, reading: Reading, absent: Sequence[Detection], score: float, objects: np.ndarray
) -> Answer:
    """`absent` are the map's other fits, best first. `score` is the map's for what was found."""
    if not result.found:
        return replace(result, elsewhere=tuple(absent[:1]))
    found = objects[objects["id"] == result.instances[0].id.encode()]

    def is_another(one: Detection) -> bool:
        own = objects[objects["id"] == one.id.encode()]
        return not (are_twins(own, found) | may_have_become(own, found)).any()

    if _is_particular(reading):
        absent = [
            one for one in absent if one.score >= score * (AS_GOOD if one.status == "gone" else 1)
        ]
    else:  # Any mug will do for "the mug", but not a thing that is much less surely one.
        least = max(score, result.score) / AS_GOOD
        absent = [one for one in absent if one.status != "gone" and one.score > least]
    absent = [*filter(is_another, absent)]
    if reading.compares or not (absent and len(found)):
        return result
    is_outdone = absent[0].status == "gone" and AS_GOOD * absent[0].score > score
    if is_outdone or reading.any_of[0].is_shown and absent[0].score > score:
        result = replace(result, found=False, alternatives=result.candidates)
    return replace(result, ambiguous=True, elsewhere=tuple(absent))


def _is_on(claim: Claim, nouns: frozenset[str]) -> bool:
    return claim.relation is Relation.ON and claim.landmarks[0].any_of[0].name.split()[-1] in nouns


def _moved_last(ranked: Ranking, objects: np.ndarray) -> Ranking:
    """A thing that has turned up elsewhere was likelier moved than doubled, so that comes first."""
    keys = ranked.keys.copy()
    close = np.flatnonzero(ranked.scores > AS_GOOD * ranked.scores[0])[:_MOST_ALTERNATIVES]
    later = close[may_have_become(objects[keys[:1]], objects[keys[close]])[0]]
    if len(later):
        latest = later[objects["last_view"][keys[later]].argmax()]
        keys[[0, latest]] = keys[[latest, 0]]
    return ranked._replace(keys=keys)
