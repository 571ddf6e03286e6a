"""Keeping what the default model has seen, while the room changes."""

import itertools

import numpy as np
import pytest

from yoro_ros import ObjectMap
from yoro_ros.cli.findings import MapFile
from yoro_ros.errors import InputError

from .room import CAT, CUP, FAR_CAT, grounder, is_at, shot


@pytest.fixture
def objects():
    with ObjectMap(grounder()) as objects:
        stamps = itertools.count(100, 20)
        objects.show = lambda *things, **how: objects.add(*shot(*things, **how), next(stamps))
        objects.ask = lambda text: objects.where([text])[0]
        yield objects


def test_a_thing_is_found_after_it_has_left_the_view(objects):
    objects.show(CUP)
    objects.show(CUP, FAR_CAT, y=-1.75)
    cup, cat, absent = objects.where(["the cup", "the cat", "the bicycle"])
    (cup,), (cat,) = cup.instances, cat.instances
    assert is_at(cup.position, CUP) and (cup.status, cup.last_seen) == ("out_of_view", 100)
    assert is_at(cat.position, FAR_CAT) and (cat.status, cat.last_seen) == ("seen", 120)
    assert cup.size[1:] == pytest.approx((0.24, 0.28), abs=0.07)
    assert not absent.found and not absent.unconfirmed


def test_relations_hold_between_things_that_were_never_in_one_frame(objects):
    near_cat = ("cat", -0.75)
    objects.show(CUP)
    objects.show(near_cat, y=-0.5)
    assert is_at(objects.ask("the cup to the left of the cat").instances[0].position, CUP)
    for part in ("to the right of the cat", "on the cat", "next to the bicycle"):
        answer = objects.ask(f"the cup {part}")
        assert not answer.found and answer.unconfirmed == (part,)


def test_a_colour_is_checked(objects):
    objects.show(CUP)
    answer = objects.ask("the blue cup")
    assert not answer.found and answer.unconfirmed == ("blue",)


def test_each_thing_is_given_once_however_often_it_is_seen(objects):
    other = ("cup", -0.2)
    for y in (0.0, 0.1, 0.0):
        objects.show(CUP, other, y=y)
    left, right = sorted(objects.ask("all the cups").instances, key=lambda one: -one.position[1])
    assert is_at(left.position, CUP) and is_at(right.position, other)
    assert objects.ask("the rightmost cup").instances[0].id == right.id != left.id
    assert not objects.ask("the third cup from the left").found


def test_a_thing_that_was_removed_is_gone(objects):
    objects.show(CUP, CAT)
    objects.show(CAT)
    answer = objects.ask("the cup")
    assert not answer.found and objects.ask("the cat").found
    assert answer.alternatives[0].status == "gone" and is_at(answer.alternatives[0].position, CUP)


def test_a_thing_that_is_hidden_is_not_gone(objects):
    objects.show(CUP, CAT)
    for _ in range(6):
        objects.show(CUP, CAT, screen=True)
    (cup,) = objects.ask("the cup").instances
    assert is_at(cup.position, CUP) and (cup.status, cup.last_seen) == ("hidden", 100)


def test_a_thing_that_was_moved_is_given_at_its_new_place_with_its_id(objects):
    objects.show(CUP)
    (before,) = objects.ask("all the cups").instances
    objects.show(moved := ("cup", -0.2))
    (after,) = objects.ask("all the cups").instances
    assert is_at(after.position, moved) and after.id == before.id


def test_darkness_removes_nothing(objects):
    objects.show(CUP)
    rgb, *geometry = shot(CUP)
    for stamp in range(200, 320, 20):
        assert objects.add(rgb // 40, *geometry, stamp)
    assert is_at(objects.ask("the cup").instances[0].position, CUP)


def test_a_thing_that_depth_cannot_miss_is_gone_once_it_is_missed_again_and_again(objects):
    for _ in range(3):
        objects.show(CUP)
    statuses = []
    for stamp in range(200, 280, 20):  # As if it had been flat: the depth is the same without it.
        objects.add(shot()[0], *shot(CUP)[1:], stamp)
        statuses += {one.status for one in objects.inventory(["cup"], threshold=0.05)}
    assert statuses == ["missing"] * 3 + ["gone"]
    listed = MapFile(objects).inventory(["cup"], threshold=0.05)
    assert (listed["outcome"], listed["instances"]) == ("not_there", []) and listed["gone"]


def test_a_thing_that_is_nudged_is_given_at_its_new_place_at_once(objects):
    for _ in range(5):
        objects.show(CUP)
    objects.show(("cup", 0.2))
    (cup,) = objects.ask("all the cups").instances
    assert cup.position[1] == pytest.approx(0.2, abs=0.03)


def test_a_thing_of_another_colour_in_the_same_place_is_another_thing(objects):
    for _ in range(5):
        objects.show(CUP)
    (red,) = objects.ask("the cup").instances
    rgb, *geometry = shot(CUP)
    objects.add(rgb[..., ::-1].copy(), *geometry, 500)
    (blue,) = objects.ask("the blue cup").instances
    assert blue.id != red.id and blue.status == "seen"


def test_an_inventory_needs_no_query(objects):
    objects.show(CUP, CAT)
    listed = {one.label: one for one in objects.inventory(["cup"])}
    assert is_at(listed["cat"].position, CAT)
    assert is_at((listed.get("cup") or listed.get("coffee cup") or listed["mug"]).position, CUP)
    (cat,) = [one for one in grounder().inventory(shot(CUP, CAT)[0]) if one.label == "cat"]
    assert cat.box == pytest.approx((343, 150, 559, 330), abs=20)


def test_a_remembered_name_is_found_in_what_was_mapped_before(objects):
    objects.show(CUP, CAT)
    grounder().remember("Chelsea", shot(CAT)[0], (343, 150, 559, 330))
    try:
        assert is_at(objects.ask("Chelsea").instances[0].position, CAT)
        assert "chelsea" in [one.label for one in objects.inventory()]
    finally:
        grounder().forget("Chelsea")


def test_it_looks_only_at_frames_that_add_something(objects):
    looked = [objects.add(*shot(CUP), number / 30) for number in range(90)]
    assert looked == [True] + [False] * 89
    assert objects.add(*shot(CUP, y=0.25), 3.0)


@pytest.mark.parametrize(
    ("argument", "change", "cause"),
    [
        (1, lambda depth: depth * 1000, "not in metres"),
        (1, lambda depth: None, "a map needs depth"),
        (2, lambda matrix: matrix.T, "the intrinsics are"),
        (3, lambda pose: pose * 2, "rigid"),
        (3, lambda pose: pose * np.nan, "rigid"),
    ],
)
def test_bad_input_is_refused_by_its_cause(objects, argument, change, cause):
    arguments = list(shot(CUP))
    arguments[argument] = change(arguments[argument])
    with pytest.raises(InputError, match=cause):
        objects.add(*arguments)
    assert objects.about.views == 0
