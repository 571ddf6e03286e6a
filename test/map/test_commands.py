"""From a bag to a map file, and asking that from the shell."""

import json
import re
import signal

import numpy as np
import pytest
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from yoro_ros.cli import options
from yoro_ros.cli.main import main
from yoro_ros.geometry.transform import quaternion_of
from yoro_ros.map.object_map import ObjectMap

from .room import CUP, FAR_CAT, grounder, is_at, shot

STORE = get_typestore(Stores.ROS2_HUMBLE)
TYPES = {name.split("/")[-1]: kind for name, kind in STORE.types.items()}


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(options, "load_grounder", lambda args: grounder())
    monkeypatch.setattr(grounder(), "close", lambda: None)


def messages(seconds, rgb, metres, intrinsics, pose):
    header, world = (TYPES["Header"](TYPES["Time"](seconds, 0), f) for f in ("optical", "map"))
    depth = (metres * 1000).astype("<u2").view(np.uint8)
    step, turn = TYPES["Vector3"](*pose[:3, 3]), TYPES["Quaternion"](*quaternion_of(pose[:3, :3]))
    lens = ("plumb_bob", np.zeros(5), intrinsics.ravel(), np.eye(3).ravel(), np.zeros(12))
    whole = TYPES["RegionOfInterest"](0, 0, 0, 0, False)
    moved = TYPES["TransformStamped"](world, "optical", TYPES["Transform"](step, turn))
    return {
        "/color/image": TYPES["Image"](header, 480, 640, "rgb8", 0, 1920, rgb.ravel()),
        "/depth/image": TYPES["Image"](header, 480, 640, "16UC1", 0, 1280, depth.ravel()),
        "/color/camera_info": TYPES["CameraInfo"](header, 480, 640, *lens, 0, 0, whole),
        "/tf": TYPES["TFMessage"]([moved]),
    }


def write_bag(without=""):
    with Writer("tour", version=8) as writer:
        connections = {}
        for seconds, view in enumerate([shot(CUP), shot(CUP, FAR_CAT, y=-1.75)], start=1):
            for topic, message in messages(seconds, *view).items():
                kind = message.__msgtype__
                if topic != without:
                    if topic not in connections:
                        connections[topic] = writer.add_connection(topic, kind, typestore=STORE)
                    data = STORE.serialize_cdr(message, kind)
                    writer.write(connections[topic], seconds * 10**9, data)


def test_a_bag_becomes_a_map_that_answers(capsys, tmp_path):
    write_bag()
    assert main(["map", "tour", "map.db"]) == 0
    assert "from 2 views, in the frame map" in capsys.readouterr().out

    assert main(["where", "the cup", "the bicycle", "--map", "map.db", "--json"]) == 0
    cup, bicycle = json.loads(capsys.readouterr().out)
    assert (cup["outcome"], cup["frame_id"], bicycle["outcome"]) == ("found", "map", "not_there")
    assert is_at(cup["instances"][0]["position"], CUP)
    assert main(["inventory", "map.db"]) == 0
    assert re.search(r"  cat at \(1.000, -.*, last seen \d+ s ago", capsys.readouterr().out)

    made = (tmp_path / "map.db").read_bytes()
    assert main(["map", "tour", "map.db"]) != 0 and "--overwrite" in capsys.readouterr().err
    assert (tmp_path / "map.db").read_bytes() == made


@pytest.mark.parametrize("bag", ["tour", "tour/tour.db3"])
@pytest.mark.parametrize("out", ["tour/tour.db3", "tour/metadata.yaml", "link.db"])
def test_a_map_never_replaces_its_bag(tmp_path, bag, out):
    write_bag()
    (tmp_path / "link.db").symlink_to("tour/tour.db3")
    before = (tmp_path / out).read_bytes()
    assert main(["map", bag, out, "--overwrite"]) == 2 and (tmp_path / out).read_bytes() == before


def after_each_view(monkeypatch, act):
    add_view = ObjectMap.add_view
    monkeypatch.setattr(ObjectMap, "add_view", lambda *given: (add_view(*given), act())[0])


def has_cup(file):
    with ObjectMap(grounder(), file) as objects:
        return is_at(objects.where(["the cup"])[0].instances[0].position, CUP)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_keeps_the_views_beside_any_earlier_map(monkeypatch, caplog, ending):
    write_bag()
    after_each_view(monkeypatch, lambda: signal.raise_signal(ending))
    for kept in ("map.db", "map-unfinished-1.db"):
        assert main(["map", "tour", "map.db", "--overwrite"]) == 130
        assert f"are kept in {kept}" in caplog.text and has_cup(kept)


def test_a_program_that_has_the_map_open_goes_on_with_the_new_one():
    write_bag()
    with ObjectMap(grounder(), "map.db") as node:
        node.add(*shot(), 1.0)
        assert main(["map", "tour", "map.db", "--overwrite"]) == 0
        assert is_at(node.where(["the cup"])[0].instances[0].position, CUP)


def test_a_file_that_appears_during_the_tour_is_left_alone(monkeypatch, tmp_path):
    write_bag()
    after_each_view(monkeypatch, lambda: (tmp_path / "map.db").write_text("another's"))
    assert main(["map", "tour", "map.db"]) == 2 and has_cup("map-new-1.db")
    assert (tmp_path / "map.db").read_text() == "another's"


@pytest.mark.parametrize(
    ("topic", "cause"),
    [("/depth/image", "no depth"), ("/color/camera_info", "no camera_info"), ("/tf", "no tf")],
)
def test_a_bag_that_lacks_something_loses_no_map(capsys, tmp_path, topic, cause):
    write_bag(without=topic)
    (tmp_path / "map.db").write_text("earlier")
    assert main(["map", "tour", "map.db", "--overwrite"]) != 0
    assert cause in capsys.readouterr().err and (tmp_path / "map.db").read_text() == "earlier"
