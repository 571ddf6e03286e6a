"""Folders of pictures, and pictures that move."""

import cv2
import numpy as np
import pytest
from PIL import Image

from yoro_ros.errors import InputError
from yoro_ros.sources import Window, is_one_image, is_recording, open_source

from .test_sources import assert_shows_frames, moving_cup

CUPS = [Image.fromarray(moving_cup(index)) for index in range(4)]


def names(folder):
    return [frame.name for frame in open_source(folder, Window()).frames]


def animate(path, **options):
    CUPS[0].save(path, save_all=True, append_images=CUPS[1:], **options)
    return path


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.apng", "a.webp", "a.avif"])
def test_an_animation_is_a_recording_with_its_own_times(tmp_path, name):
    path = animate(tmp_path / name, duration=[200, 400, 100, 100], quality=100, lossless=True)
    assert is_recording(path) and not is_one_image(path)
    assert [frame.time for frame in open_source(path, Window(0)).frames] == [0, 0.2, 0.6, 0.7]
    assert_shows_frames(open_source(path, Window(0, 0.1, 0.7)), [1, 2])


def test_every_page_of_a_tiff_and_every_frame_of_a_jpeg_stream_is_read(tmp_path):
    deep = [np.array(cup)[..., ::-1].astype(np.uint16) * 257 for cup in CUPS]
    cv2.imwritemulti(str(tmp_path / "deep.tif"), deep)
    stream = b"".join(cv2.imencode(".jpg", np.array(cup)[..., ::-1])[1].tobytes() for cup in CUPS)
    (tmp_path / "a.mjpeg").write_bytes(stream)
    for path in (animate(tmp_path / "a.tif"), tmp_path / "deep.tif", tmp_path / "a.mjpeg"):
        assert_shows_frames(open_source(path, Window(0)), [0, 1, 2, 3])


def test_a_photographs_gain_map_is_no_second_frame(tmp_path):
    assert is_one_image(animate(tmp_path / "phone.jpg", format="MPO"))


def test_a_cut_animation_gives_its_frames_and_then_the_cause(tmp_path):
    path = animate(tmp_path / "a.gif")
    path.write_bytes(path.read_bytes()[:-30])
    *sound, cut = open_source(path, Window(0)).frames
    assert [frame.load().shape for frame in sound] == [(120, 160, 3)] * 3
    with pytest.raises(InputError, match="truncated"):
        cut.load()


def test_a_folder_gives_whatever_is_read_alone_and_names_the_rest(tmp_path, caplog):
    (folder := tmp_path / "in").mkdir()
    (tmp_path / "elsewhere").mkdir()
    (folder / "linked").symlink_to(tmp_path / "elsewhere")
    (folder / "loop").symlink_to(folder)
    kinds = {"a.avif": "AVIF", "b.jfif": "JPEG", "c": "PNG", "d.tga": "TGA", "linked/f.jp2": None}
    for name, kind in kinds.items():
        CUPS[0].save(folder / name, kind)
    animate(folder / "e.gif")
    for name in ("clip.mp4", "stray.mcap", "labels.json", "._a.jpg"):
        (folder / name).write_text("no picture")
    frames = [f"e.gif#{number:06}" for number in range(4)]
    assert names(folder) == [*list(kinds)[:4], *frames, "linked/f.jp2"]
    assert "Left out 2 files" in caplog.text and "1 .mp4" in caplog.text


@pytest.mark.parametrize(
    "ordered",
    [
        "1.png 2.png 10.png",
        "img.png img (2).png IMG (3).png img (10).png",
        "cam0.9.png cam0.10.png cam1.0.png",
        "t_9.5.png t_12.25.png t_12.5.png t_13.png",
        "run2/9.png run2/10.png run10/1.png",
    ],
)
def test_pictures_come_in_the_order_of_their_numbers(tmp_path, ordered):
    files = [f"{name.strip()}.png" for name in ordered.split(".png")[:-1]]
    for file in files:
        (tmp_path / file).parent.mkdir(exist_ok=True)
        CUPS[0].save(tmp_path / file)
    assert names(tmp_path) == files


@pytest.mark.parametrize(
    "stamps",
    [
        ["1700000000.5000000", "1700000000.38000000", "1700000000.105000000", "1700000001.0"],
        ["12.033333333", "12.1", "12.25", "12.3"],
    ],
)
def test_a_stamps_fraction_may_be_nanoseconds_without_their_first_zeros(tmp_path, stamps):
    for stamp in stamps:
        CUPS[0].save(tmp_path / f"{stamp}.png")
    assert names(tmp_path) == [f"{stamp}.png" for stamp in stamps]
