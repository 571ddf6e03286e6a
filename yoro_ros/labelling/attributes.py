"""Reading what objects look like: colour, clothing, hair, age, and being cut off."""

from collections.abc import Sequence

import numpy as np

from yoro_ros.answer import Box
from yoro_ros.geometry.boxes import area, intersection, iou
from yoro_ros.image.colours import COLOURS, colour_odds, uncovered_colours
from yoro_ros.image.images import Pixels
from yoro_ros.labelling.objects import ON_THE_HEAD
from yoro_ros.labelling.scene_graph import PROBES, DetectorOutput, Fact, SceneObject
from yoro_ros.labelling.vocabulary import ATTACHED

# The words for a person of (gender, age), with how usual each is. None stands for either.
PERSON_WORDS = {
    (None, None): {"person": 1.0},
    ("male", None): {"male": 0.06, "guy": 0.6},
    ("female", None): {"female": 0.08, "girl": 0.6},
    (None, "adult"): {"adult": 0.03},
    (None, "child"): {"kid": 1.2, "child": 1.0, "little kid": 0.15, "young child": 0.1},
    ("male", "adult"): {"man": 3.2, "guy": 1.5, "dude": 0.12, "gentleman": 0.05},
    ("female", "adult"): {"woman": 3.0, "lady": 1.1},
    ("male", "child"): {"boy": 2.6, "little boy": 0.6, "young boy": 0.6},
    ("female", "child"): {"girl": 2.6, "little girl": 1.0, "young girl": 0.6},
}
ACCESSORIES = {
    **dict.fromkeys(["hat", "cap", "beanie", "cowboy hat", "helmet", "hard hat"], "hat"),
    **dict.fromkeys(["glasses", "sunglasses", "goggles"], "glasses"),
    **{name: name for name in ("tie", "scarf", "backpack", "beard", "apron", "safety vest")},
}
# Subtracted from the logits: people say "shirt" unless a garment is clearly something else.
_GARMENT_DOUBT = {"top": np.array([0, 0.5, 1.1, 1.2, 0.7, 1.5, 1.5, 1.2]), "bottom": np.zeros(4)}
_GARMENT_LOGIT = {"top": -3.3, "bottom": -2.2}
# Rows of a person's box, as fractions of its height, that a garment's centre falls in.
_GARMENT_ROWS = {"top": (0.2, 0.8), "bottom": (0.5, 0.95)}


def read_attributes(objects: Sequence[SceneObject], detected: DetectorOutput, rgb: Pixels) -> None:
    solid = [obj for obj in objects if obj.sure and obj.role not in ATTACHED | {"place"}]
    people = [obj for obj in objects if obj.role == "person"]
    for obj in objects:
        cover = [
            other.box
            for other in solid
            if other.area < 0.7 * obj.area and other.share_inside(obj) > 0.5
        ]
        if obj.role == "person":
            _read_age_and_gender(obj, detected)
            for slot in ("top", "bottom"):
                _read_garment(obj, slot, people, detected, rgb, cover)
        else:
            _read_colour(obj, "colour", "", obj.box, obj.patch, detected, rgb, cover)
        _read_framing(obj)
    for obj in objects:
        _read_accessory(obj, people, detected)
    for person in people:
        _read_lacking(person, people)


def _read_colour(
    obj: SceneObject,
    slot: str,
    item: str,
    box: Box,
    patch: int | None,
    detected: DetectorOutput,
    rgb: Pixels,
    cover: Sequence[Box],
) -> None:
    """Without a patch there are only pixels, which make colours possible but never sure."""
    shares, lightness = uncovered_colours(rgb, box, cover)
    logits = np.zeros(1, np.float32) if patch is None else detected.probes["colour"][patch]
    odds = colour_odds(shares, logits)
    if slot != "bottom":
        obj.lightness = lightness
    for colour, chance, share in zip(COLOURS, odds.tolist(), shares.tolist(), strict=True):
        if chance > 0.13:
            obj.possible_facts.add((slot, colour))
        elif chance < 0.025 and share < 0.04:
            obj.false_facts.add((slot, colour))
    if lightness < 0.36 or lightness > 0.5:
        obj.possible_facts.add((slot, "dark" if lightness < 0.36 else "light"))
    if patch is None or (obj.role in ("part", "place") and slot == "colour"):
        return
    first, second = np.argsort(-odds)[:2]
    if odds[first] > 0.42 and shares[first] > 0.08:
        obj.learn(Fact(slot, COLOURS[first], item))
    if odds[second] > 0.2 and shares[second] > 0.18 and COLOURS.index("white") in (first, second):
        obj.learn(Fact(slot, f"{COLOURS[first]} and {COLOURS[second]}", item))
    if lightness < 0.2 and COLOURS[first] != "white":
        obj.learn(Fact(slot, "dark", item))
    elif lightness > 0.7:
        obj.learn(Fact(slot, "light", item))


def _read_age_and_gender(person: SceneObject, detected: DetectorOutput) -> None:
    """Guesses from appearance, made because people refer to each other with these words."""
    margins = dict.fromkeys(["male", "female", "child", "adult"], 0.0)
    if person.patch is not None:
        man, woman, boy, girl, child, baby = detected.probes["person"][person.patch].tolist()
        male, young = man + boy - woman - girl, boy + girl - man - woman
        if max(man, woman, boy, girl, child) > -3.5:
            margins = {"male": male, "female": -male, "child": young, "adult": -young}
        if baby > max(boy, girl, man, woman):
            person.call("baby", 3.0)
    if margins["child"] >= 0:
        person.possible_words.add("baby")
    for traits, words in reversed(PERSON_WORDS.items()):
        margin = min((margins[trait] for trait in traits if trait), default=np.inf)
        if margin > 1.2:
            for word, weight in words.items():
                person.call(word, weight)
        elif margin > -1.0:
            person.possible_words.update(words)


