"""Floors for the default settings. Each lies a few rows under what is measured, for int8's sake."""

from contextlib import closing

import numpy as np
import pytest
from PIL import Image
from skimage import data

from yoro_ros import Grounder
from yoro_ros.datasets import Sample, load_samples
from yoro_ros.training.evaluation.metrics import summarise
from yoro_ros.training.evaluation.scoring import answer_all

PHOTOGRAPHS = {
    "garage": lambda: data.stereo_motorcycle()[0],
    "astronaut": data.astronaut,
    "cameraman": lambda: np.dstack([data.camera()] * 3),
    "coffee": data.coffee,
}
# The boxes are model-labelled. A query without one must be refused.
QUERIES = {
    "garage": {
        (95, 75, 688, 450): ["the red motorcycle", "the motorcycle in front of the shelves"],
        (42, 105, 280, 308): ["the bench", "the wooden bench behind the motorcycle"],
        (514, 122, 562, 188): ["the headlight"],
        (510, 280, 685, 450): ["the right wheel"],
        (120, 237, 280, 403): ["the leftmost tire of the motorcycle"],
        (400, 58, 420, 92): ["the yellow can"],
        (526, 30, 598, 100): ["the topmost cardboard box"],
        None: ["the car", "the dog", "the green motorcycle", "the bench next to the piano"],
    },
    "astronaut": {
        (20, 15, 365, 512): ["the woman", "the woman in orange", "the person next to the flag"],
        (0, 0, 95, 512): ["the flag", "the flag to the left of the woman"],
        (278, 343, 505, 512): ["the helmet"],
        (355, 0, 465, 290): ["the space shuttle"],
        None: ["the laptop", "the chair", "the woman holding a cup", "the second woman from left"],
    },
    "cameraman": {
        (0, 63, 335, 512): ["the man", "the man in a black coat", "a man looking into a camera"],
        (258, 138, 326, 186): ["the camera", "the camera on the tripod"],
        (230, 190, 400, 512): ["the tripod"],
        None: ["the bicycle", "the backpack", "the man with an umbrella", "the man on a horse"],
    },
    "coffee": {
        (170, 17, 411, 305): ["the cup", "the red cup", "The cup is on a saucer."],
        (75, 70, 480, 390): ["the saucer", "the saucer under the cup"],
        None: ["the bottle", "the banana", "the blue cup", "the cup next to the laptop"],
    },
}


@pytest.fixture(scope="module")
def grounder():
    with closing(Grounder.load()) as grounder:
        yield grounder


def figures(grounder, samples):
    report = summarise(answer_all(grounder, samples), grounder.threshold)
    names = ("right_and_found", "found_right", "absent_refused")
    return {name: report[name]["share"] for name in names} | {"f1": report["every"]["f1"]}


def test_on_scikit_images_photographs(grounder, tmp_path):
    samples = []
    for name, rows in QUERIES.items():
        Image.fromarray(PHOTOGRAPHS[name]()).save(path := tmp_path / f"{name}.png")
        samples += [Sample(path, text, box) for box, texts in rows.items() for text in texts]
    got = figures(grounder, samples)
    assert got["right_and_found"] > 0.75 and got["found_right"] > 0.85
    assert got["absent_refused"] > 0.85


def test_on_some_of_a_robots_views(grounder, shared):
    files = (shared / "data/robot" / name for name in ("queries.jsonl", "claims.jsonl"))
    samples = [sample for file in files for sample in load_samples(file)]
    images = sorted({one.image for one in samples if one.dataset == "home"})[::3]
    got = figures(grounder, [one for one in samples if one.image in images])
    assert got["right_and_found"] > 0.4 and got["found_right"] > 0.68
    assert got["absent_refused"] > 0.85


@pytest.mark.long
def test_on_all_of_a_robots_views(grounder, shared):
    got = figures(grounder, load_samples(shared / "data/robot/queries.jsonl"))
    assert got["right_and_found"] > 0.52 and got["found_right"] > 0.79
    assert got["absent_refused"] > 0.9 and got["f1"] > 0.54


@pytest.mark.long
def test_on_a_slice_of_the_benchmarks(grounder, shared):
    samples = load_samples(shared / "data/dev.jsonl")
    images = sorted({sample.image for sample in samples})[::4]
    got = figures(grounder, [one for one in samples if one.image in images])
    assert got["right_and_found"] > 0.52 and got["found_right"] > 0.72
