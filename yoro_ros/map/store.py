"""A map's SQLite file. Each view is one transaction, so a kill or a full disk loses only that."""

import glob
import shutil
import sqlite3
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from yoro_ros.errors import YoroError
from yoro_ros.map import records
from yoro_ros.map.objects import PATH_TYPE
from yoro_ros.map.records import FORMAT_VERSION, About, Contents

DEFAULT_FRAME = "map"

_APPLICATION_ID = int.from_bytes(b"YORO", "big")
_BUSY_SECONDS = 10.0
_TABLES = {
    "about": "name TEXT PRIMARY KEY, value TEXT NOT NULL",
    "objects": """id TEXT PRIMARY KEY, label TEXT, status TEXT,
        x REAL, y REAL, z REAL, last_seen REAL, record BLOB NOT NULL""",
    "path": "id INTEGER PRIMARY KEY, record BLOB NOT NULL",
}


class Change(NamedTuple):
    """To the objects, or to the path."""

    written: np.ndarray
    """Those that are new or have changed."""
    kept: np.ndarray
    """For each that the map had, whether it stays as it is."""

    def applied_to(self, old: np.ndarray) -> np.ndarray:
        # As plain bytes: NumPy copies a structured array field by field, and holds the GIL for it.
        raw = f"V{old.itemsize}"
        return np.concatenate([old.view(raw)[self.kept], self.written.view(raw)]).view(old.dtype)


