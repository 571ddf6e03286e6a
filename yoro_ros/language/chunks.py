"""From tokens to chunks: each is a noun group, with the words that lead to it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from yoro_ros.language import lexicon
from yoro_ros.language.lexicon import ORDERS, Kind, singular
from yoro_ros.language.reading import Measure, Relation
from yoro_ros.language.tokens import EDGE, IN_A_GROUP, NOUNS, QUALITIES, Token

TOGETHER = (Relation.ON, Relation.WITH, Relation.AT, Relation.PART)
_SIDES = {"left": Relation.LEFT, "right": Relation.RIGHT}
_BEGINS_A_GROUP = (*IN_A_GROUP, Kind.DETERMINER, Kind.ALL)


class Words(list[Token]):
    def of_kind(self, *kinds: Kind) -> list[Token]:
        return [word for word in self if word.kind in kinds]

    def has(self, *texts: str) -> bool:
        return any(word.text in texts for word in self)

    @property
    def head(self) -> str:
        """The noun that says what it is: "cup" in "the coffee cups" and "a cup of tea"."""
        named = " ".join(word.text for word in self.of_kind(Kind.NOUN, Kind.NAME, Kind.OF))
        parts = [singular(part.split()[-1]) for part in named.split(" of ") if part]
        return next((part for part in parts if part not in lexicon.AMOUNTS), "".join(parts[:1]))


@dataclass
class Chunk:
    """ "That is on" and "the red table". Either may be empty."""

    lead: Words = field(default_factory=Words)
    group: Words = field(default_factory=Words)

    @property
    def relations(self) -> list[Relation]:
        """Two for "above and to the left of", and one for "sitting on top of"."""
        said = list(dict.fromkeys(word.relation for word in self.lead if word.relation))
        return [one for one in said if one not in TOGETHER][:2] or said[-1:]


def chunks_of(tokens: list[Token]) -> list[Chunk]:
    chunks: list[Chunk] = []
    for chunk in _split(tokens):
        last = chunks[-1] if chunks else Chunk()
        is_first = not any(one.group.head or one.group.of_kind(Kind.THING) for one in chunks)
        if _is_the_view(last, chunk, is_first):
            chunk.group[:] = chunk.group.of_kind(Kind.PLACE)
            chunks += [chunk] if chunk.group else []
        elif _is_partitive(last, chunk, is_first):
            picks_one = not last.group.of_kind(Kind.NUMBER, Kind.ALL, Kind.ONE)
            last.group += [chunk.lead[0]._replace(kind=Kind.ONE, text="one")] * picks_one
            last.group += chunk.group
        elif relation := _relation_of(last, chunk):
            places = [word._replace(kind=Kind.PREPOSITION) for word in last.group]
            chunk.lead[0:0] = [*last.lead, *places[:-1], places[-1]._replace(relation=relation)]
            chunks[-1] = chunk
        else:
            chunks.append(chunk)
    return chunks


def _split(tokens: list[Token]) -> Iterator[Chunk]:
    chunk = Chunk()
    for word, after in zip(tokens, [*tokens[1:], EDGE], strict=True):
        if chunk.group and _continues(chunk.group, word, after):
            chunk.group.append(word)
            continue
        if chunk.group or _ends_clause(chunk.lead, word, after):
            yield chunk
            chunk = Chunk()
        if word.kind is not Kind.FILLER:
            (chunk.group if word.kind in _BEGINS_A_GROUP else chunk.lead).append(word)
    yield chunk


def _continues(group: Words, word: Token, after: Token) -> bool:
    last, has_noun = group[-1], bool(group.of_kind(*NOUNS))
    if word.kind is Kind.OF:  # "A cup of tea" is one group, and "the lid of the cup" two.
        is_bare = after.kind in (Kind.NOUN, Kind.ATTRIBUTE) and after.text not in lexicon.VIEW
        return last.kind is Kind.NOUN and is_bare and last.text not in lexicon.PARTS
    if word.kind is Kind.AND:  # "The tall, thin and black bottle".
        return not has_noun and last.kind in QUALITIES and after.kind in QUALITIES
    if word.kind is Kind.FILLER:
        return not has_noun and after.kind in IN_A_GROUP
    if word.kind is Kind.DETERMINER:
        return last.kind is Kind.ALL or last.text == "both"
    if has_noun and last.kind is not Kind.OF:
        is_material = word.text in lexicon.NOUNS_TOO and after.kind is Kind.NOUN
        return word.kind in NOUNS or is_material and singular(after.text) not in lexicon.WORN
    if last.kind is Kind.PLACE and word.kind is Kind.ATTRIBUTE:  # "On the left, red shirt".
        return after.kind in IN_A_GROUP and singular(after.text) not in lexicon.WORN
    return word.kind in IN_A_GROUP


def _ends_clause(lead: Words, word: Token, after: Token) -> bool:
    """Whether the lead is to have no group, as in "with a lamp behind it"."""
    if not lead.of_kind(Kind.PREPOSITION, Kind.VERB, Kind.OF, Kind.SPEAKER):
        return False
    if lead[-1].kind in (Kind.IT, Kind.SPEAKER) and lead.of_kind(Kind.PREPOSITION, Kind.OF):
        return True
    shares_landmark = lead[-1].relation and word.text != ","  # "Above and to the left of".
    return word.kind is Kind.STOP or word.kind is Kind.AND and not shares_landmark


def _is_the_view(last: Chunk, chunk: Chunk, is_first: bool) -> bool:
    """The "picture" of "on the left of the picture", and the "me" of "nearest to me"."""
    led = chunk.lead[-1].text if chunk.lead else ""
    follows_place = bool(last.group) and last.group[-1].kind is Kind.PLACE
    if not chunk.group:
        return bool(chunk.lead.of_kind(Kind.SPEAKER)) and not chunk.lead.of_kind(Kind.VERB)
    if len(nouns := chunk.group.of_kind(*NOUNS, Kind.ATTRIBUTE)) != 1:
        return False
    if nouns[0].kind is Kind.NOUN and nouns[0].text in lexicon.VIEWERS:
        is_ordered = follows_place or bool(last.group.of_kind(Kind.PLACE))
        return is_ordered and led in ("to", "from", "away from") or follows_place and not led
    if [word.text for word in chunk.group] == ["the", "row"]:
        return led == "of" and follows_place
    if nouns[0].kind is not Kind.NOUN or nouns[0].text not in lexicon.VIEW:
        return False
    is_beside = nouns[0].text in lexicon.PICTURES and not last.lead.has("on", "in", "at", "towards")
    return led == "in" or led == "of" and follows_place and (is_first or not is_beside)


def _is_partitive(last: Chunk, chunk: Chunk, is_first: bool) -> bool:
    """As in "the second of the cups" and "all of the cups"."""
    if not last.group or last.group.of_kind(Kind.NOUN, Kind.NAME, Kind.THING) or not chunk.lead:
        return False
    if chunk.lead[1:] or not (chunk.lead.of_kind(Kind.OF) or chunk.lead.has("among", "amongst")):
        return False
    is_counted = bool(last.group.of_kind(Kind.ONE, Kind.NUMBER, Kind.ALL, Kind.ORDINAL))
    is_singular = all(singular(word.text) == word.text and not word.plural for word in chunk.group)
    is_side = len(last.group) == 1 and last.group[0].text in _SIDES
    is_among = last.lead.has("from") and not is_singular  # "Second from the left of the cups".
    is_beside = last.lead.of_kind(Kind.PREPOSITION) and not is_among or is_side and is_singular
    return bool(chunk.group) and (is_counted or is_first and not is_beside)


def _relation_of(last: Chunk, chunk: Chunk) -> Relation | None:
    """Of place words that lead to a landmark, as in "on the left side of" and "nearest to"."""
    places = [word.text for word in last.group.of_kind(Kind.PLACE)]
    has_landmark = chunk.group.of_kind(*NOUNS) or chunk.lead.of_kind(Kind.IT)
    if not places or last.group.of_kind(*NOUNS, Kind.ORDINAL) or not has_landmark:
        return None
    led, order = chunk.lead[0].text if chunk.lead else "", ORDERS.get(places[-1])
    if order and order.measure is Measure.DISTANCE and not order.loose:
        return Relation.APART if led in ("", "to", "from", "away from") else None
    side = next((_SIDES[word] for word in places if word in _SIDES), None)
    if led != "of" and not (side and led in ("to", "from")):
        return None
    if side or places == ["top"]:
        return side or Relation.ON
    return Relation.FRONT if places == ["front"] and not last.lead.has("on", "at") else Relation.AT
