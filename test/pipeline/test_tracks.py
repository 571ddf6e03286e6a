"""Which object has which id, on drawn bottles whose scores are given."""

from dataclasses import replace

import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st

from yoro_ros.answer import Answer, Detection
from yoro_ros.pipeline.frame import Frame
from yoro_ros.pipeline.tracks import Tracks

THRESHOLD = 0.3
GREEN, BROWN = (40, 170, 60), (150, 80, 20)


def bottle(x):
    return (x, 100.0, x + 50.0, 250.0)


def frame_of(places, number, seconds=None, colours=None):
    rgb = np.full((300, 640, 3), 200, np.uint8)
    for x, colour in zip(places, colours or [GREEN] * len(places), strict=True):
        rgb[100:250, x : x + 50] = colour
    return Frame(rgb, number / 10, round(1e9 * (number / 10 if seconds is None else seconds)))


def answer(scores, query="a bottle", every=False):
    """From {x: score}."""
    ranked = sorted(scores, key=scores.get)[::-1]
    best, *others = each = [Detection(bottle(x), scores[x]) for x in ranked] or [
        Detection((0, 0, 9, 9), 0.0)
    ]
    found = tuple(one for one in each if one.score >= THRESHOLD)
    return Answer(query, best.box, best.score, bool(found), tuple(others), found, every)


def play(frames, times=None):
    """Each frame's best object as (x, the order in which its id first appeared), or None."""
    tracks, ids, seen = Tracks(), {}, []
    for number, scores in enumerate(frames):
        frame = frame_of(scores, number, times and times[number])
        (held,) = tracks.update(frame, [answer(scores)], THRESHOLD)
        best = held.instances[:1]
        seen += [(round(one.box[0]), ids.setdefault(one.id, len(ids))) for one in best] or [None]
    return seen


def test_a_moving_object_keeps_its_id_and_gets_each_frames_own_box():
    assert play([{x: 0.9} for x in range(0, 400, 40)]) == [(x, 0) for x in range(0, 400, 40)]


@pytest.mark.parametrize("other", [60, 300])
def test_look_alikes_that_trade_the_lead_do_not_flicker(other):
    assert play([{0: 0.8, other: 0.7}, {0: 0.6, other: 0.8}] * 10) == [(0, 0)] * 20


def test_a_lasting_lead_takes_over_under_a_new_id():
    seen = play([{0: 0.8, 300: 0.7}] + [{0: 0.55, 300: 0.8}] * 6)
    assert seen[:2] == [(0, 0)] * 2 and seen[-2:] == [(300, 1)] * 2


def test_a_clear_lead_takes_over_at_once():
    assert play([{0: 0.9, 300: 0.0}, {0: 0.35, 300: 0.95}]) == [(0, 0), (300, 1)]


def test_a_neighbour_does_not_inherit_the_id_of_an_object_that_left():
    assert play([{0: 0.8, 60: 0.7}, {60: 0.7}]) == [(0, 0), (60, 1)]


def test_a_weak_detection_continues_a_track_and_never_starts_one():
    assert play([{0: 0.2}, {0: 0.8}, {4: 0.2}, {8: 0.8}]) == [None, (0, 0), (4, 0), (8, 0)]


def test_weak_detections_alone_do_not_keep_it_found():
    assert play([{0: 0.8}, *[{0: 0.1}] * 10])[-3:] == [None] * 3


def test_a_missed_frame_publishes_nothing_and_the_id_resumes():
    assert play([{0: 0.8}, {}, {4: 0.8}]) == [(0, 0), None, (4, 0)]


@pytest.mark.parametrize("times", [None, [0.0] * 32])
def test_an_object_that_stayed_away_is_a_new_one_even_if_stamps_stand_still(times):
    assert play([{0: 0.8}, *[{}] * 30, {0: 0.8}], times)[-1] == (0, 1)


@pytest.mark.parametrize(("second", "track"), [(99.9, 1), (200.0, 1), (103.0, 0)])
def test_time_jumps_end_a_track_and_a_slow_model_does_not(second, track):
    assert play([{0: 0.8}] * 2, [100.0, second]) == [(0, 0), (0, track)]


def test_ids_differ_between_queries_restarts_and_a_querys_lives():
    def ids(tracks, number):
        both = [answer({0: 0.8}), answer({0: 0.8}, "the drink")]
        held = tracks.update(frame_of([0], number), both, THRESHOLD)
        return [one.instances[0].id for one in held]

    tracks = Tracks()
    first, restarted = ids(tracks, 0), ids(Tracks(), 0)
    tracks.keep(["the drink"])
    renewed, kept = ids(tracks, 1)
    assert len({*first, *restarted, renewed}) == 5 and kept == first[1]


@given(st.lists(st.dictionaries(st.integers(0, 200), st.floats(0, 1), max_size=4), max_size=8))
def test_the_box_is_always_one_of_this_frames_and_a_found_thing_is_never_dropped(frames):
    for scores, best in zip(frames, play(frames), strict=True):
        assert best[0] in scores if best else max(scores.values(), default=0) < THRESHOLD


