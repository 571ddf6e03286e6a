"""What the map calls things: by two models, by the questions that found them, and in poor views."""

import cv2
import numpy as np
import pytest
from skimage import data

from yoro_ros import ObjectMap
from yoro_ros.answer import Detection
from yoro_ros.geometry.camera_model import CameraModel
from yoro_ros.geometry.depth import DepthView
from yoro_ros.geometry.transform import Transform
from yoro_ros.grounding.naming import crop_vocabulary, vocabulary
from yoro_ros.map.crops import Crops
from yoro_ros.map.keyframes import Keyframes
from yoro_ros.map.objects import object_type
from yoro_ros.map.view import View

from .room import AHEAD, CAT, CUP, INTRINSICS, SIZE, grounder, is_at, shot

CUP_BOX = (97, 165, 227, 315)


def view_of(picture, stamp):
    depth = DepthView(picture[1], 1.0, CameraModel(INTRINSICS, np.zeros(4)), SIZE)
    return View(depth, Transform(picture[3][:3, :3], picture[3][:3, 3]), stamp)


def test_a_name_is_not_outdone_by_a_broader_one():
    poster = data.astronaut()
    lens = [[500, 0, 256], [0, 500, 256], [0, 0, 1]]
    with ObjectMap(grounder(), second_opinion=False) as objects:
        objects.add(poster, np.full(poster.shape[:2], 2.0), lens, shot()[3])
        woman, elephant = objects.where(["the woman", "the elephant"])
        dressed = objects.where(
            [f"the woman in the {one}" for one in ("orange suit", "green suit", "orange skirt")]
        )
        assert not objects.where(["the flag next to the orange shirt"])[0].found
    assert woman.found and not elephant.found
    assert [one.found for one in dressed] == [True, False, False]
    assert woman.box == pytest.approx((20, 15, 370, 510), abs=30)


@pytest.mark.long
def test_the_second_model_names_what_the_detector_mistakes(tmp_path, monkeypatch):
    monkeypatch.delitem(vars(grounder().second_opinion), "is_available")
    with ObjectMap(grounder(), tmp_path / "map.db") as objects:
        for stamp in (1, 20):
            objects.add(*shot(CUP, CAT), stamp)
    with ObjectMap(grounder(), tmp_path / "map.db") as objects:
        espresso, cat, tape = objects.where(["the espresso", "the tabby", "the tape roll"])
    assert is_at(espresso.instances[0].position, CUP) and is_at(cat.instances[0].position, CAT)
    assert not tape.found


def test_a_crop_waits_for_a_second_sighting_and_is_the_better_view_upright():
    rgb, crops = shot(CUP)[0], Crops()
    cup = np.zeros(1, object_type(grounder().namer.thing_type))
    cup["id"], cup["box"], view = "cup", CUP_BOX, view_of(shot(CUP), 1.0)
    crops.offer(cup, rgb, view, 90)
    assert crops.take() is None
    cup["last_view"], cup["box"] = 1, (120, 200, 180, 260)
    crops.offer(cup, rgb, view, 0)
    taken = crops.take()
    assert taken.content.shape[1] > taken.content.shape[0] > 150 and crops.take() is None
    middle = np.rot90(taken.content)[40:-40, 40:-40].mean((0, 1))
    assert middle == pytest.approx(rgb[180:300, 115:210].mean((0, 1)), abs=12)

    crops.encoded.append(taken._replace(content=np.eye(768)[5]))
    cup = crops.change(cup).written
    crops.offer(cup, rgb, view, 0)
    assert cup["crop"][0].argmax() == 5 and crops.take() is None  # That view is no better.


def test_what_a_question_has_found_is_in_the_map_under_that_name(tmp_path):
    picture, find = shot(CUP, CAT), Detection(CUP_BOX, 0.8, "flux capacitor")
    with ObjectMap(grounder(), tmp_path / "map.db", second_opinion=False) as objects:
        objects.add(*picture, 1.0)
        assert not objects.where(["the flux capacitor"])[0].found
        view, features = view_of(picture, 2.0), grounder().namer.features(picture[0])
        assert objects.is_news(view, find)
        objects.merge(picture[0], features, view, Keyframes(), finds=[find])
        assert not objects.is_news(view, find)
        for stamp in range(20, 120, 20):
            objects.add(*picture, stamp)
    with ObjectMap(grounder(), tmp_path / "map.db", second_opinion=False) as objects:
        (found,) = objects.where(["the flux capacitor"])[0].instances
        assert is_at(found.position, CUP)
        objects.add(*shot(CAT), 200.0)
        assert not objects.where(["the flux capacitor"])[0].found


def test_a_thing_that_has_no_depth_is_placed_by_what_it_stands_on():
    rgb, metres, *geometry = shot(CUP)
    metres[315:] = AHEAD + 0.02  # The front of a cupboard.
    metres[165:315, 97:227] = 0
    with ObjectMap(grounder(), second_opinion=False) as objects:
        objects.add(rgb, metres, *geometry)
        assert is_at(objects.where(["the cup"])[0].instances[0].position, CUP)


def test_a_sharp_frame_is_waited_for_and_a_blurred_one_removes_nothing():
    def blurred(y):
        rgb, *geometry = shot(CUP, CAT, y=y)
        return cv2.blur(rgb, (25, 1)), *geometry

    with ObjectMap(grounder(), second_opinion=False) as objects:
        objects.add(*shot(CUP, CAT), 1.0)
        before = {one.id for one in objects.inventory()}
        assert not objects.add(*blurred(-0.21), 1.1)
        assert objects.add(*blurred(-0.36), 1.2)  # It cannot wait for ever.
        for stamp in range(20, 120, 20):
            objects.add(*blurred(0.0), stamp)
        assert before <= {one.id for one in objects.inventory() if one.status != "gone"}


@pytest.mark.long
def test_the_shipped_embeddings_are_those_of_the_vocabulary():
    assert len(crop_vocabulary()) == len(vocabulary())
    fresh = grounder().second_opinion.embed_names(vocabulary()[::57])
    assert (fresh * crop_vocabulary()[::57]).sum(1) == pytest.approx(1, abs=0.01)
