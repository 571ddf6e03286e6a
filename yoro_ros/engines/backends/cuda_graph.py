"""For a GPU without TensorRT: fp16 PyTorch, replayed as a CUDA graph."""

from yoro_ros.engines.backends.base import Engine
from yoro_ros.engines.backends.cuda import GpuBackend
from yoro_ros.engines.backends.precision import to_fp16
from yoro_ros.engines.job import Job


class CudaGraph(GpuBackend):
    name = "cuda_graph"

    def compile(self, job: Job) -> Engine:
        return self.checked(to_fp16(job.working_copy(self.device)), job)
