"""Our own Python for a frame, which is what limits the rate where the network is quick."""

from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any
from unittest.mock import patch

import numpy as np

from yoro_ros.answer import Answer, Detection
from yoro_ros.bench.timing import WHOLE, Seconds, Stopwatch, interleave, summarise
from yoro_ros.engines.runners import Arrays
from yoro_ros.grounding.grounder import Grounder
from yoro_ros.image.images import Pixels
from yoro_ros.pipeline.frame import Frame
from yoro_ros.pipeline.tracks import Tracks

NETWORK_MS = 2.0
"""What the network is supposed to take."""

_DESCRIBED = (
    "the red cup on the table",
    "the spoon next to the cup",
    "the left cup",
    "the brown saucer under the cup",
    "the wooden table",
    "the small silver spoon on the saucer",
    "the white mug near the plate",
    "the second cup from the right",
)
_QUERIES = {"the cup": ["the cup"], "the red cup": ["the red cup"], "8 described": _DESCRIBED}
_TRACKED = {"tracking 1": 1, "tracking 15": 15}


def own_share(grounder: Grounder, rgb: Pixels, rounds: int) -> dict[str, tuple[float, float]]:
    """For each case, its milliseconds, and those of a whole frame: answering and tracking."""
    cases = [_answering(grounder, rgb, list(texts)) for texts in _QUERIES.values()]
    cases += [_tracking(rgb, objects) for objects in _TRACKED.values()]
    medians = (summarise(frames)[WHOLE].median_ms for frames in interleave(cases, rounds))
    ms = dict(zip([*_QUERIES, *_TRACKED], medians, strict=True))
    return {n: (ms[n], ms[n] + ms["the cup" if n in _TRACKED else "tracking 1"]) for n in ms}


def _answering(grounder: Grounder, rgb: Pixels, texts: list[str]) -> Callable[[], Seconds]:
    """With a recording of the launch's results in place of the launch."""
    ground = partial(grounder.ground, rgb, texts, presets=grounder.presets)
    ground()
    runner = grounder.dispatcher.run(lambda runner: runner)
    run, results = runner.run, list[Arrays]()

    def replay(*arguments: Any) -> list[Arrays]:
        if not results:
            results.extend(run(*arguments))
        return results

    def frame() -> Seconds:
        with patch.object(runner, "run", replay):
            watch = Stopwatch()
            ground()
            return watch.stop()

    return frame


def _tracking(rgb: Pixels, objects: int) -> Callable[[], Seconds]:
    """A swaying camera, whose every frame the model sees."""
    tracks, numbers = Tracks(), count()
    corners = (
        np.array([(1 + n % 5, 1 + n // 5) for n in range(objects)]) * rgb.shape[1::-1] / (7, 5)
    )
    boxes = np.hstack([corners, corners + np.divide(rgb.shape[1::-1], (9, 6))])

    def frame() -> Seconds:
        sway = round(len(rgb) / 8 * np.sin((number := next(numbers)) / 10))
        moved = Frame(np.roll(rgb, sway, axis=1), number / 30, round(number / 30 * 1e9))
        found = tuple(Detection(tuple(box), 0.9) for box in (boxes + (sway, 0, sway, 0)).tolist())
        answer = Answer("all", found[0].box, 0.9, True, found[1:], found, every=True)
        watch = Stopwatch()
        tracks.update(moved, [answer], 0.5)
        tracks.answers(["all"])
        return watch.stop()

    return frame
