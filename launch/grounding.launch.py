"""Start the grounding node, and RViz if asked. `yoro_ros.ros.launch_arguments` has the logic.

ros2 launch yoro_ros grounding.launch.py image_topic:=/camera/image_raw query:="the left cup"
"""

import inspect

import yaml
from ament_index_python.packages import get_package_share_path, get_packages_with_prefixes
from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
)
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from yoro_ros.errors import YoroError
from yoro_ros.ros.launch_arguments import declarations, meant_for_us, read_arguments


def generate_launch_description() -> LaunchDescription:
    # In a group, so that our defaults do not become those of the file that includes this one.
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in declarations().items()
    ]
    return LaunchDescription([GroupAction(declared), OpaqueFunction(function=nodes)])


def nodes(context: LaunchContext) -> list[Node]:
    passed, earlier = passed_names(context), context.get_locals_as_dict().get("yoro_passed", set())
    context.extend_globals({"yoro_passed": earlier | passed})
    launch = read_arguments(meant_for_us(context.launch_configurations, passed, earlier))
    if launch.rviz and "rviz2" not in get_packages_with_prefixes():
        raise YoroError("rviz:=true needs RViz; run: sudo apt install ros-$ROS_DISTRO-rviz2")
    overrides = {name: Exactly(value) for name, value in launch.parameters.items()}
    node = Node(
        package="yoro_ros",
        executable="grounding_node",
        name="grounding_node",
        namespace=launch.namespace,
        parameters=[*launch.params_files, *([overrides] if overrides else [])],
        remappings=launch.remappings,
        respawn=launch.respawn,
        respawn_delay=2.0,
        output="screen",
    )
    view = get_package_share_path("yoro_ros") / "config" / "grounding.rviz"
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        namespace=launch.namespace,  # The view's topics are relative.
        remappings=launch.remappings,
        arguments=["-d", str(view), "-f", launch.fixed_frame],
        parameters=[{"use_sim_time": launch.parameters.get("use_sim_time", False)}],
    )
    return [node, rviz] if launch.rviz else [node]


def passed_names(context: LaunchContext) -> set[str]:
    """The arguments of the action that includes this file; `ros2 launch` makes one too.

    Launch does not tell a file who includes it, but that action is further up the stack.
    """
    visited = (caller.frame.f_locals.get("entity") for caller in inspect.stack(0))
    include = next((one for one in visited if isinstance(one, IncludeLaunchDescription)), None)
    if include is None:
        return set(context.launch_configurations)
    names = (normalize_to_list_of_substitutions(name) for name, _ in include.launch_arguments)
    return {perform_substitutions(context, name) for name in names}


class Quoted(str):
    """Written to YAML in quotes. Without them ROS reads `y` as true, and `1e3` as a number."""


yaml.add_representer(
    Quoted, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", str(text), '"')
)


class Exactly(ParameterValue):
    """A value whose type launch does not guess."""

    def __init__(self, value: str | float | bool) -> None:
        super().__init__(value, value_type=type(value))
        self._exact = Quoted(value) if isinstance(value, str) else value

    def evaluate(self, context: LaunchContext) -> str | float | bool:
        return self._exact
