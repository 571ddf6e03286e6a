"""A bag's colour frames, each with its depth, its calibration and its pose from tf."""

import os
import re
from argparse import Namespace
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from yoro_ros.errors import InputError, YoroError
from yoro_ros.geometry.frame_names import odometry_frames, optical_frame_of
from yoro_ros.image.bit_depth import BitDepth
from yoro_ros.image.encodings import decode, decode_depth
from yoro_ros.image.images import Pixels, size_of
from yoro_ros.map.view import View
from yoro_ros.sources.bags import IMAGE_TYPES, TF_TYPES, Bag
from yoro_ros.sources.recorded_tf import RecordedTf
from yoro_ros.sources.rig import COMPRESSED, JUMP_NS, Rig, stamp_ns

_INFO_TYPES = ("sensor_msgs/msg/CameraInfo",)
_NOT_DEPTH = re.compile(r"(?<![a-z])(conf|infra|ir\d*(?![a-z])|disparity|amplitude|intens|therm)")
"""What drivers call their other images that have depth's encodings."""
_MOST_AWAITING = 32


class Entry(NamedTuple):
    topic: str
    recorded: int
    message: Any

    @property
    def stamp(self) -> int:
        return stamp_ns(self.message.header)


class Tour:
    def __init__(self, bag: Bag, given: Namespace) -> None:
        """`given` has the flags of `yoro map`. A bag that can make no map raises `YoroError`."""
        self._bag, self._given = bag, given
        self.skipped: Counter[str] = Counter()
        """How many depth images gave no view, for each cause."""
        self._colour = bag.camera(given.topic)
        self._rig, header = Rig.of(given, self._colour), bag.first(self._colour).header
        robots = {_folder(one) for one in bag.topics(TF_TYPES)}
        self._others = tuple(
            robot
            for robot in robots
            if not self._colour.startswith(robot)
            and any(one.startswith(robot) for one in bag.topics(IMAGE_TYPES))
        )
        """The namespaces of robots that have their own tf and cameras."""

        def registered(topics: list[str]) -> list[str]:
            return [one for one in topics if self._rig.fits(bag.first(one).header, header)]

        images = [one for one in bag.topics(IMAGE_TYPES) if one != self._colour]
        grey = [one for one in images if _is_depth(bag.first(one))]
        words = {one: _own_words(one, self._colour) for one in grey}
        likely = [one for one in grey if not _NOT_DEPTH.search(words[one])]
        likely = [one for one in likely if "depth" in words[one]] or likely
        self._depth = self._choose("depth", grey, registered(likely) or likely)
        infos = bag.topics(_INFO_TYPES)
        self._info = self._choose("camera_info", infos, registered(infos) or infos)
        self.total = bag.count(self._depth)

        self._tf = self._recorded_tf()
        self._optical = optical_frame_of(header.frame_id, given.optical_frame)
        camera, *above = self._tf.ancestry(self._optical)
        if not above:
            raise YoroError(
                f"{bag.path} has no tf for the frame {camera!r}; record /tf and /tf_static, or "
                "name the camera's optical frame (z forward, y down) with --optical-frame"
            )
        self.frame = given.target_frame.lstrip("/") or ("map" if "map" in above else above[-1])
        if not {camera, *above} & {*self._tf.ancestry(self.frame)}:
            cure = f"choose from: {', '.join(above)}"
            raise YoroError(f"{bag.path} has no transform to {self.frame!r}; {cure}")

    def __iter__(self) -> Iterator[tuple[Pixels, View] | None]:
        """One item for each depth image: its view, or None if it has none."""
        bits = BitDepth()
        for colour, depth, info in self._pairs():
            try:
                view = self._view(colour, depth, info, bits)
            except InputError as error:
                view = None
                self.skipped[str(error)] += 1
            yield view

    def _pairs(self) -> Iterator[tuple[Entry | None, Any, Any]]:
        """Each depth image waits until no colour frame that is nearer to it can come."""
        colours: deque[Entry] = deque(maxlen=_MOST_AWAITING)
        waiting: deque[Entry] = deque()
        info, last = self._bag.first(self._info), dict[str, Entry]()

        def paired(depth: Entry) -> tuple[Entry | None, Any, Any]:
            offsets = {abs(one.stamp - depth.stamp) / 1e9: one for one in colours}
            nearest = min(offsets, default=0.0)
            is_near = nearest <= self._rig.depth_tolerance
            return offsets.get(nearest) if is_near else None, depth.message, info

        for entry in self._entries(self._colour, self._depth, self._info):
            if entry.topic == self._info:
                info = entry.message
                continue
            before, last[entry.topic] = last.get(entry.topic, entry), entry
            if entry.stamp < before.stamp - JUMP_NS:  # Nothing pairs across a reset of the clock.
                while waiting and _precedes_reset(waiting[0], before, entry):
                    yield paired(waiting.popleft())
                while colours and _precedes_reset(colours[0], before, entry):
                    colours.popleft()
            (colours if entry.topic == self._colour else waiting).append(entry)
            newest = colours[-1].stamp if colours else -1
            while waiting and (waiting[0].stamp <= newest or len(waiting) > _MOST_AWAITING):
                yield paired(waiting.popleft())
        yield from map(paired, waiting)

    def _view(
        self, colour: Entry | None, depth: Any, info: Any, bits: BitDepth
    ) -> tuple[Pixels, View]:
        if colour is None:
            raise InputError("no colour frame is within --depth-tolerance of the depth image")
        frames = [self.frame, *odometry_frames(self.frame, self._optical)]
        moment = (self._optical, colour.stamp, colour.recorded)
        pose, *others = (self._tf.look_up(frame, *moment) for frame in frames)
        if not pose:
            raise InputError(f"tf has no transform to {self.frame!r} at the image's stamp")
        rgb = decode(colour.message, bits)
        measured = self._rig.depth_view(colour.message.header, size_of(rgb), depth, info)
        odometry = next(filter(None, others), None)
        return rgb, View(measured, pose, colour.stamp / 1e9, self._given.rotation, odometry)

    def _recorded_tf(self) -> RecordedTf:
        """One robot's alone, as robots in namespaces give their frames the same names."""
        topics, tf = self._bag.topics(TF_TYPES), RecordedTf()
        moving = [one for one in topics if not one.endswith("_static")]
        usual = [one for one in moving if one.rpartition("/")[2] == "tf"]
        own = self._choose("tf", topics, usual or moving or topics)
        if self._bag.goes_back(own) or self._bag.goes_back(self._depth):
            raise YoroError(
                f"the clock of {self._bag.path} goes back, as after a simulator's reset, so poses "
                "cannot be matched to images; record each run alone, or without --use-sim-time"
            )
        static = next((one for one in (f"{own}_static", "/tf_static") if one in topics), own)
        for entry in self._entries(own, static):
            tf.put(entry.message, entry.recorded, entry.topic.endswith("_static"))
        return tf

    def _choose(self, kind: str, topics: list[str], likely: list[str]) -> str:
        """The topic that was named or else, of the likely ones, the nearest to the colour's."""
        given, flag = vars(self._given)[f"{kind}_topic"], f"--{kind.replace('_', '-')}-topic"

        def nearness(topic: str) -> tuple[int, bool, bool]:
            shared = os.path.commonprefix([topic.split("/"), self._colour.split("/")])
            is_beside = self._colour.startswith(_folder(topic))
            return len(shared), is_beside, not COMPRESSED.search(topic)

        likely = [one for one in likely if not one.startswith(self._others)]
        best = [one for one in likely if nearness(one) == max(map(nearness, likely))]
        chosen = [one for one in topics if one.strip("/") == given.strip("/")] if given else best
        if len(chosen) == 1:
            return chosen[0]
        problem = f"several {kind} topics" if chosen else f"no {kind} {given}".strip()
        cure = f"choose with {flag} from: {', '.join(topics)}" if topics else "record it"
        raise YoroError(f"{self._bag.path} has {problem} for {self._colour}; {cure}")

    def _entries(self, *topics: str) -> Iterator[Entry]:
        for topic, recorded, load in self._bag.messages(*topics):
            try:
                yield Entry(topic, recorded, load())
            except InputError:
                self.skipped[f"a message on {topic} is damaged"] += 1


def _is_depth(image: Any) -> bool:
    with suppress(InputError):
        return "compressedDepth" in getattr(image, "format", "") or bool(decode_depth(image))
    return False


def _own_words(topic: str, colour: str) -> str:
    return " ".join(part for part in topic.split("/") if part not in colour.split("/")).lower()


def _folder(topic: str) -> str:
    return topic[: topic.rfind("/") + 1]


def _precedes_reset(one: Entry, before: Entry, after: Entry) -> bool:
    """`before` and `after` are one topic's messages on either side of the reset."""
    return one.recorded <= before.recorded or one.stamp > after.stamp + JUMP_NS
