import pytest
from hypothesis import given
from hypothesis import strategies as st

from yoro_ros.language.reading import Measure, Order, Relation
from yoro_ros.language.reasoning import Sightings, answer
from yoro_ros.language.remembered import read_remembered
from yoro_ros.scene.answer import Detection

NAMES = ("gear", "my mug", "left bracket", "零件", "gear 2", "bus", "scissors", "ไม้")


def read(query):
    return read_remembered(query, NAMES)


@pytest.mark.parametrize(
    ("query", "name", "every", "order"),
    [
        ("please pick up the Gear!", "gear", False, None),
        ("gear-2", "gear 2", False, None),
        ("gears", "gear", True, None),
        ("all my mugs", "my mug", True, None),
        ("the scissors", "scissors", False, None),
        ("the left bracket", "left bracket", False, None),
        ("the right left bracket", "left bracket", False, Order(Measure.ACROSS, descending=True)),
        ("the gear on the left", "gear", False, Order(Measure.ACROSS)),
        ("the gear that is not on the left", "gear", False, Order(Measure.ACROSS, negated=True)),
        ("second 零件 from the top", "零件", False, Order(Measure.DOWN, rank=2)),
        ("the gear closest to me", "gear", False, Order(Measure.DISTANCE)),
        ("the gear in the middle", "gear", False, Order(Measure.OFF_CENTRE)),
        ("the shiny gear", "gear", False, None),
        ("where's my mug?", "my mug", False, None),
        ("is my mug there", "my mug", False, None),
        ("the gear I showed you", "gear", False, None),
        ("the gear in this picture", "gear", False, None),
        ("the gear in the corner", "gear", False, None),
        ("the gear with a hole", "gear", False, None),
        ("the gear on the left side of the image", "gear", False, Order(Measure.ACROSS)),
        ("ไม้", "ไม้", False, None),
    ],
)
def test_a_name_is_read_as_a_noun(query, name, every, order):
    reading = read(query)
    assert [(one.text, one.is_remembered) for one in reading.phrases] == [(name, True)]
    assert (reading.every, reading.order) == (every, order)


@pytest.mark.parametrize(
    "query", ["the mug", "gearbox", "the gear box", "zqx1x", "the bracket", "ไม่", "???"]
)
def test_other_queries_are_left_alone(query):
    assert read(query) is None


def test_it_may_be_a_landmark_a_whole_or_one_of_a_list():
    kind, landmark = read("the red cup to the left of my mug").landmark
    assert (kind, landmark.any_of[0].text) == (Relation.LEFT, "my mug")
    assert read("the handle of my mug").within.any_of[0].is_remembered
    assert [one.is_remembered for one in read("gear, cup, 零件").any_of] == [True, False, True]
    assert read("the mug that is not my mug").unless.is_remembered


@pytest.mark.parametrize(
    ("query", "xs"),
    [
        ("the gear next to the cup", [300]),
        ("the gear to the right of the cup", [560]),
        ("all the gears left of the cup", [20, 300]),
        ("the gear lying next to the cup", [300]),
        ("the gear on the cup", []),
        ("the gear next to the dog", []),
        ("the middle gear", [300]),
    ],
)
def test_relations_are_reasoned_out(query, xs):
    boxes = {"gear": [20, 300, 560], "cup": [370], "dog": []}
    reading = read(query)
    seen = {
        one: [Detection((x, 100, x + 50, 150), 0.9) for x in boxes[one.text]]
        or [Detection((0, 0, 9, 9), 0.1)]
        for one in reading.phrases
    }
    got = answer(query, reading, Sightings(seen, (640, 480), 0.4))
    assert sorted(one.box[0] for one in got.instances) == xs


_WORDS = "gear|gears|my mug|the|not|of|on|left|,|or|'s|next to|all|zqx9x|零件|without|?"


@given(st.lists(st.sampled_from(_WORDS.split("|")), min_size=1, max_size=8))
def test_any_words_are_read_without_a_fault_and_no_stand_in_is_left(words):
    if reading := read(" ".join(words)):
        assert reading.problem or not any(
            "zqx0" in one.text or "zqx1" in one.text for one in reading.phrases
        )
