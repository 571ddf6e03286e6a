"""The topic, the service, the action and the command line give one question one answer."""

import json
import time

import pytest
from PIL import Image
from rclpy.action import ActionClient

from yoro_ros.cli import options
from yoro_ros.cli.main import main
from yoro_ros.ros.messages import box_of
from yoro_ros.ros.result import Outcome, Result

from .blobs import BLUE, RED, ReasoningBlobs, scene
from .robot import PATIENCE, wait_for
from .test_calls import Find, result_of, searches, service

TWO = scene(red=RED, red_=BLUE)
FOUND, NOT_THERE, REFUSED = (one.value for one in Outcome)


@pytest.fixture
def ways(robot, capsys):
    """Each takes a query, and gives the outcome, the reason, the score and the box."""
    robot.model = ReasoningBlobs()
    robot.model.thinking.set()

    def plain(result):
        return result.outcome.value, result.reason, round(result.score, 3), result.box

    def topic(query):
        robot.say("ask", f"#{(token := len(robot.answers))}\n{query}")
        best, *why = (entry := robot.reply(str(token)).detections[0]).results
        box, reason = box_of(entry) if entry.bbox.size_x else None, why and why[0].hypothesis
        outcome = REFUSED if why else FOUND if box else NOT_THERE
        return outcome, reason.class_id if why else "", round(best.hypothesis.score, 3), box

    def call(query):
        reply = result_of(service(robot)(queries=[query]))
        return plain(Result.from_answer(reply.answers[0], reply.header))

    def action(query):
        handle, result, feedback = searches(robot)(query=query, steady_frames=1)
        wait_for(lambda: feedback or result.done())
        is_absent = feedback and feedback[0].answer.outcome == feedback[0].answer.NOT_THERE
        answer = feedback[0].answer if is_absent else result_of(result).result.answer
        result_of(handle.cancel_goal_async())  # It would search on for what is absent.
        return plain(Result.from_answer(answer, None))

    def shell(query):
        seconds = "60" if robot.ready[-1].data else "6"  # It waits so long for a node to be ready.
        main(["ask", query, "--namespace", robot.namespace, "--timeout", seconds, "--json"])
        (one,) = json.loads(capsys.readouterr().out)
        box = one["box"] and tuple(one["box"])
        return one["outcome"], one["reason"] or "", round(one["score"], 3), box

    return topic, call, action, shell


@pytest.mark.parametrize(("thorough", "score"), [(False, 0.85), (True, 1.0)])
def test_the_same_answers_and_the_same_refusals(robot, ways, thorough, score):
    robot.start(ask_timeout=60, thorough=thorough).film(TWO)
    for query, expected in {
        "the left red square": (FOUND, "", pytest.approx(score, abs=0.1), RED),
        "a blue square": (NOT_THERE, "", pytest.approx(0.125, abs=0.05), None),
        "???": (REFUSED, "invalid", -1, None),
        "run out of memory": (REFUSED, "error", -1, None),
    }.items():
        first, *others = [way(query) for way in ways]
        assert first == expected and others == [first] * 3, query
    assert robot.transition("deactivate")
    robot.wait_until_ready(False)
    assert {way("red square") for way in ways} == {(REFUSED, "not_ready", -1, None)}


def test_yoro_ground_gives_them_too(robot, ways, capsys, monkeypatch, tmp_path):
    robot.start(ask_timeout=60).film(TWO)
    Image.fromarray(TWO).save(path := tmp_path / "two.png")
    monkeypatch.setattr(options, "load_grounder", lambda args: robot.model)
    for query in ("the left red square", "a blue square", "???"):
        outcome, _, score, box = ways[0](query)
        main(["ground", str(path), query, "--json"])
        (one,) = json.loads(capsys.readouterr().out)
        assert (one["found"], bool(one.get("problem"))) == (outcome == FOUND, outcome == REFUSED)
        assert not box or (tuple(one["box"]), round(one["score"], 3)) == (box, score)


def test_an_engine_build_counts_against_no_ones_ask_timeout(robot, ways):
    robot.model.input_size = lambda width, height: (width, height)
    robot.start(ask_timeout=2)
    robot.model.warm_up = lambda *_, **__: robot.model.building.wait()
    robot.model.building.clear()
    robot.film(TWO)
    robot.say("ask", "#t\nred square")
    call = service(robot)(queries=["red square"])
    robot.wait_for_asks(2)
    time.sleep(2.5)
    robot.model.building.set()
    assert box_of(robot.reply("t").detections[0]) == BLUE
    assert Result.from_answer(result_of(call).answers[0], None).box == BLUE


def test_the_client_takes_the_same_way_with_or_without_options(robot, ways):
    robot.start(ask_timeout=60).film(TWO)
    client = robot.client()
    plain, with_option = client.ask("red square", 60), client.ask("red square", 60, masks=False)
    assert plain.ambiguous and with_option.ambiguous and not robot.answers


def test_a_result_can_be_fetched_after_the_middleware_has_expired_its_goal(robot, monkeypatch):
    """As Humble does when a long search ends."""
    from yoro_ros.ros.services.find_action import _Server

    expired, expire = [], _Server._execute_expire_goals

    async def noting(server, goals):
        await expire(server, goals)
        expired.extend(goals)

    def at_once(server, *arguments, start=_Server.__init__, **named):
        start(server, *arguments, **named | {"result_timeout": 0})

    monkeypatch.setattr(_Server, "__init__", at_once)
    monkeypatch.setattr(_Server, "_execute_expire_goals", noting)
    robot.start(ask_timeout=60).film(TWO)
    client = ActionClient(robot.probe, Find, "find")
    assert client.wait_for_server(PATIENCE)
    handle = result_of(client.send_goal_async(Find.Goal(query="red")))
    wait_for(lambda: expired)
    assert Result.from_answer(result_of(handle.get_result_async()).result.answer, None).box == BLUE
