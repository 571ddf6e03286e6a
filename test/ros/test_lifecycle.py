import gc
import os
import threading
import weakref

from lifecycle_msgs.msg import Transition

from .blobs import BlobGrounder, scene
from .robot import queries_in, reasons_in, wait_for


def test_without_autostart_it_waits_and_each_state_behaves(robot):
    robot.start(wait=False, autostart=False, query="red", ask_timeout=60)
    assert robot.state() == "unconfigured"
    assert robot.transition("configure") and robot.transition("activate")
    robot.wait_until_ready()
    assert queries_in(robot.show(scene())) == ["red"]

    robot.say("ask", "#pending\nred")
    robot.wait_for_asks(1)
    assert robot.transition("deactivate")
    robot.say("ask", "#late\nred")
    assert reasons_in(robot.reply("pending")) == reasons_in(robot.reply("late")) == ["not_ready"]
    robot.wait_until_ready(False)
    wait_for(lambda: not robot.probe.count_subscribers(f"{robot.namespace}/image"))
    assert not robot.model.closed

    assert robot.transition("shutdown")
    assert robot.state() == "finalized"
    wait_for(lambda: robot.model.closed == 1)


def test_an_invalid_transition_is_refused_and_the_node_lives_on(robot):
    robot.start(query="red")
    assert not robot.transition(id=Transition.TRANSITION_CONFIGURE)
    assert not robot.transition("cleanup")
    assert robot.state() == "active"
    assert queries_in(robot.show(scene())) == ["red"]


def test_repeated_transitions_reload_the_model_as_set_and_leak_nothing(robot):
    models, presets = [], []

    def load(settings):
        model = BlobGrounder()
        models.append(weakref.ref(model))
        presets.append(settings.preset)
        return model

    def resources():
        gc.collect()
        node = robot.node
        entities = (node.subscriptions, node.publishers, node.timers, node.waitables)
        files = len(os.listdir("/dev/fd"))
        return [len(list(each)) for each in entities], threading.active_count(), files

    robot.start(wait=False, autostart=False, query="red", factory=load)
    used, ids = [], set()
    for preset in ("fast", "accurate") * 3:
        assert robot.set("preset", preset).successful and robot.transition("configure")
        for _ in range(2):
            assert robot.transition("activate")
            robot.wait_until_ready()
            ids.add(robot.show(scene()).detections[0].id)
            assert robot.transition("deactivate")
            robot.wait_until_ready(False)
            robot.forget_publishers()
        assert robot.transition("cleanup")
        wait_for(lambda: models[-1]() is None)
        used.append(resources())
    assert presets == ["fast", "accurate"] * 3
    assert len(ids) == 12
    assert used[-1] == used[1]
