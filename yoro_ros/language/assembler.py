"""From a group of tagged words to the `Reading` of its thing."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from yoro_ros.language import lexicon
from yoro_ros.language.groups import DENYING, NOUNS, QUALIFYING, Group, Role, Word, typed
from yoro_ros.language.lexicon import ATTRIBUTES, ON_THE_HEAD, ORDERS, SHADES, rivals_of, singular
from yoro_ros.language.reading import Claim, Measure, Order, Phrase, Reading, Relation
from yoro_ros.language.selection import excluded_by, number_in, orders_of, wants_several

MAX_LANDMARKS = 12
"""Any further ones are unread."""
ANYTHING = Phrase("item", "item", is_name=True)
"""The name of a subject that has none, as in "anything but the cup"."""

_WORN = lexicon.GARMENTS | ON_THE_HEAD
_RELATIONS = {role: Relation[role.name] for role in Role if role.name in Relation.__members__}
_RELATIONS |= {Role.AVOID: Relation.SAME, Role.FROM: Relation.APART}
_RELATIONS |= {Role.WITHOUT: Relation.WITH, Role.OFF: Relation.ON}


class Doubt(Exception):
    """Why a query is not to be answered."""


class _Name(NamedTuple):
    phrase: Phrase
    is_plural: bool = False
    compound: tuple[str, str] | None = None


class Assembler:
    """Of one query, which asks for its `subjects`."""

    def __init__(self, subjects: list[Group]) -> None:
        self._subjects, self._landmarks = subjects, 0

    def reading(self, group: Group) -> Reading:
        name, is_plural, compound = _name(group) if group.nouns else self._name_elsewhere(group)
        names, orders = [name], orders_of(group)
        claims, label = _attributes(group, name, is_plural)
        selecting = group.of(Role.COUNT, Role.RANK, Role.ORDER)
        # The landmark from which an order is counted comes first.
        linked = sorted(self._claims(group), key=lambda one: not one[0].of(Role.FROM))
        own = [*claims, *(claim for _, claim in linked)]
        for link, claim in linked:
            other = claim.landmarks[0].any_of[0] if claim.landmarks else ANYTHING
            if claim.relation is Relation.SAME and other.name == name.name:
                if (excluded := excluded_by(link)) and not claim.landmarks[0].claims:
                    orders, selecting = _without(orders, excluded), selecting + link.words
                    continue
                claim = _contrast(claim, link, group, own)
            elif claim.relation is Relation.PART and not (name.is_shown or other.is_shown):
                names.append(name._replace(text=f"{other.name.split()[-1]} {name.text}"))
            claims.append(claim)
        if not any(claim.relation is Relation.APART for claim in claims):  # Its landmark is unread.
            orders = tuple(one for one in orders if one.measure is not Measure.GAP)
        return Reading(
            tuple(names),
            tuple(dict.fromkeys(claims)),
            orders,
            every=wants_several(group, is_plural),
            count=(number_in(group.of(Role.COUNT)) or 1) if is_plural else 1,
            selector=typed(selecting) if selecting else "",
            label=" ".join([*label, name.text]),
            compound=compound,
        )

    def _name_elsewhere(self, group: Group) -> _Name:
        """Of "the left one": the subject's, or that of the thing which the subject is not."""
        subject, sources = self._subjects[0], list(self._subjects)
        for one in [] if subject.of(Role.THING) else subject.groups:
            # "Not the left cup" asks for another cup, and "don't touch the left cup" for nothing.
            is_asked = (
                subject.of(*NOUNS, *QUALIFYING) or one.of(*QUALIFYING) and not one.of(Role.AVOID)
            )
            sources += [one] if is_asked and one.of(Role.SAME, Role.AVOID, Role.AND) else []
        nouns = (
            [] if group.of(Role.THING) else next((one.nouns for one in sources if one.nouns), [])
        )
        name = _name(Group(_adjectives(group) + nouns)) if nouns else _Name(ANYTHING)
        return name._replace(is_plural=group.has("ones", "others", "things", "objects", "items"))

    def _claims(self, group: Group) -> list[tuple[Group, Claim]]:
        """What each group within it claims."""
        claims: list[tuple[Group, Claim]] = []
        for link in group.groups:
            said = [
                one for one in link.walk() if one.text[0].isalnum() and one.role is not Role.AND
            ]
            last = claims[-1][1] if claims else Claim("")
            relations = list(dict.fromkeys(_RELATIONS[one.role] for one in link.of(*_RELATIONS)))
            is_further = bool(link.of(Role.AND) and last.relation and not relations)
            relations = relations or _implied(link, last.relation if is_further else None)
            if verbs := link.of(Role.DOING):
                claims.append((link, Claim(typed(verbs))))
            if not (landmark := self._landmark(link, relations) if said else None):
                claims += [(link, Claim(typed(said)))] if len(said) > len(verbs) else []
            elif is_further and not verbs and (joined := _joined(last, landmark, link)):
                claims[-1] = link, replace(joined, words=typed([*claims[-1][0].walk(), *said]))
            else:
                negated = bool(link.of(*DENYING)) or is_further and last.negated
                for one in relations:
                    landmarks = (landmark,) * (2 if one is Relation.BETWEEN else 1)
                    is_hat = one is Relation.WITH and _head(landmark.any_of[0]) in ON_THE_HEAD
                    one = Relation.HEAD if is_hat else one
                    claims.append((link, Claim(typed(said), (), one, landmarks, negated)))
        return claims

    def _landmark(self, link: Group, relations: list[Relation]) -> Reading | None:
        """None if the group's claim cannot be checked."""
        if Relation.SAME in relations:
            return self.reading(link) if link.of(*NOUNS, *QUALIFYING) else None
        self._landmarks += bool(relations)
        if not relations or not link.of(*NOUNS) or self._landmarks > MAX_LANDMARKS:
            return None
        reading = self.reading(link)
        is_whole = Relation.PART in relations
        names = (one._replace(is_landmark=not (is_whole or one.is_shown)) for one in reading.any_of)
        return None if reading.any_of == (ANYTHING,) else replace(reading, any_of=tuple(names))


