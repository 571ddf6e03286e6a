"""One case's way from an image message to a published box, with a stopwatch."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from yoro_ros.answer import Answer
from yoro_ros.bench.cases import Case, Subject
from yoro_ros.bench.compiled_owl import CompiledOwlVit
from yoro_ros.bench.frames import PannedPhotographs
from yoro_ros.bench.timing import WHOLE, Seconds, Stopwatch
from yoro_ros.grounding.grounder import Grounder
from yoro_ros.image.encodings import decode

Publish = Callable[[Sequence[Answer]], None]


class Contender:
    def __init__(
        self, case: Case, subject: Subject, camera: PannedPhotographs, publish: Publish | None
    ):
        self._size, self._texts = case.size, case.texts
        self._subject, self._camera, self._publish = subject, camera, publish

    def __call__(self) -> Seconds:
        seconds = self._frame(staged=True)
        if self._subject.device.type == "cuda":
            # Telling a GPU's stages apart takes waits that a real frame does not have.
            seconds[WHOLE] = self._frame(staged=False)[WHOLE]
        return seconds

    def _frame(self, staged: bool) -> Seconds:
        subject, rgb = self._subject, self._camera.next_frame()
        if not isinstance(subject, Grounder):  # The peer is spared decoding and publishing.
            watch = Stopwatch()
            subject.ground(rgb, self._texts, lap=watch.lap if staged else None)
            return watch.stop()

        # A `sensor_msgs/Image` without ROS. Unlike rgb8, bgr8 has to be converted.
        (width, height), bgr = self._size, rgb[..., ::-1].tobytes()
        message = SimpleNamespace(
            width=width, height=height, step=3 * width, data=bgr, encoding="bgr8", is_bigendian=0
        )
        watch = Stopwatch()
        rgb = decode(message)
        watch.lap("decode")
        lap = watch.lap if staged else None
        answers = subject.ground(rgb, self._texts, lap=lap)
        watch.lap("read-back")
        if self._publish:
            self._publish(answers)
            watch.lap("publish")
        return watch.stop()

    def operations(self) -> int:
        """The multiplies and adds in one frame's matrix products, convolutions and attention."""
        subject = self._subject
        if isinstance(subject, Grounder):
            subject = Grounder(subject.model, preset=subject.preset)
            subject.prepare(self._texts)
        elif isinstance(subject, CompiledOwlVit):
            subject = CompiledOwlVit("eager", subject.seeded)
            subject.ground(self._camera.next_frame(), self._texts)
        # The counter cannot see into the CPU's fused attention.
        with torch.no_grad(), sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as count:
            subject.ground(self._camera.next_frame(), self._texts)
        return count.get_total_flops()
