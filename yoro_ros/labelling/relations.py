"""How objects stand to each other, judged from their boxes."""

from collections.abc import Iterator, Sequence

from yoro_ros.labelling.scene_graph import Fact, SceneObject
from yoro_ros.labelling.vocabulary import ATTACHED

# Relations that few objects share, and that people therefore like to use.
CONTACT = frozenset({"holding", "riding", "sitting_on", "on", "in", "at"})
INVERSE = {
    "holding": "held_by",
    "riding": "ridden_by",
    "sitting_on": "seat_of",
    "on": "carries",
    "in": "contains",
    "part_of": "has",
}
# Holding or riding these makes a person a player, a skier and so on.
PLAYERS = {
    "tennis racket": ("player", "tennis player"),
    "baseball bat": ("player", "batter", "baseball player"),
    "baseball glove": ("player", "baseball player"),
    "frisbee": ("player",),
    "soccer ball": ("player", "soccer player"),
    "skis": ("skier",),
    "ski pole": ("skier",),
    "snowboard": ("snowboarder",),
    "skateboard": ("skateboarder", "skater"),
    "surfboard": ("surfer",),
    "horse": ("rider",),
    "motorcycle": ("rider", "biker"),
    "bicycle": ("rider", "cyclist"),
}
_ANYONE = {"player", "baseball player", "tennis player", "soccer player", "skier"}
_MAX_LANDMARKS = 30


def link_objects(objects: Sequence[SceneObject]) -> None:
    """Fill in every object's links, and what follows from them: poses, and words like "rider"."""
    wholes = sorted((t for t in objects if t.role not in ATTACHED), key=lambda t: -t.area)
    landmarks = wholes[: 2 * _MAX_LANDMARKS]
    for obj in objects:
        if obj.owner:
            _link(obj, "part_of", obj.owner, True)
        elif obj.role in ATTACHED:
            for whole in landmarks:
                if obj.share_inside(whole) > 0.5:
                    _link(obj, "part_of", whole, False)
    for obj in wholes:
        for other in landmarks:
            if other is obj or obj.role == "place":
                continue
            touching = list(_contacts(obj, other, landmarks))
            for relation, sure in touching:
                _link(obj, relation, other, sure)
            apart = other.role != "place" and not any(sure for _, sure in touching)
            for relation, sure in _directions(obj, other):
                _link(obj, relation, other, sure and apart)
    for obj in wholes:
        if obj.role == "person":
            _read_activity(obj)


def _link(obj: SceneObject, relation: str, landmark: SceneObject, sure: bool) -> None:
    pairs = [(obj, relation, landmark)]
    if relation in INVERSE:
        pairs.append((landmark, INVERSE[relation], obj))
    for subject, name, other in pairs:
        subject.possible_links.setdefault(name, []).append(other)
        if sure and other.sure and not (name == "has" and subject.role == "person"):
            subject.links.append((name, other))


def _contacts(
    a: SceneObject, b: SceneObject, objects: Sequence[SceneObject]
) -> Iterator[tuple[str, bool]]:
    """(relation, whether it is sure) for each way in which `a` may be touching `b`."""
    inside = a.share_inside(b)
    if not inside:
        return
    covers = inside * a.area / b.area
    centred = b.box[0] < a.x < b.box[2]
    level = (b.y - a.box[1]) / a.height  # where b's centre is on a: 0 at the head, 1 at the feet
    rests = centred and b.box[1] < a.box[3] < b.box[3] + 0.02
    if b.role == "place":
        if rests:
            yield "place", b.noun.name not in ("wall", "ceiling", "cloud", "building", "roof")
    elif a.role != "person":
        if b.role in ("surface", "seat") and rests:
            yield "on", a.area < 0.6 * b.area and inside > 0.4 and a.role not in ("seat", "vehicle")
        elif b.role == "container" and inside > 0.5:
            yield "in", inside > 0.8 and a.area < 0.8 * b.area and a.role in ("food", "animal")
    elif b.role in ("held", "food") or b.noun.name == "laptop":
        in_reach = 0.12 < level < 0.8 and covers > 0.45 and b.area < 0.5 * a.area
        if b.noun.name in ("umbrella", "tennis racket", "baseball bat"):
            in_reach = level < 0.8 and covers > 0.12 and 0.02 * a.area < b.area < 2 * a.area
        contested = any(
            (t.role == "person" and b.share_inside(t) > 0.7 * covers)
            or (t.role == "surface" and b.share_inside(t) > 0.5)
            for t in objects
            if t is not a and t.sure
        )
        yield "holding", in_reach and not contested and b.area > 0.006 * a.area
    elif b.role == "mount":
        astride = centred and a.box[1] < b.box[1] + 0.1 * b.height and a.y < b.y and inside > 0.25
        yield "riding", astride and a.box[3] < b.box[3] and 0.15 < a.area / b.area < 2.5
    elif b.role == "board":
        yield "riding", level > 0.8 and a.box[0] < b.x < a.box[2]
        yield "holding", 0.3 < level < 0.7 and covers > 0.3 and a.height > 1.5 * a.width
    elif b.role == "seat":
        on_it = inside > 0.6 if b.area > a.area else covers > 0.6 and b.area > 0.3 * a.area
        upright = a.height > 2.4 * a.width or a.box[3] > b.box[3] + 0.4 * a.height
        yield "sitting_on", on_it and not upright and level > 0.35
    elif "table" in b.possible_words:
        yield "at", level > 0.8 and inside > 0.1 and a.height < 2.2 * a.width


