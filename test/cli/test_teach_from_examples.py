"""Labelling from a few boxes, striking rows, and the way to COCO's format and back."""

import json

import cv2
import pytest
import skimage.data
from PIL import Image

from yoro_ros import Grounder
from yoro_ros.cli.main import main
from yoro_ros.datasets import load_samples
from yoro_ros.datasets.coco import Annotated, read_boxes
from yoro_ros.geometry.boxes import iou

HELMET = skimage.data.astronaut()[343:512, 278:506]
NEW_BACKGROUND = pytest.mark.xfail(strict=True, reason="the clip never had it on the motorcycle")
ROWS = [
    {"image": "a/1.png", "text": "left cup", "bbox": [1, 2, 30, 40], "category": "cup"},
    {
        "image": "a/1.png",
        "text": "a cup",
        "bbox": [1, 2, 30, 40],
        "also": [[50, 2, 9, 9]],
        "category": "cup",
    },
    {"image": "a/b/2.png", "text": "größte Dose", "bbox": [5, 5, 20, 20], "mine": 7},
    {"image": "a/b/2.png", "text": "a cup", "bbox": None},
]


def frame(number):
    """The helmet moves over a motorcycle's room, and is gone from every fourth frame."""
    rgb = skimage.data.stereo_motorcycle()[0][:480, 10 * number : 10 * number + 640].copy()
    if number % 4 == 3:
        return rgb, None
    x, y = 30 + 45 * number, 40 + 30 * number
    rgb[y : y + 110, x : x + 150] = cv2.resize(HELMET, (150, 110))
    return rgb, (x, y, x + 150, y + 110)


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a/b").mkdir(parents=True)
    for name in ("a/1.png", "a/b/2.png"):
        Image.new("RGB", (80, 60)).save(name)
    lines = [json.dumps(row) for row in ROWS]
    (tmp_path / "rows.jsonl").write_bytes(
        "\r\n".join([*lines[:2], "", *lines[2:]]).encode("utf-8-sig")
    )


@pytest.mark.long
@pytest.mark.parametrize(
    ("unseen", "preset"), [(5, "auto"), pytest.param(6, "full", marks=NEW_BACKGROUND)]
)
def test_one_box_is_carried_through_a_clip_and_teaches_a_new_word(tmp_path, unseen, preset):
    video = cv2.VideoWriter("clip.avi", cv2.VideoWriter.fourcc(*"MJPG"), 2, (640, 480))
    for number in range(5):
        video.write(frame(number)[0][..., ::-1].copy())
    video.release()
    images = [{"id": number, "file_name": f"frame_{number:06}.PNG"} for number in range(5)]
    box = {"image_id": 1, "category_id": 1, "bbox": [75, 70, 150, 110]}
    coco = {"images": images, "annotations": [box], "categories": [{"id": 1, "name": "Zorb"}]}
    (tmp_path / "few.json").write_text(json.dumps(coco))
    assert main(["label", "clip.avi", "zorb.jsonl", "--boxes", "few.json"]) == 0

    rows = {one.image.stem: one for one in load_samples("zorb.jsonl") if one.kind == "example"}
    assert {one.text for one in rows.values()} == {"zorb"}
    for number in (0, 1, 2, 4):
        assert iou(rows[f"{number:06}"].box, frame(number)[1]) > 0.7
        assert rows[f"{number:06}-without"].box is None
    assert rows["000003"].box is None and not any(one.others for one in load_samples("zorb.jsonl"))

    keys = [
        "steps=60",
        "batch_size=16",
        "validations=1",
        "open.views=[balanced]",
        "open.hold_out_one_in=1000",
    ]
    assert main(["train", "teach", "--data", "zorb.jsonl", "--out", "taught", "--set", *keys]) == 0
    before, after = (Grounder.load(model, preset=preset) for model in ("yoro-open", "taught"))
    (rgb, box), without = frame(unseen), frame(7)[0]
    assert not before.ground(rgb, ["the zorb"])[0].found
    zorb, motorcycle = after.ground(rgb, ["the zorb", "the motorcycle"])
    assert zorb.found and iou(zorb.box, box) > 0.5 and motorcycle.found
    assert not after.ground(without, ["the zorb"])[0].found


def test_struck_rows_are_passed_over_and_keep_their_numbers(tmp_path, capsys):
    def left(*words):
        assert main(["strike", "rows.jsonl", *words]) == 0
        return [sample.line for sample in load_samples("rows.jsonl")]

    assert left("#2,") == [1, 4, 5]
    assert left("4", "--frames") == [1]
    assert left("2", "4-5", "--undo") == [1, 2, 4, 5]
    kept = (tmp_path / "rows.jsonl").read_text()
    assert [json.loads(line) for line in kept.splitlines() if line] == ROWS
    for wrong in ("3", "1-999999999", "5-4", "two"):
        assert (
            main(["strike", "rows.jsonl", "1", wrong]) == 2 and "no row" in capsys.readouterr().err
        )
    assert (tmp_path / "rows.jsonl").read_text() == kept


def test_boxes_go_to_coco_and_come_back(tmp_path):
    assert main(["convert", "rows.jsonl", "boxes.json", "--coco"]) == 0
    cups, tin = [(1, 2, 31, 42), (50, 2, 59, 11)], (5, 5, 25, 25)
    assert read_boxes(tmp_path / "boxes.json")[1] == {
        "1.png": Annotated((80, 60), [("cup", box) for box in cups]),
        "b/2.png": Annotated((80, 60), [("größte Dose", tin)]),
    }
    assert main(["convert", "boxes.json", "back.jsonl", "--images", "a"]) == 0
    assert [(one.image.name, one.text, one.boxes) for one in load_samples("back.jsonl")] == [
        ("1.png", "cup", tuple(cups)),
        ("1.png", "größte Dose", ()),
        ("2.png", "cup", ()),
        ("2.png", "größte Dose", (tin,)),
    ]
    assert all(one.image.is_file() and one.every for one in load_samples("back.jsonl"))
    assert (
        main(["strike", "back.jsonl", "3"])
        == main(["convert", "back.jsonl", "b.json", "--coco"])
        == 0
    )
    assert list(read_boxes(tmp_path / "b.json")[1]) == ["1.png"]  # Or the struck row would return.
