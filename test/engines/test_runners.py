"""The GPU's way through a frame, run on the CPU: static tensors, buckets, and the fp16 layers."""

import threading

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from yoro_ros import Grounder
from yoro_ros.engines.backends.base import Backend
from yoro_ros.engines.backends.precision import to_fp16
from yoro_ros.engines.engines import Engines
from yoro_ros.engines.example_inputs import QUERIES, photograph
from yoro_ros.engines.preprocess import resize
from yoro_ros.engines.runners import GraphRunner, Runner

from .models import box_gaps, numbers, scene, small

LONG = "the small green box on the left of the red chair nearest the door handle"


class Strict(Backend):
    """Like a GPU's engines, these take one shape and write over their last outputs."""

    name, precision, tolerance = "strict", "fp16", 0.05

    def __init__(self, half=False):
        self.half, self.compiled, self.recorded, self.launches = half, [], 0, 0
        self.is_replaying = False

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
            self.launches, self.is_replaying = self.launches + 1, True
            outputs, self.is_replaying = work(), False
            return outputs

        return replay


class Traffic(TorchDispatchMode):
    """Counts what a GPU would be sent or asked for outside a graph: all that makes no view."""

    def __init__(self, backend):
        super().__init__()
        self.backend, self.operators = backend, []

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        if not (self.backend.is_replaying or operator.is_view):
            self.operators.append(operator.__name__.partition(".")[0])
        return operator(*arguments, **keywords or {})


def served(model, backend, runner=GraphRunner, **settings):
    grounder = Grounder(model, **settings)
    backend.graphed = grounder.dispatcher.is_graphed = runner is GraphRunner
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


def test_after_warming_up_nothing_is_built_and_only_repeated_shapes_are_recorded():
    backend = Strict()
    grounder = served(small(mlp_width=128), backend)
    grounder.warm_up()
    built, recorded = list(backend.compiled), backend.recorded
    for size, texts in [
        ((1280, 960), [LONG]),
        ((320, 240), QUERIES),
        ((640, 480), [*QUERIES, LONG]),
    ]:
        first = grounder.ground(scene(size), texts)
        assert backend.recorded == recorded
        assert grounder.ground(scene(size), texts) == first
        recorded, backend.launches = recorded + 1, 0
        assert grounder.ground(scene(size, 1), texts) != first
        assert (backend.recorded, backend.launches) == (recorded, 1)
    assert backend.compiled == built


def test_a_graph_answers_new_queries_of_its_shape():
    model, rgb = small(), scene((640, 480))
    grounder = served(model, Strict())
    for text in ("person", "person", "a red chair", "person"):
        assert grounder.ground(rgb, [text]) == served(model, Strict()).ground(rgb, [text])


def test_a_recording_that_repeats_its_first_answer_is_not_used(caplog):
    backend, rgb = Strict(), photograph((640, 480))
    backend.record = lambda work: lambda first=tuple(x.clone() for x in work()): first  # noqa: B008
    grounder = served(small(), backend)
    first, *later = (grounder.ground(rgb, ["person"]) for _ in range(3))
    assert later == [first, first] and "without a CUDA graph" in caplog.text


def test_nothing_is_recorded_while_an_engine_is_built():
    backend, rgb = Strict(), scene((640, 480))
    grounder, has_begun, may_end = served(small(), backend), threading.Event(), threading.Event()
    first = grounder.ground(rgb, ["person"])
    builder = threading.Thread(
        target=grounder.dispatcher.build, args=[lambda _: (has_begun.set(), may_end.wait())]
    )
    builder.start()
    has_begun.wait()
    during, recorded = grounder.ground(rgb, ["person"]), backend.recorded
    may_end.set()
    builder.join()
    assert during == first and recorded == 0
    assert grounder.ground(rgb, ["person"]) == first and backend.recorded == 1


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
