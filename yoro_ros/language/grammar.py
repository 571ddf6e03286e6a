"""From chunks to the things that a query names, and what it says of each."""

from dataclasses import dataclass, field

from yoro_ros.language import lexicon
from yoro_ros.language.chunks import TOGETHER, Chunk, Words
from yoro_ros.language.lexicon import ORDERS, Kind
from yoro_ros.language.reading import Relation
from yoro_ros.language.tokens import NOUNS, Token

_INVERSES = {
    **{Relation.LEFT: Relation.RIGHT, Relation.RIGHT: Relation.LEFT, Relation.NEAR: Relation.NEAR},
    **{Relation.ABOVE: Relation.BELOW, Relation.BELOW: Relation.ABOVE},
    **{Relation.BEHIND: Relation.FRONT, Relation.FRONT: Relation.BEHIND},
    **{Relation.APART: Relation.APART, Relation.WITH: Relation.AT},
}
_DEEPEST = 3
_JOINING = (Kind.AND, Kind.STOP, Kind.IS, Kind.THAT)


@dataclass(eq=False)
class Thing:
    words: Words = field(default_factory=Words)
    """Its noun group, and any later words that describe it."""
    links: list["Link"] = field(default_factory=list)
    others: list["Thing"] = field(default_factory=list)
    """What is listed after it, with "and", "or" or a comma."""
    depth: int = 0

    @property
    def tokens(self) -> list[Token]:
        said = [word for link in self.links for word in link.tokens]
        return [*self.words, *said, *(word for one in self.others for word in one.tokens)]


@dataclass(eq=False)
class Link:
    """With no relation, it is words that cannot be checked."""

    words: Words
    relation: Relation | None = None
    things: list[Thing] = field(default_factory=list)
    negated: bool = False

    @property
    def tokens(self) -> list[Token]:
        return [*self.words, *(word for thing in self.things for word in thing.tokens)]


