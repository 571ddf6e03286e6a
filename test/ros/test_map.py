"""The node's map with the default model, asked by a planner and by an agent over MCP."""

import asyncio
import json
import os
import sys
import time

import pytest
from mcp import Client, StdioServerParameters
from visualization_msgs.msg import MarkerArray

from yoro_ros.errors import InputError
from yoro_ros.geometry.transform import Transform
from yoro_ros.ros.node.lifecycle import load_grounder

from ..image import cameras
from ..map import room
from ..map.room import CUP, FAR_CAT, is_at, shot
from .robot import PATIENCE, header_at, wait_for

INFO = cameras.calibration(room.SIZE, room.FOCAL, (319.5, 239.5))


class Camera:
    """It films its `view` with depth and tf, three times a second."""

    def __init__(self, robot, tf, view, worlds=("map",)):
        self._robot, self._tf, self.view, self._worlds = robot, tf, view, worlds
        self._shoot()
        robot.probe.create_timer(1 / 3, self._shoot)

    def _shoot(self):
        (rgb, metres, _, pose), header = self.view, header_at(time.time())
        for world in self._worlds:
            self._tf.send(world, header, Transform(pose[:3, :3], pose[:3, 3]))
        self._robot.send(INFO, header, "camera_info")
        self._robot.send(cameras.encoded_depth(metres, "16UC1"), header, "depth")
        self._robot.send(rgb, header)


async def agent(calls, *flags):
    """The tools' names, and what each call returns."""
    command = ["-m", "yoro_ros.cli.main", "mcp", *flags]
    server = StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    async with Client(server) as client:
        names = {tool.name for tool in (await client.list_tools()).tools}
        return names, [await client.call_tool(*call) for call in calls]


def test_a_thing_that_left_the_view_is_found_by_every_way_of_asking(robot, tf, tmp_path):
    file = str(tmp_path / "map.db")
    robot.start(factory=load_grounder, map=file, target_frame="map", ask_timeout=60, wait=False)
    robot.wait_until_ready(timeout=1800)
    client, markers = robot.client(), robot.listen(MarkerArray, "map_markers")
    assert client.where("the cup", PATIENCE).reason == "no_image"

    camera = Camera(robot, tf, shot(CUP))
    wait_for(lambda: time.sleep(0.2) or client.where("the cup", PATIENCE).found, 5 * PATIENCE)
    asked = client.ask("the teacup", PATIENCE, in_3d=True)
    known = client.where("the teacup", PATIENCE)  # At once.
    assert asked.found and is_at(known.position, CUP) and known.score >= 0.99 * asked.score
    assert b"teacup" in robot.node._mapper.map.contents.objects["found_as"]
    wait_for(lambda: robot.node._mapper.map.contents.objects["crops"].any())
    camera.view = shot(CUP, FAR_CAT, y=-1.75)
    wait_for(lambda: time.sleep(0.2) or client.where("the cat", PATIENCE).found)
    cup = client.where("the cup", PATIENCE)
    assert is_at(cup.position, CUP) and (cup.frame_id, cup.status) == ("map", "out_of_view")
    assert "cat" in [one.label for one in client.inventory(timeout=PATIENCE).instances]
    wait_for(lambda: markers and "cat" in [one.text for one in markers[-1].markers])

    calls = [
        ("where", {"query": "the cup"}),
        ("find", {"query": "the cat"}),
        ("find", {"query": "the bicycle"}),
        ("where", {"query": " "}),
        ("remember", {"name": "Chelsea", "description": "the cat"}),
        ("picture", {"queries": ["the cat"]}),
    ]
    flags = ["--namespace", robot.namespace, "--timeout", str(PATIENCE)]
    names, (*replies, picture) = asyncio.run(agent(calls, *flags))
    assert names == {"find", "where", "inventory", "approach", "remember", "forget", "picture"}
    mapped, seen, absent, blank, remembered = (one.structured_content for one in replies)
    assert mapped["frame_id"] == seen["frame_id"] == "map" and "metres" in mapped["units"]
    assert is_at(mapped["instances"][0]["position"], CUP)
    assert is_at(seen["instances"][0]["position"], FAR_CAT)
    outcomes = [one["outcome"] for one in (absent, blank, remembered)]
    assert outcomes == ["not_there", "could_not_look", "found"], remembered
    assert picture.content[0].mime_type == "image/jpeg"
    assert json.loads(picture.content[1].text)[0]["found"]
    assert "640 x 480 pixels" in picture.content[2].text

    names, (from_file,) = asyncio.run(agent(calls[:1], "--map", file))  # While the node writes it.
    assert names == {"where", "inventory", "approach"}
    assert from_file.structured_content["instances"][0]["id"] == cup.id


def test_a_map_without_a_target_frame_is_refused_at_start(robot, tmp_path):
    with pytest.raises(InputError, match="set target_frame"):
        robot.start(map=str(tmp_path / "map.db"))


def test_a_node_without_a_map_says_so(robot):
    assert robot.start().client().where("the cup", PATIENCE).reason == "no_map"
