"""The options of every command that runs a model."""

import argparse
import math
import re
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from yoro_ros.engines.backends import BACKENDS
from yoro_ros.errors import YoroError
from yoro_ros.files import check_output
from yoro_ros.model.config import PRESET_CHOICES
from yoro_ros.options import MAX_INSTANCES

if TYPE_CHECKING:
    from yoro_ros.grounding.grounder import Grounder


def add_backend_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--backend",
        default="auto",
        type=str.lower,
        choices=["auto", *BACKENDS],
        help="auto, the default, takes the fastest that works",
    )


def add_model_options(parser: argparse.ArgumentParser, preset: bool = True) -> None:
    parser.add_argument(
        "--model", default="yoro-open", help="a shipped name or a model folder (%(default)s)"
    )
    add_backend_option(parser)
    if not preset:
        return parser.set_defaults(preset="auto")
    parser.add_argument(
        "--preset",
        default="auto",
        type=str.lower,
        choices=PRESET_CHOICES,
        help="speed against accuracy; auto, the default, looks closer when it is unsure",
    )


def add_node_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--namespace", default="/yoro", help="the node's (default: %(default)s)")
    add("--timeout", type=float, default=10.0, help="seconds to wait for the node (%(default)s)")


def add_question_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("texts", nargs="+", metavar="TEXT", help="what to find; quote each text")
    add("--threshold", type=float, help="the least score that counts as found (the model's own)")
    add("--max-instances", type=between(int, 0, MAX_INSTANCES), default=0, metavar="N",
        help="objects for each text, at most (as many as it means)")  # fmt: skip
    add("--json", action="store_true", help="print JSON; for several frames, a line each")


def add_objects_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--objects", type=Path, metavar="DIR", help="a folder that `yoro remember` has filled"
    )


def add_overwrite_option(parser: argparse.ArgumentParser) -> None:
    """Call `check_free` before the work, and pass `args.overwrite` to `files.atomic_path`."""
    parser.add_argument("--overwrite", action="store_true", help="replace an output that exists")


def check_free(args: argparse.Namespace, output: Path, *inputs: Path | None) -> None:
    """The model and the remembered objects are inputs too, which a node may have open."""
    folders = filter(None, (vars(args).get(name) for name in ("model", "objects")))
    check_output(output, args.overwrite, [*inputs, *(Path(one).expanduser() for one in folders)])


@contextmanager
def signals_as_ctrl_c() -> Iterator[None]:
    """So that a command which is told to end, or loses its terminal, keeps what it has made."""
    with ExitStack() as stack:
        for ending in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(ending) == signal.SIG_DFL:
                signal.signal(ending, signal.default_int_handler)
                stack.callback(signal.signal, ending, signal.SIG_DFL)
        yield


def add_rotation_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rotation",
        type=lambda text: int(text) % 360,
        choices=(0, 90, 180, 270),
        default=0,
        help="degrees to turn the image clockwise, so that it is upright",
    )


def add_frame_options(parser: argparse.ArgumentParser, every: float) -> Callable[..., Any]:
    """Returns the function that adds another to their group."""
    add = parser.add_argument_group("which frames").add_argument
    seconds: dict[str, Any] = {"type": between(float, 0, 10**7), "metavar": "SECONDS"}
    add("--topic", help="a bag's camera topic, if it has several")
    add("--every", **seconds, default=every, help="a recording's time between frames (%(default)s)")
    add("--start", **seconds, default=0.0, help="where in a recording to begin")
    add("--end", **seconds, default=math.inf, help="where in a recording to stop")
    add("--max-frames", type=between(int, 1, 10**9), metavar="N", help="stop after N frames")
    return add


def between(kind: type, low: float, high: float) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not low <= (value := kind(text)) <= high:
            raise argparse.ArgumentTypeError(f"{text} is not between {low} and {high}")
        return value

    return number


def existing_objects(folder: Path | None) -> Path | None:
    if folder and not folder.expanduser().is_dir():
        raise YoroError(f"there is no folder {folder}; `yoro remember` makes one")
    return folder


def load_grounder(args: argparse.Namespace) -> "Grounder":
    """The model that `add_model_options` describes, with any `--threshold` and `--objects`."""
    from yoro_ros.grounding.grounder import Grounder  # Not before: --help needs no torch.

    threshold = getattr(args, "threshold", None)
    objects = existing_objects(getattr(args, "objects", None))
    return Grounder.load(
        args.model, args.backend, preset=args.preset, threshold=threshold, objects=objects
    )


def image_size(text: str) -> tuple[int, int]:
    """An argparse type: "640x480" -> (640, 480)."""
    if match := re.fullmatch(r"\s*0*([1-9]\d*)\s*[xX×]\s*0*([1-9]\d*)\s*", text):
        return (int(match[1]), int(match[2]))
    raise argparse.ArgumentTypeError(f"{text!r} is not WIDTHxHEIGHT, such as 640x480")


def corners(text: str) -> tuple[float, float, float, float]:
    """X0,Y0,X1,Y1 in pixels, with or without brackets and spaces."""
    try:
        x0, y0, x1, y1 = map(float, text.strip("()[] ").replace(",", " ").split())
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not four numbers, as 10,20,90,80") from None
    if not (x0 < x1 < 2**31 and y0 < y1 < 2**31 and min(x0, y0) > -(2**31)):
        raise argparse.ArgumentTypeError(f"{text} has no area; give two corners, not a size")
    return (x0, y0, x1, y1)
