"""Finding a remembered object among the patches that a frame's pass has anyway, by its views."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from yoro_ros.engines.dispatcher import Dispatcher
from yoro_ros.geometry.boxes import area, iou, nms
from yoro_ros.grounding.evidence import Evidence, corners_of, vote_shares, weighed
from yoro_ros.grounding.inspector import Inspector, Names
from yoro_ros.grounding.likeness import Likeness, Looks, Study, corrections, unit
from yoro_ros.grounding.object_store import ObjectStore, View
from yoro_ros.grounding.passes import Passes
from yoro_ros.image.images import Pixels, Size, size_of
from yoro_ros.language.reading import Phrase
from yoro_ros.model.open.colours import WHOLE_BOX

WEIGHTS = {"likeness": 9.9, "look": 2.77, "colour": -4.0, "clash": -5.86, "constant": -8.38}
"""Of each cue, in the log-odds. tools/fit_recogniser.py fits them."""

_SHORTLIST = 64
_PERSON = Phrase("person", "person")
_EXAMPLES_A_PASS, _OTHER_IOU = 3, 0.3
_USUAL_SHARE = 0.2  # Of an image's side. A second pass shows the object nearer to this size.


class Features(NamedTuple):
    """The stem's, for each patch."""

    embeddings: np.ndarray
    response: np.ndarray
    boxes: np.ndarray
    colours: np.ndarray

    @property
    def looks(self) -> Looks:
        """Less the image's mean, which says what room it is and not what thing."""
        return Looks(
            unit(self.embeddings - self.embeddings.mean(0)), unit(self.colours[:, WHOLE_BOX])
        )


class Recogniser:
    def __init__(self, store: ObjectStore, dispatcher: Dispatcher, names: Names) -> None:
        self._store, self._dispatcher, self._names = store, dispatcher, names
        # By view and preset, so that a further view costs only its own passes.
        self._studied: dict[tuple[View, str], Study] = {}
        self._likeness = lru_cache(maxsize=256)(self._fit)

    def study(self, phrases: Sequence[Phrase], preset: str, hurried: bool) -> Passes[None]:
        """Encode the new views of the remembered ones. In a hurry, only one of them."""
        names = {phrase.text for phrase in phrases if phrase.is_remembered}
        views = self._store.views() if names else []
        new = [one for one in views if one.name in names and (one, preset) not in self._studied]
        for view in new[: 1 if hurried else None]:
            study = yield from self._study(view, preset)
            kept = {key: one for key, one in self._studied.items() if key[0] in views}
            self._studied = kept | {(view, preset): study}

    def __call__(self, name: str, image: list[np.ndarray], preset: str, size: Size) -> Evidence:
        """The distinct objects that may be `name`, best first, by the views studied so far."""
        if not (likeness := self._likeness_of(name, preset)):
            return Evidence(np.array([[0.0, 0.0, *size]]), np.zeros(1), {})
        features = Features(*image)
        looks = features.looks
        cues = likeness.cues(looks) | {"constant": np.ones(len(features.boxes))}
        seen = Evidence(features.boxes, weighed(cues, WEIGHTS), cues)
        shortlist = np.argsort(-seen.scores, kind="stable")[:_SHORTLIST]
        seen, looks = seen.take(shortlist), looks.take(shortlist)
        boxes = corners_of(likeness.corrected(looks, seen.boxes)).clip(0, 1) * (*size, *size)
        voted = vote_shares(boxes, seen.scores) @ boxes
        kept = np.array(nms(voted))
        scores = seen.scores * likeness.is_no_rival(looks)
        ranked = kept[np.argsort(-scores[kept], kind="stable")]
        return Evidence(voted, scores, seen.cues).take(ranked)

    def chances(self, name: str, looks: Looks, preset: str) -> np.ndarray:
        """That each of some things, from any images, is `name`. An object map asks this."""
        if not (likeness := self._likeness_of(name, preset)):
            return np.zeros(len(looks.colours))
        cues = likeness.cues(looks) | {"constant": np.ones(len(looks.colours))}
        return np.asarray(weighed(cues, WEIGHTS) * likeness.is_no_rival(looks))

    def _likeness_of(self, name: str, preset: str) -> Likeness | None:
        """None until a view that shows it has been studied."""
        views = (one for one in self._store.views() if one.name == name)
        return self._likeness(tuple(one for one in views if (one, preset) in self._studied), preset)

    def _fit(self, views: tuple[View, ...], preset: str) -> Likeness | None:
        def studied(negative: bool) -> Study | None:
            studies = [self._studied[view, preset] for view in views if view.negative == negative]
            return Study.of_all(studies) if studies else None

        shown = studied(negative=False)
        return Likeness(shown, denied=studied(negative=True)) if shown else None

    def _study(self, view: View, preset: str) -> Passes[Study]:
        parts = []
        for rgb, box in _variants(self._store.image(view), np.array(view.box)):
            output = self._dispatcher.infer(rgb, [], preset, with_features=True)
            features = Features(*output.features)
            yield
            looks, ious = features.looks, iou(corners_of(features.boxes), box)
            best = np.argsort(-ious)[:_EXAMPLES_A_PASS]
            is_other = ious < min(_OTHER_IOU, ious.max() / 2)
            examples = looks.take(best[ious[best] >= 0.8 * ious.max()])
            centred = np.concatenate([(box[:2] + box[2:]) / 2, box[2:] - box[:2]])
            changes = corrections(features.boxes[~is_other], centred)
            people = Inspector(rgb, features, self._names).landmarks(_PERSON)
            shown = box * np.tile(size_of(rgb), 2)
            is_person = any(one.score > 0.5 and iou(one.box, shown) > 0.5 for one in people)
            on_it, others = looks.take(~is_other), looks.take(is_other)
            parts.append(Study(examples, on_it, others, changes, is_person))
        return Study.of_all(parts)


def _variants(rgb: Pixels, box: np.ndarray) -> Iterator[tuple[Pixels, np.ndarray]]:
    """The view, and its mirror image from nearer or farther away."""
    yield rgb, box
    share = np.sqrt(area(box))
    zoom = np.clip(_USUAL_SHARE / share, 0.35, 0.7) if share > _USUAL_SHARE else 1.5
    zoom = min(zoom, 1 / (box[2:] - box[:2]).max())
    centre = (box[:2] + box[2:]) / 2
    shift = np.clip(0.5 - zoom * centre, min(1 - zoom, 0), max(1 - zoom, 0))
    matrix = np.column_stack([zoom * np.eye(2), shift * size_of(rgb)])
    moved = cv2.warpAffine(rgb, matrix, size_of(rgb), borderValue=cv2.mean(rgb))
    x0, y0, x1, y1 = zoom * box + np.tile(shift, 2)
    yield np.ascontiguousarray(moved[:, ::-1]), np.array([1 - x1, y0, 1 - x0, y1])
