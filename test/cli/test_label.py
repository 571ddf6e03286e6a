import json
import signal

import numpy as np
import pytest
from PIL import Image

from yoro_ros.cli.main import main
from yoro_ros.datasets import load_samples
from yoro_ros.geometry.boxes import iou
from yoro_ros.image.contact_sheet import RIGHT
from yoro_ros.labelling import detector, run

from ..labelling.scenes import BlobDetector, draw

CUPS = [("cup", (0.1, 0.4, 0.3, 0.8), "red"), ("cup", (0.7, 0.4, 0.9, 0.8), "blue")]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Three different pictures, named like COCO's, and a copy of the first."""
    monkeypatch.setattr(detector, "Detector", BlobDetector)
    (tmp_path / "images").mkdir()
    for number, cups in enumerate([CUPS, CUPS[:1], CUPS[1:], CUPS], 1):
        Image.fromarray(draw(cups)).save(tmp_path / "images" / f"{number:04}.PNG")
    return tmp_path / "images"


def label(source, out, *options):
    assert main(["label", str(source), str(out), *map(str, options)]) == 0
    return load_samples(out)


def names(samples):
    return sorted({sample.image.stem for sample in samples})


def test_a_folder_becomes_a_manifest_and_a_sheet(folder, tmp_path, caplog):
    (folder / "broken.jpg").write_text("no picture")
    samples = label(folder, tmp_path / "out" / "cups.jsonl", "--per-image", 60)
    assert names(samples) == ["0001", "0002", "0003"]
    assert "broken.jpg" in caplog.text
    assert all(sample.labelled_by.startswith("model:") for sample in samples)
    red = [s.box for s in samples if s.box and " red cup" in s.text and s.kind != "relation"]
    assert len(red) > 3
    assert iou(red, (16, 48, 48, 96)).min() > 0.9
    assert (np.array(Image.open(tmp_path / "out" / "cups.sheet.png")) == RIGHT).all(axis=2).any()


def test_options_choose_the_images(folder, tmp_path):
    (tmp_path / "ids.json").write_text("[2]")
    options = ("--min-change", 0, "--exclude", tmp_path / "ids.json")
    assert names(label(folder, tmp_path / "a.jsonl", *options)) == ["0001", "0003", "0004"]
    samples = label(folder, tmp_path / "b.jsonl", "--max-frames", 1)
    assert names(samples) == ["0001"]
    assert 4 <= len(samples) <= 6


def test_given_boxes_are_scaled_and_replace_the_detectors(folder, tmp_path):
    coco = {
        "images": [{"id": 7, "file_name": "0002.PNG", "width": 320, "height": 240}],
        "categories": [{"id": 1, "name": "Cup"}],
        "annotations": [{"image_id": 7, "category_id": 1, "bbox": [30, 90, 70, 100]}],
    }
    (tmp_path / "boxes.json").write_text(json.dumps(coco))
    samples = label(folder, tmp_path / "a.jsonl", "--boxes", tmp_path / "boxes.json")
    assert names(samples) == ["0002"]
    assert {sample.box for sample in samples} - {None} == {(15, 45, 50, 95)}


def test_label_studios_boxes_on_a_phones_photograph_stay_where_they_were_drawn(folder, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(draw(CUPS[1:]))).save(folder / "my cup.png", exif=exif)
    image = {
        "id": 0,
        "file_name": "/data/upload/1/5d1f03ab-my_cup.png",
        "width": 120,
        "height": 160,
    }
    coco = {
        "images": [image],
        "categories": [{"id": 0, "name": "cup"}, {"id": 1, "name": "screw"}],
        "annotations": [
            {"image_id": 0, "category_id": 0, "bbox": [112, 48, 32, 48]},
            {"image_id": 0, "category_id": 1, "bbox": [9, 9, 0, 0]},
        ],
    }
    (boxes := tmp_path / "result.json").write_text(json.dumps(coco))
    samples = label(
        folder, tmp_path / "a.jsonl", "--boxes", boxes, "--per-image", 200, "--absent", 0.5
    )
    assert names(samples) == ["my cup"]
    assert {sample.box for sample in samples} - {None} == {(112, 48, 144, 96)}
    assert not [sample for sample in samples if sample.category == "screw"]


def test_an_interrupted_run_resumes_to_the_same_manifest(folder, tmp_path, monkeypatch, capsys):
    label(folder, tmp_path / "whole.jsonl")
    calls, detect = [], BlobDetector.__call__

    def interrupted_once(self, squares):
        calls.append(squares)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return detect(self, squares)

    monkeypatch.setattr(BlobDetector, "__call__", interrupted_once)
    out = tmp_path / "resumed.jsonl"
    assert main(["label", str(folder), str(out)]) == 130
    assert not out.exists()
    with (tmp_path / "resumed.jsonl.journal").open("a") as journal:
        journal.write('["0003.PNG", "half a li')
    assert main(["label", str(folder), str(out), "--seed", "1"]) == 2
    assert "other settings" in capsys.readouterr().err
    label(folder, out)
    assert len(calls) == 4
    assert out.read_text() == (tmp_path / "whole.jsonl").read_text()
    assert not list(tmp_path.glob("*.journal"))


