"""Start the grounding node, and RViz if asked.

ros2 launch yoro_ros grounding.launch.py image_topic:=/camera/image_raw query:="the left cup"
"""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

ARGUMENTS = {
    "namespace": ("yoro", "The namespace of the node and its topics."),
    "image_topic": ("image", "The colour camera, without any /compressed."),
    "depth_topic": ("depth", "Depth registered to the colour image, for 3D results."),
    "camera_info_topic": ("camera_info", "The colour camera's calibration, for 3D results."),
    "params_file": ("", "A parameter file, such as a copy of config/grounding.yaml."),
    "respawn": ("false", "Restart the node when it exits."),
    "rviz": ("false", "Open RViz with the overlay and the markers."),
    "fixed_frame": ("camera_color_optical_frame", "RViz's fixed frame, such as the image's."),
}
# Each one that is given overrides the parameter file.
PARAMETERS = {
    "query": (str, "What to look for, one query a line."),
    "model": (str, "A shipped model's name or a model folder. Default: yoro-open."),
    "backend": (str, "auto (the default), tensorrt, cuda_graph, openvino or eager."),
    "preset": (str, "fast, balanced (the default) or accurate."),
    "threshold": (float, "The lowest score that counts as found. Default: the model's own."),
    "image_transport": (str, "raw (the default) or compressed."),
    "image_reliability": (str, "auto (the default), reliable or best_effort."),
    "max_rate": (float, "Frames a second for the standing queries, at most. Default: no limit."),
    "ask_timeout": (float, "Seconds within which every ask gets its reply. Default: 5."),
    "rectified": (bool, "The image is rectified. Default: false."),
    "autostart": (bool, "Configure and activate at start-up. Default: true."),
    "use_sim_time": (bool, "Follow /clock. Default: false."),
}
BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def generate_launch_description() -> LaunchDescription:
    described = {**ARGUMENTS, **{name: ("", text) for name, (_, text) in PARAMETERS.items()}}
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in described.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=nodes)])


def nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    values = {n: parse(n, given[n], kind) for n, (kind, _) in PARAMETERS.items() if given[n]}
    files = [Path(given["params_file"]).expanduser()] if given["params_file"] else []
    if files and not files[0].is_file():
        raise FileNotFoundError(f"params_file: there is no file {files[0]}")
    # The types are stated, or launch would read query:="sign: stop" as YAML.
    overrides = {name: ParameterValue(v, value_type=type(v)) for name, v in values.items()}
    actions = [
        Node(
            package="yoro_ros",
            executable="grounding_node",
            name="grounding_node",
            namespace=given["namespace"],
            parameters=[*files, *([overrides] if overrides else [])],
            remappings=[(t, given[f"{t}_topic"]) for t in ("image", "depth", "camera_info")],
            respawn=parse("respawn", given["respawn"], bool),
            respawn_delay=2.0,
            output="screen",
        )
    ]
    if parse("rviz", given["rviz"], bool):
        view = Path(get_package_share_directory("yoro_ros")) / "config" / "grounding.rviz"
        actions.append(
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=given["namespace"],  # The view's topics are relative.
                arguments=["-d", str(view), "-f", given["fixed_frame"]],
                parameters=[{"use_sim_time": values.get("use_sim_time", False)}],
            )
        )
    return actions


def parse(name: str, text: str, kind: type) -> str | float | bool:
    try:
        return BOOLEANS[text.strip().lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        expected = "true or false" if kind is bool else "a number, such as 0.5"
        raise ValueError(f"{name}:={text} must be {expected}") from None
