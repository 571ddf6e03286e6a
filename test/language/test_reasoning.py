from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from yoro_ros.language.parser import parse
from yoro_ros.language.reasoning import Sightings, answer
from yoro_ros.scene.answer import Detection

LEFT, MIDDLE, RIGHT = (10, 50, 60, 120), (100, 40, 180, 160), (220, 60, 260, 100)
THREE = {MIDDLE: 0.95, RIGHT: 0.93, LEFT: 0.9}
NOTHING = {(0, 0, 5, 5): 0.01}


def ask(query, distance=None, **seen):
    reading = parse(query)
    instances = {
        phrase: [
            Detection(*one) for one in seen.get(phrase.text.replace(" ", "_"), NOTHING).items()
        ]
        for phrase in reading.phrases
    }
    for asked in (reading, reading.within):
        if asked and asked.hint and asked.hint.text.replace(" ", "_") not in seen:
            instances[asked.hint] = instances[asked.any_of[0]]  # It has no opinion.
    return answer(query, reading, Sightings(instances, (300, 200), 0.4, distance))


def boxes(query, **seen):
    return [one.box for one in ask(query, **seen).instances]


@pytest.mark.parametrize(
    ("query", "meant", "ambiguous"),
    [
        ("all the cups", [MIDDLE, RIGHT, LEFT], False),
        ("the cup", [MIDDLE, RIGHT, LEFT], True),
        ("the left cup", [LEFT], False),
        ("the second cup from the left", [MIDDLE], False),
        ("the third cup from the right", [LEFT], False),
        ("the fourth cup from the left", [], False),
        ("the smallest cup", [RIGHT], False),
        ("the nearest cup", [MIDDLE], False),
        ("the cup that is not on the left", [RIGHT, MIDDLE], True),
        ("all the cups except the largest", [RIGHT, LEFT], False),
    ],
)
def test_among_three_cups(query, meant, ambiguous):
    result = ask(query, cup=THREE)
    assert [one.box for one in result.instances] == meant
    assert (result.found, result.ambiguous) == (bool(meant), ambiguous)


@pytest.mark.parametrize(
    ("box", "side", "other"), [(LEFT, "left", "right"), (RIGHT, "right", "left")]
)
def test_a_lone_cup(box, side, other):
    cup = {box: 0.9}
    assert boxes("the left cup", cup=cup) == boxes("the right cup", cup=cup) == [box]
    assert boxes("the second cup from the left", cup=cup) == []
    assert boxes(f"the cup that is not on the {other}", cup=cup) == [box]
    assert boxes(f"the cup that is not on the {side}", cup=cup) == []


def test_measured_depth_overrules_looks_and_a_hole_is_placed_by_them():
    metres = {LEFT: 2.0, MIDDLE: 3.0, RIGHT: 0.5}
    assert boxes("the nearest cup", distance=metres.get, cup=THREE) == [RIGHT]
    assert boxes("the farthest cup", distance=metres.get, cup=THREE) == [MIDDLE]
    assert boxes("the nearest cup", distance={LEFT: 2, RIGHT: 3}.get, cup=THREE) == [MIDDLE]


def test_what_fits_the_negated_description_is_left_out():
    seen = {"cup": {LEFT: 0.9, RIGHT: 0.8}, "red_cup": {LEFT: 0.9, RIGHT: 0.5}}
    assert boxes("the cup that is not red", **seen) == [RIGHT]
    assert boxes("the cup that is not blue", **seen) == [LEFT, RIGHT]
    assert boxes("the cup that is not red", cup={LEFT: 0.9}, red_cup={LEFT: 0.9}) == []


def test_a_part_lies_in_the_whole_that_is_meant():
    on_left, on_middle, on_door = (45, 70, 65, 100), (160, 70, 180, 110), (280, 0, 300, 30)
    seen = {"mug": THREE, "handle": {on_door: 0.99, on_middle: 0.9, on_left: 0.7, LEFT: 0.6}}
    assert boxes("the handle of the left mug", **seen) == [on_left]
    assert boxes("the handles of the mugs", **seen) == [on_middle, on_left]
    assert boxes("the handle of the pan", **seen) == []


def test_a_list_gives_each_object_once():
    seen = {"cup": {LEFT: 0.7}, "mug": {LEFT: 0.9, RIGHT: 0.6}}
    assert boxes("fork . cup . mug .", **seen) == [LEFT, RIGHT]


def test_the_model_has_a_say_in_which_one_is_the_left_one():
    cups = {MIDDLE: 0.95, LEFT: 0.6}
    assert boxes("the left cup", cup=cups, left_cup={LEFT: 0.8}) == [LEFT]
    assert boxes("the left cup", cup=cups, left_cup={MIDDLE: 0.9, LEFT: 0.1}) == [MIDDLE]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.floats(0.05, 1), min_size=1, max_size=6), st.integers(2, 4))
def test_an_ordinal_scores_the_share_of_possible_scenes_in_which_it_holds(scores, rank):
    cups = {(40 * n, 0, 40 * n + 30, 30): score for n, score in enumerate(scores)}
    chances = np.zeros(len(scores))
    for real in map(np.array, product([False, True], repeat=len(scores))):
        if real.sum() >= rank:
            chance = np.where(real, scores, 1 - np.array(scores)).prod()
            chances[np.flatnonzero(real)[rank - 1]] += chance
    word = ["second", "third", "fourth"][rank - 2]
    assert ask(f"the {word} cup from the left", cup=cups).score == pytest.approx(chances.max())
