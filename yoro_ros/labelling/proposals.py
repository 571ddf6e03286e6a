"""Choosing what to say about an object, and what to ask for that is not there."""

from collections.abc import Sequence
from random import Random

from yoro_ros.image.colours import COLOURS
from yoro_ros.labelling.descriptions import (
    ANY,
    ORDERS,
    Clause,
    Description,
    Selector,
    fitting,
    select,
)
from yoro_ros.labelling.relations import CONTACT, INVERSE
from yoro_ros.labelling.scene_graph import Fact, SceneObject
from yoro_ros.labelling.vocabulary import Noun

# How often people use each mix of facts (f), clauses (c) and a selector (s).
_TERSE = {"s": 44, "f": 26, "fs": 15, "c": 7, "ff": 3, "fc": 2, "cs": 3}
_SHAPES = {
    "terse": _TERSE,
    "command": _TERSE,
    "long": {"f": 22, "fc": 21, "ff": 10, "c": 14, "s": 8, "fs": 8, "ffc": 7, "cs": 3, "cc": 3}
    | {"fcs": 2, "fcc": 2},
    "statement": {"cc": 35, "c": 25, "fc": 15, "fcc": 10, "cs": 7, "s": 8},
}
_ORDER_WEIGHTS = {"left": 6.0, "right": 6.0, "middle": 5.0, "front": 3.5, "back": 2.5}
_ORDER_WEIGHTS |= {"top": 2.0, "bottom": 2.0, "tall": 0.3, "dark": 0.5, "light": 0.5}
_SLOT_WEIGHTS = {"top": 5.0, "colour": 5.0, "without": 0.5, "partial": 0.8, "garment": 0.6}
_SLOT_WEIGHTS |= {"bottom": 0.7, "pose": 1.0}
_TELLING = CONTACT | set(INVERSE.values()) - {"has"}
_ORDINAL_ORDERS = ("left", "right", "top", "bottom", "front")


