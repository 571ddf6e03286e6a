"""Start the real node, play photographs to it over DDS, and query it as a planner would."""

import argparse
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import demo_map
import demo_points
import numpy as np
import PIL.Image
import rclpy
from rclpy.node import Node
from sensor_msgs.msg import Image
from skimage import data
from std_msgs.msg import Header, String
from vision_msgs.msg import Detection2DArray

from yoro_ros.ros.client import GroundingClient
from yoro_ros.ros.loopback import stay_on_loopback
from yoro_ros.ros.messages import box_of, image_message, stamp_ns
from yoro_ros.ros.protocol import LATCHED

FRAMES_PER_SECOND = 10
START_SECONDS = 1800  # the first run downloads the towers and builds the engines
REPLY_SECONDS = 60
ABSENT = "the elephant"


def scenes() -> dict[str, tuple[np.ndarray, list[str]]]:
    motorcycle = data.stereo_motorcycle()[0]
    return {
        "coffee": (data.coffee(), ["the cup", "the saucer"]),
        "astronaut": (data.astronaut(), ["the woman", "the helmet", "the flag"]),
        "motorcycles": (
            np.hstack([motorcycle, motorcycle[:, ::-1]]),
            ["the left motorcycle", "the right motorcycle"],
        ),
    }


class Robot(Node):
    """A camera and a planner, using the node's public topics only."""

    def __init__(self, grounding_node: subprocess.Popen) -> None:
        super().__init__("demo", namespace="/yoro")
        self._grounding_node = grounding_node
        self._frame: Image | None = None
        self._latest: dict[str, Any] = {}
        self._camera = self.create_publisher(Image, "image", 1)
        self._query = self.create_publisher(String, "query", LATCHED)
        self._listen(String, "active_queries", LATCHED)
        self._listen(Detection2DArray, "detections", 1)
        self._listen(Image, "overlay", 1)
        self.create_timer(1 / FRAMES_PER_SECOND, self._capture)

    def look(self, rgb: np.ndarray, queries: list[str]) -> tuple[Detection2DArray, np.ndarray]:
        """Set the standing queries, show `rgb`, and return its detections and overlay."""
        text = "\n".join(queries)
        self._query.publish(String(data=text))
        self.wait(lambda: self._latest.get("active_queries") == String(data=text), "query in force")
        self._frame, since = image_message(rgb, Header()), self.get_clock().now().nanoseconds

        def fresh(topic: str) -> bool:
            return topic in self._latest and stamp_ns(self._latest[topic].header) > since

        self.wait(lambda: fresh("detections") and fresh("overlay"), "detections")
        overlay = self._latest["overlay"]
        pixels = np.frombuffer(overlay.data, np.uint8).reshape(overlay.height, overlay.width, 3)
        return self._latest["detections"], pixels

    def wait(self, condition: Callable[[], bool], what: str, limit: float = REPLY_SECONDS) -> None:
        deadline = time.monotonic() + limit
        while not condition():
            if self._grounding_node.poll() is not None:
                sys.exit("demo: the node stopped; its reason is above")
            if time.monotonic() > deadline:
                sys.exit(f"demo: no {what} after {limit} s; see docs/troubleshooting.md")
            rclpy.spin_once(self, timeout_sec=0.1)

    def _listen(self, kind: type, topic: str, qos: Any) -> None:
        self.create_subscription(kind, topic, lambda m: self._latest.update({topic: m}), qos)

    def _capture(self) -> None:
        if self._frame is not None:
            self._frame.header = Header(stamp=self.get_clock().now().to_msg(), frame_id="camera")
            self._camera.publish(self._frame)


@contextmanager
def running_node(backend: str) -> Iterator[subprocess.Popen]:
    executable = Path(sys.executable).with_name("grounding_node")
    parameters = ["-p", f"backend:={backend}", "-p", f"ask_timeout:={REPLY_SECONDS / 2}"]
    process = subprocess.Popen([executable, "--ros-args", "-r", "__ns:=/yoro", *parameters])
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        process.wait()


def show_scene(robot: Robot, rgb: np.ndarray, queries: list[str], picture: Path) -> int:
    """Print each query's detection and save the overlay; return how many were found."""
    detections, overlay = robot.look(rgb, queries)
    entries = {entry.results[0].hypothesis.class_id: entry for entry in detections.detections}
    print(f"\n{picture.stem}, {rgb.shape[1]} x {rgb.shape[0]}, standing queries:")
    for query in queries:
        outcome = "not found"
        if entry := entries.get(query):
            corners = ", ".join(f"{value:.0f}" for value in box_of(entry))
            outcome = f"score {entry.results[0].hypothesis.score:.2f}  box ({corners})"
        print(f"  {query:22}{outcome}")
    PIL.Image.fromarray(overlay).save(picture)
    print(f"  overlay saved as {picture}")
    return len(entries)


def play(robot: Robot, client: GroundingClient, out: Path) -> None:
    robot.wait(lambda: client.wait_until_ready(0), "ready node", START_SECONDS)
    out.mkdir(parents=True, exist_ok=True)
    found = sum(show_scene(robot, *scene, out / f"{name}.png") for name, scene in scenes().items())
    if not found:
        sys.exit("demo: the node found nothing; see docs/troubleshooting.md")
    reply = client.ask_async(ABSENT, REPLY_SECONDS)
    robot.wait(reply.done, "answer")
    print(f"\nasked once:\n  {ABSENT:22}{reply.result().outcome.value.replace('_', ' ')}")
    show_points(robot, client, out / "points.png")


def show_points(robot: Robot, client: GroundingClient, picture: Path) -> None:
    rgb, messages = demo_points.stereo_frame()
    options: dict[str, Any] = {"masks": True, "points": True, **messages}
    reply = client.ask_async(demo_points.SENTENCE, START_SECONDS, **options)
    robot.wait(reply.done, "mask", START_SECONDS)
    if not (found := reply.result()).found:
        sys.exit(f"demo: no points ({found.reason or 'not found'}); see docs/troubleshooting.md")
    PIL.Image.fromarray(demo_points.picture(rgb, found)).save(picture)
    print(f"\ncalled for a mask and points:\n  {found.query:22}{demo_points.summary(found)}")
    print(f"  picture saved as {picture}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("demo_output"), help="for the overlays")
    parser.add_argument("--backend", default="auto")
    args = parser.parse_args()
    stay_on_loopback()
    rclpy.init()
    try:
        with running_node(args.backend) as node, GroundingClient(robot := Robot(node)) as client:
            play(robot, client, args.out)
        if not demo_map.show(args.backend):
            sys.exit("demo: the map lost the motorcycle; see docs/troubleshooting.md")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        rclpy.try_shutdown()


if __name__ == "__main__":
    main()
