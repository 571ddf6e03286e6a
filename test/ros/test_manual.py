"""The manual's snippets run against the default model, and its reference is true to the code."""

import json
import re
import shlex
import time
from dataclasses import fields
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest
from rclpy.action import get_action_server_names_and_types_by_node
from skimage import data

from yoro_ros import Grounder
from yoro_ros.cli.main import COMMANDS, main
from yoro_ros.ros.launch_arguments import ARGUMENTS, read_arguments
from yoro_ros.ros.node.lifecycle import load_grounder
from yoro_ros.ros.parameters import Settings

from ..map import room, test_commands
from ..map.room import CUP, shot
from .robot import PATIENCE, wait_for
from .test_drivers import DRIVERS
from .test_map import Camera

ROOT = Path(__file__).parents[2]
PAGES = {page.stem: page for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
WITH_A_NODE = ("walkthrough", "planner")


def snippets(page):
    """Each one's language and text. A section that says "untested" has none that must run."""
    for section in re.split(r"\n## ", PAGES[page].read_text()):
        if "untested" not in section:
            yield from re.findall(r"```(bash|python)\n(.*?)```", section, re.S)


def commands(text):
    return [shlex.split(line, comments=True) for line in text.replace("\\\n", "").splitlines()]


def table(heading):
    section = PAGES["reference"].read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
    return dict(re.findall(r"^\| `(.+?)` \| \[?`?(.*?)`?(?:\]\(.*?\))? \|", section, re.M))


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """It has the files that the snippets name."""
    monkeypatch.chdir(tmp_path)
    for name in ("photo", "bench", "desk", "shelf"):
        PIL.Image.fromarray(data.coffee()).save(f"{name}.jpg")
    video = cv2.VideoWriter("clip.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 10, (600, 400))
    video.write(data.coffee()[..., ::-1].copy())
    video.release()
    row = {"image": "photo.jpg", "text": "the cup", "bbox": [170, 17, 241, 288], "kind": "noun"}
    Path("photos.jsonl").write_text(json.dumps(row))
    test_commands.write_bag()
    Path("tour").rename("my_bag")


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("README", ["the left cup: found at (1"]),
        ("cameras", ["the saucer: found at", '"query": "all the cups"']),
        ("queries", ["True (1", "False ('in the sink',)"]),
        ("map", ["the red cup: found in map", "seen 12.5"]),
        ("remembering", ["the left gear: found at (1", "\nTrue\n"]),
        ("training", ["100.0"]),
    ],
)
def test_the_snippets_without_a_node(workplace, capsys, monkeypatch, page, printed):
    grounder = room.grounder()

    def load(*_, objects=None, **__):  # Loading it anew for each line would take minutes.
        return Grounder.load_anew(objects=objects) if objects else grounder

    monkeypatch.setattr(Grounder, "load_anew", Grounder.load, raising=False)
    monkeypatch.setattr(Grounder, "load", load)
    monkeypatch.setattr(grounder, "close", lambda: None)
    names = dict(zip(("rgb", "depth", "intrinsics", "pose"), shot(CUP), strict=True))
    names |= {} if page == "map" else {"rgb": data.coffee(), "box": (170, 17, 411, 305)}
    for language, text in snippets(page):
        if language == "python":
            exec(text, names)
        for program, *arguments in commands(text) if language == "bash" else ():
            is_elsewhere = program in ("make", "claude")  # test_agents.py runs the latter.
            assert is_elsewhere or program.endswith("yoro") and main(arguments) == 0
    output = capsys.readouterr().out
    assert [one for one in printed if one not in output] == [], output


def test_no_page_has_snippets_that_no_test_runs():
    tested = {"README", "cameras", "queries", "map", "remembering", "training", *WITH_A_NODE}
    assert {page for page in PAGES if [*snippets(page)]} == tested


def test_the_walk_through_and_the_planner(robot, tf, workplace, capsys):
    (launch,), *asked = (commands(text) for _, text in snippets("walkthrough"))
    given = read_arguments(dict(word.split(":=") for word in launch[4:]))
    robot.start(factory=load_grounder, wait=False, **given.parameters)
    robot.wait_until_ready(timeout=1800)
    Camera(robot, tf, shot(CUP), worlds=("map", "base_link"))
    client = robot.client()
    wait_for(lambda: time.sleep(0.2) or client.where("the cup", PATIENCE).found, 5 * PATIENCE)
    wait_for(lambda: any(message.detections for message in robot.detections_3d))

    for _, *arguments in (line for lines in asked for line in lines):
        assert main([*arguments, "--namespace", robot.namespace, "--timeout", "600"]) == 0
    program = "\n".join(text for _, text in snippets("planner"))
    exec(program.replace('"/yoro"', repr(robot.namespace)), {})
    output = capsys.readouterr().out
    number = r"-?\d+(?:\.\d+)?"
    for shown in re.findall(r"```text\n(.*?)```", PAGES["walkthrough"].read_text(), re.S):
        for line in re.sub(", (out of view|last seen).*", "", shown).splitlines():
            assert re.search(number.join(map(re.escape, re.split(number, line))), output), output
    assert re.search(r"m in base_link, .* points", output) and "\nconfirmed\n" in output
    position = re.search(r"the red cup is at \((.*)\) m in map", output)[1].split(",")
    assert room.is_at(np.array(position, float), CUP)


def test_the_reference_lists_every_parameter_argument_and_command():
    defaults = {one.name: json.dumps(one.default) for one in fields(Settings)}
    assert table("Parameters") == defaults
    assert table("Launch arguments") == {n: json.dumps(one) for n, (one, _) in ARGUMENTS.items()}
    assert list(table("Commands")) == [f"yoro {name}" for name in COMMANDS]


def test_the_reference_lists_every_topic_service_and_action(robot):
    node = robot.start().node
    node_name = node.get_name(), node.get_namespace()

    def offered(pairs):
        names = {name.removeprefix(f"{robot.namespace}/"): kind for name, (kind,) in pairs}
        stock = re.compile("grounding_node/|/rosout|/parameter_events|.*/_action/")
        return {n: re.sub("/.*/", "/", kind) for n, kind in names.items() if not stock.match(n)}

    subscribed = node.get_subscriber_names_and_types_by_node(*node_name)
    assert table("Subscribed topics") == offered(subscribed)
    assert table("Published topics") == offered(
        node.get_publisher_names_and_types_by_node(*node_name)
    )
    calls = node.get_service_names_and_types_by_node(*node_name)
    calls += get_action_server_names_and_types_by_node(node, *node_name)
    assert table("Services and actions") == offered(calls)


def test_the_cameras_lines_are_those_that_are_tested():
    text = PAGES["cameras"].read_text()
    assert [name for name, one in DRIVERS.items() if f"`{one.line}`" not in text] == []


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [*PAGES.values(), ROOT / "CHANGELOG.md", *ROOT.glob("models/*/README.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
            slugs = [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
            assert anchor in slugs, f"{page.name}: {path}#{anchor}"
