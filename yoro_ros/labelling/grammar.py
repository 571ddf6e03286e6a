"""Putting a description into words, in the many ways that people do."""

import re
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

import yaml

from yoro_ros.labelling.descriptions import ANY, Clause, Description, Selector
from yoro_ros.labelling.relations import CONTACT
from yoro_ros.labelling.scene_graph import Fact

_OPEN, _CLOSE = "\x02", "\x03"  # around the head noun, until its span is known
_NTH = (None, ("second", "2nd"), ("third", "3rd"), ("fourth", "4th"), ("fifth", "5th"))
_PLURAL = re.compile(
    r"\b(pants|jeans|shorts|\w*glasses|goggles|shades|skis|scissors|pliers|flowers|grapes|fries|"
    r"keys|cattle|\w*phones|tracks)$"
)
_UNCOUNTED = re.compile(
    rf"{_PLURAL.pattern}|\b(hair|broccoli|food|rice|pasta|bread|lettuce|luggage|meat)$"
)
_FURNITURE = re.compile(r"\b(table|chair|bench|desk|cabinet|shelf|door|stool)$")
_SPATIAL = frozenset({"next_to", "left_of", "right_of", "behind", "in_front_of"})
_PLACING = _SPATIAL | CONTACT | {"above", "below", "place"}  # These can follow "is".
_LOOSE = "~"
_TYPO_RATE = 0.03
_Choices = list["str | list[_Choices]"]


@cache
def phrases() -> Any:
    return yaml.safe_load(Path(__file__).with_name("phrases.yaml").read_text(encoding="utf-8"))


@cache
def _parse(template: str) -> _Choices:
    """A template as a sequence of texts and lists of options, each itself such a sequence."""
    stack: list[list[_Choices]] = [[[]]]
    for piece in re.split(r"([()|])", template):
        if piece == "(":
            stack.append([[]])
        elif piece == "|":
            stack[-1].append([])
        else:
            item = stack.pop() if piece == ")" else piece
            stack[-1][-1].append(item)
    return stack[0][0]


def indefinite(phrase: str) -> str:
    phrase = phrase.strip()
    if _UNCOUNTED.search(phrase.rstrip(_CLOSE)):
        return phrase
    return f"{'an' if phrase.lstrip(_OPEN).startswith((*'aeio', 'um')) else 'a'} {phrase}"


