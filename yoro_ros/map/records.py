"""What a map holds, and the rows that it is stored as. Older formats are read here alone."""

import json
import zlib
from typing import NamedTuple

import numpy as np

from yoro_ros.map.objects import PATH_TYPE, STATUSES

FORMAT_VERSION = 2

_FIELDS_OF_FORMAT_1 = (
    "position last_seen first_view last_view low high points viewpoint right weight hits misses "
    "misses_in_a_row status is_cut_off id box meaning rival label look colours shares"
)
_LARGEST_FEATURE, _MOST_ZEROS = 1e4, 8  # In a sound record of format 1.


class About(NamedTuple):
    frame: str
    model: str
    fingerprint: str
    """Of the weights that made the features."""
    origin: str = ""
    """Tells this map from another that has taken its file."""
    views: int = 0
    stamp: float = 0.0
    """Of the last view,"""
    written: float = 0.0
    """when that was stored, by this machine's clock,"""
    camera: tuple[float, ...] = (0.0, 0.0, 0.0)
    """and where it was taken from."""
    up: tuple[float, ...] = (0.0, 0.0, 1.0)
    """Against gravity. It is z unless the world is a camera's own frame."""
    lowest: float | None = None
    """From format 1, which kept no path: the height of the lowest surface in any view."""


class Contents(NamedTuple):
    """Nothing changes one once it is made, so any thread may read it."""

    about: About
    objects: np.ndarray
    path: np.ndarray
    """Each pose from which the camera has looked, once, in no order."""


def about_rows(contents: Contents) -> dict[str, str]:
    """They name the objects' fields, so a file that lacks a later one still opens."""
    values = contents.about._asdict() | {
        "fields": contents.objects.dtype.names,
        "rows": [len(contents.objects), len(contents.path)],
    }
    rows = {name: json.dumps(value) for name, value in values.items()}
    return rows | {"checksum": _checksum(rows)}


def object_row(one: np.void) -> tuple:
    """The last column is the whole object. The others repeat parts of it, for other programs."""
    names = one["id"].decode(), one["label"].decode(), STATUSES[one["status"]]
    return (*names, *one["position"].tolist(), float(one["last_seen"]), _sealed(one.tobytes()))


def path_row(one: np.void) -> tuple:
    return (int(one["id"]), _sealed(one.tobytes()))


def about_of(version: int, rows: dict[str, str], modified: float) -> About:
    """`modified` is the file's time. Like `arrays_of`, it raises a built-in error at damage."""
    values = {name: json.loads(value) for name, value in rows.items()}
    if version == 1:
        values |= {"origin": "format 1", "written": modified, "up": About._field_defaults["up"]}
    elif rows["checksum"] != _checksum(rows):
        raise ValueError("its description fails its checksum")
    return About(*(values[name] for name in About._fields))


def arrays_of(
    version: int, about: dict[str, str], objects: list[tuple], path: list[tuple], kind: np.dtype
) -> tuple[np.ndarray, np.ndarray]:
    """The objects and the path, from the rows of the three tables."""
    if version == 1:
        return _from_format_1(objects, kind), np.zeros(0, PATH_TYPE)
    if json.loads(about["rows"]) != [len(objects), len(path)]:
        raise ValueError("some of its rows are lost")
    return (
        _unpacked([_unsealed(row[-1]) for row in objects], json.loads(about["fields"]), kind),
        np.frombuffer(b"".join(_unsealed(row[-1]) for row in path), PATH_TYPE),
    )


def _unpacked(records: list[bytes], fields: list[str], kind: np.dtype) -> np.ndarray:
    stored = np.dtype([(name, kind[name]) for name in fields], align=True)
    if any(len(one) != stored.itemsize for one in records):
        raise ValueError("an object has the wrong length")
    objects, known = np.zeros(len(records), kind), np.frombuffer(b"".join(records), stored)
    objects[fields] = known
    return objects


def _from_format_1(rows: list[tuple], kind: np.dtype) -> np.ndarray:
    """It had no checksums. A lost sector shows as zeros, wild numbers or columns that disagree."""
    objects = _unpacked([row[-1] for row in rows], _FIELDS_OF_FORMAT_1.split(), kind)
    for name in ("meaning", "look", "colours", "points"):
        if not (np.abs(objects[name]) < _LARGEST_FEATURE).all():
            raise ValueError("an object has impossible values")
    zeros = (objects["meaning"] == 0).sum(1) + (objects["look"] == 0).sum(1)
    is_blank = (zeros > _MOST_ZEROS) | ~objects["shares"].any(1)
    if is_blank.any() or [object_row(one)[:-1] for one in objects] != [row[:-1] for row in rows]:
        raise ValueError("an object has impossible values")
    # Of the camera's pose it kept the place and the x axis. It looked about at the object.
    ahead, right = -objects["viewpoint"], objects["right"]
    ahead -= right * (ahead * right).sum(1, keepdims=True)
    ahead /= np.linalg.norm(ahead, axis=1, keepdims=True) + 1e-9
    objects["seen_from"] = np.dstack([right, np.cross(ahead, right), ahead, objects["viewpoint"]])
    objects["is_of_format_1"] = True
    return objects


def _checksum(rows: dict[str, str]) -> str:
    return str(zlib.crc32(json.dumps(rows | {"checksum": ""}, sort_keys=True).encode()))


def _sealed(record: bytes) -> bytes:
    return record + zlib.crc32(record).to_bytes(4, "big")


def _unsealed(blob: bytes) -> bytes:
    if _sealed(blob[:-4]) != blob:
        raise ValueError("a record fails its checksum")
    return blob[:-4]
