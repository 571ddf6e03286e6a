"""Answering a `Reading` from the instances that the model found for its phrases."""

from dataclasses import replace

import numpy as np

from yoro_ros.answer import Answer, Detection
from yoro_ros.geometry.boxes import pooled
from yoro_ros.language.reading import Reading
from yoro_ros.reasoning.candidates import Candidates
from yoro_ros.reasoning.candidates import Distance as Distance
from yoro_ros.reasoning.candidates import Sightings as Sightings

_CONFIRMED = 0.5
AS_GOOD = 0.8
"""Of the best score, from which another object fits a description too."""


def answer(query: str, reading: Reading, seen: Sightings) -> Answer:
    if reading.problem:
        whole_image = (0.0, 0.0, float(seen.size[0]), float(seen.size[1]))
        return Answer(query, whole_image, 0.0, False, problem=reading.problem)
    parts = [_meant(one, seen) for one in reading.listed or [reading]]
    ranked = pooled(one for some, _ in parts for one in some) if reading.listed else parts[0][0]
    best, *others = ranked
    is_open = not reading.orders and not any(claim.relation for claim in reading.claims)
    least = max(seen.threshold, 0 if is_open or reading.every else AS_GOOD * best.score)
    fitting = [best, *(one for one in others if one.score >= least)]
    is_unique = reading.single or any(not one.negated and not one.loose for one in reading.orders)
    most = reading.count if reading.every else 1
    if reading.every and most > 1:  # "The two cups" are the best two.
        fitting, surplus = ranked[:most], len(fitting) > most and not is_unique
    elif not reading.every:
        fitting, surplus = fitting[: 1 if is_unique else None], len(fitting) > 1 and not is_unique
    else:
        surplus = False
    return Answer(
        query,
        best.box,
        best.score,
        best.score >= seen.threshold,
        tuple(others),
        instances=tuple(fitting),
        every=reading.every,
        ambiguous=surplus,
        unconfirmed=tuple(dict.fromkeys(words for _, some in parts for words in some)),
        count=most if most > 1 else 0,
    )


def _meant(reading: Reading, seen: Sightings) -> tuple[list[Detection], list[str]]:
    """Each object with the chance that it is meant, and what is unconfirmed of the first."""
    candidates = Candidates(reading, seen)
    scores, is_there = candidates.scores, np.maximum(candidates.named, candidates.described)
    is_seen = is_there >= seen.threshold
    if candidates.is_described and scores.max() < seen.threshold:
        ranking = np.argsort(-candidates.meant, kind="stable")  # The checks may be what is wrong.
    else:  # Where nothing comes near to being found, the best guess is a thing that is there.
        ranking = np.lexsort((-is_there, -scores, ~is_seen & (scores.max() < seen.threshold / 2)))
    falling = np.sort(scores)[::-1].tolist()
    objects = [candidates.objects[n] for n in ranking]
    label = reading.label if len(reading.any_of) == 1 else ""
    ranked = [
        replace(one, score=score, label=label or one.label)
        for one, score in zip(objects, falling, strict=True)
    ]
    best = ranking[0]
    if scores[best] < seen.threshold and not is_seen[best]:
        return ranked, []
    return ranked, _unconfirmed(candidates, best, scores[best] >= seen.threshold)


def _unconfirmed(candidates: Candidates, index: int, is_found: bool) -> list[str]:
    reading = candidates.reading
    parts = [(claim.words, chances[index]) for claim, chances in candidates.chances.items()]
    if reading.compound:
        parts.insert(0, (reading.compound[1], candidates.is_last_noun[index]))
    if reading.selector and not is_found and all(chance > _CONFIRMED for _, chance in parts):
        parts.append((reading.selector, candidates.placed[index]))
    least = _CONFIRMED if is_found else max(_CONFIRMED, min((one for _, one in parts), default=0))
    return [*(words for words, chance in parts if chance <= least), *reading.unread]
