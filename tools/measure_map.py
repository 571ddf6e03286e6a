"""Tour a room with no query, reopen the map, and measure its answers, its size and its speed.

The queries of kitchen_queries.json, beside this file, are model-labelled. They are asked too if the
room's folder is named kitchen.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from yoro_ros import Answer, Grounder, ObjectMap
from yoro_ros.geometry.transform import rotation_of
from yoro_ros.map.objects import object_type
from yoro_ros.map.store import Change, Store

INTRINSICS = [[525, 0, 320], [0, 525, 240], [0, 0, 1]]
FRAMES_PER_SECOND, LARGE_MAP, TOURS = 30, 10_000, 10


def frames(room: Path) -> Iterator[tuple[int, np.ndarray, np.ndarray, Any, np.ndarray]]:
    """Those that have depth, each with its number, its lens and its pose."""
    video, lens = room / "colour.mp4", room / "intrinsics.json"
    film = cv2.VideoCapture(str(video)) if video.exists() else None
    intrinsics = json.loads(lens.read_text()) if lens.exists() else INTRINSICS
    for row in np.loadtxt(room / "poses.txt"):
        number, pose = int(row[0]), np.eye(4)
        bgr = film.read()[1] if film else cv2.imread(str(room / "colour" / f"{number:04}.jpg"))
        if (file := room / "depth" / f"{number:04}.png").exists():
            pose[:3, :3], pose[:3, 3] = rotation_of(row[4:]), row[1:4]
            yield number, bgr[..., ::-1].copy(), cv2.imread(str(file), -1) / 1000, intrinsics, pose


def tour(grounder: Grounder, file: Path, recording: list[Any], lap: int) -> int:
    """Each lap starts at another frame, so that it takes other views. Returns how many."""
    with ObjectMap(grounder, file) as objects:
        return sum(
            objects.add(rgb, depth, lens, pose, 100 * lap + number / FRAMES_PER_SECOND)
            for number, rgb, depth, lens, pose in recording[lap:]
        )


def is_right(answer: Answer, places: list[dict[str, Any]]) -> bool:
    """A plural must give each place once, and any other query one of them."""
    if not (places and answer.found):
        return not (places or answer.found)
    positions = np.array([one.position for one in answer.instances])
    apart = np.linalg.norm(positions[:, None] - [one["position"] for one in places], axis=-1)
    is_near = apart <= [one["within"] for one in places]
    return bool(
        is_near.any(0).all() and len(positions) == len(places) if answer.every else is_near[0].any()
    )


def score(grounder: Grounder, file: Path, name: str, queries: dict[str, Any]) -> None:
    with ObjectMap(grounder, file) as objects:
        answers = objects.where(list(queries))
    right = {one.query: is_right(one, queries[one.query]) for one in answers}
    placed, refused = (
        [v for q, v in right.items() if bool(queries[q]) == p] for p in (True, False)
    )
    print(
        f"{name}: {sum(placed)} of {len(placed)} placed, {sum(refused)} of {len(refused)} refused"
    )
    for one in (one for one in answers if not right[one.query]):
        where = [np.round(thing.position or (), 2).tolist() for thing in one.instances]
        print(f"  wrong: {one.query}, score {one.score:.2f}", where, *one.unconfirmed)


def time_large_map(grounder: Grounder, file: Path, queries: list[str]) -> None:
    """The room's objects, in as many rooms as it takes."""
    with ObjectMap(grounder, file) as objects:
        about = objects.about
    store = Store(file, about, object_type(grounder.namer.thing_type), create=False)
    with store.writing() as (_, kitchen, _):
        large, room = np.resize(kitchen, LARGE_MAP), np.arange(LARGE_MAP) // len(kitchen)
        large["position"][:, :2] += 8 * np.column_stack([room // 8, room % 8])
        large["id"] = np.arange(LARGE_MAP).astype("S")
        store.write(about, Change(large, kept=np.zeros(len(kitchen), bool)))
    store.close()
    with ObjectMap(grounder, file) as objects:
        objects.where(queries)  # Encodes their texts.
        milliseconds = {}
        for query in queries:
            started = time.perf_counter(), time.process_time()
            objects.where([query])
            ended = time.perf_counter(), time.process_time()
            milliseconds[query] = 1000 * np.subtract(ended, started)
    for name, times in zip(
        ("by the clock", "of CPU"), np.transpose([*milliseconds.values()]), strict=True
    ):
        print(f"where, {name}: median {np.median(times):.0f} ms, most {max(times):.0f} ms")


def measure(grounder: Grounder, room: Path, laps: int) -> None:
    files = (room / "queries.json", Path(__file__).with_name("kitchen_queries.json"))
    sets = {one.name: json.loads(one.read_text()) for one in files[: 1 + (room.name == "kitchen")]}
    recording = list(frames(room))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "map.db"
        for lap in range(laps):
            views = tour(grounder, file, recording, lap)
            print(f"tour {lap + 1}: {views} views, {file.stat().st_size / 1e6:.2f} MB")
            for name, queries in sets.items() if lap in (0, laps - 1) else ():
                score(grounder, file, name, queries)
        time_large_map(grounder, file, [query for one in sets.values() for query in one])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "room", type=Path, help="with queries.json, colour.mp4 or colour/, depth/ and poses.txt"
    )
    parser.add_argument("--tours", type=int, default=TOURS)
    args = parser.parse_args()
    measure(Grounder.load(), args.room, args.tours)


if __name__ == "__main__":
    main()