def every(tracks, number, places, colours=None):
    scores = {x: 0.9 - rank / 100 for rank, x in enumerate(places)}
    frame = frame_of(places, number, colours=colours)
    (held,) = tracks.update(frame, [answer(scores, every=True)], THRESHOLD)
    return {round(one.box[0]): one.id for one in held.instances}


def test_each_instance_keeps_its_own_id_whatever_their_order():
    tracks = Tracks()
    first, later = every(tracks, 0, [0, 200]), every(tracks, 1, [400, 200, 5])
    assert (later[200], later[5]) == (first[200], first[0]) and len({*later.values()}) == 3
    assert list(later) == [5, 200, 400]  # So a limit on their number leaves out the newest.


@pytest.mark.parametrize("step", [10, 25, 40])
def test_things_of_different_colours_keep_their_ids_when_one_passes_behind_the_other(step):
    tracks, seen = Tracks(), []
    for number, x in enumerate(range(100, 501, step)):
        is_hidden = abs(600 - 2 * x) < 30
        places, colours = ([x], [GREEN]) if is_hidden else ([600 - x, x], [BROWN, GREEN])
        seen.append(every(tracks, number, places, colours))
    assert (seen[-1][500], seen[-1][100]) == (seen[0][100], seen[0][500])


def test_a_weak_box_does_not_take_a_track_from_a_strong_one():
    assert play([{100: 0.9}, {100: 0.15, 125: 0.4}]) == [(100, 0), (125, 0)]


def test_a_hidden_thing_is_known_by_the_colours_that_it_had_before_another_covered_it():
    tracks = Tracks()
    first = every(tracks, 0, [230, 150], [BROWN, GREEN])
    for number, places in enumerate([[215, 185], [205, 195], [200, 198], [205], [215], [230]], 1):
        every(tracks, number, places, [BROWN, GREEN][-len(places) :])
    last = every(tracks, 7, [120, 245], [BROWN, GREEN])
    assert (last[120], last[245]) == (first[230], first[150])


def test_another_querys_answer_gets_the_id_of_the_track_on_the_same_object():
    tracks = Tracks()
    ids = every(tracks, 0, [0, 200])
    asked = [answer({203: 0.9}, "the right one"), answer({400: 0.9}, "a vase")]
    right, vase = tracks.identify(frame_of([0, 200], 0), asked)
    assert (right.instances[0].id, vase.instances[0].id) == (ids[200], "")


@pytest.mark.parametrize("slipped", [0.7, 0.25])
def test_a_stated_count_is_not_exceeded_when_the_best_two_change(slipped):
    tracks = Tracks()
    for number, scores in enumerate(
        [{0: 0.9, 200: 0.8, 400: 0.7}, {0: slipped, 200: 0.8, 400: 0.8}]
    ):
        every = answer(scores, every=True)
        two = replace(every, instances=every.instances[:2], count=2)
        (held,) = tracks.update(frame_of(scores, number), [two], THRESHOLD)
        assert len(held.limited(0).instances) == 2


@pytest.mark.parametrize(
    ("places", "pillar"),
    [
        (range(40, 580, 14), (250, 362)),
        (range(40, 580, 28), (250, 474)),
        ([*range(158, 230, 7), *range(240, 380, 24), 382, 400, 420], (250, 410)),  # It speeds up.
    ],
)
def test_a_thing_that_passes_behind_a_pillar_keeps_its_id(places, pillar):
    tracks, ids = Tracks(), []
    for number, x in enumerate(places):
        frame = frame_of([x], number)
        frame.rgb[:, slice(*pillar)] = 60
        left, right = (x, min(x + 50, pillar[0])) if x < pillar[0] else (max(x, pillar[1]), x + 50)
        seen = Answer("it", (left, 100, right, 250), 0.9 * (right - left > 20), right - left > 20)
        ids += [one.id for one in tracks.update(frame, [seen], THRESHOLD)[0].instances] or [None]
    assert ids.count(None) >= 6 and {*ids} == {ids[0], None} and ids[-1]


@pytest.mark.parametrize("step", [90, 130, 200])
def test_like_things_keep_their_ids_in_a_pan_of_more_than_half_their_gap(step):
    tracks, seen, world = Tracks(), [], np.hstack([skimage.data.coffee()[:300]] * 2)
    world[:, 600:] = world[::-1, 600:][..., ::-1]
    for number, left in enumerate([0, 0, step, step]):
        places = [380 - left, 580 - left]
        frame = frame_of(places, number)
        frame.rgb[:100], frame.rgb[250:] = (
            world[rows, left:][:, :640] for rows in np.s_[:100, 250:]
        )
        (held,) = tracks.update(frame, [answer(dict.fromkeys(places, 0.9), every=True)], THRESHOLD)
        seen.append([one.id for one in sorted(held.instances, key=lambda one: one.box)])
    assert seen == [seen[0]] * 4 and len(seen[0]) == 2


def test_no_box_is_carried_while_the_model_sees_every_frame(monkeypatch):
    monkeypatch.setattr("yoro_ros.pipeline.track.carry", lambda *_: pytest.fail("it was carried"))
    tracks = Tracks()
    seen = [every(tracks, number, [x, x + 200]) for number, x in enumerate(range(0, 120, 8))]
    assert len({tuple(one.values()) for one in seen}) == 1
