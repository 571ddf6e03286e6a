"""The GPU back ends on seeded weights of the real shapes: no hub and no data are needed."""

import importlib.util
import threading

import numpy as np
import pytest
import torch
from torch.profiler import ProfilerActivity, profile

from yoro_ros import Grounder
from yoro_ros.engines.example_inputs import QUERIES
from yoro_ros.engines.preprocess import resize_tensor, resize_to

from .models import NAMES, box_gaps, numbers, real_shape, scene

pytestmark = pytest.mark.gpu

HAS_TENSORRT = importlib.util.find_spec("torch_tensorrt") is not None
BACKENDS = [
    "cuda_graph",
    pytest.param("tensorrt", marks=pytest.mark.skipif(not HAS_TENSORRT, reason="needs TensorRT")),
]
LONG = "the small green box on the left of the red chair nearest the door handle"


@pytest.fixture(scope="module", params=NAMES)
def model(request):
    return real_shape(request.param)


@pytest.fixture(scope="module", params=BACKENDS)
def grounder(request, model):
    grounder = Grounder(model, request.param)
    grounder.second_opinion.is_available = False  # It has no seeded weights.
    grounder.warm_up()
    yield grounder
    grounder.close()


@pytest.mark.parametrize("size", [(640, 480), (300, 420)])
def test_fp16_boxes_are_within_a_pixel_of_fp32(model, grounder, size):
    eager, texts, gaps = Grounder(model), [*QUERIES, LONG], []
    both = {"presets": grounder.presets}  # On a CPU the full pass would be left out if sure.
    for seed in (1, 2, 3):
        # Resized beforehand, so that only the precision differs.
        rgb = resize_to(scene(size, seed), eager.input_size(*size), model.stem.resample)
        scale = max(np.divide(size, rgb.shape[1::-1]))
        gaps += list(
            scale * box_gaps(grounder.ground(rgb, texts), eager.ground(rgb, texts, **both))
        )
    print(f"{model.config.name} {size}: median {np.median(gaps):.3f}, most {max(gaps):.3f} px")
    assert max(gaps) <= 1


@pytest.mark.parametrize("resample", ["area", "bicubic"])
@pytest.mark.parametrize("size", [(640, 480), (1920, 1080), (100, 75)])
def test_the_gpu_resizes_as_the_cpu_does(resample, size):
    rgb = scene(size)
    on_gpu = resize_tensor(torch.from_numpy(rgb).cuda(), (352, 320), resample)[0].cpu().numpy()
    assert np.abs(on_gpu - resize_to(rgb, (352, 320), resample)).max() <= 2


def test_a_replay_answers_this_frame_and_these_queries(grounder):
    first, second = scene((640, 480), 1), scene((1280, 960), 2)
    before = numbers(grounder.ground(first, ["person"]))
    other_frame = numbers(grounder.ground(second, ["person"]))
    other_query = numbers(grounder.ground(first, ["a red chair"]))
    assert not np.array_equal(other_frame, before)
    assert not np.array_equal(other_query, before)
    np.testing.assert_array_equal(numbers(grounder.ground(first, ["person"])), before)


def test_once_warm_nothing_is_built(grounder, monkeypatch):
    backend = grounder.dispatcher._runner.engines.backend
    monkeypatch.setattr(backend, "compile", lambda job: pytest.fail(f"built {job.name}"))
    any_size = grounder.model.config.name == "yoro-open"
    for size in [(1280, 960), (1920, 1080) if any_size else (320, 240)]:
        for texts in (["a cup"], [LONG], QUERIES[:3], [*QUERIES, LONG], [*QUERIES, *QUERIES]):
            assert [one.query for one in grounder.ground(scene(size), texts)] == list(texts)


def test_a_frame_is_one_upload_one_launch_one_read_back_and_one_wait(grounder):
    rgb = scene((640, 480))
    texts = ["person", "the red cup next to the plate"]
    for _ in range(2):
        grounder.ground(rgb, texts)
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
        grounder.ground(rgb, texts)
    names = [event.name for event in profiler.events()]
    if not any(name.startswith("cuda") for name in names):
        pytest.skip("the profiler cannot see CUDA calls here")
    assert [name for name in names if "HtoD" in name] == ["Memcpy HtoD (Pinned -> Device)"]
    assert [name for name in names if "DtoH" in name] == ["Memcpy DtoH (Device -> Pinned)"]
    assert sum(name.startswith("cudaGraphLaunch") for name in names) == 1
    assert sum(name.startswith("cudaStreamSynchronize") for name in names) == 1


def test_it_serves_from_another_thread_as_the_node_does(grounder):
    rgb, answers = scene((640, 480)), []
    thread = threading.Thread(target=lambda: answers.extend(grounder.ground(rgb, ["person"])))
    thread.start()
    thread.join()
    assert answers == grounder.ground(rgb, ["person"])


def test_auto_takes_the_gpu():
    grounder = Grounder(real_shape("yoro-base"), "auto")
    assert grounder.backend == ("tensorrt" if HAS_TENSORRT else "cuda_graph")
    assert not grounder.cpu_despite_gpu
