"""What the launch file's arguments mean. It imports neither `launch` nor a library from pip."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from pathlib import Path

from yoro_ros.errors import YoroError
from yoro_ros.ros.parameters import Settings, camera_names, check_spelling
from yoro_ros.ros.protocol import COSTMAP

ARGUMENTS = {
    "namespace": ("yoro", "The namespace of the node and its topics."),
    "image_topic": ("image", "The colour camera, raw or compressed. With cameras: A,B."),
    "depth_topic": ("depth", "Depth registered to the colour image, for 3D results."),
    "camera_info_topic": ("camera_info", "The calibration, if it is not beside the image."),
    "tf_topic": ("/tf", "Such as /robot1/tf. The static one is that with _static added."),
    "costmap_topic": (COSTMAP, "The costmap in which approach finds free floor."),
    "params_file": ("", "A parameter file, such as a copy of config/grounding.yaml."),
    "respawn": ("false", "Restart the node when it exits."),
    "rviz": ("false", "Open RViz with the overlay and the markers."),
    "fixed_frame": ("", "RViz's. Default: target_frame, optical_frame or a RealSense's."),
}
PARAMETERS = {
    **{one.name: (one.default, one.metadata["description"]) for one in fields(Settings)},
    "use_sim_time": (False, "Follow /clock."),
}
# Other launch files mean their own things by these: a URDF, Nav2's parameters, a robot's name.
_COMMON_NAMES = {"model", "map", "params_file", "namespace", "autostart", "respawn", "rviz"}
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


@dataclass(frozen=True)
class Launch:
    namespace: str
    remappings: list[tuple[str, str]]
    params_files: list[Path]
    parameters: dict[str, str | float | bool]
    """Those that were given. They override the file."""
    respawn: bool
    rviz: bool
    fixed_frame: str


def declarations() -> dict[str, tuple[str, str]]:
    """Each argument's default and description."""
    described = {
        name: ("", f"{text} Default: {default!r}.") for name, (default, text) in PARAMETERS.items()
    }
    return ARGUMENTS | described


def meant_for_us(
    configurations: Mapping[str, str], passed: Collection[str], passed_earlier: Collection[str]
) -> dict[str, str]:
    """Launch keeps every file's arguments in one table, so not all that has our names is ours.

    What this inclusion was `passed` is. Of the rest, common names are not, and neither is what an
    earlier inclusion was passed.
    """
    check_spelling(passed, declarations())
    foreign = {*_COMMON_NAMES, *passed_earlier} - {*passed, "use_sim_time"}
    return {name: text for name, text in configurations.items() if name not in foreign}


def read_arguments(given: Mapping[str, str]) -> Launch:
    own = {name: given.get(name, default) for name, (default, _) in ARGUMENTS.items()}
    files = [Path(own["params_file"]).expanduser()] if own["params_file"] else []
    if files and not files[0].is_file():
        raise YoroError(f"params_file: there is no file {files[0]}")
    frames = (given.get(name) for name in ("fixed_frame", "target_frame", "optical_frame"))
    return Launch(
        namespace=own["namespace"],
        remappings=_remappings(own, camera_names(given.get("cameras", ""))),
        params_files=files,
        parameters={
            name: _parse(name, given[name], type(default))
            for name, (default, _) in PARAMETERS.items()
            if given.get(name)
        },
        respawn=bool(_parse("respawn", own["respawn"], bool)),
        rviz=bool(_parse("rviz", own["rviz"], bool)),
        fixed_frame=next(filter(None, frames), "camera_color_optical_frame"),
    )


def _remappings(own: Mapping[str, str], cameras: list[str]) -> list[tuple[str, str]]:
    """With several cameras, each argument lists a topic for each. An empty one is not remapped."""
    remappings = []
    for name in ("image", "depth", "camera_info"):
        topics = [topic.strip() for topic in own[f"{name}_topic"].split(",")]
        if cameras != [""] and topics == [name]:
            continue
        if len(topics) != len(cameras):
            raise YoroError(
                f"{name}_topic has {len(topics)} topics for {len(cameras)} cameras; give one for "
                "each name in cameras:=, with commas between them"
            )
        pairs = zip(cameras, topics, strict=True)
        remappings += [(f"{camera}/{name}".lstrip("/"), topic) for camera, topic in pairs if topic]
    if (costmap := own["costmap_topic"].strip() or COSTMAP) != COSTMAP:
        remappings.append((COSTMAP, costmap))
    tf = own["tf_topic"].strip().rstrip("/") or "/tf"
    return remappings + [("/tf", tf), ("/tf_static", f"{tf}_static")] * (tf != "/tf")


def _parse(name: str, text: str, kind: type) -> str | float | bool:
    try:
        return _BOOLEANS[text.strip().lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        expected = {bool: "true or false", int: "a whole number"}.get(kind, "a number, such as 0.5")
        raise YoroError(f"{name}:={text} must be {expected}") from None
