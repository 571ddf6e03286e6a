from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from yoro_ros.geometry.detections import Detections
from yoro_ros.language.parser import Vocabulary, parse
from yoro_ros.reasoning.answering import answer
from yoro_ros.reasoning.sightings import Sightings, phrases_sought

LEFT, MIDDLE, RIGHT = (10, 50, 60, 120), (100, 40, 180, 160), (220, 60, 260, 100)
THREE = {MIDDLE: 0.95, RIGHT: 0.93, LEFT: 0.9}
NOTHING = {(0, 0, 5, 5): 0.01}


class Inspector:
    """Each box is of one colour, and looks most like one word."""

    def __init__(self, looks):
        self._looks = looks

    def attribute_cues(self, name, attribute, boxes, second):
        return {"share": self._lead(attribute, boxes)}

    def compound_cues(self, halves, boxes):
        lead = self._lead([" ".join(halves)], boxes) + 2
        return {"whole": lead, "last": lead}

    def _lead(self, words, boxes):
        return np.array([0.0 if self._looks.get(tuple(box)) in words else -6 for box in boxes])


def ask(query, distance=None, looks=None, **seen):
    """The encoder makes no more of a sentence than of its noun, unless it is given."""
    reading = parse(query, Vocabulary(frozenset(["gear"])))

    def instances(phrase):
        name, text = (one.replace(" ", "_") for one in (phrase.name, phrase.text))
        found = seen.get(text) or seen.get(name, NOTHING)
        return Detections(np.array([*found], float), np.array([*found.values()]))

    found = {phrase: instances(phrase) for phrase in phrases_sought(reading)}
    inspector = Inspector(looks) if looks else None
    return answer(query, reading, Sightings(found, (300, 200), 0.4, distance, inspector))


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
        ("the eleventh cup from the left", [], False),
        ("the five cups", [], False),
        ("the three cups", [MIDDLE, RIGHT, LEFT], False),
        ("the two cups", [MIDDLE, RIGHT], True),
        ("the two leftmost cups", [MIDDLE, LEFT], False),
        ("the right cup, not the left one", [RIGHT], False),
        ("the second of the cups", [MIDDLE], False),
        ("the leftmost of the cups", [LEFT], False),
        ("of the three cups, the one in the middle", [MIDDLE], False),
        ("the cup that is neither on the left nor on the right", [MIDDLE], False),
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


def test_a_colour_must_be_the_things_own():
    seen = {"cup": {LEFT: 0.9, RIGHT: 0.8}, "looks": {LEFT: "white", RIGHT: "red"}}
    assert boxes("the red cup", **seen) == boxes("the cup that is not white", **seen) == [RIGHT]
    assert boxes("all the cups that are not blue", **seen) == [LEFT, RIGHT]
    blue = ask("the blue cup", **seen)
    assert (blue.found, blue.box, blue.unconfirmed) == (False, LEFT, ("blue",))
    assert ask("the red cup", **seen).instances[0].label == "red cup"


def test_a_compound_means_its_last_noun():
    seen = {"cat_bowl": {MIDDLE: 0.9, RIGHT: 0.6}}
    assert boxes("the cat bowl", looks={MIDDLE: "cat", RIGHT: "cat bowl"}, **seen) == [RIGHT]
    assert ask("the cat bowl", looks={MIDDLE: "cat"}, **seen).unconfirmed == ("bowl",)


TRAY, LAMP = (205, 95, 280, 115), (15, 0, 55, 35)


@pytest.mark.parametrize("noun", ["cup", "gear"])
@pytest.mark.parametrize(
    ("said", "meant"),
    [
        ("on the tray", RIGHT),
        ("under the lamp", LEFT),
        ("nearest to the lamp", LEFT),
        ("farthest from the lamp", RIGHT),
        ("between the lamp and the tray", MIDDLE),
        ("to the right of the tray", None),
        ("above the lamp", None),
        ("in the sink", None),
        ("on the tray next to the dog", None),
    ],
)
def test_a_landmark_must_be_there_and_the_relation_hold(noun, said, meant):
    result = ask(f"the {noun} {said}", **{noun: THREE}, tray={TRAY: 0.8}, lamp={LAMP: 0.8})
    assert (result.box if result.found else None) == meant
    assert result.box in THREE and bool(result.unconfirmed) == (meant is None)
    assert all(said.endswith(part) for part in result.unconfirmed)


