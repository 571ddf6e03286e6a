"""The two that `yoro where`, `yoro inventory` and `yoro mcp` can ask: a node, or a map file."""

import argparse
import math
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from yoro_ros.answer import Answer
from yoro_ros.cli import options
from yoro_ros.cli.answers import Record, as_record, refusal, thing_record
from yoro_ros.errors import YoroError
from yoro_ros.map.approach import NoPlace
from yoro_ros.map.object_map import ObjectMap

if TYPE_CHECKING:
    from yoro_ros.ros.client import GroundingClient
    from yoro_ros.ros.result import Result


class MapFile:
    def __init__(self, objects: ObjectMap) -> None:
        self._objects = objects

    def where(self, texts: Sequence[str], **limits: Any) -> list[Record]:
        return [*map(self._record, self._objects.where(texts, **limits))]

    def inventory(self, names: Sequence[str], **limits: Any) -> Record:
        things = self._objects.inventory(names, **limits)
        blank = Answer("", (0, 0, 0, 0), 0.0, False, alternatives=tuple(things))
        return self._record(blank.with_instances([one for one in things if one.status != "gone"]))

    def approach(self, id: str, distance: float) -> Record:
        try:
            x, y, yaw = self._objects.approach(id, distance)
        except NoPlace as error:
            return as_record(Answer(id, (0, 0, 0, 0), 0.0, False), box=None, message=str(error))
        goal = {"x": x, "y": y, "yaw": yaw, "frame_id": self._objects.about.frame}
        return {"query": id, "outcome": "found", "reason": None, "goal": goal}

    def _record(self, answer: Answer) -> Record:
        about = self._objects.about
        if not about.views:
            return refusal(answer.query, "no_image", "the map has had no view; make it anew")
        gone = [thing_record(one) for one in answer.alternatives if one.status == "gone"]
        return as_record(answer, box=None, frame_id=about.frame, stamp=self._objects.now, gone=gone)


class RunningNode:
    def __init__(self, client: "GroundingClient", timeout: float) -> None:
        self.client, self.timeout = client, timeout

    def where(self, texts: Sequence[str], **limits: Any) -> list[Record]:
        return [*map(self.record, self.client.where_all(texts, self.timeout, **limits))]

    def inventory(self, names: Sequence[str], **limits: Any) -> Record:
        return self.record(self.client.inventory(names, self.timeout, **limits))

    def approach(self, id: str, distance: float) -> Record:
        return self.record(self.client.approach(id, distance, self.timeout))

    @staticmethod
    def record(result: "Result") -> Record:
        header = result.header
        return as_record(
            result,
            label=result.looked_for,
            reason=result.reason if result.outcome.value == "could_not_look" else None,
            goal=result.goal and _base_record(result.goal),
            robot=result.robot and _base_record(result.robot),
            frame_id=result.frame_id or (header and header.frame_id),
            stamp=header and header.stamp.sec + header.stamp.nanosec / 1e9,
            gone=[*map(thing_record, result.gone)],
        )


def _base_record(level: Any) -> Record:
    """Of a `PoseStamped`."""
    place, turn = level.pose.position, level.pose.orientation
    yaw = 2 * math.atan2(turn.z, turn.w)
    return {"x": place.x, "y": place.y, "yaw": yaw, "frame_id": level.header.frame_id}


def add_options(parser: argparse.ArgumentParser, preset: bool = False) -> None:
    parser.add_argument("--map", type=Path, metavar="FILE", help="read this map, not a node's")
    options.add_node_options(parser)
    options.add_model_options(parser, preset)
    options.add_objects_option(parser)


@contextmanager
def opened(args: argparse.Namespace, wait: bool = True) -> Iterator[MapFile | RunningNode]:
    if args.map:
        if not args.map.expanduser().is_file():
            raise YoroError(f"there is no map {args.map}; `yoro map` makes one")
        with (
            closing(options.load_grounder(args)) as grounder,
            ObjectMap(grounder, args.map, create=False) as one,
        ):
            yield MapFile(one)
        return
    if args.objects:
        raise YoroError("--objects is for a file; a node has its own parameter objects")
    from yoro_ros.ros.client import GroundingClient  # Here, so that a file needs no ROS.
    from yoro_ros.ros.protocol import check_ask

    check_ask((), args.timeout)
    with GroundingClient(namespace=args.namespace) as client:
        is_absent = wait and not client.wait_until_ready(args.timeout)
        yield RunningNode(client, 1.0 if is_absent else args.timeout)
