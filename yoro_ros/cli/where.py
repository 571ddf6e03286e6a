"""`yoro where TEXT...`: where things were seen, by a running node's map or a map file."""

import argparse

from yoro_ros.cli import findings, options
from yoro_ros.cli.answers import report
from yoro_ros.language.queries import check_query
from yoro_ros.options import Options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_question_options(parser)
    findings.add_options(parser)


def run(args: argparse.Namespace) -> None:
    Options(args.threshold, args.max_instances).check(len(args.texts))
    for text in args.texts:
        check_query(text)
    with findings.opened(args) as source:
        limits = {"threshold": args.threshold, "max_instances": args.max_instances}
        report(source.where(args.texts, **limits), args.json)
