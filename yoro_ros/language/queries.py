"""What counts as a query."""

from yoro_ros.errors import InputError

MAX_QUERY_CHARACTERS = 1000


def check_query(text: str) -> None:
    """Raise `InputError` unless `text` can be answered."""
    if not isinstance(text, str):
        raise InputError(f"a query is text, not {type(text).__name__}")
    if len(text) > MAX_QUERY_CHARACTERS:
        raise InputError(
            f"the query has {len(text):,} characters; shorten it to {MAX_QUERY_CHARACTERS:,}"
        )
    if not text.strip():
        raise InputError('the query is empty; say what to look for, such as "the left cup"')
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise InputError("the query is not valid UTF-8; check the terminal's encoding")


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise InputError(f"the threshold is {threshold}; set it between 0 and 1")
