import time

import numpy as np
import pytest
from sensor_msgs.msg import Image
from std_msgs.msg import String

from yoro_ros.image.encodings import decode
from yoro_ros.ros.messages import box_of
from yoro_ros.ros.node import outputs
from yoro_ros.ros.protocol import LATCHED

from ..image.cameras import encoded
from .blobs import BLUE, RED, scene
from .robot import queries_in, wait_for


def test_each_found_query_has_an_entry_and_an_absent_object_has_none(robot):
    robot.start().query("the blue one\nthe green one\nred x: 100% «sûr»")
    result = robot.show(scene())
    assert queries_in(result) == ["the blue one", "red x: 100% «sûr»"]
    assert [box_of(entry) for entry in result.detections] == [BLUE, RED]
    assert result.detections[0].results[0].hypothesis.score == pytest.approx(0.9)
    assert not robot.show(scene(white=RED)).detections


def test_a_message_replaces_the_parameter_and_the_parameter_the_message(robot):
    robot.start(query="red").query("blue")
    assert robot.node.get_parameter("query").value == "blue"
    assert queries_in(robot.show(scene())) == ["blue"]
    assert robot.set("query", "white").successful
    assert queries_in(robot.show(scene())) == ["white"]


def test_a_repeat_changes_nothing_whatever_its_line_ends(robot):
    robot.start().query("red\nblue")
    ids, announced = (
        [entry.id for entry in robot.show(scene()).detections],
        len(robot.active_queries),
    )
    for repeat in ("red\nblue", "red\r\n\r\nblue\r\nred\r\n"):
        robot.say("query", repeat)
    wait_for(lambda: robot.node.settings.query == repeat)
    assert [entry.id for entry in robot.show(scene()).detections] == ids
    assert len(robot.active_queries) == announced


def test_an_empty_query_idles_the_model(robot):
    robot.start(query="red").show(scene())
    robot.query("")
    robot.send(scene())
    assert robot.figures("no query")["standing_queries"] == "0"
    assert (robot.model.runs, len(robot.detections)) == ([["red"]], 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("x" * 1001, "1,001 characters"), ("\n".join(map(str, range(65))), "over 64 queries")],
    ids=["too long", "too many"],
)
def test_a_query_past_a_limit_is_refused_and_the_old_one_stands(robot, text, cause):
    robot.start(query="red").say("query", text)
    robot.status(cause)
    assert queries_in(robot.show(scene())) == ["red"]


def test_a_query_latched_before_the_node_started_and_a_volatile_one_after_it(robot):
    robot.probe.create_publisher(String, "query", LATCHED).publish(String(data="blue"))
    robot.start()
    wait_for(lambda: robot.active_queries[-1].data == "blue")
    robot.probe.create_publisher(String, "query", 10).publish(String(data="red"))
    wait_for(lambda: robot.active_queries[-1].data == "red")
    assert queries_in(robot.show(scene())) == ["red"]


def test_a_query_sent_during_the_engine_build_is_kept_and_encoded_ahead_of_frames(robot):
    robot.model.gate.clear()
    robot.start(wait=False).query("blue")
    robot.status("loading the model")
    assert [message.data for message in robot.ready] == [False]
    robot.model.gate.set()
    robot.wait_until_ready()
    wait_for(lambda: robot.model.prepared == ["blue"])
    assert queries_in(robot.show(scene())) == ["blue"]


def test_a_result_for_queries_that_no_longer_stand_is_not_published(robot):
    robot.start(query="red").model.gate.clear()
    robot.send(scene())
    wait_for(lambda: robot.model.runs)
    robot.query("blue")
    robot.model.gate.set()
    robot.show(scene())
    assert {tuple(queries_in(message)) for message in robot.detections} == {("blue",)}


@pytest.mark.parametrize(("tracking", "lefts"), [(True, [20] * 4), (False, [20, 200] * 2)])
def test_tracking_stays_on_one_of_two_look_alikes(robot, tracking, lefts):
    robot.start(query="red", tracking=tracking)
    frames = [scene(red=(20, 20, 80, bottom), red_=(200, 20, 260, 100)) for bottom in (104, 96) * 2]
    entries = [robot.show(frame).detections[0] for frame in frames]
    assert [box_of(entry)[0] for entry in entries] == lefts
    assert len({entry.id for entry in entries}) == 1
    assert bool(entries[0].id) == tracking


def test_max_rate_limits_standing_queries_but_not_asks(robot):
    robot.start(query="red", follow=False, max_rate=0.001).film(scene())
    wait_for(lambda: robot.detections)
    assert robot.client().ask("blue", 60).box == BLUE
    assert len(robot.detections) == 1
    assert robot.set("max_rate", 5).successful
    started = time.monotonic()
    wait_for(lambda: robot.detections[6:])
    assert time.monotonic() - started > 0.6


def test_the_overlay_costs_nothing_until_somebody_watches(robot, monkeypatch):
    drawn, draw = [], outputs.draw_answers
    monkeypatch.setattr(outputs, "draw_answers", lambda *given: drawn.append(1) or draw(*given))
    robot.start(query="red").show(scene())
    robot.show(scene())
    assert not drawn

    overlays = robot.listen(Image, "overlay")
    robot.film(encoded(scene(), "bgr8"))
    overlay = wait_for(lambda: overlays)[0]
    robot.result(robot.detections, overlay.header)
    changed = (decode(overlay) != scene()).any(axis=2)
    x0, y0, x1, y1 = RED
    assert changed[y0:y1, x0].all() and changed[y1 - 1, x0:x1].all()
    assert not changed[y0 + 10 : y1 - 10, x0 + 10 : x1 - 10].any() and not changed[y1:].any()

    robot.query("")  # RViz must not be left with the last box.
    wait_for(lambda: np.array_equal(decode(overlays[-1]), scene()))