def _read_garment(
    person: SceneObject,
    slot: str,
    people: Sequence[SceneObject],
    detected: DetectorOutput,
    rgb: Pixels,
    cover: Sequence[Box],
) -> None:
    patch = _garment_patch(person, slot, people, detected)
    if patch is None:
        x0, y0, x1, _ = person.box
        start, end = (0.2, 0.6) if slot == "top" else (0.55, 0.95)
        box = (x0, y0 + start * person.height, x1, y0 + end * person.height)
        _read_colour(person, slot, "", box, None, detected, rgb, cover)
        return
    logits = detected.probes[slot][patch] - _GARMENT_DOUBT[slot]
    item = PROBES[slot][logits.argmax()]
    if item in ("dress", "skirt") and "female" not in person.words:
        item = PROBES[slot][0]
    box = tuple(detected.boxes[patch].tolist())
    _read_colour(person, slot, item, box, patch, detected, rgb, cover)
    for name, logit in zip(PROBES[slot], logits, strict=True):
        if logit > logits.max() - 0.7:
            person.possible_facts.add(("garment", name))
    if item != PROBES[slot][0]:
        person.learn(Fact("garment", item, item))
    if slot == "top":
        plain, *patterned = detected.probes["pattern"][patch].tolist()
        for pattern, logit in zip(("striped", "plaid"), patterned, strict=True):
            if logit > plain + 0.6 and logit == max(patterned):
                person.learn(Fact(slot, pattern, item))
            elif logit > plain + 0.1:
                person.possible_facts.add((slot, pattern))


def _garment_patch(
    person: SceneObject, slot: str, people: Sequence[SceneObject], detected: DetectorOutput
) -> int | None:
    """The patch that shows this person's garment. It may be too faint to count as a detection."""
    if person.area < 0.004:
        return None
    logits = detected.probes[slot].max(axis=1)
    patches = np.flatnonzero(logits > _GARMENT_LOGIT[slot])
    boxes = detected.boxes[patches]
    sizes, row = area(boxes), ((boxes[:, 1] + boxes[:, 3]) / 2 - person.box[1]) / person.height
    low, high = _GARMENT_ROWS[slot]
    fits = (intersection(boxes, person.box) > 0.85 * sizes) & (low < row) & (row < high)
    fits &= (sizes > 0.1 * person.area) & (sizes < 0.95 * person.area)
    for patch in sorted(patches[fits].tolist(), key=lambda patch: -logits[patch]):
        box = detected.boxes[patch]
        others = [other.box for other in people if other.sure and other is not person]
        around = np.array([person.box, *others])
        holds = intersection(around, box) > 0.85 * area(box)
        if (iou(around, box) * holds).argmax() == 0:
            return int(patch)
    return None


def _read_accessory(
    item: SceneObject, people: Sequence[SceneObject], detected: DetectorOutput
) -> None:
    name = item.noun.name
    if name != "hair" and name not in ACCESSORIES:
        return
    owner = item.owner
    if owner and name in ON_THE_HEAD and item.box[1] > owner.box[1] + 0.3 * owner.height:
        return
    slot, facts = ACCESSORIES.get(name, "hair"), []
    if name == "hair" and item.patch is not None:
        logits = detected.probes["hair"][item.patch]
        shade = PROBES["hair"][logits.argmax()].split()[0]
        shade = "dark" if item.lightness < 0.22 else shade
        possible = {shade, *(["dark"] if item.lightness < 0.4 else [])}
        if (shade == "dark") == (item.lightness < 0.36):
            facts.append(Fact("hair", shade))
        if owner and item.height > 1.25 * item.width and "female" in owner.words:
            facts.append(Fact("hair", "long"))
        possible |= {"long"} if item.height > item.width else set()
    else:
        facts.append(Fact(slot, "", name))
        possible = {"", *(value for key, value in item.possible_facts if key == "colour")}
        if slot not in ("glasses", "beard"):
            facts += [Fact(slot, fact.value, name) for fact in item.facts if fact.slot == "colour"]
    for person in [owner] if owner else people:
        if item.share_inside(person) > 0.4:
            person.possible_facts.update((slot, value) for value in possible)
    if owner and (item.sure or item.score > 0.17):
        for fact in facts:
            owner.learn(fact)


def _read_lacking(person: SceneObject, people: Sequence[SceneObject]) -> None:
    """Lacking a hat is worth saying only where someone else has one."""
    for slot in ("hat", "glasses", "tie"):
        if any(fact.key == (slot, "") for fact in person.facts):
            continue
        person.possible_facts.add(("without", slot))
        if (slot, "") not in person.possible_facts and any(
            fact.key == (slot, "") for other in people for fact in other.facts
        ):
            person.learn(Fact("without", slot))


def _read_framing(obj: SceneObject) -> None:
    x0, y0, x1, y1 = obj.box
    at_side = x0 < 0.006 or x1 > 0.994
    if at_side or y0 < 0.006 or y1 > 0.994:
        obj.possible_facts.add(("partial", ""))
    sliver = obj.width < (0.17 if obj.role == "person" else 0.3)
    if at_side and sliver and obj.role not in ATTACHED:
        obj.learn(Fact("partial", ""))
