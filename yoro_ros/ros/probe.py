"""The benchmark's end of DDS: it publishes boxes as the node does, and plays frames to a node."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import Image
from std_msgs.msg import Bool, Header
from vision_msgs.msg import Detection2DArray

from yoro_ros.answer import Answer, Detection
from yoro_ros.errors import YoroError
from yoro_ros.ros.loopback import stay_on_loopback
from yoro_ros.ros.messages import array_2d, box_of, entry_2d, image_message, stamp_ns
from yoro_ros.ros.protocol import LATCHED

_START_SECONDS = 600.0
_FRAME_SECONDS = 60.0
_LAST_MESSAGE_SECONDS = 0.1


class Probe:
    """Its traffic stays on this machine, and its topics in a namespace of their own."""

    def __init__(self) -> None:
        self._users_environment = dict(os.environ)
        stay_on_loopback()
        self._namespace = f"/yoro_bench_{os.getpid()}"
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context)
        self._node = rclpy.create_node("probe", namespace=self._namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self._node)
        self._boxes = self._node.create_publisher(Detection2DArray, "boxes", 1)
        self._images = self._node.create_publisher(Image, "image", 1)
        self._child: subprocess.Popen[bytes] | None = None
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - closed on exit.
        self._ready = False
        self._answered: dict[int, tuple[float, list[Detection]]] = {}
        self._figures: dict[str, str] = {}

    def __enter__(self) -> "Probe":
        return self

    def __exit__(self, *_: object) -> None:
        if self._child:
            self._child.terminate()
            self._child.wait()
        self._log.close()
        self._executor.shutdown()
        self._node.destroy_node()
        self._context.try_shutdown()
        os.environ.clear()
        os.environ.update(self._users_environment)

    def _header(self) -> Header:
        return Header(stamp=self._node.get_clock().now().to_msg(), frame_id="camera")

    def publish(self, answers: Sequence[Answer]) -> None:
        self._boxes.publish(
            array_2d(self._header(), [entry_2d(one.query, one.candidates[0]) for one in answers])
        )

    def start_node(self, **parameters: object) -> int:
        """Start a real `grounding_node`, wait until it listens, and return its process id."""
        command = [sys.executable, "-m", "yoro_ros.ros.main", "--ros-args"]
        command += ["-r", f"__ns:={self._namespace}", "-r", "/diagnostics:=diagnostics"]
        for name, value in parameters.items():
            command += ["-p", f"{name}:={json.dumps(value)}"]
        self._child = subprocess.Popen(command, stdout=self._log, stderr=self._log)

        subscribe = self._node.create_subscription
        subscribe(Bool, "ready", self._on_ready, LATCHED)
        subscribe(Detection2DArray, "detections", self._on_detections, 10)
        subscribe(DiagnosticArray, "diagnostics", self._on_diagnostics, 1)
        self._wait(
            lambda: self._ready and self._images.get_subscription_count() > 0, _START_SECONDS
        )
        self._wait(lambda: self._figures.get("state") == "active", _FRAME_SECONDS)
        return self._child.pid

    def film(
        self, frames: Iterable[np.ndarray], rate: float
    ) -> dict[int, tuple[float, list[Detection]]]:
        """Play frames as a camera does. For each that is answered: the delay, and its boxes."""
        stamps, due = [], time.monotonic()
        for rgb in frames:
            while (left := due - time.monotonic()) > 0:
                self._executor.spin_once(timeout_sec=left)
            stamps.append(stamp_ns(header := self._header()))
            self._images.publish(image_message(rgb, header))
            self._executor.spin_once(timeout_sec=0)
            due += 1 / rate
        self._wait(lambda: time.monotonic() > due + _LAST_MESSAGE_SECONDS, _FRAME_SECONDS)
        return {n: self._answered[one] for n, one in enumerate(stamps) if one in self._answered}

    def figure(self, name: str) -> float:
        """From the node's own diagnostics."""
        for _ in range(2):  # The first may have been queued before the last frame.
            self._figures = {}
            self._wait(lambda: bool(self._figures), _FRAME_SECONDS)
        return float(self._figures[name])

    def _on_ready(self, message: Bool) -> None:
        self._ready = message.data

    def _on_detections(self, message: Detection2DArray) -> None:
        stamp, now = stamp_ns(message.header), self._node.get_clock().now().nanoseconds
        scored = ((one, one.results[0].hypothesis.score) for one in message.detections)
        boxes = [Detection(box_of(one), score, id=one.id) for one, score in scored]
        self._answered[stamp] = ((now - stamp) / 1e9, boxes)

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        self._figures = {pair.key: pair.value for pair in message.status[0].values}

    def _wait(self, done: Callable[[], bool], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not done():
            if time.monotonic() > deadline or (self._child and self._child.poll() is not None):
                raise self._silence()
            self._executor.spin_once(timeout_sec=0.1)

    def _silence(self) -> YoroError:
        self._log.seek(0)
        last = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        return YoroError(f"the node does not answer; its last words: {last}")
