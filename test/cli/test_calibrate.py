import json
import shutil
from dataclasses import replace

import pytest
import skimage.data
from PIL import Image

from yoro_ros import Grounder
from yoro_ros.cli.main import main
from yoro_ros.geometry.boxes import iou
from yoro_ros.model.folder import find_model, load_model, save_config

from ..training.open.photographs import write_data

CUP = [170, 17, 241, 288]


def calibrated_on(folder, rows):
    Image.fromarray(skimage.data.coffee()).save(folder / "coffee.png")
    lines = (json.dumps({"image": "coffee.png", **row}) for row in rows)
    (folder / "rows.jsonl").write_text("\n".join(lines))
    shutil.copytree(find_model("yoro-open"), folder / "model")
    options = ["--looks", "fast", "--backend", "eager"]
    return main(["calibrate", str(folder / "model"), str(folder / "rows.jsonl"), *options])


def test_a_preset_that_is_right_half_the_time_learns_to_say_so(tmp_path):
    rows = [{"text": "cup", "bboxes": boxes} for boxes in ([CUP], [])] * 40
    assert calibrated_on(tmp_path, rows) == 0
    grounder = Grounder.load(tmp_path / "model", "eager", preset="fast")
    assert 0.35 < grounder.ground(skimage.data.coffee(), ["the cup"])[0].score < 0.6
    before, after = load_model("yoro-open").config.calibration, grounder.model.config.calibration
    assert [kind for kind in after if after[kind] != before[kind]] == ["fast name"]


def test_too_few_rows_change_nothing(tmp_path, capsys):
    assert calibrated_on(tmp_path, [{"text": "cup", "bboxes": [CUP]}]) == 2
    assert "too few rows" in capsys.readouterr().err
    assert load_model(tmp_path / "model").config == load_model("yoro-open").config


def test_the_other_parts_ask_for_boxes(capsys):
    assert main(["calibrate", str(find_model("yoro-open")), "rows.jsonl", "--parts", "map"]) == 2
    assert "--boxes" in capsys.readouterr().err


@pytest.mark.long
def test_the_other_parts_mend_weights_that_pass_everything(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_data(tmp_path, held_out=16)  # A kind needs 30 rows, and each has two of a colour.
    folder = shutil.copytree(find_model("yoro-open"), tmp_path / "model")
    config = load_model(folder, released=True).config
    kinds = ("landmark", "relation", "colour", "compound", "choice", "remembered", "map")
    kinds += ("colour second opinion",)
    passing = {k: dict.fromkeys(config.calibration[k], 0.0) | {"constant": 5.0} for k in kinds}
    save_config(replace(config, calibration=config.calibration | passing), folder)
    coffee = skimage.data.coffee()

    def verdicts():
        grounder = Grounder.load(folder, preset="balanced")
        grounder.remember("my gadget", coffee[:, ::-1].copy(), (189, 17, 430, 305))
        twins = ["the cup next to the laptop", "the blue saucer"]
        true = ["the cup on the saucer", "the red saucer", "my gadget"]
        *answers, gadget = grounder.ground(coffee, twins + true)
        faintest = min(one.score for one in grounder.inventory(coffee, threshold=0))
        return [one.found for one in answers], gadget.found and is_the_cup(gadget), faintest

    def is_the_cup(answer):
        return iou(answer.box, (170, 17, 411, 305)) > 0.5

    found, _, faintest = verdicts()
    assert all(found) and faintest > 0.9
    command = "model written.jsonl --boxes instances.json --parts checks remembered map"
    assert main(["calibrate", *command.split()]) == 0
    found, is_recognised, faintest = verdicts()
    assert found == [False, False, True, True] and is_recognised and faintest < 0.5
    after = load_model(folder, released=True).config.calibration
    assert after["remembered"]["likeness"] > 1 and after["map"]["fit"] > 0.3
    assert after["colour second opinion"]["joint"] > 0.2
