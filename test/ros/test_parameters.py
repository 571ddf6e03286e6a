from dataclasses import asdict

import pytest
import yaml
from rcl_interfaces.srv import DescribeParameters

from yoro_ros.errors import YoroError
from yoro_ros.resources import shipped
from yoro_ros.ros.parameters import Settings

from .blobs import scene
from .robot import queries_in

DEFAULTS = asdict(Settings())


def test_the_shipped_file_lists_every_parameter():
    stored = yaml.safe_load((shipped("config") / "grounding.yaml").read_text())
    assert stored["/**"]["ros__parameters"] == DEFAULTS


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("treshold", "threshold"), ("Max-Rate", "max_rate"), ("wirst.query", "wrist.query")],
)
def test_a_misspelt_parameter_is_refused(robot, typed, meant):
    with pytest.raises(YoroError, match=f"no parameter {typed}; write {meant},"):
        robot.start(cameras="head,wrist", **{typed: 0.5})


def test_another_nodes_parameter_is_named_and_passed_over(robot, capfd):
    robot.start(wheel_radius=0.1)
    assert "no such parameter: ['wheel_radius']" in capfd.readouterr().err


def test_the_back_ends_are_those_of_the_engines(robot):
    from yoro_ros.engines.backends import BACKENDS

    robot.start(wait=False, autostart=False)
    assert all(robot.set("backend", name).successful for name in BACKENDS)


def test_each_has_a_description_and_its_valid_values(robot):
    request = DescribeParameters.Request(names=list(DEFAULTS))
    descriptors = robot.start().call(DescribeParameters, "describe_parameters", request).descriptors
    assert [d.name for d in descriptors] == list(DEFAULTS)
    for descriptor in descriptors:
        assert descriptor.description and descriptor.additional_constraints
        assert bool(descriptor.floating_point_range) == (type(DEFAULTS[descriptor.name]) is float)


def test_the_threshold_changes_while_running_and_returns_to_the_models_own(robot):
    robot.start(query="red\ngreen")
    for threshold, found in ((0.95, []), (0, ["red", "green"]), (-1, ["red"])):
        assert robot.set("threshold", threshold).successful
        assert queries_in(robot.show(scene())) == found


def test_a_bad_value_is_refused_with_the_reason_and_changes_nothing(robot):
    robot.start()
    for name, value, reason in [
        ("threshold", 1.5, "range"),
        ("threshold", 2, "from -1 to 1"),
        ("threshold", "high", "from -1 to 1"),
        ("max_rate", float("nan"), "max_rate"),
        ("max_rate", True, "from 0 to 1000"),
        ("ask_timeout", None, "from 0.1 to 600"),
        ("image_transport", "theora", "one of auto, raw, compressed"),
        ("query", "x" * 2000, "2,000 characters"),
        ("preset", "fast", "clean up first"),
        ("autostart", False, "read-only"),
    ]:
        result = robot.set(name, value)
        assert not result.successful and reason in result.reason, name
    assert robot.node.settings == Settings()
    assert {name: robot.node.get_parameter(name).value for name in DEFAULTS} == DEFAULTS


@pytest.mark.parametrize("spelling", ["Best_Effort", " best_effort "])
def test_a_choice_may_be_typed_in_any_case(robot, spelling):
    assert robot.start(image_reliability=spelling).node.settings.image_reliability == "best_effort"
