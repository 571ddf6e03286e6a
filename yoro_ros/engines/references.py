"""The fp32 tower's outputs for the self-check, kept so that a later start need not load it."""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load, save

from yoro_ros.engines.cache import EngineCache
from yoro_ros.engines.job import Job, Reference


def cached_reference(job: Job, weights: str) -> Reference:
    """`weights` is a digest of the module's. Any change of those, the inputs or the code misses."""
    inputs = [hashlib.sha256(one.contiguous().numpy().data).hexdigest() for one in job.examples]
    key = {"weights": weights, "inputs": inputs, "code": _code(), "torch": torch.__version__}
    store = EngineCache()
    path = store.path(f"reference-{job.name}", key)
    if (stored := store.read(path)) is not None:
        fingerprint, _, tensors = stored.partition(b"\n")
        outputs = load(tensors)
        return Reference(fingerprint.decode(), tuple(outputs[str(n)] for n in range(len(outputs))))
    outputs = {str(n): one.contiguous().clone() for n, one in enumerate(job.expected)}
    with suppress(OSError):  # The engine's own write reports it.
        store.write(path, f"{job.fingerprint}\n".encode() + save(outputs))
    return Reference(job.fingerprint, job.expected)


@cache
def _code() -> str:
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for file in sorted([*package.glob("model/**/*.py"), *package.glob("engines/*.py")]):
        digest.update(file.read_bytes())
    return digest.hexdigest()
