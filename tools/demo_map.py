"""The demo's last scene: a thing that the camera has turned away from is found, and fetched."""

from contextlib import closing

import numpy as np
from demo_points import CENTRE, FOCAL, measured_frame
from skimage import data

from yoro_ros import Answer, Grounder, ObjectMap

QUERIES = ["the motorcycle", "the woman", "the elephant"]
_FORWARD = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 1], [0, 0, 0, 1]])
_HALF_TURN = np.diag([-1, -1, 1, 1])


def show(backend: str) -> bool:
    """Print what the map answers, and return whether it has the motorcycle."""
    lens = np.array([[FOCAL, 0, CENTRE[0]], [0, FOCAL, CENTRE[1]], [0, 0, 1]])
    poster = data.astronaut()
    with (
        closing(Grounder.load(backend=backend)) as grounder,
        ObjectMap(grounder, second_opinion=False) as objects,
    ):
        objects.add(*measured_frame(), lens, _FORWARD, stamp=0.0)
        objects.add(poster, np.full(poster.shape[:2], 2.0), lens, _HALF_TURN @ _FORWARD, stamp=5.0)
        answers = objects.where(QUERIES)
        _print_places(answers)
        return answers[0].found and _fetch(objects, answers[0].instances[0].id, lens)


def _print_places(answers: list[Answer]) -> None:
    print("\nmapped with no query, turned round to a poster, and asked where:")
    for answer in answers:
        outcome = "not there"
        for one in answer.instances[:1]:
            position = ", ".join(f"{metres:.2f}" for metres in one.position or ())
            outcome = f"at ({position}) m, {one.status.replace('_', ' ')}"
        print(f"  {answer.query:22}{outcome}")


def _fetch(objects: ObjectMap, id: str, lens: np.ndarray) -> bool:
    """There is no robot to drive, so the camera only turns back."""
    print(f"\nfetched the motorcycle by its id, {id}:")
    x, y, yaw = objects.approach(id, distance=1.5)
    print(f"  {'the goal for Nav2':22}stand at ({x:.2f}, {y:.2f}) m, with a yaw of {yaw:.2f}")
    objects.add(*measured_frame(), lens, _FORWARD, stamp=10.0)
    seen = [one for one in objects.where([id])[0].instances if one.status == "seen"]
    for one in seen:
        size = " x ".join(f"{metres:.2f}" for metres in one.size or ())
        print(f"  {'turned back to it':22}confirmed, with a box of {size} m for MoveIt")
    objects.forget(id)
    print(f"  {'picked it up':22}{'still there' if objects.where([id])[0].found else 'forgotten'}")
    return bool(seen)
