"""The node's status on /diagnostics, after REP 107: figures, and each problem with its cause."""

import time
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from yoro_ros.engines.backends import below_tensorrt
from yoro_ros.pipeline.health import Health, Meter, Problem
from yoro_ros.pipeline.pipeline import Pipeline
from yoro_ros.pipeline.worker import Worker
from yoro_ros.ros.inputs.camera import Camera
from yoro_ros.ros.parameters import Settings
from yoro_ros.ros.topics import Topics

_SETTLE_SECONDS = 2.0  # Silence or slowness counts as a problem only after this long.
_RATE_MARGIN = 0.95  # A 15 FPS camera is not slow at 14.9.


class Status(NamedTuple):
    state: str
    settings: Settings
    queries: tuple[str, ...]
    is_paused: bool


class Diagnostics:
    def __init__(
        self, topics: Topics, health: Health, pipeline: Pipeline, camera: Camera, worker: Worker
    ) -> None:
        self._node, self._health, self._worker = topics.node, health, worker
        self._topics = topics
        self._pipeline, self._camera = pipeline, camera
        self._publisher = topics.publisher(DiagnosticArray, "/diagnostics", 10)
        self._known: set[str] = set()

    def publish(self, now_is: Status, working_since: float) -> None:
        """`working_since` is when the node last became ready, or last stopped being idle."""
        self._state, self._settings, self._queries, self._is_paused = now_is
        self._working_since = working_since
        now = time.monotonic()
        conditions = {kind: Problem(text) for kind, text in self._conditions(now).items()}
        for kind in conditions.keys() - self._known:
            self._health.log(kind, conditions[kind])
        self._known = set(conditions)

        problems = [*self._health.recent(now).values(), *conditions.values()]
        problems.sort(key=lambda problem: not problem.is_error)
        node = self._node.get_fully_qualified_name()[1:]
        status = DiagnosticStatus(
            name=f"{node}: {self._topics.camera or 'grounding'}",
            hardware_id=self._worker.model.backend if self._worker.model else "none",
            level=DiagnosticStatus.OK,
            message=" | ".join(problem.text for problem in problems) or self._state,
            values=[KeyValue(key=k, value=v) for k, v in self._values(now).items()],
        )
        if problems:
            status.level = DiagnosticStatus.ERROR if problems[0].is_error else DiagnosticStatus.WARN
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)

    def _values(self, now: float) -> dict[str, str]:
        health, model = self._health, self._worker.model
        followed = health.frames_out if self._settings.follow else Meter()
        return {
            "state": self._state,
            "model": self._settings.model,
            "backend": model.backend if model else "",
            "preset": self._settings.preset,
            "input_fps": f"{health.frames_in.rate(now):.1f}",
            "output_fps": f"{health.frames_looked_at.rate(now, self._working_since):.1f}",
            "latency_median_ms": f"{health.frames_looked_at.milliseconds(50):.2f}",
            "latency_p99_ms": f"{health.frames_looked_at.milliseconds(99):.2f}",
            "follow_fps": f"{followed.rate(now, self._working_since):.1f}",
            "follow_median_ms": f"{followed.milliseconds(50):.2f}",
            "grounder_median_ms": f"{health.model_runs.milliseconds(50):.2f}",
            "frames_received": str(health.frames_in.count),
            "frames_processed": str(health.frames_looked_at.count),
            "frames_dropped": str(health.frames_dropped),
            "frames_undecodable": str(health.undecodable.count),
            "model_failures": str(health.failures.count),
            "stream": "paused" if self._is_paused else "enabled",
            "standing_queries": str(len(self._queries)),
            "pending_asks": str(len(self._pipeline.pending)),
            "depth": health.depth,
        }

    def _conditions(self, now: float) -> dict[str, str]:
        """The problems that last until their cause is mended."""
        found = {}
        model, camera = self._worker.model, self._camera
        if self._worker.loading:
            found["loading"] = "loading the model; a first download or engine build takes minutes"
        if model and model.dispatcher.cpu_despite_gpu:
            reasons = "; ".join(f"{name}: {why}" for name, why in model.passed_over.items())
            found["cpu"] = f"running on the CPU although this machine has a GPU ({reasons})"
        elif model and (warning := below_tensorrt(model.passed_over)):
            found["tensorrt"] = warning
        if self._state != "active":
            return found

        if mismatches := camera.mismatches():
            found["mismatch"] = " | ".join(mismatches)
        if now - max(self._health.frames_in.last, camera.opened) > _SETTLE_SECONDS:
            found["images"] = camera.why_no_images()
        elif model and self._queries and (slow := self._why_slow(now)):
            found["slow"] = slow
        if not self._queries:
            topic = self._topics.resolve("query")
            found["query"] = f"no query: publish one on {topic}; asks are answered without"
        return found

    def _why_slow(self, now: float) -> str:
        health, settings = self._health, self._settings
        rate = health.frames_out.rate(now, self._working_since)
        wanted = _RATE_MARGIN * settings.min_rate
        if self._is_paused or now - self._working_since < _SETTLE_SECONDS or rate >= wanted:
            return ""
        arriving, milliseconds = health.frames_in.rate(now), health.model_runs.milliseconds(50)
        if not settings.follow and 0 < settings.max_rate < min(wanted, rate / 0.8 + 0.5):
            cause = f"max_rate is {settings.max_rate:g}; if that is meant, lower min_rate too"
        elif arriving < wanted and (settings.follow or not milliseconds * arriving > 1000):
            cause = f"only {arriving:.1f} images a second arrive from the camera"
        elif health.recent(now).keys() & {"frame", "model"}:
            cause = "frames are failing"
        else:
            cures = "preset:=fast" if settings.follow else "follow:=true, preset:=fast"
            cause = f"the model takes {milliseconds:.0f} ms a frame; try {cures} or a GPU"
        return f"running at {rate:.1f} FPS, below {settings.min_rate:g}: {cause}"
