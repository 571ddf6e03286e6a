"""From "bring me my mug" to a goal for Nav2 and an object for MoveIt.

It needs a grounding node that keeps a map. The grasp itself is left to you.
"""

import argparse
import sys
import time

import rclpy
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from moveit_msgs.msg import CollisionObject
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.node import Node
from shape_msgs.msg import SolidPrimitive

from yoro_ros.ros.client import GroundingClient, Result
from yoro_ros.ros.messages import pose_of

PATIENCE = 60.0  # Seconds.
FIRST_OUTLINE = 600.0  # Seconds. The first oriented box downloads a model.


def choose(eyes: GroundingClient, query: str) -> Result:
    """Ask the map, and then the person if several things fit."""
    thing = eyes.where(query, PATIENCE)
    for meant in thing.elsewhere:  # What is left may be a look-alike.
        sys.exit(f"I cannot fetch that: {meant.label} {meant.id} is gone.")
    if not thing.found:
        sys.exit(f"I cannot fetch that: {thing.message or 'I have not seen it'}.")
    if not thing.ambiguous:
        return thing
    rivals = {str(number): one for number, one in enumerate(thing.rivals, start=1)}
    for number, one in rivals.items():
        print(f"{number}: {one.hint}")
    return rivals.get(input("Which one? ").strip()) or sys.exit("That is none of those numbers.")


def drive(node: Node, pose: PoseStamped) -> None:
    nav2 = ActionClient(node, NavigateToPose, "navigate_to_pose")
    if not nav2.wait_for_server(PATIENCE):
        sys.exit("Nav2 is not running.")
    rclpy.spin_until_future_complete(
        node, sent := nav2.send_goal_async(NavigateToPose.Goal(pose=pose))
    )
    if not sent.result().accepted:
        sys.exit("Nav2 refused the goal.")
    rclpy.spin_until_future_complete(node, ended := sent.result().get_result_async())
    if ended.result().status != GoalStatus.STATUS_SUCCEEDED:
        sys.exit("Nav2 did not reach the goal.")


def add_to_scene(node: Node, thing: Result) -> None:
    """Under the map's id, so that two cups are two objects."""
    assert thing.location
    body = CollisionObject(id=thing.id, operation=CollisionObject.ADD, pose=pose_of(thing.location))
    body.header.frame_id = thing.frame_id
    body.primitives = [SolidPrimitive(type=SolidPrimitive.BOX, dimensions=thing.location.size)]
    body.primitive_poses = [PoseStamped().pose]
    scene = node.create_publisher(CollisionObject, "collision_object", 1)
    deadline = time.monotonic() + PATIENCE
    while not scene.get_subscription_count():
        if time.monotonic() > deadline:
            sys.exit("MoveIt is not running.")
        time.sleep(0.1)
    scene.publish(body)
    scene.wait_for_all_acked(Duration(seconds=PATIENCE))


def fetch(node: Node, eyes: GroundingClient, query: str) -> None:
    thing = choose(eyes, query)
    place = eyes.approach(thing.id, distance=0.8, timeout=PATIENCE)
    if not place.goal:
        sys.exit(f"I cannot get there: {place.message}.")
    goal = place.goal.pose.position
    print(f"Driving to ({goal.x:.2f}, {goal.y:.2f}) in {place.frame_id}, for {thing.id}.")
    drive(node, place.goal)
    seen = eyes.ask(thing.id, FIRST_OUTLINE, points=True)  # Words could find a look-alike.
    if not seen.found:
        sys.exit(f"I cannot see it: {seen.message}.")
    add_to_scene(node, seen)
    print(f"The {thing.label} is here, and MoveIt knows it as {seen.id}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("query", help='such as "bring me the white mug"')
    parser.add_argument("--namespace", default="/yoro", help="the grounding node's")
    args = parser.parse_args(rclpy.utilities.remove_ros_args()[1:])
    rclpy.init()
    node = rclpy.create_node("fetch")
    try:
        with GroundingClient(node, args.namespace) as eyes:
            eyes.wait_until_ready(PATIENCE)
            fetch(node, eyes, args.query)
    finally:
        rclpy.try_shutdown()


if __name__ == "__main__":
    main()
