"""A bag's colour frames, each with its depth, its calibration and its pose from tf."""

import os
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from yoro_ros.errors import InputError, YoroError
from yoro_ros.geometry.camera_model import CameraModel
from yoro_ros.geometry.depth import DepthView
from yoro_ros.image.bit_depth import BitDepth
from yoro_ros.image.encodings import decode, decode_depth
from yoro_ros.image.images import Pixels, size_of
from yoro_ros.map.view import View
from yoro_ros.sources.bags import IMAGE_TYPES, choose_topic, message_of
from yoro_ros.sources.recorded_tf import RecordedTf, stamp_ns

_INFO_TYPES, _TF_TYPES = ("sensor_msgs/msg/CameraInfo",), ("tf2_msgs/msg/TFMessage",)
_DEPTH_TOLERANCE_NS = 50_000_000
_MOST_AWAITING = 32


@dataclass(frozen=True)
class Rig:
    """What the node's parameters of these names say. An empty one is found in the bag."""

    topic: str = ""
    depth_topic: str = ""
    camera_info_topic: str = ""
    target_frame: str = ""
    optical_frame: str = ""
    rectified: bool = False
    assume_registered_depth: bool = False
    off_centre: bool = False
    rotation: int = 0


class Tour:
    def __init__(self, parts: list[Any], path: Path, rig: Rig) -> None:
        """`parts` are the bag's open readers. A bag that can make no map raises `YoroError`."""
        self._parts, self._path, self._rig = parts, path, rig
        self.skipped: Counter[str] = Counter()
        """How many depth images gave no view, for each cause."""
        self._colour = choose_topic(parts, path, rig.topic)
        self._frame_id = self._first(self._colour).header.frame_id.lstrip("/")
        self._depth = self._choose("depth", rig.depth_topic, self._topics(IMAGE_TYPES))
        infos = self._topics(_INFO_TYPES)
        self._info = self._choose("camera_info", rig.camera_info_topic, infos)
        self.total = sum(one.msgcount for one in self._connections({self._depth}))

        self._tf = RecordedTf()
        for topic, message in self._messages(set(self._topics(_TF_TYPES))):
            self._tf.put(message, topic.endswith("_static"))
        camera, *above = self._tf.ancestry(rig.optical_frame or self._frame_id)
        if not above:
            raise YoroError(f"{path} has no tf for the frame {camera!r}; record /tf and /tf_static")
        self.frame = rig.target_frame.lstrip("/") or ("map" if "map" in above else above[-1])
        if self._tf.ancestry(self.frame)[-1] != above[-1]:
            raise YoroError(
                f"{path} has no transform to {self.frame!r}; choose from: {', '.join(above)}"
            )
        if "optical" not in camera.lower() and not rig.optical_frame:
            raise YoroError(
                f"the image's frame {camera!r} may not be an optical frame (z forward, y down); "
                "name the one that is with --optical-frame"
            )

    def __iter__(self) -> Iterator[tuple[Pixels, View] | None]:
        """One item for each depth image: its view, or None if it has none."""
        bits, info = BitDepth(), self._first(self._info)
        for colour, depth, latest in self._pairs():
            try:
                view = self._view(colour, depth, info := latest or info, bits)
            except InputError as error:
                view = None
                self.skipped[str(error)] += 1
            yield view

    def _pairs(self) -> Iterator[tuple[Any, Any, Any]]:
        """Each depth image waits until no colour frame that is nearer to it can come."""
        colours: deque[Any] = deque(maxlen=_MOST_AWAITING)
        waiting: deque[Any] = deque()
        info = None

        def paired(depth: Any) -> tuple[Any, Any, Any]:
            offsets = {abs(stamp_ns(c.header) - stamp_ns(depth.header)): c for c in colours}
            nearest = min(offsets, default=_DEPTH_TOLERANCE_NS + 1)
            return offsets[nearest] if nearest <= _DEPTH_TOLERANCE_NS else None, depth, info

        for topic, message in self._messages({self._colour, self._depth, self._info}):
            if topic == self._info:
                info = message
            else:
                (colours if topic == self._colour else waiting).append(message)
            newest = stamp_ns(colours[-1].header) if colours else -1
            while waiting and (
                stamp_ns(waiting[0].header) <= newest or len(waiting) > _MOST_AWAITING
            ):
                yield paired(waiting.popleft())
        yield from map(paired, waiting)

    def _view(self, colour: Any, depth: Any, info: Any, bits: BitDepth) -> tuple[Pixels, View]:
        if colour is None:
            raise InputError("no colour frame is within 0.05 s of the depth image")
        rig, when = self._rig, stamp_ns(colour.header)
        source = rig.optical_frame or self._frame_id
        if not (pose := self._tf.look_up(self.frame, source, when)):
            raise InputError(f"tf has no transform to {self.frame!r} at the image's stamp")
        rgb = decode(colour, bits)
        # ROS 1 writes K, D, R and P in capitals.
        info = SimpleNamespace(**{name.lower(): value for name, value in vars(info).items()})
        camera = CameraModel.from_camera_info(info, size_of(rgb), rig.rectified, rig.off_centre)
        measured = DepthView(*decode_depth(depth), camera, size_of(rgb))
        return rgb, View(measured, pose, when / 1e9, rig.rotation)

    def _choose(self, kind: str, given: str, topics: list[str]) -> str:
        """Of those that belong to the colour camera, the one whose name is most like its own."""
        flag = f"--{kind.replace('_', '-')}-topic"
        topics = [one for one in topics if kind != "depth" or _is_depth(self._first(one))]
        named = [one for one in topics if given.strip("/") in ("", one.strip("/"))]
        if not named:
            cure = f"choose with {flag} from: {', '.join(topics)}" if topics else "record it"
            raise YoroError(
                f"{self._path} has no {kind} {given}".strip() + f", which a map needs; {cure}"
            )
        frames = {one: self._first(one).header.frame_id.lstrip("/") for one in named}
        own = [one for one in named if frames[one] in ("", self._frame_id)]
        if not (own := own or named * self._rig.assume_registered_depth):
            raise YoroError(
                f"{kind} is in the frame {frames[named[0]]!r} and the image in {self._frame_id!r}; "
                "record depth aligned to the colour camera, or give --assume-registered-depth"
            )
        return max(own, key=lambda one: len(os.path.commonprefix([one, self._colour])))

    def _topics(self, types: tuple[str, ...]) -> list[str]:
        every = (one for part in self._parts for one in part.connections)
        return sorted({one.topic for one in every if one.msgtype in types and one.msgcount})

    def _connections(self, topics: set[str], parts: list[Any] | None = None) -> list[Any]:
        return [c for part in parts or self._parts for c in part.connections if c.topic in topics]

    def _messages(self, topics: set[str]) -> Iterator[tuple[str, Any]]:
        for part in self._parts:
            connections = self._connections(topics, [part])
            for connection, _, data in part.messages(connections) if connections else ():
                try:
                    yield connection.topic, message_of(connection, data)
                except InputError:
                    self.skipped[f"a message on {connection.topic} is damaged"] += 1

    def _first(self, topic: str) -> Any:
        for _, message in self._messages({topic}):
            return message
        raise YoroError(f"every message on {topic} in {self._path} is damaged")


def _is_depth(message: Any) -> bool:
    with suppress(InputError):
        decode_depth(message)
        return True
    return False
