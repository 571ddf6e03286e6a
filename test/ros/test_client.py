import json
import subprocess
import sys
import threading

import pytest
from rclpy.node import Node

from yoro_ros.cli.main import main
from yoro_ros.errors import YoroError
from yoro_ros.ros.client import Outcome

from .blobs import BLUE, RED, scene
from .robot import FRAME, PATIENCE, wait_for
from .test_3d import INFO, RED_POSITION, depth


def test_found_not_there_and_could_not_look_are_told_apart(robot):
    camera, client = robot.start(ask_timeout=60).film(scene()), robot.client()
    found, absent = client.ask_all(["red", "green"], PATIENCE)
    assert (found.outcome, found.box, found.header.frame_id) == (Outcome.FOUND, RED, FRAME)
    assert (absent.outcome, absent.box, absent.score) == (Outcome.NOT_THERE, None, 0.125)

    flat = client.ask("red", PATIENCE, in_3d=True)
    assert (flat.outcome, flat.reason, flat.box) == (Outcome.COULD_NOT_LOOK, "no_depth", RED)

    camera.cancel()
    blind = wait_for(lambda: (result := client.ask("red", 2.0)).reason == "no_image" and result)
    assert (blind.outcome, blind.reason, blind.found) == (Outcome.COULD_NOT_LOOK, "no_image", False)


def test_it_waits_for_a_node_that_starts_later_and_times_out_without_one(robot):
    client = robot.client()
    assert not client.wait_until_ready(0.1)
    assert client.ask("red", 0.1).reason == "no_node"
    future = client.ask_async("red", PATIENCE)
    robot.model.gate.clear()
    robot.start(wait=False, ask_timeout=600)
    assert future.result().reason == "not_ready"
    robot.model.gate.set()
    assert client.wait_until_ready(PATIENCE)
    assert client.ask("red", 3).reason == "no_image"


def test_a_blocking_ask_works_inside_the_planners_own_callback(robot):
    robot.start(ask_timeout=60).film(scene())
    planner, results = Node("planner", context=robot.probe.context), []
    client = robot.client(planner)
    planner.create_timer(0.05, lambda: results or results.append(client.ask("blue", PATIENCE)))
    robot.spin(planner)
    assert wait_for(lambda: results)[0].box == BLUE


def test_two_planners_asking_the_same_words_each_get_their_own_answer(robot):
    robot.start(ask_timeout=120).model.gate.clear()
    first = robot.client().ask_async("red", PATIENCE)
    robot.wait_for_asks(1)
    robot.send(scene())
    wait_for(lambda: robot.model.runs)
    second = robot.client().ask_async("red", PATIENCE)
    robot.wait_for_asks(2)
    robot.model.gate.set()
    assert first.result().box == RED
    assert not second.done()
    robot.send(scene(red=BLUE))
    assert second.result().box == BLUE


def test_closing_ends_pending_asks_and_a_cancelled_future_does_no_harm(robot):
    client = robot.client()
    cancelled, pending = client.ask_async("red", 600), client.ask_async("red", 600)
    assert cancelled.cancel()
    client.close()
    assert pending.result(0).reason == "no_node"
    with pytest.raises(YoroError, match="closed"):
        client.ask("red")


def test_blocking_in_a_futures_callback_is_refused_rather_than_deadlocked(robot):
    client, errors, done = robot.client(), [], threading.Event()

    def ask_again(_):
        with pytest.raises(YoroError) as error:
            client.ask("red")
        errors.append(str(error.value))
        done.set()

    client.ask_async("red", 600).add_done_callback(ask_again)
    client.close()
    assert done.wait(PATIENCE) and "use ask_async" in errors[0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([" "], "the query is empty"),
        (["red\nblue"], "one line"),
        (["red", "--timeout", "0"], "above 0"),
        (["red", "--namespace", "my robot"], "no ROS namespace"),
        (["red", "--namespace", "nobody_here", "--timeout", "0.1"], "no grounding node answers"),
    ],
)
def test_yoro_ask_names_a_mistake_in_one_line(capsys, arguments, cause):
    assert main(["ask", *arguments]) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1) and cause in err


def test_yoro_ask_from_a_shell_loads_no_torch(robot):
    robot.start(ask_timeout=60).film(scene(), depth=depth(), camera_info=INFO)
    script = (
        "import sys; from yoro_ros.cli.main import main; status = main(); "
        "assert 'torch' not in sys.modules; sys.exit(status)"
    )
    ask = [sys.executable, "-c", script, "ask", "red", "green", "--3d", "--timeout", "60"]
    ask += ["--namespace", robot.namespace]
    red, green = json.loads(subprocess.check_output([*ask, "--json"]))
    assert (red["box"], red["found"], green["outcome"]) == (list(RED), True, "not_there")
    assert red["position"] == pytest.approx(RED_POSITION, abs=1e-3)
    assert subprocess.check_output(ask, text=True).splitlines() == [
        f"red: found at (40, 60, 100, 140), score 0.90, (-0.600, -0.133, 2.000) m in {FRAME}, "
        "0.400 x 0.533 x 0.001 m",
        "green: not there (score 0.12)",
    ]


def test_a_planner_that_never_closes_its_client_exits_cleanly(robot):
    script = "from yoro_ros.ros.client import GroundingClient; GroundingClient().ask_async('red')"
    planner = robot.run(sys.executable, "-c", script)
    assert (planner.wait(PATIENCE), planner.output()) == (0, "")
