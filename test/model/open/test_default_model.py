"""The shipped weights, on real photographs that they were not trained on."""

import numpy as np
import pytest
import skimage.data

from yoro_ros import Grounder
from yoro_ros.geometry.boxes import iou

CUP = (170, 17, 411, 305)
PHOTOGRAPHS = {
    "coffee": skimage.data.coffee,
    "astronaut": skimage.data.astronaut,
    "motorcycle": lambda: skimage.data.stereo_motorcycle()[0],
}
RELEASED = {
    "all the cups": (171.332, 23.031, 418.915, 246.872, 0.898),
    "the saucer that is not on the left": (173.432, 27.654, 405.836, 221.911, 0.449),
    "???": (159.545, 16.999, 420.579, 253.912, 0.606),
}
KNOWN_MISS = pytest.mark.xfail(strict=True, reason="a weakness that the model's card lists")


@pytest.fixture(scope="module")
def grounder():
    return Grounder.load(backend="eager")


@pytest.mark.parametrize(
    ("photograph", "query", "box"),
    [
        ("coffee", "the cup", CUP),
        pytest.param("coffee", "the spoon", (323, 65, 425, 328), marks=KNOWN_MISS),
        ("coffee", "the saucer", (75, 70, 480, 390)),
        ("astronaut", "her face", (175, 65, 275, 180)),
        ("astronaut", "the helmet", (278, 343, 505, 512)),
        ("motorcycle", "the red motorcycle", (115, 75, 688, 450)),
    ],
)
def test_it_finds_nouns_and_parts(grounder, photograph, query, box):
    (answer,) = grounder.ground(PHOTOGRAPHS[photograph](), [query])
    assert answer.found
    assert iou(answer.box, box) > 0.65


def test_wording_around_the_noun_changes_nothing(grounder):
    queries = ["the cup", "The cup.", "cup", "please pick up the cup"]
    first, *others = grounder.ground(skimage.data.coffee(), queries)
    for other in others:
        assert (*other.box, other.score) == pytest.approx((*first.box, first.score), abs=0.01)


@pytest.mark.parametrize("margin", [250, 0])
def test_it_tells_like_objects_apart_by_place(grounder, margin):
    """Three cups in a row. With the margins the image is 4:3, and without them 3:1."""
    places = {"the left cup": 0, "the cup in the middle": 1, "cup on the right": 2}
    places |= {"second cup from left": 1} if margin else {}
    row = np.hstack([skimage.data.coffee()[:, 90:490]] * 3)
    row = np.pad(row, ((margin, margin), (0, 0), (0, 0)), "edge")
    for answer in grounder.ground(row, list(places)):
        cup = np.add(CUP, [400 * places[answer.query] - 90, margin] * 2)
        assert answer.found and iou(answer.box, cup) > 0.5, answer.query


@pytest.mark.parametrize("photograph", PHOTOGRAPHS)
def test_it_refuses_what_is_not_there(grounder, photograph):
    queries = ["the forklift", "forklift on the left", "the giraffe", "a yellow banana"]
    assert [one for one in grounder.ground(PHOTOGRAPHS[photograph](), queries) if one.found] == []


@pytest.mark.parametrize("query", ["???", "the", "left", "杯子", "cup " * 250])
def test_odd_queries_are_still_answered(grounder, query):
    (answer,) = grounder.ground(skimage.data.coffee(), [query])
    assert 0 <= answer.score <= 1
    assert np.isfinite(answer.box).all()


def test_a_folder_of_format_1_answers_as_release_0_1_did():
    grounder = Grounder.load("yoro-open-1", "eager")
    answers = grounder.ground(skimage.data.coffee(), list(RELEASED))
    for answer, expected in zip(answers, RELEASED.values(), strict=True):
        assert (*answer.box, answer.score) == pytest.approx(expected, abs=0.02)
