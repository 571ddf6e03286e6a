"""True sentences about a photograph's boxes, and twins of them with one false part."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from yoro_ros.answer import Box
from yoro_ros.geometry.boxes import area, intersection
from yoro_ros.language.lexicon import COLOURS, PEOPLE, rivals_of
from yoro_ros.language.reading import Reading

SURFACES = ("dining table", "bed", "couch", "chair", "bench")
LAST_NOUNS = (
    *("stand", "case", "cover", "box", "bag", "rack", "brush", "cleaner", "manual", "poster"),
    *("toy", "charger", "sticker", "key", "tray", "mat", "hook", "basket", "cable", "lamp"),
    *("shelf", "magnet", "towel", "crate", "kit"),
)
_CARRIED = ("umbrella", "tie", "backpack", "handbag", "frisbee", "skateboard", "cell phone")
_SMALLEST = 0.002  # Of the image.


class Sentence(NamedTuple):
    text: str
    box: Box
    """Of its subject, even if it is false."""
    is_true: bool = True


Company = dict[str, Counter[str]]
"""For each category, in how many photographs each other one appears with it."""


def company_in(photographs: Iterable[Sequence[tuple[str, Box]]]) -> Company:
    company: Company = defaultdict(Counter)
    for names in (list(dict(boxes)) for boxes in photographs):
        for name in names:
            company[name].update(names)
    return dict(company)


class Scene:
    """`boxes` are complete for the categories of `company`."""

    def __init__(
        self,
        boxes: Sequence[tuple[str, Box]],
        size: Sequence[int],
        company: Company,
        seed: str,
    ) -> None:
        self.boxes, self._random = boxes, random.Random(seed)
        self.clear = [one for one in boxes if area(one[1]) > _SMALLEST * np.prod(size)]
        self.absent = [name for name in company if name not in dict(boxes)]
        things = dict(boxes).keys() - {"person"}
        self._odds = [1 + sum(company[one][name] for one in things) for name in self.absent]

    def some(self, choices: Sequence, most: int) -> list:
        return self._random.sample(list(choices), min(most, len(choices)))

    def _plausible(self) -> list[str]:
        """An absent thing that such a scene might well have. Nobody asks for a kitchen's zebra."""
        return self._random.choices(self.absent, self._odds)

    def statements(self, most: int) -> Iterator[Sentence]:
        """Each fits one instance alone, and has one or two landmarks."""
        facts: dict[tuple[str, Box], set[str]] = {one: set() for one in self.boxes}
        for one, other in permutations(self.boxes, 2):
            if other in self.clear and other[0] != one[0]:
                facts[one] |= {f"{words} the {other[0]}" for words in _relations(one[1], other)}
        for one in self.some([one for one in self.clear if facts[one]], most):
            said = self.some(sorted(facts[one]), self._random.choice([1, 2]))
            if sum(other[0] == one[0] and facts[other].issuperset(said) for other in facts) == 1:
                yield Sentence(f"the {one[0]} is {' and '.join(said)}", one[1])

    def wrong_sides(self, most: int) -> Iterator[Sentence]:
        names = [name for name, _ in self.boxes]
        lone = [one for one in self.clear if names.count(one[0]) == 1]
        for (name, box), other in self.some(list(permutations(lone, 2)), most):
            for side, wrong in permutations(["to the left of", "to the right of"]):
                if side in _relations(box, other):
                    yield Sentence(f"the {name} {wrong} the {other[0]}", box, False)

    def compounds(self, most: int) -> Iterator[Sentence]:
        for name, box in self.some(self.clear, most):
            yield Sentence(name, box)
            yield Sentence(f"{name} {self._random.choice(LAST_NOUNS)}", box, False)

    def twins(self, sentence: Sentence, reading: Reading) -> Iterator[Sentence]:
        """One for each claim, which alone is kept."""
        name = reading.any_of[0].name if reading.any_of else ""
        for claim in reading.claims:
            if claim.attribute and not claim.negated:
                said = {word for one in reading.claims for word in one.attribute}
                rivals = [one for one in rivals_of(claim.attribute) if one not in said]
                text = f"the {name} that is {self._random.choice(rivals or COLOURS)}"
            elif claim.landmarks and not claim.negated:
                carried = [one for one in _CARRIED if one in self.absent] if name in PEOPLE else []
                is_had = bool(re.match("with|wear|hold|carry", claim.words))
                other = self._random.choice(is_had and carried or self._plausible())
                landmark = re.escape(claim.landmarks[0].label.split()[0])
                lead = re.split(rf"(?:\b(?:the|an?) )?\b{landmark}", claim.words)[0].strip()
                lead = lead or "with"
                text = f"the {name} {lead} the {other}"
            else:
                continue
            yield Sentence(text, sentence.box, False)


def _relations(box: Box, other: tuple[str, Box]) -> Iterator[str]:
    """Only those that nobody would dispute."""
    (x0, y0, x1, y1), (name, (left, top, right, bottom)) = box, other
    inside, reach = intersection(box, other[1]) / area(box), np.sqrt(area([box, other[1]])).sum()
    across, down = max(left - x1, x0 - right), max(top - y1, y0 - bottom)
    if name in SURFACES and inside > 0.6 and area(box) < area(other[1]) / 2:
        yield "on"
    elif inside < 0.5 and max(across, down) < reach:
        if max(across, down) < reach / 3:
            yield "next to"
        if down < 0 and (x0 + x1) / 2 < left:
            yield "to the left of"
        if down < 0 and (x0 + x1) / 2 > right:
            yield "to the right of"
        if across < 0 and down > 0:
            yield "above" if y0 < top else "below"
