"""`yoro remember`, and `yoro ground` on many frames."""

import json
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data

from yoro_ros import Grounder
from yoro_ros.cli import options
from yoro_ros.cli.main import main
from yoro_ros.geometry.boxes import iou
from yoro_ros.grounding.object_store import ObjectStore

CUP = np.array((170, 17, 411, 305))


@pytest.fixture(scope="module")
def grounder():
    return Grounder.load()


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(data.coffee()).save("coffee.png")
    video = cv2.VideoWriter("pan.avi", cv2.VideoWriter.fourcc(*"MJPG"), 10, (500, 400))
    for number in range(6):
        video.write(data.coffee()[:, 15 * number : 15 * number + 500, ::-1].copy())
    video.release()


@pytest.fixture
def yoro(capsys, grounder, monkeypatch):
    """With one loaded model, unless the command is about remembered objects."""

    def run(command, status=0):
        with monkeypatch.context() as patch:
            if "--objects" not in command:
                patch.setattr(options, "load_grounder", lambda _: grounder)
            assert main([word.replace("+", " ") for word in command.split()]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


def test_remember_list_use_and_forget(yoro):
    assert "1 view" in yoro("remember gizmo coffee.png --like the+cup --objects mine")
    assert "2 views" in yoro("remember Gizmo coffee.png --box (170,+17,+411,+305) --objects mine")
    assert yoro("remember --list --objects mine") == "gizmo: 2 views\n"
    lines = yoro("ground pan.avi the+gizmo --objects mine --json --every 0.3").splitlines()
    assert [json.loads(line)["frame"] for line in lines] == ["000000", "000003"]
    assert iou(json.loads(lines[1])["answers"][0]["box"], CUP - (45, 0, 45, 0)) > 0.5
    yoro("remember gizmo --forget --objects mine")
    assert not ObjectStore("mine").views()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("remember left coffee.png --box 1,1,50,50 --objects mine", "meaning of its own"),
        ("remember gizmo --box 1,1,50,50 --objects mine", "NAME IMAGE"),
        ("remember gizmo --forget --objects mine", "nothing is remembered"),
        ("remember gizmo coffee.png --box 1,1,50,50 --negative --objects mine", "first show"),
        ("remember gizmo coffee.png --box 1,1,50,50 --objects coffee.png", "is a file"),
        ("ground coffee.png gizmo --objects mien", "no folder mien"),
        ("ground pan.avi cup --start 60 --draw out.mp4", "no frame could be read"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_file(yoro, tmp_path, command, cause):
    assert cause in yoro(command, status=2)
    assert sorted(one.name for one in tmp_path.iterdir()) == ["coffee.png", "pan.avi"]


@pytest.mark.parametrize("out", ["boxes.mp4", "boxes.GIF"])
@pytest.mark.long
def test_a_video_is_tracked_and_drawn(yoro, out):
    lines = yoro(f"ground pan.avi the+cup the+giraffe --json --draw {out}").splitlines()
    frames = [json.loads(line) for line in lines]
    assert [frame["time"] for frame in frames] == pytest.approx(np.arange(6) / 10)
    cups = [frame["answers"][0]["instances"][0] for frame in frames]
    assert len({cup["id"] for cup in cups}) == 1 and not frames[0]["answers"][1]["found"]
    assert (iou([cup["box"] for cup in cups], CUP - np.outer(range(6), (15, 0, 15, 0))) > 0.7).all()
    film = cv2.VideoCapture(out)
    drawn = [film.read()[1] for _ in range(7)]
    x0, y0, _, y1 = map(round, cups[5]["box"])
    assert (
        drawn[6] is None
        and np.abs(drawn[5][y0 + 40 : y1, x0 + 1].mean(0) - (66, 228, 240)).max() < 60
    )


@pytest.mark.long
def test_a_folder_with_masks_and_an_unreadable_picture(yoro, tmp_path, caplog):
    (tmp_path / "broken.jpg").write_text("no picture")
    (line,) = yoro("ground . the+cup --masks --json").splitlines()
    (cup,) = json.loads(line)["answers"][0]["instances"]
    outline = np.float32(max(cup["segmentation"], key=len)).reshape(-1, 2)
    assert 0.5 < cv2.contourArea(outline) / np.prod(CUP[2:] - CUP[:2]) < 0.85
    assert "id" not in cup and "broken.jpg" in caplog.text


def test_a_webcam_is_read_until_ctrl_c_and_its_film_is_kept(yoro, monkeypatch, grounder):
    bgr, opened, ground = data.coffee()[..., ::-1].copy(), [], grounder.passes
    camera = SimpleNamespace(isOpened=lambda: True, get=lambda _: 1.0, read=lambda: (True, bgr))
    camera.release, looks = opened.clear, iter(range(2))

    def look(*arguments, **named):
        if next(looks, None) is None:
            raise KeyboardInterrupt
        return ground(*arguments, **named)

    monkeypatch.setattr(cv2, "VideoCapture", lambda number: opened.append(number) or camera)
    monkeypatch.setattr(grounder, "passes", look)
    assert yoro("ground 0 the+cup --draw live.gif").count("the cup: found at") == 2
    assert Image.open("live.gif").size == (600, 400) and not opened
