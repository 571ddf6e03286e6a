"""The score of a remembered object.

A thing in a photograph is remembered from one or two views, and sought in further ones: the
photograph turned, tilted, scaled and lit anew. It is absent from a like scene, where it is painted
out, and where a look-alike of another colour has its place.
"""

from collections.abc import Iterator, Sequence
from itertools import islice, product

import cv2
import numpy as np
from tqdm import tqdm

from yoro_ros.answer import Box
from yoro_ros.geometry.boxes import area, pixel_window
from yoro_ros.grounding.evidence import kind_of
from yoro_ros.grounding.grounder import Grounder
from yoro_ros.grounding.look import CHEAP
from yoro_ros.grounding.passes import finish
from yoro_ros.grounding.sight import Wanted
from yoro_ros.grounding.thorough import THOROUGH
from yoro_ros.image.images import Pixels, read_image, size_of
from yoro_ros.model.config import FULL
from yoro_ros.training.open.calibration.fitting import Fitted, Trial, even_errors, fit
from yoro_ros.training.open.calibration.looks import evidence_of, fit_thorough
from yoro_ros.training.open.calibration.photographs import Photograph, on_target

View = tuple[Pixels, list[Box]]
"""An image, and the thing's box in it if it is there."""

_THINGS = 44
_WARPED_VIEWS = 3
_MOST_OBJECTS = 8
_SIZES = (0.004, 0.3)  # The least and the most of its image that a thing fills.
_LEAST_SPREAD = 30  # Between a pixel's channels. Below it a thing is grey, and has no hue to turn.
_NAME = "it1"


def fit_remembered(grounder: Grounder, photographs: Sequence[Photograph]) -> Fitted:
    """The thorough look builds on the scores of the passes, so it comes second."""
    weights = grounder.sight.weights
    fitted = fit(list(_trials(grounder, photographs, CHEAP, FULL)), even_errors, grounder.threshold)
    weights.own = {**weights.own, **fitted}
    thorough = list(_trials(grounder, photographs, THOROUGH))
    return fitted | fit_thorough(thorough, grounder.threshold)


def _trials(grounder: Grounder, photographs: Sequence[Photograph], *looks: str) -> Iterator[Trial]:
    things = islice(_things(photographs), _THINGS)
    for number, views in enumerate(tqdm(things, "remembered", _THINGS, disable=None)):
        shown = 1 + number % 2
        for rgb, (box,) in views[:shown]:
            grounder.remember(_NAME, rgb, box)
        (phrase,) = grounder.read(_NAME).phrases
        for preset in (CHEAP, FULL):
            finish(grounder.sight.recogniser.study([phrase], preset, hurried=False))
        for look, (rgb, targets) in product(looks, views[shown:]):
            evidence = evidence_of(grounder.sight, rgb, Wanted((phrase,)), look)[phrase]
            boxes, _, cues = evidence.take(slice(_MOST_OBJECTS))
            kind = kind_of(look, phrase) if look == THOROUGH else "remembered"
            yield Trial(kind, cues, on_target(boxes, targets), not targets)
        grounder.forget(_NAME)


def _things(photographs: Sequence[Photograph]) -> Iterator[list[View]]:
    """For one thing of each photograph: the views that show it, and then those that do not."""
    draw = np.random.default_rng(0)
    for photograph in photographs:
        names = [name for name, _ in photograph.boxes]
        lone = [one for one in photograph.boxes if one[0] != "person" and names.count(one[0]) == 1]
        if not lone:
            continue
        (name, box), rgb = lone[0], read_image(photograph.path)
        views = [(rgb, [box]), *(_warped(rgb, box, draw) for _ in range(_WARPED_VIEWS))]
        shares = (area(boxes).sum() / rgb[..., 0].size if boxes else 0 for _, boxes in views)
        if all(_SIZES[0] < share < _SIZES[1] for share in shares):
            others = [one for one in photographs if one.boxes and name not in dict(one.boxes)]
            others.sort(key=lambda one: -len(dict(one.boxes).keys() & set(names) - {"person"}))
            alike = [read_image(one.path) for one in others[:1]]
            yield views + [(one, []) for one in (*alike, *_without(views[-1]))]


def _warped(rgb: Pixels, box: Box, draw: np.random.Generator) -> View:
    size = size_of(rgb)
    corners = (np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * size).astype(np.float32)
    angle, scale, middle = draw.normal(0, 0.3), draw.uniform(0.6, 1.1), corners.mean(0)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    moved = ((corners - middle) * (1 + draw.normal(0, 0.16, (4, 2)))) @ turn * scale
    moved = moved * (draw.choice([-1, 1]), 1) + middle * (1 + draw.normal(0, 0.12, 2))
    matrix = cv2.getPerspectiveTransform(corners, moved.astype(np.float32))
    light = cv2.warpPerspective(rgb, matrix, size, borderValue=cv2.mean(rgb)) / 255
    light = 255 * light ** draw.uniform(0.75, 1.35) * draw.uniform(0.6, 1.15)
    light = light * (1 + draw.normal(0, 0.05, 3))

    # The box follows a rounded outline, as an object seldom fills its corners.
    angles, (low, high) = np.linspace(0, 2 * np.pi, 24), np.reshape(box, (2, 2))
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    outline = (low + high + (high - low) * np.sign(circle) * np.abs(circle) ** 0.7) / 2
    outline = cv2.perspectiveTransform(outline[None], matrix)[0]
    whole = np.r_[outline.min(0), outline.max(0)]
    seen = whole.clip(0, size * 2)
    boxes = [tuple(seen.tolist())] if area(seen) > 0.6 * area(whole) else []
    return light.clip(0, 255).astype(np.uint8), boxes


def _without(view: View) -> Iterator[Pixels]:
    rgb, (box,) = view
    x0, y0, x1, y1 = pixel_window(np.add(box, (-3, -3, 3, 3)).tolist(), size_of(rgb))
    hole = np.zeros(rgb.shape[:2], np.uint8)
    hole[y0:y1, x0:x1] = 1
    yield cv2.inpaint(rgb, hole, 3, cv2.INPAINT_TELEA)
    if np.ptp(rgb[y0:y1, x0:x1], axis=2).mean() > _LEAST_SPREAD:
        yield np.roll(rgb, 1, axis=2)
