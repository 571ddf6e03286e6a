"""What each cue adds to the log-odds. tools/fit_checks.py fits them."""

from collections.abc import Mapping

import numpy as np

from yoro_ros.language.relations import logistic

Cues = Mapping[str, np.ndarray]

WEIGHTS = {
    "landmark": {
        "fit": 2,
        "behind": 0.5,
        "anything": -0.7,
        "nested": -1,
        "patches": -0.6,
        "constant": 2,
    },
    "choice": {
        "sentence": 0.6,
        "name": 0.35,
        "support": 0.4,
        "attribute": 0.3,
        "shortfall": -2.0,
        "constant": 0.4,
    },
    "relation": {"support": 1.6, "seen": -0.2, "constant": 2.4},
    "having": {"support": 1.6, "seen": -0.2, "constant": 2.4},
    "colour": {"share": 1.0, "constant": 3.0},
    "attribute": {"lead": 1.5, "constant": 2.0},
    "compound": {"whole": 1.5, "last": 0.5, "constant": 3.0},
}


def log_odds(kind: str, cues: Cues) -> np.ndarray:
    weights = WEIGHTS[kind]
    return np.asarray(weights["constant"] + sum(weights[name] * cue for name, cue in cues.items()))


def chance(kind: str, cues: Cues) -> np.ndarray:
    return logistic(log_odds(kind, cues))
