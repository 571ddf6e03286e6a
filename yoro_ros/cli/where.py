"""`yoro where TEXT...`: where things were seen, by a running node's map or a map file."""

import argparse
import json
from dataclasses import asdict

from yoro_ros.cli import findings
from yoro_ros.cli.answers import printable, unconfirmed
from yoro_ros.cli.findings import Finding
from yoro_ros.language.queries import check_query
from yoro_ros.options import Options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("texts", nargs="+", metavar="TEXT", help="what to find; quote each text")
    add("--threshold", type=float, help="the least score that counts as found (the model's own)")
    add("--max-instances", type=int, default=0, metavar="N", help="(as many as a text means)")
    add("--json", action="store_true", help="print the answers as JSON")
    findings.add_options(parser)


def run(args: argparse.Namespace) -> None:
    Options(args.threshold, args.max_instances).check(len(args.texts))
    for text in args.texts:
        check_query(text)
    with findings.opened(args) as source:
        replies = source.where(
            args.texts, threshold=args.threshold, max_instances=args.max_instances
        )
    if args.json:
        print(json.dumps([*map(asdict, replies)]))
    elif lines := [line for one in replies if not one.reason for line in _lines(one)]:
        print("\n".join(lines))
    for one in replies:
        one.check()


def _lines(reply: Finding) -> list[str]:
    if reply.found:
        outcome = f"found in {reply.frame_id}" + ", and another fits as well" * reply.ambiguous
    else:
        outcome = f"not there{unconfirmed(tuple(reply.unconfirmed))}"
    things = reply.instances or reply.gone
    return [f"{printable(reply.query)}: {outcome}", *(f"  {one.line()}" for one in things)]
