"""What each cue adds to the log-odds. tools/fit_checks.py fits them."""

from collections.abc import Mapping

import numpy as np

from yoro_ros.reasoning.relations import logistic

Cues = Mapping[str, np.ndarray]

WEIGHTS = {
    "landmark": {
        "fit": 1.58,
        "behind": 0.87,
        "anything": -0.82,
        "nested": -1.81,
        "patches": 0.21,
        "constant": 0.71,
    },
    "choice": {
        "sentence": 0.58,
        "name": 0.29,
        "support": 0.82,
        "attribute": 0.17,
        "shortfall": -2.92,
        "constant": 0.79,
    },
    "relation": {"support": 0.73, "seen": 0.76, "constant": 1.37},
    "having": {"support": 0.85, "seen": 0.0, "constant": 0.6},
    "colour": {"share": 1.12, "constant": 0.93},
    "attribute": {"lead": 1.1, "constant": 0.33},
    "compound": {"whole": 0.48, "last": 0.74, "constant": 2.05},
}

# Chosen on training photographs: a higher pivot loses two true sentences for each false one.
_PIVOT, _SHARPNESS = 0.4, 2.5


def log_odds(kind: str, cues: Cues) -> np.ndarray:
    weights = WEIGHTS[kind]
    return np.asarray(weights["constant"] + sum(weights[name] * cue for name, cue in cues.items()))


def chance(kind: str, cues: Cues) -> np.ndarray:
    return logistic(log_odds(kind, cues))


def passing(truth: np.ndarray) -> np.ndarray:
    """What a score is multiplied by. The doubt that any true sentence leaves costs it little."""
    odds = (truth * (1 - _PIVOT) / _PIVOT) ** _SHARPNESS
    return np.asarray(odds / (odds + (1 - truth) ** _SHARPNESS))
