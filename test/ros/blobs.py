"""A quick stand-in for the model that really reads the pixels: it finds squares by their colour.

Run as a script, it is `grounding_node` with this model.
"""

import sys
import threading
import time
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np

from yoro_ros.answer import Answer, Detection
from yoro_ros.errors import FatalDeviceError, InputError
from yoro_ros.geometry.boxes import pixel_window
from yoro_ros.geometry.detections import Detections
from yoro_ros.image.images import size_of
from yoro_ros.language.parser import Vocabulary, parse
from yoro_ros.reasoning.answering import answer
from yoro_ros.reasoning.sightings import Sightings

COLOURS = {"red": (220, 30, 30), "green": (30, 220, 30), "blue": (30, 30, 220), "white": (240,) * 3}
RED, BLUE, WHITE = (40, 60, 100, 140), (200, 20, 280, 100), (140, 160, 200, 220)


def scene(size=(320, 240), **boxes):
    rgb = np.full((size[1], size[0], 3), 90, np.uint8)
    for colour, (x0, y0, x1, y1) in (boxes or {"red": RED, "blue": BLUE, "white": WHITE}).items():
        rgb[y0:y1, x0:x1] = COLOURS[colour.rstrip("_")]
    return rgb


class BlobGrounder:
    """Larger squares score a little higher. Some queries cause the faults that they name."""

    backend, passed_over, launches = "blobs", {}, [("balanced",)]

    def __init__(self):
        self.threshold, self.dispatcher = 0.5, SimpleNamespace(cpu_despite_gpu=False)
        self.runs, self.prepared, self.closed, self.outlined = [], [], 0, 0
        self.warmed, self.looks = [], []
        """Each warm-up's size, and each run's preset and region."""
        self.seconds, self.thorough_runs = 0.0, 0
        self.gate, self.thinking, self.building = (threading.Event() for _ in range(3))
        """Cleared, they hold the model in its run, a thorough look, and the build for masks."""
        self.gate.set(), self.building.set()

    def read(self, query):
        return parse(query)

    def prepare(self, texts):
        self.prepared += texts

    def input_size(self, width, height):
        return (160, 120)

    def warm_up(self, image_size, thorough=False, masks=False, preset=""):
        self.warmed.append(image_size)
        if masks:
            self.building.wait()
        if len(self.warmed) == 1:
            self.gate.wait()

    def close(self):
        self.closed += 1

    def passes(self, rgb, texts, options):
        thorough, threshold, region = options.thorough, options.threshold, options.region
        self.runs.append(list(texts))
        self.looks.append((options.presets[-1] if options.presets else None, region))
        self.gate.wait()
        time.sleep(self.seconds)
        self.thorough_runs += thorough
        while thorough and not self.thinking.wait(0.01):
            yield
        x0, y0, x1, y1 = pixel_window(region or (0, 0, *size_of(rgb)), size_of(rgb))
        if x0 == x1 or y0 == y1:
            raise InputError("the region lies outside the image")
        shown = np.full_like(rgb, 90)
        shown[y0:y1, x0:x1] = rgb[y0:y1, x0:x1]
        threshold = self.threshold if threshold is None else threshold
        answers = [self.answer(shown, text, threshold, options.distance) for text in texts]
        if thorough:
            sure = [[replace(one, score=1.0) for one in a.instances] for a in answers]
            return [a.with_instances(one) for a, one in zip(answers, sure, strict=True)]
        return answers

    def outline_passes(self, rgb, boxes):
        """What has the commonest colour in each box, other than the background's."""
        masks = []
        for x0, y0, x1, y1 in np.array(boxes, int):
            inside = rgb[y0:y1, x0:x1]
            masks.append(np.zeros(rgb.shape[:2], bool))
            masks[-1][y0:y1, x0:x1] = (inside == np.median(inside[inside.max(2) > 90], 0)).all(2)
            yield
        self.outlined += len(boxes)
        return masks

    def answer(self, rgb, text, threshold, distance):
        best, *others = squares = self.squares(rgb, text)
        found = tuple(one for one in squares if one.score >= threshold)
        return Answer(
            text, best.box, best.score, bool(found), tuple(others), found, every="all" in text
        )

    def squares(self, rgb, text):
        if text == "run out of memory":
            raise RuntimeError("CUDA out of memory")
        if text == "lose the GPU":
            raise FatalDeviceError("CUDA error: an illegal memory access")
        if text == "hang":
            threading.Event().wait()
        if text == "freeze the interpreter":
            sum(range(10**15))
        colour = np.array(next((COLOURS[w] for w in text.split() if w in COLOURS), (0, 0, 0)))
        mask = cv2.inRange(rgb, colour - 50, colour + 50)
        blobs = sorted(cv2.connectedComponentsWithStats(mask)[2][1:], key=lambda blob: -blob[4])
        # NumPy scalars on purpose: the node must convert them.
        return [
            Detection(tuple(np.float32((x, y, x + w, y + h))), np.float32(0.9 - rank / 20), text)
            for rank, (x, y, w, h, _) in enumerate(blobs[:4])
        ] or [Detection((0.0, 0.0, 10.0, 10.0), 0.125, text)]


class ReasoningBlobs(BlobGrounder):
    """The real parser and reasoning, on squares. A colour is a square's name."""

    names = frozenset(f"{one}{noun}" for one in COLOURS for noun in ("", " square", " box"))

    def read(self, query):
        return parse(query, Vocabulary(taught=self.names))

    def found(self, rgb, text):
        boxes, scores = zip(*((one.box, one.score) for one in self.squares(rgb, text)), strict=True)
        return Detections(np.array(boxes, float), np.array(scores, float))

    def answer(self, rgb, text, threshold, distance):
        self.squares(rgb, text)  # The query may name a fault.
        reading = self.read(text)
        if reading.problem:
            return Answer(text, (0, 0, *size_of(rgb)), 0.0, False, problem=reading.problem)
        found = {phrase: self.found(rgb, phrase.text) for phrase in reading.phrases}
        return answer(text, reading, Sightings(found, size_of(rgb), threshold, distance))


def _load(settings):
    if settings.model == "slow-to-build":
        print("building", flush=True)
        time.sleep(600)
    return BlobGrounder()


if __name__ == "__main__":
    from yoro_ros.ros.main import main

    sys.exit(main(grounder_factory=_load))
