import shutil
import signal
import subprocess
import sys
from dataclasses import asdict

import pytest
import yaml
from std_msgs.msg import String

from yoro_ros.errors import YoroError
from yoro_ros.resources import shipped
from yoro_ros.ros.launch_arguments import declarations, meant_for_us, read_arguments
from yoro_ros.ros.parameters import Settings
from yoro_ros.ros.protocol import LATCHED

from .robot import wait_for


def test_only_the_arguments_given_become_parameters_and_text_stays_text():
    launch = read_arguments({"query": "1e3", "max_rate": "5", "autostart": "False", "model": ""})
    assert launch.parameters == {"query": "1e3", "max_rate": 5.0, "autostart": False}
    assert (launch.namespace, launch.remappings[0]) == ("yoro", ("image", "image"))


def test_every_parameter_can_be_given():
    defaults = {name: value for name, value in asdict(Settings()).items() if value != ""}
    assert read_arguments({name: str(v) for name, v in defaults.items()}).parameters == defaults
    assert asdict(Settings()).keys() <= declarations().keys()


def test_neither_a_parents_common_names_nor_an_earlier_inclusions_arguments_are_ours():
    table = {"model": "robot.urdf", "namespace": "left", "query": "a cup", "image_topic": "/rgb"}
    table["use_sim_time"] = "true"
    ours = meant_for_us(table, passed={"namespace"}, passed_earlier={"query", "use_sim_time"})
    assert ours == {"namespace": "left", "image_topic": "/rgb", "use_sim_time": "true"}


@pytest.mark.parametrize(
    ("given", "cause"),
    [({"threshold": "0,5"}, "must be a number"), ({"params_file": "nowhere.yaml"}, "no file")],
)
def test_a_bad_argument_is_named(given, cause):
    with pytest.raises(YoroError, match=cause):
        read_arguments(given)


def test_a_robot_in_a_namespace_has_its_own_tf():
    remappings = read_arguments({"tf_topic": "/r1/tf"}).remappings
    assert remappings[3:] == [("/tf", "/r1/tf"), ("/tf_static", "/r1/tf_static")]


def test_a_misspelt_argument_is_refused():
    with pytest.raises(YoroError, match="no parameter treshold; write threshold"):
        meant_for_us({"treshold": "0.5"}, {"treshold"}, set())


def test_the_arguments_are_read_without_pips_libraries():
    # `ros2 launch` runs on the system's Python, not in the virtual environment.
    hidden = ["PIL", "cv2", "huggingface_hub", "safetensors", "simplejpeg", "torch", "transformers"]
    hide = f"import sys; sys.modules.update(dict.fromkeys({hidden}))"
    code = f"{hide}; import yoro_ros.ros.launch_arguments"
    subprocess.run([sys.executable, "-c", code], check=True)


SIGNALLED_WHILE_EXITING = """
import os, sys
from yoro_ros.ros.main import main

class Late:
    def __del__(self, kill=os.kill, write=os.write, pid=os.getpid()):
        kill(pid, {number})
        write(1, b"survived")

sys.late = Late()
sys.exit(main())
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_launchs_further_signals_do_not_kill_a_node_that_is_exiting(robot, tmp_path, number):
    script = tmp_path / "node.py"
    script.write_text(SIGNALLED_WHILE_EXITING.format(number=int(number)))
    node = robot.launch((sys.executable, str(script)), autostart=False)
    wait_for(lambda: robot.ready)
    node.send_signal(signal.SIGINT)
    assert node.wait(30) == 0
    assert "survived" in node.output()


PARENT = """<launch>
  <arg name="model" default="robot.urdf"/> <arg name="params_file" default="nav2.yaml"/>
  <include file="{file}">
    <arg name="namespace" value="{namespace}"/> <arg name="query" value="{query}"/>
    <arg name="autostart" value="false"/>
  </include>
  <include file="{file}">
    <arg name="namespace" value="{namespace}/second"/> <arg name="autostart" value="false"/>
  </include>
</launch>"""


@pytest.mark.skipif(not shutil.which("ros2"), reason="needs the ros2 command and a colcon build")
@pytest.mark.parametrize("query", ["y", "1e3", "sign: 7"])
def test_included_twice_under_the_real_ros2_launch(robot, tmp_path, query):
    file, parent = shipped("launch") / "grounding.launch.py", tmp_path / "parent.launch.xml"
    parent.write_text(PARENT.format(file=file, namespace=robot.namespace, query=query))
    second = robot.listen(String, "second/active_queries", LATCHED)
    process = robot.run("ros2", "launch", str(parent))
    try:
        assert wait_for(lambda: robot.active_queries)[0].data == query, process.output()
        assert wait_for(lambda: second)[0].data == ""
        assert robot.figures()["model"] == "yoro-open"
    finally:
        process.send_signal(signal.SIGINT)
    assert process.wait(30) == 0


def test_the_rviz_view_shows_the_nodes_topics_with_stock_plugins():
    view = yaml.safe_load((shipped("config") / "grounding.rviz").read_text())
    manager = view["Visualization Manager"]
    plugins = [*manager["Displays"], *manager["Tools"], manager["Views"]["Current"]]
    assert all(plugin["Class"].startswith("rviz_default_plugins/") for plugin in plugins)
    shown = {d["Topic"]["Value"]: d["Class"].split("/")[1] for d in plugins if "Topic" in d}
    markers = dict.fromkeys(["markers", "map_markers"], "MarkerArray")
    assert shown == {
        "overlay": "Image",
        "points": "PointCloud2",
        "approach_goal": "Pose",
        **markers,
    }


def test_a_robot_in_a_namespace_has_its_own_costmap():
    remappings = read_arguments({"costmap_topic": "/r1/costmap"}).remappings
    assert remappings[3:] == [("/global_costmap/costmap", "/r1/costmap")]
