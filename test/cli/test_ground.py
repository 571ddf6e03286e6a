"""`yoro ground` and `yoro compile`."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from skimage import data

from yoro_ros import Grounder
from yoro_ros.cli import options
from yoro_ros.cli.main import main
from yoro_ros.engines.backends.openvino import OpenVino
from yoro_ros.geometry.boxes import iou
from yoro_ros.model.folder import save_model

from ..engines.models import small
from ..sources.test_sources import write_video


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("YORO_CACHE", "engines")
    Image.fromarray(data.coffee()).save("coffee.png")
    save_model(small(), "small")


def test_it_finds_the_cup_and_draws_it_and_its_attention(capsys):
    outputs = ["--json", "--draw", "out/boxes.PNG", "--attention", "heat.png"]
    assert main(["ground", "coffee.png", "the cup", "--backend", "eager", "spoon", *outputs]) == 0
    cup, spoon = json.loads(capsys.readouterr().out)
    documented = "query box score found instances ambiguous unconfirmed problem"
    assert {*cup} > {*documented.split()}
    assert cup["instances"] == [{"box": cup["box"], "score": cup["score"], "label": "cup"}]
    assert (cup["query"], cup["found"], spoon["query"]) == ("the cup", True, "spoon")
    assert iou(cup["box"], (170, 15, 412, 310)) > 0.5

    changed = (np.array(Image.open("out/boxes.PNG")) != data.coffee()).any(-1)
    x0, y0, _, y1 = map(round, cup["box"])
    assert changed[y0:y1, x0].all() and changed.mean() < 0.15
    assert Image.open("heat.png").size == (600, 2 * 400)


@pytest.mark.long
def test_a_query_gets_as_many_instances_as_it_means_from_a_turned_camera(capsys, monkeypatch):
    Image.fromarray(np.rot90(np.hstack([data.coffee()] * 2))).save("turned.png")
    cups = [(15, 1200 - left - 412, 310, 1200 - left - 170) for left in (0, 600)]
    grounder = Grounder.load(backend="eager")
    monkeypatch.setattr(options, "load_grounder", lambda _: grounder)

    def boxes(*words):
        assert main(["ground", "turned.png", *words, "--rotation", "90", "--json"]) == 0
        answers = json.loads(capsys.readouterr().out)
        return [[one["box"] for one in answer["instances"]] for answer in answers]

    one, left, every = boxes("the cup", "the left cup", "all the cups")
    assert len(one) == len(left) == 1 and iou(left[0], cups[0]) > 0.5
    for found in (every, *boxes("the cup", "--max-instances", "5")):
        assert (iou(sorted(found, key=lambda box: -box[1]), cups) > 0.5).all()


def test_each_text_gets_one_line(capsys):
    flags = ["--model", "small", "--backend", "Eager", "--threshold"]
    (answer,) = Grounder.load("small", "eager").ground(data.coffee(), ["a\ncup"])
    box = "({:.0f}, {:.0f}, {:.0f}, {:.0f}), score {:.2f}".format(*answer.box, answer.score)
    for threshold, verdict in (("0", "found at"), ("1", "not found; the best guess is")):
        assert main(["ground", "coffee.png", "a\ncup", *flags, threshold]) == 0
        assert capsys.readouterr().out == f"a cup: {verdict} {box}\n"


def test_more_texts_than_the_node_takes_at_once_are_answered_and_tracked(capsys, tmp_path):
    write_video(tmp_path / "clip.avi")
    texts = [f"cup {number}" for number in range(256)]
    flags = ["--model", "small", "--backend", "eager", "--threshold", "0", "--max-frames", "2"]

    def answers(*some):
        assert main(["ground", "clip.avi", *some, "--json", *flags]) == 0
        return [json.loads(line)["answers"] for line in capsys.readouterr().out.splitlines()]

    first, second = answers(*texts)
    assert [one["query"] for one in first] == texts
    ids = [[one["instances"][0]["id"] for one in frame] for frame in (first, second)]
    assert ids[0] == ids[1] and len(set(ids[0])) == 256
    assert first[-1]["box"] == pytest.approx(answers(texts[-1])[0][0]["box"], abs=0.1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["tea.png", "cup"], "cannot read the image tea.png: No such file"),
        (["small/config.json", "cup"], "give images, a video or a ROS bag"),
        (["small", "cup"], "holds no images"),
        (["987", "cup"], "cannot open camera 987"),
        ([".", "cup", "--draw", "a.png"], "name an .mp4"),
        (["coffee.png", "b.JPG", "cup"], "b.JPG is an image, not a query"),
        (["coffee.png", *["cup"] * 257], "give 256 at a time"),
        (["coffee.png", ""], "the query is empty"),
        (["coffee.png", "x" * 1001], "shorten it to 1,000"),
        (["coffee.png", "cup", "--model", "yolo"], "unknown model 'yolo'; use yoro-open"),
        (["coffee.png", "cup", "--threshold", "80"], "between 0 and 1"),
        (["coffee.png", "cup", "--draw", "./coffee.png", "--overwrite"], "is an input"),
        (["coffee.png", "cup", "--draw", "a.png", "--attention", "a.png"], "choose a new name"),
        (["coffee.png", "cup", "--draw", "boxes"], "name a .png or .jpg file"),
    ],
)
def test_a_mistake_gets_one_line_and_harms_nothing(capsys, arguments, cause):
    assert main(["ground", *arguments]) == 2
    printed = capsys.readouterr()
    assert printed.out == "" and printed.err.count("\n") == 1 and cause in printed.err
    np.testing.assert_array_equal(Image.open("coffee.png"), data.coffee())


@pytest.mark.parametrize(
    ("flags", "environment", "cause"),
    [
        ([], {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": "empty"}, "connect for the first run"),
        (["--model", "small", "--backend", "tensorrt"], {}, "cannot use the tensorrt back end"),
    ],
)
def test_a_missing_download_or_back_end_gets_one_line(flags, environment, cause):
    command = [sys.executable, "-m", "yoro_ros.cli.main", "ground", "coffee.png", "cup", *flags]
    environment = {**os.environ, **environment, "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    lines = [line for line in done.stderr.splitlines() if not line.startswith("Downloading")]
    assert (done.returncode, done.stdout, len(lines)) == (2, "", 1)
    assert cause in lines[0]


def test_after_compiling_no_query_builds_an_engine(capsys, monkeypatch):
    flags = ["--model", "small", "--backend", "openvino"]
    assert main(["compile", *flags, "--size", "600 X 400"]) == 0
    assert sorted(capsys.readouterr().out.split()) == sorted(
        f"engines/{name}" for name in os.listdir("engines") if name.endswith(".engine")
    )
    monkeypatch.setattr(OpenVino, "build", lambda _, job: pytest.fail(f"built {job.name}"))
    assert main(["ground", "coffee.png", "cup", "a cup " * 50, "--json", *flags]) == 0
    assert len(json.loads(capsys.readouterr().out)) == 2


def test_compiling_fails_if_the_engines_cannot_be_kept(capsys, monkeypatch):
    monkeypatch.setenv("YORO_CACHE", "coffee.png/engines")
    assert main(["compile", "--model", "small", "--backend", "openvino"]) == 2
    assert "set YORO_CACHE to a writable folder" in capsys.readouterr().err


def test_a_query_that_cannot_be_read_says_why(capsys):
    assert main(["ground", "coffee.png", "жираф", "--backend", "eager"]) == 0
    assert capsys.readouterr().out.startswith("жираф: not found, as the model reads English only")
