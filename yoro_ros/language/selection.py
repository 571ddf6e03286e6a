"""Which of a thing's instances its words ask for: their order, their count, or all."""

import re
from dataclasses import replace

from yoro_ros.language.chunks import Words
from yoro_ros.language.grammar import Link
from yoro_ros.language.lexicon import NUMBERS, ORDERS, ORDINALS, Kind
from yoro_ros.language.reading import Measure, Order, Relation
from yoro_ros.language.tokens import Token

_EXTREMES = ("far", "farthest", "furthest", "farther", "further", "last")
_SUPERLATIVES = {
    **dict.fromkeys(["big", "large", "huge"], "largest"),
    **dict.fromkeys(["small", "little", "tiny"], "smallest"),
    **{"tall": "tallest", "short": "shortest", "wide": "widest", "narrow": "narrowest"},
}
_MOST_EXCLUDED = 20
_OUTWARDS = {
    Relation.LEFT: "rightmost",
    Relation.RIGHT: "leftmost",
    Relation.ABOVE: "lowest",
    Relation.BELOW: "highest",
}


def orders_of(words: Words) -> tuple[Order, ...]:
    places = [word for word in words.of_kind(Kind.PLACE) if word.text in ORDERS]
    if words.has("left", "right"):  # "Farthest to the left" is no distance.
        noun = max((word.start for word in words.of_kind(Kind.NOUN, Kind.NAME)), default=0)
        places = [word for word in places if not _is_extreme(word, noun)]
    if ranks := words.of_kind(Kind.ORDINAL):
        # It counts along the order that follows "from", or else along the first one.
        start = next((word.start for word in words if word.text == "from"), 0)
        along = [word for word in places if word.start > start] or places
        tens = [word for word in words.of_kind(Kind.NUMBER) if _is_joined(word, ranks[0])]
        rank = sum(map(_value, [*tens, ranks[0]]))
        order = ORDERS[along[0].text if along else "left"]
        return (replace(order, rank=rank, loose=not along and rank == 1),)
    orders = tuple(dict.fromkeys(ORDERS[word.text] for word in places))
    return orders if len(orders) < 2 else tuple(replace(one, loose=True) for one in orders)


def _is_extreme(word: Token, noun_at: int) -> bool:
    """ "The cup nearest the left" is, and "the nearest cup on the left" is not."""
    return word.text in _EXTREMES or word.text in ("closest", "nearest") and word.start > noun_at


def excluded_by(words: Words) -> tuple[Order, ...]:
    """The places in an order that "the big one" or "the two on the left" take."""
    sizes = (_SUPERLATIVES.get(word.text) for word in words.of_kind(Kind.ADJECTIVE))
    orders = orders_of(words) or tuple(ORDERS[one] for one in sizes if one)
    if len(orders) != 1 or words.has("one") or not 1 < count_of(words) <= _MOST_EXCLUDED:
        return orders
    return tuple(replace(orders[0], rank=orders[0].rank + n) for n in range(count_of(words)))


def counted_outwards(words: Words, link: Link) -> Order | None:
    """ "The second cup to the left of the plate" is counted from the plate."""
    ranks = words.of_kind(Kind.ORDINAL)
    if link.relation not in _OUTWARDS or not ranks or words.of_kind(Kind.PLACE):
        return None
    if link.words.has("on") or link.tokens[0].start < ranks[0].start:
        return None
    return replace(ORDERS[_OUTWARDS[link.relation]], rank=orders_of(words)[0].rank)


def count_of(words: Words) -> int:
    numbers = [*words.of_kind(Kind.NUMBER), *words.of_kind(Kind.ORDINAL)[:1]]
    if not words.of_kind(Kind.NUMBER):
        return 1
    if len(numbers) > 1 and _is_joined(*numbers[:2]):
        return 1 if numbers[1].kind is Kind.ORDINAL else sum(map(_value, numbers[:2]))
    if numbers[1:] and numbers[1].text in ("dozen", "hundred", "thousand"):
        return _value(numbers[0]) * _value(numbers[1])
    return _value(numbers[0])


def wants_several(words: Words, is_plural: bool) -> bool:
    """ "Two of the cups" does, and "the largest of the three cups" does not."""
    if words.of_kind(Kind.ALL):  # "Every one", but not "the largest one of all".
        return words.of_kind(Kind.ALL, Kind.ONE)[0].kind is Kind.ALL
    if words.has("everything"):
        return True
    if words.of_kind(Kind.ORDINAL):
        return is_plural and words.has("first") and is_first_few(words)
    return is_plural and not words.has("one")


def is_first_few(words: Words) -> bool:
    """As in "the first two cups"."""
    kinds = [word.kind for word in words]
    return (Kind.ORDINAL, Kind.NUMBER) in zip(kinds, kinds[1:], strict=False)


def is_side(order: Order) -> bool:
    return order == Order(Measure.ACROSS, order.descending)


def _value(word: Token) -> int:
    return NUMBERS.get(word.text) or ORDINALS.get(word.text) or int(re.sub(r"\D", "", word.text))


def _is_joined(tens: Token, units: Token) -> bool:
    """As in "twenty-first"."""
    return units.start - tens.end == 1 and NUMBERS.get(tens.text, 0) >= 20 and _value(units) < 10
