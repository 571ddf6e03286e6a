"""From the detector's patches, and any boxes of the user's, to a list of distinct objects."""

from collections.abc import Sequence

import numpy as np

from yoro_ros.answer import Box
from yoro_ros.geometry.boxes import iou
from yoro_ros.labelling.scene_graph import DetectorOutput, SceneObject
from yoro_ros.labelling.vocabulary import ATTACHED, Noun, Vocabulary

SAME_NOUN_IOU = 0.4  # Pseudo-Q's
SAME_OBJECT_IOU = 0.7
MAX_DETECTIONS = 60
MIN_SIDE = 0.012
ON_THE_HEAD = frozenset(
    {"hat", "cap", "beanie", "cowboy hat", "helmet", "hard hat", "hair", "head", "face"}
    | {"glasses", "sunglasses", "goggles"}
)


def find_objects(
    detected: DetectorOutput,
    vocabulary: Vocabulary,
    confidence: float,
    given: Sequence[tuple[str, Box]] = (),
) -> list[SceneObject]:
    """Every object once: sure from `confidence` up, and doubtful from a third of that."""
    objects = [SceneObject(vocabulary[name], box, given=True) for name, box in given]
    for obj in objects:
        ious = iou(detected.boxes, obj.box)
        fit = (ious > 0.5) * ious**2 * detected.scores[:, 0]
        obj.patch = int(fit.argmax()) if fit.any() else None

    strongest: dict[Noun, float] = {}
    order = np.argsort(-detected.scores[:, 0], kind="stable")[: 2 * MAX_DETECTIONS]
    for patch in order.tolist():
        scores = detected.scores[patch].tolist()
        if scores[0] < confidence / 3 or len(objects) >= len(given) + MAX_DETECTIONS:
            break
        noun, *runners_up = (vocabulary.nouns[index] for index in detected.nouns[patch])
        found = SceneObject(noun, tuple(detected.boxes[patch].tolist()), scores[0], patch=patch)
        # Beside a clear instance, a faint one is usually something else.
        relative = found.score / strongest.setdefault(noun, found.score)
        if relative < 0.2 or min(found.width, found.height) < MIN_SIDE:
            continue
        found.sure = found.score >= confidence and relative > 0.35 and noun not in vocabulary.boxed
        for other, score in zip(runners_up, scores[1:], strict=True):
            if score > 0.6 * found.score:
                found.possible_words.update(other.words)
                if other.name in noun.hypernyms:
                    found.words[other.name] = 1.0
        if not any(_absorbs(obj, found) for obj in objects):
            objects.append(found)

    for obj in objects:
        obj.owner = _owner(obj, objects)
    return objects


def _absorbs(obj: SceneObject, weaker: SceneObject) -> bool:
    """Whether `weaker` is the same object again; if so, `obj` takes its names."""
    inside = weaker.share_inside(obj)
    if not inside:
        return False
    shared = inside * weaker.area
    overlap = shared / (obj.area + weaker.area - shared)
    akin = obj.noun.name in weaker.noun.words or weaker.noun.name in obj.noun.words
    if akin or (obj.given and obj.noun.name in weaker.possible_words):
        piece_or_heap = max(inside, shared / obj.area) > 0.85
        if overlap > SAME_NOUN_IOU or (piece_or_heap and weaker.score < 0.7 * obj.score):
            if weaker.sure and overlap > SAME_NOUN_IOU:
                obj.name_as(weaker.noun, 0.5)
            return True
    if overlap > SAME_OBJECT_IOU and (weaker.role in ATTACHED) == (obj.role in ATTACHED):
        if weaker.noun.role == "person" and not obj.given:
            return False
        obj.possible_words |= weaker.possible_words
        return True
    return False


def _owner(part: SceneObject, objects: Sequence[SceneObject]) -> SceneObject | None:
    """The one object that a part or a garment clearly belongs to."""
    wholes = part.noun.part_of
    if not wholes:
        return None
    owners = [
        obj
        for obj in objects
        if (obj.role in wholes or obj.noun.name in wholes)
        and (obj.sure or obj.role == "person")
        and obj.area > part.area
        and part.share_inside(obj) > 0.75
    ]
    if len(owners) > 1 and part.noun.name in ON_THE_HEAD:
        owners = [obj for obj in owners if part.box[1] < obj.box[1] + 0.15 * obj.height]
    return owners[0] if len(owners) == 1 else None
