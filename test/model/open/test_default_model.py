"""The shipped weights, on real photographs that they were not trained on."""

import numpy as np
import pytest
import skimage.data

from yoro_ros import Grounder
from yoro_ros.scene.boxes import iou

CUP = (170, 17, 411, 305)
PHOTOGRAPHS = {
    "coffee": skimage.data.coffee,
    "astronaut": skimage.data.astronaut,
    "motorcycle": lambda: skimage.data.stereo_motorcycle()[0],
}


@pytest.fixture(scope="module")
def grounder():
    return Grounder.load(backend="eager")


@pytest.mark.parametrize(
    ("photograph", "query", "box"),
    [
        ("coffee", "the cup", CUP),
        ("coffee", "the spoon", (323, 65, 425, 328)),
        ("coffee", "the saucer", (75, 70, 480, 390)),
        ("astronaut", "her face", (175, 65, 275, 180)),
        ("astronaut", "the helmet", (278, 343, 505, 512)),
        ("motorcycle", "the red motorcycle", (115, 75, 688, 450)),
    ],
)
def test_it_finds_nouns_and_parts(grounder, photograph, query, box):
    (answer,) = grounder.ground(PHOTOGRAPHS[photograph](), [query])
    assert answer.found
    assert iou(answer.box, box) > 0.5


def test_wording_around_the_noun_changes_nothing(grounder):
    queries = ["the cup", "The cup.", "cup", "please pick up the cup"]
    first, *others = grounder.ground(skimage.data.coffee(), queries)
    for other in others:
        assert (*other.box, other.score) == pytest.approx((*first.box, first.score), abs=0.01)


def test_it_tells_like_objects_apart_by_place(grounder):
    cup = skimage.data.coffee()[:, 90:490]
    queries = ["the left cup", "the cup in the middle", "cup on the right", "second cup from left"]
    answers = grounder.ground(np.hstack([cup] * 3), queries)
    for answer, place in zip(answers, [0, 1, 2, 1], strict=True):
        assert iou(answer.box, np.add(CUP, [400 * place - 90, 0] * 2)) > 0.5, answer


@pytest.mark.parametrize("photograph", PHOTOGRAPHS)
def test_it_refuses_what_is_not_there(grounder, photograph):
    queries = ["the forklift", "forklift on the left", "the giraffe", "a yellow banana"]
    assert [one for one in grounder.ground(PHOTOGRAPHS[photograph](), queries) if one.found] == []


@pytest.mark.parametrize("query", ["???", "the", "left", "杯子", "cup " * 250])
def test_odd_queries_are_still_answered(grounder, query):
    (answer,) = grounder.ground(skimage.data.coffee(), [query])
    assert 0 <= answer.score <= 1
    assert np.isfinite(answer.box).all()
