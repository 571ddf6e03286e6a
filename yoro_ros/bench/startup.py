"""Start-up time and memory, which only a process of its own can show. This is that process too."""

import json
import subprocess
import sys
import time
from dataclasses import asdict, dataclass

import torch

from yoro_ros.bench.cases import Setup
from yoro_ros.bench.process import megabytes
from yoro_ros.engines import example_inputs
from yoro_ros.errors import YoroError
from yoro_ros.grounding.grounder import USUAL_SIZE, Grounder


@dataclass(frozen=True)
class Startup:
    first_box_s: float
    """From starting Python to the first answer, with the engines in the cache."""
    resident_mb: float
    """With every engine loaded, as the node holds them."""
    peak_mb: float
    gpu_mb: float | None


def measure(setup: Setup) -> Startup:
    arguments = [json.dumps(asdict(setup)), str(time.time())]
    child = subprocess.run(
        [sys.executable, "-m", __name__, *arguments], capture_output=True, text=True
    )
    if child.returncode:
        cause = child.stderr.strip().rpartition("\n")[2] or f"exit status {child.returncode}"
        raise YoroError(f"{setup.model} failed in a process of its own: {cause}")
    return Startup(**json.loads(child.stdout.splitlines()[-1]))


def _start(setup: Setup, started: float) -> Startup:
    subject = setup.load_as_served()
    subject.ground(example_inputs.photograph(USUAL_SIZE), example_inputs.QUERIES[:1])
    first_box = time.time() - started
    if isinstance(subject, Grounder):
        subject.warm_up()
    # TensorRT allocates outside torch, so torch's own count would mislead there.
    counted = subject.device.type == "cuda" and subject.backend != "tensorrt"
    gpu = torch.cuda.max_memory_reserved() / 1e6 if counted else None
    return Startup(first_box, megabytes("VmRSS"), megabytes("VmHWM"), gpu)


if __name__ == "__main__":
    print(json.dumps(asdict(_start(Setup(**json.loads(sys.argv[1])), float(sys.argv[2])))))
