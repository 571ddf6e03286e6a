"""A run on disk. The folder itself is the model; all else lies in its `training` subfolder."""

import dataclasses
import json
import logging
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from yoro_ros.errors import YoroError
from yoro_ros.files import atomic_path
from yoro_ros.model.folder import check_free
from yoro_ros.training.formats import CHECKPOINT_VERSION, DEFAULT_MODEL, convert_checkpoint
from yoro_ros.training.recipe import Recipe, leaves
from yoro_ros.training.recipe_files import build_recipe

log = logging.getLogger(__name__)


class RunFolder:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self._begun_in = recipe, CHECKPOINT_VERSION
        self.records = recipe.out / "training"
        self.recipe_file = self.records / "recipe.yaml"
        self.metrics_file = self.records / "metrics.json"  # written last: the run is complete
        self.last = self.records / "last.pt"
        self.best = self.records / "best.pt"

    def check_free(self, resume: bool) -> None:
        """Refuse to write over anything but the run that is being resumed."""
        out = self.recipe.out
        if resume and self.recipe_file.exists():
            return
        if self.last.exists():
            raise YoroError(f"{out} holds an earlier run; add --resume, or give --out a new folder")
        check_free(out)

    def begin(self) -> None:
        for partial in self.records.glob(".*.partial.pt"):  # of a run killed while it saved
            partial.unlink()
        with atomic_path(self.recipe_file) as path:
            path.write_text(self.recipe.as_yaml(), encoding="utf-8")

    def end(self, metrics: Mapping[str, float]) -> None:
        with atomic_path(self.metrics_file) as path:
            path.write_text(json.dumps(dict(metrics), indent=2) + "\n", encoding="utf-8")

    def save(self, checkpoint: Path, state: Mapping[str, Any]) -> None:
        stamp = {"format_version": CHECKPOINT_VERSION, "begun_in": self._begun_in}
        with atomic_path(checkpoint) as path:
            torch.save({**stamp, "recipe": self.recipe.as_dict(), **state}, path)

    def resume(self) -> dict[str, Any]:
        """The last checkpoint. `recipe` becomes the one that the run was begun with.

        A difference from the recipe asked for is refused, unless an upgrade may have made it.
        """
        state, asked = read_checkpoint(self.last), self.recipe
        begun = dataclasses.replace(build_recipe(state["recipe"]), out=asked.out)
        self.recipe, self._begun_in = begun.on_machine_of(asked), state["begun_in"]
        before = dict(leaves(self.recipe.as_dict()))
        for key, value in leaves(asked.as_dict()):
            if before.get(key) == value:
                continue
            difference = f"{asked.out} was begun with {key}={before.get(key)}, not {value}"
            is_users = key in {"task", "data", *asked.chosen} and value != DEFAULT_MODEL
            if is_users or self._begun_in == CHECKPOINT_VERSION:
                cure = f"resume it with {self.recipe_file}, or give --out a new folder"
                raise YoroError(f"{difference}; {cure}")
            log.warning("%s, by an earlier release; it goes on as it began", difference)
        return state


def read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError) as error:
        raise YoroError(f"{path} is damaged or missing; train in a new folder") from error
    version = state.get("format_version") if isinstance(state, dict) else None
    if version not in range(1, CHECKPOINT_VERSION + 1):
        raise YoroError(f"{path} is no checkpoint that this release knows; upgrade yoro_ros")
    return convert_checkpoint(state)