class Realiser:
    """A `strict` one uses no wording that says less than its description, and so might be true."""

    def __init__(self, random: Random, strict: bool = False) -> None:
        self._random, self._strict = random, strict
        self._phrases = phrases()

    def realise(
        self, description: Description, style: str
    ) -> tuple[str, tuple[tuple[int, int], ...]]:
        """The query, and its head noun's span if it has one.

        The styles are terse, long, statement and command.
        """
        terse = style == "terse" or (style == "command" and self._random.random() < 0.4)
        query = self._headless(description) if style == "terse" else None
        if style == "statement":
            query, style = self._statement(description), "long"
        if query is None:
            query = self._noun_phrase(description, terse, _OPEN + description.head + _CLOSE)
            if style == "command" and description.role in ("held", "food", "container"):
                style = "fetch"
            ranked = description.selector and style == "long" and self._random.random() < 0.8
            a_query = f"the {query}" if ranked or description.head == ANY else indefinite(query)
            query = self._fill(self._phrases["frames"][style], query=query, a_query=a_query)
        words = query.split()
        if self._random.random() < _TYPO_RATE:
            self._mistype(words)
        text = " ".join(words)
        start, end = text.find(_OPEN), text.find(_CLOSE) - 1
        return text.replace(_OPEN, "").replace(_CLOSE, ""), ((start, end),) if start >= 0 else ()

    def _headless(self, description: Description) -> str | None:
        """A query with no noun: "far right", or "red shirt" for its wearer."""
        head, facts, clauses, selector, _ = description
        chance = {ANY: 0.65, "person": 0.6}.get(head, 0)
        if clauses or len(facts) > 1 or self._random.random() >= chance:
            return None
        if not facts:
            return self._selector(selector, "alone") if selector and head == ANY else None
        said = self._fact(facts[0], "alone" if head == ANY else "before", description)
        if head != ANY and facts[0].slot not in ("top", "bottom", "hair"):
            return None
        if not said or not selector:
            return said or None
        if self._random.random() < 0.7 and (after := self._selector(selector, "after")):
            return f"{said} {after}"
        return f"{self._selector(selector, 'alone')} {said}"

    def _statement(self, description: Description) -> str | None:
        """As in "The cup is on the table next to the bottle." None if it says no place."""
        placing = [one for one in description.clauses if one.relation in _PLACING]
        others = tuple(one for one in description.clauses if one not in placing)
        subject = description._replace(clauses=others)
        placing.sort(key=lambda one: one.relation in _SPATIAL)
        places = self._clauses(description._replace(clauses=tuple(placing)), "statement")
        if not places and description.selector:
            place = self._selector(description.selector, "long").removeprefix("that is ")
            places, subject = [place.removeprefix("which is ")], subject._replace(selector=None)
        if not any(places):
            return None
        words = self._noun_phrase(subject, False, _OPEN + description.head + _CLOSE)
        verb = "are" if _PLURAL.search(description.head) else "is"
        forms = self._phrases["statement"]
        said = self._fill(forms["first"], subject=words, verb=verb, place=places[0])
        said += "".join(self._fill(forms["further"], place=place) for place in places[1:])
        return said + self._fill(forms["end"])

    def _noun_phrase(self, description: Description, terse: bool, head: str) -> str:
        """Attributes and position each go before or after the noun: Pseudo-Q's eleven templates."""
        random = self._random
        behind = "after" if terse else "long"
        before: list[str] = []
        after: list[str] = []
        for fact in description.facts:
            leads = {"colour": 0.95, "partial": 0.6, "hair": 0.3, "pose": 0.15}.get(fact.slot)
            leads = leads or (0.12 if terse else 0.0)
            said = self._fact(fact, "before", description) if random.random() < leads else ""
            if said:
                before.insert(0 if fact.slot == "partial" else len(before), said)
            elif not terse and after and fact.item and description.facts[0].item:
                after[-1] += f" and {self._garment(fact, description)['a_item']}"
            else:
                after.append(self._fact(fact, behind, description))
        after += self._clauses(description, "terse" if terse else "long")

        around = ""
        if selector := description.selector:
            trailing = self._selector(selector, behind)
            if trailing and random.random() < (0.55 if terse else 0.8):
                # After a clause, "on the left" would be read as the landmark's place.
                first = description.clauses or random.random() < 0.4
                after.insert(0 if first else len(after), trailing)
            elif selector.rank:
                around = self._selector(selector, "around")
            else:
                place = 0 if random.random() < 0.9 else len(before)
                before.insert(place, self._selector(selector, "before"))
        front = " ".join([*before, head])
        return " ".join([around.replace(_OPEN, front) if around else front, *after])

    def _selector(self, selector: Selector, form: str) -> str:
        order, rank = selector
        forms = self._phrases["selectors"]["ordinal" if rank else order]
        nth = self._random.choices(words, [3, 1])[0] if (words := _NTH[rank]) else ""
        return self._fill(forms.get(form, ""), side=order.split()[-1], nth=nth, head=_OPEN)

    def _fact(self, fact: Fact, form: str, description: Description) -> str:
        forms = self._phrases["facts"].get(fact.slot, self._phrases["facts"]["accessory"])
        return self._fill(forms[form], **self._garment(fact, description)) if form in forms else ""

    def _garment(self, fact: Fact, description: Description) -> dict[str, str]:
        """The words that a fact's templates ask for."""
        synonyms = self._phrases["synonyms"]
        context = "hair" if fact.slot == "hair" else description.role
        context = "furniture" if _FURNITURE.search(description.head) else context
        value, item = (
            self._fill(synonyms.get(f"{word} {context}") or synonyms.get(word, "{it}"), it=word)
            for word in ("" if fact.slot == "garment" else fact.value, fact.item)
        )
        return {
            "value": value,
            "item": item,
            "a_item": indefinite(f"{value} {item}") if item else "",
            "a_value": indefinite(value) if value else "",
        }

    def _clauses(self, description: Description, style: str) -> list[str]:
        relations = self._phrases["relations"]
        landmarks = [self._landmark(clause, description, style) for clause in description.clauses]
        if {clause.relation for clause in description.clauses} == {"left_of", "right_of"}:
            return [self._fill(relations["between"], it=landmarks[0], other=landmarks[1])]
        said: list[str] = []
        for (relation, landmark), it in zip(description.clauses, landmarks, strict=True):
            template = relations[relation]
            acts = relation in ("holding", "riding") and not self._strict
            if acts and self._random.random() < 0.35:
                template = self._phrases["actions"].get(landmark.head, template)
            words = self._fill(template, it=it)
            if style == "long" and relation in _SPATIAL and self._random.random() < 0.35:
                stances = self._phrases["stances"]
                words = f"{self._fill(stances.get(description.role, stances['thing']))} {words}"
            joins = said and style != "statement" and self._random.random() < 0.6
            said.append(f"and {words}" if joins else words)
        return said

    def _landmark(self, clause: Clause, subject: Description, style: str) -> str:
        landmark, terse = clause.landmark, style == "terse"
        words = self._noun_phrase(landmark, terse, landmark.head)
        draw = self._random.random()
        if landmark.head == subject.head and not landmark.selector:
            return f"another {words}" if draw < 0.6 else f"the other {words}"
        if terse and draw < 0.6:
            return words
        definite = (
            landmark.selector or landmark.role == "place" or style == "statement" or draw > 0.55
        )
        return f"the {words}" if definite else indefinite(words)

    def _mistype(self, words: list[str]) -> None:
        """Drop, double or swap a letter. Directions stay whole, for training to mirror."""
        index = self._random.randrange(len(words))
        word = words[index]
        if len(word.strip(_OPEN + _CLOSE)) < 6 or "left" in word or "right" in word:
            return
        at = self._random.randrange(2, len(word) - 3)
        middle = self._random.choice(
            [word[at + 1], word[at] * 2 + word[at + 1], word[at + 1 : at - 1 : -1]]
        )
        words[index] = word[:at] + middle + word[at + 2 :]

    def _fill(self, template: str, **words: str) -> str:
        return self._expand(_parse(template)).format(**words)

    def _expand(self, sequence: _Choices) -> str:
        return "".join(
            item.lstrip(_LOOSE) if isinstance(item, str) else self._expand(self._choose(item))
            for item in sequence
        )

    def _choose(self, options: list[_Choices]) -> _Choices:
        if self._strict:
            options = [one for one in options if not str(one[0]).startswith(_LOOSE)]
        return self._random.choice(options)
