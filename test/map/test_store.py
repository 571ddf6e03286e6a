"""The map's file: reopened, read meanwhile, refused, and outliving its writer."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from yoro_ros import ObjectMap
from yoro_ros.errors import YoroError
from yoro_ros.map import store
from yoro_ros.map.objects import seen_from

from .room import CAT, CUP, grounder, is_at, shot

FORMAT_1 = Path(__file__).parents[1] / "stored" / "map-1"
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
        ("UPDATE about SET value = '7' WHERE name = 'stamp'", "is damaged"),
        ("DELETE FROM objects WHERE rowid = 1", "is damaged"),
        ("PRAGMA user_version = 3", "format 3; upgrade"),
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


def test_a_map_of_another_frame_or_other_features_is_refused(file, monkeypatch):
    with pytest.raises(YoroError, match="is in the frame 'odom'"):
        ObjectMap(grounder(), file, frame="map")
    monkeypatch.setattr(grounder().namer, "fingerprint", "other")
    with pytest.raises(YoroError, match="was made with the model"):
        ObjectMap(grounder(), file)


def map_of_a_cat(path):
    with ObjectMap(grounder(), path, frame="odom") as objects:
        objects.add(*shot(CAT), 1.0)
    return path


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_journal_that_was_left_behind_does_not_undo_a_new_map(file, is_deleted):
    subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, file], check=False)
    assert Path(f"{file}-journal").stat().st_size
    if is_deleted:
        file.unlink()
    store.replace_map(map_of_a_cat(file.with_name("new.db")), file)
    assert is_at(found(file, "the cat")[0].position, CAT) and not found(file)


@pytest.mark.parametrize("replace", [store.replace_map, os.replace])
def test_a_map_that_is_replaced_while_it_is_open_answers_and_goes_on_from_the_new(file, replace):
    with ObjectMap(grounder(), file) as objects:
        replace(map_of_a_cat(file.with_name("new.db")), file)
        assert [one.found for one in objects.where(["the cup", "the cat"])] == [False, True]
        objects.add(*shot(CAT), 50.0)
    assert found(file, "the cat")[0].last_seen == 50


@pytest.mark.parametrize("is_format_1", [False, True])
@pytest.mark.parametrize("filling", ["zeros", "noise"])
def test_a_damaged_sector_is_refused_unless_it_held_nothing(file, is_format_1, filling):
    def contents():
        with ObjectMap(grounder(), file, create=False) as objects:
            about, things, path = objects._store.contents
        return about._replace(written=0), things.tolist().__repr__(), path.tolist().__repr__()

    whole = (FORMAT_1 / "map.db" if is_format_1 else file).read_bytes()
    file.write_bytes(whole)
    right, random, refused = contents(), np.random.default_rng(0), 0
    for start in random.permutation(range(0, len(whole), 512))[:40]:
        sector = bytes(512) if filling == "zeros" else random.bytes(512)
        file.write_bytes(whole[:start] + sector + whole[start + 512 :])
        try:
            assert contents() == right
        except YoroError:
            refused += 1
    assert refused > 10


def test_asking_makes_no_map_of_an_empty_file(tmp_path):
    (empty := tmp_path / "empty.db").touch()
    with pytest.raises(YoroError, match="is no object map"):
        ObjectMap(grounder(), empty, create=False)
    assert empty.read_bytes() == b""


def test_a_view_that_cannot_be_written_says_why(file, monkeypatch):
    monkeypatch.setattr(store, "_BUSY_SECONDS", 0.01)
    with ObjectMap(grounder(), file) as objects, closing(sqlite3.connect(file)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(YoroError, match="locked"):
            objects.add(*shot(CUP), 2.0)
    with pytest.raises(YoroError, match="is closed"):
        objects.add(*shot(CUP), 3.0)


def test_a_remembered_name_lasts_as_long_as_the_map(file):
    with ObjectMap(grounder(), file) as objects:
        objects.add(*shot(CUP, CAT), 2.0)
        grounder().remember("Chelsea", shot(CAT)[0], (343, 150, 559, 330))
    grounder().forget("Chelsea")  # As a restart does.
    assert is_at(found(file, "Chelsea")[0].position, CAT)
    assert not grounder().objects.counts()


def test_a_map_of_format_1_answers_as_it_did_and_can_be_added_to(tmp_path):
    file = Path(shutil.copy(FORMAT_1 / "map.db", tmp_path))
    expected = json.loads((FORMAT_1 / "expected.json").read_text())

    def check(objects):
        for answer in objects.where(list(expected["where"])):
            for one, old in zip(answer.instances, expected["where"][answer.query], strict=True):
                assert (one.id, one.last_seen) == (old["id"], old["last_seen"])
                assert one.position == pytest.approx(old["position"], abs=1e-3)
                assert one.score == pytest.approx(old["score"], abs=0.1)

    with ObjectMap(grounder(), file) as objects:
        check(objects)
        # Some scores lie so near to the threshold that rounding decides.
        sure, all_ = (
            {(one.id, one.label) for one in objects.inventory(threshold=least)}
            for least in grounder().threshold + np.array([0.02, -0.02])
        )
        assert sure <= set(expected["inventory"].items()) <= all_ and len(sure) > 5
        assert file.read_bytes() == (FORMAT_1 / "map.db").read_bytes()
        assert objects.add(*shot(y=9.0), 200.0)
    assert execute(file, "PRAGMA user_version") == [(2,)]
    with ObjectMap(grounder(), file) as objects:
        check(objects)
        things = objects._store.contents.objects
    pose = seen_from(things[things["id"] == expected["where"]["the cat"][0]["id"].encode()][0])
    assert pose[:3, 3] == pytest.approx((0, -1.75, 0), abs=1e-3) and pose[0, 2] > 0.99
