"""The services `ground` and `enable` and the action `find`: each call gets exactly one outcome."""

import gc
import json
import signal
import subprocess
import sys

import pytest
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from sensor_msgs.msg import RegionOfInterest
from std_srvs.srv import SetBool

from yoro_ros.cli.main import main
from yoro_ros.errors import InputError
from yoro_ros.grounding.object_store import ObjectStore
from yoro_ros.pipeline.frame import Frame
from yoro_ros.ros.client import Outcome
from yoro_ros.ros.messages import box_of
from yoro_ros.ros.protocol import QUEUED

from .blobs import BLUE, RED, ReasoningBlobs, scene
from .robot import PATIENCE, header_at, message, queries_in, wait_for
from .table import INFO, SIZE, shot

Answer = pytest.importorskip("yoro_interfaces.msg").Answer
Ground = pytest.importorskip("yoro_interfaces.srv").Ground
Remember = pytest.importorskip("yoro_interfaces.srv").Remember
Find = pytest.importorskip("yoro_interfaces.action").Find

TWO = scene(red=RED, red_=BLUE)  # The second is the larger.


@pytest.fixture
def robot(robot):
    robot.model = ReasoningBlobs()
    yield robot
    robot.model.thinking.set()


def result_of(future):
    wait_for(future.done)
    return future.result()


def service(robot, kind=Ground, name="ground"):
    client = robot.probe.create_client(kind, name, qos_profile=QUEUED)
    assert client.wait_for_service(PATIENCE)
    return lambda **fields: client.call_async(kind.Request(**fields))


def searches(robot):
    client = ActionClient(robot.probe, Find, "find", result_service_qos_profile=QUEUED)
    assert client.wait_for_server(PATIENCE)

    def send(**fields):
        heard = []
        goal = client.send_goal_async(Find.Goal(**fields), lambda one: heard.append(one.feedback))
        return result_of(goal), goal.result().get_result_async(), heard

    return send


def test_each_query_gets_its_outcome_and_its_instances(robot):
    robot.start(ask_timeout=60).film(TWO)
    queries = ["left red square", "red square", "all red squares", "blue square", "???", " "]
    reply = result_of(service(robot)(queries=queries, max_instances=5))
    assert [(one.query, one.outcome, one.reason) for one in reply.answers] == [
        (queries[0], Answer.FOUND, ""),
        (queries[1], Answer.AMBIGUOUS, ""),
        (queries[2], Answer.FOUND, ""),
        (queries[3], Answer.NOT_THERE, ""),
        (queries[4], Answer.COULD_NOT_LOOK, "invalid"),
        (queries[5], Answer.COULD_NOT_LOOK, "invalid"),
    ]
    boxes = [[box_of(one.detection) for one in answer.instances] for answer in reply.answers]
    assert boxes == [[RED], [BLUE, RED], [BLUE, RED], [], [], []]
    first = reply.answers[0].instances[0]
    assert first.no_3d_reason == "no_depth" and first.detection.header == reply.header
    assert not first.mask.data and not first.points.data and robot.model.outlined == 0


def test_options_hold_for_one_call_alone(robot):
    robot.start(query="red square", tracking=False).film(TWO)
    robot.model.thinking.set()
    client = robot.client()
    assert client.ask("red square", PATIENCE, threshold=0.95).outcome is Outcome.NOT_THERE
    assert client.ask("red square", PATIENCE, region=(20, 30, 150, 9000)).box == RED
    assert client.ask("red square", PATIENCE, thorough=True).score == 1
    outlined = client.ask("red square", PATIENCE, masks=True, max_instances=2)
    assert outlined.ambiguous and [one.mask.sum() for one in outlined.instances] == [6400, 4800]
    assert outlined.mask[BLUE[1] : BLUE[3], BLUE[0] : BLUE[2]].all()
    flat = client.ask("red square", PATIENCE, points=True)
    assert (flat.outcome, flat.reason, flat.box) == (Outcome.COULD_NOT_LOOK, "no_depth", BLUE)
    assert {box_of(one.detections[0]) for one in robot.detections} == {BLUE}


