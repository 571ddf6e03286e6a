"""A close-up, with the shipped weights: a small cup on a shelf of other things."""

from contextlib import closing

import cv2
import numpy as np
import pytest
from skimage import data

from yoro_ros import Grounder
from yoro_ros.errors import InputError
from yoro_ros.geometry.boxes import iou

SMALL = np.add(np.divide((170, 17, 411, 305), 10), (640, 20) * 2)
NEARBY = tuple(SMALL + 5)


@pytest.fixture(scope="module")
def grounder():
    with closing(Grounder.load(preset="balanced")) as grounder:
        yield grounder


@pytest.fixture(scope="module")
def garage():
    rgb = data.stereo_motorcycle()[0].copy()
    rgb[20:60, 640:700] = cv2.resize(data.coffee(), (60, 40), interpolation=cv2.INTER_AREA)
    return rgb


def test_a_focus_finds_a_small_cup_and_invents_nothing(grounder, garage):
    queries = ["the cup", "the giraffe", "the motorcycle"]
    plain = grounder.ground(garage, queries)
    cup, giraffe, motorcycle = grounder.ground(garage, queries, focus=NEARBY)
    assert not (plain[0].found and iou(plain[0].box, SMALL) > 0.5)
    assert cup.found and iou(cup.box, SMALL) > 0.5
    assert not giraffe.found and motorcycle.box == plain[2].box


def test_a_focus_off_the_image_is_harmless_and_one_that_is_no_box_is_refused(grounder, garage):
    assert grounder.ground(garage, ["the motorcycle"], focus=(900, 900, 950, 950))[0].found
    with pytest.raises(InputError, match="four numbers"):
        grounder.ground(garage, ["the cup"], focus=(1, 2, np.nan, 4))
