"""Tagged sentences for the tagger to learn from: generated ones, and people's.

In `grammar.txt`, a rule is `name = this | that`, and goes on over indented lines.

    (a|b|)     a choice; `3*` before an option makes it three times as likely
    $rule      another rule, or a class of `words.txt`; `$rule~s` is its plural
    @rule      the same, but alike each time in one sentence
    word:role  the role of a word, or of all the words of a rule or a choice
    name:role  before `=`, the role of the rule's own words, which otherwise are fillers
    {...}      a group, one deeper
    ^          the start of the next thing in a list
"""

import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from random import Random
from string import ascii_letters
from typing import Any

import yaml

import yoro_ros
from yoro_ros.language.groups import Role, Tag
from yoro_ros.language.tokens import Token, plain_text, tokenize

HERE = Path(__file__).parent
DEPTHS = 4
Sentence = list[tuple[str, Tag]]

_PIECE = re.compile(r"\):[a-z]+|[(){}|]|[^\s(){}|]+")
_EVENLY = 0.3
"""How often a choice ignores its weights, so that rare wordings are learned too."""
_ROLES = list(Role)
_CLOSED = (
    "colour",
    "quality",
    "sits",
    "state",
    "manner",
    "stance",
    "superlative",
    "part",
    "adverb",
)
"""Classes whose words no similar one may replace."""
_IRREGULAR = {"man": "men", "woman": "women", "person": "people", "child": "children"}
_IRREGULAR |= {"knife": "knives", "shelf": "shelves", "mouse": "mice", "loaf": "loaves"}


def plural(noun: str) -> str:
    if re.search(r"[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return _IRREGULAR.get(noun, noun + ("es" if re.search(r"(x|ch|sh|s)$", noun) else "s"))


def _entries(file: str) -> Iterator[tuple[str, str]]:
    text = re.sub(r"(?m)^#.*", "", (HERE / file).read_text())
    yield from re.findall(r"(?m)^(\S+) = (.*(?:\n .*)*)", text)


def _built_in_nouns() -> list[str]:
    package = Path(yoro_ros.__file__).parent
    groups = list(yaml.safe_load(next(package.rglob("vocabulary.yaml")).read_text()).values())
    groups += [
        one["nouns"] for one in yaml.safe_load(next(package.rglob("nouns.yaml")).read_text())
    ]
    names = (name.strip(" *").lower() for group in groups for name in re.split(r"[,/>]", group))
    return sorted({name.replace("-", " - ") for name in names if name})


def _options(pieces: Iterator[str], role: Role) -> tuple[list[list[Any]], Role | None]:
    """Up to a closing bracket, and its role. An item is (kind, value, its role, its rule's)."""
    options: list[list[Any]] = [[]]
    weights, closing = [1], ""
    for piece in pieces:
        if piece[0] in ")}":
            closing = piece[2:]
            break
        if piece == "|":
            options.append([])
            weights.append(1)
        elif re.fullmatch(r"\d+\*", piece):
            weights[-1] = int(piece[:-1])
        elif piece in "({":
            options[-1].append((piece, *_options(pieces, role), role))
        else:
            word, named = re.fullmatch(r"(.+?)(?::([a-z]+))?", piece).groups()  # type: ignore[union-attr]
            given = Role[named.upper()] if named else None
            kind = word[0] if word[0] in "$@" else ""
            options[-1].append((kind, word.removeprefix(kind), given, role))
    weighted = [one for one, weight in zip(options, weights, strict=True) for _ in range(weight)]
    return weighted, Role[closing.upper()] if closing else None


class Generator:
    """`similar` has words that may stand for a word of an open class, and `rare` any odd words."""

    def __init__(self, seed: int, similar: dict[str, list[str]], rare: list[str]) -> None:
        self._random, self._similar = Random(seed), similar
        self.classes = {
            name: [entry.replace("_", " ") for entry in body.split()]
            for name, body in _entries("words.txt")
        }
        self.classes["object"] += _built_in_nouns()
        self.classes["rare"] = rare
        self._rules = {}
        for head, body in _entries("grammar.txt"):
            name, _, role = head.partition(":")
            pieces = iter(_PIECE.findall(body))
            self._rules[name] = _options(pieces, Role[role.upper() or "FILLER"])[0]
            assert not list(pieces), f"a bracket too many in {name}"

    def __call__(self, rule: str = "query") -> Sentence:
        while True:
            self._said: Sentence = []
            self._chosen: dict[str, str] = {}
            self._begun: set[int] = set()  # Depths at which the next word begins a group.
            self._expand(self._rules[rule], 0, None)
            if 0 < len(self._said) < 45 and all(tag.depth < DEPTHS for _, tag in self._said):
                return self._said

    def sample(self, count: int, rule: str = "query") -> list[Sentence]:
        return [self(rule) for _ in range(count)]

    def _expand(self, options: list[list[Any]], depth: int, forced: Role | None) -> None:
        if self._random.random() < _EVENLY:
            options = list({id(one): one for one in options}.values())
        for kind, value, role, usual in self._random.choice(options):
            if kind == "{" and not forced:
                self._begun.add(depth + 1)
                self._expand(value, depth + 1, None)
            elif kind in ("(", "{"):
                self._expand(value, depth, forced or role)
            elif value == "^":
                self._begun.add(depth)
            elif not kind:
                self._say(value, depth, forced or role or usual)
            elif value in self._rules:
                self._expand(self._rules[value], depth, forced or role)
            else:
                self._say(self._word(value, kind == "@"), depth, forced or role or usual)

    def _word(self, entry: str, is_repeated: bool) -> str:
        name, _, ending = entry.partition("~")
        *first, last = self._random.choice(self.classes[name]).split()
        if name not in _CLOSED and last in self._similar and self._random.random() < 0.15:
            last = self._random.choice(self._similar[last])
        word = " ".join([*first, plural(last) if ending else last])
        return self._chosen.setdefault(name, word) if is_repeated else word

    def _say(self, words: str, depth: int, role: Role) -> None:
        for word in words.split():
            self._said.append((word, Tag(role, depth, depth in self._begun)))
            self._begun.discard(depth)


def tokens_of(text: str, slips: dict[str, str]) -> list[Token]:
    return list(tokenize(plain_text(text, bool), {}, slips))


def key_of(text: str) -> str:
    return f"{zlib.crc32(text.strip().encode()):08x}"


def encoded(tag: Tag) -> str:
    """Its role as a letter, and then its depth, to which 4 is added at the start of a group."""
    return f"{ascii_letters[_ROLES.index(tag.role)]}{tag.depth + DEPTHS * tag.begins}"


def written(files: list[Path]) -> list[Sentence]:
    """Those of people's sentences that `labels.txt` has tags for. A file is text or a manifest."""
    lines = (HERE / "labels.txt").read_text().splitlines()
    labels = dict(line.split() for line in lines if not line.startswith("#"))
    sentences = []
    for file in files:
        for line in file.read_text().splitlines():
            text = json.loads(line)["text"] if file.suffix == ".jsonl" else line
            tags = [
                Tag(_ROLES[ascii_letters.index(role)], int(place) % DEPTHS, int(place) >= DEPTHS)
                for role, place in re.findall(r"(\D)(\d)", labels.get(key_of(text), ""))
            ]
            if tags:
                words = [token.text for token in tokens_of(text, {})]
                sentences.append(list(zip(words, tags, strict=True)))
    return sentences
