"""Entry point of `yoro`: finds the subcommand, imports only that one and reports its errors."""

import argparse
import importlib
import logging
import sys
from collections.abc import Sequence
from typing import NoReturn

from yoro_ros.environment import explain_missing
from yoro_ros.errors import FatalDeviceError, YoroError

COMMANDS = {
    "ground": "find what each text describes in an image, a folder, a video, a bag or a webcam",
    "remember": "show an object once, and use its name from then on",
    "ask": "ask a running node",
    "where": "say where things were seen, from a running node's map or a map file",
    "inventory": "list what is in a map or a picture, with no query",
    "map": "build an object map from a ROS bag",
    "mcp": "serve a running node or a map file to a language model, as MCP tools",
    "doctor": "check the installation, and name the cure for each gap",
    "compile": "build the engines ahead of time",
    "bench": "time the model stage by stage, beside its peers",
    "eval": "score a model on a dataset",
    "label": "write pseudo-queries for images, a video or a ROS bag",
    "strike": "strike wrong rows of a manifest before training",
    "train": "train or fine-tune from a recipe",
    "calibrate": "fit the scores of each preset and of the thorough look",
    "convert": "turn a dataset into a manifest, or a manifest into COCO boxes",
    "import": "turn an authors' checkpoint into a model folder",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def _run(argv: list[str]) -> int:
    parser = _Parser(prog="yoro", description="Find things in images from plain words.")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if argv[:1] == [name]:
            module = "import_" if name == "import" else name
            command = importlib.import_module(f"yoro_ros.cli.{module}")
            command.add_arguments(subparser)
            # Intermixed, so that an option may stand between two texts.
            return command.run(subparser.parse_intermixed_args(argv[1:])) or 0
    parser.parse_args(argv)
    parser.error("put the command first")


def main(argv: Sequence[str] | None = None) -> int:
    logging.basicConfig(format="%(message)s", stream=sys.stderr)
    logging.getLogger("yoro_ros").setLevel(logging.INFO)
    try:
        return _run(list(sys.argv[1:] if argv is None else argv))
    except KeyboardInterrupt:
        return 130
    except ModuleNotFoundError as error:
        message = explain_missing(error)
    except (YoroError, FatalDeviceError, OSError) as error:
        message = str(error)
    print("yoro:", " ".join(message.splitlines()), file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main())
