"""The thorough look, with the shipped weights on real photographs."""

import threading
from contextlib import closing

import numpy as np
import pytest
import skimage.data

from yoro_ros import Grounder, YoroError
from yoro_ros.engines.runners import Runner
from yoro_ros.geometry.boxes import iou

CUP = (170, 17, 411, 305)
LOOSE_BOX = pytest.mark.xfail(strict=True, reason="a weakness that the model's card lists")


@pytest.fixture(scope="module")
def grounder():
    with closing(Grounder.load()) as grounder:
        yield grounder


def test_it_finds_the_model_shuttle_and_refuses_a_fork_lift(grounder):
    shuttle, absent = grounder.ground(
        skimage.data.astronaut(), ["the space shuttle", "the forklift"], thorough=True
    )
    assert shuttle.found and iou(shuttle.box, (355, 0, 465, 290)) > 0.6
    assert not absent.found


@pytest.mark.parametrize("least", [0.3, pytest.param(0.7, marks=LOOSE_BOX)])
def test_it_finds_the_half_hidden_spoon(grounder, least):
    (spoon,) = grounder.ground(skimage.data.coffee(), ["the spoon"], thorough=True)
    assert spoon.found and iou(spoon.box, (323, 65, 425, 328)) > least


def test_it_counts_three_cups_in_a_wide_frame(grounder):
    row = np.hstack([skimage.data.coffee()[:, 90:490]] * 3)
    cups = [np.add(CUP, [400 * place - 90, 0] * 2) for place in range(3)]
    queries = ["all the cups", "the cup", "second cup from left", "the fourth cup from the left"]
    every, one, second, fourth = grounder.ground(row, queries, thorough=True)
    boxes = sorted(instance.box for instance in every.instances)
    assert len(boxes) == 3 and (iou(boxes, cups) > 0.5).all()
    assert one.ambiguous and not every.ambiguous and not second.ambiguous
    assert second.found and iou(second.box, cups[1]) > 0.5
    assert not fourth.found


@pytest.mark.long
@pytest.mark.parametrize("shape", [(1, 1), (3, 700)])
def test_any_image_can_be_looked_at(grounder, shape):
    (answer,) = grounder.ground(np.zeros((*shape, 3), np.uint8), ["the cup"], thorough=True)
    assert not answer.found and np.isfinite(answer.box).all()


def test_a_stream_gets_a_turn_after_each_pass(grounder, monkeypatch):
    rgb, turns, run = skimage.data.coffee(), [], Runner.run
    grounder.ground(rgb, ["the cup"], thorough=True)

    def noted(*arguments):
        turns.append(threading.current_thread().name[0])
        return run(*arguments)

    monkeypatch.setattr(Runner, "run", noted)
    looker = threading.Thread(
        None, grounder.ground, "looker", (rgb, ["the cup"]), {"thorough": True}
    )
    looker.start()
    while looker.is_alive():
        grounder.ground(rgb, ["the cup"])
    assert turns.count("l") >= 3 and "ll" not in "".join(turns)


def test_a_model_of_format_1_has_none():
    with pytest.raises(YoroError, match="no thorough look"):
        Grounder.load("yoro-open-1", "eager").ground(skimage.data.coffee(), ["cup"], thorough=True)
