"""Every query that the manual shows in a command or in code finds the right box."""

import re
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import skimage.data

from yoro_ros import Grounder
from yoro_ros.geometry.boxes import iou

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "config/grounding.yaml"]
# Where a page gives queries. Each pattern's group holds one, or several in quotes.
PLACES = (
    r'query:=("[^"]+")',
    r'String "\{data: ([^}]+)\}"',
    r'yoro (?:ask|ground \S+)((?: "[^"]+")+)',
    r"\.ground\(rgb, \[(.+?)\]",
    r'\.ask\(("[^"]+")',
    r'one a line: ("[^"]+")',
    r"!\[What it draws for (.+?)\]",
    r'"\{(?:queries: \[|query: |name: .+?, description: )([^],}]+)',
    r'--like ("[^"]+")',
)
SHOWN_OTHERWISE = ("all the cups", "the blue cup", "the cup in the sink")
OWN_OBJECT = "gear"  # Such a line is about a thing that the reader has shown.


def two_cups():
    return np.hstack([skimage.data.coffee()[:, 90:490]] * 2)


def two_motorcycles():
    motorcycle = skimage.data.stereo_motorcycle()[0]
    return np.hstack([motorcycle, motorcycle[:, ::-1]])


EXAMPLES = {
    "the left cup": (two_cups, (80, 17, 321, 305)),
    "the cup": (skimage.data.coffee, (170, 17, 411, 305)),
    "the red cup": (skimage.data.coffee, (170, 17, 411, 305)),
    "the cup on the saucer": (skimage.data.coffee, (170, 17, 411, 305)),
    "the saucer": (skimage.data.coffee, (75, 70, 480, 390)),
    "the left motorcycle": (two_motorcycles, (115, 75, 688, 450)),
    "the right motorcycle": (two_motorcycles, (794, 75, 1367, 450)),
}


def queries_in(page):
    lines = [line for line in page.read_text().splitlines() if OWN_OBJECT not in line]
    for place in PLACES:
        for given in re.findall(place, "\n".join(lines)):
            for text in re.findall(r'"([^"]+)"', given) or [given]:
                yield from text.split(r"\n")


@pytest.fixture(scope="module")
def grounder():
    with closing(Grounder.load()) as grounder:
        yield grounder


def test_the_manuals_queries_are_the_ones_tested_here():
    assert {query for page in PAGES for query in queries_in(page)} == {*EXAMPLES, *SHOWN_OTHERWISE}


@pytest.mark.parametrize("query", EXAMPLES)
def test_an_example_finds_its_object(grounder, query):
    photograph, box = EXAMPLES[query]
    (answer,) = grounder.ground(photograph(), [query])
    assert answer.found
    assert iou(answer.box, box) > 0.5


def test_the_example_of_a_plural_finds_each_cup(grounder):
    (answer,) = grounder.ground(two_cups(), ["all the cups"])
    boxes = sorted(instance.box for instance in answer.instances)
    assert len(boxes) == 2 and (iou(boxes, [(80, 17, 321, 305), (480, 17, 721, 305)]) > 0.5).all()
