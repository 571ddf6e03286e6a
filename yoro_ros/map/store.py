"""A map's SQLite file. Each view is one transaction, so a kill or a full disk loses only that."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from yoro_ros.errors import YoroError
from yoro_ros.map.objects import STATUSES

FORMAT_VERSION = 1
DEFAULT_FRAME = "map"

_APPLICATION_ID = int.from_bytes(b"YORO", "big")
_BUSY_SECONDS = 10.0
_TABLES = (
    "CREATE TABLE about (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    # `record` is the whole object. The other columns repeat parts of it, for other programs.
    """CREATE TABLE objects (id TEXT PRIMARY KEY, label TEXT, status TEXT,
        x REAL, y REAL, z REAL, last_seen REAL, record BLOB NOT NULL)""",
)


class About(NamedTuple):
    frame: str
    model: str
    fingerprint: str
    """Of the weights that made the features."""
    views: int = 0
    stamp: float = 0.0
    """Of the last view,"""
    camera: tuple[float, ...] = (0.0, 0.0, 0.0)
    """and where it was taken from."""
    lowest: float | None = None
    """The height of the lowest surface in any view."""


class Contents(NamedTuple):
    """Nothing changes one once it is made, so any thread may read it."""

    about: About
    objects: np.ndarray


def is_map(path: Path) -> bool:
    """By its content: a ROS 2 bag is an SQLite file too."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(72)[68:] == _APPLICATION_ID.to_bytes(4, "big")


class Store:
    """For one thread at a time. Other processes may read the file meanwhile, and write it."""

    def __init__(self, path: Path | None, wanted: About, object_type: np.dtype) -> None:
        """An empty `wanted.frame` accepts the file's."""
        self._path, self._wanted, self._type = path, wanted, object_type
        self._version: int | None = None
        with self._explained():
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(
                path.absolute() if path else ":memory:",
                timeout=_BUSY_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
        try:
            with self._transaction():
                is_new = self._is_empty()
            if is_new:
                self._create()
            self.contents = self.read()
        except BaseException:
            self._db.close()
            raise

    def read(self) -> Contents:
        with self._transaction():
            return self._current()

    @contextmanager
    def writing(self) -> Iterator[Contents]:
        """What the file holds, with no other writer until `write` has been called and this ends."""
        try:
            with self._transaction("IMMEDIATE"):
                self._written = self._current()
                yield self._written
            self.contents = self._written
        finally:
            del self._written

    def write(self, about: About, written: np.ndarray, kept: np.ndarray) -> None:
        old = self.contents.objects
        dropped = set(old["id"][~kept].tolist()) - set(written["id"].tolist())
        self._db.executemany("DELETE FROM objects WHERE id = ?", [(n.decode(),) for n in dropped])
        self._db.executemany("REPLACE INTO objects VALUES (?,?,?,?,?,?,?,?)", map(_row, written))
        self._write_about(about)
        # As plain bytes: NumPy copies a structured array field by field, and holds the GIL for it.
        raw = f"V{self._type.itemsize}"
        objects = np.concatenate([old.view(raw)[kept], written.view(raw)]).view(self._type)
        self._written = Contents(about, objects)

    def close(self) -> None:
        self._db.close()

    def _is_empty(self) -> bool:
        return not self._db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]

    def _create(self) -> None:
        with self._transaction("IMMEDIATE"):
            if self._is_empty():  # Unless another process has just done so.
                self._db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                for table in _TABLES:
                    self._db.execute(table)
                self._write_about(self._wanted._replace(frame=self._wanted.frame or DEFAULT_FRAME))

    def _write_about(self, about: About) -> None:
        rows = [(name, json.dumps(value)) for name, value in about._asdict().items()]
        self._db.executemany("REPLACE INTO about VALUES (?, ?)", rows)

    def _current(self) -> Contents:
        """Read anew if another process has written."""
        if (version := self._pragma("data_version")) != self._version:
            self.contents, self._version = self._load(), version
        return self.contents

    def _load(self) -> Contents:
        path, wanted = self._path, self._wanted
        if self._pragma("application_id") != _APPLICATION_ID:
            raise YoroError(f"{path} is no object map; name another file")
        if (version := self._pragma("user_version")) != FORMAT_VERSION:
            raise YoroError(f"{path} is a map of format {version}; upgrade yoro_ros to read it")
        try:
            about = About(**{n: json.loads(v) for n, v in self._db.execute("SELECT * FROM about")})
            if about.fingerprint != wanted.fingerprint:
                raise YoroError(
                    f"{path} was made with the model {about.model}, whose features {wanted.model} "
                    "cannot read; use that model, or map again into a new file"
                )
            if wanted.frame not in ("", about.frame):
                raise YoroError(
                    f"{path} is in the frame {about.frame!r}, not {wanted.frame!r}; use that "
                    "frame, or map again into a new file"
                )
            records = [one for (one,) in self._db.execute("SELECT record FROM objects")]
            if any(len(one) != self._type.itemsize for one in records):
                raise ValueError("an object has the wrong length")
            objects = np.frombuffer(b"".join(records), self._type)
            if not np.isfinite(objects["position"]).all() or any(
                objects["status"] >= len(STATUSES)
            ):
                raise ValueError("an object has impossible values")
        except (TypeError, ValueError) as error:
            raise YoroError(f"{path} is damaged ({error}); map again into a new file") from error
        return Contents(about, objects)

    def _pragma(self, name: str) -> int:
        return int(self._db.execute(f"PRAGMA {name}").fetchone()[0])

    @contextmanager
    def _transaction(self, kind: str = "") -> Iterator[None]:
        with self._explained(), self._db:
            self._db.execute(f"BEGIN {kind}")
            yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError as error:
            raise YoroError("this ObjectMap is closed; open another") from error
        except (sqlite3.OperationalError, OSError) as error:
            raise YoroError(f"cannot use the map {self._path}: {error}") from error
        except sqlite3.DatabaseError as error:
            raise YoroError(f"{self._path} is no object map, or is damaged ({error})") from error


def _row(one: np.void) -> tuple:
    names = one["id"].decode(), one["label"].decode(), STATUSES[one["status"]]
    return (*names, *one["position"].tolist(), float(one["last_seen"]), one.tobytes())