def _directions(a: SceneObject, b: SceneObject) -> Iterator[tuple[str, bool]]:
    (ax0, ay0, ax1, ay1), (bx0, by0, bx1, by1) = a.box, b.box
    gap_x, gap_y = max(ax0 - bx1, bx0 - ax1), max(ay0 - by1, by0 - ay1)  # negative: they overlap
    narrow, low = min(a.width, b.width), min(a.height, b.height)
    if gap_x > 0.4 or gap_y > 0.3:
        return
    alike = 0.06 < a.area / b.area < 16
    abreast = alike and gap_y < -0.5 * low and gap_x > -0.4 * narrow
    stacked = alike and gap_x < -0.6 * narrow and -0.35 * low < gap_y < 0.12
    if max(gap_x, gap_y) < 0.04 + 0.6 * narrow:
        yield "next_to", abreast and gap_x < 0.01 + 0.25 * narrow
    if gap_y < 0.1:
        yield "left_of" if a.x < b.x else "right_of", abreast and gap_x < 0.15
    if gap_x < 0.03:
        yield "above" if a.y < b.y else "below", stacked and "person" not in (a.role, b.role)
        # Of two objects on the ground, the nearer one ends lower in the image.
        near, far = (a, b) if ay1 > by1 else (b, a)
        hides = gap_x < -0.25 * narrow and gap_y < -0.25 * low and abs(ay1 - by1) > 0.08
        bigger = near.area > far.area or near.noun is not far.noun
        grounded = far.share_inside(near) < 0.85 and far.role not in ("held", "food")
        sure = alike and hides and bigger and (grounded or near.role == far.role)
        yield "in_front_of" if near is a else "behind", sure and far.role != "surface"


def rules_out(a: SceneObject, relation: str, b: SceneObject) -> bool:
    """Whether nobody would say that `a` stands so to `b`. Boxes never rule out "behind"."""
    (ax0, ay0, ax1, ay1), (bx0, by0, bx1, by1) = a.box, b.box
    is_far = max(ax0 - bx1, bx0 - ax1) > max(0.25, 1.5 * min(a.width, b.width))
    return {
        "left_of": ax0 > b.x and ax1 > bx1,
        "right_of": ax1 < b.x and ax0 < bx0,
        "above": ay0 > b.y and ay1 > by1,
        "below": ay1 < b.y and ay0 < by0,
        **dict.fromkeys(("next_to", *CONTACT, *INVERSE.values()), is_far),
    }.get(relation, False)


def _read_activity(person: SceneObject) -> None:
    person.possible_words |= _ANYONE
    for relation in ("holding", "riding"):
        for other in person.possible_links.get(relation, ()):
            words = PLAYERS.get(other.noun.name, ())
            person.possible_words.update(words)
            if (relation, other) in person.links:
                for word in words:
                    person.call(word, 0.7)
    seated = any(relation in ("sitting_on", "at") for relation, _ in person.links)
    mounted = any(name == "riding" and other.role == "mount" for name, other in person.links)
    slimness = person.height / person.width
    if seated:
        person.learn(Fact("pose", "sitting" if slimness > 0.6 else "lying"))
    elif slimness > 2.7 and not mounted:
        person.learn(Fact("pose", "standing"))
    limits = {"standing": slimness > 1.5 and not seated, "sitting": slimness < 2.5}
    limits["lying"] = slimness < 1
    person.possible_facts.update(("pose", pose) for pose, may in limits.items() if may)
