"""What each cue adds to the log-odds. A model's folder holds them; `yoro calibrate` fits them."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from yoro_ros.resources import shipped

Cues = Mapping[str, np.ndarray]
Table = Mapping[str, Mapping[str, float]]
"""For each kind of chance: a weight for each of its cues, and a `constant`."""

JOINT = "joint"
"""The cue of an attribute by both models. It has weights of its own: see `checked`."""

LEAST = 0.002
"""Any lower score says no more."""

# Chosen on training photographs: a higher pivot loses two true sentences for each false one.
_PIVOT = 0.4
_SHARPNESS = 2.5


class Weights:
    """A model's own. For a check that it was not calibrated for, the default model's stand in."""

    def __init__(self, own: Table | None = None) -> None:
        self.own = own or {}

    def of(self, kind: str) -> Mapping[str, float]:
        return self.own.get(kind) or _default_table()[kind]

    def chance(self, kind: str, cues: Cues) -> np.ndarray:
        return weighed(cues, self.of(kind))


def checked(kind: str) -> str:
    """The kind of weights that stands in for another, where the second model has seen the thing."""
    return f"{kind} second opinion"


@cache
def _default_table() -> Table:
    config = json.loads((shipped("models") / "yoro-open" / "config.json").read_bytes())
    return dict(config["calibration"])


def weighed(cues: Cues, weights: Mapping[str, float]) -> np.ndarray:
    total: Any = weights["constant"]
    for name, weight in weights.items():
        if name != "constant":
            total = total + weight * cues[name]
    return logistic(total)


def logistic(x: np.ndarray | float) -> np.ndarray:
    return np.asarray(1 / (1 + np.exp(np.minimum(-x, 30))))


def log_odds(scores: np.ndarray) -> np.ndarray:
    return np.asarray(np.log((scores + LEAST) / (1 + LEAST - scores)))


def passing(truth: np.ndarray) -> np.ndarray:
    """What a score is multiplied by. The doubt that any true sentence leaves costs it little."""
    odds = (truth * ((1 - _PIVOT) / _PIVOT)) ** _SHARPNESS
    return np.asarray(odds / (odds + (1 - truth) ** _SHARPNESS))
