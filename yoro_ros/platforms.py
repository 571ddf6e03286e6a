"""The commands that give each kind of machine a working GPU. docs/install.md has the same."""

import re
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

JETSON_RELEASE = Path("/etc/nv_tegra_release")
TENSORRT_FOR = {
    "2.8": "10.12",
    "2.9": "10.13",
    "2.10": "10.14",
    "2.11": "10.15",
    "2.12": "10.16",
    "2.13": "11.0",
    "2.14": "11.1",
    "2.15": "11.4",
}
"""Each Torch-TensorRT requires one TensorRT, and the torch of its own number."""
TENSORRT_DISTRIBUTIONS = ("tensorrt", "tensorrt_cu13", "tensorrt_cu12")
_JETPACK = "sudo apt install nvidia-jetpack libopenblas-dev"


@dataclass(frozen=True)
class Platform:
    name: str
    gpu_commands: tuple[str, ...]


DESKTOP = Platform("desktop", ('pip install "torch==2.14.*" "torch-tensorrt==2.14.*"',))
JETPACK_6 = Platform(
    "JetPack 6",
    (
        _JETPACK,
        'pip install torch==2.8.0 torch-tensorrt==2.8.0 "numpy<2" '
        "--index-url https://pypi.jetson-ai-lab.io/jp6/cu126",
        'pip install --no-deps "nvidia-cudss-cu12==0.7.*" "nvidia-cusparselt-cu12==0.7.*"',
        "ls -d $VIRTUAL_ENV/lib/python3.10/site-packages/nvidia/{cu12,cusparselt}/lib "
        "| sudo tee /etc/ld.so.conf.d/yoro.conf && sudo ldconfig",
    ),
)


def jetpack_7(tensorrt: str = "10.13") -> Platform:
    """With a TensorRT that no Torch-TensorRT is built for, torch alone gives `cuda_graph`."""
    wheels = "torch"
    for torch, required in TENSORRT_FOR.items():
        if required == _release(tensorrt):
            wheels = f'"torch=={torch}.*" "torch-tensorrt=={torch}.*"'
    index = "--extra-index-url https://download.pytorch.org/whl/cu130"
    return Platform("JetPack 7", (_JETPACK, f'pip install {wheels} "numpy<2" {index}'))


def _release(version: str) -> str:
    return ".".join(version.split(".")[:2])


def installed_version(*distributions: str) -> str:
    """That of the first of these that is installed, or nothing."""
    found = (one.version for name in distributions for one in metadata.distributions(name=name))
    return next(found, "")


def this_platform() -> Platform:
    if not JETSON_RELEASE.exists():
        return DESKTOP
    linux = re.search(r"R(\d+).*?REVISION: (\d+)", JETSON_RELEASE.read_text())
    release = (int(linux[1]), int(linux[2])) if linux else (0, 0)
    if release < (36, 4):  # The first with CUDA 12.6 and TensorRT 10.3, which the wheels need.
        return Platform("a JetPack before 6.1", ("flash JetPack 6.2 with NVIDIA's SDK Manager",))
    if release[0] == 36:
        return JETPACK_6
    return jetpack_7(installed_version(*TENSORRT_DISTRIBUTIONS) or "10.13")


def tensorrt_mismatch(machine: Platform) -> str:
    """Why the installed Torch-TensorRT does not go with its torch or TensorRT, or nothing."""
    if not (own := _release(installed_version("torch_tensorrt"))):
        return ""
    tensorrt = "10.3" if machine is JETPACK_6 else TENSORRT_FOR.get(own)
    for name, required, installed in [
        ("torch", own, _release(installed_version("torch"))),
        ("TensorRT", tensorrt, _release(installed_version(*TENSORRT_DISTRIBUTIONS))),
    ]:
        if required and installed and required != installed:
            return f"Torch-TensorRT {own} needs {name} {required}, not {installed}"
    return ""
