"""What `yoro where`, `yoro inventory` and `yoro mcp` report, from a running node or a map file."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from yoro_ros.answer import Answer
from yoro_ros.cli import options
from yoro_ros.cli.answers import CURES, printable
from yoro_ros.errors import YoroError
from yoro_ros.map.object_map import ObjectMap

if TYPE_CHECKING:
    from yoro_ros.ros.client import GroundingClient
    from yoro_ros.ros.result import Result


@dataclass
class Thing:
    """One object. Its position is [x, y, z] and, like its size, in metres in the reply's frame."""

    label: str
    score: float
    id: str | None = None
    position: list[float] | None = None
    size: list[float] | None = None
    box: list[float] | None = None
    last_seen: float | None = None
    status: str | None = None

    @classmethod
    def of(cls, one: Any) -> "Thing":
        """From a `Detection`, or a client's `Result`."""
        box = None if one.status else one.box  # A map's is of a picture that nobody has.
        numbers = (some and [round(v, 3) for v in some] for some in (one.position, one.size, box))
        position, size, box = numbers
        score, id, status = round(one.score, 3), one.id or None, one.status or None
        return cls(one.label, score, id, position, size, box, one.last_seen, status)

    def line(self) -> str:
        line = f"{printable(self.label)} at "
        if self.position:
            line += "({:.3f}, {:.3f}, {:.3f}) m".format(*self.position)
        else:
            line += "({:.0f}, {:.0f}, {:.0f}, {:.0f})".format(*self.box or ())
        line += f", score {self.score:.2f}"
        if self.status:
            line += (
                f", {self.status.replace('_', ' ')}, last seen {self.last_seen:.1f}, id {self.id}"
            )
        return line


@dataclass
class Finding:
    """The reply to one request. `could_not_look` says nothing about the object: see `reason`."""

    query: str
    outcome: Literal["found", "not_there", "could_not_look"]
    found: bool
    reason: str | None = None
    message: str | None = None
    frame_id: str | None = None
    stamp: float | None = None
    units: str = "positions and sizes in metres, boxes in pixels, stamps in seconds"
    instances: list[Thing] = field(default_factory=list)
    ambiguous: bool = False
    unconfirmed: list[str] = field(default_factory=list)
    gone: list[Thing] = field(default_factory=list)

    @classmethod
    def refused(cls, query: str, reason: str, message: str) -> "Finding":
        return cls(query, "could_not_look", False, reason, message)

    def check(self) -> None:
        if self.reason:
            raise YoroError(f"could not look ({self.reason}): {self.message}")


class MapFile:
    def __init__(self, objects: ObjectMap) -> None:
        self._objects = objects

    def where(self, texts: Sequence[str], **limits: Any) -> list[Finding]:
        return [*map(self._finding, self._objects.where(texts, **limits))]

    def inventory(self, names: Sequence[str], **limits: Any) -> Finding:
        things = self._objects.inventory(names, **limits)
        blank = Answer("", (0, 0, 0, 0), 0.0, False, alternatives=tuple(things))
        return self._finding(blank.with_instances([one for one in things if one.status != "gone"]))

    def _finding(self, answer: Answer) -> Finding:
        about = self._objects.about
        if answer.problem:
            return Finding.refused(answer.query, "invalid", answer.problem)
        if not about.views:
            return Finding.refused(answer.query, "no_image", "the map has had no view yet")
        return Finding(
            answer.query,
            "found" if answer.found else "not_there",
            answer.found,
            frame_id=about.frame,
            stamp=self._objects.now,
            instances=[*map(Thing.of, answer.instances)],
            ambiguous=answer.ambiguous,
            unconfirmed=list(answer.unconfirmed),
            gone=[Thing.of(one) for one in answer.alternatives if one.status == "gone"],
        )


class RunningNode:
    def __init__(self, client: "GroundingClient", namespace: str, timeout: float) -> None:
        self.client, self.timeout, self._namespace = client, timeout, namespace

    def where(self, texts: Sequence[str], **limits: Any) -> list[Finding]:
        return [*map(self.finding, self.client.where_all(texts, self.timeout, **limits))]

    def inventory(self, names: Sequence[str], **limits: Any) -> Finding:
        return self.finding(self.client.inventory(names, self.timeout, **limits))

    def finding(self, result: "Result") -> Finding:
        header, cure = result.header, CURES.get(result.reason, "").format(namespace=self._namespace)
        return Finding(
            result.query,
            result.outcome.value,
            result.found,
            result.reason if result.outcome.value == "could_not_look" else None,
            result.message or cure or None,
            result.frame_id or (header.frame_id if header else None),
            header.stamp.sec + header.stamp.nanosec / 1e9 if header else None,
            instances=[*map(Thing.of, result.instances)],
            ambiguous=result.ambiguous,
            unconfirmed=list(result.unconfirmed),
            gone=[*map(Thing.of, result.gone)],
        )


def add_options(parser: argparse.ArgumentParser, preset: bool = False) -> None:
    add = parser.add_argument
    add("--map", type=Path, metavar="FILE", help="read this map, in place of a running node's")
    add("--namespace", default="/yoro", help="the node's (default: %(default)s)")
    seconds = options.between(float, 0.1, 600)
    add("--timeout", type=seconds, default=10.0, help="seconds to wait for the node (%(default)s)")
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

    with GroundingClient(namespace=args.namespace) as client:
        is_absent = wait and not client.wait_until_ready(args.timeout)
        yield RunningNode(client, args.namespace, 1.0 if is_absent else args.timeout)
