"""Train the tagger that marks each word's role, and write it into a model's folder.

    python tools/tagger/train.py other_sentences.txt train.jsonl

The files have people's sentences, whose tags are in `labels.txt`. It takes about ten minutes on
one core that has bfloat16. The dictionary only keeps words from being respelt.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from sentences import DEPTHS, Generator, Sentence, written
from slips import slips_of
from torch import nn

from yoro_ros.language import lexicon
from yoro_ros.language.groups import Role, Tag
from yoro_ros.language.reading import Phrase
from yoro_ros.language.tagger import ENDINGS, NAME, NAMES, TAGGER_FILE, UNKNOWN, features
from yoro_ros.language.tokens import Token
from yoro_ros.language.words import SPELLINGS
from yoro_ros.resources import shipped

VECTORS = "distilbert/distilbert-base-uncased"
"""The model whose input embeddings are the word vectors."""
COMPONENTS = 256
WIDTH = 96
HIDDEN = 128
BATCH = 640
"""In words."""
WRITTEN_SHARE = 0.2
OWN_VECTORS = 500
"""So many of the commonest words learn a correction to their vector."""
_ARTICLES = ("the", "a", "an")
_NO_NAMES = "hello hi hey ok okay yes no thanks sorry bye stop wait help go cancel where why you"
_NAMING = (Role.NOUN, Role.ADJECTIVE)
_ROLES = {role: index for index, role in enumerate(Role)}


def word_vectors() -> tuple[list[str], torch.Tensor]:
    pieces = Path(hf_hub_download(VECTORS, "vocab.txt")).read_text().splitlines()
    with safe_open(hf_hub_download(VECTORS, "model.safetensors"), "pt") as file:
        table = file.get_tensor("distilbert.embeddings.word_embeddings.weight")
    kept = [
        n for n, one in enumerate(pieces) if one.isascii() and one.isalpha() or one in ",;:&?/-.13"
    ]
    table = nn.functional.normalize(table[kept] - table[kept].mean(0))
    axes = torch.linalg.eigh(table.T @ table).eigenvectors[:, -COMPONENTS:]
    table = nn.functional.normalize(table @ axes) * COMPONENTS**0.5
    words = [UNKNOWN, NAME, NAMES, *(pieces[n] for n in kept)]
    return words, torch.cat([torch.zeros(3, COMPONENTS), table])


def similar_words(words: list[str], table: torch.Tensor, asked: set[str]) -> dict[str, list[str]]:
    """Neighbours that are not inflected, and that have no meaning of their own to the parser."""
    meaningful = {*asked, *lexicon.ATTRIBUTES, *lexicon.ORDERS, *lexicon.NUMBERS, *lexicon.ORDINALS}
    similar = {}
    for row in (n for n, word in enumerate(words) if word in asked):
        nearest = [words[n] for n in (table @ table[row]).topk(16).indices if n > 300]
        fitting = (one for one in nearest if one not in meaningful and len(one) > 2)
        endings = ("s", "ed", "ing", "ly", "est")
        kept = [a for a in fitting if all(a.endswith(e) == words[row].endswith(e) for e in endings)]
        similar[words[row]] = kept or [words[row]]
    return similar


class Network(nn.Module):
    def __init__(self, table: torch.Tensor, common: list[int]) -> None:
        super().__init__()
        self.table, self.own_rows = table, torch.zeros(len(table), dtype=torch.long)
        self.own_rows[common] = torch.arange(1, len(common) + 1)
        self.project = nn.Linear(COMPONENTS, WIDTH, bias=False)
        self.own = nn.Embedding.from_pretrained(torch.zeros(len(common) + 1, WIDTH), False, 0)
        self.endings = nn.Embedding.from_pretrained(torch.zeros(ENDINGS, WIDTH), False)
        self.lstm = nn.LSTM(WIDTH, HIDDEN, 2, batch_first=True, bidirectional=True, dropout=0.15)
        self.head = nn.Linear(2 * HIDDEN, len(Role) + 2 * DEPTHS)

    def vectors(self, rows: torch.Tensor, noise: float = 0.0) -> torch.Tensor:
        given = self.table[rows]
        return self.project(given + noise * torch.randn_like(given)) + self.own(self.own_rows[rows])

    def loss(self, batch: torch.Tensor) -> torch.Tensor:
        rows, endings, roles, places = batch.unbind(-1)
        ending = self.endings(endings) * (torch.rand(*endings.shape, 1) > 0.3)
        with torch.autocast("cpu"):
            states = self.lstm(self.vectors(rows, noise=0.4) + ending)[0]
        parts = self.head(states.float()).transpose(1, 2).split([len(Role), 2 * DEPTHS], 1)
        return sum(map(nn.functional.cross_entropy, parts, (roles, places)), torch.zeros(()))

    @torch.no_grad()
    def arrays(self) -> dict[str, np.ndarray]:
        vectors = self.vectors(torch.arange(len(self.table)))
        scales = vectors.abs().amax(1, keepdim=True) / 63  # Seven bits pack smaller.
        weights = {"scales": scales, "endings": self.endings.weight}
        weights |= {"head": self.head.weight.T, "head_bias": self.head.bias}
        lstm = self.lstm.state_dict()
        for layer in ("l0", "l0_reverse", "l1", "l1_reverse"):
            weights[f"input_{layer}"] = lstm[f"weight_ih_{layer}"].T.contiguous()
            weights[f"recurrent_{layer}"] = lstm[f"weight_hh_{layer}"].T.contiguous()
            weights[f"bias_{layer}"] = lstm[f"bias_ih_{layer}"] + lstm[f"bias_hh_{layer}"]
        halves = {key: one.half().numpy() for key, one in weights.items()}
        return halves | {"vectors": (vectors / scales).round().to(torch.int8).numpy()}


def roughened(sentence: Sentence, random: Random) -> Sentence:
    """As speech is transcribed, with no marks, or as people type in haste, with no articles."""
    no_marks, no_articles = random.random() < 0.3, random.random() < 0.05
    kept: Sentence = []
    begun = set()
    for word, tag in sentence:
        is_mark = word in ",.;?-:" and tag.role is not Role.AND
        begun |= {tag.depth} if tag.begins else set()
        if not (no_marks and is_mark and word != ":" or no_articles and word in _ARTICLES):
            is_blank = tag.role is Role.ACTION and (is_mark or word in _ARTICLES)
            kept.append(
                (word, Tag(Role.FILLER if is_blank else tag.role, tag.depth, tag.depth in begun))
            )
            begun.discard(tag.depth)
    return kept or sentence


def encoded(sentence: Sentence, rows: dict[str, int], random: Random) -> list[tuple[int, ...]]:
    """Some words are hidden, so that the network learns to read unknown ones by their place."""
    said: list[tuple[int, ...]] = []
    for word, tag in sentence:
        name = Phrase(word, word) if word in (NAME, NAMES) else None
        row, ending = features(Token(word, name=name, is_plural=word == NAMES), rows)
        chance = 0.06 if tag.role in _NAMING else 0.015 * (len(word) > 3)
        row = rows[UNKNOWN] if random.random() < chance else row
        said.append((row, ending, _ROLES[tag.role], 2 * tag.depth + tag.begins))
    return said


def batches(
    generate: Generator, people: list[Sentence], rows: dict[str, int], random: Random
) -> Iterator[torch.Tensor]:
    """Each has sentences of one length."""
    waiting = defaultdict(list)
    while True:
        sentence = random.choice(people) if random.random() < WRITTEN_SHARE else None
        is_phrase = sentence and not any(
            w in ("is", "are") or t.role is Role.ACTION for w, t in sentence
        )
        if sentence and is_phrase and sentence[0][0] in _ARTICLES and random.random() < 0.3:
            sentence = generate("opening") + sentence
        said = encoded(roughened(sentence or generate(), random), rows, random)
        waiting[len(said)].append(said)
        if len(waiting[len(said)]) * len(said) >= BATCH:
            yield torch.tensor(waiting.pop(len(said)))


def grammar_of(sentences: list[Sentence]) -> set[str]:
    """The common words that seldom name or describe a thing, or say what is to be done."""
    open_roles = (*_NAMING, Role.ATTRIBUTE, Role.COUNT, Role.ACTION, Role.DOING, Role.SPACE)
    said = [
        pair
        for one in sentences
        for pair in one
        if pair[1].role not in (Role.STEP, Role.DESTINATION)
    ]
    counts = Counter(word for word, _ in said)
    closed = Counter(word for word, tag in said if tag.role not in open_roles)
    nouns = Counter(word for word, tag in said if tag.role is Role.NOUN)
    grammar = {word for word, n in closed.items() if n >= 20 and n > 0.5 * counts[word]}
    kept = {word for word in grammar if nouns[word] < 0.04 * counts[word]}
    return kept | grammar & lexicon.ORDERS.keys() | {"please", "it", "me", "and", "find"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("written", type=Path, nargs="*", help="text files and manifests")
    parser.add_argument("--out", type=Path, default=shipped("models") / "yoro-open")
    parser.add_argument("--dictionary", type=Path, default="/usr/share/dict/american-english-huge")
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    random = Random(args.seed)
    torch.manual_seed(args.seed)

    words, table = word_vectors()
    rows = {word: row for row, word in enumerate(words)}
    dictionary = args.dictionary.read_text().split()
    rare = [one for one in dictionary if one.isalpha() and one.islower() and one not in rows]
    rare = [one for one in rare if not one.endswith(("s", "ing", "ed", "ly"))]
    listed = {one.split()[-1] for some in Generator(0, {}, []).classes.values() for one in some}
    generate = Generator(args.seed, similar_words(words, table, listed), rare)
    people = written(args.written)

    sample = [*people, *(Generator(1, {}, ["x"]).sample(40_000))]
    counts = Counter(word for one in sample for word, _ in one)
    grammar = grammar_of(sample)
    pairs = Counter(f"{a} {b}" for one in sample for (a, _), (b, _) in pairwise(one))
    pairs_kept = [
        p for p, n in pairs.items() if n >= 100 and all(w in grammar and w[1:] for w in p.split())
    ]
    slips = slips_of(
        Counter({word: n for word, n in counts.items() if n >= 3}),
        pairs_kept,
        grammar | set(lexicon.COLOURS),
        {*map(str.lower, dictionary), *words, *listed, *SPELLINGS, *lexicon.ORDERS},
    )
    people = [
        [(w, tag) for word, tag in one for w in slips.get(word, word).split()] for one in people
    ]

    common = [rows[word] for word, _ in counts.most_common() if word in rows][:OWN_VECTORS]
    network = Network(table, sorted({0, 1, 2, *common}))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, args.steps, pct_start=0.05)
    losses = []
    for step, batch in zip(
        range(args.steps), batches(generate, people, rows, random), strict=False
    ):
        loss = network.loss(batch)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if (step + 1) % 500 == 0:
            print(f"step {step + 1}: loss {np.mean(losses[-500:]):.3f}", flush=True)

    texts = {
        "words": words,
        "grammar": sorted({*grammar, *_NO_NAMES.split()}),
        "slips": slips,
        "meant": slips.values(),
    }
    stored = {key: np.frombuffer("\n".join(one).encode(), np.uint8) for key, one in texts.items()}
    np.savez_compressed(args.out / TAGGER_FILE, **network.arrays(), **stored)  # type: ignore[arg-type]


if __name__ == "__main__":
    main()
