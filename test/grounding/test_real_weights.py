"""What a GPU does to the shipped model, done on the CPU: fp16, and faults for the self-check."""

import numpy as np
import pytest
import torch
from skimage import data

from yoro_ros import Grounder
from yoro_ros.engines.backends.base import BackendError
from yoro_ros.engines.backends.openvino import OpenVino
from yoro_ros.engines.engines import Engines
from yoro_ros.engines.runners import Runner, _Work
from yoro_ros.engines.text import TextEncoder
from yoro_ros.geometry.boxes import iou
from yoro_ros.grounding.inspector import _logits_and_boxes
from yoro_ros.grounding.likeness import _likest_patches
from yoro_ros.model.folder import load_model

from ..engines.models import numbers
from ..engines.test_runners import Strict, Traffic, served


@pytest.fixture(scope="module")
def model():
    return load_model("yoro-open").requires_grad_(False)


@pytest.fixture(scope="module")
def job(model):
    canvas = model.stem.canvas(model.stem.input_size((640, 480)))
    return Engines(model, Strict()).fuse_job(canvas, (8, 32))


@pytest.mark.long
def test_fp16_moves_no_box_by_a_pixel(model):
    eager, texts = Grounder(model, preset="balanced"), ["the cup", "the saucer"]
    rgb = data.coffee()
    half = served(model, Strict(half=True), Runner).ground(rgb, texts)
    gaps = np.abs(numbers(half) - numbers(eager.ground(rgb, texts)))[:, 0]
    assert 0 < gaps[:, :4].max() < 1 and gaps[:, 4].max() < 0.01


@pytest.mark.long
def test_by_default_a_frame_is_one_upload_one_launch_one_small_read_back_and_one_wait(
    model, monkeypatch
):
    backend, rgb, cup = Strict(), data.coffee(), (170, 17, 411, 305)
    backend.compile = lambda job: job.module
    grounder, waits, sizes = served(model, backend), [], []
    grounder.second_opinion.is_available = False  # Each of its crops is a further launch.
    grounder.remember("my cup", rgb, cup)
    texts = ["the red cup", "the cup on the saucer", "my cup", "the cup in the sink"]
    for _ in range(2):
        grounder.ground(rgb, texts)
    monkeypatch.setattr(Runner, "_wait", lambda runner: waits.append(runner))
    unpacked = _Work.unpacked
    monkeypatch.setattr(_Work, "unpacked", lambda w, x: sizes.append(x.nbytes) or unpacked(w, x))
    backend.launches = 0
    with Traffic(backend) as traffic:
        *present, absent = grounder.ground(rgb[:, ::-1], texts)
    assert traffic.operators == ["copy_", "_to_copy"]
    assert (backend.launches, len(waits)) == (1, 1) and sum(sizes) < 200_000
    assert all(one.found and iou(one.box, (189, 17, 430, 305)) > 0.5 for one in present)
    assert not absent.found


@pytest.mark.parametrize(
    ("head", "own"), [(_logits_and_boxes, [(16, 32)]), (_likest_patches, [(9, 32), (9,)])]
)
def test_a_head_gives_in_torch_what_it_gives_in_numpy(head, own):
    torch.manual_seed(0)
    features = [(1, 130, 32), (1, 130, 2), (1, 130, 4), (1, 130, 88)]
    tensors = [torch.rand(shape) for shape in (*own, *features)]
    torch.testing.assert_close(head.__wrapped__(torch, *tensors), head(*tensors))
    assert all(one.is_meta for one in head(*(one.to("meta") for one in tensors)))


def test_text_is_encoded_on_the_device_alone(model):
    encoder = TextEncoder(model, torch.device("meta"))
    (features,), (embedding,) = encoder.encode(["the left cup"]), encoder.embed(["red cup"])
    assert all(one.is_meta for one in (*features, *embedding))
    assert not any(one.is_meta for one in model.parameters())


@pytest.mark.parametrize(
    "fault",
    [
        lambda guesses: guesses.flip(1),
        lambda guesses: guesses.roll(1, 0),
        lambda guesses: guesses.index_fill(1, torch.tensor(0), 0.9),
    ],
    ids=["reversed ranking", "another query's answer", "garbage first"],
)
def test_the_self_check_refuses_wrong_answers_even_at_int8s_tolerance(job, fault):
    backend = Strict()
    backend.tolerance = OpenVino.tolerance
    backend.compare(job.expected, job)
    with pytest.raises(BackendError, match="differs"):
        backend.compare((fault(job.expected[0]),), job)


def test_every_attention_names_its_scale(job, monkeypatch):
    scales, attention = [], torch.nn.functional.scaled_dot_product_attention

    def spy(query, *others, scale=None):
        scales.append(scale == query.shape[-1] ** -0.5)
        return attention(query, *others, scale=scale)

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", spy)
    job.module(*job.examples)
    assert scales == [True] * job.module.model.config.encoder.layers
