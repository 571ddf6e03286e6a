"""The one rule for outputs, and writing that leaves no half of a file."""

import pytest

from yoro_ros.errors import YoroError
from yoro_ros.files import atomic_path, check_output


def test_a_file_is_replaced_only_with_overwrite_and_an_input_never(tmp_path):
    (mine := tmp_path / "mine.txt").write_text("mine")
    (link := tmp_path / "link.txt").symlink_to(mine)
    check_output(tmp_path / "new/folder/out.txt", False, [mine])
    check_output(mine, True, [tmp_path / "missing.txt"])
    for path, overwrite, inputs, cause in [
        (mine, False, [], "add --overwrite"),
        (link, True, [mine], "is an input"),
        (tmp_path, True, [], "is a folder"),
        (mine / "below.txt", True, [], "mine.txt is not a folder"),
    ]:
        with pytest.raises(YoroError, match=cause):
            check_output(path, overwrite, inputs)
    assert sorted(tmp_path.iterdir()) == [link, mine]


def test_a_file_is_replaced_whole_or_not_at_all_and_keeps_its_permissions(tmp_path):
    (path := tmp_path / "mine.txt").write_text("old")
    path.chmod(0o600)
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as partial:
        partial.write_text("ha")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"
    with atomic_path(path) as partial:
        partial.write_text("new")
    assert path.read_text() == "new" and path.stat().st_mode & 0o777 == 0o600