class Proposer:
    """Draws true descriptions of an object. Whether they single it out is for `resolve`."""

    def __init__(self, objects: Sequence[SceneObject], held_out: set[Noun], random: Random) -> None:
        self._objects, self._held_out, self._random = objects, held_out, random
        self._selectors: dict[tuple[SceneObject, ...], dict[SceneObject, list[Selector]]] = {}

    def word(self, obj: SceneObject) -> str:
        return self._random.choices(list(obj.words), list(obj.words.values()))[0]

    def shape(self, style: str) -> str:
        return self._random.choices(list(_SHAPES[style]), list(_SHAPES[style].values()))[0]

    def propose(self, obj: SceneObject, shape: str) -> Description | None:
        description = self._describe(obj, shape)
        if description is None:
            return None
        if description.head == ANY and (description.clauses or len(description.facts) > 1):
            description = description._replace(head=obj.noun.name)
        if "s" not in shape:
            return description
        group = tuple(fitting(self._objects, description))
        if len(group) == 1 and shape == "s" and self._random.random() < 0.6:
            return None  # people seldom place an object that has no look-alike
        selectors = self._selectors_among(group).get(obj)
        selector = self._selector(selectors) if selectors else None
        # Else every object in a crowd would get its ordinal, which people rarely count out.
        if selector is None or self._random.random() > 0.5**selector.rank:
            return None
        return description._replace(selector=selector)

    def propose_absent(self, noun: Noun, style: str) -> Description | None:
        """A description for a noun that is not there, worded like those for objects that are."""
        random = self._random
        phantom = SceneObject(noun, (0, 0, 1, 1))
        colour, other = random.sample(COLOURS + COLOURS[:2] + ("blue", "red"), 2)
        if noun.role == "person":
            for word in ("man", "woman", "guy", "lady", "boy", "girl", "kid", "child"):
                phantom.call(word, 2.0 if "man" in word else 0.6)
            phantom.facts = [
                Fact("top", colour, random.choice(["shirt", "shirt", "jacket", "sweater"])),
                Fact("bottom", other, random.choice(["pants", "shorts"])),
                Fact("pose", random.choice(["sitting", "standing"])),
                Fact("hair", random.choice(["dark", "blond"])),
                Fact(item := random.choice(["hat", "glasses", "tie"]), "", item),
            ]
        elif noun.role != "part":
            value = random.choices([colour, f"{colour} and {other}", "dark"], [8, 1, 1])[0]
            phantom.facts = [Fact("colour", value), Fact("partial", "")]
        # It borrows a real object's neighbours, so that the rest of the query is true.
        if donors := [t for t in self._objects if (t.role == "person") == (noun.role == "person")]:
            phantom.links = [link for t in random.choices(donors, k=2) for link in t.links]
        if not phantom.links:
            phantom.links = [("next_to", obj) for obj in self._objects if obj.sure]
        shape = self.shape(style) if random.random() < 0.7 else ""
        description = self._describe(phantom, shape)
        if description and "s" in shape:
            ordinal = Selector(random.choice(_ORDINAL_ORDERS[:2]), random.choice([1, 1, 2]))
            selector = self._selector([*map(Selector, ORDERS), ordinal])
            description = description._replace(selector=selector)
        return description

    def _describe(self, obj: SceneObject, shape: str) -> Description | None:
        facts = self._facts(obj, shape.count("f"))
        clauses = self._clauses(obj, shape.count("c"))
        if ("f" in shape and not facts) or ("c" in shape and not clauses):
            return None
        return Description(self.word(obj), facts, clauses, None, obj.role)

    def _facts(self, obj: SceneObject, count: int) -> tuple[Fact, ...]:
        chosen: list[Fact] = []
        left = obj.facts
        if obj.owner and obj.role in ("top", "bottom"):
            return ()  # "red shirt" is how people point at its wearer
        while left and len(chosen) < count:
            weights = [
                _SLOT_WEIGHTS.get(fact.slot, 1.3) * (0.25 if fact.value in ("dark", "light") else 1)
                for fact in left
            ]
            chosen += self._random.choices(left, weights)
            slot, _, item = chosen[-1]
            left = [f for f in left if f.slot != slot and not (item and f.item == item)]
        return tuple(chosen)

    def _clauses(self, obj: SceneObject, count: int) -> tuple[Clause, ...]:
        chosen: list[Clause] = []
        left = [link for link in obj.links if link[1].noun not in self._held_out] if count else []
        while left and len(chosen) < count:
            weights = [
                1.5 if name in _TELLING else other.area**0.5 * (2 if name == "next_to" else 1)
                for name, other in left
            ]
            relation, other = self._random.choices(left, weights)[0]
            head = self.word(other)
            facts = self._facts(other, int(self._random.random() < 0.4))
            facts = tuple(fact for fact in facts if fact.slot not in ("partial", "without"))
            landmark = Description(other.noun.name if head == ANY else head, facts, role=other.role)
            if relation == "part_of":
                rivals = tuple(fitting(self._objects, landmark))
                selectors = self._selectors_among(rivals).get(other)
                if selectors and self._random.random() < 0.5:
                    landmark = landmark._replace(selector=self._selector(selectors))
            chosen.append(Clause(relation, landmark))
            left = [(name, t) for name, t in left if name != relation and t is not other]
            flank = {"left_of": "right_of", "right_of": "left_of"}.get(relation)
            if flanks := [link for link in left if link[0] == flank]:
                left, count = flanks, max(count, 1 + (self._random.random() < 0.5))
        return tuple(chosen)

    def _selector(self, selectors: Sequence[Selector]) -> Selector:
        weights = [
            _ORDER_WEIGHTS.get(order, 1.2) * (0.3**rank if order != "front" or not rank else 0.05)
            for order, rank in selectors
        ]
        return self._random.choices(selectors, weights)[0]

    def _selectors_among(self, group: tuple[SceneObject, ...]) -> dict[SceneObject, list[Selector]]:
        if group and group not in self._selectors:
            selectors = [*map(Selector, ORDERS)]
            ranks = range(1, min(len(group) - 1, 5))
            selectors += [Selector(order, rank) for order in _ORDINAL_ORDERS for rank in ranks]
            picks = self._selectors[group] = {}
            for selector in selectors:
                if obj := select(group, selector):
                    picks.setdefault(obj, []).append(selector)
        return self._selectors.get(group, {})