def test_a_caller_may_bring_its_own_images_to_a_node_without_a_camera(robot):
    (_, rgb, depth, mask), header = shot(), header_at(5, "bag_optical")
    image, depth, info = (message(one, header) for one in (rgb, depth, INFO))
    client = robot.start(query="red").client()
    box = client.ask(
        "red box", PATIENCE, image=image, depth=depth, camera_info=info, points=True, masks=True
    )
    assert (box.header, box.frame_id) == (header, "bag_optical") and (box.mask == mask).all()
    assert box.location.size == pytest.approx(SIZE, rel=0.15)
    assert (
        client.ask("red box", PATIENCE, in_3d=True, image=image, depth=depth).reason == "no_depth"
    )
    image.height += 1
    assert client.ask("red box", PATIENCE, image=image).reason == "invalid"
    assert not robot.detections


def test_bad_calls_are_invalid_and_the_node_goes_on(robot):
    robot.start(ask_timeout=60).film(TWO)
    ground, find = service(robot), searches(robot)
    outside = RegionOfInterest(x_offset=2**32 - 1, width=2**32 - 1, height=5)
    beside, flat = RegionOfInterest(x_offset=400, width=5, height=5), RegionOfInterest(width=5)
    bad = [
        {"threshold": 1.5},
        {"threshold": float("nan")},
        {"max_instances": 101},
        {"timeout": -1.0},
    ]
    bad += [{"region": one} for one in (outside, beside, flat)] + [{"target_frame": "a\nb"}]
    for fields in bad:
        assert result_of(ground(queries=["red"], **fields)).answers[0].reason == "invalid", fields
        assert result_of(find(query="red", **fields)[1]).result.answer.reason == "invalid", fields
    for fields in (
        {},
        {"queries": ["red"] * 65},
        {"queries": ["red"] * 2, "masks": True, "max_instances": 51},
    ):
        assert {one.reason for one in result_of(ground(**fields)).answers} == {"invalid"}
    assert result_of(ground(queries=["run out of memory"])).answers[0].reason == "error"
    assert result_of(ground(queries=["left red"])).answers[0].outcome == Answer.FOUND
    with pytest.raises(InputError, match="mask is no option"):
        robot.client().ask("red", mask=True)


def test_a_burst_of_calls_gets_one_reply_each(robot):
    ground = service(robot.start(ask_timeout=60))
    calls = [ground(queries=[f"red {number}"]) for number in range(150)]
    assert {result_of(call).answers[0].reason for call in calls[128:]} == {"busy"}
    robot.film(scene())
    answers = [result_of(call).answers[0] for call in calls[:128]]
    assert [(one.query, one.outcome) for one in answers] == [(f"red {n}", 1) for n in range(128)]


def test_loading_a_model_does_not_count_against_a_call_without_its_own_time_out(robot):
    robot.start(ask_timeout=2).film(TWO)
    ground = service(robot)
    robot.model.building.clear()
    patient = ground(queries=["left red"], masks=True)
    wait_for(lambda: robot.node.worker.loading)
    assert result_of(ground(queries=["red"], masks=True, timeout=3.0)).answers[0].reason == "busy"
    loaded = robot.probe.get_clock().now().nanoseconds / 1e9
    robot.model.building.set()
    reply = result_of(patient)
    assert reply.answers[0].instances[0].mask.data and reply.header.stamp.sec > loaded - 2


def test_find_waits_until_the_object_holds_still(robot):
    _, result, feedback = searches(robot.start(ask_timeout=60))(query="red", masks=True)
    for look, picture in enumerate(
        [scene(blue=BLUE), *(scene(red=box) for box in [RED, RED, *[BLUE] * 3])]
    ):
        assert not result.done()
        robot.wait_for_asks(1)
        robot.send(picture)
        wait_for(lambda look=look: len(feedback) > look)
    assert [(one.looks, one.steady_frames) for one in feedback] == [
        *enumerate([0, 1, 2, 1, 2, 3], 1)
    ]
    (instance,) = result_of(result).result.answer.instances
    assert result.result().status == GoalStatus.STATUS_SUCCEEDED
    assert box_of(instance.detection) == BLUE and instance.mask.data and robot.model.outlined == 2


