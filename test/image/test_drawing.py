import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yoro_ros.answer import Answer
from yoro_ros.image import drawing
from yoro_ros.image.drawing import GREY, PALETTE, draw_answers, draw_box


def blank(width, height):
    return np.full((height, width, 3), 128, np.uint8)


def extent(image, colour):
    rows, columns = np.nonzero((image == colour).all(axis=2))
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


def test_the_outline_is_exactly_the_box_and_hollow():
    image = blank(200, 100)
    draw_box(image, (20.2, 30.0, 149.8, 90.0), "", (255, 0, 0))
    assert extent(image, (255, 0, 0)) == (20, 30, 150, 90)
    assert (image[35:85, 25:145] == 128).all()


def test_a_read_only_frame_is_left_alone():
    image = blank(64, 48)
    image.flags.writeable = False
    drawn = draw_answers(image, [Answer("cup", (5, 25, 40, 45), 0.9, True)])
    assert (image == 128).all()
    assert tuple(drawn[44, 20]) == PALETTE[0]


@pytest.mark.parametrize("size", [(160, 120), (640, 480), (1080, 1920), (3840, 2160)])
def test_letters_grow_with_the_image(size):
    width, height = size
    box = (0, height / 2, width, height)
    drawn = draw_answers(blank(*size), [Answer("the cup", box, 0.9, True)])
    ink_rows = (drawn.max(axis=2) < 100).any(axis=1).sum()
    assert ink_rows >= max(8, min(size) / 40)


def test_an_absent_object_gets_a_note_and_no_box():
    drawn = draw_answers(blank(640, 480), [Answer("cat", (200, 200, 400, 400), 0.1, False)])
    assert extent(drawn, GREY)[:2] == (0, 0)
    assert (drawn[100:] == 128).all()


def test_labels_of_one_box_do_not_cover_each_other():
    first = Answer("the cup", (100, 100, 400, 400), 0.9, True)
    alone = draw_answers(blank(640, 480), [first])
    both = draw_answers(blank(640, 480), [first, Answer("the mug", first.box, 0.8, True)])
    assert (both[:100] == alone[:100]).all()
    assert (both[402:420, 105:200].max(axis=2) < 60).any()


def test_a_long_query_keeps_its_start_and_its_score():
    font = drawing._fonts(14)[0]
    lines = drawing._wrap("the cup " + "that is very wide " * 50 + "0.93", font, 300)
    assert len(lines) == 3 and lines[0].startswith("the cup") and lines[-1].endswith("0.93")
    assert max(map(font.getlength, lines)) <= 300


def test_a_missing_letter_is_told_from_a_present_one():
    built_in = drawing._fonts(14)[-1]
    assert drawing._lacks(built_in, "杯") and not drawing._lacks(built_in, "c")


@given(
    st.text(st.characters(exclude_categories=()), max_size=80),
    st.tuples(*[st.floats()] * 4),
    st.integers(1, 200),
    st.integers(1, 200),
)
def test_any_text_and_box_are_drawn_within_any_image(text, box, width, height):
    drawn = draw_answers(blank(width, height), [Answer(text, box, 0.5, True)])
    assert drawn.shape == (height, width, 3)
    assert (drawn != 128).any()


def test_an_answer_whose_box_was_replaced_is_drawn_there():
    rgb, moved = np.zeros((100, 100, 3), np.uint8), (50, 50, 90, 90)
    answer = Answer("cup", (5, 5, 30, 30), 0.9, True).mapped(lambda _: moved)
    assert (
        draw_answers(rgb, [answer]) == draw_answers(rgb, [Answer("cup", moved, 0.9, True)])
    ).all()


@pytest.mark.parametrize("numbered", [False, True])
def test_no_caption_covers_a_thing(numbered):
    boxes = [(0, 0, 80, 60), (200, 100, 260, 160), (200, 162, 260, 220)]
    drawn = draw_answers(
        blank(640, 480), [Answer("cup", box, 0.9, True) for box in boxes], numbered
    )
    for x0, y0, x1, y1 in boxes:
        assert (drawn[y0 + 4 : y1 - 4, x0 + 4 : x1 - 4] == 128).all()
    assert (drawn[62:80, :20].max(axis=2) < 60).any()
