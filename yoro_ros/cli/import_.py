"""`yoro import`: one of the YORO authors' checkpoints becomes a model folder."""

import argparse
from pathlib import Path

from yoro_ros.cli.options import add_overwrite_option
from yoro_ros.files import check_output

CARD = """# yoro-base

Imported from `{name}`. The model is that of *YORO - Lightweight End to End Visual Grounding*
(Ho et al., 2022), with {tokens} detection tokens. The authors publish their checkpoints without a
licence: ask them before passing this folder on.

It was trained only on queries whose object is in the image, so a high score does not show that the
object is there.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", type=Path, metavar="CHECKPOINT", help="a .ckpt file")
    parser.add_argument("folder", type=Path, metavar="DIR", help="the model folder to write")
    add_overwrite_option(parser)


def run(args: argparse.Namespace) -> None:
    from yoro_ros.model.folder import MODEL_FILES, check_free, save_model, written_aside
    from yoro_ros.model.paper.checkpoint import from_authors
    from yoro_ros.model.weights import read_tensors

    for name in MODEL_FILES:
        check_output(args.folder / name, args.overwrite, [args.checkpoint])
    model = from_authors(read_tensors(args.checkpoint), args.checkpoint)
    model.stem.fetch()
    tokens = model.config.stem["detection_tokens"]
    with written_aside(args.folder) as aside:
        save_model(model, aside, CARD.format(name=args.checkpoint.name, tokens=tokens))
        check_free(args.folder, args.overwrite)  # Again, as the download may have taken minutes.
    print(args.folder)
