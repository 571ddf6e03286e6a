"""The hardware, and the rate at which it multiplies large matrices."""

import platform
import re
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from yoro_ros.engines.backends.openvino import OpenVino, integer_multiply
from yoro_ros.platforms import installed_version

_LIBRARIES = ("torch", "openvino", "torch_tensorrt", "transformers")
_INSTRUCTIONS = ("avx2", "avx512f", "avx_vnni", "avx512_vnni", "amx_int8", "asimddp", "i8mm")


def describe() -> dict[str, str]:
    listing = Path("/proc/cpuinfo")
    about = listing.read_text() if listing.exists() else ""
    name = re.search(r"^model name\s*: (.+)$", about, re.MULTILINE)
    facts = {
        "processor": name[1] if name else platform.machine(),
        "instructions": " ".join(word for word in _INSTRUCTIONS if word in about.split()),
        "threads": str(torch.get_num_threads()),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else "none",
    }
    versions = {library: installed_version(library) for library in _LIBRARIES}
    return facts | {library: version for library, version in versions.items() if version}


def _fastest(multiply: Callable[[], object]) -> float:
    return min(timeit.repeat(multiply, number=1, repeat=20))


def multiply_rate(device: torch.device, precision: str) -> float:
    """Operations a second, at best, in the library that a back end of this precision uses."""
    side = 4096 if device.type == "cuda" else 1024
    if precision == "int8":
        weight = np.random.default_rng(0).integers(-63, 64, (side, side), dtype=np.int8)
        backend = OpenVino()
        request = backend.optimise(
            integer_multiply(weight, side, backend.form)
        ).create_infer_request()
        request.infer([weight.astype(np.float32)])
        return 2 * side**3 / _fastest(lambda: request.infer(share_outputs=True))

    dtype = torch.float16 if precision == "fp16" else torch.float32
    matrix = torch.rand(side, side, device=device, dtype=dtype)
    repeats = 10 if device.type == "cuda" else 1  # Enough to hide the launch and the wait.

    def multiply() -> float:
        for _ in range(repeats):
            product = torch.nn.functional.linear(matrix, matrix)
        return product[0, 0].item()

    return repeats * 2 * side**3 / _fastest(multiply)
