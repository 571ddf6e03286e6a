"""Model folders, manifests and remembered objects that an earlier release wrote."""

import json
import shutil

import numpy as np
import pytest
import skimage.data
import torch

from yoro_ros import Grounder
from yoro_ros.datasets import load_samples
from yoro_ros.datasets.manifest import manifest_line
from yoro_ros.engines.preprocess import resize
from yoro_ros.geometry.boxes import iou
from yoro_ros.grounding.object_store import ObjectStore
from yoro_ros.model.config import ModelConfig
from yoro_ros.model.folder import find_model, load_model, save_config

from . import FOLDERS, expected


@pytest.mark.parametrize("version", FOLDERS)
@torch.no_grad()
def test_a_yoro_open_folder_guesses_as_its_release_did(version, tmp_path):
    """All have the weights of `yoro-open-1`, which is itself a folder of format 1."""
    folder = shutil.copytree(find_model("yoro-open-1"), tmp_path / "model")
    if version > 1:
        shutil.copy(FOLDERS[version] / "yoro-open.json", folder / "config.json")
    assert json.loads((folder / "config.json").read_text())["format_version"] == version
    model, theirs = load_model(folder), expected(version)["guesses"]
    stem = model.stem
    assert stem.presets == tuple(theirs)
    text = model.encode_text(*stem.tokenize(["the white cup in the picture"]))
    for preset, their in theirs.items():
        rgb = resize(skimage.data.coffee(), stem, preset)
        layout = stem.layout([size := rgb.shape[1::-1]], stem.canvas(size))
        pixels = torch.tensor(stem.arrange(rgb)).permute(2, 0, 1)[None].float()
        (guesses,) = model.guesses(text, model.encode_image(pixels, *layout))
        assert len(guesses) == their["count"]
        assert guesses[0, :5].tolist() == pytest.approx(their["best"], abs=2e-4)

    save_config(model.config, folder)  # As `yoro calibrate` does.
    assert load_model(folder, released=True).config == model.config


@pytest.mark.parametrize("thorough", [False, pytest.param(True, marks=pytest.mark.long)])
def test_a_folder_of_format_3_keeps_its_calibration_and_gains_the_checks(tmp_path, thorough):
    folder = shutil.copytree(find_model("yoro-open"), tmp_path / "model")
    shutil.copy(FOLDERS[3] / "yoro-open.json", folder / "config.json")
    stored = json.loads((folder / "config.json").read_text())
    grounder = Grounder.load(folder, preset="balanced")
    del stored["calibration"]["thorough name"], stored["calibration"]["thorough description"]
    assert grounder.model.config.calibration == stored["calibration"]
    texts = ["cup", "the cup on the saucer", "the cup next to the laptop"]
    answers = grounder.ground(skimage.data.coffee(), texts, thorough=thorough)
    assert [answer.found for answer in answers] == [True, True, False]
    assert iou(answers[0].box, (170, 17, 411, 305)) > 0.5


def test_the_sides_that_a_user_chose_are_kept():
    stored = json.loads((find_model("yoro-open-1") / "config.json").read_text())
    stored["stem"]["sides"] = {"fast": 288, "balanced": 768}
    assert ModelConfig.from_dict(stored).stem["patches"] == {"fast": 81, "balanced": 576}


@pytest.mark.parametrize("version", FOLDERS)
def test_a_folder_of_the_papers_model_answers_as_its_release_did(version):
    grounder = Grounder.load(FOLDERS[version] / "paper", backend="eager")
    (answer,) = grounder.ground(skimage.data.coffee(), ["the cup"])
    assert [*answer.box, answer.score] == pytest.approx(expected(version)["paper_answer"], abs=0.02)


@pytest.mark.parametrize("version", FOLDERS)
def test_a_manifest_loses_nothing(version):
    path = FOLDERS[version] / "labels.jsonl"
    read = [json.loads(manifest_line(one, one.image.name)) for one in load_samples(path)]
    assert read == [json.loads(line) for line in path.read_text().splitlines()]


def test_remembered_objects_keep_every_view():
    store = ObjectStore(FOLDERS[2] / "objects")
    views = store.views()
    assert [(view.name, view.negative) for view in views] == [
        ("my cup", False),
        ("my cup", True),
        ("saucer", False),
    ]
    assert [view.box for view in views[::2]] == [(0.25, 0.05, 0.7, 0.75), (0.1, 0.2, 0.8, 0.95)]
    shown = np.arange(40 * 60 * 3).astype(np.uint8).reshape(40, 60, 3)
    assert all((store.image(view) == shown).all() for view in views)
