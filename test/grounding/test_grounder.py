import logging
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from skimage import data

from yoro_ros import Grounder, YoroError
from yoro_ros.engines import backends, dispatcher
from yoro_ros.engines.backends import cuda
from yoro_ros.engines.backends.openvino import OpenVino
from yoro_ros.engines.example_inputs import QUERIES
from yoro_ros.engines.text import MAX_QUERIES_PER_CALL
from yoro_ros.errors import FatalDeviceError, InputError
from yoro_ros.model.folder import save_model

from ..engines.models import numbers, small

RGB = data.coffee()
without_gpu = pytest.mark.skipif(cuda.machine_has_gpu(), reason="for a machine with no GPU")


@pytest.fixture
def grounder():
    return Grounder(small(mlp_width=128))


def guessing(grounder, *guesses):
    """Make the model answer (cx, cy, w, h, score), whatever it is shown."""
    guesses = torch.tensor([guesses])
    grounder.model.guesses = lambda text, image: guesses
    return grounder


def test_boxes_are_in_the_images_pixels_and_clipped_to_it(grounder):
    guessing(grounder, (0.125, 0.5, 0.5, 0.25, 0.75), (0.5, 1.0, 0.25, 0.5, 0.25))
    (answer,) = grounder.ground(RGB, ["a cup"])
    assert (answer.query, answer.box, answer.score) == ("a cup", (0, 150, 225, 250), 0.75)
    assert [(one.box, one.score) for one in answer.alternatives] == [((225, 300, 375, 400), 0.25)]
    assert grounder.ground(RGB, ["a cup"], clip=False)[0].box == (-75, 150, 225, 250)


@pytest.mark.parametrize(("threshold", "found"), [(0, True), (0.75, True), (0.76, False)])
def test_found_is_a_score_at_or_above_the_threshold(grounder, threshold, found):
    guessing(grounder, (0.5, 0.5, 0.5, 0.5, 0.75)).threshold = threshold
    (answer,) = grounder.ground(RGB, ["a cup"])
    assert (answer.found, answer.box) == (found, (150, 100, 450, 300))


def test_numbers_that_are_not_finite_never_become_an_answer(grounder):
    with pytest.raises(YoroError, match="not finite"):
        guessing(grounder, (0.5, 0.5, float("nan"), 0.5, 0.9)).ground(RGB, ["a cup"])


def test_an_answer_does_not_depend_on_the_other_queries(grounder):
    texts = [*QUERIES, "cup " * 250, "person", *reversed(QUERIES)]
    together = grounder.ground(RGB, texts)
    assert [answer.query for answer in together] == texts
    alone = [Grounder(grounder.model).ground(RGB, [text])[0] for text in texts]
    np.testing.assert_allclose(numbers(together), numbers(alone), atol=0.01)
    assert grounder.ground(RGB, []) == []


def test_a_text_is_encoded_once_and_an_image_once_a_frame(grounder, monkeypatch):
    calls = []
    for stage in ("encode_text", "encode_image"):
        run = getattr(grounder.model.stem, stage)
        counted = lambda *x, s=stage, run=run: calls.append((s, len(x[0]))) or run(*x)  # noqa: E731
        monkeypatch.setattr(grounder.model.stem, stage, counted)
    grounder.prepare(QUERIES)
    grounder.ground(RGB, QUERIES)
    grounder.ground(RGB, [*QUERIES, "a new one"])
    assert calls == [
        ("encode_text", 8),
        ("encode_image", 1),
        ("encode_text", 1),
        ("encode_image", 1),
    ]


def test_the_most_queries_allowed_can_follow_as_many_others(grounder):
    for first in (0, MAX_QUERIES_PER_CALL - 1):
        texts = [f"cup {number}" for number in range(first, first + MAX_QUERIES_PER_CALL)]
        assert [answer.query for answer in grounder.ground(RGB, texts)] == texts


def test_views_of_the_pixels_give_the_same_answers(grounder):
    expected = grounder.ground(RGB, QUERIES)
    padded = np.pad(RGB, ((0, 0), (0, 7), (0, 0)))[:, :-7]
    padded.flags.writeable = False
    bgr = np.ascontiguousarray(RGB[..., ::-1])
    assert grounder.ground(padded, QUERIES) == expected
    assert grounder.ground(bgr[..., ::-1], QUERIES) == expected


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (5000, 2)])
def test_any_shape_of_image_is_answered_inside_it(grounder, shape):
    x0, y0, x1, y1 = grounder.ground(np.zeros((*shape, 3), np.uint8), ["a cup"])[0].box
    assert 0 <= x0 <= x1 <= shape[1] and 0 <= y0 <= y1 <= shape[0]


def test_threads_get_their_own_answers(grounder):
    frames = [RGB, data.astronaut(), data.chelsea()] * 3
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda rgb: grounder.ground(rgb, ["person"]), frames))
    assert answers == [grounder.ground(rgb, ["person"]) for rgb in frames]


