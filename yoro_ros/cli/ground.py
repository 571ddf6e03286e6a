"""`yoro ground SOURCE TEXT...`: one answer for each text, in an image or in each of many."""

import argparse
import json
import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from itertools import chain, islice
from os.path import isfile
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image
from tqdm import tqdm

from yoro_ros.answer import Answer
from yoro_ros.cli import options
from yoro_ros.cli.answers import as_lines, as_record, printable
from yoro_ros.errors import YoroError
from yoro_ros.files import atomic_path
from yoro_ros.image.drawing import draw_answers
from yoro_ros.image.images import IMAGE_SUFFIXES, Pixels, read_image, size_of
from yoro_ros.language.queries import check_query
from yoro_ros.options import MAX_OUTLINED, MAX_QUERIES, Options
from yoro_ros.pipeline.frame import Frame
from yoro_ros.pipeline.health import Health
from yoro_ros.pipeline.pipeline import Pipeline
from yoro_ros.pipeline.request import Request
from yoro_ros.pipeline.tracks import Tracks
from yoro_ros.pipeline.worker import Worker
from yoro_ros.sources import Source, Window, is_one_image, open_source
from yoro_ros.sources.film import FILM_SUFFIXES, check_length, film, is_foreign_gif
from yoro_ros.sources.frames import open_webcam, readable, webcam_number

if TYPE_CHECKING:
    from yoro_ros.grounding.grounder import Grounder

_PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff")
_FOLDER_RATE = 2.0
_MOST_TEXTS = 256


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("image", type=Path, metavar="SOURCE", help="an image, folder, video or bag; 0 for a webcam")
    options.add_question_options(parser)
    options.add_model_options(parser)
    options.add_objects_option(parser)
    add("--thorough", action="store_true", help="look harder, for some seconds")
    options.add_rotation_option(parser)
    add("--masks", action="store_true", help="outline each object, for a second a frame on a CPU")
    add("--draw", type=Path, metavar="OUT", help="save the boxes as a picture, or as .mp4 or .gif")
    add("--attention", type=Path, metavar="OUT", help="save where the model looks in one image")
    options.add_overwrite_option(parser)
    options.add_frame_options(parser, every=0.0)


def run(args: argparse.Namespace) -> None:
    if len(args.texts) > _MOST_TEXTS:
        raise YoroError(f"{len(args.texts):,} texts are too many; give {_MOST_TEXTS} at a time")
    for text in args.texts:
        check_query(text)
        if Path(text).suffix.lower() in IMAGE_SUFFIXES and (" " not in text or isfile(text)):
            raise YoroError(f"{text} is an image, not a query; give one image or a folder first")
    webcam, window = webcam_number(args.image), Window(args.every, args.start, args.end)
    if webcam is None and is_one_image(args.image):
        _check_outputs(args, _PICTURES, "a .png or .jpg file")
        return _ground_image(read_image(args.image), args)
    if args.attention:
        raise YoroError("--attention is for one image; give a frame as a .png or .jpg file")
    _check_outputs(args, FILM_SUFFIXES, "an .mp4, .avi or .gif file")
    if webcam is None:
        return _ground_frames(open_source(args.image, window, args.topic, args.draw), args)
    return _ground_frames(open_webcam(webcam, window), args, ends_by_ctrl_c=True)


def _ground_image(rgb: Pixels, args: argparse.Namespace) -> None:
    grounder = options.load_grounder(args)
    answers = _asker(grounder, args)(Frame(rgb, 0.0), None)
    records = [*map(as_record, answers)]
    lines = [line for one in records for line in as_lines(one)]
    print(json.dumps(records) if args.json else "\n".join(lines), flush=True)
    if args.draw:
        _save(draw_answers(rgb, answers), args.draw, args.overwrite)
    if args.attention:
        from yoro_ros.engines.preprocess import resize
        from yoro_ros.model.folder import load_model
        from yoro_ros.model.paper.attention import attention_map, draw_attention

        model = load_model(args.model)  # Engines keep no attention, and the whole model is needed.
        pixels = resize(rgb, model.stem, grounder.presets[0])
        panels = [
            draw_answers(draw_attention(rgb, attention_map(model, pixels, one.query)), [one])
            for one in answers
        ]
        _save(np.concatenate(panels), args.attention, args.overwrite)


