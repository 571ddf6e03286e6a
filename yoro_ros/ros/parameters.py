"""The node's parameters: their defaults, descriptions and valid values, in one table."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter

from yoro_ros.errors import YoroError
from yoro_ros.language.queries import MAX_QUERY_CHARACTERS
from yoro_ros.model.config import PRESET_CHOICES
from yoro_ros.options import MAX_INSTANCES, MAX_QUERIES, check_frame_name
from yoro_ros.ros.protocol import MAX_TIMEOUT_SECONDS, frame_name, parse_queries

READ_AT_CONFIGURE = ("model", "backend", "preset", "objects", "map")
SHARED = (*READ_AT_CONFIGURE, "threshold", "thorough", "watchdog_timeout", "autostart", "cameras")
"""By all cameras. For any other parameter, CAMERA.NAME overrides NAME."""
MAX_CAMERAS = 16
_MISSPELT = 0.8
"""The likeness from which an unknown name counts as a slip for a known one."""


def _parameter(default: Any, description: str, **rules: Any) -> Any:
    return field(default=default, metadata={"description": description, **rules})


@dataclass(frozen=True)
class Settings:
    model: str = _parameter(
        "yoro-open", "The model to load.", form="a shipped model's name, or a model folder"
    )
    backend: str = _parameter(
        "auto",
        "What runs the model. auto takes the fastest that works.",
        choices=("auto", "tensorrt", "cuda_graph", "openvino", "eager"),
    )
    preset: str = _parameter(
        "auto",
        "Trades accuracy for speed. auto looks closer where that pays.",
        choices=PRESET_CHOICES,
    )
    threshold: float = _parameter(
        -1.0, "The lowest score that counts as found. Negative: the model's own.", limits=(-1, 1)
    )
    query: str = _parameter(
        "",
        "The standing queries. A message on the query topic replaces them.",
        form=f"up to {MAX_QUERIES} lines of up to {MAX_QUERY_CHARACTERS} characters",
    )
    tracking: bool = _parameter(True, "Keep each standing query on one object, with a steady id.")
    image_transport: str = _parameter(
        "auto",
        "compressed reads <image topic>/compressed. auto does if there are no raw images.",
        choices=("auto", "raw", "compressed"),
    )
    image_reliability: str = _parameter(
        "auto",
        "The QoS of the image and depth subscriptions. auto follows the publisher.",
        choices=("auto", "reliable", "best_effort"),
    )
    max_rate: float = _parameter(
        0.0, "Looks a second for the standing queries, at most. 0: no limit.", limits=(0, 1000)
    )
    min_rate: float = _parameter(
        15.0, "The diagnostics warn below this many frames a second.", limits=(0, 1000)
    )
    ask_timeout: float = _parameter(
        5.0, "Seconds within which every ask gets its reply.", limits=(0.1, MAX_TIMEOUT_SECONDS)
    )
    depth_tolerance: float = _parameter(
        0.05, "Seconds by which a depth stamp may differ from its colour frame's.", limits=(0, 10)
    )
    assume_registered_depth: bool = _parameter(
        False, "Use depth and camera_info even if their frame_id is not the colour image's."
    )
    rectified: bool = _parameter(
        False, "The image is rectified, though its topic has no rect in its name."
    )
    off_centre: bool = _parameter(
        False, "Accept a calibration whose principal point is far from the middle, as after a crop."
    )
    watchdog_timeout: float = _parameter(
        60.0, "Seconds for one frame after which the model counts as hung.", limits=(1, 3600)
    )
    autostart: bool = _parameter(True, "Configure and activate at start-up.", read_only=True)
    optical_frame: str = _parameter(
        "", "The frame_id of 3D results, where the image's is not optical.", form="a frame's name"
    )
    max_instances: int = _parameter(
        0,
        "Entries for each standing query, at most. 0: as many as it means.",
        limits=(0, MAX_INSTANCES),
    )
    thorough: bool = _parameter(False, "Every question gets the thorough look: seconds on a CPU.")
    oriented_boxes: bool = _parameter(
        False, "3D results are upright boxes around each object's points."
    )
    target_frame: str = _parameter(
        "", "The frame of 3D results, by tf2. Empty: the camera's.", form="a frame's name"
    )
    transform_timeout: float = _parameter(
        0.5, "Seconds to wait for the transform at an image's stamp.", limits=(0, 10)
    )
    track_memory: float = _parameter(
        60.0,
        "Seconds for which an unseen track keeps its place in target_frame.",
        limits=(0, 86400),
    )
    broadcast_frames: bool = _parameter(False, "Send a tf frame object_ID for each tracked object.")
    follow: bool = _parameter(
        True, "Publish detections for every frame, carrying the boxes between model runs."
    )
    rotation: int = _parameter(
        0,
        "Degrees to turn the image clockwise, so that it is upright.",
        limits=(-270, 270),
        step=90,
    )
    objects: str = _parameter(
        "",
        "Where remembered objects are kept. Empty: beside the map, or else in memory.",
        form="a folder",
    )
    map: str = _parameter(
        "",
        "Keep an object map here, in target_frame. It needs depth.",
        form="a file, such as map.db",
    )
    cameras: str = _parameter(
        "",
        "Several cameras on one model, each with its topics below its name.",
        form=f"up to {MAX_CAMERAS} different names, such as head,wrist",
        read_only=True,
    )

    def changed(self, parameters: Sequence[Parameter]) -> "Settings":
        """A copy with these values, or `YoroError`. Other parameters than ours are passed over."""
        ours = (parameter for parameter in parameters if parameter.name in _TABLE)
        return replace(self, **{p.name: _checked(p.name, p.value) for p in ours})


_TABLE = {entry.name: entry for entry in fields(Settings)}


def declare(node: Node) -> Settings:
    """Declare every parameter, and return the values that the node starts with."""
    parameters = []
    for name, entry in _TABLE.items():
        try:
            parameters.append(node.declare_parameter(name, entry.default, _descriptor(name)))
        except ParameterException as error:
            raise YoroError(f"the parameter {name} must be {_constraint(name)}") from error
    return Settings().changed(parameters)


def declare_for_cameras(node: Node, settings: Settings) -> dict[str, dict[str, Any]]:
    """Declare each camera's own parameters, and return the values of those that are set."""
    own = {}
    for camera in camera_names(settings.cameras):
        declared = []
        for name in (name for name in _TABLE if camera and name not in SHARED):
            about = ParameterDescriptor(
                description=f"{name}, for {camera} alone.", dynamic_typing=True
            )
            declared.append(node.declare_parameter(own_name(camera, name), None, about))
        own[camera] = own_values(camera, [one for one in declared if one.value is not None])
    # rclpy passes over what was given and not declared, and has no public list of it.
    given = [name for name in node._parameter_overrides if not name.startswith("qos_overrides.")]
    if unknown := check_spelling(given, node.get_parameters_by_prefix("")):
        # Not refused: a file's section /** is for other nodes too.
        node.get_logger().warning(f"ignored, as the node has no such parameter: {unknown}")
    return own