def test_worker_processes_write_the_same_rows(folder, tmp_path, monkeypatch):
    alone, write = label(folder, tmp_path / "a.jsonl"), run.Labelling.write_rows
    monkeypatch.setattr(run.Labelling, "write_rows", lambda self, seen, _: write(self, seen, 2))
    assert label(folder, tmp_path / "b.jsonl") == alone


@pytest.mark.parametrize("kind", ["bag", "video"])
def test_a_recordings_frames_are_saved_beside_the_manifest(folder, tmp_path, kind):
    from ..sources.test_sources import write_bag, write_video

    if kind == "bag":
        source = write_bag(tmp_path / "bag", {"/camera": "jpeg"})
    else:
        source = write_video(tmp_path / "clip.avi")
    samples = [sample for sample in label(source, tmp_path / "cup.jsonl") if sample.box]
    assert names(samples) == ["000000", "000005"]
    assert samples[-1].image == tmp_path / "cup.frames" / "000005.jpg"
    assert samples[-1].image.is_file()
    assert iou(samples[-1].box, (64, 48, 96, 84)) > 0.8


def test_a_killed_overwrite_leaves_the_old_dataset_whole(folder, tmp_path, monkeypatch):
    from ..sources.test_sources import write_bag

    out, first = tmp_path / "cup.jsonl", write_bag(tmp_path / "first", {"/camera": "jpeg"})
    old = {sample: sample.image.read_bytes() for sample in label(first, out)}
    second = write_bag(tmp_path / "second", {"/camera": "bgr8"})
    with monkeypatch.context() as patch:
        patch.setattr(run.Journal, "finish", lambda *_: signal.raise_signal(signal.SIGINT))
        assert main(["label", str(second), str(out), "--overwrite"]) == 130
    assert {sample: sample.image.read_bytes() for sample in load_samples(out)} == old
    new = label(second, out, "--overwrite")
    assert {sample.image.read_bytes() for sample in new}.isdisjoint(old.values())


def test_a_noun_that_is_never_detected_gets_a_warning_and_no_row(folder, tmp_path, caplog):
    options = ("--nouns", "the cup, My gearbox", "--per-image", 200, "--absent", 0.5)
    samples = label(folder, tmp_path / "a.jsonl", *options)
    assert {sample.category for sample in samples if sample.box} == {"cup"}
    assert not [s.text for s in samples if "gearbox" in s.text or "a the " in s.text]
    assert "no row names: my gearbox." in caplog.text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("images", "name the manifest"),
        ("nowhere a.jsonl", "does not exist"),
        ("images images/0001.PNG", "ending in .jsonl"),
        ("images kept.jsonl", "--overwrite"),
        ("kept.jsonl a.jsonl", "as a video"),
        ("images a.jsonl --topic /camera", "is for bags"),
        ("images a.jsonl --boxes kept.jsonl", "COCO-format"),
        ("images a.jsonl --exclude kept.jsonl", "list of COCO image ids"),
        ("images a.jsonl --nouns none.txt", "cannot read none.txt"),
    ],
)
def test_mistakes_get_one_line_and_lose_nothing(folder, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(folder.parent)
    (folder.parent / "kept.jsonl").write_text("{}")
    assert main(["label", *arguments.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert (folder.parent / "kept.jsonl").read_text() == "{}"
    assert not list(folder.parent.glob("a.*"))


def test_stats_reads_a_dataset_without_its_images(tmp_path, capsys):
    rows = [{"image": "a.jpg", "text": text, "bbox": None} for text in ("left cup", "a cup")]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert main(["label", "--stats", str(tmp_path / "a.jsonl")]) == 0
    assert "50.0% have a spatial word" in capsys.readouterr().out


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_real_detector_labels_real_photographs(tmp_path, monkeypatch, device):
    data, real = pytest.importorskip("skimage.data"), detector.Detector
    monkeypatch.setattr(
        detector, "Detector", lambda vocabulary, side: real(vocabulary, side, device)
    )
    Image.fromarray(data.chelsea()).save(tmp_path / "cat.png")
    Image.fromarray(data.coffee()).save(tmp_path / "coffee.png")
    samples = label(tmp_path, tmp_path / "a.jsonl", "--per-image", 200)
    boxes = {sample.category: sample.box for sample in samples if sample.kind == "noun"}
    assert iou(boxes["cat"], (0, 0, 420, 300)) > 0.6
    assert iou(boxes.get("cup") or boxes["mug"], (170, 17, 412, 307)) > 0.6
    assert iou(boxes["saucer"], (75, 70, 482, 390)) > 0.8
    absent = {s.category for s in samples if s.kind == "absent" and s.image.stem == "coffee"}
    assert len(absent) > 5
    assert not absent & {"cup", "mug", "spoon", "saucer"}
