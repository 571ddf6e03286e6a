"""False twins: true descriptions with one part changed, so that nothing in the image fits them.

That a thing is not known to be so is too little. The changed part must be ruled out for everything
that might go by the noun, however small or doubtful.
"""

from collections.abc import Iterator, Sequence

from yoro_ros.image.colours import COLOURS
from yoro_ros.labelling.descriptions import ANY, Clause, Description
from yoro_ros.labelling.relations import rules_out
from yoro_ros.labelling.scene_graph import Fact, SceneObject
from yoro_ros.labelling.vocabulary import ATTACHED, Noun

WRONG_COLOUR, WRONG_LANDMARK, WRONG_RELATION = TWIN_KINDS = (
    "absent_attribute",
    "absent_landmark",
    "absent_relation",
)
_DIRECTIONS = ("left_of", "right_of", "above", "below")


class Twins:
    """`absent` are nouns that are surely not in the image, and `held_out` are never written."""

    def __init__(
        self, objects: Sequence[SceneObject], absent: Sequence[Noun], held_out: set[Noun]
    ) -> None:
        self._objects = objects
        seen = {word for obj in objects for word in obj.possible_words}
        # A desk may be "the table", and a coffee table too.
        self._absent = [noun for noun in absent if seen.isdisjoint(noun.words)]
        self._present = [
            obj for obj in objects if obj.sure and obj.noun not in held_out and _is_solid(obj)
        ]

    def __call__(self, obj: SceneObject, true: Description, kind: str) -> list[Description]:
        """Every twin of that kind, for a description that is true of `obj`."""
        if true.head == ANY or obj.role == "part":
            return []
        subjects = self._namesakes(true.head)
        if kind == WRONG_COLOUR:
            return list(_recoloured(true, subjects))
        change = self._other_landmarks if kind == WRONG_LANDMARK else self._other_relations
        return [
            true._replace(clauses=(*true.clauses[:place], false, *true.clauses[place + 1 :]))
            for place, clause in enumerate(true.clauses)
            for false in change(clause, subjects)
            if all(other.relation != false.relation for other in true.clauses if other != clause)
        ]

    def _other_landmarks(self, clause: Clause, subjects: list[SceneObject]) -> Iterator[Clause]:
        """Of the same role, so that the words alone do not give the twin away."""
        relation, role = clause.relation, clause.landmark.role
        for noun in self._absent:
            if noun.role == role and relation != "part_of":
                yield Clause(relation, Description(noun.name, role=role))
        for other in self._present:
            false = Clause(relation, Description(other.noun.name, role=other.role))
            if (other.role == role or relation == "next_to") and self._is_false(false, subjects):
                yield false

    def _other_relations(self, clause: Clause, subjects: list[SceneObject]) -> Iterator[Clause]:
        if clause.landmark.role != "place":
            others = (clause._replace(relation=relation) for relation in _DIRECTIONS)
            yield from (one for one in others if self._is_false(one, subjects))

    def _is_false(self, clause: Clause, subjects: list[SceneObject]) -> bool:
        return all(
            rules_out(subject, clause.relation, landmark)
            for landmark in self._namesakes(clause.landmark.head)
            for subject in subjects
        )

    def _namesakes(self, word: str) -> list[SceneObject]:
        """What may be called so, and its kin: a cup may be a mug, and "man" is only a guess."""
        kin = {w for obj in self._objects if word in obj.possible_words for w in obj.noun.words}
        return [obj for obj in self._objects if not kin.isdisjoint(obj.possible_words)]


def _is_solid(obj: SceneObject) -> bool:
    return obj.role not in ATTACHED and obj.role != "place"


def _recoloured(true: Description, subjects: list[SceneObject]) -> Iterator[Description]:
    slot = "top" if true.role == "person" else "colour"
    item = next((fact.item for fact in true.facts if fact.slot == slot), "shirt" * (slot == "top"))
    kept = tuple(fact for fact in true.facts if fact.slot != slot)
    for colour in COLOURS:
        # "The man in red" may mean his trousers.
        is_false = all(
            (slot, colour) in obj.false_facts and ("bottom", colour) not in obj.possible_facts
            for obj in subjects
        )
        if is_false and colour not in true.head:
            yield true._replace(facts=(Fact(slot, colour, item), *kept))
