import time

import pytest
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String
from vision_msgs.msg import Detection3DArray

from yoro_ros.pipeline.pipeline import MAX_PENDING
from yoro_ros.ros.messages import box_of, stamp_ns
from yoro_ros.ros.protocol import QUEUED

from ..image.cameras import encoded
from .blobs import BLUE, RED, scene
from .robot import FRAME, header_at, queries_in, reasons_in, wait_for

MOVED = (100, 100, 160, 180)


def scores(reply):
    return [entry.results[0].hypothesis.score for entry in reply.detections]


def test_one_reply_with_every_question_in_order_and_the_standing_queries_untouched(robot):
    robot.start(query="white", ask_timeout=60).film(scene())
    wait_for(lambda: robot.detections)
    questions = ["blue", "green", "x" * 1001, "blue", " red "]
    robot.say("ask", "\r\n".join(["#job-7", *questions, ""]))
    reply = robot.reply("job-7")
    assert queries_in(reply) == questions
    assert reasons_in(reply) == [None, None, "invalid", None, None]
    assert scores(reply) == pytest.approx([0.9, 0.125, -1, 0.9, 0.9])
    assert [box_of(e) for e in reply.detections] == [BLUE, (0,) * 4, (0,) * 4, BLUE, RED]
    assert {(e.id, e.header.frame_id) for e in reply.detections} == {("job-7", FRAME)}
    assert reasons_in(robot.reply("job-7", robot.answers_3d)) == [
        "no_depth",
        None,
        "invalid",
        "no_depth",
        "no_depth",
    ]
    wait_for(lambda: stamp_ns(robot.detections[-1].header) > stamp_ns(reply.header))
    assert {tuple(queries_in(one)) for one in robot.detections} == {("white",)}
    assert robot.active_queries[-1].data == "white"


def test_a_first_line_that_is_no_token_is_a_question(robot):
    robot.start(ask_timeout=60).film(scene())
    robot.say("ask", "#1 red shirt")
    assert queries_in(robot.reply("")) == ["#1 red shirt"]


@pytest.mark.parametrize(
    ("text", "entries"), [("#t", 1), ("#t\n \n", 1), ("#t" + "\nred" * 65, 65)], ids=range(3)
)
def test_an_empty_or_oversized_ask_is_invalid(robot, text, entries):
    robot.start().say("ask", text)
    assert reasons_in(robot.reply("t")) == ["invalid"] * entries


def test_a_frame_from_before_the_ask_is_not_used(robot):
    robot.start(ask_timeout=60).send(scene())
    robot.wait_for_frames(1)
    robot.say("ask", "#t\nred")
    robot.wait_for_asks(1)
    fresh = robot.send(scene(red=MOVED))
    reply = robot.reply("t")
    assert (reply.header, box_of(reply.detections[0])) == (fresh, MOVED)


def test_nor_is_one_that_was_captured_before_it_and_arrived_after(robot):
    robot.start(ask_timeout=60)
    before = header_at(time.time())
    robot.say("ask", "#t\nred")
    robot.wait_for_asks(1)
    robot.send(scene(), before)
    robot.wait_for_frames(1)
    robot.send(scene(red=MOVED), header_at(time.time()))
    assert box_of(robot.reply("t").detections[0]) == MOVED


@pytest.mark.parametrize("offset", [-3600, 3600])
def test_a_camera_on_another_clock_is_judged_by_arrival(robot, offset):
    robot.start(ask_timeout=60).film(scene(), header=header_at(time.time() + offset))
    assert robot.client().ask("red", 60).box == RED


def test_an_ask_survives_simulated_time_jumping_back(robot):
    robot.start(use_sim_time=True, ask_timeout=60)
    clock = robot.probe.create_publisher(Clock, "/clock", 1)

    def set_clock(seconds):
        clock.publish(Clock(clock=Time(seconds=seconds).to_msg()))
        return robot.node.get_clock().now().nanoseconds == seconds * 10**9

    wait_for(lambda: set_clock(100))
    robot.say("ask", "#t\nred")
    robot.wait_for_asks(1)
    wait_for(lambda: set_clock(5))
    robot.send(scene(), header_at(5))
    assert box_of(robot.reply("t").detections[0]) == RED


def test_without_a_camera_the_reply_is_no_image_even_while_simulated_time_stands_still(robot):
    robot.start(use_sim_time=True, ask_timeout=0.4).say("ask", "#t\nred")
    for heard in (robot.answers, robot.answers_3d):
        reply = robot.reply("t", heard)
        assert (reasons_in(reply), scores(reply)) == (["no_image"], [-1])


def test_an_ask_outlives_a_bad_frame(robot):
    robot.start(ask_timeout=60).say("ask", "#t\nred")
    robot.wait_for_asks(1)
    broken = encoded(scene())
    broken.encoding = "unknown"
    robot.send(broken)
    robot.status("undecodable")
    robot.send(scene())
    assert box_of(robot.reply("t").detections[0]) == RED


def test_while_the_model_loads_the_reply_is_not_ready(robot):
    robot.model.gate.clear()
    robot.start(wait=False).say("ask", "#t\nred")
    assert reasons_in(robot.reply("t")) == ["not_ready"]


def test_a_model_slower_than_the_time_out_gives_one_reply_which_is_busy(robot):
    robot.start(query="red", ask_timeout=3).model.gate.clear()
    robot.film(scene())
    robot.say("ask", "#t\nblue")
    assert reasons_in(robot.reply("t")) == ["busy"]
    robot.model.gate.set()
    wait_for(lambda: robot.detections[3:])
    assert len(robot.answers) == len(robot.answers_3d) == 1


def test_a_burst_is_answered_in_order_from_the_second_run_and_its_excess_is_busy(robot):
    robot.start(query="white", ask_timeout=120).model.gate.clear()
    robot.send(scene())
    wait_for(lambda: robot.model.runs)
    for number in range(MAX_PENDING + 2):
        robot.say("ask", f"#{number}\nred")
    assert reasons_in(robot.reply(str(MAX_PENDING + 1))) == ["busy"]
    robot.send(scene())
    robot.model.gate.set()
    answered = wait_for(lambda: len(robot.answers) == MAX_PENDING + 2 and robot.answers[2:])
    assert [(m.detections[0].id, box_of(m.detections[0])) for m in answered] == [
        (str(number), RED) for number in range(MAX_PENDING)
    ]
    assert robot.model.runs == [["white"], ["red"]]


def test_each_of_a_thousand_asks_in_a_burst_gets_one_reply(robot):
    heard = robot.listen(Detection3DArray, "answers_3d", QUEUED)
    robot.start(ask_timeout=60).film(scene())
    publisher = robot.publisher(String, "ask", QUEUED)
    for number in range(1000):
        publisher.publish(String(data=f"#{number}\nred"))
    wait_for(lambda: len(heard) >= 1000)
    assert sorted(int(reply.detections[0].id) for reply in heard) == list(range(1000))


def test_a_passing_failure_is_reported_and_survived(robot):
    robot.start(ask_timeout=60).film(scene())
    robot.say("ask", "#t\nrun out of memory")
    assert reasons_in(robot.reply("t")) == ["error"]
    status = robot.status("the model failed")
    assert status.level == status.ERROR
    assert robot.client().ask("red", 60).box == RED