class Grammar:
    """Attaches each chunk, from left to right, to `subject` or to the last landmark."""

    def __init__(self, chunks: list[Chunk]) -> None:
        self.subject = Thing()
        self._topic = self.subject  # What the clause is about.
        self._last = self.subject  # The last thing that was named.
        self._link: Link | None = None  # The last one,
        self._owner = self.subject  # and the thing that has it.
        for chunk, after in zip(chunks, [*chunks[1:], Chunk()], strict=False):
            self._take(chunk, starts_clause=bool(after.lead) and after.lead[0].kind is Kind.IS)

    def _take(self, chunk: Chunk, starts_clause: bool) -> None:
        lead, group = chunk.lead, chunk.group
        is_object = bool(lead) and lead[-1].kind is Kind.IT and not group
        if lead.of_kind(Kind.STOP) or lead.of_kind(Kind.IT) and not is_object:
            self._topic = self._last = self.subject
            self._link = None
        if not group:
            self._end_clause(chunk)
        elif lead and lead[-1].kind is Kind.OWNER and self._link and group[-1].kind is Kind.PLACE:
            self._take_own_side(chunk, self._link)
        elif lead and lead[-1].kind is Kind.OWNER:
            self._take_owned(chunk)
        elif not group.of_kind(Kind.NOUN, Kind.NAME, Kind.THING) and not self._is_landmark(chunk):
            self._describe(chunk)
        elif self._excludes_too(chunk):
            self._attach(self._owner, Relation.SAME, chunk, Thing(group)).negated = True
        elif self._names_subject(chunk):
            self._name_subject(chunk)
        elif relations := self._relations(chunk):
            self._relate(chunk, relations)
        elif lead.of_kind(Kind.NOT) or lead.has("but") and not self._excludes():
            self._attach(self._topic, Relation.SAME, chunk, Thing(group)).negated = True
        else:
            self._take_further(chunk, starts_clause)

    @staticmethod
    def _is_landmark(chunk: Chunk) -> bool:
        """As is "the red one" in "the cup next to the red one"."""
        return bool(chunk.group.of_kind(Kind.ONE, Kind.NUMBER) and chunk.relations)

    def _excludes(self) -> bool:
        return bool(self._link and self._link.negated)

    def _excludes_too(self, chunk: Chunk) -> bool:
        """The "or right" of "not the left or right cup"."""
        link, first = self._link, chunk.group[0].kind
        if not (link and link.negated and chunk.lead.has("or", "and")) or chunk.relations:
            return False
        if chunk.group.head:
            return link.relation is Relation.SAME and chunk.lead.has("or")
        is_ordered = link.things[0].words.of_kind(Kind.PLACE, Kind.ORDINAL)
        return first is Kind.DETERMINER or bool(is_ordered) and first in (Kind.PLACE, Kind.ORDINAL)

    def _names_subject(self, chunk: Chunk) -> bool:
        """The noun comes late in "on the table is a cup" and in "second from the left cup"."""
        words, lead = self.subject.words, chunk.lead
        if words.head or lead.of_kind(Kind.NOT) and not lead.has("non"):
            return False
        if words.of_kind(Kind.THING):
            return bool(lead.of_kind(Kind.IS)) and not chunk.relations
        if lead.has("but"):
            return self._excludes()
        is_counted = words.of_kind(Kind.ORDINAL) and chunk.group.of_kind(Kind.PLACE)
        return not chunk.relations or bool(is_counted)

    def _name_subject(self, chunk: Chunk) -> None:
        words = chunk.group
        if chunk.lead.has("non"):
            denied, words = Thing(Words(words[:1]), depth=1), Words(words[1:] or words)
            self.subject.links.append(Link(chunk.lead, Relation.SAME, [denied], negated=True))
        self.subject.words += [*(word for word in chunk.lead if word.text == "from"), *words]
        self._topic = self._last = self.subject
        self._link = None

    def _take_owned(self, chunk: Chunk) -> None:
        """In "the mug's handle", the mug gives its place to the handle."""
        owned, whole = self._last, Thing(self._last.words, depth=self._last.depth + 1)
        owned.words = chunk.group
        relation = Relation.PART if chunk.group.head in lexicon.PARTS else None
        owned.links.append(Link(chunk.lead, relation, [whole]))

    def _take_own_side(self, chunk: Chunk, link: Link) -> None:
        """ "The robot's left" is the image's. "The man's left" depends on the way that he faces."""
        head = self._last.words.head
        if head in lexicon.VIEWERS and not link.negated:
            self._owner.links.remove(link)
            self._owner.words += chunk.group
            self._link, self._last = None, self._owner
        elif head in lexicon.PEOPLE or link.negated or not link.relation:
            link.relation = None
            link.words += chunk.group
        else:  # What is "on the table's edge" is on the table.
            self._owner.links.append(Link(Words([*self._last.words, *chunk.group])))

    def _describe(self, chunk: Chunk) -> None:
        """Words with no noun: "is red", "second from the left", "not on the right"."""
        lead, group = chunk.lead, chunk.group
        is_placed = bool(group.of_kind(Kind.PLACE))
        if self._link and self._link.relation is Relation.WITH and _is_on_top(chunk):
            self._link.words += [*lead, *group]
            return
        about = self._named_by(lead)
        if about is None:
            is_apart = self._link and self._link.relation not in TOGETHER
            about = self._last if is_apart and (is_placed or self._excludes()) else self._topic
        self._report_verbs(about, lead)
        is_open = about.words.has("any", "all", "every", "anything", "everything")
        excepts = lead.has("but") and (is_open or about.words and group[0].kind is Kind.DETERMINER)
        if lead.of_kind(Kind.NOT) or excepts and not self._excludes():
            self._attach(about, Relation.SAME, chunk, Thing(group)).negated = True
        elif self._excludes_too(chunk):
            self._attach(self._owner, Relation.SAME, chunk, Thing(group)).negated = True
        elif is_placed and (lead.has("facing") or not any(word.text in ORDERS for word in group)):
            about.links.append(Link(Words([*self._said(lead), *group])))
        else:
            about.words += [*(word for word in lead if word.text in ("from", "in", "or")), *group]
            if group.has("one") and lead.of_kind(Kind.AND) and about is self.subject:
                self._link, self._last = None, about  # "Not the red one, the one on the right".

    def _named_by(self, lead: Words) -> Thing | None:
        """What a chunk is about, where its lead makes that certain."""
        if lead.of_kind(Kind.THAT) and not lead.has("and"):
            head = self._last.words.head
            is_other = head in lexicon.WORN or lead.has("who") and head not in lexicon.PEOPLE
            return self._topic if is_other else self._last
        is_denied = lead.of_kind(Kind.NOT) and not lead.has("without", "no")
        is_certain = lead.of_kind(Kind.IS, Kind.AND) or is_denied or not self._link
        return self._topic if is_certain else None

    def _relations(self, chunk: Chunk) -> list[Relation]:
        lead, head = chunk.lead, chunk.group.head
        if chunk.relations == [Relation.ON] and lead.has("in") and head in lexicon.WORN:
            return [Relation.WITH]
        if chunk.relations == [Relation.AT] and lead.has(*lexicon.GAZING):
            return [] if head in lexicon.VIEWERS else [Relation.APART]
        has = self._link and self._link.relation is Relation.WITH
        is_lacking = lead.has("no") or lead.has("nor") and has
        if is_lacking and not chunk.relations and self.subject.words.head:
            return [Relation.WITH]  # "With a vest but no helmet".
        if chunk.relations or not lead:
            return chunk.relations or [Relation.WITH] * (head in lexicon.WORN)
        if lead[-1].kind is Kind.OF:
            return [Relation.PART if self._last.words.head in lexicon.PARTS else Relation.AT]
        return [Relation.NEAR] * (lead[-1].kind is Kind.VERB)  # "Pulling a suitcase".

    def _relate(self, chunk: Chunk, relations: list[Relation]) -> None:
        lead, thing = chunk.lead, Thing(chunk.group)
        if lead and lead[-1].kind is Kind.OF and not chunk.relations:
            if self._last.words.head in lexicon.AMOUNTS:  # "A slice of the pizza".
                self._last.words += [lead[-1], *chunk.group]
                return
            about = self._last
        elif chunk.group.head in lexicon.WORN and relations == [Relation.WITH]:
            about = self._last if self._last.words.head in lexicon.PEOPLE else self._topic
        else:
            about = self._named_by(lead) or self._about(lead, relations[-1])
        self._report_verbs(about, lead)
        if _counts_from(about.words, chunk):
            about.words += [lead[-1]._replace(kind=Kind.PLACE, text="nearest")]
            relations = [Relation.APART]
        elif relations == [Relation.APART]:  # "The chair nearest to the door".
            about.words += [one._replace(kind=Kind.PLACE) for one in lead if one.text in ORDERS]
        for relation in relations:
            self._attach(about, relation, chunk, thing)

    def _about(self, lead: Words, relation: Relation) -> Thing:
        """It is the landmark in "by the lamp on the desk", not in "on the desk by the lamp"."""
        assert self._link
        if self._link.relation is Relation.SAME:
            return self._last
        if self._last.words.head in lexicon.WORN or lead.of_kind(Kind.VERB):
            return self._topic
        has = relation is Relation.WITH and self._link.relation is not Relation.WITH
        is_placed = relation in (Relation.ON, Relation.AT) and self._link.relation not in TOGETHER
        return self._last if has or is_placed else self._owner

    def _take_further(self, chunk: Chunk, starts_clause: bool) -> None:
        """A noun with no relation: the subject again, one more of a list, or another matter."""
        lead, thing, subject = chunk.lead, Thing(chunk.group), self.subject
        is_again = thing.words.head in ("", subject.words.head)
        is_joined = lead.of_kind(Kind.AND, Kind.STOP) and not lead.of_kind(
            Kind.IS, Kind.PREPOSITION
        )
        is_listed = is_joined and not starts_clause and not lead.has("but")
        if is_listed and self._link and self._link.things and not (is_again and lead.has(",")):
            self._coordinate(chunk, thing, self._link)
        elif is_listed and not subject.links and thing.words.head:
            subject.others.append(thing)
            self._topic = self._last = thing
            self._link = None
        elif is_again and not lead.of_kind(Kind.PREPOSITION):
            subject.words += [word for word in thing.words if word.kind not in (*NOUNS, Kind.OF)]
            self._topic = self._last = subject
            self._link = None
        else:
            self._attach(subject, None, chunk, thing)
            if starts_clause or lead.of_kind(Kind.STOP):  # "There is a window above it."
                self._topic = thing

    def _coordinate(self, chunk: Chunk, thing: Thing, link: Link) -> None:
        """A further landmark for the last preposition: "next to the window and the door"."""
        if link.relation is Relation.BETWEEN and len(link.things) == 1:
            link.things.append(thing)
        elif chunk.lead.has("or") and not link.negated:
            link.things[0].others.append(thing)
        else:
            relation = Relation.WITH if thing.words.head in lexicon.WORN else link.relation
            self._attach(self._owner, relation, chunk, thing).negated = link.negated
        thing.depth, self._last = self._owner.depth + 1, thing

    def _attach(self, owner: Thing, relation: Relation | None, chunk: Chunk, thing: Thing) -> Link:
        owner = owner if owner.depth < _DEEPEST else self.subject
        link = Link(self._said(chunk.lead), relation, [thing], bool(chunk.lead.of_kind(Kind.NOT)))
        owner.links.append(link)
        thing.depth = owner.depth + 1
        self._link, self._last, self._owner = link, thing, owner
        return link

    @staticmethod
    def _said(lead: Words) -> Words:
        """Less the words that only join it to the sentence."""
        joining = (*_JOINING, Kind.IT, Kind.SPEAKER)
        start = next((n for n, word in enumerate(lead) if word.kind not in joining), len(lead))
        return Words(lead[start:])

    @staticmethod
    def _report_verbs(about: Thing, lead: Words) -> None:
        """The "jumping" of "jumping over the fence" is not checked with the rest."""
        for verb in lead.of_kind(Kind.VERB):
            if verb.text not in lexicon.STANCES and verb.text.endswith("ing"):
                about.links.append(Link(Words([verb])))

    def _end_clause(self, chunk: Chunk) -> None:
        """The preposition left over in "with a lamp behind it" turns the last link round."""
        link, words = self._link, self._said(chunk.lead)
        if chunk.relations and link and link.things and link.relation in (Relation.WITH, None):
            link.relation = _INVERSES.get(chunk.relations[-1], Relation.WITH)
            link.words += words
        elif words.of_kind(Kind.VERB, Kind.NOT) or set(chunk.relations) - set(TOGETHER):
            self._topic.links.append(Link(words))


def _counts_from(words: Words, chunk: Chunk) -> bool:
    """As in "the second chair from the door"."""
    is_open = bool(words.of_kind(Kind.ORDINAL)) and not words.of_kind(Kind.PLACE)
    is_from = [word.text for word in chunk.lead] == ["from"]
    return is_open and is_from and chunk.group.head in lexicon.WAYS_OUT


def _is_on_top(chunk: Chunk) -> bool:
    """The end of "with a lamp on top", which is no order."""
    return [word.text for word in (*chunk.lead, *chunk.group)] == ["on", "top"]
