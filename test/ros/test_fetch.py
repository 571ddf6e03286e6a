"""A whole fetch with the default model: by the example program, and by an agent over MCP."""

import asyncio
import json
import runpy
import sys
import time
from pathlib import Path
from types import SimpleNamespace as Fields

import numpy as np
import pytest
import rclpy.action
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.task import Future
from std_msgs.msg import Header

from yoro_ros.geometry.transform import Transform
from yoro_ros.ros.node.lifecycle import load_grounder
from yoro_ros.ros.protocol import COSTMAP, LATCHED

from ..map.room import CUP, is_at, shot
from .robot import PATIENCE, header_at, wait_for
from .test_map import Camera, agent

EXAMPLE = Path(__file__).parents[2] / "examples/fetch.py"
TWIN = ("cup", -0.2)


def done(result):
    future = Future()
    future.set_result(result)
    return future


def example(monkeypatch, goals, bodies):
    """Its `fetch`, and a node for it. Nav2 and MoveIt have no wheels, so they are stood in for."""

    def send_goal_async(goal):
        goals.append(goal.pose)
        arrived = done(Fields(status=GoalStatus.STATUS_SUCCEEDED))
        return done(Fields(accepted=True, get_result_async=lambda: arrived))

    class CollisionObject(Fields):
        ADD, header = b"\0", Header()

    nav2 = Fields(wait_for_server=bool, send_goal_async=send_goal_async)
    scene = Fields(publish=bodies.append, get_subscription_count=lambda: 1, wait_for_all_acked=id)
    monkeypatch.setitem(sys.modules, "nav2_msgs.action", Fields(NavigateToPose=Fields(Goal=Fields)))
    monkeypatch.setitem(sys.modules, "moveit_msgs.msg", Fields(CollisionObject=CollisionObject))
    monkeypatch.setattr(rclpy.action, "ActionClient", lambda *_: nav2)
    monkeypatch.setattr(rclpy, "spin_until_future_complete", lambda *_: None)
    return runpy.run_path(str(EXAMPLE))["fetch"], Fields(create_publisher=lambda *_: scene)


@pytest.fixture
def scene(robot, tf, tmp_path):
    """A client, a camera that films two cups, and the id of the one at `CUP`."""
    file = str(tmp_path / "map.db")
    robot.start(factory=load_grounder, map=file, target_frame="map", ask_timeout=60, wait=False)
    robot.wait_until_ready(timeout=1800)
    client, camera = robot.client(), Camera(robot, tf, shot(CUP, TWIN))
    wait_for(lambda: time.sleep(0.2) or client.where("the cup", PATIENCE).ambiguous, 5 * PATIENCE)
    return client, camera, client.where("the leftmost cup", PATIENCE).id


def test_the_example_asks_back_drives_and_confirms(robot, scene, monkeypatch):
    (client, camera, id), goals, bodies = scene, [], []
    shown = robot.listen(PoseStamped, "approach_goal", LATCHED)
    fetch, node = example(monkeypatch, goals, bodies)
    rivals = [one.id for one in client.where("the cup", PATIENCE).rivals]
    monkeypatch.setattr("builtins.input", lambda _: str(rivals.index(id) + 1))
    fetch(node, client, "bring me the cup")
    (goal,), (body,) = goals, bodies
    place, middle = goal.pose.position, body.pose.position
    assert goal.header.frame_id == "map" and goal.header.stamp.sec and place.z == 0
    assert (place.x, place.y) == pytest.approx((0.23, 0.07), abs=0.06)
    assert body.id == id and middle.y == pytest.approx(CUP[1], abs=0.08)
    wait_for(lambda: shown == goals)

    grid = OccupancyGrid(header=Header(frame_id="map"), data=[100] * 3000 + [0] * 1000)
    grid.info.resolution, grid.info.width, grid.info.height = 0.05, 50, 80
    grid.info.origin.position.x, grid.info.origin.position.y = -1.0, -2.5  # Free from y = 0.5.
    robot.probe.create_publisher(OccupancyGrid, COSTMAP, LATCHED).publish(grid)
    wait_for(lambda: client.approach(id, timeout=PATIENCE).goal.pose.position.y >= 0.5)

    robot.query(id)
    (tracked,) = wait_for(lambda: [one for one in robot.detections if one.detections])[0].detections
    assert tracked.id == id and tracked.bbox.center.position.x < 320
    robot.query("")

    assert client.remember("my mug", id=id, timeout=PATIENCE).found
    camera.view = shot(TWIN)
    wait_for(lambda: time.sleep(0.2) or not client.where(id, PATIENCE).found)
    with pytest.raises(SystemExit, match=f"{id} is gone"):
        fetch(node, client, "bring me my mug")
    assert len(goals) == len(bodies) == 1


@pytest.mark.long
def test_an_agent_can_do_the_same(robot, tf, scene):
    _, _, id = scene
    base = Transform(np.array([[0, -1.0, 0], [1, 0, 0], [0, 0, 1]]), np.array([0.5, 2, 0]))
    robot.probe.create_timer(0.2, lambda: tf.send("map", header_at(time.time(), "base_link"), base))
    calls = [
        ("where", {"query": "the cup"}),
        ("picture", {"queries": ["the cup"]}),
        ("approach", {"id": id, "distance": 0.9}),
        ("find", {"query": id, "frame": "map"}),
        ("find", {"query": "the blue cup"}),
        ("remember", {"name": "Bob", "id": id}),
        ("where", {"query": "Bob"}),
        ("forget", {"name": "Bob"}),
        ("where", {"query": id}),
        ("forget", {"id": id}),
        ("approach", {"id": id}),
    ]
    flags = ["--namespace", robot.namespace, "--timeout", str(PATIENCE)]
    _, replies = asyncio.run(agent(calls, *flags))
    assert [one.is_error for one in replies] == [False] * 10 + [True]
    cups, _, place, seen, blue, _, bob, _, cup, _, lost = (r.structured_content for r in replies)
    assert cups["ambiguous"] and len({one["hint"] for one in cups["rivals"]}) == 2
    (drawn,) = json.loads(replies[1].content[1].text)
    assert [one["number"] for one in drawn["rivals"]] == [1, 2]
    assert {one["id"] for one in drawn["rivals"]} == {one["id"] for one in cups["rivals"]}
    assert np.hypot(place["goal"]["x"] - 1, place["goal"]["y"] - 0.3) == pytest.approx(
        0.9, abs=0.06
    )
    assert place["robot"] == {"x": 0.5, "y": 2, "yaw": 1.571, "frame_id": "map"}
    assert seen["id"] == bob["id"] == cup["id"] == id and is_at(seen["position"], CUP)
    assert cup["instances"][0]["label"] != "bob" and "no object" in lost["message"]
    assert blue["outcome"] == "not_there" and blue["best_guess"]["box"]
