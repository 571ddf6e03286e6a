"""Built engines on disk. An entry is whole and current, or it is not returned."""

import hashlib
import json
import logging
import mmap
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from yoro_ros.files import atomic_path

log = logging.getLogger(__name__)

MAX_BYTES = 4 * 2**30
# A file is this line, the SHA-256 of the engine, and the engine.
_HEADER = b"yoro_ros engine 1\n"
_START = len(_HEADER) + hashlib.sha256().digest_size


def default_folder() -> Path:
    if chosen := os.environ.get("YORO_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "yoro_ros"


def page_out(entry: memoryview) -> None:
    """Free the memory of what `mapped` gave. Whatever is needed again is read from the file."""
    assert isinstance(entry.obj, mmap.mmap)
    entry.obj.madvise(mmap.MADV_DONTNEED)


class EngineCache:
    """Holds at most `max_bytes`; the engines unused for longest go first."""

    def __init__(self, folder: Path | None = None, max_bytes: int = MAX_BYTES) -> None:
        self.folder = folder or default_folder()
        self._max_bytes = max_bytes

    def path(self, name: str, key: Mapping[str, object]) -> Path:
        """The file for an engine that depends on everything in `key`."""
        digest = hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()
        return self.folder / f"{name}-{digest[:24]}.engine"

    def read(self, path: Path) -> bytes | None:
        return None if (entry := self.mapped(path)) is None else bytes(entry)

    def mapped(self, path: Path) -> memoryview | None:
        """The entry, which takes memory only where it is read, and until `page_out`."""
        try:
            with path.open("rb") as file:
                whole = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        except OSError:
            return None
        except ValueError:  # It is empty.
            whole = memoryview(b"")
        header, engine = whole[:_START], whole[_START:]
        if header != _HEADER + hashlib.sha256(engine).digest():
            log.warning("%s is damaged and will be rebuilt", path)
            return None
        with suppress(OSError):  # A read-only cache still serves.
            path.touch()
        return engine

    def write(self, path: Path, engine: bytes) -> None:
        with atomic_path(path) as partial, partial.open("wb") as file:
            file.write(_HEADER + hashlib.sha256(engine).digest())
            file.write(engine)
        if path.suffix == ".engine":
            path.with_suffix(".failed").unlink(missing_ok=True)
        with suppress(FileNotFoundError):  # Another process is evicting too.
            self._evict(keep=path)

    def failure(self, path: Path) -> str:
        """Why this engine's last build failed, or nothing."""
        return (self.read(path.with_suffix(".failed")) or b"").decode()

    def note_failure(self, path: Path, cause: str) -> None:
        with suppress(OSError):
            self.write(path.with_suffix(".failed"), cause.encode(errors="replace"))

    def _evict(self, keep: Path) -> None:
        # Users keep engines of their own under this suffix: only names like ours are touched.
        ours = self.folder.glob(f"*-{'[0-9a-f]' * 24}.engine")
        used = 0
        for path in sorted(ours, key=lambda path: -path.stat().st_mtime):
            used += path.stat().st_size
            if used > self._max_bytes and path != keep:
                path.unlink()
