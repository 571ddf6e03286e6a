"""What each cue adds to the log-odds. tools/fit_checks.py fits them."""

from collections.abc import Mapping

import numpy as np

from yoro_ros.language.relations import logistic

Cues = Mapping[str, np.ndarray]

WEIGHTS = {
    "landmark": {
        "fit": 1.56,
        "behind": 0.88,
        "anything": -0.79,
        "nested": -1.66,
        "patches": 0.22,
        "constant": 0.72,
    },
    "choice": {
        "sentence": 0.58,
        "name": 0.29,
        "support": 0.83,
        "attribute": 0.17,
        "shortfall": -2.83,
        "constant": 0.78,
    },
    "relation": {"support": 0.83, "seen": 0.75, "constant": 1.69},
    "having": {"support": 0.68, "seen": 0.57, "constant": 0.78},
    "colour": {"share": 1.11, "constant": 0.88},
    "attribute": {"lead": 1.14, "constant": 0.34},
    "compound": {"whole": 0.71, "last": 0.49, "constant": 1.47},
}

_PIVOT, _SHARPNESS = 0.4, 2.5  # Nine in ten false twins of held-out training sentences then fail.


def log_odds(kind: str, cues: Cues) -> np.ndarray:
    weights = WEIGHTS[kind]
    return np.asarray(weights["constant"] + sum(weights[name] * cue for name, cue in cues.items()))


def chance(kind: str, cues: Cues) -> np.ndarray:
    return logistic(log_odds(kind, cues))


def passing(truth: np.ndarray) -> np.ndarray:
    """What a score is multiplied by. The doubt that any true sentence leaves costs it little."""
    odds = (truth * (1 - _PIVOT) / _PIVOT) ** _SHARPNESS
    return np.asarray(odds / (odds + (1 - truth) ** _SHARPNESS))