def test_what_is_hard_to_see_or_unread_is_reported_but_refuses_nothing():
    for said in ("on the wall", "in the corner"):
        result = ask(f"the clock {said}", clock={LEFT: 0.9})
        assert (result.found, result.unconfirmed) == (True, (said,))


def test_nothing_is_unconfirmed_of_a_thing_that_is_not_there():
    assert ask("the cup in the sink").unconfirmed == ()


def test_a_count_or_an_order_that_is_not_met_is_unconfirmed():
    assert ask("the five cups", cup=THREE).unconfirmed == ("five",)
    assert ask("the fifth of the cups", cup=THREE).unconfirmed == ("fifth",)


def test_depth_decides_what_is_behind():
    beside = (185, 60, 215, 150)
    seen = {"gear": {MIDDLE: 0.9}, "box": {beside: 0.8}}
    assert boxes("the gear behind the box", distance={MIDDLE: 2, beside: 1}.get, **seen) == [MIDDLE]
    assert boxes("the gear behind the box", distance={MIDDLE: 1, beside: 2}.get, **seen) == []


def test_what_lies_on_a_table_is_not_on_the_sofa_behind_it():
    on_table, on_sofa, tray = (165, 125, 185, 135), (220, 90, 240, 100), (155, 120, 195, 142)
    seen = {"sofa": {(150, 60, 295, 150): 0.9}, "table": {(100, 110, 220, 190): 0.8}}
    assert boxes("the remote on the sofa", remote={on_table: 0.9}, **seen) == []
    assert boxes("the remote on the table", remote={on_table: 0.9}, **seen) == [on_table]
    both = {on_table: 0.9, on_sofa: 0.6}
    assert boxes("the remote on the sofa", remote=both, **seen) == [on_sofa]
    assert boxes("the remote on the tray", remote=both, tray={tray: 0.8}, **seen) == [on_table]


def test_a_hat_is_worn_on_the_head():
    seen = {
        "man": {MIDDLE: 0.9, LEFT: 0.8},
        "hat": {(120, 140, 150, 160): 0.9, (25, 45, 45, 60): 0.7},
    }
    assert boxes("the man wearing a hat", **seen) == [LEFT]
    assert boxes("the man without a hat", **seen) == [MIDDLE]
    assert boxes("the man holding an umbrella", **seen) == []


@pytest.mark.parametrize(("hat", "is_worn"), [((20, 0, 80, 70), True), ((20, 25, 80, 65), False)])
def test_in_a_portrait_a_hat_reaches_the_top_and_a_collar_does_not(hat, is_worn):
    seen = {"man": {(0, 0, 100, 100): 0.9}, "hat": {hat: 0.6}}
    assert bool(boxes("the man wearing a hat", **seen)) == is_worn


def test_an_exclusion_needs_no_noun():
    assert boxes("anything but the cup", item={**THREE, LAMP: 0.5}, cup=THREE) == [LAMP]
    assert boxes("anything but the cup", item=THREE, cup=THREE) == []


def test_a_part_lies_in_the_whole_that_is_meant():
    on_left, on_middle, on_door = (45, 70, 65, 100), (160, 70, 180, 110), (280, 0, 300, 30)
    seen = {"mug": THREE, "handle": {on_door: 0.99, on_middle: 0.9, on_left: 0.7, LEFT: 0.6}}
    assert boxes("the handle of the left mug", **seen) == [on_left]
    assert boxes("the handles of the mugs", **seen) == [on_middle, on_left]
    assert boxes("the handle of the pan", **seen) == []


def test_a_list_gives_each_object_once():
    seen = {"cup": {LEFT: 0.7}, "mug": {LEFT: 0.9, RIGHT: 0.6}}
    found = ask("fork . cup . mug .", **seen).instances
    assert [(one.box, one.label) for one in found] == [(LEFT, "mug"), (RIGHT, "mug")]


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


def test_a_garment_that_is_seen_speaks_for_its_wearer():
    shirt, rivals = {(110, 60, 170, 110): 0.9}, {LEFT: 0.5, MIDDLE: 0.5}
    answer = ask("blue shirt", blue_shirt=rivals, shirt=shirt)
    assert answer.found and answer.box == MIDDLE
