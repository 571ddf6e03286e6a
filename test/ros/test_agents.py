"""`yoro mcp` as an agent meets it, and what the commands say was understood."""

import asyncio
import json
import os
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from mcp import Client, StdioServerParameters

from yoro_ros.cli.main import main
from yoro_ros.ros.services import ground_service

from .blobs import RED, scene
from .robot import PATIENCE

ROOT = Path(__file__).parents[2]
YORO = f"{sys.executable} -m yoro_ros.cli.main"


def converse(words, calls, env=None):
    """`env` is added to the little that the SDK passes on."""

    async def run():
        server = StdioServerParameters(command=words[0], args=words[1:], env=env, cwd="/")
        async with Client(server) as client:
            tools = (await client.list_tools()).tools
            return tools, [await client.call_tool(*call) for call in calls]

    return asyncio.run(run())


def arrays(schema):
    if isinstance(schema, dict | list):
        yield from [schema] if isinstance(schema, dict) and schema.get("type") == "array" else []
        for part in schema.values() if isinstance(schema, dict) else schema:
            yield from arrays(part)


def test_schemas_are_strict_and_each_failure_is_an_error_with_its_cure(robot):
    robot.start(ask_timeout=60).film(scene())
    calls = {
        "treshold'; use query": ("find", {"query": "red", "treshold": 0.1}),
        "set its parameter map": ("inventory", {"names": None}),
        "the query is empty": ("find", {"query": " "}),
        "(x0, y0, x1, y1)": ("remember", {"name": "gear", "description": None, "box": [1, 2, 3]}),
        "out of memory": ("find", {"query": "run out of memory"}),
    }
    words = f"{YORO} mcp --namespace {robot.namespace} --timeout {PATIENCE}".split()
    fine = [("find", {"query": "green"}), ("picture", {"queries": None})]
    tools, (absent, picture, *failed) = converse(words, [*fine, *calls.values()], dict(os.environ))
    schemas = [tool.input_schema for tool in tools]
    assert all(one["additionalProperties"] is False for one in schemas)
    assert len(lists := [*arrays(schemas)]) == 3 and all(one["items"]["type"] for one in lists)
    assert not absent.is_error and absent.structured_content["outcome"] == "not_there"
    assert not picture.is_error and picture.content[0].mime_type == "image/jpeg"
    for cure, reply in zip(calls, failed, strict=True):
        assert reply.is_error and cure in reply.content[0].text


def test_the_manuals_line_works_in_the_sdks_default_environment(robot, tmp_path):
    """Here `yoro` finds its code only through the workspace, as a real one finds ROS."""
    robot.start(ask_timeout=60).film(scene())
    (setup := tmp_path / "ws/install/setup.bash").parent.mkdir(parents=True)
    setup.write_text(f"echo sourced; export PYTHONPATH={ROOT} SOURCED='{YORO}'")
    (yoro := tmp_path / "yoro_venv/bin/yoro").parent.mkdir(parents=True)
    yoro.write_text(f'#!/bin/sh\nexec $SOURCED "$@" --namespace {robot.namespace} --timeout 60')
    yoro.chmod(0o755)
    line = re.search("^claude mcp add yoro -- (.*)", (ROOT / "docs/map.md").read_text(), re.M)[1]
    typed = subprocess.check_output(["bash", "-c", f"printf '%q ' {line}"], text=True)
    _, (red,) = converse(shlex.split(typed), [("find", {"query": "red"})], {"HOME": str(tmp_path)})
    assert not red.is_error and red.structured_content["box"] == list(RED)


def test_without_ros_the_server_starts_and_says_how_to_cure_that():
    script = "import sys; sys.modules['rclpy'] = None; from yoro_ros.cli.main import main; main()"
    words, env = [sys.executable, "-c", script, "mcp"], {"PYTHONPATH": str(ROOT)}
    _, (reply,) = converse(words, [("find", {"query": "red"})], env)
    assert reply.is_error and "must source the workspace" in reply.structured_content["message"]


def test_a_refusal_holds_the_cause_that_the_node_knows(robot):
    client = robot.start(ask_timeout=60).client()
    assert client.wait_until_ready(PATIENCE)
    assert re.search(f"no images.*{robot.namespace}/image", client.ask("red", 2).message)
    robot.film(scene())
    assert "no 3D: no" in client.ask("red", PATIENCE, in_3d=True).message


def test_yoro_ask_shows_what_was_looked_for_and_every_doubt(robot, capsys, monkeypatch):
    doubts = {"label": "red cup", "ambiguous": True, "unconfirmed": ("on the wall",)}
    message = ground_service.answer_message
    monkeypatch.setattr(
        ground_service, "answer_message", lambda one, *rest: message(replace(one, **doubts), *rest)
    )
    robot.start(ask_timeout=60).film(scene())
    words = ["ask", "red", "--namespace", robot.namespace, "--timeout", "60"]
    assert main(words) == 0 and capsys.readouterr().out.splitlines() == [
        'red: found at (40, 60, 100, 140), score 0.90, though "on the wall" could not be confirmed',
        "  ambiguous: another object fits as well",
        "  looked for: red cup",
    ]
    assert main([*words, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["label"] == "red cup"
