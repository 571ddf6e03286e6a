"""How often an object's known place lies within the covariance of its position, on an RGB-D tour.

    python tools/measure_positions.py ../shared/data/kitchen

The folder has colour.mp4, depth/NNNN.png in millimetres, poses.txt and queries.json.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from yoro_ros import Grounder
from yoro_ros.geometry.camera_model import CameraModel
from yoro_ros.geometry.depth import DepthView
from yoro_ros.geometry.transform import Transform, rotation_of

CAMERA = CameraModel(np.array([[525.0, 0, 320.5], [0, 525, 240.5], [0, 0, 1]]), np.zeros(4))
ELLIPSOIDS = {"68%": 3.51, "95%": 7.81, "99%": 11.34}  # Chi-squared, in three dimensions.
NAMES = {
    "all the mugs": "all the mugs",
    "the game controller": "the game controller",
    "the sink": "the sink",
    "the purple magazine on the table": "all the magazines",
    "the pink book": "all the books",
}


def views(folder: Path) -> Iterator[tuple[np.ndarray, DepthView, Transform]]:
    film = cv2.VideoCapture(str(folder / "colour.mp4"))
    for number, *pose in np.loadtxt(folder / "poses.txt"):
        bgr, file = film.read()[1], folder / f"depth/{number:04.0f}.png"
        if file.exists():
            view = DepthView(cv2.imread(str(file), cv2.IMREAD_UNCHANGED), 0.001, CAMERA, (640, 480))
            yield bgr[..., ::-1].copy(), view, Transform(rotation_of(pose[3:]), np.array(pose[:3]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    places, grounder = json.loads((folder / "queries.json").read_bytes()), Grounder.load()
    rows, refused = [], 0
    for rgb, view, pose in views(folder):
        for name, answer in zip(NAMES, grounder.ground(rgb, [*NAMES.values()]), strict=True):
            for place in (one["position"] for one in places[name]):
                # A box is the object's by where it is in the image, whatever its depth.
                (pixel,) = CAMERA.pixels(pose.inverse([place]))
                for box in (one.box for one in answer.instances):
                    if not (box[0] < pixel[0] < box[2] and box[1] < pixel[1] < box[3]):
                        continue
                    if not (location := view.locate(box, rgb)):
                        refused += 1
                        continue
                    location = pose.location(location)
                    error = np.subtract(location.position, place)
                    spread = np.reshape(location.covariance, (6, 6))[:3, :3]
                    squared = error @ np.linalg.solve(spread, error)
                    rows.append((np.linalg.norm(error), np.sqrt(spread.trace()), squared))
    errors, stated, squares = np.transpose(rows)
    print(f"{len(rows)} positions, and {refused} boxes without one")
    print(f"median error {np.median(errors):.3f} m, median stated {np.median(stated):.3f} m")
    for name, limit in ELLIPSOIDS.items():
        print(f"within the {name} ellipsoid: {np.mean(squares < limit):.0%}")


if __name__ == "__main__":
    main()
