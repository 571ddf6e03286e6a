"""Frames and requests in, replies out, with no ROS. The stand-in model finds squares."""

import logging
import threading
import time
from dataclasses import FrozenInstanceError
from functools import partial

import numpy as np
import pytest

from yoro_ros.language.parser import parse
from yoro_ros.options import Options, Reason
from yoro_ros.pipeline.frame import Frame, Geometry
from yoro_ros.pipeline.health import Health
from yoro_ros.pipeline.pipeline import MAX_PENDING, Pipeline
from yoro_ros.pipeline.request import Request, Standing
from yoro_ros.pipeline.stage import Stage
from yoro_ros.pipeline.worker import Worker

from ..ros.blobs import BLUE, RED, BlobGrounder, scene

PATIENCE = 60


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.002)
    return value


class LateDepth(Geometry):
    """A camera that measures depth, which has not come."""

    expects_depth = True

    def __init__(self):
        super().__init__()
        self.given_up, self.is_awaited = threading.Event(), False

    def depth(self, wait):
        self.is_awaited |= wait
        assert not wait or self.given_up.wait(PATIENCE)


class Rig:
    def __init__(self):
        self.model, self.worker, self.published = BlobGrounder(), Worker(), []
        self.pipeline = Pipeline(self.worker, Health(logging.getLogger("pipeline")))
        self.model.warm_up((640, 480))
        self.worker.load(lambda: self.model)
        wait_for(lambda: self.worker.model)
        self.pipeline.open()
        self.frames = 0

    def stand(self, *queries, **fields):
        self.pipeline.stream.stand(Standing(queries, outputs=self, **fields))

    def publish_boxes(self, reply):
        self.published.append(reply)

    def publish_located(self, reply):
        pass

    def ask(self, *queries, timeout=PATIENCE, **options):
        return self.pipeline.submit(Request(queries, Options(**options), timeout)).future

    def show(self, rgb=None, **fields):
        """A frame that differs from the last, and the stream's reply to it."""
        self.frames += 1
        rgb = (scene() if rgb is None else rgb).copy()
        rgb[-20:, -20:] = 120 * (self.frames % 2)
        frame = Frame(rgb, time.monotonic(), self.frames * 10**9 // 30, **fields)
        self.pipeline.put_frame(frame)
        if self.pipeline.stream.standing:
            return wait_for(lambda: [one for one in self.published if one.frame is frame])[0]
        return frame


@pytest.fixture
def rig():
    rig = Rig()
    yield rig
    for event in (rig.model.gate, rig.model.building, rig.model.thinking):
        event.set()
    assert rig.worker.stop(PATIENCE)
    rig.pipeline.stop()


def test_a_question_is_answered_from_a_later_frame_even_while_the_stream_rests(rig):
    rig.stand("red")
    rig.show()
    future = rig.ask("red", "green")
    assert not future.done()
    frame = rig.show(scene(red=BLUE)).frame
    red, green = (reply := future.result(PATIENCE)).answers
    assert (reply.frame, red.box, green.found) == (frame, BLUE, False)


def test_the_stream_goes_on_while_the_model_for_masks_is_built(rig):
    rig.stand("red")
    rig.show()
    rig.model.building.clear()
    future = rig.ask("blue", masks=True)
    wait_for(lambda: rig.show() and rig.worker.loading)
    runs = len(rig.model.runs)
    assert rig.show(scene(red=BLUE, blue=RED)).answers[0].box == BLUE
    assert len(rig.model.runs) > runs and not future.done()
    rig.model.building.set()
    assert future.result(PATIENCE).answers[0].instances[0].mask.sum() == 60 * 80


def test_the_model_goes_on_while_a_question_waits_for_depth(rig):
    rig.stand("red")
    late, future = LateDepth(), rig.ask("blue", in_3d=True)
    rig.show(geometry=late)
    wait_for(lambda: late.is_awaited and ["blue"] in rig.model.runs)
    runs = rig.model.runs.count(["red"])
    wait_for(lambda: rig.show() and rig.model.runs.count(["red"]) > runs + 3)
    assert not future.done()
    late.given_up.set()
    reply = future.result(PATIENCE)
    assert (reply.answers[0].box, reply.refusal(reply.answers[0])) == (BLUE, Reason.NO_DEPTH)


@pytest.mark.parametrize("beside", [(), ("blue",)])
def test_it_is_the_grounders_own_reading_that_says_whether_a_query_needs_depth(rig, beside):
    class WithDepth(Geometry):
        has_depth = True

    # As a remembered name can, this reading differs from the bare parser's.
    rig.model.read = lambda query: parse("the nearest square" if query == "red" else query)
    rig.model.gate.clear()
    rig.ask("white")
    rig.show()
    wait_for(lambda: rig.model.runs)
    others = [rig.ask(query) for query in beside]
    future, late = rig.ask("red"), LateDepth()
    late.given_up.set()
    measured = rig.show(geometry=WithDepth())
    rig.show(geometry=late)
    rig.model.gate.set()
    assert future.result(PATIENCE).frame is measured
    assert all(one.result(PATIENCE).frame.geometry is late for one in others)


def test_an_object_has_one_id_whether_followed_or_not_and_in_a_questions_answer(rig):
    ids = set()
    for follow in (True, False, True):
        rig.stand("red", follow=follow)
        ids.add(rig.show().answers[0].instances[0].id)
    future = rig.ask("the red square", "blue")
    rig.show()
    red, blue = future.result(PATIENCE).answers
    assert ids == {red.instances[0].id} != {""} and blue.instances[0].id == ""


def test_a_caller_that_gives_up_holds_a_reply_that_nothing_changes(rig):
    late, future = LateDepth(), rig.ask("red", in_3d=True, timeout=0)
    (request,) = rig.pipeline.pending
    reported = []
    request.on_boxes = reported.append
    rig.show(geometry=late)
    wait_for(lambda: reported)
    rig.pipeline.expire()
    reply = future.result(0)
    late.given_up.set()
    wait_for(lambda: late.is_awaited and not request.is_being_answered)
    assert future.result(0) is reply and reported[0].answers == reply.answers
    assert reply.refusal(reply.answers[0]) is Reason.BUSY
    with pytest.raises(FrozenInstanceError):
        reply.frame.rgb = np.zeros(1)


def test_questions_past_the_limit_are_busy_and_closing_settles_the_rest(rig):
    futures = [rig.ask("red") for _ in range(MAX_PENDING + 1)]
    assert futures.pop().result(0).reason is Reason.BUSY
    rig.pipeline.close(Reason.NOT_READY)
    assert {one.result(0).reason for one in futures} == {Reason.NOT_READY}


def test_a_stage_that_falls_behind_keeps_only_the_newest():
    done, gate = [], threading.Event()
    stage = Stage("test", capacity=2)
    stage.offer(lambda: done.append(0) or gate.wait())
    wait_for(lambda: done)
    posted = stage.post(lambda: "kept")
    for item in range(1, 100):
        stage.offer(partial(done.append, item))
    gate.set()
    wait_for(lambda: len(done) == 3)
    stage.stop()
    assert done == [0, 98, 99] and posted.result(0) == "kept"


def test_a_model_that_keeps_up_sees_every_frame_of_a_still_scene(rig):
    rig.stand("red")
    for number in range(1, 13):
        wait_for(lambda: rig.worker.is_free)
        rig.pipeline.put_frame(Frame(scene(), time.monotonic() + number, number * 10**9))
        wait_for(lambda count=number: len(rig.published) == count)
    assert len(rig.model.runs) == 12


def test_a_question_about_the_camera_is_never_answered_from_a_callers_own_picture(rig):
    late, future = LateDepth(), rig.ask("the nearest red square")
    late.given_up.set()
    rig.model.gate.clear()
    live = rig.show(geometry=late)
    own = rig.pipeline.submit(Request(("red",), frame=Frame(scene(red=BLUE), time.monotonic())))
    rig.model.gate.set()
    assert own.future.result(PATIENCE).frame is own.frame
    assert future.result(PATIENCE).frame is live


def test_a_failed_build_ends_the_questions_that_wait_for_it_and_is_not_retried_at_once(rig):
    tries = []
    rig.model.warm_up = lambda *_, **__: tries.append(time.monotonic()) or 1 / 0
    rig.stand("red")
    future = rig.ask("red")
    rig.pipeline.put_frame(Frame(scene(), time.monotonic()))
    assert future.result(PATIENCE).reason is Reason.ERROR
    wait_for(lambda: len(tries) > 1 or rig.pipeline.put_frame(Frame(scene(), time.monotonic())))
    assert tries[1] - tries[0] >= 1
