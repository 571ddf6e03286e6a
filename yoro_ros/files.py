"""Reading users' text files, and writing files so that none of theirs is lost."""

import logging
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TextIO

from yoro_ros.errors import YoroError

log = logging.getLogger(__name__)
Move = Callable[[Path, Path], object]
"""What gives a finished file its name."""


def _replace(file: Path, name: Path) -> None:
    file.replace(name)


def check_file_size(path: Path, max_megabytes: int) -> None:
    if path.is_file() and path.stat().st_size > max_megabytes * 10**6:
        raise YoroError(f"{path} is over {max_megabytes:,} MB; check that it is the file meant")


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise YoroError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise YoroError(f"cannot read {path}: {error.strerror}") from None


def read_text(path: str | Path, max_megabytes: int) -> str:
    with open_text(Path(path)) as file:
        check_file_size(Path(path), max_megabytes)
        return file.read()


def files_below(folder: Path) -> Iterator[Path]:
    """The files in and below a folder, through links too, but for hidden ones."""

    def report(error: OSError) -> None:
        log.warning("Left out %s: %s", error.filename, error.strerror)

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=report, followlinks=True):
        is_new = os.path.realpath(parent) not in seen
        seen.add(os.path.realpath(parent))
        folders[:] = sorted(name for name in folders if is_new and not name.startswith("."))
        yield from (Path(parent, name) for name in names if is_new and not name.startswith("."))


def check_output(path: Path, overwrite: bool, inputs: Iterable[Path | None] = ()) -> None:
    """Call it before the work: a file is replaced only with `overwrite`, and an input never.

    Every file below a folder of `inputs` is an input.
    """
    if path.is_dir():
        raise YoroError(f"{path} is a folder; name a file")
    places = [path, *path.resolve().parents] if path.exists() else []
    if any(place.samefile(one) for one in inputs if one and one.exists() for place in places):
        raise YoroError(f"{path} is an input; choose another name for the output")
    if os.path.lexists(path) and not overwrite:
        raise YoroError(f"{path} exists; choose another name, or add --overwrite")
    folder = next(filter(os.path.lexists, path.absolute().parents))
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise YoroError(f"cannot write {path}: {folder} is not a folder that you may write to")


@contextmanager
def atomic_path(path: str | Path, overwrite: bool = True, move: Move = _replace) -> Iterator[Path]:
    """Yield a temporary sibling, with the same suffix, that becomes `path` on success.

    Without `overwrite`, a file that is there by then stays, and the new one is kept beside it.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex[:12]}.partial{path.suffix}")
    try:
        yield partial
        if overwrite:
            if path.is_file():
                shutil.copymode(path, partial)
            move(partial, path)
        elif (kept := move_to_free_name(partial, path, "new", move)) != path:
            raise YoroError(f"{path} appeared during the run and is left alone; see {kept}")
    finally:
        partial.unlink(missing_ok=True)


def move_to_free_name(file: Path, path: Path, tag: str, move: Move = _replace) -> Path:
    """To `path` or, if that is taken, to a name such as out-TAG-1.mp4, which is returned."""
    for number in count():
        name = path.with_stem(f"{path.stem}-{tag}-{number}") if number else path
        with suppress(FileExistsError):
            name.touch(exist_ok=False)  # The one step that two programs cannot both win.
            break
    move(file, name)
    return name
