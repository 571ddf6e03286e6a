"""What the map adds to a look at one frame: which object is which, and what is not in it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from yoro_ros.answer import Answer, Detection
from yoro_ros.geometry.boxes import SAME_OBJECT_IOU, iou
from yoro_ros.grounding.passes import Passes
from yoro_ros.map import merging, where
from yoro_ros.map.bearings import Bearings
from yoro_ros.map.object_map import ObjectMap
from yoro_ros.map.objects import (
    MISSING,
    OUT_OF_VIEW,
    SEEN,
    are_twins,
    detection_of,
    faint_looks,
    look_alike,
)
from yoro_ros.map.view import View
from yoro_ros.options import Options


class Recall:
    """It changes nothing in the map."""

    def __init__(self, objects: ObjectMap, view: View) -> None:
        self._map, self._contents, self._view = objects, objects.contents, view
        self.faint = faint_looks(self._contents.objects)
        self._judged: dict[str, Detection] = {}
        """Each object that was asked for, with its status in this frame, and its box if seen."""

    def identify(self, things: np.ndarray, ids: Sequence[str]) -> np.ndarray:
        """[ids, things]. An object is the thing that the map would take for it, if it looks so."""
        (about, objects, _), view = self._contents, self._view
        number, is_it = about.views + 1, np.zeros((len(ids), len(things)), bool)
        sightings = Bearings().sightings(things, view, objects)
        after, _ = merging.merge(objects, sightings, view, number, lambda _: "", True)
        seen = after[after["last_view"] == number]
        for n, id in enumerate(ids):
            if not len(own := objects[objects["id"] == id.encode()]):
                continue
            boxes = seen["box"][(seen["id"] == id.encode()) | are_twins(own, seen)[0]]
            is_it[n] = (things["box"][:, None] == boxes).all(-1).any(1) & look_alike(own, things)[0]
            judged = [*after[after["id"] == id.encode()], *own][0].copy()
            if is_it[n].any():
                judged["box"], judged["status"] = things["box"][is_it[n]][0], SEEN
            elif judged["status"] in (SEEN, OUT_OF_VIEW):  # Another is there, or depth cannot tell.
                judged["status"] = MISSING if view.visibility(own).in_image[0] == 1 else OUT_OF_VIEW
            self._judged[id] = detection_of(judged, 1.0, id)
        return is_it

    def completed(self, answers: Sequence[Answer], options: Options) -> Passes[list[Answer]]:
        """With the ids of their objects, and with any that the map knows to fit as well."""
        completed = []
        for answer in answers:
            completed.append((yield from self._completed(answer, options)))
        return completed

    def _completed(self, answer: Answer, options: Options) -> Passes[Answer]:
        reading = self._map.read(answer.query, self._contents)
        answer = answer.changed(self._with_id, ("instances", "rivals"))
        if answer.problem or reading.compares:
            return answer
        mapped = yield from self._map.answer(answer.query, self._contents, options)
        meant = {one.id: one for one in (*mapped.rivals, *mapped.instances[:1], *mapped.elsewhere)}
        for id in meant.keys() & self._judged.keys():
            meant[id] = replace(meant[id], status=self._judged[id].status)
        ranked = sorted(meant.values(), key=lambda one: -one.score)
        ids = [one.id for one in answer.instances[:1]]
        score = max((one.score for one in mapped.candidates if one.id in ids), default=0.0)
        return where.without_substitute(answer, reading, ranked, score, self._contents.objects)

    def _with_id(self, one: Detection) -> Detection:
        for id, own in self._judged.items():
            if own.status == "seen" and iou(own.box, one.box) > SAME_OBJECT_IOU:
                return replace(one, id=id, label=own.label if one.label == id else one.label)
        return replace(one, id=self._map.id_at(self._view, one.box) or one.id)
