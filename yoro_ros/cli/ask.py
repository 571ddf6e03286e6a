"""`yoro ask`: put questions to a running node."""

import argparse
import json
import time
from typing import TYPE_CHECKING, Any

from yoro_ros.errors import YoroError

if TYPE_CHECKING:
    from yoro_ros.ros.result import Result

_CURES = {
    "no_node": "no grounding node answers in {namespace}; start one, or check --namespace and "
    "ROS_DOMAIN_ID",
    "timeout": "the node did not reply in time; raise --timeout",
    "not_ready": "the node is loading its model or is inactive; raise --timeout, or activate it",
    "no_image": "the node gets no usable images; /diagnostics names the cause",
    "no_depth": "the node has no usable depth there; /diagnostics names the cause",
    "invalid": "the node refused the question; its log names the cause",
    "busy": "the node could not get to it within its ask_timeout; ask less, or raise that",
    "error": "the model failed; the node's log names the cause",
}
_TIME_FOR_A_REPLY = 1.0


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


def run(args: argparse.Namespace) -> None:
    # Imported here, so that --help works without ROS.
    from yoro_ros.ros.client import GroundingClient
    from yoro_ros.ros.protocol import check_ask

    check_ask(tuple(args.texts), args.timeout)
    deadline = time.monotonic() + args.timeout
    with GroundingClient(namespace=args.namespace) as client:
        client.wait_until_ready(args.timeout)
        remaining = max(deadline - time.monotonic(), _TIME_FOR_A_REPLY)
        results = client.ask_all(args.texts, remaining, in_3d=args.in_3d)
    if args.json:
        print(json.dumps([_record(result) for result in results]))
    elif lines := [_line(result) for result in results if result.header]:
        print("\n".join(lines))
    if reason := next((result.reason for result in results if result.reason), None):
        cure = _CURES[reason].format(namespace=args.namespace)
        raise YoroError(f"could not look ({reason}): {cure}")


def _record(result: "Result") -> dict[str, Any]:
    header, location = result.header, result.location
    return {
        "query": result.query,
        "box": result.box,
        "score": result.score,
        "found": result.found,
        "outcome": result.outcome.value,
        "reason": result.reason or None,
        "position": location.position if location else None,
        "size": location.size if location else None,
        "frame_id": header.frame_id if header else None,
        "stamp": {"sec": header.stamp.sec, "nanosec": header.stamp.nanosec} if header else None,
    }


def _line(result: "Result") -> str:
    if result.box is None:
        return f"{result.query}: not there (score {result.score:.2f})"
    corners = ", ".join(f"{corner:.0f}" for corner in result.box)
    line = f"{result.query}: found at ({corners}), score {result.score:.2f}"
    if result.location and result.header:
        metres = ", ".join(f"{value:.3f}" for value in result.location.position)
        line += f", ({metres}) m in {result.header.frame_id}"
    return line
