"""`ObjectMap`: frames with depth and a pose in; where things are, out."""

import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from yoro_ros.answer import Answer, Box, Detection
from yoro_ros.errors import InputError, YoroError
from yoro_ros.geometry.camera_model import CameraModel
from yoro_ros.geometry.depth import DepthView
from yoro_ros.geometry.frame_names import is_odometry, is_on_robot
from yoro_ros.geometry.transform import Transform
from yoro_ros.grounding.passes import Passes, finish
from yoro_ros.grounding.remembered import checked_name
from yoro_ros.grounding.things import uncropped
from yoro_ros.ids import new_id
from yoro_ros.image.crop import Crop, checked_rotation
from yoro_ros.image.images import Pixels, Size, check_image, size_of
from yoro_ros.language.names import name_key
from yoro_ros.language.queries import check_query
from yoro_ros.language.reading import Phrase, Reading
from yoro_ros.map import merging, where
from yoro_ros.map.approach import Costmap, place_to_stand
from yoro_ros.map.bearings import Bearings
from yoro_ros.map.crops import Crops
from yoro_ros.map.keyframes import AT_REST, Keyframes
from yoro_ros.map.listing import listed
from yoro_ros.map.objects import (
    MISSING,
    belief,
    detection_of,
    faint_looks,
    is_named,
    names_of,
    object_type,
)
from yoro_ros.map.records import About, Contents
from yoro_ros.map.store import Change, Store
from yoro_ros.map.view import View
from yoro_ros.map.world import Run, extended_path, upright
from yoro_ros.options import Options, check_frame_name

if TYPE_CHECKING:
    from yoro_ros.grounding.grounder import Grounder

log = logging.getLogger(__name__)

_CURRENT = AT_REST + 2  # Seconds after its last view for which a map is taken to be watching.
_DATES = 1e9  # Stamps above this are dates, and not a simulator's seconds.
_IMPLAUSIBLE_METRES = 100
_ON_ITS_SIDE = 0.3  # The least that the cosine of a view's tilt counts for.
_DARK = 40  # Of 255.
_NEW_ORIGIN = (
    "The origin of %r may have moved, so the map starts afresh. What it held is kept in a dated "
    "file beside it. For a map that outlasts a reboot, use the frame map"
)


