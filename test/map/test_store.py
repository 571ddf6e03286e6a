"""The map's file: reopened, read meanwhile, refused, and outliving its writer."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from yoro_ros import ObjectMap
from yoro_ros.errors import YoroError

from .room import CAT, CUP, grounder, is_at, shot

KILLED_WHILE_WRITING = """
import os, signal, sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.executescript("PRAGMA cache_size = 1; BEGIN; UPDATE objects SET record = zeroblob(99999)")
os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture
def file(tmp_path):
    with ObjectMap(grounder(), tmp_path / "map.db", frame="odom") as objects:
        objects.add(*shot(CUP), 1.0)
    return tmp_path / "map.db"


def found(file, text="the cup"):
    with ObjectMap(grounder(), file) as objects:
        return objects.where([text])[0].instances


def execute(file, statement):
    with closing(sqlite3.connect(file)) as database, database:
        return database.execute(statement).fetchall()


def test_it_is_reopened_with_its_ids_and_is_read_while_it_is_written(file):
    (cup,) = found(file)
    with ObjectMap(grounder(), file) as reader, ObjectMap(grounder(), file) as writer:
        assert reader.about.frame == "odom" and not reader.where(["the cat"])[0].found
        writer.add(*shot(CUP, CAT), 2.0)
        again, cat = reader.where(["the cup", "the cat"])
    assert again.instances[0].id == cup.id and is_at(cat.instances[0].position, CAT)
    (position,) = execute(file, f"SELECT x, y, z FROM objects WHERE id = '{cat.instances[0].id}'")
    assert is_at(position, CAT)


def test_it_grows_with_the_things_and_not_with_time(file):
    size = file.stat().st_size
    with ObjectMap(grounder(), file) as objects:
        assert all(objects.add(*shot(CUP), 20.0 * number) for number in range(1, 30))
    assert file.stat().st_size < 1.2 * size + 8192


def test_a_writer_that_is_killed_loses_only_its_view(file):
    whole = file.read_bytes()
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, file], check=False)
    assert killed.returncode == -signal.SIGKILL and file.read_bytes() != whole
    assert is_at(found(file)[0].position, CUP)


def test_a_full_disk_loses_only_that_view(file):
    with ObjectMap(grounder(), file) as objects:
        objects._store._db.execute("PRAGMA max_page_count = 1")  # It stays as large as it is.
        with pytest.raises(YoroError, match="disk is full"):
            objects.add(*shot(CUP, CAT), 2.0)
        assert [one.found for one in objects.where(["the cup", "the cat"])] == [True, False]
    assert found(file) and not found(file, "the cat")


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("UPDATE about SET value = '\"x\"' WHERE name = 'fingerprint'", "was made with the model"),
        ("UPDATE about SET value = '\"map\"' WHERE name = 'frame'", "is in the frame 'map'"),
        ("PRAGMA user_version = 2", "format 2; upgrade"),
        ("PRAGMA application_id = 0", "is no object map"),
        ("UPDATE objects SET record = zeroblob(7)", "is damaged"),
    ],
)
def test_a_file_that_would_be_misread_is_refused_and_left_as_it_is(file, statement, cause):
    execute(file, statement)
    before = file.read_bytes()
    with pytest.raises(YoroError, match=cause):
        ObjectMap(grounder(), file, frame="odom")
    assert file.read_bytes() == before
