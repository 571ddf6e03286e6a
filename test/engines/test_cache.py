"""When an engine is reused, and when it is built again."""

import io
import os

import numpy as np
import pytest
import torch
from torch import nn

from yoro_ros.engines.backends.base import BackendError, CachingBackend
from yoro_ros.engines.cache import EngineCache
from yoro_ros.engines.job import Job
from yoro_ros.engines.stages import feature_error, guess_error


class Scale(nn.Module):
    def __init__(self, factor=2.0, unused=0.0, shift=0.0):
        super().__init__()
        self.factor = nn.Parameter(torch.full((3,), factor))
        self.unused = nn.Parameter(torch.full((3,), unused))
        self.shift = shift

    def forward(self, x):
        return (x * self.factor + self.shift,)


class Toy(CachingBackend):
    name, precision, tolerance = "toy", "fp16", 0.01

    def __init__(self, version=1, fault=1.0):
        super().__init__()
        self.version, self.fault, self.builds = version, fault, 0

    def environment(self):
        return {"version": self.version}

    def build(self, job):
        self.builds += 1
        stream = io.BytesIO()
        np.save(stream, job.working_copy().factor.numpy() * self.fault)
        return stream.getvalue()

    def load(self, serialised):
        if not bytes(serialised).startswith(b"\x93NUMPY"):
            raise RuntimeError("not an engine")
        factor = torch.from_numpy(np.load(io.BytesIO(serialised)))
        return lambda x: (x * factor,)


def job(rows=1, **settings):
    return Job("scale", Scale(**settings), (torch.ones(rows, 3),), feature_error)


def builds(backend, job):
    engine = backend.compile(job)
    torch.testing.assert_close(engine(*job.examples), job.expected, atol=1e-3, rtol=0)
    return backend.builds


@pytest.mark.parametrize(
    ("version", "changes", "rebuilt"),
    [
        (1, {}, False),
        (1, {"unused": 5.0}, False),
        (1, {"factor": 2.0001}, True),
        (1, {"shift": 0.0001}, True),
        (1, {"rows": 2}, True),
        (2, {}, True),
    ],
)
def test_an_engine_is_reused_until_something_it_depends_on_changes(
    cache_folder, version, changes, rebuilt
):
    assert builds(Toy(), job()) == 1
    assert builds(Toy(version), job(**changes)) == rebuilt


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-1], lambda b: b[:-4] + bytes([b[-4] ^ 1]) + b[-3:]]
)
def test_a_damaged_engine_is_rebuilt_and_replaced(cache_folder, caplog, damage):
    builds(Toy(), job())
    (path,) = cache_folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [builds(Toy(), job()), builds(Toy(), job())] == [1, 0]
    assert "is damaged" in caplog.text


@pytest.mark.parametrize("stale", [b"from another library", Toy(fault=3.0).build(job())])
def test_a_whole_engine_that_does_not_load_or_agree_is_rebuilt(cache_folder, caplog, stale):
    backend = Toy()
    backend.cache.write(backend.cache_path(job()), stale)
    assert [builds(backend, job()), builds(Toy(), job())] == [1, 0]
    assert "is stale" in caplog.text


@pytest.mark.parametrize("fault", [1.1, float("nan")])
def test_a_new_engine_that_disagrees_with_fp32_is_neither_used_nor_kept(cache_folder, fault):
    with pytest.raises(BackendError, match="differs from the fp32 model"):
        Toy(fault=fault).compile(job())
    assert not list(cache_folder.glob("*.engine"))


def test_a_failed_build_is_tried_again_only_on_request_or_with_other_libraries(cache_folder):
    for retries, built, cause in [(False, 1, "differs"), (False, 0, "yoro compile"), (True, 1, "")]:
        faulty = Toy(fault=2.0)
        faulty.retries = retries
        with pytest.raises(BackendError, match=cause or "differs"):
            faulty.compile(job())
        assert faulty.builds == built
    upgraded = Toy(version=2)
    upgraded.retries = False
    assert (builds(upgraded, job()), len(Toy().failures()), upgraded.failures()) == (1, 1, [])
    assert (builds(Toy(), job()), Toy().failures()) == (1, [])


def test_a_cache_that_cannot_be_written_costs_only_a_warning(cache_folder, caplog):
    cache_folder.write_text("a file is in the way")
    backend = Toy()
    assert builds(backend, job()) == 1
    assert list(backend.files.values()) == [False]
    assert "set YORO_CACHE" in caplog.text


def test_a_full_cache_drops_the_engine_unused_for_longest_and_nobody_elses(tmp_path):
    cache, theirs = EngineCache(tmp_path, max_bytes=2500), tmp_path / "my-detector.engine"
    theirs.write_bytes(bytes(5000))
    first, second, third = (cache.path("toy", {"n": n}) for n in range(3))
    for age, path in enumerate([theirs, first, second]):
        if path != theirs:
            cache.write(path, bytes(1000))
        os.utime(path, (age, age))
    assert cache.read(first) == bytes(1000)
    cache.write(third, bytes(1000))
    assert set(tmp_path.iterdir()) == {theirs, first, third}


ANSWER, RIVAL, FAINT = (
    (0.2, 0.5, 0.15, 0.35, 0.9),
    (0.7, 0.5, 0.2, 0.2, 0.89),
    (0.5, 0.1, 0.1, 0.1, 0.1),
)


@pytest.mark.parametrize(
    ("guesses", "error"),
    [
        ((ANSWER, FAINT, FAINT), 0),
        ((RIVAL, ANSWER, FAINT), 0.01),
        (((0.21, *ANSWER[1:]), RIVAL, FAINT), 0.05),
        (((*ANSWER[:4], 0.6), RIVAL, FAINT), 0.3),
        ((FAINT, RIVAL, ANSWER), 0.8),
        (((0.9, 0.9, 0.1, 0.1, 0.9), RIVAL, FAINT), 0.9),
    ],
)
def test_one_wrong_answer_among_eight_is_the_error(guesses, error):
    expected = torch.tensor([[ANSWER, RIVAL, FAINT]] * 8)
    got = torch.cat([expected[1:], torch.tensor([guesses])])
    assert guess_error((got,), (expected,)) == pytest.approx(error, abs=1e-5)
