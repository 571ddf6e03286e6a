"""Finding a remembered object among the patches that a frame's pass has anyway, by its views."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from torch import Tensor

from yoro_ros.engines.dispatcher import Dispatcher, Pass
from yoro_ros.engines.runners import Arrays, Head
from yoro_ros.geometry.boxes import Overlaps, area, corners_of, iou, nms
from yoro_ros.grounding.evidence import Evidence
from yoro_ros.grounding.inspector import ANY_NOUN, Inspector, Names
from yoro_ros.grounding.likeness import Compared, Likeness, Looks, Study, corrections, unit
from yoro_ros.grounding.object_store import ObjectStore, ShownView
from yoro_ros.grounding.passes import Passes
from yoro_ros.grounding.second_opinion import SecondOpinion
from yoro_ros.image.images import Pixels, Size, size_of
from yoro_ros.language.reading import Phrase
from yoro_ros.model.open.colours import WHOLE_BOX
from yoro_ros.model.stem import Tensors
from yoro_ros.reasoning.weights import Weights

_PERSON = ("person", ANY_NOUN)
_EXAMPLES_A_PASS, _OTHER_IOU = 3, 0.3
_USUAL_SHARE = 0.2  # Of an image's side. A second pass shows the object nearer to this size.


def _of_the_image(*features: Tensor) -> Tensors:
    return tuple(one[0] for one in features)


FEATURES = Head(_of_the_image)
"""It gives the fields of `Features`."""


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
    def __init__(
        self,
        store: ObjectStore,
        dispatcher: Dispatcher,
        names: Names,
        weights: Weights,
        second_opinion: SecondOpinion,
    ) -> None:
        self._store, self._dispatcher = store, dispatcher
        self._names, self._weights, self._second_opinion = names, weights, second_opinion
        # By view and preset, so that a further view costs only its own passes.
        self._studied: dict[tuple[ShownView, str], Study] = {}
        self._likeness = lru_cache(maxsize=256)(self._fit)
        self._embedded = lru_cache(maxsize=4096)(self._embed)

    def study(self, phrases: Sequence[Phrase], preset: str, hurried: bool) -> Passes[None]:
        """Encode the new views of the remembered ones. In a hurry, only one of them."""
        names = {phrase.text for phrase in phrases if phrase.is_remembered}
        views = self._store.views() if names else []
        new = [one for one in views if one.name in names and (one, preset) not in self._studied]
        for view in new[: 1 if hurried else None]:
            study = yield from self._study(view, preset)
            kept = {key: one for key, one in self._studied.items() if key[0] in views}
            self._studied = kept | {(view, preset): study}

    def likeness(self, name: str, preset: str) -> Likeness | None:
        """By the views studied so far. None until one that shows it has been."""
        views = (one for one in self._store.views() if one.name == name)
        return self._likeness(tuple(one for one in views if (one, preset) in self._studied), preset)

    def embedded_views(self, name: str) -> Passes[list[np.ndarray]]:
        """By the second model, of the object in each view that shows it."""
        embeddings = []
        for view in (one for one in self._store.views() if one.name == name and not one.negative):
            yield
            embeddings.append(self._embedded(view))
        return embeddings

    def evidence(self, likeness: Likeness, output: Arrays, size: Size) -> Evidence:
        """The distinct objects that its head found, best first."""
        cosines, colours, centred = output
        cues = likeness.cues(compared := Compared(cosines, colours))
        seen = Evidence(centred, self._weights.chance("remembered", cues), cues)
        ranked = np.argsort(-seen.scores, kind="stable")
        seen, compared = seen.take(ranked), compared.take(ranked)
        boxes = corners_of(likeness.corrected(compared, seen.boxes)).clip(0, 1) * (*size, *size)
        voted = Overlaps(boxes).votes(seen.scores) @ boxes
        kept, scores = nms(voted), seen.scores * likeness.is_no_rival(compared)
        return Evidence(voted, scores, seen.cues).take(
            kept[np.argsort(-scores[kept], kind="stable")]
        )

    def chances(self, name: str, looks: Looks, preset: str) -> np.ndarray:
        """That each of some things, from any images, is `name`. An object map asks this."""
        if not (likeness := self.likeness(name, preset)):
            return np.zeros(len(looks.colours))
        chances = self._weights.chance(
            "remembered", likeness.cues(seen := likeness.compared(looks))
        )
        return np.asarray(chances * likeness.is_no_rival(seen))

    def _embed(self, view: ShownView) -> np.ndarray:
        rgb = self._store.image(view)
        return self._second_opinion.embed_crop(rgb, np.tile(size_of(rgb), 2) * view.box)

    def _fit(self, views: tuple[ShownView, ...], preset: str) -> Likeness | None:
        def studied(negative: bool) -> Study | None:
            studies = [self._studied[view, preset] for view in views if view.negative == negative]
            return Study.of_all(studies) if studies else None

        shown = studied(negative=False)
        return Likeness(shown, denied=studied(negative=True)) if shown else None

    def _study(self, view: ShownView, preset: str) -> Passes[Study]:
        parts = []
        for rgb, box in _variants(self._store.image(view), np.array(view.box)):
            heads = (FEATURES, self._names.head(_PERSON))
            (output,) = self._dispatcher.infer(rgb, [Pass(preset, heads=heads)])
            features, inspector = (
                Features(*output.heads[0]),
                Inspector(rgb, _PERSON, output.heads[1]),
            )
            yield
            looks, ious = features.looks, iou(corners_of(features.boxes), box)
            best = np.argsort(-ious)[:_EXAMPLES_A_PASS]
            is_other = ious < min(_OTHER_IOU, ious.max() / 2)
            examples = looks.take(best[ious[best] >= 0.8 * ious.max()])
            centred = np.concatenate([(box[:2] + box[2:]) / 2, box[2:] - box[:2]])
            changes = corrections(features.boxes[~is_other], centred)
            (people,) = inspector.landmarks(_PERSON[:1], self._weights)
            is_shown = iou(people.boxes, box * np.tile(size_of(rgb), 2)) > 0.5
            is_person = bool((is_shown & (people.scores > 0.5)).any())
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
