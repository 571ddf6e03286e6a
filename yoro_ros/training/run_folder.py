"""A run on disk. The folder itself is the model; all else lies in its `training` subfolder."""

import dataclasses
import hashlib
import json
import logging
import pickle
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch

from yoro_ros.errors import YoroError
from yoro_ros.files import atomic_path, read_text
from yoro_ros.model.folder import MODEL_FILES, WEIGHTS_FILE, check_free, written_aside
from yoro_ros.training.formats import CHECKPOINT_VERSION, DEFAULT_MODEL, convert_checkpoint
from yoro_ros.training.recipe import Recipe, leaves
from yoro_ros.training.recipe_files import build_recipe, load_recipe

log = logging.getLogger(__name__)

_RECORDS = "training"
# A run that is to replace another trains here, so that a failure costs the other nothing.
_REPLACEMENT = f"{_RECORDS}/replacement"


class RunFolder:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self._begun_in = recipe, CHECKPOINT_VERSION
        self._replaces = (recipe.out / _REPLACEMENT).is_dir()
        self.model = recipe.out / _REPLACEMENT if self._replaces else recipe.out
        self.records = self.model / _RECORDS
        self.recipe_file = self.records / "recipe.yaml"
        self.metrics_file = self.records / "metrics.json"  # written last: the run is complete
        self.last = self.records / "last.pt"
        self.best = self.records / "best.pt"
        self._written = self.records / "written.txt"  # a digest of each model file that it wrote

    @property
    def is_finished(self) -> bool:
        return all(
            map(Path.exists, (self.metrics_file, self.recipe_file, self.model / WEIGHTS_FILE))
        )

    def prepare(self, resume: bool, overwrite: bool) -> None:
        """Clear away what a killed run left, and make room for a replacement. One process does."""
        out = self.recipe.out
        for partial in self.records.glob(".*.partial.pt"):
            partial.unlink()
        if self._replaces and self.metrics_file.exists():
            self._move_in()
        if RunFolder(self.recipe).last.exists() and (resume or not overwrite):
            return
        shutil.rmtree(out / _REPLACEMENT, ignore_errors=True)
        if overwrite and any((out / name).exists() for name in (*MODEL_FILES, _RECORDS)):
            check_free(out, overwrite)
            (out / _REPLACEMENT).mkdir(parents=True)

    def check_free(self, resume: bool) -> None:
        """Refuse to write over anything but the run that is being resumed."""
        if resume and (self.last.exists() or self.is_finished):
            return
        out, cure = self.recipe.out, "--overwrite to train it anew, or give --out a new folder"
        if any(map(Path.exists, (self.recipe_file, self.metrics_file, self.last, self.best))):
            if not resume:
                raise YoroError(f"{out} holds an earlier run; add --resume, or {cure}")
            if self.metrics_file.exists() or (self.model / WEIGHTS_FILE).exists():
                raise YoroError(f"the run in {out} cannot go on without {self.last}; add {cure}")
        check_free(self.model)

    def save(self, checkpoint: Path, state: Mapping[str, Any]) -> None:
        with atomic_path(self.recipe_file) as path:
            path.write_text(self.recipe.as_yaml(), encoding="utf-8")
        stamp = {"format_version": CHECKPOINT_VERSION, "begun_in": self._begun_in}
        with atomic_path(checkpoint) as path:
            torch.save({**stamp, "recipe": self.recipe.as_dict(), **state}, path)

    def save_model(self, write: Callable[[Path], None]) -> None:
        """Raises `FileExistsError` rather than replace a file that this run did not write."""
        with written_aside(self.model) as aside, self._written.open("a+") as written:
            write(aside)
            written.seek(0)
            own = written.read()
            for file in aside.iterdir():
                there = self.model / file.name
                # The runs of earlier releases kept no digests.
                is_free = self._begun_in < CHECKPOINT_VERSION or not there.exists()
                if not (is_free or _digest(there) in own):
                    raise FileExistsError(
                        f"{there} is not this run's and is left alone, so the model is not saved; "
                        "move that file away, and the run or its --resume will save it"
                    )
                print(_digest(file), file=written, flush=True)

    def end(self, metrics: Mapping[str, float]) -> None:
        with atomic_path(self.metrics_file) as path:
            path.write_text(json.dumps(dict(metrics), indent=2) + "\n", encoding="utf-8")
        if self._replaces:
            self._move_in()

    def _move_in(self) -> None:
        """The metrics go last, so that `prepare` can tell a move that was cut short."""
        for file in sorted(
            filter(Path.is_file, self.model.rglob("*")), key=self.metrics_file.__eq__
        ):
            file.replace(self.recipe.out / file.relative_to(self.model))
        shutil.rmtree(self.model)

    def metrics(self) -> dict[str, float]:
        try:
            return dict(json.loads(read_text(self.metrics_file, max_megabytes=1)))
        except (ValueError, TypeError) as error:
            raise YoroError(f"{self.metrics_file} is damaged; delete it and resume") from error

    def resume(self) -> dict[str, Any]:
        """The last checkpoint, if any. `recipe` becomes the one that the run was begun with."""
        state = read_checkpoint(self.last) if self.last.exists() else {}
        if state:
            self._begun_in = state["begun_in"]
            self._go_on_with(build_recipe(state["recipe"]))
        elif self.is_finished:
            self._go_on_with(load_recipe(self.recipe_file))
        return state

    def _go_on_with(self, begun: Recipe) -> None:
        """A difference from the recipe asked for is refused, unless an upgrade may have made it."""
        asked = self.recipe
        self.recipe = dataclasses.replace(begun, out=asked.out).on_machine_of(asked)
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


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError) as error:
        raise YoroError(f"{path} is damaged or missing; train in a new folder") from error
    version = state.get("format_version") if isinstance(state, dict) else None
    if version not in range(1, CHECKPOINT_VERSION + 1):
        raise YoroError(f"{path} is no checkpoint that this release knows; upgrade yoro_ros")
    return convert_checkpoint(state)
