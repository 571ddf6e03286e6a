"""The world around the node under test: a camera, a planner and listeners, all over DDS."""

import array
import itertools
import os
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from pathlib import Path

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Bool, Header, String
from vision_msgs.msg import Detection2DArray, Detection3DArray

from yoro_ros.ros.client import GroundingClient
from yoro_ros.ros.node.lifecycle import GroundingNode
from yoro_ros.ros.protocol import LATCHED

from ..image.cameras import encoded
from .blobs import BlobGrounder

PATIENCE = 60.0
FRAME = "camera_optical"
BLOB_NODE = (sys.executable, str(Path(__file__).with_name("blobs.py")))


def wait_for(condition, timeout=PATIENCE):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return value


def header_at(seconds, frame_id=FRAME):
    return Header(stamp=Time(nanoseconds=round(seconds * 1e9)).to_msg(), frame_id=frame_id)


def message(content, header):
    """An RGB array, or the fields from `cameras`, as the matching ROS message."""
    fields = dict(vars(encoded(content) if isinstance(content, np.ndarray) else content))
    if "roi" in fields:
        del fields["roi"]
        return CameraInfo(header=header, **fields)
    fields["data"] = array.array("B", fields["data"])
    return (CompressedImage if "format" in fields else Image)(header=header, **fields)


def queries_in(array_message):
    return [entry.results[0].hypothesis.class_id for entry in array_message.detections]


def reasons_in(array_message):
    entries = array_message.detections
    return [e.results[1].hypothesis.class_id if len(e.results) > 1 else None for e in entries]