def _ground_frames(source: Source, args: argparse.Namespace, ends_by_ctrl_c: bool = False) -> None:
    total = min(filter(None, (source.total, args.max_frames)), default=None)
    frames = readable(islice(source.frames, args.max_frames))
    if args.draw and source.total and total:
        first = next(frames)
        check_length(args.draw, size_of(first[1]), total)
        frames = chain([first], frames)
    ask, tracks = _asker(options.load_grounder(args), args), Tracks()
    rate = min(source.rate or _FOLDER_RATE, 1 / args.every if args.every else np.inf)
    with options.signals_as_ctrl_c(), ExitStack() as stack:
        draw = stack.enter_context(film(args.draw, rate, args.overwrite)) if args.draw else None
        if ends_by_ctrl_c:
            stack.enter_context(suppress(KeyboardInterrupt))
        for frame, rgb in tqdm(frames, total=total, unit="frame", disable=None):
            # A folder's pictures may be of anything, so only a recording is tracked.
            seconds = frame.time or 0.0
            moment = Frame(rgb, monotonic(), stamp_ns=round(seconds * 1e9))
            answers = ask(moment, None if frame.time is None else tracks)
            records = [*map(as_record, answers)]
            if args.json:
                lines = [json.dumps({"frame": frame.name, "time": frame.time, "answers": records})]
            else:
                name = printable(frame.name)
                lines = [f"{name} {line}" for one in records for line in as_lines(one)]
            with tqdm.external_write_mode():
                print("\n".join(lines), flush=True)
            if draw:
                draw(draw_answers(rgb, answers), frame.time)


def _asker(
    grounder: "Grounder", args: argparse.Namespace
) -> Callable[[Frame, Tracks | None], Sequence[Answer]]:
    """Puts the texts to the node's own pipeline."""
    unheard = logging.Logger("unheard", logging.CRITICAL)  # Each reply has its own cause.
    pipeline, texts = Pipeline(Worker(), Health(unheard)), tuple(args.texts)
    chosen = Options(
        max_instances=args.max_instances,
        thorough=args.thorough,
        masks=args.masks,
        rotation=args.rotation,
    )
    # As many texts a request as the node takes, and as leave each its outlines.
    step = min(
        MAX_QUERIES, MAX_OUTLINED // (args.max_instances or 1) if args.masks else MAX_QUERIES
    )

    def ask(frame: Frame, tracks: Tracks | None) -> Sequence[Answer]:
        answers: list[Answer] = []
        for first in range(0, len(texts), step):
            request = Request(texts[first : first + step], chosen, frame=frame, tracks=tracks)
            if (reply := pipeline.answer_now(request, grounder)).cause:
                raise YoroError(reply.cause)
            answers += reply.answers
        return answers

    return ask


def _check_outputs(args: argparse.Namespace, suffixes: Sequence[str], example: str) -> None:
    if args.draw and args.attention and args.draw.resolve() == args.attention.resolve():
        raise YoroError(f"--draw and --attention both name {args.draw}; choose a new name for one")
    for path in filter(None, (args.draw, args.attention)):
        if path.suffix.lower() not in suffixes:
            raise YoroError(f"cannot save this source's boxes as {path}; name {example}")
        # Of a folder's files only the pictures are read, and of films only a GIF is a picture.
        is_read = not args.image.is_dir() or is_foreign_gif(path)
        options.check_free(args, path, args.image if is_read else None)


def _save(rgb: Pixels, path: Path, overwrite: bool) -> None:
    try:
        with atomic_path(path, overwrite) as partial:
            Image.fromarray(rgb).save(partial, quality=92)
    except (OSError, ValueError) as error:
        raise YoroError(f"cannot write {path}: {getattr(error, 'strerror', 0) or error}") from error