def test_find_ends_by_its_time_out_or_by_cancellation(robot):
    find = searches(robot.start(ask_timeout=600))
    assert result_of(find(query="red", timeout=0.3)[1]).result.answer.reason == "no_image"
    handle, result, _ = find(query="red")
    robot.wait_for_asks(1)
    assert result_of(handle.cancel_goal_async()).goals_canceling
    assert result_of(result).status == GoalStatus.STATUS_CANCELED
    assert result.result().result.answer.reason == "canceled"
    robot.film(TWO)
    late = result_of(find(query="blue", timeout=3.0)[1])
    assert (late.status, late.result.answer.outcome) == (
        GoalStatus.STATUS_ABORTED,
        Answer.NOT_THERE,
    )

    client = robot.client()
    assert client.find("left red", PATIENCE).box == RED
    search = client.find_async("blue", 600)
    wait_for(lambda: robot.node.open_calls == 1)
    search.cancel()
    wait_for(lambda: robot.node.open_calls == 0)


def test_deactivation_ends_every_call_and_too_many_goals_are_busy(robot):
    ground, find = service(robot.start(ask_timeout=600)), searches(robot)
    call, results = ground(queries=["red"]), [find(query="red")[1] for _ in range(17)]
    assert result_of(results.pop()).result.answer.reason == "busy"
    assert robot.transition("deactivate")
    results.append(find(query="red")[1])
    ends = {(result_of(one).status, one.result().result.answer.reason) for one in results}
    assert ends == {(GoalStatus.STATUS_ABORTED, "not_ready")}
    assert {result_of(c).answers[0].reason for c in (call, ground(queries=["red"]))} == {
        "not_ready"
    }


@pytest.mark.parametrize(
    ("end", "reason", "status"), [("ctrl-c", "not_ready", 0), ("gpu", "error", 1)]
)
def test_so_does_the_end_of_the_process(robot, end, reason, status):
    node = robot.launch(ask_timeout=600)
    robot.wait_until_ready()
    call, result = service(robot)(queries=["red"], thorough=True), searches(robot)(query="red")[1]
    robot.status(lambda status: ("pending_asks", "2") in [(v.key, v.value) for v in status.values])
    if end == "ctrl-c":
        node.send_signal(signal.SIGINT)
    else:
        robot.query("lose the GPU")
        robot.send(scene())
    assert node.wait(PATIENCE) == status and "Traceback" not in node.output()
    assert result_of(call).answers[0].reason == result_of(result).result.answer.reason == reason


def test_enable_pauses_the_stream_and_asks_are_still_answered(robot):
    robot.start(query="red square", ask_timeout=60).film(TWO)
    enable, client = service(robot, SetBool, "enable"), robot.client()
    wait_for(lambda: robot.detections)
    assert result_of(enable(data=False)).success and robot.figures(lambda s: "paused" in str(s))
    before = len(robot.detections)
    assert all(client.ask("left red", PATIENCE).box == RED for _ in range(3))
    assert len(robot.detections) == before and robot.ready[-1].data and not robot.model.closed
    assert result_of(enable(data=True)).success
    assert queries_in(wait_for(lambda: robot.detections[before:])[0]) == ["red square"]


def test_yoro_ask_has_the_same_options(robot, capsys):
    _, rgb, depth, _ = shot()
    robot.start().film(rgb, rate=5, depth=depth, camera_info=INFO)
    ask = ["ask", "red box", "--namespace", robot.namespace, "--timeout", "60"]
    assert (
        main([*ask, "--find", "--points", "--masks", "--json", "--region", "0, 0, 640, 480"]) == 0
    )
    (instance,) = json.loads(capsys.readouterr().out)[0]["instances"]
    assert instance["size"] == pytest.approx(SIZE, rel=0.15) and len(instance["covariance"]) == 36
    assert len(instance["points"]) > 1000 and len(instance["segmentation"]) == 1
    assert main([*ask, "--threshold", "0.99"]) == 0 and "not there" in capsys.readouterr().out


