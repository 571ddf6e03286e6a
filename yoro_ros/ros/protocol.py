"""What the node and its clients agree on: the form of queries and asks, limits and delivery."""

import math
import re

from rclpy.qos import DurabilityPolicy, QoSProfile

from yoro_ros.errors import InputError
from yoro_ros.language.queries import check_query
from yoro_ros.options import Options

MAX_ENTRIES = 1024
"""An ask with more lines than this is refused with this many entries."""
MAX_TIMEOUT_SECONDS = 600

COSTMAP = "/global_costmap/costmap"
"""Nav2's topic."""

TICK_SECONDS = 0.1
"""How often the node looks for overdue asks and new publishers."""

# An ask that a full queue pushes out gets no reply, so there is room for a whole burst.
QUEUED = QoSProfile(depth=2000)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def parse_queries(text: str) -> tuple[str, ...]:
    """The standing queries in a message, each once. Raises `InputError` if any is unusable."""
    queries = tuple(dict.fromkeys(_lines(text)))
    _check_queries(queries)
    return queries


def check_ask(texts: tuple[str, ...], timeout: float) -> None:
    """Raise `InputError` for an ask that is not worth sending."""
    _check_queries(texts)
    if any("\n" in text or "\r" in text or "\0" in text for text in texts):
        raise InputError("a question is one line of text; ask each line on its own")
    if not 0 < timeout < math.inf:
        raise InputError(f"the time-out is {timeout}; give a number of seconds above 0")


def parse_ask(text: str) -> tuple[str, tuple[str, ...]]:
    """An ask's token, or "" if it has none, and its questions."""
    lines = _lines(text)
    token = re.fullmatch(r"#(\S{1,1000})", lines[0].strip()) if lines else None
    return (token[1], lines[1 : MAX_ENTRIES + 1]) if token else ("", lines[:MAX_ENTRIES])


def frame_name(text: str) -> str:
    """As tf2 wants it, which refuses the leading slash of ROS 1."""
    return text.strip().lstrip("/")


def _check_queries(queries: tuple[str, ...]) -> None:
    Options().check(len(queries))
    for query in queries:
        check_query(query)


def _lines(text: str) -> tuple[str, ...]:
    # Not splitlines(): a C++ planner counts its questions by line feeds, not by Unicode's breaks.
    return tuple(line for line in re.split("[\r\n]+", text) if line.strip())
