"""Runs that an earlier release began."""

import hashlib
import json
import shutil
import zlib
from pathlib import Path
from types import SimpleNamespace

import pytest
import skimage.data
import torch
import yaml
from PIL import Image

from yoro_ros.cli.main import main
from yoro_ros.model.folder import find_model, load_model
from yoro_ros.training import recipe_files, trainer

from . import FOLDERS, expected

COMMANDS = {
    (version, row["command"]): row["stages"]
    for version, folder in FOLDERS.items()
    for row in map(json.loads, (folder / "commands.jsonl").read_text().splitlines())
}
TEACH = "teach --data mine.jsonl --out runs/mine"
PASSED_OVER = ("preset", "mosaic_share", "small_side", "boxes", "abreast_share")
GONE = ("course", "open.upgrade", *(f"distil.{key}" for key in PASSED_OVER))


class Resumed(Exception):
    """Carries the recipe with which a task was to be built."""


def flat(values, prefix=""):
    if not isinstance(values, dict):
        return {prefix[1:]: values}
    return {k: v for key, one in values.items() for k, v in flat(one, f"{prefix}.{key}").items()}


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def resume(monkeypatch):
    """Leaves the last of `stages` interrupted, and gives the keys that `command` goes on with."""

    def stop(recipe, _):
        raise Resumed(recipe)

    monkeypatch.setattr(trainer, "task_class", lambda _: stop)
    # Accelerate keeps one precision for the life of a process, and these recipes have several.
    alone = SimpleNamespace(device="cpu", is_main_process=True, wait_for_everyone=lambda: None)
    monkeypatch.setattr(trainer, "_accelerator", lambda _: alone)

    def resume(version, stages, command):
        for stage in stages:
            (records := Path(stage["out"], "training")).mkdir(parents=True, exist_ok=True)
            (records / "recipe.yaml").write_text(yaml.safe_dump(stage))
            stamp = {"format_version": version} | ({"begun_in": version} if version > 2 else {})
            torch.save(stamp | {"recipe": stage}, records / "last.pt")
            if stage is not stages[-1]:
                (records / "metrics.json").write_text("{}")
        try:
            return main(["train", *command.split(), "--resume"])
        except Resumed as resumed:
            return flat(resumed.args[0].as_dict())

    return resume


def assert_as_begun(version, stored, keys):
    stored = flat(stored)
    for key in stored.keys() - GONE:
        was_default = version == 1 and stored[key] == "yoro-open"
        assert keys[key] == ("yoro-open-1" if was_default else stored[key]), key
    assert keys["task"] == stored.get("course", stored.get("task"))
    if keys["task"] == "open" and version < 3:
        assert keys["open.word_learning_rate"] == stored.get("open.word_learning_rate", 0)
        from_nothing = not (stored["start"] or stored["open.adapter_from"])
        assert keys["open.plain"] is (False if stored.get("open.upgrade") else from_nothing or None)


@pytest.mark.parametrize(("version", "command"), [k for k in COMMANDS if "mosaic" not in k[1]])
def test_each_command_of_the_manual_goes_on_as_it_began(resume, version, command):
    stages = COMMANDS[version, command]
    for path in map(Path, stages[-1]["data"]):
        path.mkdir(parents=True)
    for count, stage in enumerate(stages, 1):
        keys = resume(version, stages[:count], command)
        assert keys != 2, "it was refused"
        assert_as_begun(version, stage, keys)


@pytest.mark.parametrize(("version", "command"), COMMANDS)
def test_each_run_goes_on_from_its_own_recipe_file(resume, version, command, caplog):
    stage = COMMANDS[version, command][-1]
    assert_as_begun(
        version, stage, resume(version, [stage], f"{stage['out']}/training/recipe.yaml")
    )
    assert ("is passed over" in caplog.text) == command.startswith(("open-mosaic", "open-refine"))


def test_a_shipped_recipe_may_change_in_any_way(resume, monkeypatch, tmp_path, caplog):
    (tmp_path / "later").mkdir()
    (later := tmp_path / "later/teach.yaml").write_text(
        "task: open\nepochs: 3\nopen:\n  views: fast"
    )
    monkeypatch.setattr(recipe_files, "shipped_recipes", lambda: {"teach": later})
    keys = resume(2, COMMANDS[2, TEACH], TEACH)
    assert (keys["steps"], keys["start"], len(keys["open.views"])) == (300, "yoro-open", 4)
    assert "steps=300, not None" in caplog.text


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ("--set steps=5", "steps=300, not 5"),
        ("--set start=runs/other", "start=yoro-open-1, not runs/other"),
        ("--with own.yaml", "seed=0, not 7"),
        ("--data more.jsonl", "data=['mine.jsonl']"),
    ],
)
def test_what_the_user_changes_is_still_refused(resume, capsys, change, complaint):
    Path("own.yaml").write_text("seed: 7")
    assert resume(1, COMMANDS[1, TEACH], f"{TEACH} {change}") == 2
    assert complaint in capsys.readouterr().err


@pytest.mark.parametrize("name", ["paper", "open"])
@pytest.mark.parametrize("version", FOLDERS)
def test_a_real_checkpoint_ends_where_its_own_release_ended_it(version, name):
    shutil.copytree(FOLDERS[version] / name, name)
    for file in ("labels.jsonl", "paper/vocab.txt"):
        shutil.copy(FOLDERS[version] / file, ".")
    Image.fromarray(skimage.data.coffee()).save("coffee.png")
    run = expected(version)["runs"][name]

    def weights():
        state = torch.load(f"{name}/training/last.pt", weights_only=True)
        return state["weights"]["encoder.blocks.0.mlp.fc1.weight"].detach().flatten()

    before, theirs = weights(), torch.tensor(run["ended_with"])
    for _ in range(2 if name == "paper" else 1):  # A second time, from today's checkpoint.
        Path(name, "training/metrics.json").unlink(missing_ok=True)
        assert main(["train", *run["command"].split(), "--resume"]) == 0
    # The open task learns from int8 features, which each processor rounds in its own way.
    allowed = 0.25 if name == "open" else 0.01
    assert (weights() - theirs).norm() < allowed * (theirs - before).norm()
    assert load_model(name).stem.parses_queries == (version > 1 and name == "open")


@pytest.mark.parametrize("version", FOLDERS)
def test_the_weights_keep_the_order_by_which_an_optimiser_stores_its_state(version):
    names = [name for name, _ in load_model("yoro-open-1", released=True).named_parameters()]
    own = " ".join(name for name in names if "_tower." not in name)
    assert zlib.crc32(own.encode()) == expected(version)["parameter_order"]


@pytest.mark.parametrize(
    ("version", "digest"),
    [(1, "2d80131b9f9123cb"), (2, "f6d357cfeea9c371"), (3, "f6d357cfeea9c371")],
)
def test_the_default_model_that_a_run_began_with_is_still_shipped(resume, version, digest):
    """To replace `yoro-open`, ship the old one under the name that training/formats.py gives it."""
    weights = find_model(resume(version, COMMANDS[version, TEACH], TEACH)["start"])
    assert hashlib.sha256((weights / "model.safetensors").read_bytes()).hexdigest()[:16] == digest
