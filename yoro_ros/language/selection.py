"""Which of a thing's instances its words ask for: their order, their count, or all."""

import re
from dataclasses import replace

from yoro_ros.language.groups import Group, Role, Word
from yoro_ros.language.lexicon import NUMBERS, ORDERS, ORDINALS
from yoro_ros.language.reading import Measure, Order

_MOST_EXCLUDED = 20
_LARGEST_NUMBER = 9999
_OUTWARDS = {
    Role.LEFT: "rightmost",
    Role.RIGHT: "leftmost",
    Role.ABOVE: "lowest",
    Role.BELOW: "highest",
}


def orders_of(group: Group) -> tuple[Order, ...]:
    places = [word for word in group.of(Role.ORDER) if word.text in ORDERS]
    orders = [_order(word, group) for word in places]
    rank = number_in(group.of(Role.RANK))
    if gap := next((one for one in group.groups if one.of(Role.FROM)), None):
        orders += [] if orders else [ORDERS.get(gap.of(Role.FROM)[0].text, ORDERS["nearest"])]
        orders = [_from_landmark(one) for one in orders]
    elif rank and not places and (outwards := _counted_outwards(group)):
        orders = [outwards]
    if rank:
        # It counts along the order that follows "from", or else along the first one.
        start = next((word.at for word in group.words if word.text == "from"), 0)
        along = [_order(word, group) for word in places if word.at > start > 0 and not gap]
        order = [*along, *orders, ORDERS["left"]][0]
        return (replace(order, rank=rank, loose=not orders and rank == 1),)
    orders = list(dict.fromkeys(orders))
    return tuple(replace(one, loose=one.loose or len(orders) > 1) for one in orders)


def _order(word: Word, group: Group) -> Order:
    """ "Top most" is "topmost"."""
    is_most = any(one.at == word.at + 1 and one.text == "most" for one in group.words)
    return replace(ORDERS[word.text], loose=False) if is_most else ORDERS[word.text]


def _from_landmark(order: Order) -> Order:
    is_distance = order.measure is Measure.DISTANCE and not order.loose
    return replace(order, measure=Measure.GAP) if is_distance else order


def _counted_outwards(group: Group) -> Order | None:
    """ "The second cup to the left of the plate" is counted from the plate."""
    for first in group.groups[:1]:
        for word in first.of(*_OUTWARDS):
            if not first.has("on") and word.at > group.of(Role.RANK)[0].at:
                return ORDERS[_OUTWARDS[word.role]]
    return None


def excluded_by(group: Group) -> tuple[Order, ...]:
    """The places in an order that "the big one" or "the two on the left" take."""
    sizes = (ORDERS[word.text] for word in group.of(Role.ADJECTIVE) if word.text in ORDERS)
    orders, count = orders_of(group) or tuple(sizes), number_in(group.of(Role.COUNT)) or 1
    if len(orders) != 1 or group.has("one") or count > _MOST_EXCLUDED:
        return orders
    return tuple(replace(orders[0], rank=orders[0].rank + n) for n in range(count))


def number_in(words: list[Word]) -> int | None:
    """Of the first few words, such as "twenty-first" or "two dozen"."""
    total = None
    for word in (one for n, one in enumerate(words) if one.at == words[0].at + n):
        digits = re.fullmatch(r"(\d+)(?:st|nd|rd|th)?", word.text)
        value = int(digits[1]) if digits else NUMBERS.get(word.text, ORDINALS.get(word.text))
        if value is not None and words[0].text == "half":
            return value // 2
        if value is not None:
            total = value if total is None else total * value if value > total else total + value
    return total and min(total, _LARGEST_NUMBER)


def wants_several(group: Group, is_plural: bool) -> bool:
    """ "Two of the cups" does, and "the largest of the three cups" does not."""
    if group.of(Role.ALL) or group.has("everything"):
        return True
    if ranks := group.of(Role.RANK):  # "The first two cups".
        is_few = any(word.at == ranks[0].at + 1 for word in group.of(Role.COUNT))
        return is_plural and is_few and ranks[0].text == "first"
    return is_plural and all(word.text in ("ones", "others") for word in group.of(Role.ONE))


def is_side(order: Order) -> bool:
    return order == Order(Measure.ACROSS, order.descending)
