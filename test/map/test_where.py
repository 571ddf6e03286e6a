"""Sentences about made-up maps, whose objects have just the names that they are given."""

from types import SimpleNamespace

import numpy as np
import pytest

from yoro_ros.answer import Answer, Detection
from yoro_ros.grounding.things import thing_type
from yoro_ros.language.parser import parse
from yoro_ros.map import where
from yoro_ros.map.listing import listed
from yoro_ros.map.objects import GONE, POINTS, object_type
from yoro_ros.map.records import About
from yoro_ros.reasoning.weights import Weights

TABLE = ("table", (0, 0, 0.375), (1.2, 1.6, 0.75))


def small(name, x, y, bottom=0.0):
    return (name, (x, y, bottom + 0.05), (0.1, 0.1, 0.1))


def made_up(things):
    names, positions, sizes = map(np.array, zip(*things, strict=True))
    objects = np.zeros(len(things), object_type(thing_type(4, 4)))
    objects["position"], objects["low"], objects["high"] = positions, -sizes / 2, sizes / 2
    objects["points"][..., 2] = np.outer(sizes[:, 2], np.linspace(-0.5, 0.5, POINTS))
    objects["points"][names == "table", :, 2] = TABLE[2][2] / 2
    objects["right"] = (1, 0, 0)
    objects["id"], objects["hits"] = np.arange(len(things)).astype("S"), 1
    return objects


def answer_to(query, things, lowest=0.0, gone=(), chances=None):
    """Unless `chances` are given, earlier things fit their names a little better."""
    objects, names = made_up(things), np.array([one[0] for one in things])
    objects["status"][list(gone)] = GONE
    reading, chances = parse(query), np.array(chances or np.linspace(0.9, 0.8, len(things)))
    named = {(r, one): chances * (names == one.name) for r in reading.walk() for one in r.any_of}
    about = About("map", "", "", lowest=lowest)

    def labelled(some):
        rows = some["id"].astype(int)
        return names[rows].tolist(), chances[rows]

    known = where.Known(
        objects,
        SimpleNamespace(named=named, attribute_cues=lambda *_: {}),
        0.4,
        about,
        Weights(),
        labelled,
    )
    return where.answer(query, reading, known)


def ask(query, things, lowest=0.0):
    """The index of the answer, or None."""
    answer = answer_to(query, things, lowest)
    return int(answer.instances[0].id) if answer.found else None


def test_between_prefers_landmarks_that_are_close_by_to_a_pair_across_the_room():
    across = [small("mug", 0.5, 3), small("book", -0.2, 3), small("box", 3, 3)]
    close = [small("mug", 0, 0), small("book", -0.2, 0), small("box", 0.2, 0)]
    assert ask("the mug between the book and the box", across + close) == 3
    assert ask("the mug between the book and the box", [small("mug", -2, 2), *close[1:]]) is None


def test_what_stands_under_a_table_is_on_the_floor_and_not_on_the_table():
    things = [small("cup", 0, 0), small("cup", 0.3, 0, 0.75), TABLE]
    places = ["under the table", "on the floor", "on the table"]
    assert [ask(f"the cup {place}", things) for place in places] == [0, 0, 1]


@pytest.mark.parametrize(
    ("others", "lowest", "is_on_floor"),
    [
        ([small("box", 5, 0), small("box", -4, 0)], 0.0, True),
        ([small("book", 0, 1, 0.75)], -0.75, False),  # Depth has seen a lower surface.
        ([small("book", 0.5, 0)], 0.0, False),  # One table top is no room.
    ],
)
def test_the_floor_is_the_lowest_surface_of_a_room(others, lowest, is_on_floor):
    assert (ask("the cup on the floor", [small("cup", 0, 0), *others], lowest) == 0) == is_on_floor


@pytest.mark.parametrize("query", ["the box next to the ladder", "the nearest box"])
def test_the_right_one_of_very_many_need_not_fit_its_name_best(query):
    far = [small("box", 10 + n, 0) for n in range(450)]
    assert ask(query, [*far, small("box", 1, 0), small("ladder", 1, 0.2)]) == 450


def test_what_stands_on_a_table_is_not_on_the_chair_that_is_pushed_under_it():
    chair = ("chair", (0.5, 0, 0.45), (0.5, 0.5, 0.9))
    things = [small("cup", 0.4, 0, 0.75), small("cup", 0.4, 0, 0.45), chair, TABLE]
    assert [ask(f"the cup on the {name}", things) for name in ("table", "chair")] == [0, 1]
    assert ask("the cup on the chair", [things[0], chair, TABLE]) is None
    assert ask("the cup on the table", things[1:]) is None
    bowl = ("bowl", (0.4, 0, 0.8), (0.2, 0.2, 0.1))
    assert ask("the cup in the bowl", [things[0], bowl, TABLE]) == 0


def test_a_landmark_that_is_often_missed_decides_once_it_holds_one():
    things = [small("cup", 5, 0), small("cup", 0, 0, 1.02), ("counter", (0, 0, 1), (1, 0.4, 0.04))]
    assert ask("the cup on the counter", things) == 1


def test_an_order_is_among_those_that_fit_the_rest_of_the_sentence():
    things = [*(small("cup", x, 0, 0.75) for x in (-0.4, 0, 0.4)), TABLE]
    assert ask("the middle cup on the table", things + [small("cup", x, 0) for x in (5, 6)]) == 1


