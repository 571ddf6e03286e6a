import ctypes
import gc
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from yoro_ros.engines.backends.openvino import OpenVino

from .passes import remembering

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, which some tests send.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    """Reference fixtures and datasets that cannot be redistributed, beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference fixtures and data in ../shared")
    return folder


@pytest.fixture(scope="module", autouse=True)
def memory_is_returned():
    """Models hold cycles, and glibc keeps what is freed: a process would grow by gigabytes."""
    yield
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)


@pytest.fixture(scope="module", autouse=True)
def passes_are_remembered(request):
    """But not where the engines themselves are tested, or timed."""
    with pytest.MonkeyPatch.context() as patch:
        if request.path.parent.name not in ("engines", "bench"):
            patch.setattr(OpenVino, "compile", remembering(OpenVino.compile))
        yield


def pytest_collection_finish():
    gc.collect()
    gc.freeze()  # Or each later collection would walk all that torch has imported.


def pytest_collection_modifyitems(items):
    on_gpu = [item for item in items if item.get_closest_marker("gpu")]
    if on_gpu:
        import torch

        for item in on_gpu:
            item.add_marker(pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))


@pytest.fixture
def cache_folder(tmp_path, monkeypatch):
    """An empty engine cache."""
    monkeypatch.setenv("YORO_CACHE", str(tmp_path / "engines"))
    return tmp_path / "engines"
