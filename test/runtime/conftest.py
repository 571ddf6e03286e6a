import pytest


@pytest.fixture
def cache_folder(tmp_path, monkeypatch):
    """An empty engine cache."""
    monkeypatch.setenv("YORO_CACHE", str(tmp_path / "engines"))
    return tmp_path / "engines"
