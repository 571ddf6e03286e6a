"""The benchmark's method and arithmetic. No test here depends on how long anything takes."""

import importlib.util
import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data

from yoro_ros import Grounder
from yoro_ros.bench import compiled_owl, stock, timing
from yoro_ros.bench.cases import Case, Setup, plan
from yoro_ros.bench.contender import Contender
from yoro_ros.bench.frames import PannedPhotographs
from yoro_ros.bench.report import Report, Row, as_text
from yoro_ros.cli.main import main
from yoro_ros.datasets.parsing import to_xywh
from yoro_ros.geometry.boxes import iou
from yoro_ros.model.folder import save_model

from ..engines.models import small

VGA, HD = (640, 480), (1920, 1080)


def test_no_two_frames_are_alike():
    camera = PannedPhotographs([data.coffee(), data.chelsea()], (64, 48))
    frames = [camera.next_frame() for _ in range(2000)]
    assert {frame.shape for frame in frames} == {(48, 64, 3)}
    assert len({frame.tobytes() for frame in frames}) == 2000


def test_the_plan_changes_one_thing_at_a_time_and_ends_with_the_peers():
    settings = (["balanced", "fast"], [VGA, HD], [1, 8])
    cases = plan(["yoro-open"], ["auto", "eager"], *settings, peers=True, seeded=False)
    assert [(*vars(case.setup).values(), case.size, case.queries) for case in cases] == [
        ("yoro-open", "auto", "balanced", False, VGA, 1),
        ("yoro-open", "eager", "balanced", False, VGA, 1),
        ("yoro-open", "auto", "fast", False, VGA, 1),
        ("yoro-open", "auto", "balanced", False, HD, 1),
        ("yoro-open", "auto", "balanced", False, VGA, 8),
        ("yoro-base", "eager", "balanced", True, VGA, 1),
        ("pseudo-q", "eager", "balanced", True, VGA, 1),
        (compiled_owl.NAME, "auto", "balanced", False, VGA, 1),
        (stock.NAME, "transformers", "balanced", False, VGA, 1),
    ]
    assert len(set(Case(cases[0].setup, VGA, 20).texts)) == 20


def test_contenders_take_turns_and_a_turns_first_frame_is_dropped(monkeypatch):
    clock, order = [0.0], []
    monkeypatch.setattr(timing.time, "perf_counter", lambda: clock[0])

    def contender(name, seconds):
        def frame():
            clock[0] += seconds
            order.append(name)
            return {"number": len(order)}

        return frame

    quick, slow = timing.interleave([contender("q", 0.1875), contender("s", 2)], rounds=2)
    assert "".join(order) == "qs" + "qqqs" * 2
    assert [frame["number"] for frame in quick] == [4, 5, 8, 9]
    assert [frame["number"] for frame in slow] == [6, 10]


def test_the_table_holds_the_percentiles_and_the_ratios():
    def row(model, seconds):
        times = timing.summarise([{"whole": second} for second in seconds])
        return Row(model, "b", "fp32", "fast", False, VGA, VGA, 1, 9, times, 0, 0, 0.5, None, {})

    rows = [row("ours", np.linspace(0.0, 0.1, 101)), row(stock.NAME, [0.8])]
    lines = as_text(Report({}, {}, rows)).splitlines()
    ours, peer = ([cell.strip() for cell in line.split("|")[4:8]] for line in lines[6:8])
    assert ours == ["50.0 / 99.0", "20.0", "1.00", "16.0"]
    assert peer == ["800 / 800", "1.2", "16.00", "1.0"]


def test_operations_are_counted_as_by_hand():
    case = Case(Setup("small", "eager"), VGA, 1)
    contender = Contender(case, Grounder(small(128)), PannedPhotographs([data.coffee()], VGA), None)
    patches, width, read = 5 * 4, 64, 6
    tokens = 8 + 1 + patches + 5

    def layer(outputs):
        return tokens * 3 * width**2 + outputs * (2 * tokens * width + width**2 + 2 * width * 128)

    head = width**2 + 5 * width * (256 + 2 * width + 4)
    by_hand = patches * 3 * 32 * 32 * width + layer(tokens) + layer(read) + head
    assert contender.operations() == 2 * by_hand


def test_both_peers_are_the_real_owl_vit():
    (cup,) = stock.StockOwlVit(torch.device("cpu"), seeded=False).ground(data.coffee(), ["a cup"])
    (same,) = compiled_owl.CompiledOwlVit("eager", seeded=False).ground(data.coffee(), ["a cup"])
    assert iou(cup.box, (170, 15, 412, 310)) > 0.5 and iou(same.box, cup.box) > 0.9


@pytest.fixture
def options(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    monkeypatch.setenv("ROS_DOMAIN_ID", str(1 + os.getpid() % 100))
    Image.fromarray(data.coffee()).save("coffee.PNG")
    save_model(small(), "small")
    return [
        "--model",
        "small",
        "--backend",
        "eager",
        "--preset",
        "fast",
        "--size",
        "320x240",
        "--no-peers",
        "--images",
        ".",
    ]


@pytest.mark.long
def test_the_command_times_each_stage_and_the_node_and_plots_the_accuracy(options, tmp_path):
    (answer,) = Grounder.load("small", "eager").ground(data.coffee(), ["cup"])
    boxes = [to_xywh(answer.box), [0, 0, 1, 1], [0, 0, 2, 2], [0, 0, 3, 3], None]
    rows = [json.dumps({"image": "coffee.PNG", "text": "cup", "bbox": box}) for box in boxes]
    (tmp_path / "data.jsonl").write_text("\n".join(rows))
    (tmp_path / "half.jsonl").write_text("\n".join(rows[:2]))
    has_ros = importlib.util.find_spec("rclpy") is not None
    more = ["--rounds", "1", "--json", "--data", "data.jsonl", "half.jsonl", "--plot", "plot.svg"]
    more += ["--node"] * has_ros
    command = [sys.executable, "-m", "yoro_ros.cli.main", "bench", *options, *more]
    report = json.loads(subprocess.check_output(command))

    one, eight = report["rows"]
    assert (one["queries"], eight["queries"], one["input_size"]) == (1, 8, [160, 128])
    assert set(one["times"]) == {"whole", *timing.STAGES} - (set() if has_ros else {"publish"})
    assert one["parameters"] == sum(weight.numel() for weight in small().parameters())
    assert 100 < one["startup"]["resident_mb"] <= one["startup"]["peak_mb"]
    assert eight["accuracies"] == {}
    assert one["accuracies"] == {"data.jsonl": 0.25, "half.jsonl": 0.5}
    assert {"25.0%", "50.0%", "half"} <= set(ElementTree.parse("plot.svg").getroot().itertext())
    if has_ros:
        assert all(one["node_delay_ms"] > 0 for one in report["streams"])
        assert [(one["footage"], one["frames"]) for one in report["streams"]] == [
            ("panning", 30),
            ("still", 30),
        ]
        assert all(one["cores"] > 0 and one["peak_mb"] > 100 for one in report["streams"])


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["--plot", "plot.svg"], "needs --data"),
        (["--images", "small"], "holds no images"),
        (["--node", "--seeded"], "--node needs real weights"),
        (["--size", "99999x10"], "shrink it"),
    ],
)
def test_a_mistake_is_named_before_anything_is_timed(options, capsys, more, cause):
    assert main(["bench", *options, *more]) == 2
    assert cause in capsys.readouterr().err
