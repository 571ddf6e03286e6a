"""Run the real node on loopback for a bounded time, and fail if it crashes, goes mute or grows.

Queries change, the camera restarts in another form, and one frame in twenty is malformed. Asks take
turns with calls of `ground` and goals of `find`, some of which are cancelled. With --calm none of
that happens, which measures the delay of a node that is slower than its camera.
"""

import argparse
import itertools
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image
from skimage import data
from std_msgs.msg import Header, String
from vision_msgs.msg import Detection2DArray

from yoro_ros.ros.client import GroundingClient
from yoro_ros.ros.loopback import stay_on_loopback
from yoro_ros.ros.messages import image_message, stamp_ns
from yoro_ros.ros.protocol import LATCHED

NOUNS = ("the cup", "the spoon", "the left saucer", "the table", "the giraffe")
ABSENT = "the giraffe"
CALLS: dict[int, dict[str, Any]] = {1: {"max_instances": 3}, 2: {"points": True, "masks": True}}
CAMERAS = (
    (ReliabilityPolicy.RELIABLE, "rgb8", (640, 480)),
    (ReliabilityPolicy.BEST_EFFORT, "bgr8", (320, 240)),
    (ReliabilityPolicy.RELIABLE, "bgr8", (1280, 720)),
)
CAMERA_SECONDS, QUERY_SECONDS, ASK_SECONDS = 40.0, 7.0, 2.3
ROUND_SECONDS = CAMERA_SECONDS * len(CAMERAS)  # Memory is compared at its peak in a whole round.
WARM_SECONDS = 600
ALLOWED_GROWTH = 0.03


