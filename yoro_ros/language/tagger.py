"""The bidirectional LSTM that marks each word's role, run in NumPy. `tools/tagger` trains it."""

import re
import zlib
from functools import cache
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from yoro_ros.errors import YoroError
from yoro_ros.language.groups import Role, Tag
from yoro_ros.language.tokens import Token
from yoro_ros.resources import shipped

TAGGER_FILE = "tagger.npz"
UNKNOWN, NAME, NAMES = "<unknown>", "<name>", "<names>"
"""Entries of the vocabulary that stand for other words."""
ENDINGS = 1024
"""How many vectors there are for a word's last letters, which tell of a word that is unknown."""


def features(token: Token, rows: dict[str, int]) -> tuple[int, int]:
    """The rows of its word's vector and of its ending's."""
    if token.name:
        return rows[NAMES if token.is_plural else NAME], 0
    word = re.sub(r"^\d+(?:st|nd|rd|th)$", "third", token.text)
    word = "3" if word.isdigit() and word != "1" else word
    stems = (word, word.removesuffix("s"), word[:-2] if word.endswith("es") else UNKNOWN, UNKNOWN)
    return next(rows[one] for one in stems if one in rows), zlib.crc32(word[-3:].encode()) % ENDINGS


class Tagger:
    def __init__(self, file: Path) -> None:
        with np.load(file, allow_pickle=False) as stored:
            arrays = dict(stored)
        words, grammar, slips, meant = (
            arrays.pop(key).tobytes().decode().split("\n")
            for key in ("words", "grammar", "slips", "meant")
        )
        self.rows = {word: row for row, word in enumerate(words)}
        self.grammar = frozenset(grammar)
        """Words that hardly ever name or describe a thing."""
        self.slips = dict(zip(slips, meant, strict=True))
        """What is meant by a typing error. None of them is an English word."""
        self._vectors = arrays.pop("vectors")
        self._weights = {key: one.astype(np.float32) for key, one in arrays.items()}

    def __call__(self, tokens: list[Token]) -> list[Tag]:
        weights = self._weights
        words, endings = np.array([features(token, self.rows) for token in tokens]).T
        x = self._vectors[words] * weights["scales"][words] + weights["endings"][endings]
        for layer in ("l0", "l1"):
            x = np.hstack([self._lstm(x, layer), self._lstm(x[::-1], f"{layer}_reverse")[::-1]])
        odds = np.exp((x @ weights["head"] + weights["head_bias"]).astype(float))
        return [_tag(one[: len(Role)], one[len(Role) :].reshape(-1, 2)) for one in odds]

    def _lstm(self, x: np.ndarray, layer: str) -> np.ndarray:
        """One direction of one layer, with the gates in torch's order."""
        recurrent = self._weights[f"recurrent_{layer}"]
        inputs = x @ self._weights[f"input_{layer}"] + self._weights[f"bias_{layer}"]
        states = np.zeros((len(x) + 1, len(recurrent)), np.float32)
        cell = states[0]
        for step, given in enumerate(inputs):
            gates = (given + states[step] @ recurrent).reshape(4, -1)
            write, keep, _, show = 0.5 + 0.5 * np.tanh(0.5 * gates)  # A sigmoid.
            cell = keep * cell + write * np.tanh(gates[2])
            states[step + 1] = show * np.tanh(cell)
        return states[1:]


def _tag(roles: np.ndarray, places: np.ndarray) -> Tag:
    """From the odds of each role, and of each [depth, whether it begins a group]."""
    depths = places.sum(1)
    chance = float(roles.max() / roles.sum() * depths.max() / depths.sum())
    depth = int(depths.argmax())
    return Tag(Role(roles.argmax() + 1), depth, bool(places[depth].argmax()), chance)


@cache
def load_tagger(folder: Path | None = None) -> Tagger:
    """That of a model's folder, or else the default model's."""
    if not folder or not (folder / TAGGER_FILE).exists():
        folder = shipped("models") / "yoro-open"
    try:
        return Tagger(folder / TAGGER_FILE)
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise YoroError(f"cannot read {folder / TAGGER_FILE} ({error}); copy it again") from error