class ObjectMap:
    """What a camera has seen, and where. Threads may share one."""

    def __init__(
        self,
        grounder: "Grounder",
        path: str | Path | None = None,
        *,
        frame: str = "",
        create: bool = True,
        second_opinion: bool = True,
    ) -> None:
        """Without a `path` it lasts as long as the process.

        `frame` names the world, whose z is up. A file in another frame is refused. Left empty, it
        is the file's, or "map" for a new one. Without `create`, the file must be a map already.

        A grounder that has no folder of remembered objects keeps them beside the file meanwhile.
        Without `second_opinion`, the second model is not downloaded, and more names are wrong.
        """
        check_frame_name(frame)
        self._grounder, self._namer = grounder, grounder.namer
        about = About(frame, grounder.model.config.name, self._namer.fingerprint)
        file = None if path is None else Path(path).expanduser()
        self._store = Store(file, about, object_type(self._namer.thing_type), create)
        self._keyframes, self._lock, self._run = Keyframes(), threading.Lock(), Run()
        self._bearings = Bearings()
        self._crops = Crops() if second_opinion else None
        self._origin = ""
        """That of the map which is known to share its origin with the camera's poses."""
        self._fault = ""
        """Why its positions mean nothing any more."""
        can_keep = file and (os.access(file.parent, os.W_OK) or not grounder.objects.views())
        self._lends_folder = bool(can_keep) and not grounder.objects.folder
        if self._lends_folder:
            grounder.objects.keep_in(Path(f"{file}.objects"))

    def __enter__(self) -> "ObjectMap":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._store.close()
            if self._lends_folder:
                self._lends_folder = False
                self._grounder.objects.keep_in(None)

    @property
    def about(self) -> About:
        return self._store.contents.about

    @property
    def now(self) -> float:
        """By the clock of the stamps. Less an object's `last_seen`, it is that answer's age."""
        about, clock = self.about, time.time()
        is_recorded = about.stamp > _DATES and about.origin != self._origin
        return max(about.stamp + abs(clock - about.written), clock * is_recorded)

    @property
    def is_placed(self) -> bool:
        """Whether it has had a view and, if its origin moves at each boot, one since it opened."""
        about = self.about
        return bool(about.views) and (about.origin == self._origin or not is_odometry(about.frame))

    def add(
        self,
        rgb: Pixels,
        depth: ArrayLike,
        intrinsics: ArrayLike,
        pose: ArrayLike,
        stamp: float | None = None,
        *,
        rotation: int = 0,
    ) -> bool:
        """Offer a frame, and return whether it was looked at. It may be given every frame.

        `depth` is H x W metres, registered to `rgb`; 0 and NaN are holes. `intrinsics` is 3 x 3.
        `pose` is 4 x 4, from the optical frame to the world. `stamp` is in seconds, or now.
        """
        check_image(rgb)
        stamp = time.time() if stamp is None else stamp
        if not (isinstance(stamp, int | float | np.number) and abs(stamp) < 2**32):
            raise InputError(f"the stamp is {stamp!r:.40}; give seconds")
        measured = DepthView(_metres(depth), 1.0, _camera(intrinsics, size_of(rgb)), size_of(rgb))
        view = View(measured, _transform(pose), float(stamp), checked_rotation(rotation))
        return self.add_view(rgb, view)

    def add_view(self, rgb: Pixels, view: View) -> bool:
        """`add`, for a lens with distortion or depth in other units."""
        if not self._keyframes.wants(rgb, view):
            return False
        finish(self._namer.prepare())
        image = Crop((0, 0, *size_of(rgb)), view.rotation).of(rgb)
        self.merge(rgb, self._namer.features(image), view, self._keyframes)
        while self.encode_crop():
            pass
        self.store_crops()
        self._keyframes.note(rgb, view)
        return True

    def where(
        self, texts: Sequence[str], *, threshold: float | None = None, max_instances: int = 0
    ) -> list[Answer]:
        """One answer for each text. What fitted it until it was gone is among its alternatives."""
        return finish(self.where_passes(texts, Options(threshold, max_instances)))

    def inventory(
        self, names: Sequence[str] = (), *, threshold: float | None = None
    ) -> list[Detection]:
        """Everything that has a name, best first, and then what is gone.

        Labels come from the built-in vocabulary, the remembered names and `names`.
        """
        return finish(self.inventory_passes(names, Options(threshold)))

    def approach(
        self, id: str, distance: float = 0.8, costmap: Costmap | None = None
    ) -> tuple[float, float, float]:
        """The x, y and yaw at which a base can stand and face the object, `distance` metres away.

        It is farther where no floor is free so near. Here and below, a name serves as an id.
        """
        contents = self.contents
        return place_to_stand(contents, _row_of(contents.objects, id), distance, costmap)

    def name(self, id: str, name: str) -> None:
        """The name then means this very object in queries, and no other. "" takes it away."""
        key = name if name == "" else checked_name(name)
        with self._lock, self._store.writing() as (about, objects, _):
            is_it = np.arange(len(objects)) == _row_of(objects, id)
            is_changed = is_it | (objects["name"] == key) & bool(key)
            changed = objects[is_changed]
            changed["name"] = np.where(is_it[is_changed], key, "")
            self._store.write(about, Change(changed, ~is_changed))

    def forget(self, id: str) -> None:
        """Take it out of the map, with its name, as when the robot has picked it up."""
        with self._lock, self._store.writing() as (about, objects, _):
            kept = np.arange(len(objects)) != _row_of(objects, id)
            self._store.write(about, Change(objects[:0], kept))

    # The steps of those, for a pipeline that gives each to a thread of its own:

    @property
    def named(self) -> dict[str, str]:
        """The id of each object that has a name. It never waits."""
        return names_of(self._store.contents.objects)

    def id_at(self, view: View, box: Box) -> str:
        """That of the object which is in this box, if the map has one. It never waits."""
        objects = self._store.contents.objects
        thing = np.zeros(1, self._namer.thing_type)
        thing["box"] = box
        return merging.id_at(objects, view.sightings(thing))

    def is_news(self, view: View, find: Detection) -> bool:
        """Whether it has a place, and the map has nothing there that was found by that name."""
        objects, thing = self._store.contents.objects, np.zeros(1, self._namer.thing_type)
        thing["box"], is_found = find.box, (objects["found_as"] == find.label.encode()).any(1)
        sightings = view.sightings(thing)
        return bool(len(sightings)) and not merging.id_at(objects[is_found], sightings)

    def merge(
        self,
        rgb: Pixels,
        features: Sequence[np.ndarray],
        view: View,
        keyframes: Keyframes,
        tracked: Callable[[Box], str] = lambda box: "",
        finds: Sequence[Detection] = (),
    ) -> None:
        """Take in a full pass over the upright image, which `keyframes` has chosen.

        `tracked` gives the id of the track that is on a box, if there is one. `finds` are what
        questions have found in this image, each labelled with the name that was asked for.
        """
        crop = Crop((0, 0, *view.depth.size), view.rotation)
        about, objects, _ = self._store.contents
        roll = view.roll(np.array(about.up) if about.views else view.up())
        tilt = max(np.cos(np.radians(roll - view.rotation)), _ON_ITS_SIDE) ** 2
        view = replace(view, clarity=keyframes.clarity(rgb) * tilt)
        finds = [replace(one, box=crop.from_image(one.box)) for one in finds]
        looks = faint_looks(objects)
        things = uncropped(self._namer.things(crop.of(rgb), features, finds, looks), crop)
        with self._lock, self._store.writing() as contents:
            if keyframes.has_jumped:
                self._run, self._origin = Run(), ""
            run, correction = self._run.after(view)
            if correction:
                contents = self._corrected(contents, run, correction, view)
            if correction or keyframes.has_jumped:
                self._bearings = Bearings()
            sightings = self._bearings.sightings(things, view, contents.objects)
            if self._is_other_origin(contents, view, sightings):
                if not len(sightings):  # It cannot tell yet.
                    return
                log.warning(_NEW_ORIGIN, contents.about.frame)
                contents = self._store.set_aside()
            about, objects, path = contents
            taken = {b"", *objects["id"].tolist()}

            def id_for(box: Box) -> str:
                id = new_id() if (id := tracked(box)).encode() in taken else id
                taken.add(id.encode())
                return id

            sightings["run"], sightings["travel"] = run.id, run.travel
            is_lit = bool(np.percentile(rgb[::8, ::8], 95) > _DARK)
            change = merging.merge(objects, sightings, view, about.views + 1, id_for, is_lit)
            self._namer.set_rivals(change.written)
            about = about._replace(
                views=about.views + 1,
                stamp=view.stamp,
                written=time.time(),
                camera=tuple(view.pose.translation.tolist()),
                up=about.up if about.views else tuple(view.up().tolist()),
            )
            self._store.write(about, change, extended_path(path, view, about, run))
        self._run, self._origin, keyframes.has_jumped = run, about.origin, False
        keyframes.is_unsettled = bool((change.written["status"] == MISSING).any())
        if self._crops:
            seen = change.written[change.written["last_view"] == about.views]
            self._crops.offer(seen, rgb, view, roll)

    def encode_crop(self) -> bool:
        """One pass of the second model, if a better view of some object waits for it."""
        second = self._grounder.second_opinion
        if not (self._crops and (shot := self._crops.take()) and second.is_available):
            return False
        whole = (0, 0, *size_of(shot.content))
        embedding = second.embed_crop(shot.content, whole, margin=1)
        self._crops.encoded.append(shot._replace(content=embedding))
        return True

    def store_crops(self) -> None:
        if self._crops and self._crops.encoded:
            with self._lock, self._store.writing() as (about, objects, _):
                change = self._crops.change(objects)
                self._namer.set_rivals(change.written)
                self._store.write(about, change)

    def _corrected(self, old: Contents, run: Run, correction: Transform, view: View) -> Contents:
        if is_on_robot(frame := old.about.frame):
            self._fault = f"{frame!r} moves with the robot; keep the map in map or in odom"
            raise YoroError(self._fault)
        changes = (run.corrected(one, correction, view) for one in (old.objects, old.path))
        return self._store.write(old.about, *changes)

    def _is_other_origin(self, contents: Contents, view: View, sightings: np.ndarray) -> bool:
        """Where each boot has its own origin, the map must be recognised before it is added to."""
        about, objects, _ = contents
        may_be = is_odometry(about.frame) or is_on_robot(about.frame) and view.odometry is not None
        if not (may_be and len(objects) and about.origin != self._origin):
            return False
        return not (len(sightings) and merging.is_familiar(objects, sightings))

    def where_passes(self, texts: Sequence[str], options: Options) -> Passes[list[Answer]]:
        if isinstance(texts, str):
            raise InputError(f"the queries are a list; pass [{texts[:40]!r}]")
        options.check(len(texts))
        for text in texts:
            check_query(text)
        contents, answers = self.contents, []
        for text in texts:
            one = yield from self.answer(text, contents, options)
            answers.append(one.limited(options.max_instances))
            yield
        return answers

    def read(self, text: str, contents: Contents) -> Reading:
        return self._grounder.read(text, names_of(contents.objects))

    def answer(self, text: str, contents: Contents, options: Options) -> Passes[Answer]:
        reading = self.read(text, contents)
        (about, objects), reported = upright(contents), self._reporter(contents)
        names = self._namer.phrases_beside_vocabulary(()) if reading.contents else []
        fits = yield from self._namer.fits(objects, reading)

        def labelled(some: np.ndarray) -> tuple[list[str], np.ndarray]:
            return finish(self._labels(some, names))

        weights = self._grounder.sight.weights
        known = where.Known(objects, fits, self._threshold(options), about, weights, labelled)
        return where.answer(text, reading, known).changed(
            reported, ("instances", "alternatives", "rivals", "elsewhere")
        )

    def inventory_passes(self, names: Sequence[str], options: Options) -> Passes[list[Detection]]:
        options.check(0)
        phrases, contents = self._namer.phrases_beside_vocabulary(names), self.contents
        objects, reported = contents.objects, self._reporter(contents)
        labels, scores = yield from self._labels(objects, phrases)
        rows = listed(objects, labels, scores, self._threshold(options))
        return [reported(detection_of(objects[n], scores[n], labels[n])) for n in rows]

    def _labels(
        self, objects: np.ndarray, names: Sequence[Phrase]
    ) -> Passes[tuple[list[str], np.ndarray]]:
        """Each object's best name, and its score. A user's name for it is sure."""
        labels, scores = yield from self._namer.labels(objects, names)
        scores *= belief(objects)
        for n in np.flatnonzero(is_named(objects)):
            labels[n], scores[n] = str(objects["name"][n]), 1
        return labels, scores

    def _threshold(self, options: Options) -> float:
        return self._grounder.threshold if options.threshold is None else options.threshold

    def _reporter(self, contents: Contents) -> Callable[[Detection], Detection]:
        """It gives objects in the world's own axes, and none as seen by a map that is stale."""
        objects, is_stale = contents.objects, self.now - contents.about.stamp > _CURRENT

        def reported(one: Detection) -> Detection:
            if contents.about.up[2] != 1:
                own = objects[_row_of(objects, one.id)]
                one = replace(detection_of(own, one.score, one.label), hint=one.hint)
            is_unknown = is_stale and one.status in ("seen", "hidden")
            return replace(one, status="out_of_view") if is_unknown else one

        return reported

    @property
    def contents(self) -> Contents:
        """It does not wait for a view that is being written."""
        if self._fault:
            raise YoroError(self._fault)
        if not self._lock.acquire(blocking=False):
            return self._store.contents
        try:
            return self._store.read()
        finally:
            self._lock.release()


