"""No command loses a file that exists, whether it succeeds, fails or is interrupted."""

import json
import resource
import signal
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from yoro_ros.cli import ground
from yoro_ros.cli.main import main
from yoro_ros.errors import YoroError
from yoro_ros.labelling import detector
from yoro_ros.model.folder import save_model
from yoro_ros.model.paper import checkpoint
from yoro_ros.sources import film

from ..engines.models import small
from ..labelling.scenes import BlobDetector
from ..sources.test_sources import moving_cup, write_video

SMALL = "--model small --backend eager"
WRITERS = {
    "convert rows.jsonl out.jsonl": ["out.jsonl"],
    "convert rows.jsonl out.json --coco": ["out.json"],
    f"ground cup.png cup {SMALL} --draw out.png": ["out.png"],
    f"ground clip.avi cup {SMALL} --max-frames 2 --draw out.mp4": ["out.mp4"],
    f"ground clip.avi cup {SMALL} --max-frames 2 --draw out.gif": ["out.gif"],
    f"eval rows.jsonl {SMALL} --sheet out.png": ["out.png"],
    "label cup.png out.jsonl": ["out.jsonl", "out.sheet.png"],
    "import a.ckpt out": ["out/README.md", "out/config.json", "out/model.safetensors"],
}


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    model = small()
    model.config.stem["detection_tokens"] = 5  # As `from_authors` leaves it.
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(model.stem, "fetch", lambda: None)
    monkeypatch.setenv("YORO_CACHE", "engines")
    monkeypatch.setattr(detector, "Detector", BlobDetector)
    monkeypatch.setattr("yoro_ros.model.weights.read_tensors", lambda _: {})
    monkeypatch.setattr(checkpoint, "from_authors", lambda *_: model)
    Image.fromarray(moving_cup(0)).save("cup.png")
    write_video(tmp_path / "clip.avi")
    save_model(model, "small")
    row = {"image": "cup.png", "text": "cup", "bbox": [0, 48, 32, 36]}
    Path("rows.jsonl").write_text(json.dumps(row))


def files():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def keep(names):
    for path in map(Path, names):
        path.parent.mkdir(exist_ok=True)
        path.write_text("the user's")
    return files()


def changed(before):
    after = files()
    return sorted(name for name in before if after.get(name) != before[name])


def stop_at_the_last_step(monkeypatch, error):
    def replace(*_):
        raise error

    monkeypatch.setattr(Path, "replace", replace)


@pytest.mark.parametrize("command", WRITERS)
def test_an_output_is_replaced_only_with_overwrite_and_by_a_whole_one(command, monkeypatch, capsys):
    outputs, words = WRITERS[command], command.split()
    for output in outputs:
        before = keep([output])
        assert main(words) == 2 and files() == before
        printed = capsys.readouterr()
        assert not printed.out and f"{output} exists" in printed.err
        Path(output).unlink()
    before = keep(outputs)
    for error, status in ((OSError("the disk is full"), 2), (KeyboardInterrupt, 130)):
        with monkeypatch.context() as patch:
            stop_at_the_last_step(patch, error)
            assert main([*words, "--overwrite"]) == status
        assert changed(before) == [] and not [name for name in files() if ".partial" in name]
    assert main([*words, "--overwrite"]) == 0
    assert changed(before) == outputs


@pytest.mark.parametrize("command", WRITERS)
def test_a_file_that_appears_during_the_run_is_left_alone(command, monkeypatch, capsys):
    output, mkdir = Path(WRITERS[command][0]), Path.mkdir

    def appear(path, *arguments, **options):  # Each makes its folder after its first check.
        mkdir(path, *arguments, **options)
        if output.parent.exists() and not output.exists():
            output.write_text("another program's")

    monkeypatch.setattr(Path, "mkdir", appear)
    assert main(command.split()) == 2 and output.read_text() == "another program's"
    if "import" not in command:
        kept = output.with_stem("out-new-1")
        assert f"see {kept}" in capsys.readouterr().err and kept.stat().st_size > 20


