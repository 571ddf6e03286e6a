"""`yoro ask`: put questions to a running node."""

import argparse
import json
import time
from typing import TYPE_CHECKING, Any

from yoro_ros.cli.answers import CURES, unconfirmed
from yoro_ros.cli.options import corners
from yoro_ros.errors import YoroError
from yoro_ros.geometry.polygons import polygons

if TYPE_CHECKING:
    from yoro_ros.ros.result import Result

_TIME_FOR_A_REPLY = 1.0
_OPTIONS = (
    "in_3d",
    "threshold",
    "max_instances",
    "thorough",
    "region",
    "target_frame",
    "masks",
    "points",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("texts", nargs="+", metavar="TEXT", help="what to look for")
    parser.add_argument("--namespace", default="/yoro", help="the node's (default: %(default)s)")
    parser.add_argument(
        "--timeout",
        type=float,
        default=10.0,
        help="seconds to wait for the node and its reply (default: %(default)s)",
    )
    parser.add_argument("--3d", dest="in_3d", action="store_true", help="also give the position")
    parser.add_argument("--json", action="store_true", help="print the answers as JSON")

    add = parser.add_argument_group("with yoro_interfaces").add_argument
    add("--threshold", type=float, help="the least score that counts as found (the node's)")
    add(
        "--max-instances",
        type=int,
        metavar="N",
        help="objects for each text, at most (as many as it means)",
    )
    add("--thorough", action="store_true", help="look harder, for some seconds")
    add("--region", type=corners, metavar="X0,Y0,X1,Y1", help="look only here")
    add("--target-frame", metavar="FRAME", help="give the position in this frame")
    add("--masks", action="store_true", help="outline the objects; --json has their polygons")
    add("--points", action="store_true", help="give an oriented box; --json has the points too")
    add("--find", action="store_true", help="keep looking until each is seen steadily")


def run(args: argparse.Namespace) -> None:
    # Imported here, so that --help works without ROS.
    from yoro_ros.ros.client import GroundingClient
    from yoro_ros.ros.protocol import check_ask

    check_ask(tuple(args.texts), args.timeout)
    given = {name: vars(args)[name] for name in _OPTIONS}
    options = {name: one for name, one in given.items() if one is not None and one is not False}
    deadline = time.monotonic() + args.timeout
    with GroundingClient(namespace=args.namespace) as client:
        client.wait_until_ready(args.timeout)
        remaining = max(deadline - time.monotonic(), _TIME_FOR_A_REPLY)
        if args.find:
            searches = [client.find_async(text, remaining, **options) for text in args.texts]
            results = [search.result() for search in searches]
        else:
            results = client.ask_all(args.texts, remaining, **options)
    if args.json:
        print(json.dumps([_record(result) for result in results]))
    elif lines := [_line(result) for result in results if result.header]:
        print("\n".join(lines))
    if reason := next((result.reason for result in results if result.reason), None):
        cure = CURES[reason].format(namespace=args.namespace)
        raise YoroError(f"could not look ({reason}): {cure}")


def _record(result: "Result") -> dict[str, Any]:
    header, location = result.header, result.location
    record = {
        "query": result.query,
        "box": result.box,
        "score": result.score,
        "found": result.found,
        "outcome": result.outcome.value,
        "reason": result.reason or None,
        "unconfirmed": result.unconfirmed,
        "label": result.label or None,
        "id": result.id or None,
        "position": location.position if location else None,
        "size": location.size if location else None,
        "frame_id": result.frame_id or (header.frame_id if header else None),
        "stamp": {"sec": header.stamp.sec, "nanosec": header.stamp.nanosec} if header else None,
    }
    if location and (result.instances or location.orientation != (0, 0, 0, 1)):
        record["orientation"] = location.orientation
    if location:
        record["covariance"] = location.covariance or None
    if result.instances:
        return record | {
            "ambiguous": result.ambiguous,
            "instances": [*map(_record, result.instances)],
        }
    if result.mask is not None:
        record["segmentation"] = polygons(result.mask)
    return record | (
        {"points": result.points.xyz.astype(float).round(4).tolist()} if result.points else {}
    )


def _line(result: "Result") -> str:
    if result.box is None or result.outcome.value == "not_there":
        return (
            f"{result.query}: not there (score {result.score:.2f}){unconfirmed(result.unconfirmed)}"
        )
    also = "or" if result.ambiguous else "and"
    others = "".join(f"\n  {also} {_describe(one)}" for one in result.instances[1:])
    return f"{result.query}: found {_describe(result)}{others}"


def _describe(one: "Result") -> str:
    line = f"at ({', '.join(f'{corner:.0f}' for corner in one.box or ())}), score {one.score:.2f}"
    if one.location:
        line += ", ({:.3f}, {:.3f}, {:.3f}) m in ".format(*one.location.position) + one.frame_id
        line += ", {:.3f} x {:.3f} x {:.3f} m".format(*one.location.size)
    if one.mask is not None:
        line += f", {one.mask.sum():,} pixels"
    return line + (f", {len(one.points.xyz):,} points" if one.points else "")