class Robot:
    def __init__(self, clean_up):
        # New DDS participants: one that has lost endpoints takes seconds to discover further ones.
        node_context, context = rclpy.Context(), rclpy.Context()
        for one in (node_context, context):
            rclpy.init(args=[], context=one)
            clean_up.callback(one.try_shutdown)
        self.namespace = f"/test_{uuid.uuid4().hex[:8]}"
        self.model = BlobGrounder()
        self._node_context, self._clean_up = node_context, clean_up
        self._publishers, self._clients, self._seconds = {}, {}, itertools.count(1000, 0.1)
        self.probe = self.spin(Node("robot", namespace=self.namespace, context=context))
        self.detections = self.listen(Detection2DArray, "detections")
        self.detections_3d = self.listen(Detection3DArray, "detections_3d")
        self.answers = self.listen(Detection2DArray, "answers")
        self.answers_3d = self.listen(Detection3DArray, "answers_3d")
        self.diagnostics = self.listen(DiagnosticArray, "/diagnostics")
        self.active_queries = self.listen(String, "active_queries", LATCHED)
        self.ready = self.listen(Bool, "ready", LATCHED)

    def spin(self, node):
        executor, done, errors = SingleThreadedExecutor(context=node.context), [], []
        executor.add_node(node)

        def run():
            try:
                while not done:
                    executor.spin_once(0.1)
            except Exception as error:
                errors.append(repr(error))

        def stop():
            done.append(True)
            thread.join()
            if isinstance(node, GroundingNode):
                self.model.gate.set(), self.model.building.set()
                assert node.stop(PATIENCE)
            executor.shutdown()
            node.destroy_node()
            assert not errors, errors

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        self._clean_up.callback(stop)
        return node

    def start(self, remap=(), wait=True, factory=None, **parameters):
        """Run the node in this process, with the stand-in model."""
        self.node = GroundingNode(
            factory or (lambda settings: self.model),
            context=self._node_context,
            namespace=self.namespace,
            cli_args=["--ros-args", *(word for rule in remap for word in ("-r", rule))],
            parameter_overrides=[Parameter(name, value=v) for name, v in parameters.items()],
        )
        self.spin(self.node)
        self.wait_until_ready() if wait else wait_for(lambda: self.ready)
        return self

    def launch(self, command=BLOB_NODE, **parameters):
        """Run the node as a process of its own."""
        values = (word for name, value in parameters.items() for word in ("-p", f"{name}:={value}"))
        return self.run(*command, "--ros-args", "-r", f"__ns:={self.namespace}", *values)

    def run(self, *command, **environment):
        log = self._clean_up.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
        process = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | environment)
        process.output = lambda: Path(log.name).read_text()
        self._clean_up.callback(_end, process)
        return process

    def wait_until_ready(self, ready=True, timeout=PATIENCE):
        wait_for(lambda: self.ready and self.ready[-1].data == ready, timeout)

    def client(self, node=None):
        return self._clean_up.enter_context(GroundingClient(node or self.probe, self.namespace))

    def listen(self, kind, topic, qos=500):
        heard = []
        self.probe.create_subscription(kind, topic, heard.append, qos)
        return heard

    def publisher(self, kind, topic, qos=300):
        """A publisher that the node hears, with the reliability that the node ends up with."""
        if topic not in self._publishers:
            publisher = self._publishers[topic] = self.probe.create_publisher(kind, topic, qos)

            def followed():
                readers = self.probe.get_subscriptions_info_by_topic(publisher.topic_name)
                wanted = publisher.qos_profile.reliability
                matched = publisher.get_subscription_count() == len(readers)
                return matched and any(r.qos_profile.reliability == wanted for r in readers)

            wait_for(followed)
        return self._publishers[topic]

    def forget_publishers(self):
        while self._publishers:
            publisher = self._publishers.popitem()[1]
            wait_for(lambda p=publisher: not self.probe.count_subscribers(p.topic_name))
            # On the probe's own thread: rclpy's executor fails if an entity goes while it waits.
            wait_for(self.probe.executor.create_task(self.probe.destroy_publisher, publisher).done)

    def say(self, topic, text):
        self.publisher(String, topic).publish(String(data=text))

    def query(self, text):
        self.say("query", text)
        wait_for(lambda: self.active_queries and self.active_queries[-1].data == text)

    def send(self, content, header=None, topic="image"):
        """Publish one message, by default stamped by a clock that the node does not share."""
        sent = message(content, header or header_at(next(self._seconds)))
        self.publisher(type(sent), topic).publish(sent)
        return sent.header

    def result(self, heard, header):
        return wait_for(lambda: [m for m in heard if m.header == header])[-1]

    def show(self, content, header=None, topic="image"):
        """The detections for one frame."""
        return self.result(self.detections, self.send(content, header, topic))

    def film(self, content, rate=20, header=None, topic="image", **others):
        """Run a camera on the wall clock. `others` are further topics under the same stamp."""
        streams = {topic: content, **others}
        for name, item in streams.items():
            self.publisher(type(message(item, Header())), name)

        def shoot():
            stamp = header or header_at(time.time())
            for name, item in streams.items():
                self.send(item, stamp, name)

        return self.probe.create_timer(1 / rate, shoot)

    def wait_for_asks(self, count):
        wait_for(lambda: len(self.node.channels[0].pipeline.pending) == count)

    def wait_for_frames(self, count):
        wait_for(lambda: self.node.channels[0].health.frames_in.count == count)
        wait_for(self.node.executor.create_task(lambda: None).done)  # Its callback has ended too.

    def reply(self, token, heard=None):
        heard = self.answers if heard is None else heard
        (reply,) = wait_for(lambda: [m for m in heard if m.detections[0].id == token])
        return reply

    def status(self, condition=lambda status: True):
        """The next diagnostic status that meets the condition, or whose message holds the text."""
        start = len(self.diagnostics)
        meets = (lambda s: condition in s.message) if isinstance(condition, str) else condition

        def ours():
            statuses = (m.status[0] for m in self.diagnostics[start:])
            return [s for s in statuses if s.name.startswith(self.namespace[1:]) and meets(s)]

        return wait_for(ours)[0]

    def figures(self, condition=lambda status: True):
        return {pair.key: pair.value for pair in self.status(condition).values}

    def call(self, kind, name, request):
        if name not in self._clients:
            self._clients[name] = self.probe.create_client(kind, f"grounding_node/{name}")
        assert self._clients[name].wait_for_service(PATIENCE)
        future = self._clients[name].call_async(request)
        wait_for(future.done)
        return future.result()

    def set(self, name, value):
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        return self.call(SetParameters, "set_parameters", request).results[0]

    def transition(self, label="", id=0):
        request = ChangeState.Request()
        request.transition.label, request.transition.id = label, id
        return self.call(ChangeState, "change_state", request).success

    def state(self):
        return self.call(GetState, "get_state", GetState.Request()).current_state.label


def _end(process):
    # Gently first: a killed process leaves its shared memory and its place in the graph behind.
    process.terminate()
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
