"""The rows written so far, kept beside the manifest so that an interrupted run can resume."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from yoro_ros.errors import YoroError
from yoro_ros.files import atomic_path

VERSION = 1


class Journal:
    """JSON Lines: the run's settings, then [frame name, its manifest lines] for each frame."""

    def __init__(self, manifest: Path, settings: dict[str, Any], overwrite: bool) -> None:
        self._manifest, self._overwrite = manifest, overwrite
        self._path = manifest.with_name(manifest.name + ".journal")
        self._header = json.dumps({"version": VERSION, **settings}, default=str) + "\n"
        self.done: set[str] = set()
        resumable = self._path.exists() and self._stored_header() == self._header
        if self._path.exists() and not (resumable or overwrite):
            raise YoroError(
                f"{self._path} is from an unfinished run with other settings; "
                "repeat that command to resume it, or add --overwrite"
            )
        if resumable:
            # Written anew, without the half line that a killed run may have left.
            with atomic_path(self._path) as partial, partial.open("w", encoding="utf-8") as out:
                out.write(self._header)
                for entry in self._entries():
                    self.done.add(entry[0])
                    out.write(json.dumps(entry) + "\n")

    def add(self, frame: str, lines: str) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("a" if self.done else "w", encoding="utf-8") as out:
            out.write(("" if self.done else self._header) + json.dumps([frame, lines]) + "\n")
        self.done.add(frame)

    def rows(self) -> Iterator[dict[str, Any]]:
        for _, lines in self._entries():
            yield from map(json.loads, lines.split("\n")[:-1])

    def finish(self, keep: Callable[[dict[str, Any]], bool] = bool) -> None:
        """Turn the journal's rows, or those to `keep`, into the manifest."""
        lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in filter(keep, self.rows()))
        written = atomic_path(self._manifest, self._overwrite)
        with written as partial, partial.open("w", encoding="utf-8") as out:
            out.writelines(lines)
        self._path.unlink()

    def _stored_header(self) -> str:
        with self._path.open(encoding="utf-8", errors="replace") as lines:
            return lines.readline()

    def _entries(self) -> Iterator[list[str]]:
        with self._path.open(encoding="utf-8", errors="replace") as lines:
            next(lines)
            for line in lines:
                try:
                    yield json.loads(line)
                except ValueError:
                    return
