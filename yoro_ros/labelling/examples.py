"""Carrying objects that were shown a few times through the footage."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from yoro_ros.answer import Box
from yoro_ros.datasets.coco import Annotated
from yoro_ros.errors import YoroError
from yoro_ros.geometry.boxes import area, intersection, may_continue, pixel_window
from yoro_ros.grounding.grounder import Grounder
from yoro_ros.grounding.object_store import ObjectStore, name_key
from yoro_ros.image.images import Pixels, size_of
from yoro_ros.sources.frames import Source, SourceFrame

_SURE, _SURELY_NOT = 0.5, 0.2  # A score between these counts only where the last frame had it.
_MOST_SHOWN = 16  # Of the boxes of a name, evenly spread: an interpolated track has hundreds.
_LEAST_CROP = 0.3  # Of the frame.


def by_frame(annotations: Mapping[str, Annotated]) -> dict[str, Annotated]:
    """A clip's boxes under its frames' names. Each file name ends in the frame's number, from 0."""
    numbered = {}
    for name, annotated in annotations.items():
        # Roboflow's names end in a hash, and count its own samples of the clip.
        if ".rf." in name or not (digits := re.search(r"\d{1,9}$", Path(name).stem)):
            raise YoroError(
                f"{name!r:.80} names no frame; end it in the number, as frame_000120.png"
            )
        if annotated.boxes:  # Annotation tools also list the frames that nobody looked at.
            numbered[f"{int(digits[0]):06}"] = annotated
    return numbered


def show_all(grounder: Grounder, store: ObjectStore) -> None:
    """Copy a store's views, so that labelling never changes it."""
    for view in sorted(store.views(), key=lambda view: view.negative):
        rgb = store.image(view)
        box = np.multiply(view.box, size_of(rgb) * 2).tolist()
        grounder.remember(view.name, rgb, box, negative=view.negative)


def show_frames(grounder: Grounder, clip: Source, boxes: Mapping[str, Annotated]) -> None:
    """`clip` has every frame."""
    waiting = dict(boxes)
    totals = Counter(name_key(name) for one in boxes.values() for name, _ in one.boxes)
    counts: Counter[str] = Counter()
    for frame in clip.frames:
        if annotated := waiting.pop(frame.name, None):
            rgb = frame.load()
            for name, box in _scaled(annotated, rgb):
                if counts[name] % math.ceil(totals[name] / _MOST_SHOWN) == 0:
                    grounder.remember(name, rgb, box)
                counts[name] += 1
        if not waiting:
            return
    raise YoroError(f"the recording has no frame {int(min(waiting))}; frames count from 0")


def _scaled(annotated: Annotated, rgb: Pixels) -> list[tuple[str, Box]]:
    return [(name_key(name), box) for name, box in annotated.scaled(size_of(rgb))]


@dataclass
class Carrier:
    """Gives each frame the boxes of the remembered objects, as it is read."""

    grounder: Grounder
    given: Mapping[str, Annotated]
    annotations: dict[str, Annotated] = field(default_factory=dict)
    doubtful: int = 0
    _last: list[tuple[str, Box]] = field(default_factory=list)

    def carry(self, frame: SourceFrame, rgb: Pixels) -> Iterator[tuple[SourceFrame, Pixels]]:
        """The frame, unless it is doubtful, and a part of it that shows none of its objects.

        Without those, an object that is in every frame would teach that it always is.
        """
        if (boxes := self._boxes(frame, rgb)) is None:
            self.doubtful += 1
            return
        self.annotations[frame.name] = Annotated(None, boxes)
        yield frame, rgb
        if boxes and (rest := _beside(rgb, [box for _, box in boxes])) is not None:
            part = SourceFrame(f"{frame.name.replace('/', '-')}-without", rest.copy)
            self.annotations[part.name] = Annotated(None, [])
            yield part, rest

    def _boxes(self, frame: SourceFrame, rgb: Pixels) -> list[tuple[str, Box]] | None:
        drawn = _scaled(self.given[frame.name], rgb) if frame.name in self.given else []
        names = [name for name in self.grounder.objects.counts() if name not in dict(drawn)]
        last, self._last, doubtful = self._last, list(drawn), False
        for answer in self.grounder.ground(rgb, names, thorough=True, threshold=_SURELY_NOT):
            before = [box for name, box in last if name == answer.query]
            own: list[Box] = []
            for one in answer.instances:
                if any(intersection(one.box, box) > 0.5 * min(area([one.box, box])) for box in own):
                    continue  # A part of it, or it with its surroundings.
                if one.score >= _SURE or any(may_continue(box, one.box) for box in before):
                    own.append(one.box)
                else:
                    doubtful = True
            self._last += [(answer.query, box) for box in own]
        return None if doubtful else self._last


def _beside(rgb: Pixels, boxes: list[Box]) -> Pixels | None:
    """The largest strip to one side of all the boxes."""
    width, height = size_of(rgb)
    (x0, y0), (x1, y1) = np.min(boxes, 0)[:2] - 4, np.max(boxes, 0)[2:] + 4
    strips = [(0, 0, x0, height), (x1, 0, width, height), (0, 0, width, y0), (0, y1, width, height)]
    if area(strip := max(strips, key=lambda one: float(area(one)))) < _LEAST_CROP * width * height:
        return None
    x0, y0, x1, y1 = pixel_window(strip, (width, height))
    return np.ascontiguousarray(rgb[y0:y1, x0:x1])
