import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from skimage import data

from yoro_ros import Grounder
from yoro_ros.engines.backends import openvino
from yoro_ros.engines.backends.int8 import Int8Linear, Int8PatchEmbedding
from yoro_ros.engines.backends.openvino import OpenVino
from yoro_ros.engines.example_inputs import QUERIES
from yoro_ros.geometry.boxes import iou

from .models import box_gaps, small


def relative_error(got, expected):
    return float((got - expected).norm() / expected.norm())


@torch.no_grad()
@pytest.mark.parametrize(("bits", "limit"), [(8, 0.03), (7, 0.05)])
@pytest.mark.parametrize("loudness", [1, 100])
def test_int8_survives_outlier_channels_and_inputs_unlike_the_example(bits, limit, loudness):
    torch.manual_seed(0)
    layer, gains = torch.nn.Linear(256, 64), torch.ones(256)
    gains[:2] = 100
    layer.weight /= gains
    int8 = Int8Linear(layer.weight, layer.bias, torch.randn(50, 256) * gains, bits)
    x = torch.randn(20, 256) * gains * loudness
    assert int8.weight.abs().max() == 2 ** (bits - 1) - 1
    assert relative_error(int8(x), layer(x)) < limit


@torch.no_grad()
def test_the_int8_patch_embedding_is_the_convolution():
    torch.manual_seed(0)
    layer, pixels = torch.nn.Conv2d(3, 16, 8, stride=8), torch.randn(2, 3, 64, 96)
    assert relative_error(Int8PatchEmbedding(layer, pixels, 8)(pixels), layer(pixels)) < 0.02


def test_a_small_model_agrees_with_eager_and_starts_again_from_the_cache(cache_folder, monkeypatch):
    model, rgb = small(), data.coffee()
    first = Grounder(model, "openvino").ground(rgb, QUERIES)
    assert 0 < box_gaps(first, Grounder(model).ground(rgb, QUERIES)).max() < 6
    monkeypatch.setattr(OpenVino, "build", lambda _, job: pytest.fail(f"built {job.name}"))
    assert Grounder(model, "openvino").ground(rgb, QUERIES) == first


WITHOUT_VNNI = """
import sys
from skimage import data
from yoro_ros import Grounder
from yoro_ros.engines.backends.openvino import _weight_bits
from test.engines.models import box_gaps, small

model, rgb = small(), data.coffee()
answers = [Grounder(model, name).ground(rgb, ["person"]) for name in ("openvino", "eager")]
print(_weight_bits(), box_gaps(*answers).max(), sys.modules["openvino_telemetry"])
"""


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="VNNI is x86's")
def test_without_vnni_the_weights_lose_a_bit_and_the_boxes_hold(cache_folder, pytestconfig):
    printed = subprocess.check_output(
        [sys.executable, "-c", WITHOUT_VNNI],
        env={**os.environ, "ONEDNN_MAX_CPU_ISA": "AVX2"},
        cwd=pytestconfig.rootpath,
        text=True,
    )
    bits, gap, telemetry = printed.split()
    assert (bits, telemetry) == ("7", "None")
    assert float(gap) < 6


SIGNAL_AFTER_CLOSING = """
import signal
from yoro_ros.engines.backends.openvino import OpenVino

first, second = OpenVino(), OpenVino()
first.environment(), second.environment()
del first, second
signal.signal(signal.SIGUSR1, lambda *_: print("handled"))
signal.raise_signal(signal.SIGUSR1)
"""


def test_a_signal_is_handled_after_back_ends_are_freed_out_of_order(pytestconfig):
    command = [sys.executable, "-c", SIGNAL_AFTER_CLOSING]
    assert subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True) == "handled\n"


@pytest.fixture(scope="module")
def int8_and_eager():
    """It uses the user's engine cache, as the node's tests do: the tower takes a while to build."""
    rgb, texts = data.coffee(), ["the cup", "the saucer", "the spoon"]
    answers = (Grounder.load(backend=name).ground(rgb, texts) for name in ("openvino", "eager"))
    return dict(zip(texts, zip(*answers, strict=True), strict=True))


@pytest.mark.parametrize("query", ["the cup", "the saucer", "the spoon"])
def test_the_default_model_in_int8_finds_what_eager_finds(int8_and_eager, query):
    int8, eager = int8_and_eager[query]
    assert iou(int8.box, eager.box) > 0.85
    assert int8.score == pytest.approx(eager.score, abs=0.1)


def test_the_default_model_holds_one_copy_of_its_tower_and_none_once_closed():
    int8, rgb = Grounder.load(backend="openvino"), data.coffee()
    # The engine has its own copy of the tower's layers, so the fp32 ones were freed.
    freed = sum(weight.numel() for weight in int8.model.parameters() if weight.is_meta)
    neurons = sum(int8.model.stem.config.tower_widths)
    assert freed == pytest.approx(12 * 4 * 768**2 + 2 * 768 * neurons, rel=0.01)
    tall = np.ascontiguousarray(np.pad(rgb, ((0, 300), (0, 0), (0, 0))))
    assert iou(int8.ground(tall, ["a cup of coffee"])[0].box, (170, 15, 412, 310)) > 0.5

    before = resident_megabytes()
    int8.close()
    assert before - resident_megabytes() > 200


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


@pytest.mark.parametrize(("form", "pixels"), [("matmul", 6), ("convolution", 6), ("fp32", 0.01)])
def test_the_form_that_measures_fastest_is_used_and_kept(cache_folder, monkeypatch, form, pixels):
    monkeypatch.setattr(openvino, "_fastest_form", lambda: form)
    grounder, rgb = Grounder(small(), "openvino"), data.coffee()
    gaps = box_gaps(grounder.ground(rgb, QUERIES), Grounder(grounder.model).ground(rgb, QUERIES))
    assert gaps.max() < pixels and (grounder.precision == "fp32") == (form == "fp32")
    monkeypatch.setattr(openvino, "_fastest_form", lambda: pytest.fail("measured again"))
    assert OpenVino().form == form