def is_map(path: Path) -> bool:
    """By its content: a ROS 2 bag is an SQLite file too."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(72)[68:] == _APPLICATION_ID.to_bytes(4, "big")


def replace_map(partial: Path, out: Path) -> None:
    """Give a finished map its name. Programs that have `out` open go on with the new one."""
    out = out.resolve()  # SQLite keeps its journal beside the file that a link leads to.
    with _explained(out), closing(_connect(out)) as old:
        try:
            old.execute("BEGIN EXCLUSIVE")  # No writer is midway, or starts.
        except sqlite3.DatabaseError as error:
            if "locked" in str(error):  # Any other file, however damaged, may be replaced.
                raise
        # These hold pages of the old file, which the next to open it would put into the new one.
        for suffix in ("-journal", "-wal", "-shm"):
            Path(f"{out}{suffix}").unlink(missing_ok=True)
        shutil.copymode(out, partial)
        partial.replace(out)
        for aside in partial.parent.glob(f"{glob.escape(partial.stem)}.*{partial.suffix}"):
            aside.rename(out.with_stem(out.stem + aside.stem.removeprefix(partial.stem)))


class Store:
    """For one thread at a time. Other processes may read, write or replace the file meanwhile."""

    def __init__(self, path: Path | None, wanted: About, kind: np.dtype, create: bool) -> None:
        """An empty `wanted.frame` accepts the file's. `kind` is the objects' type."""
        self._path, self._wanted, self._kind = path and path.absolute(), wanted, kind
        self._creates, self._is_closed = create, False
        self._db, self._inode = _connect(None), 0
        self._version: int | None = None
        try:
            self.contents = self.read()
        except BaseException:
            self.close()
            raise

    def read(self) -> Contents:
        with self._transaction():
            return self._current()

    @contextmanager
    def writing(self) -> Iterator[Contents]:
        """What the file holds, with no other writer until this ends. Call `write` within it."""
        with self._transaction("IMMEDIATE"):
            self._pending = self._current()
            if self._is_outdated():
                self._write_whole(self._pending)
            yield self._pending
        self.contents = self._pending

    def write(self, about: About, objects: Change, path: Change | None = None) -> Contents:
        """The changes are to the contents so far. It returns the new ones."""
        old = self._pending
        for table, change in (("objects", objects), ("path", path)):
            if change:
                ids = getattr(old, table)["id"][~change.kept].astype(str).tolist()
                self._db.executemany(f"DELETE FROM {table} WHERE id = ?", zip(ids))
        poses = path.applied_to(old.path) if path else old.path
        self._pending = Contents(about, objects.applied_to(old.objects), poses)
        self._insert(objects.written, path.written if path else poses[:0], self._pending)
        return self._pending

    def set_aside(self) -> Contents:
        """Within `writing`: move all to a dated file beside this one, and begin an empty map."""
        if self._path:
            date = time.strftime("%Y%m%d-%H%M%S", time.localtime(self._pending.about.written))
            aside = self._path.with_stem(f"{self._path.stem}.{date}-{uuid.uuid4().hex[:4]}")
            with closing(Store(aside, self._wanted, self._kind, True)) as copy, copy.writing():
                copy._write_whole(self._pending)
        self._write_whole(self._blank(self._pending.about.frame))
        return self._pending

    def close(self) -> None:
        self._is_closed = True
        self._db.close()

    def _blank(self, frame: str) -> Contents:
        about = self._wanted._replace(frame=frame, origin=uuid.uuid4().hex)
        return Contents(about, np.zeros(0, self._kind), np.zeros(0, PATH_TYPE))

    def _is_outdated(self) -> bool:
        """An older file is left as it is until there is something to add to it."""
        fields = self._db.execute("SELECT value FROM about WHERE name = 'fields'").fetchone()
        return bool(fields != (records.about_rows(self._pending)["fields"],))

    def _write_whole(self, contents: Contents) -> None:
        self._db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        for table, columns in _TABLES.items():
            self._db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
            self._db.execute(f"DELETE FROM {table}")
        self._insert(contents.objects, contents.path, contents)
        self._pending = contents

    def _insert(self, objects: np.ndarray, path: np.ndarray, whole: Contents) -> None:
        insert = self._db.executemany
        insert("REPLACE INTO objects VALUES (?,?,?,?,?,?,?,?)", map(records.object_row, objects))
        insert("REPLACE INTO path VALUES (?, ?)", map(records.path_row, path))
        insert("REPLACE INTO about VALUES (?, ?)", records.about_rows(whole).items())

    def _current(self) -> Contents:
        """Read anew if another process has written."""
        if (version := self._pragma("data_version")) != self._version:
            try:
                self.contents = self._load()
            except (TypeError, ValueError, LookupError) as error:
                raise sqlite3.DatabaseError(error) from error
            self._version = version
        return self.contents

    def _load(self) -> Contents:
        path, wanted = self._path, self._wanted
        if self._pragma("application_id") != _APPLICATION_ID:
            raise YoroError(f"{path} is no object map; name one that `yoro map` or a node made")
        if (version := self._pragma("user_version")) not in range(1, FORMAT_VERSION + 1):
            raise YoroError(f"{path} is a map of format {version}; upgrade yoro_ros to read it")
        if self._version is None and self._db.execute("PRAGMA integrity_check").fetchone() != (
            "ok",
        ):
            raise ValueError("its tables do not hold together")
        rows = dict(self._rows("about"))
        about = records.about_of(version, rows, path.stat().st_mtime if path else 0.0)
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
        tables = self._rows("objects"), self._rows("path") if version > 1 else []
        return Contents(about, *records.arrays_of(version, rows, *tables, self._kind))

    def _rows(self, table: str) -> list[tuple]:
        return self._db.execute(f"SELECT * FROM {table}").fetchall()

    def _pragma(self, name: str) -> int:
        return int(self._db.execute(f"PRAGMA {name}").fetchone()[0])

    @contextmanager
    def _transaction(self, kind: str = "") -> Iterator[None]:
        if self._is_closed:
            raise YoroError("this ObjectMap is closed; open another")
        with _explained(self._path):
            self._follow_file()
            with self._db:
                self._db.execute(f"BEGIN {kind}")
                yield

    def _follow_file(self) -> None:
        """Open whatever file has the name by now. Only a writer makes one."""
        path, inode = self._path, None
        with suppress(FileNotFoundError):
            inode = path.stat().st_ino if path else 0
        if inode == self._inode and self._version is not None:
            return
        if path and inode is None:
            if not self._creates:
                raise YoroError(f"there is no map {path}; `yoro map` makes one")
            path.parent.mkdir(parents=True, exist_ok=True)
        self._db.close()
        self._db, self._version = _connect(path), None
        self._inode = inode or (path.stat().st_ino if path else 0)
        if self._creates and not self._pragma("page_count"):
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                if not self._pragma("application_id"):  # Unless another process has just done so.
                    self._write_whole(self._blank(self._wanted.frame or DEFAULT_FRAME))


def _connect(path: Path | None) -> sqlite3.Connection:
    return sqlite3.connect(
        path or ":memory:", timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )


@contextmanager
def _explained(path: Path | None) -> Iterator[None]:
    try:
        yield
    except (sqlite3.OperationalError, OSError) as error:
        raise YoroError(f"cannot use the map {path}: {error!s:.200}") from error
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        raise YoroError(
            f"{path} is no object map, or is damaged ({error!s:.200}); map again into a new file"
        ) from error