@pytest.mark.parametrize(
    ("rgb", "texts", "cause"),
    [
        (RGB, [" "], "query is empty"),
        (RGB, ["x" * 1001], "1,001 characters"),
        (RGB, "a cup", r"pass \['a cup'\]"),
        (RGB, ["a cup"] * 257, "257 queries"),
        (None, ["a cup"], "is a NoneType"),
        (RGB / 255, ["a cup"], "float64"),
        (RGB[..., 0], ["a cup"], r"shape \(400, 600\)"),
        (RGB[:0], ["a cup"], "is empty"),
        (np.broadcast_to(RGB[:1, :1], (9000, 9000, 3)), ["a cup"], "9000x9000"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(grounder, rgb, texts, cause):
    before = grounder.ground(RGB, ["a cup"])
    with pytest.raises(InputError, match=cause):
        grounder.ground(rgb, texts)
    assert grounder.ground(RGB, ["a cup"]) == before


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"model": "yoro-huge"}, "unknown model 'yoro-huge'"),
        ({"backend": "onnx"}, "unknown back end 'onnx'; choose from auto, tensorrt"),
        ({"preset": "best"}, "unknown preset 'best'"),
        ({"threshold": 50}, "between 0 and 1"),
        ({"threshold": float("nan")}, "between 0 and 1"),
    ],
)
def test_a_wrong_setting_is_named(settings, cause):
    with pytest.raises(YoroError, match=cause):
        Grounder.load(**settings)


def test_a_closed_grounder_says_so(grounder):
    grounder.close()
    with pytest.raises(YoroError, match="closed"):
        grounder.ground(RGB, ["a cup"])


@pytest.fixture
def broken_openvino(cache_folder, monkeypatch):
    def build(backend, job):
        raise ValueError("no such operator\nand a long trace")

    monkeypatch.setattr(OpenVino, "build", build)


@without_gpu
@pytest.mark.parametrize("has_gpu", [False, True])
def test_auto_says_why_it_passed_over_each_back_end(broken_openvino, monkeypatch, caplog, has_gpu):
    monkeypatch.setattr(dispatcher, "machine_has_gpu", lambda: has_gpu)
    caplog.set_level(logging.INFO)
    grounder = Grounder(small(), "auto")
    assert (grounder.backend, grounder.dispatcher.cpu_despite_gpu) == ("eager", has_gpu)
    assert grounder.passed_over == {
        "tensorrt": "this machine has no NVIDIA GPU",
        "cuda_graph": "this machine has no NVIDIA GPU",
        "openvino": "it failed on this model (no such operator)",
    }
    assert "Passed over openvino" in caplog.text and "Using the eager back end" in caplog.text
    assert grounder.ground(RGB, ["a cup"]) == Grounder(grounder.model).ground(RGB, ["a cup"])


@without_gpu
@pytest.mark.parametrize("name", ["tensorrt", "cuda_graph", "openvino"])
def test_a_back_end_asked_for_by_name_never_falls_back(broken_openvino, name):
    with pytest.raises(YoroError, match=f"^cannot use the {name} back end: [^\n]+$"):
        Grounder(small(), name)


@without_gpu
def test_auto_falls_back_when_a_later_engine_fails(cache_folder, monkeypatch, tmp_path):
    build, built = OpenVino.build, []

    def one_query_only(backend, job):
        built.append(job.name)
        if "-8x" in job.name:
            raise MemoryError("out of workspace")
        return build(backend, job)

    monkeypatch.setattr(OpenVino, "build", one_query_only)
    save_model(small(mlp_width=128), tmp_path / "model")
    expected = Grounder.load(tmp_path / "model", "eager").ground(RGB, QUERIES)
    for _ in range(2):
        grounder = Grounder.load(tmp_path / "model")
        assert grounder.backend == "openvino"
        assert grounder.ground(RGB, QUERIES) == expected
        assert (
            grounder.backend == "eager" and "out of workspace" in grounder.passed_over["openvino"]
        )
    assert sum("-8x" in name for name in built) == 1


@pytest.mark.parametrize(
    ("installed", "passed_over", "warns"),
    [(True, ["tensorrt"], True), (False, ["tensorrt"], False), (True, [], False)],
)
def test_landing_below_an_installed_tensorrt_is_a_warning(
    monkeypatch, installed, passed_over, warns
):
    monkeypatch.setattr(backends, "find_spec", lambda name: installed)
    assert (
        "no memory" in backends.below_tensorrt(dict.fromkeys(passed_over, "no memory"))
    ) == warns


def test_a_missing_openvino_is_named_with_its_cure(monkeypatch):
    monkeypatch.setitem(sys.modules, "openvino", None)
    with pytest.raises(YoroError, match="pip install openvino"):
        Grounder(small(), "openvino")


@without_gpu
def test_a_gpu_that_torch_cannot_use_is_told_from_none(monkeypatch, tmp_path):
    monkeypatch.setattr(cuda, "_GPU_SIGNS", [tmp_path])
    with pytest.raises(YoroError, match="lacks CUDA|cannot reach the GPU"):
        Grounder(small(), "cuda_graph")


@pytest.mark.parametrize("sticky", [False, True])
def test_a_gpu_error_is_fatal_only_if_the_device_stays_broken(grounder, monkeypatch, sticky):
    def fail(*_):
        raise RuntimeError("CUDA error: an illegal memory access was encountered")

    grounder.dispatcher.device, grounder.model.guesses = torch.device("cuda"), fail
    monkeypatch.setattr(torch.cuda, "synchronize", fail if sticky else lambda _: None)
    with pytest.raises(RuntimeError, match="illegal memory") as error:
        grounder.ground(RGB, ["a cup"])
    assert isinstance(error.value, FatalDeviceError) == sticky
