"""The views of remembered objects, in a folder or in memory.

Each view is one PNG that carries its own name and box. So a write is one atomic rename, processes
need no lock, and a name never becomes a path.
"""

import io
import json
import logging
import os
import threading
import time
import uuid
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from yoro_ros.answer import Box
from yoro_ros.errors import InputError, YoroError
from yoro_ros.files import atomic_path, read_text
from yoro_ros.geometry.boxes import checked_boxes
from yoro_ros.image.images import Pixels, check_image, read_image, size_of
from yoro_ros.language.names import name_key

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
MAX_NAMES, MAX_VIEWS, MAX_NAME_CHARACTERS = 1000, 64, 80
_MARKER, _VIEWS, _KEY = "objects.json", "views", "yoro_view"
_LONGEST_SIDE, _SMALLEST_BOX = 1600, 4


@dataclass(frozen=True)
class ShownView:
    id: str
    name: str
    box: Box
    """As shares of the image."""
    negative: bool
    """It shows what the name does not mean."""


class ObjectStore:
    """Threads may share one, and processes may share its folder."""

    def __init__(self, folder: str | Path | None = None) -> None:
        self.folder = Path(folder).expanduser().absolute() if folder else None
        self._known: dict[str, ShownView | None] = {}  # None: unreadable.
        self._images: dict[str, Pixels] = {}
        self._lock, self._began_in_memory = threading.RLock(), not folder
        if self.folder and self.folder.is_file():
            raise YoroError(f"{self.folder} is a file; remembered objects need a folder")
        if self.folder and (self.folder / _MARKER).exists():
            _check_version(self.folder / _MARKER)

    def views(self) -> list[ShownView]:
        """All that are there now, oldest first."""
        with self._lock:
            if self.folder:
                files = os.listdir(path) if (path := self.folder / _VIEWS).is_dir() else []
                ids = sorted(one[:-4] for one in files if one.endswith(".png") and one[0] != ".")
                known = self._known
                self._known = {id: known[id] if id in known else self._read(id) for id in ids}
            return [view for view in self._known.values() if view]

    def keep_in(self, folder: Path | None) -> None:
        """For a store that began in memory: have its views last in a folder, or with None stop."""
        with self._lock:
            own = [view for view in self.views() if view.id in self._images]
            self.folder = ObjectStore(folder).folder
            if self.folder:
                for view in own:
                    self._write(self.folder, view, Image.fromarray(self._images[view.id]))
            self._known = {view.id: view for view in own}

    def counts(self) -> dict[str, int]:
        """For each name, how many views show its object."""
        return dict(Counter(view.name for view in self.views() if not view.negative))

    def image(self, view: ShownView) -> Pixels:
        return read_image(self._path(view.id)) if self.folder else self._images[view.id]

    def add(self, name: str, rgb: Pixels, box: Box, negative: bool = False) -> int:
        """Returns how many views show the object now."""
        check_image(rgb)
        ((x0, y0, x1, y1),), (width, height) = checked_boxes([box], size_of(rgb)), size_of(rgb)
        if min(x1 - x0, y1 - y0) < _SMALLEST_BOX:
            raise InputError(
                f"the box has under {_SMALLEST_BOX} pixels a side in the {width}x{height} image; "
                "give its corners in pixels"
            )
        picture = Image.fromarray(rgb)
        picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        shares = (x0 / width, y0 / height, x1 / width, y1 / height)
        with self._lock:
            view = ShownView(
                f"{time.time_ns():x}-{uuid.uuid4().hex[:8]}",
                self._admit(name, negative),
                shares,
                negative,
            )
            if self.folder:
                self._write(self.folder, view, picture)
            if self._began_in_memory:
                self._images[view.id] = np.array(picture)
            self._known[view.id] = view
            return self.counts().get(view.name, 0)

    def forget(self, name: str) -> None:
        with self._lock:
            if not (views := [view for view in self.views() if view.name == name_key(name)]):
                raise InputError(f"nothing is remembered as {name!r:.90}")
            for view in views:
                if self.folder:
                    self._path(view.id).unlink(missing_ok=True)
                self._images.pop(view.id, None)
                del self._known[view.id]

    def _admit(self, name: str, negative: bool) -> str:
        key, counts = key_of(name), Counter(view.name for view in self.views())
        if negative and key not in counts:
            raise InputError(f"nothing is remembered as {name!r}; first show what it is")
        if counts[key] >= MAX_VIEWS:
            raise InputError(f"{name!r} has {MAX_VIEWS} views already; forget it to start again")
        if key not in counts and len(counts) >= MAX_NAMES:
            raise InputError(f"{MAX_NAMES:,} names are remembered already; forget some")
        return key

    def _path(self, id: str) -> Path:
        assert self.folder
        return self.folder / _VIEWS / f"{id}.png"

    def _write(self, folder: Path, view: ShownView, picture: Image.Image) -> None:
        about, png = PngInfo(), io.BytesIO()
        about.add_text(
            _KEY, json.dumps({"name": view.name, "box": view.box, "negative": view.negative})
        )
        picture.save(png, "PNG", pnginfo=about, compress_level=2)
        try:
            if not (folder / _MARKER).exists():
                _write_durably(folder / _MARKER, b'{"format_version": %d}\n' % FORMAT_VERSION)
            _write_durably(self._path(view.id), png.getvalue())
        except OSError as error:
            raise YoroError(f"cannot write to {folder}: {error.strerror}") from error

    def _read(self, id: str) -> ShownView | None:
        try:
            with Image.open(self._path(id), formats=["PNG"]) as stored:
                about = json.loads(stored.info[_KEY])
                stored.verify()
            x0, y0, x1, y1 = map(float, about["box"])
            if not (0 <= x0 < x1 <= 1 and 0 <= y0 < y1 <= 1 and name_key(about["name"])):
                raise ValueError("its box or its name is unusable")
            return ShownView(id, name_key(about["name"]), (x0, y0, x1, y1), bool(about["negative"]))
        except FileNotFoundError:  # Another process has just forgotten it.
            return None
        except (
            OSError,
            ValueError,
            KeyError,
            TypeError,
            SyntaxError,
            Image.DecompressionBombError,
        ) as error:
            log.warning("Passing over %s, which is no whole view (%s)", self._path(id), error)
            return None


def key_of(name: str) -> str:
    key = name_key(name) if isinstance(name, str) else ""
    if not key or max(len(name), len(key)) > MAX_NAME_CHARACTERS:
        raise InputError(f"a name is words, of up to {MAX_NAME_CHARACTERS} characters in all")
    return key


def _write_durably(path: Path, content: bytes) -> None:
    with atomic_path(path) as partial, partial.open("wb") as out:
        out.write(content)
        out.flush()
        os.fsync(out.fileno())  # A robot may lose power.


def _check_version(marker: Path) -> None:
    try:
        version = float(json.loads(read_text(marker, max_megabytes=1))["format_version"])
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise YoroError(f"{marker} has no format_version; is this a folder of objects?") from error
    if version != FORMAT_VERSION:
        raise YoroError(f"{marker.parent} is of format {version:g}; upgrade yoro_ros to open it")
