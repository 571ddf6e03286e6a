import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from yoro_ros.language.parser import parse
from yoro_ros.language.tagger import load_tagger

from .test_parser import outline


@pytest.mark.parametrize(
    "wording",
    [
        "pick up {}",
        "grasp {}",
        "Carefully pick up the {}.",
        "I want you to pick up the {}",
        "Try to find the {}",
        "Let's find the {}",
        "Your task is to find the {}",
        "Step 2: pick up the {}",
        "Target: {}",
        "Hey Spot, find the {}",
        "I'm thirsty, bring me the {}",
        "Walk to the {}",
        "Go back to the {}",
        "Turn on the {}",
        "Bring back the {}",
        "Hand me the {} right now",
        "Pick the {} up first",
        "May I have the {}?",
        "Where did I leave my {}?",
        "Where have I left my {}?",
        "Where did my {} go?",
        "Isn't there a {}?",
        "Is there any {} left?",
        "Check if there is a {}",
        "Where did you last see the {}?",
        "Where was the {} last seen?",
        "Have you come across a {} anywhere?",
        "Haven't you seen my {} today?",
        "Whereabouts is the {}?",
        "What is the location of the {}?",
        "Which room is the {} in?",
        "Search your memory for a {}",
        "Is the {} still there?",
        "Let me know when you see the {}",
        "Wait until you see a {}",
        "Any chance you've seen my {}?",
        "You haven't seen my {}, have you?",
        "I don't see the {}",
    ],
)
@pytest.mark.parametrize("thing", ["red cup", "blue cardboard box"])
def test_a_command_or_a_question_reads_as_its_thing_alone(wording, thing):
    reading, alone = parse(wording.format(thing)), parse(thing)
    assert (outline(reading), reading.orders, reading.every) == (outline(alone), (), False)


@pytest.mark.parametrize(
    ("query", "meant"),
    [
        ("Go to the table and pick up the red cup", "cup red ?go to the table"),
        ("Open the drawer and take out the spoon", "spoon ?open the drawer"),
        ("Do not touch the knife. Pick up the fork.", "fork not SAME(knife)"),
        ("Avoid the vase and grab the cup", "cup not SAME(vase)"),
        ("I don't want the red cup, I want the blue one", "cup blue not red"),
        ("Give the man the bottle", "bottle ?the man"),
        ("Pick up the cup with your left hand", "cup ?with your left hand"),
        ("Search the table for a screwdriver", "screwdriver ON(table)"),
        ("On the shelf, find the jar", "jar ON(shelf)"),
        ("The cup is on the desk. Bring me the cup.", "cup ON(desk)"),
        ("I left my phone on the couch", "phone ON(couch)"),
        ("What's on the table?", "item ON(table)"),
        ("What is the man holding?", "item AT(man)"),
        ("Move the red block to the left", "block red ?to the left"),
        ("Put the apple next to the bowl", "apple ?next to the bowl"),
        ("Move the cup on the desk onto the tray", "cup ON(desk) ?onto the tray"),
    ],
)
def test_the_subject_is_what_is_asked_for_and_other_steps_are_reported(query, meant):
    reading = parse(query)
    assert (outline(reading), reading.orders, reading.listed) == (meant, (), ())


@pytest.mark.parametrize(
    "name", ["hand sanitizer", "lift button", "search light", "switch", "track ball", "drive"]
)
def test_a_verb_may_be_a_part_of_a_name(name):
    assert [outline(one) for one in parse(f"mug, {name}").listed] == ["mug", name]


VERBS = "find take bring give put go turn use don't leave the cup man your , no and it"
WORDS = st.sampled_from(VERBS.split()) | st.sampled_from(sorted(load_tagger().grammar))


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(WORDS, min_size=1, max_size=9))
def test_any_run_of_commands_has_phrases_or_a_problem(words):
    reading = parse(" ".join(words))
    assert bool(reading.problem) != bool(reading.phrases)


@pytest.mark.parametrize("one", ["0a1b2c3d-7", "12345678-12", "deadbeef-1"])
def test_an_id_is_a_noun(one):
    assert [(p.text, p.is_id) for p in parse(f"Bring me {one.upper()}.").phrases] == [(one, True)]
    reading = parse(f"the book next to {one}")
    assert outline(reading) == f"book NEAR({one})"
    assert [p.is_id for p in reading.phrases] == [False, True]


@pytest.mark.parametrize(
    "query", ["What is on the shelf?", "everything on the shelf", "all the things on the shelf"]
)
def test_contents_are_every_thing_that_lies_so(query):
    reading = parse(query)
    assert (outline(reading), reading.contents, reading.every) == ("item ON(shelf)", True, True)
    assert not parse("the thing on the shelf").contents
