"""A start with a warm cache never reads the fp32 tower, and still checks its engine."""

import subprocess
import sys
from contextlib import closing

import pytest
import torch
from skimage import data

from yoro_ros import Grounder
from yoro_ros.engines.engines import Engines
from yoro_ros.geometry.boxes import iou
from yoro_ros.model.folder import load_model

from .test_runners import Strict

CUP = (170, 17, 411, 305)
WARM_START = """
import sys
from skimage import data
from yoro_ros import Grounder
from yoro_ros.model.open.stem import OwlStem
OwlStem.restore = lambda *_: sys.exit("the tower was read")
print(*Grounder.load(backend="openvino").ground(data.coffee(), ["the cup"])[0].box)
print("torch._dynamo" in sys.modules)
"""


def image_job(model, preset="fast"):
    canvas = model.stem.canvas(model.stem.input_size((640, 480), preset))
    return Engines(model, Strict()).image_job(canvas)


def released():
    return load_model("yoro-open", released=True).requires_grad_(False)


@pytest.mark.long
def test_the_second_start_needs_neither_the_tower_nor_torchs_compiler():
    with closing(Grounder.load(backend="openvino")) as grounder:
        (first,) = grounder.ground(data.coffee(), ["the cup"])
    box, compiler = subprocess.check_output([sys.executable, "-c", WARM_START]).splitlines()
    assert [float(one) for one in box.split()] == pytest.approx(first.box, abs=0.01)
    assert iou(first.box, CUP) > 0.5 and compiler == b"False"


def test_the_kept_reference_is_the_towers_own_and_lapses_with_its_weights(cache_folder):
    whole = image_job(load_model("yoro-open").requires_grad_(False))
    assert whole.reference is None
    image_job(released())
    kept = image_job(model := released())
    assert kept.fingerprint == whole.fingerprint
    torch.testing.assert_close(kept.expected, whole.expected)
    assert model.stem.image_tower.encoder.norm.weight.is_meta

    changed = released()
    changed.stem.adapter.up["encoder-norm-bias"].add_(1)
    assert image_job(changed).fingerprint != kept.fingerprint


@pytest.mark.parametrize("preset", ["fast", "full"])
def test_plain_pytorch_brings_the_tower_back(preset):
    (cup,) = Grounder(released(), preset=preset).ground(data.coffee(), ["the cup"])
    assert cup.found and iou(cup.box, CUP) > 0.5
