"""What only a learned reading can do: words that it was never shown, and doubt."""

import runpy
import shutil
from contextlib import suppress
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from yoro_ros.errors import YoroError
from yoro_ros.language.assembler import Doubt
from yoro_ros.language.groups import Role, Tag, grouped
from yoro_ros.language.parser import Vocabulary, parse, read
from yoro_ros.language.reading import Measure, Order, Relation
from yoro_ros.language.tagger import TAGGER_FILE, load_tagger
from yoro_ros.language.tokens import Token
from yoro_ros.resources import shipped

from .test_parser import MISREAD, outline, texts

TOOLS = Path(__file__).parents[2] / "tools/tagger"
COMMANDS = Path(__file__).parents[3] / "shared/data/commands.jsonl"
SCORING = runpy.run_path(str(TOOLS / "score.py"))


@pytest.mark.parametrize(
    ("query", "meant"),
    [
        ("Don't touch the bottle. Bring the green cup.", "cup green not SAME(bottle)"),
        ("give the nurse the bottle", "bottle ?the nurse"),
        ("robot please take the mug to the sink", "mug ?to the sink"),
        ("open the drawer", "drawer"),
        ("the open drawer", "drawer open"),
        ("load the box onto the pallet", "box ?onto the pallet"),
        ("Target object: spray can. Location: countertop.", "spray can ON(countertop)"),
        ("dont bring me the cup bring me the ladle", "ladle not SAME(cup)"),
        ("the grater", "grater"),
        ("BlueCup", "cup blue"),
        ("the heaviest box", "box ?heaviest"),
    ],
)
def test_a_command_is_read_as_it_was_meant(query, meant):
    assert outline(parse(query)) == meant


@pytest.mark.parametrize(
    ("wording", "words", "meant"),
    [
        ("give the {} the bottle", "nurse pharmacist librarian barista", "bottle ?the {}"),
        ("{} the box onto the pallet", "load hoist heave winch", "box ?onto the pallet"),
        ("{} please take the mug to the sink", "android jeeves butler", "mug ?to the sink"),
        ("{} the drawer", "unlatch slam jiggle", "drawer"),
        ("the second chair from the {}", "pulpit kiosk", "chair APART({})"),
        pytest.param("the second chair from the {}", "turnstile", "chair APART({})", marks=MISREAD),
    ],
)
def test_words_that_the_training_grammar_lacks_are_read_alike(wording, words, meant):
    grammar = "".join((TOOLS / name).read_text() for name in ("grammar.txt", "words.txt"))
    for word in words.split():
        assert word not in grammar.replace("_", " ").replace("|", " ").split()
        assert outline(parse(wording.format(word))) == meant.format(word)


def test_only_an_order_that_is_counted_from_a_landmark_is_measured_from_it():
    assert parse("the second chair from the fridge").orders == (Order(Measure.GAP, rank=2),)
    assert parse("the man nearest to the laptop").orders == (Order(Measure.GAP),)
    assert parse("the nearest man looking at a laptop").orders == (Order(Measure.DISTANCE),)


@pytest.mark.parametrize("query", ["robot", "Screwdriver.", "bookcase", "pepper?", "drive"])
def test_a_word_alone_is_a_name(query):
    assert texts(parse(query)) == [query.lower().strip(".?")]


def test_a_bar_parts_alternatives():
    reading = parse("cup | saucer")
    assert (texts(reading), reading.every, reading.label) == (
        ["cup", "saucer"],
        False,
        "cup, saucer",
    )


def test_the_label_is_the_name_with_its_attributes():
    assert parse("robot, open the top drawer").label == "drawer"
    assert parse("hand Ada the big red mug on the desk").label == "red big mug"


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("zero cups", "zero"),
        ("the 0th cup", "zero"),
        ("a free spot on the table", "empty place"),
        ("find somewhere to put the mug", "empty place"),
        ("Don't touch the knife.", "not wanted"),
        ("Do not touch the left cup", "not wanted"),
        ("Don't touch the dirty cup. Bring the other one.", "leave alone"),
        ("Don't touch the dirty red cup. Bring the red cup.", "leave alone"),
        ("Don't touch the blue cup. Bring the light blue cup.", "leave alone"),
        ("Don't touch the dirty blue cup. Bring the light blue cup.", "leave alone"),
        ("Bring the cup that is not red. Don't touch the dirty cup.", "leave alone"),
        ("the red cup, not the red one", "leave alone"),
        ("turn left", "no object"),
        ("Hello!", "no object"),
        ("get me something to drink", "no object"),
        ("pick it up", "no object"),
    ],
)
def test_doubt_is_an_answer(query, cause):
    assert cause in parse(query).problem and not parse(query).phrases