def test_without_the_interfaces_the_topics_work_and_yoro_ask_names_the_cure(robot):
    hide = "import runpy, sys; sys.modules['yoro_interfaces'] = None; runpy.run_"
    node = robot.launch(
        (sys.executable, "-c", f"{hide}module('test.ros.blobs', run_name='__main__')")
    )
    robot.wait_until_ready()
    robot.film(scene())
    ask = [sys.executable, "-c", f"{hide}module('yoro_ros.cli.main', run_name='__main__')"]
    ask += ["ask", "red", "--namespace", robot.namespace, "--timeout", "60"]
    assert "colcon build" in subprocess.run(ask, capture_output=True, text=True).stderr
    robot.say("ask", "#t\nred")
    assert box_of(robot.reply("t").detections[0]) == RED and "no typed calls" in node.output()


def test_remember_takes_a_view_from_the_next_frame(robot):
    store = ObjectStore()
    robot.model.remember = lambda *view, negative, rotation: store.add(*view, negative=negative)
    robot.model.forget = store.forget
    robot.start(ask_timeout=60).film(TWO)
    remember = service(robot, Remember, "remember")
    corner = RegionOfInterest(x_offset=160, width=900, height=120)
    first = result_of(remember(name="gear", description="left red square"))
    assert (first.success, first.views, box_of(first.detection)) == (True, 1, RED)
    assert result_of(remember(name="gear", region=corner, negative=True)).views == 1
    _, denied = store.views()
    assert denied.negative and denied.box == (0.5, 0, 1, 0.5) and (store.image(denied) == TWO).all()
    refusals = [
        ({"description": "blue"}, "not_there"),
        ({"description": "red"}, "invalid"),
        ({}, "invalid"),
    ]
    for fields, reason in refusals:
        reply = result_of(remember(name="tote", **fields))
        assert (reply.success, reply.reason, bool(reply.message)) == (False, reason, True)
    assert result_of(remember(name="gear", forget=True)).success and not store.views()
    assert robot.transition("deactivate")
    assert result_of(remember(name="gear", region=corner)).reason == "not_ready"


def test_find_stays_with_one_of_two_look_alikes_and_outlasts_ask_timeout(robot):
    _, result, _ = searches(robot.start(ask_timeout=1.0))(query="red", thorough=True)
    camera = robot.film(TWO)
    wait_for(lambda: robot.model.thorough_runs)
    camera.cancel()
    robot.status(), robot.status(), robot.status()  # Two seconds at least.
    robot.model.thinking.set()
    robot.film(scene(red=(30, 50, 110, 150), red_=BLUE))  # Now the other is the larger.
    assert box_of(result_of(result).result.answer.instances[0].detection) == BLUE
    assert len(result.result().result.answer.instances) == 1


def test_a_call_that_cannot_be_served_spoils_no_other_on_its_frame(robot):
    def warm_up(size, masks, **_):
        if masks:
            raise InputError("no masks here")

    robot.model.warm_up = warm_up
    ground = service(robot.start(ask_timeout=60))
    calls = ground(queries=["left red"], masks=True), ground(queries=["left red"])
    robot.wait_for_asks(2)
    robot.send(TWO)
    assert [result_of(call).answers[0].reason for call in calls] == ["invalid", ""]


def test_answered_questions_let_go_of_their_frames_without_the_collector(robot):
    def frames():
        return sum(type(one) is Frame for one in gc.get_objects())

    robot.start()
    robot.film(TWO, rate=60)
    client = robot.client()
    gc.collect()
    gc.disable()
    try:
        before = frames()
        for number in range(10):
            assert client.ask("red square", PATIENCE).found
            assert client.find("red square", PATIENCE).found
            robot.say("ask", f"{number}\nred square")
        assert frames() - before < 6
    finally:
        gc.enable()
