"""Default settings on real photographs: each part of a sentence counts, at any size or turn."""

import time
from contextlib import closing

import cv2
import numpy as np
import pytest
from skimage import data

from yoro_ros import Grounder
from yoro_ros.geometry.boxes import iou
from yoro_ros.grounding.look import has_time
from yoro_ros.image.colours import colour_shares
from yoro_ros.image.images import read_image

CUP = np.array((170, 17, 411, 305))
THREE_CUPS = np.hstack([data.coffee()[:, 90:490]] * 3)


@pytest.fixture(scope="module")
def grounder():
    with closing(Grounder.load()) as grounder:
        yield grounder


@pytest.mark.parametrize(
    ("photograph", "true", "false"),
    [
        (
            data.coffee,
            ["the red cup", "The cup is on a saucer.", "coffee cup"],
            {"a blue cup": "blue", "the cup next to the laptop": "next to the laptop"},
        ),
        (
            data.astronaut,
            ["the woman", "a person without an umbrella"],
            {
                "the woman holding a guitar": "holding a guitar",
                "a person wearing a hard hat": "wearing a hard hat",
            },
        ),
    ],
)
def test_one_false_part_is_refused_and_named(grounder, photograph, true, false):
    answers = {one.query: one for one in grounder.ground(photograph(), [*true, *false])}
    assert [query for query, one in answers.items() if one.found] == true
    for query, words in false.items():
        assert answers[query].unconfirmed == (words,)
        assert iou(answers[query].box, answers[true[0]].box) > 0.5


@pytest.mark.parametrize("step", [1, -1])
def test_a_shade_tells_two_blue_cups_apart(grounder, step):
    def painted(rgb):
        cup, inside = THREE_CUPS[:, :400].copy(), np.zeros((400, 400), np.uint8)
        inside = cv2.ellipse(inside, (200, 160), (125, 150), 0, 0, 360, 1, -1) > 0
        cup[inside] = (0.6 + 0.4 * cup[inside].max(1, keepdims=True) / 255) * rgb
        return cup

    row = np.hstack([painted((160, 215, 255)), painted((10, 30, 125))][::step])
    queries = ["the light blue cup", "the light blue cup, not the dark blue one", "dark blue cup"]
    answers = grounder.ground(row, queries)
    assert all(one.found for one in answers)
    assert [(one.box[0] < 400) == (step == 1) for one in answers] == [True, True, False]


def test_a_compound_means_its_last_noun(grounder):
    others = ["the cat bowl", "cat food", "a cat bed", "cat carrier"]
    answers = grounder.ground(data.chelsea(), ["the cat", *others])
    assert [one.query for one in answers if one.found] == ["the cat"]


def test_the_remote_on_the_coffee_table_is_not_on_the_sofa_behind_it(grounder, shared):
    room = read_image(shared / "data/rooms/images/0601.jpg")
    queries = ["the remote on the coffee table", "the remote on the sofa"]
    on_table, on_sofa = grounder.ground(room, queries, threshold=0.2)
    assert on_table.found and iou(on_table.box, (339, 299, 400, 330)) > 0.5
    assert (on_sofa.found, on_sofa.unconfirmed) == (False, ("on the sofa",))


def test_contrasts_orders_counts_and_exclusions_on_three_cups(grounder):
    places = {
        "the right cup, not the left one": 2,
        "the second of the cups": 1,
        "the leftmost of the cups": 0,
    }
    others = ["the eleventh cup from the left", "the five cups", "anything but the cup"]
    *placed, eleventh, five, other = grounder.ground(THREE_CUPS, [*places, *others])
    cups = [CUP + (400 * place - 90, 0) * 2 for place in range(3)]
    for answer, place in zip(placed, places.values(), strict=True):
        assert answer.found and iou(answer.box, cups[place]) > 0.5
    assert not eleventh.found and not five.found
    assert all(iou(one.box, cups).max() < 0.5 for one in other.instances)


def test_a_plain_large_thing_takes_one_cheap_pass(grounder):
    steps = []
    assert grounder.ground(data.coffee(), ["the cup"], lap=steps.append)[0].found
    assert steps.count("stem") == 1


@pytest.mark.parametrize(("cheap", "expected"), [(10, True), (500, False)])
def test_one_slow_full_pass_does_not_rule_out_the_next(cheap, expected):
    assert has_time({"balanced": cheap, "full": 2000}, time.monotonic() + 1000) == expected


@pytest.mark.parametrize(("size", "scale"), [((2560, 1440), 0.4), ((3600, 400), 1)])
def test_a_large_or_long_image_gets_a_box_that_fits(grounder, size, scale):
    frame = np.full((size[1], size[0], 3), 120, np.uint8)
    piece = cv2.resize(data.coffee(), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    frame[: len(piece), 1800 : 1800 + piece.shape[1]] = piece
    (answer,) = grounder.ground(frame, ["the cup"])
    assert answer.found and iou(answer.box, CUP * scale + (1800, 0) * 2) > 0.6


def test_left_is_the_upright_scenes_and_the_box_is_in_the_images_own_pixels(grounder):
    (answer,) = grounder.ground(THREE_CUPS[::-1, 799::-1], ["the left cup"], rotation=180)
    assert answer.found and iou(answer.box, (479, 95, 720, 383)) > 0.5


def test_a_box_that_the_images_edge_has_flattened_still_has_a_colour():
    assert colour_shares(data.coffee(), np.ones((1, 4))).sum() == pytest.approx(1)
