"""Score the parser on `held_out.txt`: the thing, its attributes and each relation.

    python tools/tagger/score.py [--commands commands.jsonl]

A row of the commands is {"text", "noun"}, and only its thing is scored.
"""

import argparse
import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from yoro_ros.language.lexicon import singular
from yoro_ros.language.parser import parse
from yoro_ros.language.reading import Reading


def noun_of(reading: Reading) -> str:
    return reading.any_of[0].name.split(" of ")[0].split()[-1]


def meaning_of(reading: Reading) -> list[str]:
    """In the notation of `held_out.txt`."""
    if reading.problem:
        return ["?"]
    first = (reading.listed or [reading])[0]
    parts = [noun_of(first)]
    for claim in first.claims:
        if claim.relation:
            parts.append(
                "-" * claim.negated + f"{claim.relation.name}:{noun_of(claim.landmarks[0])}"
            )
        parts += ["-" * claim.negated + one for one in claim.attribute]
    return parts


def score(read: Callable[[str], Reading] = parse) -> tuple[dict[str, float], list[str]]:
    """The share of things that are right, F1 for attributes and for relations, and the misses."""
    lines = Path(__file__).with_name("held_out.txt").read_text().splitlines()
    rows = [line.split(" => ") for line in lines if not line.startswith("#")]
    right: Counter[str] = Counter()
    total: Counter[str] = Counter()
    misses = []
    for query, label in rows:
        (thing, *meant), (found, *got) = label.split(), meaning_of(read(query))
        parts = [("thing", thing == found), ("whole", (thing, set(meant)) == (found, set(got)))]
        for one in meant + got:
            parts.append(("relations" if ":" in one else "attributes", one in meant and one in got))
        total.update(kind for kind, _ in parts)
        right.update(kind for kind, is_right in parts if is_right)
        misses += [] if parts[1][1] else [f"{query} => {found} {' '.join(got)}"]
    return {kind: right[kind] / total[kind] for kind in total}, misses


def share_of_nouns(commands: Path, read: Callable[[str], Reading] = parse) -> float:
    """How often the labelled noun is a word of the name that is looked for."""
    rows = [json.loads(line) for line in commands.read_text().splitlines()]
    right = 0
    for row in rows:
        reading = read(row["text"])
        names = [phrase.name for one in reading.listed or [reading] for phrase in one.any_of]
        words = {singular(word) for name in names for word in name.split()}
        right += singular(row["noun"].lower().split()[-1]) in words
    return right / len(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commands", type=Path)
    args = parser.parse_args()
    shares, misses = score()
    print(*misses, ", ".join(f"{kind} {share:.1%}" for kind, share in shares.items()), sep="\n")
    if args.commands:
        print(f"commands {share_of_nouns(args.commands):.1%}")


if __name__ == "__main__":
    main()
