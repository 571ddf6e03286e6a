import json
import multiprocessing
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yoro_ros.errors import InputError, YoroError
from yoro_ros.grounding import object_store
from yoro_ros.grounding.object_store import ObjectStore, name_key

RGB = np.random.default_rng(0).integers(0, 256, (60, 80, 3), dtype=np.uint8)
BOX = (20, 15, 60, 45)


def test_views_outlast_the_store_and_another_sees_them_at_once(tmp_path):
    first, second = ObjectStore(tmp_path / "new"), ObjectStore(tmp_path / "new")
    assert [first.add(name, RGB, BOX) for name in ("Gear", "the  gear", "tote")] == [1, 2, 1]
    assert second.add("gear", RGB, (0, 0, 999, 9), negative=True) == 2
    assert first.counts() == second.counts() == {"gear": 2, "tote": 1}
    view = ObjectStore(tmp_path / "new").views()[0]
    assert view.box == (0.25, 0.25, 0.75, 0.75) and (second.image(view) == RGB).all()
    second.forget("GEAR")
    assert first.counts() == {"tote": 1} and len(first.views()) == 1


@pytest.mark.parametrize("name", ["../../etc/x", "a/b", "con\0.png", "零件", '{"a": 1}', "x" * 80])
def test_a_name_is_only_ever_text(tmp_path, name):
    ObjectStore(tmp_path / "a/store").add(name, RGB, BOX)
    assert ObjectStore(tmp_path / "a/store").counts() == {name_key(name): 1}
    files = sorted(one.parent.name for one in tmp_path.rglob("*") if one.is_file())
    assert files == ["store", "views"]


@given(st.text(max_size=30))
def test_a_names_key_is_its_own_key(name):
    assert name_key(name_key(name)) == name_key(name)


@pytest.mark.parametrize(
    ("name", "box", "cause"),
    [
        ("???", BOX, "a name is words"),
        ("x" * 81, BOX, "80 characters"),
        ("gear", (0.2, 0.2, 0.6, 0.6), "in pixels"),
        ("gear", (90, 0, 120, 30), "80x60 image"),
        ("gear", (60, 45, 20, 15), "not its width and height"),
        ("gear", (1, 2, 3), "four numbers"),
    ],
)
def test_a_bad_view_is_refused_and_nothing_is_written(tmp_path, name, box, cause):
    with pytest.raises(InputError, match=cause):
        ObjectStore(tmp_path).add(name, RGB, box)
    assert not list(tmp_path.iterdir())


def test_its_limits(monkeypatch):
    monkeypatch.setattr(object_store, "MAX_NAMES", 1)
    store = ObjectStore()
    for _ in range(object_store.MAX_VIEWS):
        store.add("gear", RGB, BOX)
    for name, cause in (("gear", "views already"), ("tote", "forget some")):
        with pytest.raises(InputError, match=cause):
            store.add(name, RGB, BOX)


def _write_for_ever(folder, prefix):
    store, big = ObjectStore(folder), np.tile(RGB, (8, 8, 1))
    for number in range(900):
        store.add(f"{prefix}{number}", big, BOX)


def test_two_writers_that_are_killed_leave_only_whole_views(tmp_path, caplog):
    spawn = multiprocessing.get_context("spawn").Process
    writers = [spawn(target=_write_for_ever, args=(tmp_path, prefix)) for prefix in "xy"]
    for writer in writers:
        writer.start()
    deadline = time.monotonic() + 60
    while not (
        {"x2", "y2"} <= ObjectStore(tmp_path).counts().keys() and list(tmp_path.glob("views/.*"))
    ):
        assert time.monotonic() < deadline
    for writer in writers:
        writer.kill()
        writer.join()
    store = ObjectStore(tmp_path)
    assert {store.image(view).shape for view in store.views()} == {(480, 640, 3)}
    assert store.add("x0", RGB, BOX) == 2 and not caplog.text


def test_a_damaged_view_is_passed_over_and_a_later_format_refused(tmp_path, caplog):
    for name in ("gear", "tote"):
        ObjectStore(tmp_path).add(name, RGB, BOX)
    first = min(tmp_path.glob("views/*"))
    first.write_bytes(first.read_bytes()[:5000])
    assert ObjectStore(tmp_path).counts() == {"tote": 1} and first.name in caplog.text
    (tmp_path / "objects.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(YoroError, match="upgrade"):
        ObjectStore(tmp_path)
