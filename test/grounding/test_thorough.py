"""The thorough look, with the shipped weights on real photographs."""

from contextlib import closing

import numpy as np
import pytest
import skimage.data

from yoro_ros import Grounder, YoroError
from yoro_ros.engines.runners import Runner
from yoro_ros.geometry.boxes import iou
from yoro_ros.geometry.detections import Detections
from yoro_ros.grounding.passes import finish
from yoro_ros.grounding.second_opinion import SecondOpinion
from yoro_ros.grounding.thorough import SecondLook
from yoro_ros.language.lexicon import COLOURS
from yoro_ros.language.reading import Phrase
from yoro_ros.model.open import siglip
from yoro_ros.options import LookOptions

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
    rgb, steps = np.hstack([skimage.data.coffee()] * 2), []
    grounder.ground(rgb, ["all the cups"], thorough=True)

    def noted(work, letter):
        return lambda *arguments: steps.append(letter) or work(*arguments)

    monkeypatch.setattr(Runner, "run", noted(Runner.run, "p"))
    monkeypatch.setattr(SecondOpinion, "embed_crop", noted(SecondOpinion.embed_crop, "p"))
    for _ in grounder.passes(rgb, ["all the cups"], LookOptions(thorough=True)):
        steps.append(" ")
    assert steps.count("p") >= 3 and "pp" not in "".join(steps)


def test_and_after_each_name_that_the_second_model_has_not_met(grounder):
    names = ["walrus", "sextant", "walrus"]
    turns = [len(list(grounder.second_opinion.name_passes(names))) for _ in range(2)]
    assert turns == [2, 0]


def score(grounder, text="the cup", **options):
    return grounder.ground(skimage.data.coffee(), [text], **options)[0].score


def test_the_second_model_corrects_the_detector(grounder):
    """Alone, it gives a black helmet over 0.5 for each of these."""
    queries = ["the helmet", "the toaster", "the teapot", "the scooter"]
    answers = grounder.ground(skimage.data.astronaut(), queries, thorough=True)
    assert [one.query for one in answers if one.found] == ["the helmet"]


def test_on_a_gpu_a_question_gets_it_and_the_stream_and_a_named_preset_do_not(
    grounder, monkeypatch
):
    plain, thorough = score(grounder, presets=grounder.presets), score(grounder, thorough=True)
    monkeypatch.setattr(grounder.dispatcher, "is_graphed", True)
    assert score(grounder) == thorough != plain
    monkeypatch.setattr(SecondOpinion, "embed_crop", lambda *_: pytest.fail("it was asked"))
    assert score(grounder, presets=grounder.presets) == plain
    monkeypatch.setattr(grounder, "preset", "full")
    assert score(grounder) > 0.5


def test_a_cpu_never_fetches_it_unasked_and_a_gpu_does_without_it(
    grounder, monkeypatch, tmp_path, caplog
):
    monkeypatch.setattr(siglip, "SOURCE", str(tmp_path))
    monkeypatch.setattr(grounder.sight, "second_opinion", SecondOpinion(grounder.dispatcher))
    grounder.warm_up()
    assert score(grounder) > 0.5 > score(grounder, "the cup next to the laptop")
    assert not caplog.messages
    monkeypatch.setattr(grounder.dispatcher, "is_graphed", True)
    grounder.warm_up()
    assert score(grounder) == score(grounder) == score(grounder, presets=grounder.presets)
    assert ["without the second model" in one for one in caplog.messages] == [True]
    with pytest.raises(YoroError, match="model.safetensors"):
        score(grounder, thorough=True)


def test_a_taught_word_is_left_to_the_model_that_learned_it(grounder, monkeypatch):
    monkeypatch.setitem(grounder.model.config.stem, "taught_words", ["cup"])
    assert score(grounder, thorough=True) == score(grounder, presets=grounder.presets)


def test_a_model_of_format_1_has_none():
    with pytest.raises(YoroError, match="no thorough look"):
        Grounder.load("yoro-open-1", "eager").ground(skimage.data.coffee(), ["cup"], thorough=True)


def test_it_has_a_say_in_attributes(grounder, monkeypatch):
    def is_found(colour):
        query = f"the {colour} helmet"
        return grounder.ground(skimage.data.astronaut(), [query], thorough=True)[0].found

    assert is_found("black") and not is_found("green")
    sure_of_green = 50.0 * (np.array(COLOURS) == "green")
    monkeypatch.setattr(
        SecondLook, "attribute_logits", lambda _, __, boxes: np.tile(sure_of_green, (len(boxes), 1))
    )
    assert not is_found("black")


def test_it_knows_the_colours_only_of_what_it_has_seen(grounder):
    second, suit = SecondLook(grounder.sight, skimage.data.astronaut()), (20, 150, 360, 500)
    boxes = np.array([suit, (355, 0, 465, 290)], float)
    finish(second.evidence(Phrase("suit", "suit"), Detections(boxes[:1], np.ones(1))))
    seen, unseen = second.attribute_logits(("red",), boxes)
    assert COLOURS[seen.argmax()] == "orange" and np.isnan(unseen).all()