FORBIDDING = [
    "Don't touch the {no}. {Do} the {yes}.",
    "do not move the {no} {do} the {yes}",
    "{Do} the {yes}, but don't disturb the {no}.",
    "{Do} the {yes} and leave the {no} alone",
    "Never grab the {no}; {do} the {yes} instead.",
    "Keep away from the {no} and {do} the {yes}",
    "You mustn't jostle the {no}. Please {do} the {yes}.",
    "{Do} the {yes} without nudging the {no}",
    "Robot, dont pick up the {no}, {do} the {yes}",
    "The {no} is off limits. {Do} the {yes}.",
    "Not the {no}! {Do} the {yes}!",
    "I don't want the {no}, {do} the {yes}",
    "Make sure not to topple the {no} when you {do} the {yes}",
    "Leave the {no} where it is and {do} the {yes}",
    "{Do} the {yes}, not the {no}",
    "Please avoid the {no}. Can you {do} the {yes}?",
]
THINGS = """bottle cup scalpel decanter trowel easel wallet syringe kettle ukulele lantern drill
    abacus beaker stapler vase cleaver tripod canteen doll"""
VERBS = ["bring", "fetch", "pick up", "hand me", "find", "lift", "wipe", "hoist", "get"]


def test_what_is_to_be_left_alone_is_never_the_answer():
    random, answered = Random(0), 0
    for _ in range(200):
        (no, yes), verb = random.sample(THINGS.split(), 2), random.choice(VERBS)
        colours = random.choices(["", "", "green ", "small ", "red "], k=2)
        query = random.choice(FORBIDDING).format(
            no=colours[0] + no, yes=colours[1] + yes, do=verb, Do=verb.capitalize()
        )
        names = " ".join(texts(parse(query))).split()
        assert no not in names, query
        answered += yes in names
    assert answered >= 190


@pytest.mark.parametrize(
    "word",
    [
        "grater",
        "tine",
        "trivet",
        "carafe",
        "awl",
        "sconce",
        "rebar",
        "lidar",
        "amr",
    ],
)
def test_a_real_word_is_never_respelt(word):
    assert texts(parse(f"the {word}")) == [word]


def test_the_held_out_parses_are_right():
    shares, misses = SCORING["score"]()
    assert shares["thing"] > 0.96 and min(shares.values()) > 0.92, misses


@pytest.mark.skipif(not COMMANDS.exists(), reason="needs the shared data")
def test_peoples_commands_have_the_right_thing():
    assert SCORING["share_of_nouns"](COMMANDS) >= 0.95


def test_a_folder_has_its_own_tagger_or_takes_the_shipped_one(tmp_path):
    assert texts(parse("the cup", Vocabulary(folder=tmp_path / "older"))) == ["cup"]
    with np.load(shipped("models") / "yoro-open" / TAGGER_FILE) as stored:
        own = {"slips": b"kup", "meant": b"bowl"}
        arrays = dict(stored) | {key: np.frombuffer(one, np.uint8) for key, one in own.items()}
    np.savez(tmp_path / TAGGER_FILE, **arrays)
    assert texts(parse("the kup", Vocabulary(folder=tmp_path))) == ["bowl"]


def test_a_damaged_tagger_is_named(tmp_path):
    file = Path(shutil.copy(shipped("models") / "yoro-open" / TAGGER_FILE, tmp_path))
    file.write_bytes(file.read_bytes()[:100_000])
    with pytest.raises(YoroError, match="tagger.npz.*copy it again"):
        load_tagger(tmp_path)


TAGGED = st.tuples(
    st.sampled_from(["cup", "cups", "of", "red", "left", "2", "or", "-", ",", "half", "hat", "x"]),
    st.builds(Tag, st.sampled_from(Role) | st.just(Role.NOUN), st.integers(0, 3), st.booleans()),
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(TAGGED, max_size=14))
def test_any_tags_are_assembled_or_doubted(tagged):
    tokens = [Token(word, word, 0, len(word)) for word, _ in tagged]
    with suppress(Doubt):
        reading = read(grouped(tokens, [tag for _, tag in tagged]))
        assert reading.phrases and all(one.text and one.name for one in reading.phrases)
        for one in reading.walk():
            is_gap = any(order.measure is Measure.GAP for order in one.orders)
            assert not is_gap or any(claim.relation is Relation.APART for claim in one.claims)


def test_a_subject_that_the_tagger_is_unsure_of_is_not_looked_for():
    with pytest.raises(Doubt, match='unclear if "cup"'):
        read(grouped([Token("cup", "cup", 0, 3)], [Tag(Role.NOUN, chance=0.3)]))
