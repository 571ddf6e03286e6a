import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from yoro_ros.language.words import MAX_WORDS, split_words
from yoro_ros.model.open.words import LEXICON, read_query


def words_of(query):
    return [word.text for word in split_words(query)]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("The cup.", ["cup"]),
        ("please pick up the cup", ["cup"]),
        ("Could you hand me a CUP, please?", ["cup"]),
        ("where's the cup", ["cup"]),
        ("2nd grey cup from the centre", ["second", "gray", "cup", "from", "center"]),
        ("hand holding the cup", ["hand", "holding", "cup"]),
        ("pickup truck", ["pickup", "truck"]),
        ("robot arm", ["robot", "arm"]),
        ("robot", ["robot"]),
        ("robot, find the arm", ["arm"]),
        ("???", ["???"]),
    ],
)
def test_only_the_description_is_read(query, words):
    assert words_of(query) == words


def test_nouns_are_looked_for_alone_and_with_the_word_before():
    _, phrases = read_query(["left", "wine", "glass", "on", "tray"])
    assert phrases == [
        ("wine glass", "tray"),
        ("", ""),
        ("wine", "wine"),
        ("glass", "wine glass"),
        ("", ""),
        ("tray", "tray"),
    ]


def test_the_lexicon_that_stored_weights_index_is_unchanged():
    assert zlib.crc32(repr(LEXICON).encode()) == 826110881


@given(st.text(min_size=1, max_size=1000).filter(str.strip))
def test_any_text_gives_something_to_look_for(query):
    words = words_of(query)
    ids, phrases = read_query(words)
    assert 1 <= len(words) <= MAX_WORDS
    assert len(ids) == len(phrases) == len(words) + 1
    assert all(phrases[0])
