from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from yoro_ros.language.lexicon import singular
from yoro_ros.language.parser import Vocabulary, parse
from yoro_ros.language.reading import Measure, Order
from yoro_ros.language.tagger import load_tagger
from yoro_ros.language.words import content_words
from yoro_ros.model.open.words import grammar_among, read_query

SENTENCES = Path(__file__).parents[3] / "shared/data/rooms/other_sentences.txt"
MISREAD = pytest.mark.xfail(strict=True, reason="the tagger marks a word wrongly")
REMEMBERED = Vocabulary(
    frozenset(["gear", "my mug", "left bracket", "零件", "gear 2", "bus", "scissors", "ไม้"])
)


def texts(reading):
    return [phrase.text for one in reading.listed or [reading] for phrase in one.any_of]


def outline(reading):
    """As in "cup red ON(table) not NEAR(dog) ?jumping"."""
    parts = texts(reading)[:1]
    for claim in reading.claims:
        landmarks = ", ".join(map(outline, claim.landmarks))
        said = f"{claim.relation.name}({landmarks})" if claim.relation else f"?{claim.words}"
        parts.append("not " * claim.negated + ("|".join(claim.attribute) or said))
    return " ".join(parts)


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("cups", "cup"),
        ("All the CUPS.", "cup"),
        ("every cup", "cup"),
        ("find cups", "cup"),
        ("count the 3 boxes", "box"),
        ("both bottles", "bottle"),
        ("the two knives", "knife"),
        ("all of the cardboard boxes", "cardboard box"),
        ("please find all people", "person"),
        ("how many batteries are there?", "battery"),
        ("the cups on the table", "cup"),
    ],
)
def test_plurals_and_quantifiers_ask_for_every_instance(query, name):
    assert (texts(parse(query)), parse(query).every) == ([name], True)


@pytest.mark.parametrize("noun", ["scissors", "bus", "glass", "lens", "chassis", "jeans", "cactus"])
def test_some_nouns_only_look_plural(noun):
    assert singular(noun) == noun and not parse(f"the {noun}").every


