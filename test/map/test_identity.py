"""An object of the map by its id, or by the name that it was given, with the default model."""

import numpy as np
import pytest
from skimage import data

from yoro_ros import ObjectMap
from yoro_ros.answer import Detection
from yoro_ros.errors import InputError
from yoro_ros.geometry.camera_model import CameraModel
from yoro_ros.geometry.depth import DepthView
from yoro_ros.geometry.transform import Transform
from yoro_ros.grounding import naming
from yoro_ros.grounding.passes import finish
from yoro_ros.map.keyframes import Keyframes
from yoro_ros.map.recall import Recall
from yoro_ros.map.view import View
from yoro_ros.options import Options

from .room import CAT, CUP, SIZE, grounder, is_at, shot
from .test_naming import view_of

TWIN = ("cup", -0.2)


def mapped(*things, path=None):
    """The map, and the cup that is at `CUP`."""
    objects = ObjectMap(grounder(), path)
    objects.add(*shot(*things), 100)
    cups = objects.where(["all the cups"])[0].instances
    return objects, next(one for one in cups if is_at(one.position, CUP))


def look(objects, query, *things, **how):
    """As a node asks its camera."""
    rgb, depth, lens, pose = shot(*things, **how)
    measured = DepthView(depth, 1.0, CameraModel(lens, np.zeros(4)), SIZE)
    recall = Recall(objects, View(measured, Transform(pose[:3, :3], pose[:3, 3]), 200))
    known = {"named": objects.named, "identify": recall.identify, "faint": recall.faint}
    answers = grounder().ground(rgb, [query], **known)
    return finish(recall.completed(answers, Options()))[0]


def test_an_id_is_a_noun_in_the_map():
    objects, cup = mapped(CUP, CAT)
    own, cat, unknown = objects.where([cup.id, f"the cat next to {cup.id}", "0123abcd-7"])
    assert own.instances[0].id == cup.id and own.instances[0].label != cup.id
    assert is_at(cat.instances[0].position, CAT) and not unknown.found
    assert not objects.where(["0123abcd-7"], threshold=0)[0].found
    assert cup.seen_from == pytest.approx(shot()[3], abs=1e-5)
    assert "with a map" in grounder().ground(shot(CUP)[0], [cup.id])[0].problem


def test_the_camera_finds_that_very_object_and_never_its_twin():
    objects, cup = mapped(CUP, TWIN)
    (seen,) = look(objects, cup.id, CUP, TWIN).instances
    assert seen.id == cup.id and seen.box == pytest.approx((98, 165, 228, 315), abs=25)
    views = {"gone": ([TWIN], {}), "hidden": ([TWIN], {"screen": True})}
    for status, (things, how) in (views | {"out_of_view": ([TWIN], {"y": -0.5})}).items():
        answer = look(objects, cup.id, *things, **how)
        assert not answer.found and not answer.best_guess
        assert [(one.id, one.status) for one in answer.elsewhere] == [(cup.id, status)]


def test_a_twin_that_was_first_seen_later_is_not_taken_for_it():
    objects, cup = mapped(CUP)
    objects.add(*shot(TWIN, screen=True), 120)
    assert look(objects, cup.id, TWIN).elsewhere[0].status == "gone"


def test_the_camera_recognises_an_object_that_was_moved():
    objects, cup = mapped(CUP)
    (seen,) = look(objects, cup.id, TWIN).instances
    assert seen.id == cup.id and seen.box[0] > 320


def test_an_object_that_only_a_question_has_found_is_confirmed_too(monkeypatch):
    monkeypatch.setattr(naming, "_LEAST_FIT", np.inf)  # No name of the vocabulary fits anything.
    objects, picture = ObjectMap(grounder(), second_opinion=False), shot(CUP)
    find, features = (
        Detection((98, 165, 228, 315), 0.9, "gadget"),
        grounder().namer.features(picture[0]),
    )
    finish(grounder().namer.prepare())
    objects.merge(picture[0], features, view_of(picture, 2.0), Keyframes(), finds=[find])
    (gadget,) = objects.where(["the gadget"])[0].instances
    assert look(objects, gadget.id, CUP).found and not look(objects, gadget.id, CAT).found


def test_rivals_in_a_picture_have_ids_and_hints():
    objects, cup = mapped(CUP, TWIN)
    hints = {one.hint: one.id for one in look(objects, "the cup", CUP, TWIN).rivals}
    assert hints.pop("the leftmost one") == cup.id
    assert hints["the rightmost one"] == objects.where(["the rightmost cup"])[0].instances[0].id


def test_a_name_lasts_and_means_no_other_once_its_object_is_gone(tmp_path):
    objects, cup = mapped(CUP, TWIN, path=tmp_path / "map.db")
    objects.name(cup.id, "My mug")
    objects.close()
    with ObjectMap(grounder(), tmp_path / "map.db") as objects:
        (mine,) = objects.where(["bring me my mug"])
        assert mine.instances[0].id == cup.id and not mine.ambiguous
        assert {one.id: one.label for one in objects.inventory()}[cup.id] == "my mug"
        assert look(objects, "my mug", CUP, TWIN).instances[0].id == cup.id
        objects.add(*shot(TWIN), 120)
        for answer in (objects.where(["my mug"])[0], look(objects, "my mug", TWIN)):
            assert not answer.found and answer.message.endswith(f"{cup.id} is gone")


def test_a_name_moves_or_is_taken_away_and_an_object_is_forgotten():
    objects, cup = mapped(CUP, CAT)
    cat = objects.where(["the cat"])[0].instances[0]
    objects.name(cup.id, "Bob")
    objects.name(cat.id, "bob")
    assert objects.named == {"bob": cat.id}
    objects.name("Bob", "")
    objects.forget(cup.id)
    assert not objects.named and [one.found for one in objects.where([cup.id, cat.id])] == [0, 1]
    for id, name, cause in [(cup.id, "Bob", "no object"), (cat.id, "left", "meaning of its own")]:
        with pytest.raises(InputError, match=cause):
            objects.name(id, name)


def test_contents_in_a_picture_are_listed_with_their_labels():
    (answer,) = grounder().ground(data.coffee(), ["what is on the saucer?"])
    assert any("cup" in one.label or one.label == "mug" for one in answer.instances)
    assert not grounder().ground(data.coffee(), ["everything on the bicycle"])[0].found