@pytest.mark.parametrize(
    "command",
    [
        "convert refs(unc).p instances.json --coco",
        "import out/model.safetensors out",
        f"ground cup.png cup {SMALL} --objects objects --draw objects/view.png",
        f"eval rows.jsonl {SMALL} --sheet small/chart.png",
        f"eval rows.jsonl {SMALL} --sheet cup.png",
        f"ground . cup {SMALL} --draw mine.gif",
        "label cup.png rows.jsonl --boxes rows.jsonl",
    ],
)
def test_no_input_is_replaced_even_with_overwrite(command, capsys):
    names = "instances.json out/model.safetensors objects/view.png small/chart.png mine.gif"
    before = keep(names.split())
    assert main([*command.split(), "--overwrite"]) == 2 and files() == before
    assert "is an input" in capsys.readouterr().err


def test_a_plot_is_refused_before_the_benchmark_runs(capsys):
    before = keep(["out.svg"])
    assert main(["bench", "--data", "rows.jsonl", "--plot", "out.svg"]) == 2
    assert "add --overwrite" in capsys.readouterr().err and files() == before


def test_striking_changes_only_the_manifest_and_all_at_once(monkeypatch):
    Path("link.jsonl").symlink_to("rows.jsonl")
    before = files()
    with monkeypatch.context() as patch:
        stop_at_the_last_step(patch, KeyboardInterrupt)
        assert main(["strike", "link.jsonl", "1"]) == 130 and files() == before
    assert main(["strike", "link.jsonl", "1"]) == 0
    assert changed(before) == ["link.jsonl", "rows.jsonl"] and Path("link.jsonl").is_symlink()


def frames_in(path):
    video = cv2.VideoCapture(path)
    return sum(1 for _ in iter(video.grab, False))


@pytest.mark.parametrize("suffix", [".mp4", ".gif"])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, None])
def test_a_film_that_is_cut_short_is_kept_beside_any_earlier_one(monkeypatch, suffix, ending):
    drawn, draw = [], ground.draw_answers

    def draw_three(rgb, answers):
        drawn.append(rgb)
        if len(drawn) % 4:
            return draw(rgb, answers)
        if ending:
            assert signal.getsignal(ending) == signal.default_int_handler
            signal.raise_signal(ending)
        raise YoroError("the model failed")

    monkeypatch.setattr(ground, "draw_answers", draw_three)
    words, status = f"ground clip.avi cup {SMALL} --draw out{suffix}".split(), 130 if ending else 2
    assert main(words) == status and frames_in(f"out{suffix}") == 3
    before = files()
    assert main([*words, "--overwrite"]) == status and changed(before) == []
    assert frames_in(f"out-unfinished-1{suffix}") == 3


def test_a_film_that_the_disk_cannot_hold_replaces_nothing():
    before, limits = keep(["out.mp4"]), resource.getrlimit(resource.RLIMIT_FSIZE)
    noise = np.random.default_rng(0).integers(0, 255, (20, 240, 320, 3), np.uint8)
    with (
        pytest.raises(YoroError, match="disk has room"),
        film.film(Path("out.mp4"), 10, True) as add,
    ):
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
        try:
            for rgb in noise:
                add(rgb, None)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert files() == before


def test_too_long_a_gif_is_refused_before_the_model_loads(monkeypatch, capsys):
    monkeypatch.setattr(film, "_MAX_ANIMATION_PIXELS", 4 * 160 * 120)
    assert main(["ground", "clip.avi", "cup", "--model", "none", "--draw", "out.gif"]) == 2
    assert "too long for a GIF" in capsys.readouterr().err
    assert main(f"ground clip.avi cup {SMALL} --end 0.3 --draw out.gif".split()) == 0
    assert frames_in("out.gif") == 3


def test_a_film_in_its_own_folder_is_not_drawn_into_the_next(capsys):
    for _ in range(2):
        assert main(f"ground . cup {SMALL} --json --draw out.gif --overwrite".split()) == 0
        assert json.loads(capsys.readouterr().out)["frame"] == "cup.png"