def _name(group: Group) -> _Name:
    parts = [word.text for word in group.nouns]
    at = parts.index("of", 1) - 1 if "of" in parts[1:] else len(parts) - 1
    head = group.nouns[at].token
    if head.name and head.name.is_shown:
        return _Name(head.name, head.is_plural)
    parts[at] = head.text if head.name else singular(head.text)
    text = " ".join([*(word.text for word in _adjectives(group)), *parts])
    is_compound = 0 < at == len(parts) - 1 and not head.name and len(parts[at]) > 2
    halves = (" ".join(parts[:-1]), parts[-1]) if is_compound and parts[at].isalpha() else None
    is_plural = head.is_plural or parts[at] != head.text
    return _Name(Phrase(text, " ".join(parts), is_name=True), is_plural, halves)


def _head(name: Phrase) -> str:
    return name.name.split()[-1]


def _adjectives(group: Group) -> list[Word]:
    """Those that no check knows, which are looked for with the name."""
    qualities = group.of(Role.ADJECTIVE, Role.ATTRIBUTE)
    return [one for one in qualities if one.role is Role.ADJECTIVE or one.text not in ATTRIBUTES]


def _attributes(group: Group, name: Phrase, is_plural: bool) -> tuple[list[Claim], list[str]]:
    """The claims of the group's own words, and the attributes that go into its label."""
    claims: list[Claim] = []
    label, is_person = [], _head(name) in lexicon.PEOPLE
    either = ("or", "/", "and") if is_plural else ("or", "/")  # "The red and blue blocks".
    shades = _shades(group)
    said = [word for word in group.words if word not in shades.values()]
    for before, word in zip([None, *said], said, strict=False):
        claim = Claim(typed([word]))
        if word.role is Role.ATTRIBUTE and word.text in ATTRIBUTES:
            # "The man in red" wears it, and the "blond man" is not blond all over.
            is_worn = is_person and any(word.at > noun.at for noun in group.nouns)
            label += [] if is_worn or word.text in label else [word.text]
            if is_worn or not is_person:
                claim = replace(claim, attribute=ATTRIBUTES[word.text])
            if before and before.text in either and claims and _are_rivals(claim, claims[-1]):
                other = claims.pop()
                words = f"{other.words} {before.text} {claim.words}"
                claim = Claim(words, other.attribute + claim.attribute)
            claims.append(claim)
        elif word.role is Role.ORDER and word.text not in ORDERS or _is_left_over(word, name):
            claims.append(claim)
    for colour, shade in shades.items():
        if any(one.attribute == (colour.text,) for one in claims):  # Not in "red or dark blue".
            claims.append(Claim(typed([shade, colour]), (both := _shaded(shade, colour),)))
            label = [both if one == colour.text else one for one in label]
    return claims, label