def test_every_landmark_counts_and_so_does_their_number():
    things = [small("cup", 3, 0), small("cup", 0, 0), small("book", 5, 0), small("book", 0.15, 0)]
    assert ask("the cup closest to the book", things) == 1
    assert ask("the cup next to the two books", things[1::2]) is None


@pytest.mark.parametrize(
    ("query", "chances", "found", "is_said"),
    [
        ("the white mug", [0.9, 0.5], False, True),
        ("the white mug", [0.8, 0.75], True, True),
        ("the white mug", [0.75, 0.8], True, True),
        ("the white mug", [0.5, 0.9], True, False),
        ("the mug", [0.9, 0.5], True, False),  # Any mug is one.
    ],
)
def test_a_better_fit_that_is_gone_is_not_passed_over(query, chances, found, is_said):
    mugs = [small("mug", 0, 0), small("mug", 1, 0)]
    answer = answer_to(query, mugs, gone=[0], chances=chances)
    assert (answer.found, answer.ambiguous) == (found, found and is_said)
    assert [(one.id, one.status) for one in answer.elsewhere] == [("0", "gone")] * is_said
    assert ("mug 0 is gone" in answer.message) == is_said
    assert found or answer.best_guess.id == "1"


def test_rivals_are_told_apart_by_what_is_with_only_one_of_them():
    mugs = [small("mug", 0, y, 0.75) for y in (-0.6, 0.6)] + [
        small("mug", 3, 0),
        small("mug", 5, 0),
    ]
    pens = [small("pen", 0.15, y, 0.75) for y in (-0.6, 0.6)]
    others = [*pens, small("book", -0.2, -0.6, 0.75), small("phone", -0.2, 0.6, 0.75), TABLE]
    assert {one.id: one.hint for one in answer_to("the mug", mugs + others).rivals} == {
        "0": "the one next to the book",
        "1": "the one next to the phone",
        "2": "the third nearest one",
        "3": "the farthest one",
    }
    assert not answer_to("all the mugs", mugs).rivals


def test_contents_are_the_things_there_with_their_labels():
    there = [small("mug", 0, 0, 0.75), small("book", 0.3, 0, 0.75)]
    answer = answer_to("what is on the table?", [*there, small("cat", 0, 0), TABLE])
    assert [(one.id, one.label) for one in answer.instances] == [("0", "mug"), ("1", "book")]
    assert not answer_to("everything on the shelf", [*there, TABLE]).found


def test_on_the_counter_is_refused_once_the_map_has_a_counter_elsewhere():
    things, counter = [small("cup", 0, 0, 0.75), TABLE], ("counter", (3, 0, 0.45), (0.6, 2, 0.9))
    assert ask("the cup on the counter", [*things, counter]) is None
    assert ask("the cup on the counter", [*things, counter, small("cup", 3, 0, 0.9)]) == 3


@pytest.mark.parametrize(("score", "is_doubted"), [(0.5, True), (0.7, False)])
def test_a_plain_noun_is_in_doubt_if_the_map_has_a_much_surer_fit(score, is_doubted):
    objects = np.zeros(2, object_type(thing_type(4, 4)))
    objects["id"], objects["position"][1], objects["high"] = [b"box", b"pad"], 1, 0.1
    seen = Detection((0, 0, 9, 9), score, id="box")
    known = Detection((0, 0, 9, 9), 0.75, id="pad", status="out_of_view")
    found = Answer("the controller", seen.box, score, True, instances=(seen,))
    answer = where.without_substitute(found, parse(found.query), [known], score, objects)
    assert answer.found and answer.ambiguous == is_doubted
    assert answer.elsewhere == (known,) * is_doubted


def test_a_faint_landmark_counts_unless_a_much_surer_one_is_elsewhere():
    things = [small("cup", 0, 0), small("book", 0.2, 0), small("book", 5, 0)]
    assert answer_to("the cup next to the book", things[:2], chances=[0.9, 0.25]).found
    assert not answer_to("the cup next to the book", things, chances=[0.9, 0.25, 0.9]).found


def test_a_chair_is_in_front_of_a_cabinet_whose_lower_part_it_hides():
    cabinet = ("cabinet", (0, 0.5, 1.9), (1, 0.4, 1.2))
    hiding, tall = (
        ("chair", (0, 0, 0.4), (0.6, 0.6, 0.8)),
        ("chair", (0.7, -0.1, 0.7), (0.3, 0.6, 1.4)),
    )
    assert ask("the chair in front of the cabinet", [hiding, tall, cabinet]) == 0


def test_what_stands_on_a_table_is_not_on_the_counter_that_runs_round_it():
    counter = ("counter", (-1.6, 0, 0.45), (2.8, 3, 0.9))
    assert ask("the cup on the counter", [small("cup", -0.4, 0, 0.75), TABLE, counter]) is None


def test_a_thing_that_has_two_labels_is_listed_once():
    objects = made_up([TABLE, TABLE, TABLE, small("cup", 0, 0, 0.75), small("cup", 2, 0)])
    objects["look"] = np.eye(4)[[0, 0, 1, 0, 0]]
    labels, scores = ["desk", "table", "cloth", "cup", "cup"], np.array([0.6, 0.9, 0.8, 0.7, 0.5])
    assert listed(objects, labels, scores, 0.4) == [1, 2, 3, 4]
    objects["name"][0] = "my desk"
    assert 0 in listed(objects, labels, scores, 0.4)