@pytest.mark.parametrize(
    ("query", "order"),
    [
        ("the left cup", Order(Measure.ACROSS)),
        ("cup on the far right", Order(Measure.ACROSS, True)),
        ("the right-most cup", Order(Measure.ACROSS, True)),
        ("the fourth cup from the left", Order(Measure.ACROSS, rank=4)),
        ("cup 2nd from right", Order(Measure.ACROSS, True, 2)),
        ("the 12th cup from the top", Order(Measure.DOWN, rank=12)),
        ("the cup on the robot's right", Order(Measure.ACROSS, True)),
        ("the cup that is bigger than the others", Order(Measure.SIZE, True)),
        ("the second largest cup", Order(Measure.SIZE, True, 2)),
        ("the tallest cup", Order(Measure.HEIGHT, True)),
        ("the cup closest to me", Order(Measure.DISTANCE)),
        ("the cup nearest me", Order(Measure.DISTANCE)),
        ("the farthest cup", Order(Measure.DISTANCE, True)),
        ("the third cup down", Order(Measure.DOWN, rank=3)),
        ("pick the third cup up", Order(Measure.ACROSS, rank=3)),
        ("cup no. 2 from the left", Order(Measure.ACROSS, rank=2)),
        ("the forth cup form the right", Order(Measure.ACROSS, True, 4)),
        ("the second cup to the left of the plate", Order(Measure.ACROSS, True, 2)),
        ("the second cup from the door", Order(Measure.GAP, rank=2)),
        ("Which of the cups is the biggest?", Order(Measure.SIZE, True)),
        ("among the cups, pick the tallest", Order(Measure.HEIGHT, True)),
        ("the second from the right of the three cups", Order(Measure.ACROSS, True, 2)),
        ("the last in the row of cups", Order(Measure.ACROSS, True)),
        ("the cup at the right end of the row", Order(Measure.ACROSS, True)),
        ("the cup in the fourth position", Order(Measure.ACROSS, rank=4)),
        ("skip the first cup and take the second", Order(Measure.ACROSS, rank=2)),
        ("take the right cup, leave the left one", Order(Measure.ACROSS, True)),
        ("not the left cup", Order(Measure.ACROSS, negated=True)),
        ("No, the left cup", Order(Measure.ACROSS)),
        ("the left cup, no wait, the right one", Order(Measure.ACROSS, True)),
        ("put away the cup on the left", Order(Measure.ACROSS)),
        ("the cup, not the big one", Order(Measure.SIZE, True, negated=True)),
        ("the second of the cups", Order(Measure.ACROSS, rank=2)),
        ("the leftmost of the cups", Order(Measure.ACROSS)),
        ("the right one of the three cups", Order(Measure.ACROSS, True)),
        ("of the cups, the second from the right", Order(Measure.ACROSS, True, 2)),
        ("counting from the right, the third cup", Order(Measure.ACROSS, True, 3)),
        ("cup number 2 from the left", Order(Measure.ACROSS, rank=2)),
        ("the last but one cup", Order(Measure.ACROSS, True, 2)),
        ("the leftmost of all the cups", Order(Measure.ACROSS)),
        ("don't take the left cup, take the right one", Order(Measure.ACROSS, True)),
        ("the second to last cup", Order(Measure.ACROSS, True, 2)),
        ("the eleventh cup from the left", Order(Measure.ACROSS, rank=11)),
        ("the twenty-first cup", Order(Measure.ACROSS, rank=21)),
        ("the right cup, not the left one", Order(Measure.ACROSS, True)),
        ("not the left cup but the right one", Order(Measure.ACROSS, True)),
        ("the cup on the right rather than the one on the left", Order(Measure.ACROSS, True)),
        ("all the cups but the left one", Order(Measure.ACROSS, negated=True)),
        ("the cup that is not on the left", Order(Measure.ACROSS, negated=True)),
        ("the cup that isn't the biggest one", Order(Measure.SIZE, True, negated=True)),
        ("all the cups except the right one", Order(Measure.ACROSS, True, negated=True)),
    ],
)
def test_places_ordinals_and_superlatives_are_orders(query, order):
    assert (texts(parse(query)), parse(query).orders) == (["cup"], (order,))
    assert parse(query).compares and parse(query).every == query.startswith("all")


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("the five cups", 5),
        ("two of the cups", 2),
        ("both cups", 2),
        ("at least two cups", 2),
        ("twenty-one cups", 21),
        ("find 3 cups", 3),
        ("pick up two cups", 2),
        ("two dozen cups", 24),
        ("a row of five cups", 5),
        ("half a dozen cups", 6),
    ],
)
def test_a_count(query, count):
    assert (texts(parse(query)), parse(query).count) == (["cup"], count)


