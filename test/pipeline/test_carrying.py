"""Boxes between the model's looks, on real photographs."""

import cv2
import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st

from yoro_ros.answer import Answer
from yoro_ros.geometry.boxes import iou
from yoro_ros.pipeline.frame import Frame
from yoro_ros.pipeline.tracks import LONGEST_CARRY_SECONDS, Tracks

COFFEE, CUP = skimage.data.coffee(), np.array((170.0, 17, 411, 305))
CAT = skimage.data.chelsea()


def frame_of(rgb, number):
    return Frame(rgb, number / 30, round(number / 30 * 1e9))


def moved(number, zoom=0.0):
    """The frame, and the cup's box in it."""
    scale, step = 1 + zoom * number, np.array((7.0, 3.0)) * number
    matrix = np.column_stack([scale * np.eye(2), step])
    rgb = cv2.warpAffine(COFFEE, matrix, (640, 480))
    return frame_of(rgb, number), scale * CUP + np.tile(step, 2)


def see(tracks, frame, box):
    tracks.update(frame, [Answer("it", tuple(box), 0.9, True)], 0.3)
    return tracks


def carried(tracks, frame):
    tracks.advance(frame)
    return tracks.answers(["it"])[0].instances


@pytest.mark.parametrize("zoom", [0, -0.015])
def test_a_late_answer_catches_up_and_is_carried_on(zoom):
    tracks, ids = Tracks(), set()
    for number in range(10):
        tracks.advance(moved(number, zoom)[0])
    assert not tracks.knows(["it"])
    see(tracks, *moved(0, zoom))
    for number in range(10, 20):
        frame, box = moved(number, zoom)
        (cup,) = carried(tracks, frame)
        ids.add(cup.id)
        assert iou(cup.box, box) > 0.93
    assert len(ids) == 1


@pytest.mark.parametrize("event", ["cut", "dark", "hand"])
def test_what_is_gone_or_covered_is_dropped_within_half_a_second_without_the_model(event):
    tracks, rgb = see(Tracks(), *moved(0)), moved(2)[0].rgb.copy()
    assert carried(tracks, frame_of((moved(1)[0].rgb * 0.9).astype(np.uint8), 1))
    rgb[10:330, 170:440] = cv2.resize(CAT, (270, 320))
    others = {"cut": cv2.resize(skimage.data.astronaut(), (640, 480)), "dark": 0 * rgb}
    shown = [bool(carried(tracks, frame_of(others.get(event, rgb), n))) for n in range(2, 30)]
    assert not any(shown[14:])


def test_what_leaves_the_image_is_dropped_at_once():
    tracks = see(Tracks(), *moved(0))
    for number in range(1, 30):
        rgb = cv2.warpAffine(COFFEE, np.array([[1.0, 0, -16 * number], [0, 1, 0]]), (640, 480))
        shown, right = carried(tracks, frame_of(rgb, number)), CUP[2] - 16 * number
        assert shown if right > 120 else not shown or right > 0


def test_a_failed_carry_does_not_erase_the_models_next_answer():
    tracks = see(Tracks(), *moved(0))
    other = cv2.resize(CAT, (640, 480))
    for number in range(1, 30):
        tracks.advance(frame_of(other, number))
    see(tracks, frame_of(other, 25), (200, 100, 400, 300))
    assert carried(tracks, frame_of(other, 30))[0].box == pytest.approx((200, 100, 400, 300))


def test_it_knows_nothing_after_too_long_or_at_another_size():
    tracks, still = see(Tracks(), *moved(0)), moved(0)[0].rgb
    for second in range(1, round(LONGEST_CARRY_SECONDS)):
        assert carried(tracks, frame_of(still, 30 * second)) and tracks.knows(["it"])
    tracks.advance(frame_of(still, 30 * LONGEST_CARRY_SECONDS + 1))
    assert not tracks.knows(["it"])
    tracks = see(Tracks(), *moved(0))
    tracks.advance(frame_of(COFFEE, 1))
    assert not tracks.knows(["it"])


@given(st.tuples(*[st.integers(0, 60), st.integers(0, 40)] * 2), st.sampled_from([1, 40]))
def test_any_box_stays_in_any_image(corners, height):
    (x0, x1), (y0, y1) = sorted(corners[::2]), sorted(corners[1::2])
    tracks = see(Tracks(), frame_of(COFFEE[:height, :60], 0), (x0, y0, x1, y1))
    for one in carried(tracks, frame_of(COFFEE[:height, 2:62], 1)):
        assert 0 <= one.box[0] <= one.box[2] <= 60 and 0 <= one.box[1] <= one.box[3] <= height


@pytest.mark.parametrize(("side", "step"), [(24, 10), (40, 10), (40, 20), (80, 20)])
def test_a_small_fast_thing_is_followed_over_a_still_background(side, step):
    cat, tracks, looks = cv2.resize(CAT[60:240, 130:330], (side, side)), Tracks(), []
    for number in range(20):
        rgb, x = cv2.resize(COFFEE, (640, 480)), 20 + number * step
        rgb[200 : 200 + side, x : x + side] = cat
        looks.append((frame_of(rgb, number), box := (x, 200, x + side, 200 + side)))
        tracks.advance(looks[-1][0])
        if number == 6:
            see(tracks, *looks[0])
        assert number < 6 or iou(tracks.answers(["it"])[0].box, box) > 0.7
