"""How the process ends. `respawn` relies on it."""

import signal
import sys

import pytest

from .blobs import scene
from .robot import BLOB_NODE, PATIENCE, reasons_in, wait_for


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_even_twice_exits_cleanly_after_replying(robot, number):
    node = robot.launch(ask_timeout=600)
    robot.wait_until_ready()
    robot.say("ask", "#t\nred")
    robot.status(lambda status: ("pending_asks", "1") in [(v.key, v.value) for v in status.values])
    node.send_signal(number)
    node.send_signal(number)
    assert node.wait(PATIENCE) == 0
    assert "Traceback" not in node.output()
    assert reasons_in(robot.reply("t")) == ["not_ready"]


def test_ctrl_c_works_during_an_engine_build(robot):
    node = robot.launch(model="slow-to-build")
    wait_for(lambda: "building" in node.output())
    node.send_signal(signal.SIGINT)
    assert node.wait(PATIENCE) == 0
    assert "Traceback" not in node.output()


@pytest.mark.parametrize(
    ("question", "cause"),
    [("lose the GPU", "illegal memory access"), ("hang", "the model is hung")],
)
def test_a_fatal_fault_replies_and_ends_the_process(robot, question, cause):
    node = robot.launch(watchdog_timeout=3, ask_timeout=600)
    robot.wait_until_ready()
    robot.film(scene())
    robot.say("ask", f"#t\n{question}")
    assert node.wait(PATIENCE) == 1
    assert cause in node.output()
    assert reasons_in(robot.reply("t")) == ["error"]
    robot.wait_until_ready(False)


def test_so_does_native_code_that_freezes_the_interpreter(robot):
    node = robot.launch(watchdog_timeout=1, query="freeze the interpreter")
    robot.wait_until_ready()
    robot.film(scene())
    assert node.wait(PATIENCE) == 1
    assert "blobs.py" in node.output()  # It shows where.


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"backend": "cuda"}, "backend must be one of auto, tensorrt"),
        ({"threshold": 7.5}, "threshold must be a number from -1 to 1"),
        ({"query": "x" * 1001}, "1,001 characters"),
    ],
    ids=["choice", "range", "query"],
)
def test_a_bad_parameter_gets_one_line(robot, parameters, cause):
    node = robot.launch(**parameters)
    assert node.wait(PATIENCE) == 2
    (line,) = node.output().splitlines()
    assert cause in line


def test_a_missing_parameter_file_is_named(robot, tmp_path):
    node = robot.run(*BLOB_NODE, "--ros-args", "--params-file", str(tmp_path / "nowhere.yaml"))
    assert node.wait(PATIENCE) == 2
    assert "nowhere.yaml" in node.output().splitlines()[-1] and "Traceback" not in node.output()


def test_an_unknown_model_ends_the_process_with_one_line(robot):
    node = robot.launch((sys.executable, "-m", "yoro_ros.ros.main"), model="yoro-huge")
    assert node.wait(5 * PATIENCE) == 2
    assert "yoro-huge" in node.output().splitlines()[-1] and "Traceback" not in node.output()
