"""`yoro ask`: put questions to a running node."""

import argparse
import time

from yoro_ros.cli import options
from yoro_ros.cli.answers import report
from yoro_ros.cli.findings import RunningNode
from yoro_ros.options import Options

_TIME_FOR_A_REPLY = 1.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_question_options(parser)
    options.add_node_options(parser)
    add = parser.add_argument
    add("--3d", dest="in_3d", action="store_true", help="also give the position")
    add("--thorough", action="store_true", help="look harder, for some seconds")
    add("--region", type=options.corners, metavar="X0,Y0,X1,Y1", help="look only here")
    add("--target-frame", default="", metavar="FRAME", help="give the position in this frame")
    add("--masks", action="store_true", help="outline the objects; --json has their polygons")
    add("--points", action="store_true", help="give an oriented box; --json has the points too")
    add("--find", action="store_true", help="keep looking until each is seen steadily")


def run(args: argparse.Namespace) -> None:
    # Imported here, so that --help works without ROS.
    from yoro_ros.ros.client import GroundingClient
    from yoro_ros.ros.protocol import check_ask

    check_ask(tuple(args.texts), args.timeout)
    given = {name: one for name, one in vars(args).items() if name in vars(Options())}
    deadline = time.monotonic() + args.timeout
    with GroundingClient(namespace=args.namespace) as client:
        client.wait_until_ready(args.timeout)
        remaining = max(deadline - time.monotonic(), _TIME_FOR_A_REPLY)
        if args.find:
            searches = [client.find_async(text, remaining, **given) for text in args.texts]
            results = [search.result() for search in searches]
        else:
            results = client.ask_all(args.texts, remaining, **given)
    report([*map(RunningNode.record, results)], args.json)