def _shades(group: Group) -> dict[Word, Word]:
    """The "light" of "light blue", by its colour."""
    pairs = pairwise(group.words)
    return {colour: shade for shade, colour in pairs if _shaded(shade, colour) in ATTRIBUTES}


def _shaded(shade: Word, colour: Word) -> str:
    is_said = shade.role is not Role.NOUN and colour.role is Role.ATTRIBUTE
    return f"{SHADES.get(shade.text)} {colour.text}" if is_said else ""


def _is_left_over(word: Word, name: Phrase) -> bool:
    """As are the "greasy" of a remembered gear, and a second name."""
    is_naming = word.role in (Role.NOUN, Role.ADJECTIVE, Role.ATTRIBUTE)
    return is_naming and word.token.name != name and singular(word.text) not in name.text


def _implied(link: Group, last: Relation | None) -> list[Relation]:
    """Of "man, blue shirt", of "near the window and the door", and of "pulling a suitcase"."""
    if last is not Relation.SAME and any(word.text in _WORN for word in link.nouns):
        return [Relation.WITH]
    return [last] if last else [Relation.NEAR] if link.of(Role.DOING) else []


def _joined(claim: Claim, landmark: Reading, link: Group) -> Claim | None:
    """With the second landmark of "between this and that", or of "near this or that"."""
    first = claim.landmarks[0]
    if claim.relation is Relation.BETWEEN and claim.landmarks[1] is first:
        return replace(claim, landmarks=(first, landmark))
    if link.has("or", "/") and not claim.negated:
        either = replace(first, any_of=first.any_of + landmark.any_of)
        return replace(claim, landmarks=(either, *claim.landmarks[1:]))
    return None


def _contrast(claim: Claim, excluded: Group, group: Group, own: list[Claim]) -> Claim:
    """Of a thing of the same name: "not the red one" is "not red". `own` are the subject's."""
    other = claim.landmarks[0]
    marks = _besides([one for one in other.claims if one.relation or one.attribute], own)
    # A shade is seen too faintly to let a thing of the forbidden colour pass, unless both have it.
    checked = [one for one in marks if not lexicon.is_shade(one.attribute)] or marks
    if len(checked) == 1 and not other.orders:
        return replace(checked[0], words=claim.words, negated=not checked[0].negated)
    if checked or other.orders:
        return claim
    # Nothing can tell "the dirty one" from the others, so the subject must have a mark of its own.
    attributes = (one.attribute for one in _besides(own, other.claims) if one.attribute)
    has_mark = orders_of(group) or not all(map(lexicon.is_shade, attributes))
    name = other.any_of[0]
    is_itself = other.claims and name.text == name.name and not _besides(other.claims, own)
    if is_itself or excluded.of(Role.AVOID) and not has_mark:
        raise Doubt("it cannot tell which one to leave alone; give a colour or a side")
    return Claim(claim.words)


def _besides(claims: Sequence[Claim], others: Sequence[Claim]) -> list[Claim]:
    """What two things share tells neither from the other, whatever the words for it."""
    shared = [replace(one, words="") for one in others if one.attribute or one.relation]
    return [one for one in claims if replace(one, words="") not in shared]


def _without(orders: tuple[Order, ...], denied: tuple[Order, ...]) -> tuple[Order, ...]:
    """A contrast adds nothing to an order: "the right cup, not the left one"."""
    if orders and not orders[0].negated:
        return tuple(replace(one, loose=len(orders) > 1) for one in orders)
    return orders + tuple(replace(one, negated=True, loose=False) for one in denied)


def _are_rivals(one: Claim, other: Claim) -> bool:
    both = one.attribute and other.attribute
    return bool(both) and rivals_of(one.attribute) == rivals_of(other.attribute)
