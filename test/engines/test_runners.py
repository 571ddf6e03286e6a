"""The GPU's way through a frame, run on the CPU: static tensors, buckets, and the fp16 layers."""

import numpy as np
import pytest
import torch

from yoro_ros import Grounder
from yoro_ros.engines.backends.base import Backend, BackendError
from yoro_ros.engines.backends.precision import to_fp16
from yoro_ros.engines.engines import Engines
from yoro_ros.engines.example_inputs import QUERIES, photograph, scene
from yoro_ros.engines.preprocess import resize
from yoro_ros.engines.runners import GraphRunner, Runner

from .models import box_gaps, numbers, small

LONG = "the small green box on the left of the red chair nearest the door handle"


class Strict(Backend):
    """Like a GPU's engines, these take one shape and write over their last outputs."""

    name, precision, tolerance = "strict", "fp16", 0.05

    def __init__(self, half=False):
        self.half, self.compiled, self.recorded, self.launches = half, [], 0, 0

    def compile(self, job):
        self.compiled.append(job.name)
        module = to_fp16(job.working_copy()) if self.half else job.working_copy()
        kept = [torch.empty_like(output) for output in job.expected]

        def engine(*inputs):
            assert [x.shape for x in inputs] == [x.shape for x in job.examples]
            return tuple(old.copy_(new) for old, new in zip(kept, module(*inputs), strict=True))

        return self.checked(engine, job)

    def record(self, work):
        self.recorded += 1

        def replay():
            self.launches += 1
            return work()

        return replay


def served(model, backend, runner=GraphRunner):
    grounder = Grounder(model)
    backend.graphed = runner is GraphRunner
    grounder.dispatcher._runner = runner(Engines(model, backend))
    return grounder


@pytest.mark.parametrize("runner", [Runner, GraphRunner])
@pytest.mark.parametrize("mlp_width", [128, 2048])
def test_static_shapes_give_the_eager_answers(runner, mlp_width):
    model = small(mlp_width)
    eager, static = Grounder(model), served(model, Strict(), runner)
    # The last two share a canvas, so the second finds the first's pixels in its padding.
    for seed, size in enumerate([(640, 480), (300, 420), (640, 300), (640, 200)]):
        rgb = resize(scene(size, seed), model.stem)
        for texts in (["person"], [LONG, "a cup"], QUERIES[:5], [*QUERIES, LONG, *QUERIES]):
            expected = numbers(eager.ground(rgb, texts))
            np.testing.assert_allclose(numbers(static.ground(rgb, texts)), expected, atol=0.01)
    assert np.ptp(expected[:, 0, :4], axis=0).max() > 1, "the queries must matter to this model"


def test_a_frame_is_one_launch_and_after_warming_up_nothing_is_built():
    backend = Strict()
    grounder = served(small(mlp_width=128), backend)
    grounder.warm_up()
    built = (list(backend.compiled), backend.recorded)
    for size, texts, launches in [
        ((1280, 960), [LONG], 1),
        ((320, 240), QUERIES, 1),
        ((640, 480), [*QUERIES, LONG], 2),
    ]:
        backend.launches = 0
        grounder.ground(scene(size), texts)
        assert backend.launches == launches
    assert (backend.compiled, backend.recorded) == built


def test_a_recording_that_repeats_its_first_answer_is_refused():
    backend = Strict()
    backend.record = lambda work: lambda first=tuple(x.clone() for x in work()): first  # noqa: B008
    with pytest.raises(BackendError, match="differs from the fp32 model"):
        served(small(), backend).ground(photograph((640, 480)), ["person"])


def test_timing_the_stages_changes_no_answer():
    grounder, laps = served(small(), Strict()), []
    grounder.ground(scene((640, 480), 1), ["person"])
    timed = grounder.ground(scene((640, 480), 2), ["person"], lap=laps.append)
    assert timed == grounder.ground(scene((640, 480), 2), ["person"])
    assert laps == ["upload", "resize", "stem", "encoder", "read-back"]


def test_fp16_layers_keep_the_boxes_and_leave_the_model_in_fp32():
    model = small()
    rgb = scene((640, 480))
    half = served(model, Strict(half=True)).ground(rgb, QUERIES)
    assert {weight.dtype for weight in model.parameters()} == {torch.float32}
    assert 0 < box_gaps(half, Grounder(model).ground(rgb, QUERIES)).max() < 1
