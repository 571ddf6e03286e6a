"""`yoro doctor`: what is installed, which back end will run and why, and the cure for each gap.

It downloads and builds nothing, and works where torch does not import.
"""

import argparse
import importlib
import json
import platform
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from yoro_ros.engines.backends import BACKENDS, open_backend
from yoro_ros.environment import TRAINING_EXTRA, explain_missing
from yoro_ros.platforms import (
    DESKTOP,
    TENSORRT_DISTRIBUTIONS,
    Platform,
    installed_version,
    tensorrt_mismatch,
    this_platform,
)

# Each module, and the distributions that may hold it.
_LIBRARIES = {
    "torch": ["torch"],
    "numpy": ["numpy"],
    "cv2": ["opencv-python-headless", "opencv-python"],
    "huggingface_hub": ["huggingface_hub"],
    "PIL.Image": ["pillow"],
    "safetensors": ["safetensors"],
    "simplejpeg": ["simplejpeg"],
    "tokenizers": ["tokenizers"],
}
_BACKEND_VERSIONS = {
    "tensorrt": ("torch_tensorrt", *TENSORRT_DISTRIBUTIONS),
    "openvino": ("openvino",),
}


@dataclass(frozen=True)
class Finding:
    subject: str
    works: bool
    detail: str
    cure: Sequence[str] = ()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def run(args: argparse.Namespace) -> int:
    """Exits with 1 if no model can run, or a GPU would go unused."""
    machine = this_platform()
    findings = [_library(module, names, machine) for module, names in _LIBRARIES.items()]
    backend, healthy = None, False
    if all(finding.works for finding in findings):
        from yoro_ros.engines.backends.cuda import machine_has_gpu

        backends = [_backend(name, machine, machine_has_gpu()) for name in BACKENDS]
        backend = next(finding.subject for finding in backends if finding.works)
        healthy = backend in ("tensorrt", "cuda_graph") or not machine_has_gpu()
        findings += [*backends, _model()]
    findings += [_optional("ROS 2", ["rclpy", "vision_msgs.msg"])]
    findings += [_optional("training", sorted(TRAINING_EXTRA))]

    about = f"{machine.name}, {platform.machine()}, Python {platform.python_version()}"
    if args.json:
        listed = [asdict(finding) for finding in findings]
        print(json.dumps({"machine": about, "backend": backend, "findings": listed}, indent=2))
    else:
        print(f"{about} ({sys.executable})", "", *_lines(findings), "", sep="\n")
        print(f"auto will run {backend}, the fastest that works" if backend else "no model can run")
    return 0 if healthy else 1


def _lines(findings: Sequence[Finding]) -> Iterator[str]:
    for finding in findings:
        yield f"{'ok' if finding.works else 'no':4}{finding.subject:17}{finding.detail}"
        yield from (f"{'':21}-> {command}" for command in finding.cure)


def _library(module: str, distributions: Sequence[str], machine: Platform) -> Finding:
    try:
        imported = importlib.import_module(module)
    except Exception as error:  # A missing shared library is an OSError.
        from_jetpack = machine is not DESKTOP and module in ("torch", "cv2")
        cure = machine.gpu_commands if from_jetpack else [f"pip install {distributions[0]}"]
        return Finding(distributions[0], False, " ".join(str(error).split()), cure)
    version = getattr(imported, "__version__", None) or installed_version(*distributions)
    return Finding(module.partition(".")[0], True, str(version))


def _backend(name: str, machine: Platform, has_gpu: bool) -> Finding:
    from yoro_ros.engines.backends.base import BackendError, CachingBackend

    try:
        backend = open_backend(name)
    except BackendError as error:
        cause = str(error).partition("; run: ")[0]
        if name == "openvino":
            return Finding(name, False, cause, ["pip install openvino"] * (machine is DESKTOP))
        if name == "tensorrt" and has_gpu:
            cause = tensorrt_mismatch(machine) or cause
        return Finding(name, False, cause, machine.gpu_commands if has_gpu else ())
    if isinstance(backend, CachingBackend) and (failures := backend.failures()):
        return Finding(name, False, failures[0], [f"yoro compile --backend {name}"])
    libraries = {one: installed_version(one) for one in _BACKEND_VERSIONS.get(name, ())}
    versions = [f"{library} {version}" for library, version in libraries.items() if version]
    return Finding(name, True, ", ".join([f"{backend.precision} on {backend.device}", *versions]))


def _model() -> Finding:
    from yoro_ros.model.hub import cached_file
    from yoro_ros.model.open.backbone import SOURCE

    if cached_file(SOURCE, "model.safetensors"):
        return Finding("yoro-open", True, "its towers are downloaded")
    return Finding("yoro-open", False, "its first run downloads 600 MB", ["yoro compile"])


def _optional(subject: str, modules: Sequence[str]) -> Finding:
    try:
        for module in modules:
            importlib.import_module(module)
    except ModuleNotFoundError as error:
        return Finding(subject, False, f"{error.name} is missing", [explain_missing(error)])
    except Exception as error:
        return Finding(subject, False, " ".join(str(error).split()))
    return Finding(subject, True, ", ".join(modules))
