from hypothesis import given
from hypothesis import strategies as st

from yoro_ros.ros.protocol import MAX_ENTRIES, parse_ask, parse_queries

LINE = st.text(st.characters(exclude_characters="\r\n", codec="utf-8"), max_size=20).filter(
    str.strip
)
LINE_END = st.sampled_from(["\n", "\r\n", "\r", "\n\n", "\n \n"])


@given(st.lists(LINE, max_size=8), LINE_END)
def test_questions_come_back_as_sent_whatever_the_line_ends(questions, end):
    assert parse_ask(end.join(["#a1", *questions]) + end) == ("a1", tuple(questions))


@given(st.lists(LINE, max_size=8, unique=True), LINE_END)
def test_standing_queries_keep_their_order_and_lose_their_repeats(queries, end):
    assert parse_queries(end.join(queries * 2)) == tuple(queries)


def test_only_the_first_line_can_be_a_token():
    assert parse_ask("the cup\n#7") == ("", ("the cup", "#7"))


def test_a_reply_has_a_bound():
    assert len(parse_ask("x\n" * 100_000)[1]) == MAX_ENTRIES
