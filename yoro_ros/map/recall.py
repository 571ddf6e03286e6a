"""What the map adds to a look at one frame: which object is which, and what is not in it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from yoro_ros.answer import Answer, Detection
from yoro_ros.geometry.boxes import SAME_OBJECT_IOU, iou
from yoro_ros.grounding.passes import Passes
from yoro_ros.map import merging, where
from yoro_ros.map.object_map import ObjectMap
from yoro_ros.map.objects import STATUSES, may_be_one
from yoro_ros.map.view import View
from yoro_ros.options import Options


class Recall:
    """It changes nothing in the map."""

    def __init__(self, objects: ObjectMap, view: View) -> None:
        self._map, self._contents, self._view = objects, objects.contents, view
        self._judged: dict[str, np.void] = {}
        """Each object that was asked for, as this frame would leave it."""

    def identify(self, things: np.ndarray, ids: Sequence[str]) -> np.ndarray:
        """[ids, things]. An object is the thing that the map would take for it, given this view."""
        (about, objects, _), view = self._contents, self._view
        number, is_it = about.views + 1, np.zeros((len(ids), len(things)), bool)
        written, _ = merging.merge(
            objects, view.sightings(things), view, number, lambda _: "", True
        )
        seen = written[written["last_view"] == number]
        for n, id in enumerate(ids):
            own = np.concatenate([one[one["id"] == id.encode()] for one in (written, objects)])[:1]
            if len(own):
                is_seen = own["last_view"][0] == number
                self._judged[id] = [*own[: int(is_seen)], *seen[may_be_one(own, seen)[0]], *own][0]
                if self._judged[id]["last_view"] == number:
                    is_it[n] = (things["box"] == self._judged[id]["box"]).all(1)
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
        if answer.problem or not where.is_particular(reading):
            return answer
        mapped = yield from self._map.answer(answer.query, self._contents, options)
        meant = {one.id: one for one in (*mapped.rivals, *mapped.instances[:1], *mapped.elsewhere)}
        ranked = sorted(map(self._as_judged, meant.values()), key=lambda one: -one.score)
        ids = [one.id for one in answer.instances[:1]]
        score = max((one.score for one in mapped.candidates if one.id in ids), default=0.0)
        return where.without_substitute(answer, reading, ranked, score, self._contents.objects)

    def _with_id(self, one: Detection) -> Detection:
        for id, own in self._judged.items():
            is_seen = own["last_view"] > self._contents.about.views
            if is_seen and iou(own["box"], one.box) > SAME_OBJECT_IOU:
                label = str(own["name"]) or own["label"].decode()
                return replace(one, id=id, label=label if one.label == id else one.label)
        return replace(one, id=self._map.id_at(self._view, one.box) or one.id)

    def _as_judged(self, one: Detection) -> Detection:
        own = self._judged.get(one.id)
        return one if own is None else replace(one, status=STATUSES[own["status"]])
