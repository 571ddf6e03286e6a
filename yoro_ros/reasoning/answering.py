"""Answering a `Reading` from the candidates that a scene has for it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from yoro_ros.answer import Answer, Detection
from yoro_ros.language.reading import Reading
from yoro_ros.reasoning.candidates import Candidates
from yoro_ros.reasoning.scene import AS_GOOD, MAX_RIVALS, Scene

_CONFIRMED = 0.5  # The chance above which a part of the sentence counts as true.


class Ranking(NamedTuple):
    """A reading's candidates, best first."""

    keys: np.ndarray
    scores: np.ndarray
    """The chance that each is meant."""
    labels: list[str]
    unconfirmed: tuple[str, ...]
    """Of the first."""


def answer(query: str, reading: Reading, scene: Scene) -> Answer:
    """For a reading that has no problem."""
    return answer_from(query, reading, scene, ranking(reading, scene))


def answer_from(query: str, reading: Reading, scene: Scene, ranked: Ranking) -> Answer:
    keys, scores, labels, unconfirmed = ranked
    detections = scene.detections(keys, scores, labels)
    best = detections[0]
    is_ruled_out = not best.score and any(one.is_shown for one in reading.any_of)
    instances, ambiguous = _instances(reading, detections, scene.threshold)
    count = min(max(len(instances), reading.count + 1), MAX_RIVALS) if ambiguous else 0
    hints = scene.hints(keys[:count]) if count else []
    return Answer(
        query,
        best.box,
        best.score,
        best.score >= scene.threshold and not is_ruled_out,
        tuple(detections[1:]),
        instances=tuple(instances),
        every=reading.every,
        ambiguous=ambiguous,
        rivals=tuple(replace(detections[n], hint=hint) for n, hint in enumerate(hints)),
        unconfirmed=unconfirmed,
        count=reading.count if reading.every and reading.count > 1 else 0,
        label=reading.label,
    )


def ranking(reading: Reading, scene: Scene) -> Ranking:
    if not reading.listed:
        return _ranking(Candidates(reading, scene), scene.threshold)
    keys, scores, labels, unconfirmed = zip(
        *(ranking(p, scene) for p in reading.listed), strict=True
    )
    all_keys, all_scores = np.concatenate(keys), np.concatenate(scores)
    all_labels = [label for some in labels for label in some]
    ranked = np.argsort(-all_scores, kind="stable")
    kept = ranked[scene.distinct(all_keys[ranked])]  # Each object once, by its best name.
    words = tuple(dict.fromkeys(sum(unconfirmed, ())))
    return Ranking(all_keys[kept], all_scores[kept], [all_labels[n] for n in kept], words)


def _ranking(candidates: Candidates, threshold: float) -> Ranking:
    reading, things, scores = candidates.reading, candidates.things, candidates.scores()
    is_there, most = things.likely, scores.max()
    if things.described is not None and most < threshold:
        order = np.argsort(-candidates.meant, kind="stable")  # The checks may be what is wrong.
    else:  # Where nothing comes near to being found, the best guess is a thing that is there.
        order = np.lexsort((-is_there, -scores, (is_there < threshold) & (most < threshold / 2)))
    has_one_name = len(reading.any_of) == 1 and not reading.contents
    best, label = order[0], reading.label if has_one_name else ""
    labels = [label] * len(order) if label else [things.labels[n] for n in order]
    is_found = scores[best] >= threshold
    is_seen = is_found or is_there[best] >= threshold
    unconfirmed = _unconfirmed(candidates, best, is_found) if is_seen else ()
    return Ranking(things.keys[order], np.sort(scores)[::-1], labels, unconfirmed)


def _instances(
    reading: Reading, ranked: list[Detection], threshold: float
) -> tuple[list[Detection], bool]:
    """Those that the reading means, and whether more fit it than it asks for."""
    best, *others = ranked
    is_open = not reading.orders and not any(claim.relation for claim in reading.claims)
    least = max(threshold, 0 if is_open or reading.every else AS_GOOD * best.score)
    fitting = [best, *(one for one in others if one.score >= least)]
    is_unique = reading.single or any(not one.negated and not one.loose for one in reading.orders)
    if not reading.every:
        return fitting[: 1 if is_unique else None], len(fitting) > 1 and not is_unique
    if reading.count > 1:  # "The two cups" are the best two.
        return ranked[: reading.count], len(fitting) > reading.count and not is_unique
    return fitting, False


def _unconfirmed(candidates: Candidates, index: int, is_found: bool) -> tuple[str, ...]:
    reading = candidates.reading
    parts = [(claim.words, chances[index]) for claim, chances in candidates.chances.items()]
    if reading.compound and candidates.is_last_noun is not None:
        parts.insert(0, (reading.compound[1], candidates.is_last_noun[index]))
    if reading.selector and not is_found and all(chance > _CONFIRMED for _, chance in parts):
        parts.append((reading.selector, candidates.placed[index]))
    least = _CONFIRMED if is_found else max(_CONFIRMED, min((one for _, one in parts), default=0))
    doubted = (words for words, chance in parts if chance <= least)
    return tuple(dict.fromkeys([*doubted, *reading.unread]))
