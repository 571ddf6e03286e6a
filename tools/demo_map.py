"""The demo's last scene: a thing is found after the camera has turned away from it."""

from contextlib import closing

import numpy as np
from demo_points import CENTRE, FOCAL, measured_frame
from skimage import data

from yoro_ros import Grounder, ObjectMap

QUERIES = ["the motorcycle", "the woman", "the elephant"]
_FORWARD = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 1], [0, 0, 0, 1]])
_HALF_TURN = np.diag([-1, -1, 1, 1])


def show(backend: str) -> bool:
    """Print what the map answers, and return whether it has the motorcycle."""
    lens = np.array([[FOCAL, 0, CENTRE[0]], [0, FOCAL, CENTRE[1]], [0, 0, 1]])
    poster = data.astronaut()
    with closing(Grounder.load(backend=backend)) as grounder, ObjectMap(grounder) as objects:
        objects.add(*measured_frame(), lens, _FORWARD, stamp=0.0)
        objects.add(poster, np.full(poster.shape[:2], 2.0), lens, _HALF_TURN @ _FORWARD, stamp=5.0)
        answers = objects.where(QUERIES)
    print("\nmapped with no query, turned round to a poster, and asked where:")
    for answer in answers:
        outcome = "not there"
        for one in answer.instances[:1]:
            position = ", ".join(f"{metres:.2f}" for metres in one.position or ())
            outcome = f"at ({position}) m, {one.status.replace('_', ' ')}"
        print(f"  {answer.query:22}{outcome}")
    return answers[0].found
