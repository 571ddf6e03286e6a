"""From trials to weights that make a score a probability, and to a threshold for that score."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from yoro_ros.reasoning.weights import Cues, Table, weighed

Fitted = dict[str, dict[str, float]]
Edge = Callable[[list[float], list[float]], float | None]
"""The scores of the right answers and of those for absent things -> where to draw the line."""

_FEWEST_TRIALS = 30  # Of a kind. With fewer, its weights stay as they were.
_PULL = 2.0  # It shares the weight among cues that say the same, and keeps every weight finite.


class Trial(NamedTuple):
    """One question put to the model, and its N candidates."""

    kind: str
    """Its key in the table of weights."""
    cues: Cues
    right: np.ndarray
    is_absent: bool = False
    """What it asks for is not there, or is not so."""
    is_ranked: bool = False
    """The first candidate is the answer, whatever the scores."""


def regress(
    cues: np.ndarray,
    right: np.ndarray,
    counts: np.ndarray | float = 1,
    prior: Sequence[float] = (0,),
) -> list[float]:
    """Logistic regression on cues [N, C], with a slight pull towards the `prior` weights."""
    signs, pull = np.where(right, -1.0, 1.0), _PULL * (cues.var(0) + 1e-3)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins, change = signs * (cues @ weights), weights - prior
        slope = cues.T @ (counts * signs * expit(margins)) + 2 * pull * change
        return float(np.sum(counts * np.logaddexp(0, margins)) + pull @ change**2), slope

    return [round(float(one), 4) for one in minimize(loss, np.zeros(cues.shape[1]), jac=True).x]


def fit(trials: Sequence[Trial], edge: Edge | None = None, at: float = 0.5) -> Fitted:
    """For each kind that has enough trials: a weight for each cue, and a constant.

    With an `edge`, the constant is then shifted so that the line which it draws lies `at` a score.
    """
    table: Fitted = {}
    for kind in dict.fromkeys(trial.kind for trial in trials):
        some = [trial for trial in trials if trial.kind == kind]
        if len(some) >= _FEWEST_TRIALS:
            names, right = list(some[0].cues), np.concatenate([one.right for one in some])
            columns = [np.concatenate([one.cues[name] for one in some]) for name in names]
            weights = regress(np.column_stack([*columns, np.ones(len(right))]), right)
            own = {kind: dict(zip([*names, "constant"], weights, strict=True))}
            table |= shifted(own, edge(*answer_scores(some, own)) if edge else None, at)
    return table


def answer_scores(trials: Sequence[Trial], table: Table) -> tuple[list[float], list[float]]:
    kept, absent = [], []
    for trial in (one for one in trials if one.kind in table):
        scores = weighed(trial.cues, table[trial.kind])
        best = 0 if trial.is_ranked else scores.argmax()
        if trial.is_absent:
            absent.append(scores[best])
        elif trial.right[best]:
            kept.append(scores[best])
    return kept, absent


def shifted(table: Table, score: float | None, to: float) -> Fitted:
    """With constants under which what had this `score` has the score `to`."""
    old, new = logit(np.clip([score or to, to], 1e-6, 1 - 1e-6)).tolist()
    shift = new - old
    return {k: {**own, "constant": round(own["constant"] + shift, 4)} for k, own in table.items()}


def even_errors(kept: list[float], absent: list[float]) -> float | None:
    """Where the share of right answers kept meets the share of absent things refused."""
    if not (kept and absent):
        return None
    thresholds = np.arange(1, 100)[:, None] / 100
    merit = np.minimum((kept >= thresholds).mean(1), (absent < thresholds).mean(1))
    return round(float(np.median(thresholds[merit == merit.max()])), 3)


def refusing(share: float) -> Edge:
    return lambda _, absent: float(np.quantile(absent, share)) if absent else None


def keeping(share: float) -> Edge:
    return lambda kept, _: float(np.quantile(kept, 1 - share)) if kept else None


def precise(share: float) -> Edge:
    """The lowest line above which that share of all the answers is right."""

    def edge(kept: list[float], absent: list[float]) -> float | None:
        scores = np.array([*kept, *absent])
        ranked = np.argsort(-scores)
        is_enough = (ranked < len(kept)).cumsum() >= share * np.arange(1, len(scores) + 1)
        return float(scores[ranked][is_enough][-1]) if is_enough.any() else None

    return edge