def _row_of(objects: np.ndarray, id: str) -> int:
    check_query(id)
    id = names_of(objects).get(name_key(id), id.strip().lower())
    for row in np.flatnonzero(objects["id"] == id.encode()):
        return int(row)
    raise InputError(f"the map has no object {id!r:.90}; give an id from where or inventory")


def _array(values: ArrayLike, shape: tuple[int, int], problem: str) -> np.ndarray:
    try:
        array = np.array(values, np.float64).reshape(shape)
    except (TypeError, ValueError):
        raise InputError(problem) from None
    if not np.isfinite(array).all():
        raise InputError(problem)
    return array


def _metres(depth: ArrayLike) -> np.ndarray:
    metres = np.asarray(depth)
    metres = metres[..., 0] if metres.shape[2:] == (1,) else metres
    if metres.ndim != 2 or metres.dtype.kind not in "fiu" or not metres.size:
        raise InputError("a map needs depth: an H x W array of metres, registered to the image")
    some = metres[::16, ::16]
    some = some[np.isfinite(some) & (some > 0)]
    if metres.dtype.kind != "f" or some.size and np.median(some) > _IMPLAUSIBLE_METRES:
        raise InputError("the depth is not in metres; divide millimetres by 1000")
    return metres


def _camera(intrinsics: ArrayLike, size: Size) -> CameraModel:
    problem = "the intrinsics are [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], in this image's pixels"
    matrix = _array(intrinsics, (3, 3), problem)
    is_centred = (np.abs(matrix[:2, 2] / size - 0.5) < 0.4).all()
    if not (is_centred and (matrix.diagonal() >= 1).all() and np.allclose(matrix[2], (0, 0, 1))):
        raise InputError(problem)
    matrix[:2, 2] += 0.5  # As in camera_info, a whole number is a pixel's centre.
    return CameraModel(matrix, np.zeros(4))


def _transform(pose: ArrayLike) -> Transform:
    problem = "the pose is a rigid 4 x 4 transform, from the optical frame to the world"
    matrix = _array(pose, (4, 4), problem)
    rotation = matrix[:3, :3]
    is_rigid = np.allclose(rotation @ rotation.T, np.eye(3), atol=0.02)
    if not (is_rigid and np.linalg.det(rotation) > 0 and np.allclose(matrix[3], (0, 0, 0, 1))):
        raise InputError(problem)
    return Transform(rotation, matrix[:3, 3])
