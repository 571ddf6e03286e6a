"""Plain fp32 PyTorch: the reference for the other back ends."""

from yoro_ros.engines.backends.base import Backend, Engine
from yoro_ros.engines.job import Job


class Eager(Backend):
    name, precision, tolerance = "eager", "fp32", 0.0
    static = False

    def compile(self, job: Job) -> Engine:
        return job.module