@pytest.mark.parametrize(
    ("query", "meant"),
    [
        ("The potato is on the counter next to the bottle.", "potato ON(counter) NEAR(bottle)"),
        ("the fan behind the blue crate on the floor", "fan BEHIND(crate blue ON(floor))"),
        ("There is a cup on the table. It is red. Pick it up.", "cup red ON(table)"),
        ("Next to the laptop is a red cup", "cup red NEAR(laptop)"),
        ("To the left of the plate is a fork", "fork LEFT(plate)"),
        ("Right of the sink, find the soap", "soap RIGHT(sink)"),
        ("the heavy wooden chair", "heavy chair wooden"),
        ("ripe yellow banana", "ripe banana yellow"),
        ("the cup that is off the table", "cup not ON(table)"),
        ("the cup nowhere near the laptop", "cup not NEAR(laptop)"),
        ("the worker missing a helmet", "worker not HEAD(helmet)"),
        ("the cup that is not dirty", "cup ?not dirty"),
        ("all cups expect the red one", "cup not red"),
        ("any cup but red", "cup not red"),
        ("the worker with a vest but no helmet", "worker WITH(vest) not HEAD(helmet)"),
        ("the red and blue blocks", "block red|blue"),
        ("the red-handled screwdriver", "red handled screwdriver"),
        ("the wood glue", "wood glue"),
        ("the car facing right", "car ?facing right"),
        ("the box 2 meters behind the chair", "box BEHIND(chair)"),
        ("could you bring me the can to the left of the picture", "can LEFT(picture)"),
        ("the mug above and to the right of the sink", "mug ABOVE(sink) RIGHT(sink)"),
        ("the cup right behind the plate", "cup BEHIND(plate)"),
        ("the tray between the sink and toaster", "tray BETWEEN(sink, toaster)"),
        ("the chair with a lamp behind it", "chair FRONT(lamp)"),
        ("the stand by the desk that has a tv on it", "stand NEAR(desk WITH(tv))"),
        ("a man in a red shirt holding a bat", "man WITH(shirt red) WITH(bat)"),
        ("This item is directly to the right of the bed.", "item RIGHT(bed)"),
        ("the cup between the other two", "cup BETWEEN(cup, cup)"),
        ("the cup that the woman is holding", "cup AT(woman)"),
        ("the desk with a sky blue lamp on top", "desk WITH(lamp blue)"),
        ("the giant blue and red lego on the desk", "giant lego blue red ON(desk)"),
        ("the built-in oven", "built in oven"),
        ("the in-tray on the pull-out shelf", "in tray ON(pull out shelf)"),
        ("the walk-in, stand-up shower", "walk in stand up shower"),
        ("the cup next-to the wall-mounted tv", "cup NEAR(wall mounted tv)"),
        ("man, blue shirt", "man WITH(shirt blue)"),
        ("the woman with glasses", "woman HEAD(glasses)"),
        ("the orange on the orange sofa", "orange ON(sofa orange)"),
        ("the red or blue cup", "cup red|blue"),
        ("the cup that isn't red", "cup not red"),
        ("a non-red cup", "cup not red"),
        ("all the cups except the red one", "cup not red"),
        ("the cup not next to the laptop", "cup not NEAR(laptop)"),
        ("the cup without a lid", "cup not WITH(lid)"),
        ("the cup, not the bowl", "cup not SAME(bowl)"),
        ("anything but the cup", "item not SAME(cup)"),
        ("any object besides the cup", "item not SAME(cup)"),
        ("the left mug's handle", "handle PART(mug)"),
        ("the handle of the left mug", "handle PART(mug)"),
        ("the man jumping over the fence", "man ?jumping ABOVE(fence)"),
        ("the bin in the corner", "bin ?in the corner"),
        ("put the cup in the sink", "cup ?in the sink"),
        ("pick up the cup and put it in the sink", "cup ?put it in the sink"),
        ("the cup a little to the left of the bowl", "cup LEFT(bowl)"),
        ("the cup behind the others", "cup BEHIND(cup)"),
        ("the cup apart from the others", "cup ?apart from the others"),
        ("the cup w/o a handle", "cup not WITH(handle)"),
        ("the cup to the man's left", "cup ?to the man's left"),
        ("the cup on the table's edge", "cup ON(table)"),
        ("the cup by the sink when facing the wall", "cup NEAR(sink) ?when facing the wall"),
        ("the woman cutting the cake", "woman ?cutting NEAR(cake)"),
        ("a boy swings a yellow bat", "boy NEAR(bat yellow)"),
        ("the man looking at a laptop", "man ?looking APART(laptop)"),
        ("the man looking at the camera", "man ?looking at the camera"),
    ],
)
def test_what_is_said_of_the_subject(query, meant):
    assert outline(parse(query)) == meant


