"""With `follow`, detections come for every frame while the model is busy."""

import numpy as np
import pytest

from yoro_ros.answer import Answer
from yoro_ros.geometry.boxes import iou
from yoro_ros.ros.messages import box_of, stamp_ns

from ..image.cameras import packed
from .blobs import BLUE, RED, scene
from .robot import queries_in, wait_for

_TEXTURE = (
    np.random.default_rng(0).integers(0, 30, (30, 40, 1), dtype=np.uint8).repeat(8, 0).repeat(8, 1)
)


def panned(pixels):
    return np.roll(scene(red=RED) + _TEXTURE, pixels, axis=1)


@pytest.fixture
def busy(robot):
    """The model has answered one frame, and is stuck in the next."""
    robot.start(query="red").send(panned(0))
    wait_for(lambda: robot.node.channels[0].health.frames_out.count)
    robot.model.gate.clear()
    robot.send(panned(2))
    wait_for(lambda: robot.model.runs[1:])
    return robot


def test_each_frame_gets_its_own_box_and_stamp_once(busy):
    arrays = [busy.show(panned(4 * number)) for number in range(1, 9)]
    boxes = [box_of(array.detections[0]) for array in arrays]
    assert iou(boxes, np.add(RED, np.outer(range(4, 36, 4), (1, 0, 1, 0)))).min() > 0.9
    assert len({array.detections[0].id for array in arrays}) == 1 and len(busy.model.runs) <= 2
    dark = [busy.show(np.zeros((240, 320, 3), np.uint8)).detections for _ in range(5)]
    assert dark[-1] == []  # Half a second, by their stamps.
    busy.model.gate.set()
    busy.film(panned(100), rate=10)
    assert box_of(wait_for(lambda: busy.detections[-1].detections)[0])[0] == pytest.approx(
        140, abs=2
    )
    stamps = [str(array.header) for array in busy.detections]
    assert len(stamps) == len(set(stamps))


def test_no_box_of_an_old_query_is_carried_on(busy):
    busy.show(panned(4))
    busy.query("blue")
    count = len(busy.detections)
    busy.model.gate.set()
    busy.film(scene())
    wait_for(lambda: len(busy.detections) > count + 3)
    assert {tuple(queries_in(array)) for array in busy.detections[count:]} == {("blue",)}


def test_a_frame_with_nothing_to_carry_gets_the_models_own_answer(robot):
    robot.start(query="red")
    assert box_of(robot.show(panned(0)).detections[0]) == pytest.approx(RED, abs=2)
    robot.query("blue")
    assert box_of(robot.show(scene()).detections[0]) == pytest.approx(BLUE, abs=2)


def test_so_does_one_that_came_while_the_model_looked_at_an_older_frame(robot):
    robot.start(query="blue").model.gate.clear()
    robot.send(panned(0))
    wait_for(lambda: robot.model.runs)
    header = robot.send(scene())
    robot.wait_for_frames(2)
    robot.model.gate.set()
    assert box_of(robot.result(robot.detections, header).detections[0]) == pytest.approx(
        BLUE, abs=2
    )


def test_a_model_that_is_faster_than_the_flow_loses_no_3d(robot):
    robot.start(query="red")
    for _ in range(20):
        robot.result(robot.detections_3d, robot.send(panned(0)))
    assert len(wait_for(lambda: robot.detections[19:])) == 1


def test_glare_in_a_frame_that_the_model_skipped_does_not_blind_it(robot):
    dim = (panned(0) / 255 * 1023).astype("<u2")
    glare = dim.copy()
    glare[:20, :20] = 4095
    dim, glare = (packed(one, "rgb16", (320, 240)) for one in (dim, glare))
    robot.start(query="red")
    robot.model.answer = lambda rgb, text, *_: Answer(text, RED, 0.9, True)
    robot.show(dim)
    robot.model.gate.clear()
    for count, image in enumerate((dim, glare, dim), start=2):
        robot.send(image)
        robot.wait_for_frames(count)
    robot.model.gate.set()
    robot.film(dim)
    wait_for(lambda: len(robot.detections) > 8 and robot.detections[-1].detections)


def test_switching_it_keeps_the_stamps_in_order(robot):
    robot.start(query="red").film(panned(0), rate=30)
    robot.model.seconds = 0.1
    for follow in (False, True) * 4:
        robot.set("follow", follow)
        enough = len(robot.detections) + 3
        wait_for(lambda enough=enough: len(robot.detections) > enough)
    assert (np.diff([stamp_ns(array.header) for array in robot.detections]) > 0).all()
