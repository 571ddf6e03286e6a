import json

import numpy as np
import pytest
from PIL import Image

from yoro_ros.answer import Answer
from yoro_ros.cli import eval as command
from yoro_ros.cli.main import main
from yoro_ros.image.contact_sheet import WRONG

LEFT, RIGHT = [0, 0, 20, 20], [50, 0, 50, 50]
# Each text ends in the score that the scripted model gives to its one box, the left one.
ROWS = [
    {"image": "a.png", "text": "kept 0.9", "bbox": LEFT, "dataset": "x", "split": "val"},
    {
        "image": "b.png",
        "text": "right but refused 0.1",
        "bbox": LEFT,
        "dataset": "x",
        "split": "test",
    },
    {"image": "a.png", "text": "wrong 0.9", "bbox": RIGHT, "dataset": "y", "split": "val"},
    {"image": "b.png", "text": "either 0.9", "bbox": RIGHT, "also": [LEFT], "dataset": "y"},
    {"image": "a.png", "text": "forklift 0.1", "bbox": None, "kind": "absent"},
    {"image": "b.png", "text": "pink cup 0.9", "bbox": None, "kind": "absent_attribute"},
]


class Scripted:
    backend, preset, threshold, frames = "eager", "auto", 0.5, 0

    def ground(self, rgb, texts, clip=True):
        self.frames += 1
        box = (0 if clip else -30, 0, 20, 20)
        return [Answer(text, box, float(text.split()[-1]), True) for text in texts]

    def input_size(self, width, height):
        return width, height

    def close(self):
        pass


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.png", "b.png"):
        Image.new("RGB", (100, 100)).save(name)
    (tmp_path / "data.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    scripted = Scripted()
    monkeypatch.setattr(command.options, "load_grounder", lambda args: scripted)
    return scripted


def report(capsys, *options):
    assert main(["eval", "data.jsonl", "--json", *options]) == 0
    return json.loads(capsys.readouterr().out)


def values(table, key="accuracy"):
    return {name: row[key] for name, row in table.items()}


def test_the_report_holds_the_right_figures(model, capsys):
    figures = report(capsys)
    assert model.frames == 2
    assert (figures["accuracy"], figures["rows"], figures["images"]) == (0.75, 4, 2)
    assert values(figures["by_dataset"]) == {"x": 1, "y": 0.5}
    assert values(figures["by_split"]) == {"(none)": 1, "x test": 1, "x val": 1, "y val": 0}
    assert values(figures["by_length"], "rows") == {"1-2 words": 3, "3-5 words": 1}
    assert values(figures["by_size"]) == {"1-5%": 1, "15-35%": 0.5}
    assert figures["correct_kept"]["share"] == pytest.approx(2 / 3)
    assert values(figures["absent_refused_by_kind"], "share") == {
        "absent": 1,
        "absent_attribute": 0,
    }
    assert figures["calibration"]["expected_error"] == pytest.approx(0.4)


def test_a_split_and_the_references_rule(model, capsys):
    assert report(capsys, "--split", "val")["accuracy"] == 0.5
    assert report(capsys, "--reference-iou")["accuracy"] == 0


def test_the_table_and_the_sheet(model, capsys):
    assert main(["eval", "data.jsonl", "--sheet", "misses.png"]) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["all", "4", "75.0"] in [line[:3] for line in lines]
    sheet = np.array(Image.open("misses.png"))
    assert all((tile == WRONG).all(axis=2).any() for tile in np.hsplit(sheet, 2))


def test_only_absent_rows_have_no_accuracy(model, capsys, tmp_path):
    (tmp_path / "data.jsonl").write_text(json.dumps(ROWS[4]))
    figures = report(capsys)
    assert (figures["accuracy"], figures["absent_refused"]["share"]) == (None, 1)
    assert main(["eval", "data.jsonl"]) == 0


@pytest.mark.parametrize(
    ("row", "options", "cause"),
    [
        ({"image": "c.png"}, [], "1 of 1 images are missing"),
        ({"text": "x" * 1001}, [], "data.jsonl:1: the query has 1,001"),
        ({"bbox": [100, 0, 5, 5]}, [], "data.jsonl:1: the box of 'kept 0.9' lies outside its 100x"),
        ({"also": [[-9, 0, 5, 5]]}, [], "data.jsonl:1: the box of 'kept 0.9' lies outside"),
        ({}, ["--sheet", "a.png"], "is an input"),
        ({}, ["--sheet", "data.jsonl"], "ending in .png"),
    ],
)
def test_mistakes_are_refused_before_any_work(model, capsys, tmp_path, row, options, cause):
    (tmp_path / "data.jsonl").write_text(json.dumps(ROWS[0] | row))
    assert main(["eval", "data.jsonl", *options]) == 2
    assert cause in capsys.readouterr().err
    assert model.frames == 0


def test_every_instance_is_scored_by_f1_and_any_key_splits_the_report(model, tmp_path, capsys):
    rows = [
        {"image": "a.png", "text": "cups 0.9", "bboxes": [RIGHT, LEFT], "room": "hall"},
        {"image": "b.png", "text": "forks 0.9", "bboxes": [], "room": 2},
        {"image": "b.png", "text": "cup 0.1", "bbox": LEFT, "room": "hall"},
    ]
    (tmp_path / "data.jsonl").write_text("\n\n".join(map(json.dumps, rows)))
    whole = report(capsys, "--by", "room")
    assert whole["every"] == {"precision": 0.5, "recall": 0.5, "f1": 0.5, "rows": 2}
    assert (whole["accuracy"], whole["rows"], whole["right_and_found"]["share"]) == (1, 1, 0)
    assert {room: one["every"]["f1"] for room, one in whole["by"].items()} == {
        "2": 0,
        "hall": 2 / 3,
    }
    assert main(["eval", "data.jsonl", "--by", "room"]) == 0
    assert "F1 50.0" in capsys.readouterr().out
    assert main(["eval", "data.jsonl", "--by", "floor"]) == 2
    assert "has the key 'floor'" in capsys.readouterr().err
