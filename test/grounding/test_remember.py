"""Remembered objects, with the shipped weights on real photographs."""

from contextlib import closing

import cv2
import numpy as np
import pytest
import skimage.data

from yoro_ros import Grounder
from yoro_ros.datasets.coco import read_boxes
from yoro_ros.errors import InputError
from yoro_ros.geometry.boxes import iou
from yoro_ros.image.images import read_image

from ..engines.models import small

HELMET, CUP = (278, 343, 506, 512), (80, 17, 321, 305)
ASTRONAUT = skimage.data.astronaut()
RED = skimage.data.coffee()[:, 90:490]
BLUE = RED[..., ::-1]


@pytest.fixture(scope="module")
def loaded():
    with closing(Grounder.load()) as grounder:
        yield grounder


@pytest.fixture
def grounder(loaded):
    yield loaded
    for name in loaded.objects.counts():
        loaded.forget(name)


def cup_at(place):
    return np.add(CUP, [400 * place, 0] * 2)


@pytest.mark.parametrize("thorough", [False, True])
def test_one_view_is_found_from_another_and_not_where_it_is_absent(grounder, thorough):
    assert grounder.remember("零件 7", ASTRONAUT, HELMET) == 1
    tilt = cv2.getRotationMatrix2D((256, 256), 12, 0.7)
    other = (cv2.warpAffine(ASTRONAUT, tilt, (640, 480)) * 0.8).astype(np.uint8)
    (there,) = grounder.ground(other, ["the 零件 7"], thorough=thorough)
    assert there.found and iou(there.box, (292, 285, 455, 420)) > 0.5
    for absent in (skimage.data.coffee(), skimage.data.stereo_motorcycle()[0]):
        assert not grounder.ground(absent, ["the 零件 7"], thorough=thorough)[0].found
    grounder.forget("零件-7")
    assert grounder.ground(other, ["the 零件 7"])[0].problem


def test_a_long_thing_gets_its_whole_box(grounder):
    """The detector has no box for this shelf's edge: the best of its own has an IoU of 0.3."""
    garage, edge = skimage.data.stereo_motorcycle()[0], np.array([520, 165, 741, 200])
    grounder.remember("rail", garage, tuple(edge.tolist()))
    farther = cv2.warpAffine(garage, np.array([[0.85, 0, 40], [0, 0.85, 25]]), (741, 500))
    assert iou(grounder.ground(farther, ["the rail"])[0].box, 0.85 * edge + (40, 25, 40, 25)) > 0.6


def test_a_person_is_not_taken_for_a_stranger(grounder):
    grounder.remember("eileen", ASTRONAUT, (20, 15, 365, 512))
    turned = cv2.warpAffine(ASTRONAUT, cv2.getRotationMatrix2D((256, 256), 8, 0.8), (640, 480))
    in_other_clothes = ASTRONAUT.copy()
    in_other_clothes[190:] = ASTRONAUT[190:, :, [1, 0, 2]] // 2 + ASTRONAUT[190:] // 2
    cameraman = np.dstack([skimage.data.camera()] * 3)
    answers = [grounder.ground(one, ["eileen"])[0] for one in (turned, in_other_clothes, cameraman)]
    assert [one.found for one in answers] == [True, False, False]


def test_the_name_works_as_any_noun(grounder):
    grounder.remember("gizmo", RED, CUP)
    row = np.hstack([RED, RED, cv2.resize(skimage.data.chelsea()[:, 75:375], (400, 400))])
    queries = [
        "the left gizmo",
        "Gizmo on the right",
        "the gizmo next to the cat",
        "all the gizmos",
    ]
    *single, every, third, cat = grounder.ground(
        row, [*queries, "the third gizmo from the left", "the cat to the right of the gizmo"]
    )
    for answer, place in zip(single, (0, 1, 1), strict=True):
        assert answer.found and not answer.ambiguous and iou(answer.box, cup_at(place)) > 0.5
    assert (iou(sorted(one.box for one in every.instances), [cup_at(0), cup_at(1)]) > 0.5).all()
    assert not third.found and cat.found and iou(cat.box, (800, 0, 1200, 400)) > 0.5


def test_look_alikes_are_told_apart_and_more_so_once_one_is_denied(grounder):
    grounder.remember("my mug", RED, CUP)
    mine, others = grounder.ground(np.hstack([BLUE, RED]), ["my mug", "the cup that is not my mug"])
    assert iou(mine.box, cup_at(1)) > 0.5 and iou(others.box, cup_at(0)) > 0.5
    paler = (RED * (1, 1.25, 1.25)).clip(0, 255).astype(np.uint8)
    (before,) = grounder.ground(paler, ["my mug"], thorough=True)
    assert grounder.remember("My  Mug", paler, before.box, negative=True) == 1
    assert before.found and not grounder.ground(paler, ["my mug"], thorough=True)[0].found
    assert grounder.ground(RED, ["my mug"], thorough=True)[0].found


def test_twenty_objects_change_no_other_answer(grounder):
    queries = ["the cup", "left saucer", "the cup next to the spoon", "item box", "the item3 label"]
    before = grounder.ground(RED, queries)
    for number in range(20):
        grounder.remember(f"item{number}", RED, CUP)
    assert grounder.ground(RED, queries) == before
    assert grounder.ground(RED, [*queries, "item3"])[:-1] == before


def test_a_store_opens_with_another_model_and_preset(tmp_path):
    with closing(Grounder(small(), objects=tmp_path)) as unable, pytest.raises(InputError):
        unable.remember("gizmo", RED, CUP)
    with closing(Grounder.load(backend="eager", preset="fast", objects=tmp_path)) as first:
        first.remember("gizmo", RED, CUP)
    with closing(Grounder.load("yoro-open-1", "eager", objects=tmp_path)) as second:
        (answer,) = second.ground(np.hstack([BLUE, RED[:, ::-1]]), ["the gizmo"])
    assert answer.found and iou(answer.box, cup_at(1)) > 0.5


@pytest.mark.long
def test_blocks_in_a_bin_have_a_floor(grounder, shared):
    folder = shared / "data/robot"
    annotated = read_boxes(folder / "instances.json")[1]
    frames = [(file, one.boxes) for file, one in annotated.items() if "toy" in file]
    for file, boxes in frames[:30:10]:
        for name, box in boxes:
            grounder.remember(name.replace(" block", "1"), read_image(folder / file), box)
    right = []
    for file, boxes in frames[3::5]:
        known = [
            (n, box)
            for name, box in boxes
            if (n := name.replace(" block", "1")) in grounder.objects.counts()
        ]
        answers = grounder.ground(read_image(folder / file), [name for name, _ in known])
        right += [
            one.found and iou(one.box, box) >= 0.5
            for one, (_, box) in zip(answers, known, strict=True)
        ]
    assert np.mean(right) > 0.6