@pytest.mark.parametrize(
    ("query", "meant"),
    [
        ("the cup betwen the plate and teh bowl", "cup BETWEEN(plate, bowl)"),
        ("the yelow bottel infront of the bowl", "bottle yellow FRONT(bowl)"),
        ("the ramekin nextto the bowl", "ramekin NEAR(bowl)"),
        ("the tine", "tine"),
    ],
)
def test_typing_errors_are_put_right_and_rare_nouns_are_not(query, meant):
    assert outline(parse(query)) == meant


@pytest.mark.parametrize(
    ("query", "name", "every", "orders"),
    [
        ("please pick up the Gear!", "gear", False, ()),
        ("gear-2", "gear 2", False, ()),
        ("gears", "gear", True, ()),
        ("all my mugs", "my mug", True, ()),
        ("the scissors", "scissors", False, ()),
        ("the left bracket", "left bracket", False, ()),
        ("the right left bracket", "left bracket", False, (Order(Measure.ACROSS, True),)),
        ("second 零件 from the top", "零件", False, (Order(Measure.DOWN, rank=2),)),
        ("the gear closest to me", "gear", False, (Order(Measure.DISTANCE),)),
        ("the shiny gear", "gear", False, ()),
        ("where's my mug?", "my mug", False, ()),
        ("is my mug there", "my mug", False, ()),
        ("the gear I showed you", "gear", False, ()),
        ("the gear in this picture", "gear", False, ()),
        ("the gear on the left side of the image", "gear", False, (Order(Measure.ACROSS),)),
        ("ไม้", "ไม้", False, ()),
    ],
)
def test_a_remembered_name_is_a_noun(query, name, every, orders):
    reading = parse(query, REMEMBERED)
    assert [(one.text, one.is_remembered) for one in reading.phrases] == [(name, True)]
    assert (reading.every, reading.orders) == (every, orders)


@pytest.mark.parametrize("query", ["the mug", "gearbox", "the gear box", "the bracket", "ไม่"])
def test_other_queries_have_no_remembered_name(query):
    assert not any(one.is_remembered for one in parse(query, REMEMBERED).phrases)


@pytest.mark.parametrize(
    ("query", "meant"),
    [
        ("the red cup to the left of my mug", "cup red LEFT(my mug)"),
        ("the handle of my mug", "handle PART(my mug)"),
        ("the mug that is not my mug", "mug not SAME(my mug)"),
        ("the shiny gear with a hole", "gear shiny WITH(hole)"),
        ("the greasy gear", "gear ?greasy"),
    ],
)
def test_a_remembered_name_is_described_like_any_other(query, meant):
    reading = parse(query, REMEMBERED)
    assert outline(reading) == meant and any(one.is_remembered for one in reading.phrases)


@pytest.mark.parametrize(
    "query",
    [
        "person . car . motorcycle .",
        "person, car, motorcycle",
        "Person; Car; Motorcycle",
        "a person, a car and a motorcycle",
        "people, cars or motorcycles",
    ],
)
def test_a_list_means_any_of_them(query):
    assert texts(parse(query)) == ["person", "car", "motorcycle"] and parse(query).every


@pytest.mark.parametrize(
    "query",
    [
        "black and white cat",
        "robot, find the cup",
        "the cup of coffee",
        "the first aid kit",
        "do not enter sign",
        "the non-stick pan",
        "the tall, thin bottle",
        "the cup, empty",
        "right angle bracket",
        "the 3rd floor button",
        "all purpose cleaner",
        "the GPS",
    ],
)
def test_some_names_only_look_like_grammar(query):
    reading = parse(query)
    assert len(texts(reading)) == 1 and not reading.compares
    assert all(claim.attribute for claim in reading.claims)