def run_camera(form: tuple, rate: float, seconds: float, calm: bool, stop: threading.Event) -> None:
    """One life of an RGB-D driver, as a DDS participant of its own."""
    reliability, encoding, (width, height) = form
    context = rclpy.Context()
    rclpy.init(args=[], context=context)
    node = Node("camera", namespace="/yoro", context=context)
    qos = QoSProfile(depth=2, reliability=reliability)
    colour, ranges = (node.create_publisher(Image, name, qos) for name in ("image", "depth"))
    calibration = node.create_publisher(CameraInfo, "camera_info", qos)
    info = CameraInfo(k=[500.0, 0.0, width / 2, 0.0, 500.0, height / 2, 0.0, 0.0, 1.0])
    depth = Image(width=width // 4, height=height // 4, step=width // 2, encoding="16UC1")
    depth.data.frombytes(np.full(depth.width * depth.height, 800, "<u2").tobytes())
    photo = cv2.resize(data.coffee()[..., :: 1 if encoding == "rgb8" else -1], (width + 64, height))

    started = time.monotonic()
    for number in range(1, int(seconds * rate)):
        if stop.wait(started + number / rate - time.monotonic()):
            break
        pan = abs(number % 128 - 64)
        frame = image_message(photo[:, pan : pan + width], Header())
        frame.encoding = encoding
        if number % 20 == 0 and not calm:
            fault = (("encoding", "hsv8"), ("height", 2 * height), ("step", 1))[number // 20 % 3]
            setattr(frame, *fault)
        header = Header(stamp=node.get_clock().now().to_msg(), frame_id="camera")
        for publisher, message in ((colour, frame), (ranges, depth), (calibration, info)):
            message.header = header
            publisher.publish(message)
    node.destroy_node()
    context.try_shutdown()


class Planner(Node):
    def __init__(self, pid: int, calm: bool) -> None:
        super().__init__("soak", namespace="/yoro")
        self.client = GroundingClient(self)
        self.asks: list[Future] = []
        self.ask_seconds: list[float] = []
        self.frame_seconds: list[float] = []
        self.megabytes: dict[float, float] = {}
        self.figures: dict[str, str] = {}
        self._pid, self._calm, self._texts = pid, calm, self._fresh_texts()
        self._query = self.create_publisher(String, "query", LATCHED)
        self.create_subscription(Detection2DArray, "detections", self._on_detections, 100)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)

    def start(self) -> None:
        self._change_queries()
        self.create_timer(ASK_SECONDS, self._ask)
        if not self._calm:
            self.create_timer(QUERY_SECONDS, self._change_queries)

    def _fresh_texts(self) -> Iterator[str]:
        """Every other text is new, so that a cache without a bound would show."""
        for number, noun in enumerate(itertools.cycle(NOUNS)):
            yield f"{noun} on shelf {number}" if number % 2 else noun

    def _change_queries(self) -> None:
        count = 1 if self._calm else 1 + len(self.asks) % 3
        self._query.publish(String(data="\n".join(itertools.islice(self._texts, count))))

    def _ask(self) -> None:
        text, turn = next(self._texts), 0 if self._calm else len(self.asks) % 7
        if turn == 3:
            self.asks.append(self.client.find_async(text, timeout=4, in_3d=True))
            threading.Timer(0.5, self.client.find_async(ABSENT, timeout=600).cancel).start()
        else:
            self.asks.append(
                self.client.ask_async(text, timeout=30, in_3d=True, **CALLS.get(turn, {}))
            )
        self.asks[-1].add_done_callback(partial(self._on_answer, time.monotonic()))

    def _on_answer(self, asked: float, _: Future) -> None:
        self.ask_seconds.append(time.monotonic() - asked)

    def _on_detections(self, message: Detection2DArray) -> None:
        self.frame_seconds.append((time.time_ns() - stamp_ns(message.header)) / 1e9)

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        self.figures = {pair.key: pair.value for pair in message.status[0].values}
        if self.asks:
            pages = int(Path(f"/proc/{self._pid}/statm").read_text().split()[1])
            self.megabytes[time.monotonic()] = pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def soak(node: subprocess.Popen, planner: Planner, args: argparse.Namespace) -> None:
    while not planner.client.wait_until_ready(1):
        if node.poll() is not None:
            sys.exit("soak: the node did not start")
    if not args.calm:  # Loads the mask model and fills the cache of texts, which is no growth.
        photo = image_message(data.coffee(), Header())
        planner.client.ask(NOUNS[0], timeout=600, masks=True, image=photo)
        for batch in range(10):
            texts = [f"the cup in bin {batch} {number}" for number in range(60)]
            planner.client.ask_all(texts, timeout=600, image=photo)
    seconds, stop = 60 * args.minutes, threading.Event()

    def restart_cameras() -> None:
        for form in itertools.takewhile(lambda _: not stop.is_set(), itertools.cycle(CAMERAS)):
            run_camera(
                form, args.rate, 2 * seconds if args.calm else CAMERA_SECONDS, args.calm, stop
            )

    cameras = threading.Thread(target=restart_cameras)
    cameras.start()
    try:
        planner.start()
        end = time.monotonic() + seconds
        while time.monotonic() < end and node.poll() is None:
            rclpy.spin_once(planner, timeout_sec=0.5)
        for ask in planner.asks:
            ask.result()
    finally:
        stop.set()
        cameras.join()


def report(planner: Planner, status: int) -> dict[str, Any]:
    results = [ask.result() for ask in planner.asks]
    outcomes = Counter(result.reason or result.outcome.value for result in results)
    if status or not planner.frame_seconds:
        return {"passed": False, "exit_status": status, "asks": outcomes}
    times, sizes = np.array(list(planner.megabytes.items())).T
    ends = np.arange(times[-1], times[0] + ROUND_SECONDS, -WARM_SECONDS)[::-1]
    level, *_, end = peaks = [
        float(sizes[(times > one - ROUND_SECONDS) & (times <= one)].max())
        for one in (times[0] + WARM_SECONDS, *ends[1:])
    ]
    run = float(planner.figures["grounder_median_ms"]) / 1000
    unanswered = outcomes["timeout"] + outcomes["no_node"]
    return {
        "passed": not unanswered and outcomes["found"] > 0 and end <= level * (1 + ALLOWED_GROWTH),
        "exit_status": status,
        "asks": outcomes,
        "megabytes_every_ten_minutes": [round(one) for one in peaks],
        "model_runs_from_stamp_to_box": _percentiles(np.divide(planner.frame_seconds, run)),
        "model_runs_from_ask_to_answer": _percentiles(np.divide(planner.ask_seconds, run)),
        "share_of_frames_published": round(
            len(planner.frame_seconds) / int(planner.figures["frames_received"]), 3
        ),
        "diagnostics": planner.figures,
    }


def _percentiles(values: np.ndarray) -> dict[str, float]:
    return {f"p{rank}": round(float(np.percentile(values, rank)), 2) for rank in (50, 99)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--rate", type=float, default=30, help="the camera's frames a second")
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--calm", action="store_true")
    parser.add_argument("--follow", action=argparse.BooleanOptionalAction, default=True)
    args = parser.parse_args()
    if args.minutes < (shortest := 2 * WARM_SECONDS / 60):
        parser.error(f"growth shows only in {shortest:g} minutes or more")
    stay_on_loopback()
    rclpy.init()
    command = [sys.executable, "-m", "yoro_ros.ros.main", "--ros-args", "-r", "__ns:=/yoro"]
    command += ["-p", f"follow:={args.follow}"]
    node = subprocess.Popen([*command, "-p", f"backend:={args.backend}", "-p", "min_rate:=0"])
    try:
        planner = Planner(node.pid, args.calm)
        with planner.client:
            soak(node, planner, args)
    finally:
        node.send_signal(signal.SIGINT)
        node.wait()
        rclpy.try_shutdown()
    summary = report(planner, node.returncode)
    print(json.dumps(summary, indent=2))
    sys.exit(not summary["passed"])


if __name__ == "__main__":
    main()
