"""Which pass the stream gets, in made-up time."""

import numpy as np
import pytest

from yoro_ros.answer import Answer
from yoro_ros.geometry.boxes import iou
from yoro_ros.pipeline.frame import Frame
from yoro_ros.pipeline.request import Standing
from yoro_ros.pipeline.schedule import Schedule
from yoro_ros.pipeline.tracks import Detail, Tracks

from ..ros.blobs import scene

FRAMES_A_PASS = {"balanced": 3, "full": 14}


def play(boxes, cheap_sees=True, shared_from=1000):
    """For each look, its frame's number and its kind; and the boxes that each frame got."""
    tracks, schedule, request = Tracks(), Schedule(), Standing(("red",), outputs=None)
    noise, looks, shown, look, free_at = np.random.default_rng(0), [], [], None, 0
    for number, box in enumerate(boxes):
        rgb = scene(red=box) if box else scene(blue=(number, 0, number + 40, 40))
        rgb = (rgb + noise.normal(0, 3, rgb.shape)).clip(0, 255).astype(np.uint8)
        tracks.advance(frame := Frame(rgb, number / 30, round(1 + number * 1e9 / 30)))
        schedule.note_frame(frame)
        if look and number >= free_at:
            truth = boxes[looks[-1][0]]
            found = bool(truth) and (cheap_sees or look.detail is not Detail.CHEAP)
            answer = Answer("red", truth if found else (0, 0, 9, 9), 0.9 * found, found)
            schedule.note_look(look, FRAMES_A_PASS[look.presets[0]] / 30)
            if look.target:
                tracks.refresh(look.frame, look.target.id, answer.candidates, 0.5)
            else:
                tracks.update(look.frame, [answer], 0.5, look.detail)
            look = None
        plan = (frame, request, tracks, [(one,) for one in FRAMES_A_PASS], number >= shared_from)
        if not look and (look := schedule.next(*plan)):
            looks.append((number, "close-up" if look.target else look.presets[0]))
            free_at = number + FRAMES_A_PASS[look.presets[0]]
        shown.append(tracks.answers(["red"])[0].instances if tracks.knows(["red"]) else ())
    return looks, shown


def test_a_still_scene_is_seldom_looked_at_and_a_change_wakes_the_model_at_once():
    looks, shown = play([(40, 60, 100, 140)] * 100 + [(150, 60, 210, 140)] * 5)
    assert 2 <= len([one for one in looks if one[0] < 100]) <= 3
    assert (100, "balanced") in looks and all(shown[3:100])


@pytest.mark.parametrize(("is_there", "kinds"), [(True, {"balanced"}), (False, {*FRAMES_A_PASS})])
def test_full_passes_go_to_what_is_not_found(is_there, kinds):
    looks, _ = play([is_there and (n, 60, n + 60, 140) for n in range(60)])
    assert {kind for _, kind in looks} == kinds


@pytest.mark.parametrize("shared_from", [30, 1000])
def test_what_only_a_full_pass_finds_is_held_by_close_ups(shared_from):
    boxes = [(20 + 2 * n, 100, 36 + 2 * n, 116) for n in range(90)]
    looks, shown = play(boxes, cheap_sees=False, shared_from=shared_from)
    assert "close-up" in {kind for _, kind in looks}
    assert all(iou(one.box, box) > 0.5 for (one,), box in zip(shown[20:], boxes[20:], strict=True))
    assert len({one.id for (one,) in shown[20:]}) == 1


def test_with_one_preset_nothing_is_small_and_a_miss_is_looked_at_again():
    tracks = Tracks()
    for number, score in enumerate([0.9, 0.0]):
        frame = Frame(scene(), number / 30, 1 + number * 10**7)
        tracks.update(frame, [Answer("red", (40, 60, 100, 140), score, score > 0.5)], 0.5)
    assert not tracks.small() and tracks.is_unsettled


def test_a_full_pass_gives_way_to_a_question_but_not_to_a_whole_search():
    boxes = [(20 + n, 100, 36 + n, 116) for n in range(200)]
    looks, shown = play(boxes, cheap_sees=False, shared_from=0)
    assert [number // 30 for number, kind in looks if kind == "full"] == [5]
    assert not any(shown[:150]) and all(shown[175:])
