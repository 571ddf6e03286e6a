"""From the detector's patches, and any boxes of the user's, to a list of distinct things."""

from collections.abc import Sequence

import numpy as np

from yoro_ros.scene.answer import Box
from yoro_ros.scene.boxes import iou
from yoro_ros.training.pseudo.things import Sighting, Thing
from yoro_ros.training.pseudo.vocabulary import ATTACHED, Noun, Vocabulary

SAME_NOUN_IOU = 0.4  # Pseudo-Q's
SAME_OBJECT_IOU = 0.7
MAX_DETECTIONS = 60
MIN_SIDE = 0.012
ON_THE_HEAD = frozenset(
    {"hat", "cap", "beanie", "cowboy hat", "helmet", "hard hat", "hair", "head", "face"}
    | {"glasses", "sunglasses", "goggles"}
)


def find_things(
    sighting: Sighting,
    vocabulary: Vocabulary,
    confidence: float,
    given: Sequence[tuple[str, Box]] = (),
) -> list[Thing]:
    """Every object once: sure from `confidence` up, and doubtful from a third of that."""
    things = [Thing(vocabulary[name], box, given=True) for name, box in given]
    for thing in things:
        overlaps = iou(sighting.boxes, thing.box)
        fit = (overlaps > 0.5) * overlaps**2 * sighting.scores[:, 0]
        thing.patch = int(fit.argmax()) if fit.any() else None

    strongest: dict[Noun, float] = {}
    order = np.argsort(-sighting.scores[:, 0], kind="stable")[: 2 * MAX_DETECTIONS]
    for patch in order.tolist():
        scores = sighting.scores[patch].tolist()
        if scores[0] < confidence / 3 or len(things) >= len(given) + MAX_DETECTIONS:
            break
        noun, *runners_up = (vocabulary.nouns[index] for index in sighting.nouns[patch])
        found = Thing(noun, tuple(sighting.boxes[patch].tolist()), scores[0], patch=patch)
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
        if not any(_absorbs(thing, found) for thing in things):
            things.append(found)

    for thing in things:
        thing.owner = _owner(thing, things)
    return things


def _absorbs(thing: Thing, weaker: Thing) -> bool:
    """Whether `weaker` is the same object again; if so, `thing` takes its names."""
    inside = weaker.share_inside(thing)
    if not inside:
        return False
    shared = inside * weaker.area
    overlap = shared / (thing.area + weaker.area - shared)
    akin = thing.noun.name in weaker.noun.words or weaker.noun.name in thing.noun.words
    if akin or (thing.given and thing.noun.name in weaker.possible_words):
        piece_or_heap = max(inside, shared / thing.area) > 0.85
        if overlap > SAME_NOUN_IOU or (piece_or_heap and weaker.score < 0.7 * thing.score):
            if weaker.sure and overlap > SAME_NOUN_IOU:
                thing.name_as(weaker.noun, 0.5)
            return True
    if overlap > SAME_OBJECT_IOU and (weaker.role in ATTACHED) == (thing.role in ATTACHED):
        if weaker.noun.role == "person" and not thing.given:
            return False
        thing.possible_words |= weaker.possible_words
        return True
    return False


def _owner(part: Thing, things: Sequence[Thing]) -> Thing | None:
    """The one thing that a part or a garment clearly belongs to."""
    wholes = part.noun.part_of
    if not wholes:
        return None
    owners = [
        thing
        for thing in things
        if (thing.role in wholes or thing.noun.name in wholes)
        and (thing.sure or thing.role == "person")
        and thing.area > part.area
        and part.share_inside(thing) > 0.75
    ]
    if len(owners) > 1 and part.noun.name in ON_THE_HEAD:
        owners = [thing for thing in owners if part.box[1] < thing.box[1] + 0.15 * thing.height]
    return owners[0] if len(owners) == 1 else None