def check_spelling(given: Iterable[str], known: Collection[str]) -> list[str]:
    """Refuse a name that is nearly a known one, and return the other unknown ones."""
    for name in (unknown := sorted({*given} - {*known})):
        for meant in get_close_matches(name.lower(), known, n=1, cutoff=_MISSPELT):
            raise YoroError(f"there is no parameter {name}; write {meant}, or remove it")
    return unknown


def own_name(camera: str, name: str) -> str:
    return f"{camera}.{name}" if camera else name


def own_values(camera: str, parameters: Sequence[Parameter]) -> dict[str, Any]:
    names = {own_name(camera, name): name for name in _TABLE if camera and name not in SHARED}
    return {names[p.name]: _checked(names[p.name], p.value) for p in parameters if p.name in names}


def camera_names(text: str) -> list[str]:
    """A node without any has one camera, whose name is empty."""
    names = text.replace(",", " ").split()
    is_name = re.compile(r"(?!.*__)[A-Za-z][A-Za-z0-9_]{0,63}(?<!_)").fullmatch
    if not (all(map(is_name, names)) and len(set(names)) == len(names) <= MAX_CAMERAS):
        raise YoroError(f"the parameter cameras must be {_constraint('cameras')}, not {text!r:.60}")
    return names or [""]


def _descriptor(name: str) -> ParameterDescriptor:
    rules = _TABLE[name].metadata
    descriptor = ParameterDescriptor(
        description=rules["description"],
        additional_constraints=_constraint(name),
        read_only=rules.get("read_only", False),
        dynamic_typing=name == "cameras",  # A list of names will do too.
    )
    if name in READ_AT_CONFIGURE:
        descriptor.additional_constraints += "; it can be set only while unconfigured"
    if _TABLE[name].type is int:
        low, high = rules["limits"]
        descriptor.integer_range = [
            IntegerRange(from_value=low, to_value=high, step=rules.get("step", 0))
        ]
        descriptor.dynamic_typing = True
    elif "limits" in rules:
        low, high = map(float, rules["limits"])
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
        descriptor.dynamic_typing = True  # So that max_rate:=10 means 10.0.
    return descriptor


def _constraint(name: str) -> str:
    rules = _TABLE[name].metadata
    if "limits" in rules:
        kind = "whole number" if _TABLE[name].type is int else "number"
        kind = f"multiple of {rules['step']}" if "step" in rules else kind
        return "a {} from {} to {}".format(kind, *rules["limits"])
    if "choices" in rules:
        return f"one of {', '.join(rules['choices'])}"
    return f"text: {rules['form']}" if "form" in rules else "true or false"


def _checked(name: str, value: Any) -> Any:
    entry = _TABLE[name]
    if type(value) in (int, float) and entry.type in (int, float) and value % 1 == 0:
        value = entry.type(value)
    if name == "cameras" and isinstance(value, list):
        value = ",".join(map(str, value))
    valid = type(value) is type(entry.default)
    if valid and "choices" in entry.metadata:
        value = value.strip().lower()
        valid = value in entry.metadata["choices"]
    if valid and "limits" in entry.metadata:
        low, high = entry.metadata["limits"]
        valid = low <= value <= high and not (
            "step" in entry.metadata and value % entry.metadata["step"]
        )
    if not valid:
        raise YoroError(f"the parameter {name} must be {_constraint(name)}, not {value!r:.60}")
    if name == "query":
        parse_queries(value)
    if name == "target_frame":
        check_frame_name(value := frame_name(value))
    return value
