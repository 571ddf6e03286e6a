import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

from yoro_ros.errors import YoroError
from yoro_ros.model import hub
from yoro_ros.model.config import ModelConfig
from yoro_ros.model.folder import find_model, load_model, own_weights, save_model
from yoro_ros.model.open.backbone import SOURCE
from yoro_ros.model.paper.pretrained import DETR
from yoro_ros.model.paper.words import BERT
from yoro_ros.model.yoro import Yoro


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(find_model("yoro-open"), tmp_path / "model")


def test_a_saved_model_keeps_its_weights_and_leaves_out_the_towers(tmp_path):
    model = load_model("YORO-open")
    save_model(model, tmp_path, dtype=torch.float16)
    saved, shipped = (
        load_file(at / "model.safetensors") for at in (tmp_path, find_model("yoro-open"))
    )
    torch.testing.assert_close(saved, shipped, rtol=0, atol=0)
    assert (tmp_path / "model.safetensors").stat().st_size < 20e6
    assert load_model(tmp_path).config == model.config


def test_a_folder_that_says_nothing_of_pruning_has_the_whole_tower(folder):
    config = json.loads((folder / "config.json").read_text())
    del config["stem"]["tower_widths"]
    (folder / "config.json").write_text(json.dumps(config))
    weights = own_weights(Yoro(ModelConfig.from_dict(config)))
    assert not [key for key in weights if "pruning" in key]
    save_file(weights, folder / "model.safetensors")
    assert [mlp.fc1.out_features for mlp in load_model(folder).stem.image_tower.mlps()] == [
        3072
    ] * 12


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda weights: weights.pop("encoder.norm.bias"), "lacks the tensor encoder.norm.bias"),
        (lambda weights: weights.update({"encoder.norm.bias": torch.zeros(3)}), r"bias has shape"),
        (lambda weights: weights["encoder.norm.bias"].fill_(torch.nan), "bias is not finite"),
        (lambda weights: weights.update(extra=torch.zeros(3)), "does not describe: extra"),
        (lambda weights: weights["stem.pruning.kept"].fill_(3072), "a neuron that its tower lacks"),
    ],
)
def test_a_wrong_tensor_is_named(folder, change, message):
    weights = {key: value.clone() for key, value in load_file(folder / "model.safetensors").items()}
    change(weights)
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(YoroError, match=message):
        load_model(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "upgrade yoro_ros"),
        ({"threshold": 3}, "between 0 and 1"),
        ({"stem": {"kind": "eagle"}}, "unknown kind 'eagle'"),
        ({"stem": {"kind": "owl", "patches": {"fast": 9}}}, "must have 24 to 504 patches"),
        ({"stem": {"kind": "owl", "tower_widths": [64]}}, "must be 12 numbers"),
        ({"treshold": 0.2}, "treshold"),
    ],
)
def test_a_wrong_config_is_explained(folder, change, message):
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(YoroError, match=message):
        load_model(folder)


def test_cut_off_weights_are_explained(folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:100_000])
    with pytest.raises(YoroError, match="copy it again"):
        load_model(folder)


@pytest.mark.parametrize(
    ("name", "message"), [("yoro-huge", "use yoro-open"), ("yoro-base", "yoro import")]
)
def test_an_unknown_model_names_the_cure(name, message):
    with pytest.raises(YoroError, match=message):
        find_model(name)


def test_a_downloaded_file_needs_no_network_and_a_missing_one_says_so(monkeypatch):
    source = "google/owlvit-base-patch32"
    downloaded = hub.hub_file(source, "merges.txt")

    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(hub, "hf_hub_download", offline)
    assert hub.hub_file(source, "merges.txt") == downloaded
    with pytest.raises(YoroError, match="connect for the first run"):
        hub.hub_file(source, "never-downloaded.txt")


def test_downloads_are_pinned(monkeypatch, caplog):
    asked = []
    monkeypatch.setattr(hub, "hf_hub_download", lambda *_, revision: asked.append(revision) or "")
    for source in (SOURCE, BERT, DETR, "some/model@v2"):
        hub.hub_file(source, "never-downloaded.txt")
    assert [len(revision) for revision in asked] == [40, 40, 40, 2]
    assert "may change" not in caplog.text
    hub.hub_file("some/model", "never-downloaded.txt")
    assert "some/model@COMMIT" in caplog.text
