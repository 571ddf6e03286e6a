"""The scores of each preset and of the thorough look, and the threshold that they share."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from tqdm import tqdm

from yoro_ros.datasets.sample import Sample
from yoro_ros.grounding.evidence import Evidence, kind_of
from yoro_ros.grounding.grounder import Grounder
from yoro_ros.grounding.look import CHEAP
from yoro_ros.grounding.passes import finish
from yoro_ros.grounding.sight import Sight, Wanted
from yoro_ros.grounding.thorough import THOROUGH, SecondLook
from yoro_ros.image.images import Pixels, read_image
from yoro_ros.language.reading import Phrase, Reading
from yoro_ros.model.config import FULL
from yoro_ros.training.open.calibration import fitting
from yoro_ros.training.open.calibration.fitting import Fitted, Trial
from yoro_ros.training.open.calibration.photographs import Photograph, on_target

_MOST_OBJECTS = 12
_WRITTEN_ROWS = 5  # an image, beside one pseudo-query with a box and one without


def fit_looks(grounder: Grounder, photographs: Sequence[Photograph], looks: list[str]) -> Fitted:
    """The grounder takes the threshold of `balanced`, and other looks' scores are shifted to it.

    More pixels let more absent things through, and a user sets one threshold for all looks.
    """
    held = [one for one in photographs if one.is_held_out]
    fitted: Fitted = {}
    for look in sorted(looks, key=lambda look: (look != CHEAP, look == THOROUGH)):
        shown = tqdm(held, look, unit="image", disable=None)
        trials = [trial for one in shown for trial in _trials(grounder, one, look)]
        if look == THOROUGH:  # It comes last, as it builds on the presets' scores.
            return fitted | fit_thorough(trials, grounder.threshold)
        own = fitting.even_errors(*fitting.answer_scores(trials, table := fitting.fit(trials)))
        if own and look == CHEAP:
            grounder.threshold = own
        fitted |= fitting.shifted(table, own, grounder.threshold)
        grounder.sight.weights.own = {**grounder.sight.weights.own, **fitted}
    return fitted


def _trials(grounder: Grounder, photograph: Photograph, look: str) -> Iterator[Trial]:
    """For each row that one phrase answers, with no reasoning."""
    phrases = ((row, _phrase_for(grounder.read(row.text))) for row in _few(photograph.rows))
    # A person's "cup" means one of the cups, and says nothing against the others.
    asked = [(row, one) for row, one in phrases if one and (row.every or not one.is_name)]
    if not asked:
        return
    wanted = Wanted(tuple(dict.fromkeys(phrase for _, phrase in asked)))
    evidence = evidence_of(grounder.sight, read_image(photograph.path), wanted, look)
    for row, phrase in (pair for pair in asked if pair[1] in evidence):
        boxes, _, cues = evidence[phrase].take(slice(_MOST_OBJECTS))
        right, is_ranked = on_target(boxes, row.boxes), not (phrase.is_name or look == THOROUGH)
        yield Trial(kind_of(look, phrase), cues, right, row.box is None, is_ranked)


def fit_thorough(trials: Sequence[Trial], threshold: float) -> Fitted:
    """Its line lies halfway from refusing as much as the passes alone to keeping as much."""
    fitted: Fitted = {}
    for kind, weights in fitting.fit(trials).items():
        before = fitting.answer_scores(trials, {kind: {"odds": 1.0, "constant": 0.0}})
        after = fitting.answer_scores(trials, {kind: weights})
        pairs = (pair for pair in zip(before, after, strict=True) if all(pair))
        lines = [np.quantile(new, np.mean(np.less(old, threshold))) for old, new in pairs]
        fitted |= fitting.shifted({kind: weights}, float(np.mean(lines or threshold)), threshold)
    return fitted


def evidence_of(sight: Sight, rgb: Pixels, wanted: Wanted, look: str) -> dict[Phrase, Evidence]:
    if look != THOROUGH:
        return sight.gather(rgb, {look: wanted})[0].evidence
    cheap, full = sight.gather(rgb, {CHEAP: wanted, FULL: wanted})
    seen = sight.scored(full, sight.scored(cheap) if wanted.spoken else None)
    second_look = SecondLook(sight, rgb)
    second = {p: finish(second_look.evidence(p, one)) for p, one in seen.items()}
    return {phrase: one for phrase, one in second.items() if one}


def _few(rows: Sequence[Sample]) -> Iterator[Sample]:
    """An image's inventory, and a few of its other rows: they would share their luck."""
    taken: Counter[tuple[bool, ...]] = Counter()
    for row in rows:
        taken[group := (row.every, bool(row.labelled_by), row.box is None)] += 1
        if row.every or taken[group] <= (1 if row.labelled_by else _WRITTEN_ROWS):
            yield row


def _phrase_for(reading: Reading) -> Phrase | None:
    """The one that stands for all of the reading, if any does."""
    if reading.sentence and not reading.sentence.is_name:
        return reading.sentence
    is_plain = len(reading.phrases) == 1 and not reading.orders and not reading.claims
    return reading.phrases[0] if is_plain else None
