"""Drawn scenes, and a detector that sees them perfectly."""

import cv2
import numpy as np

from yoro_ros.image.colours import COLOURS
from yoro_ros.labelling.detector import Detector
from yoro_ros.labelling.queries import read_scene
from yoro_ros.labelling.scene_graph import PROBES, DetectorOutput
from yoro_ros.labelling.vocabulary import Vocabulary

PAINT = {"red": (210, 20, 20), "green": (20, 170, 40), "blue": (20, 50, 220)}
VOCABULARY = Vocabulary()


def draw(objects, size=(160, 120)):
    """`objects` are (noun, box in fractions, colour or None[, score])."""
    rgb = np.full((size[1], size[0], 3), 128, np.uint8)
    for _, box, colour, *_ in objects:
        x0, y0, x1, y1 = np.round(np.multiply(box, size * 2)).astype(int)
        if colour:
            rgb[y0:y1, x0:x1] = PAINT[colour]
    return rgb


def sight(objects, vocabulary=VOCABULARY):
    count = len(objects) + 1
    boxes, nouns = np.zeros((count, 4), np.float32), np.zeros((count, 3), int)
    scores, best = np.zeros((count, 3), np.float32), np.zeros(len(vocabulary.nouns), np.float32)
    probes = {name: np.full((count, len(texts)), -9, np.float32) for name, texts in PROBES.items()}
    for patch, (name, box, colour, *score) in enumerate(objects):
        for probe in ("person", "top"):
            if name in PROBES[probe]:
                probes[probe][patch, PROBES[probe].index(name)] = 0
        if colour:
            probes["colour"][patch, COLOURS.index(colour)] += 1
        noun = vocabulary.nouns.index(vocabulary["person" if name in PROBES["person"] else name])
        boxes[patch], nouns[patch] = box, noun
        scores[patch, 0] = best[noun] = score[0] if score else 0.8
    return DetectorOutput(boxes, nouns, scores, probes, best)


def objects_of(objects, vocabulary=VOCABULARY):
    """The things, in the order of `objects` where their scores do not rise."""
    return read_scene(draw(objects), sight(objects, vocabulary), vocabulary, 0.25)


class BlobDetector:
    """Takes every patch of pure paint for a cup."""

    on_gpu, batch_size, prepare = False, 1, Detector.prepare

    def __init__(self, vocabulary, side):
        self.vocabulary, self.side = vocabulary, side

    def __call__(self, squares):
        return [sight(list(self.blobs(square)), self.vocabulary) for square in squares]

    def blobs(self, square):
        for colour, paint in PAINT.items():
            mask = cv2.inRange(square, np.subtract(paint, 50), np.add(paint, 50))
            if mask.any():
                x, y, width, height = np.divide(cv2.boundingRect(mask), len(square))
                yield "cup", (x, y, x + width, y + height), colour
