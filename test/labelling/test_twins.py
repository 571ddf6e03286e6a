"""False twins and statements. What is true is worked out here from the drawn scene itself."""

import re
from collections import Counter
from random import Random

from hypothesis import example, given, settings
from hypothesis import strategies as st

from yoro_ros.labelling.descriptions import Clause, Description
from yoro_ros.labelling.grammar import Realiser
from yoro_ros.labelling.queries import Options, QuerySampler
from yoro_ros.labelling.scene_graph import Fact
from yoro_ros.labelling.twins import TWIN_KINDS, WRONG_COLOUR, WRONG_LANDMARK, WRONG_RELATION, Twins

from .scenes import PAINT, VOCABULARY, objects_of, sight
from .test_queries import index_of, queries_of

DESK = [
    ("cup", (0.3, 0.4, 0.4, 0.6), "red"),
    ("bottle", (0.41, 0.3, 0.5, 0.6), "green"),
    ("laptop", (0.75, 0.35, 0.95, 0.6), "blue"),
    ("desk", (0.02, 0.45, 0.98, 0.95), None),
]


def cup(relation, landmark):
    clause = Clause(relation, Description(landmark, role=VOCABULARY[landmark].role))
    return Description("cup", clauses=(clause,), role="container")


def twins_of(scene, true, kind, absent=()):
    objects = objects_of(scene)
    return Twins(objects, [VOCABULARY[name] for name in absent], set())(objects[0], true, kind)


def clauses_in(twins):
    return {(one.relation, one.landmark.head) for twin in twins for one in twin.clauses}


def test_a_wrong_colour_is_on_no_cup_however_small_or_doubtful():
    def colours(scene):
        return {twin.facts[0].value for twin in twins_of(scene, Description("cup"), WRONG_COLOUR)}

    assert {"blue", "green"} <= colours(DESK) and "red" not in colours(DESK)
    speck = ("cup", (0.1, 0.1, 0.125, 0.135), "blue", 0.2)
    assert colours([*DESK, speck]) & set(PAINT) == {"green"}
    mug = ("mug", *DESK[0][1:])
    twins = twins_of([mug, speck], Description("mug"), WRONG_COLOUR)
    assert {twin.facts[0].value for twin in twins} & set(PAINT) == {"green"}


def test_a_wrong_relation_holds_for_no_cup_and_no_bottle():
    true = cup("next_to", "bottle")
    assert clauses_in(twins_of(DESK, true, WRONG_RELATION)) == {("right_of", "bottle")}
    for far_away in (("cup", (0.9, 0.02, 0.95, 0.1)), ("bottle", (0.02, 0.02, 0.06, 0.1))):
        assert not twins_of([*DESK, (*far_away, None, 0.2)], true, WRONG_RELATION)


def test_a_wrong_landmark_is_far_away_or_not_there_under_any_name():
    twins = twins_of(DESK, cup("next_to", "bottle"), WRONG_LANDMARK, ["can", "zebra"])
    assert clauses_in(twins) == {("next_to", "laptop"), ("next_to", "can")}
    twins = twins_of(DESK, cup("on", "desk"), WRONG_LANDMARK, ["dining table", "stove"])
    assert clauses_in(twins) == {("on", "stove")}


def test_a_twin_has_no_wording_that_is_true_all_the_same():
    """The only cup is the one "closest to" anything, and a white chair may be wooden."""
    false = [
        cup("next_to", "laptop"),
        Description("chair", (Fact("colour", "brown"),)),
        Description("man", clauses=(Clause("holding", Description("pizza")),), role="person"),
    ]
    for strict, expected in ((False, {"closest", "nearest", "wood", "eating"}), (True, set())):
        realiser = Realiser(Random(0), strict)
        said = " ".join(realiser.realise(one, "long")[0] for one in false * 200)
        assert set(re.findall(r"closest|nearest|wood|eating|~", said)) == expected


def centre(box, axis):
    return box[axis] + box[axis + 2]


MAY_HOLD = {
    r"left (side )?of": lambda a, b: centre(a, 0) < centre(b, 0),
    r"right (side )?of": lambda a, b: centre(a, 0) > centre(b, 0),
    r"above|over": lambda a, b: centre(a, 1) < centre(b, 1),
    r"under|below|beneath|underneath": lambda a, b: centre(a, 1) > centre(b, 1),
    r"next to|beside|near|by|close to": lambda a, b: max(a[0] - b[2], b[0] - a[2]) < 0.2,
    r"closest to|nearest": lambda a, b: True,
}
THING = rf"(?:({'|'.join(PAINT)}) )?(\w+)"


def may_be_true(text, scene):
    """None for a wording that this cannot read."""

    def named(colour, noun):
        return [box for name, box, own, _ in scene if name == noun and colour in (None, own)]

    words = re.sub(r"\b(an?|the|to the|on the|is|located) |\.$", "", text.lower())
    if not re.match(r"(\w+ )?(cup|bottle|laptop)\b", words) or re.search("other|computer", words):
        return None
    if match := re.fullmatch(THING, words):
        return bool(named(*match.groups()))
    for relation, holds in MAY_HOLD.items():
        if match := re.fullmatch(rf"{THING} (?:{relation}) {THING}", words):
            subjects, landmarks = named(*match.groups()[:2]), named(*match.groups()[-2:])
            return any(holds(a, b) for a in subjects for b in landmarks if a != b)
    return None


@st.composite
def scenes(draw):
    """Things of any size and score, in the cells of a grid."""
    cells = draw(st.lists(st.integers(0, 9), min_size=3, max_size=5, unique=True))
    return [
        (
            draw(st.sampled_from(["cup", "bottle", "laptop"])),
            (x := cell % 5 / 5, y := cell // 5 / 3, x + side, y + side),
            draw(st.sampled_from(list(PAINT))),
            draw(st.sampled_from([0.8, 0.8, 0.2])),
        )
        for cell, side in ((cell, draw(st.sampled_from([0.19, 0.19, 0.04]))) for cell in cells)
    ]


def test_no_twin_is_true_of_its_picture():
    checked = Counter()

    @settings(max_examples=25, derandomize=True)
    @given(scenes())
    @example([(*one, 0.8) for one in DESK[:3]])
    def check(scene):
        sampler = QuerySampler(objects_of(scene), sight(scene).best, VOCABULARY, Random(0))
        for query in sampler.sample(Options(per_image=150, absent_share=1)):
            verdict = may_be_true(query.text, scene)
            assert not verdict and not query.boxes, query.text
            checked[query.kind] += verdict is False

    check()
    assert min(checked[kind] for kind in TWIN_KINDS) >= 3, checked


def test_a_statement_is_worded_as_people_word_it():
    clauses = cup("next_to", "bottle").clauses + cup("on", "table").clauses
    realiser, description = Realiser(Random(0)), Description("cup", clauses=clauses)
    said = dict(realiser.realise(description, "statement") for _ in range(2000))
    assert said["The cup is on the table next to the bottle."] == ((4, 7),)
    assert any(
        re.fullmatch(r"The cup is on the table\. It is .+ the bottle\.", one) for one in said
    )
    assert " are " in realiser.realise(description._replace(head="scissors"), "statement")[0]


def test_a_statement_has_the_box_of_its_subject():
    said = [one for one in queries_of(DESK) if one.boxes and re.match(r"The \w+ is ", one.text)]
    assert len(said) > 20
    for query in said:
        subject = query.text.split()[1]
        if subject in ("cup", "bottle", "laptop"):
            assert DESK[index_of(query, DESK)][0] == subject == query.text[slice(*query.spans[0])]
