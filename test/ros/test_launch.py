import runpy

import pytest
import yaml

from yoro_ros.resources import shipped


def node_for(**given):
    """The launch file's node action for these arguments, and the context that it is read in."""
    pytest.importorskip("launch_ros", reason="needs a full ROS 2 install")
    from launch import LaunchContext

    launch_file = runpy.run_path(str(shipped("launch") / "grounding.launch.py"))
    context = LaunchContext()
    context.launch_configurations.update(given)
    *declarations, function = launch_file["generate_launch_description"]().entities
    for declaration in declarations:
        declaration.execute(context)
    return function.execute(context)[0], context


def test_only_the_arguments_given_become_parameters_and_text_stays_text():
    node, context = node_for(query="sign: 7", max_rate="5", autostart="False")
    node._perform_substitutions(context)
    ((path, _),) = node._Node__expanded_parameter_arguments
    with open(path, encoding="utf-8") as file:
        written = yaml.safe_load(file)["/yoro/grounding_node"]["ros__parameters"]
    assert written == {"query": "sign: 7", "max_rate": 5.0, "autostart": False}


@pytest.mark.parametrize(
    ("given", "cause"),
    [({"threshold": "0,5"}, "must be a number"), ({"params_file": "nowhere.yaml"}, "no file")],
)
def test_a_bad_argument_is_named(given, cause):
    with pytest.raises((ValueError, FileNotFoundError), match=cause):
        node_for(**given)


def test_the_rviz_view_shows_the_nodes_topics_with_stock_plugins():
    view = yaml.safe_load((shipped("config") / "grounding.rviz").read_text())
    manager = view["Visualization Manager"]
    plugins = [*manager["Displays"], *manager["Tools"], manager["Views"]["Current"]]
    assert all(plugin["Class"].startswith("rviz_default_plugins/") for plugin in plugins)
    shown = {d["Class"].split("/")[1]: d["Topic"]["Value"] for d in plugins if "Topic" in d}
    assert shown == {"Image": "overlay", "MarkerArray": "markers"}