def test_a_listed_noun_may_look_like_a_colour_or_an_action():
    assert texts(parse("apple, orange")) == ["apple", "orange"]
    assert texts(parse("bolt, o-ring, ball bearing")) == ["bolt", "o ring", "ball bearing"]


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("the picture on the wall", "picture"),
        ("the picture frame", "picture frame"),
        ("box A", "box a"),
        ("the OK button", "ok button"),
        ("OK button", "ok button"),
        ("the tank top", "tank top"),
        ("the cup in the picture", "cup"),
    ],
)
def test_names_keep_their_words(query, name):
    words = [word.text for word in content_words(parse(query).any_of[0].text)]
    assert read_query(words, grammar_among(words))[1][0][0] == name


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        *((query, "English") for query in ("长颈鹿", "жираф", "the left 杯子")),
        *((query, "names no object") for query in ("???", "please", "the", "🦒", "Thank you!")),
        ("not the left one", "names no object"),
        ("cup, " * 150, "over 100"),
    ],
)
def test_what_cannot_be_read_says_why(query, cause):
    assert cause in parse(query).problem and not parse(query).phrases


@pytest.mark.parametrize("query", ["the café table", "23", "left", "the 5 \u00b5F capacitor"])
def test_accents_and_numbers_can_be_read(query):
    assert not parse(query).problem


@pytest.mark.parametrize(
    "query",
    [
        "not the left or right cup",
        "neither the left nor the right cup",
        "all the cups except the first and last",
    ],
)
def test_several_places_may_be_excluded(query):
    ends = (Order(Measure.ACROSS, negated=True), Order(Measure.ACROSS, True, negated=True))
    assert (texts(parse(query)), parse(query).orders, parse(query).claims) == (["cup"], ends, ())


OTHERS = "the a all every cups cup red one 2nd , . 's handle non of not gear gears my mug left it"
WORDS = st.sampled_from(sorted(load_tagger().grammar)) | st.sampled_from(OTHERS.split())


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.text(min_size=1) | st.lists(WORDS, min_size=1, max_size=14).map(" ".join))
def test_any_text_has_phrases_or_a_problem(query):
    reading = parse(query, REMEMBERED)
    assert bool(reading.problem) != bool(reading.phrases)
    assert all(phrase.text.strip() and phrase.name.strip() for phrase in reading.phrases)


@pytest.mark.skipif(not SENTENCES.exists(), reason="needs the shared data")
def test_nearly_all_of_peoples_sentences_are_read_whole():
    readings = [parse(line) for line in SENTENCES.read_text().splitlines()[::5]]
    assert sum(not (one.problem or one.unread or one.listed) for one in readings) > 0.8 * len(
        readings
    )


@pytest.mark.parametrize(
    ("query", "read", "label"),
    [
        ("the light blue book", "book blue light blue", "light blue book"),
        ("the pale-green cup", "cup green light green", "light green cup"),
        ("the light blue plastic cup", "cup blue plastic light blue", "light blue plastic cup"),
        ("the red or dark blue cup", "cup red|blue", "red blue cup"),
        ("the cup, not the dark blue one", "cup not blue", "cup"),
        ("the light switch", "light switch", "light switch"),
    ],
)
def test_a_shade_is_checked_beside_its_colour(query, read, label):
    assert (outline(parse(query)), parse(query).label) == (read, label)


@pytest.mark.parametrize(
    ("query", "read"),
    [
        ("the light blue cup, not the dark blue one", "cup blue light blue not dark blue"),
        ("the big red cup, not the small red one", "big cup red ?not the small red one"),
        ("the red cup on the table, not the red one on the bed", "cup red ON(table) not ON(bed)"),
        (
            "the clean cup on the tray, not the dirty one on the tray",
            "clean cup ON(tray) ?not the dirty one on the tray",
        ),
        (
            "Don't touch the blue cup on the tray. Bring the red cup on the tray.",
            "cup red not blue ON(tray)",
        ),
    ],
)
def test_a_contrast_denies_nothing_that_both_things_have(query, read):
    assert outline(parse(query)) == read


def test_words_that_cannot_be_checked_do_not_make_two_things_the_same():
    reading = parse("the man sitting, not the one standing")
    assert texts(reading) == ["man"] and not reading.problem
