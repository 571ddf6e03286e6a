"""COCO's format as CVAT, Roboflow and Label Studio write it."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from yoro_ros.cli.main import main
from yoro_ros.datasets import load_samples
from yoro_ros.datasets.coco import _box, read_boxes
from yoro_ros.errors import YoroError
from yoro_ros.image.images import read_image

CUP, SPOON = (10, 20, 40, 60), (100, 10, 150, 30)
MASK = {"counts": [5, 5], "size": [100, 200]}
CVAT = {"attributes": {"occluded": False}}


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    picture("p.png")


def picture(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (200, 100)).save(name)
    return Path(name).resolve()


def drawn(box, category=1, **more):
    x0, y0, x1, y1 = box
    return {"image_id": 0, "category_id": category, "bbox": [x0, y0, x1 - x0, y1 - y0], **more}


def export(rows, names=("cup", "spoon"), files=("p.png",), size=(200, 100), path="in.json"):
    """A name may be "parent>child"."""
    categories = [
        {"id": number, "name": name.split(">")[-1], "supercategory": name.rpartition(">")[0]}
        for number, name in enumerate(names, 1)
    ]
    images = [
        {"id": number, "file_name": file, "width": size[0], "height": size[1]}
        for number, file in enumerate(files)
    ]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(
        json.dumps({"images": images, "categories": categories, "annotations": rows})
    )
    return path


def boxes(path):
    return {row.text: [tuple(map(round, box)) for box in row.boxes] for row in load_samples(path)}


@pytest.mark.parametrize(
    "cup",
    [
        drawn(CUP, iscrowd=1, segmentation=MASK),
        drawn(CUP, iscrowd=1, segmentation=MASK, attributes={"rotation": 30}),  # A turned ellipse.
        drawn(CUP, iscrowd="0", image_id="0", category_id=1.0),
        drawn(CUP, bbox=[10, 20, "30.00", "40"]),
        drawn(CUP, bbox=[40, 60, -30, -40]),
        drawn(CUP, bbox=[], segmentation=[[10, 20, 40, 20, 20, 30], [15, 60, 20, 50, 25, 50]]),
        drawn(CUP, bbox=[5, 25, 40, 30], segmentation=[], attributes={"rotation": 270.0}),
    ],
)
def test_whatever_shape_was_drawn_gives_its_box(cup):
    assert boxes(export([cup])) == {"cup": [CUP], "spoon": []}


@given(st.floats(0, 360), st.floats(1, 300), st.floats(1, 300))
def test_a_turned_rectangle_gives_the_box_around_its_corners(degrees, width, height):
    corners = cv2.boxPoints(((7 + width / 2, 9 + height / 2), (width, height), degrees))
    box = _box({"bbox": [7, 9, width, height], "attributes": {"rotation": degrees}})
    assert box == pytest.approx([*corners.min(0), *corners.max(0)], abs=0.01)


def test_a_mask_is_one_more_thing_but_a_crowd_only_says_that_there_are_more(caplog):
    (cups, _) = load_samples(export([drawn(CUP, **CVAT), drawn(SPOON, iscrowd=1, **CVAT)]))
    assert cups.boxes == (CUP, SPOON) and cups.every
    (cups, _) = load_samples(export([drawn(SPOON, iscrowd=1), drawn(CUP)]))
    assert cups.boxes == (CUP,) and not cups.every and "left out 1 crowds" in caplog.text


@pytest.mark.parametrize(
    "cup", [drawn((5, 5, 5, 5)), drawn(CUP, bbox=None), drawn((300, 10, 350, 30))]
)
def test_a_thing_without_a_usable_box_is_not_called_absent(cup, caplog):
    assert boxes(export([cup, drawn(SPOON, 2)])) == {"spoon": [SPOON]}
    assert "left out" in caplog.text.lower()


@pytest.mark.parametrize(
    ("names", "rows"),
    [
        (["kitchen>cup", "kitchen>spoon", "none>kitchen"], {"cup": [CUP], "spoon": []}),
        (["cup>cup", "cup>spoon", "none>cup"], {"cup": [CUP], "spoon": []}),
        (["spoon>cup", "spoon>spoon", "none>spoon"], {"cup": [CUP], "spoon": []}),
        (["dish>cup", "thing>dish", "thing", "spoon"], {"cup": [CUP], "spoon": []}),
        (["cup", "cup>handle", "spoon"], {"cup": [CUP], "spoon": []}),
        (["Cup", "cup ", "spoon"], {"Cup": [CUP], "spoon": []}),
    ],
)
def test_no_other_name_for_a_drawn_thing_is_called_absent(names, rows):
    assert boxes(export([drawn(CUP)], names)) == rows


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("..\\..\\tool\\media\\upload\\2\\q.png", "q.png"),
        ("/data/upload/2/5d1f03ab-my_cup.png", "day 1/my cup.png"),
        ("images/5d1f03ab__q.png", "5d1f03ab__q.png"),
        ("/data/local-files/?d=shots/b/my%20cup.png", "b/my cup.png"),
        ("https://store.example/b/q.png?Expires=1&Key=a/b", "b/q.png"),
        ("C:\\shots\\b\\Q.PNG", "b/q.png"),
        ("cafe\u0301.png", "caf\u00e9.png"),
    ],
)
def test_a_tools_own_path_finds_the_picture(name, file):
    picture("mine/a/q.png")
    expected = picture(f"mine/{file}")
    assert load_samples(export([drawn(CUP)], files=[name]), images="mine")[0].image == expected


@pytest.mark.parametrize(
    ("path", "name", "file"),
    [
        ("cvat/annotations/instances_default.json", "q.png", "cvat/images/default/q.png"),
        ("cvat/annotations/instances_Train.json", "a/q.png", "cvat/images/a/q.png"),
        ("studio/result.json", "../../media/upload/1/q.png", "studio/images/q.png"),
        ("train/_annotations.coco.json", "q_png.rf.0a.png", "train/q_png.rf.0a.png"),
    ],
)
def test_an_unpacked_export_needs_no_images_option(path, name, file):
    expected = picture(file)
    assert load_samples(export([drawn(CUP)], files=[name], path=path))[0].image == expected


@pytest.mark.parametrize(
    ("names", "files"), [(["q.png"], ["a/q.png", "b/q.png"]), (["a/q.png", "b/q.png"], ["q.png"])]
)
def test_a_name_that_may_mean_two_pictures_is_refused(names, files):
    for file in files:
        picture(f"mine/{file}")
    with pytest.raises(YoroError, match=r"may be .*q.png or .*q.png"):
        load_samples(export([drawn(CUP)], files=names), images="mine")


def test_a_missing_picture_does_not_take_its_namesakes_place():
    there = picture("mine/b/q.png")
    (row,) = load_samples(export([drawn(CUP)], ["cup"], ["a/q.png", "b/q.png"]), images="mine")
    assert row.image != there and row.box == CUP


def test_an_image_that_nobody_annotated_is_not_called_empty():
    files = [picture(name).name for name in ("drawn.png", "bare.png")]
    rows = load_samples(path := export([drawn(CUP)], ["cup", "fork"], files))
    assert [(row.image.name, row.box) for row in rows] == [("drawn.png", CUP), ("drawn.png", None)]
    assert read_boxes(Path(path))[1]["bare.png"].incomplete == {"cup", "fork"}


def test_boxes_follow_a_picture_that_was_shrunk_since():
    assert boxes(export([drawn([2 * one for one in CUP])], size=(400, 200)))["cup"] == [CUP]


def photograph(orientation, box):
    """A 100x200 file that is shown as 200x100, white in `box`. Returns where that is shown."""
    stored, exif = np.zeros((200, 100), np.uint8), Image.Exif()
    stored[box[1] : box[3], box[0] : box[2]], exif[0x0112] = 255, orientation
    Image.fromarray(stored).save("p.png", exif=exif)
    x, y, width, height = cv2.boundingRect(read_image("p.png")[..., 0].copy())
    return (x, y, x + width, y + height)


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_a_phones_photograph_keeps_its_boxes_however_the_tool_saw_it(orientation):
    stored = (10, 30, 40, 190)
    shown = photograph(orientation, stored)
    outline = np.multiply(shown, (0.5, 2, 0.5, 2)).tolist()
    for row, size in [
        (drawn(shown), (200, 100)),
        (drawn(shown), (100, 200)),  # Label Studio's rectangle, and then its polygon.
        (drawn(outline, ignore=0, segmentation=[outline]), (100, 200)),
        (drawn(stored), (100, 200)),  # A tool that ignores EXIF.
    ]:
        assert boxes(export([row], size=size))["cup"] == [shown]
    with pytest.raises(YoroError, match="only upright, and one fits"):
        load_samples(export([drawn(shown), drawn(stored)], size=(100, 200)))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (drawn((0.1, 0.2, 0.5, 0.6)), "fractions of the image"),
        (drawn(CUP, 9), r"annotations\[0\]: the image 0 or the category 9 is not listed"),
        (drawn(CUP, bbox=[1, 2, 3]), "four numbers"),
        (drawn(CUP, bbox=[1, 2, 3, "NaN"]), "four numbers"),
        ({"image_id": 0, "category_id": 1, "box": [1, 2, 3, 4]}, "'bbox' is missing"),
    ],
)
def test_a_box_that_cannot_be_understood_is_refused(row, cause):
    with pytest.raises(YoroError, match=cause):
        load_samples(export([row]))


@pytest.mark.parametrize("name", [None, " "])
def test_a_box_whose_category_has_no_name_is_refused(name):
    data = json.loads((path := Path(export([drawn(CUP)]))).read_text())
    data["categories"][0]["name"] = name
    path.write_text(json.dumps(data))
    with pytest.raises(YoroError, match="has no name"):
        load_samples(path)


def test_an_export_holds_every_box_or_says_what_it_left_out(caplog):
    names = [f"thing {number}" for number in range(25)]  # So many that no row says "absent".
    picture("q.png")
    rows = [drawn(CUP), drawn(SPOON, 2), drawn(CUP, 3, image_id=1)]
    assert main(["convert", export(rows, names, ["p.png", "q.png"]), "rows.jsonl"]) == 0
    with open("rows.jsonl", "a") as manifest:
        manifest.write(json.dumps({"image": "q.png", "text": "a lid", "bbox": [1, 2, 3, 4]}))

    def exported():
        assert main(["convert", "rows.jsonl", "out.json", "--coco", "--overwrite"]) == 0
        return {file: own.boxes for file, own in read_boxes(Path("out.json"))[1].items()}

    second = {"q.png": [("thing 2", CUP), ("a lid", (1, 2, 4, 6))]}
    assert exported() == {"p.png": [("thing 0", CUP), ("thing 1", SPOON)], **second}
    assert main(["strike", "rows.jsonl", "1"]) == 0
    assert exported() == second
    assert "Left out 1 images that have a struck example, such as p.png, with 1 box" in caplog.text


LABEL_STUDIO = {"segmentation": [], "ignore": 0}


def test_two_peoples_boxes_of_one_thing_are_one_thing():
    again = drawn((11, 19, 41, 60), image_id=1, **LABEL_STUDIO)
    assert boxes(export([drawn(CUP, **LABEL_STUDIO), again], files=["p.png"] * 2))["cup"] == [CUP]


def test_a_picture_that_was_uploaded_twice_is_refused_and_not_called_empty():
    picture("images/door.png")
    files = ["images/1a2b3c4d-door.png", "images/9f8e7d6c-door.png"]
    with pytest.raises(YoroError, match="door.png may be"):
        load_samples(export([drawn(CUP)], files=files))


def test_another_days_picture_of_the_same_name_gets_no_box():
    other = picture("images/day2/1.png")
    assert other not in {
        row.image for row in load_samples(export([drawn(CUP)], files=["day1/1.png"]))
    }


def test_a_subset_may_have_an_underscore_and_an_upload_may_lose_brackets():
    picture("images/val/a (1).png")
    meant = picture("images/night_val/a (1).png")
    path = export([drawn(CUP)], files=["a_1.png"], path="annotations/instances_night_val.json")
    assert {row.image for row in load_samples(path)} == {meant}


def test_a_picture_that_was_cropped_after_it_was_annotated_is_refused():
    with pytest.raises(YoroError, match="cropped"):
        load_samples(export([drawn(CUP)], size=(300, 100)))


def test_a_rectangle_that_sticks_out_does_not_turn_label_studios_others():
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (200, 100)).save("turned.jpg", exif=exif)
    rows = [drawn(CUP, **LABEL_STUDIO), drawn((80, 10, 110, 30), 2, **LABEL_STUDIO)]
    assert boxes(export(rows, files=["turned.jpg"])) == {"cup": [CUP], "spoon": [(80, 10, 100, 30)]}
