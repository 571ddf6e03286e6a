"""The package as a user installs it, run from another folder."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from email import message_from_bytes
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from PIL import Image
from skimage import data

from yoro_ros.environment import TRAINING_EXTRA, explain_missing
from yoro_ros.geometry.boxes import iou

CHECKOUT = Path(__file__).resolve().parents[1]
CUP = (170, 16, 412, 300)  # in scikit-image's coffee


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def install(wheel, python, prefix):
    """As colcon does, leave `python` as the executables' interpreter."""
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--prefix", prefix]
    run(*pip, "--no-index", "--no-deps", "--ignore-installed", "--no-compile", wheel, check=True)


def run_installed(prefix, executable, *arguments, without=()):
    packages = Path(sysconfig.get_path("purelib", "posix_prefix", {"base": prefix}))
    hide = f"import sys; sys.modules.update(dict.fromkeys({list(without)}))"
    (packages / "sitecustomize.py").write_text(hide)
    environment = os.environ | {
        "PYTHONPATH": str(packages),
        "PYTHONDONTWRITEBYTECODE": "1",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_DOMAIN_ID": "232",
    }
    return run(prefix / "bin" / executable, *arguments, cwd=prefix, env=environment)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    (source := folder / "source").mkdir()
    for name in ("yoro_ros", "config", "launch", "models", "resource"):
        shutil.copytree(CHECKOUT / name, source / name)
    for name in ("setup.py", "setup.cfg", "pyproject.toml", "package.xml", "MANIFEST.in"):
        shutil.copy(CHECKOUT / name, source)
    pip = [sys.executable, "-m", "pip", "wheel", "--no-index", "--no-deps", "--no-build-isolation"]
    run(*pip, "-w", folder, source, check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def prefix(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    install(wheel, sys.executable, folder)
    Image.fromarray(data.coffee()).save(folder / "coffee.png")
    return folder


def test_every_shipped_file_is_installed(prefix):
    def files(root, kind):
        paths = (root / kind).rglob("*.*")
        return {path.relative_to(root) for path in paths if path.suffix != ".pyc"}

    for kind in ("config", "launch", "models"):
        assert files(prefix / "share/yoro_ros", kind) == files(CHECKOUT, kind) != set()
    assert files(next(prefix.glob("lib/*/site-packages")), "yoro_ros") == files(
        CHECKOUT, "yoro_ros"
    )
    assert (prefix / "share/ament_index/resource_index/packages/yoro_ros").is_file()


def test_ground_finds_the_cup_with_no_ros_and_no_training_extra(prefix):
    arguments = ["ground", "coffee.png", "the cup", "--json", "--backend", "eager"]
    result = run_installed(prefix, "yoro", *arguments, without=["rclpy", *TRAINING_EXTRA])
    assert result.returncode == 0, result.stderr
    assert iou(json.loads(result.stdout)[0]["box"], CUP) > 0.5


def test_a_build_by_the_systems_python_names_the_cure(wheel, tmp_path):
    venv.create(tmp_path / "system")
    install(wheel, tmp_path / "system/bin/python", tmp_path / "install")
    result = run_installed(tmp_path / "install", "yoro", "ground", "coffee.png", "the cup")
    (line,) = result.stderr.splitlines()
    assert result.returncode == 2
    assert f"not installed for {tmp_path}/system/bin/python" in line
    assert "python -m colcon build" in line


def test_a_node_with_ros_but_no_torch_names_the_cure(prefix):
    pytest.importorskip("rclpy")
    result = run_installed(prefix, "grounding_node", without=["torch"])
    assert result.returncode == 2 and "Traceback" not in result.stderr
    assert re.search("torch is not installed .* python -m colcon build", result.stderr)


@pytest.mark.parametrize(
    ("module", "cure"),
    [
        ("rclpy", "source /opt/ros"),
        ("vision_msgs.msg", "ros-$ROS_DISTRO-vision-msgs"),
        ("scipy", "pip install '.[train]'"),
    ],
)
def test_other_missing_packages_have_their_own_cures(module, cure):
    assert cure in explain_missing(ModuleNotFoundError(name=module))


@pytest.mark.parametrize("kernel", ["5.15.148-tegra", "6.8.12-tegra"])
def test_a_jetson_keeps_jetpacks_torch_and_opencv_and_gets_no_openvino(wheel, kernel):
    with zipfile.ZipFile(wheel) as archive:
        name = next(name for name in archive.namelist() if name.endswith("/METADATA"))
        declared = message_from_bytes(archive.read(name)).get_all("Requires-Dist")

    def needed(release):
        machine = {"platform_release": release, "extra": ""}
        requirements = map(Requirement, declared)
        return {r.name for r in requirements if not r.marker or r.marker.evaluate(machine)}

    desktop = needed("6.8.0-45-generic")
    assert desktop - needed(kernel) == {"torch", "opencv-python-headless", "openvino"}
    assert not desktop & TRAINING_EXTRA


def test_the_demo_prints_the_cup_and_saves_its_overlay(tmp_path):
    pytest.importorskip("rclpy")
    demo = CHECKOUT / "tools/demo.py"
    result = run(sys.executable, demo, "--out", tmp_path)
    assert result.returncode == 0 and "Traceback" not in result.stderr, result.stderr
    corners = re.search(r"the cup .* box \((.*)\)", result.stdout)[1]
    assert iou([int(value) for value in corners.split(",")], CUP) > 0.5
    assert Image.open(tmp_path / "coffee.png").size == (600, 400)
    assert re.search(r"stand at .*\n.*confirmed.*\n.*forgotten", result.stdout)
