"""What is timed: a model on a back end, with a frame size and a number of queries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import torch

from yoro_ros.bench import compiled_owl, stock
from yoro_ros.bench.models import is_seeded, model_to_time
from yoro_ros.engines.example_inputs import QUERIES
from yoro_ros.grounding.grounder import Grounder
from yoro_ros.model.stem import Size

Subject = Grounder | stock.StockOwlVit | compiled_owl.CompiledOwlVit


@dataclass(frozen=True)
class Setup:
    model: str
    backend: str
    preset: str = "balanced"
    seeded: bool = False

    def load(self) -> Subject:
        """Plain PyTorch gets the GPU if there is one, so that no baseline is slow."""
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        if self.model == stock.NAME:
            return stock.StockOwlVit(device, self.seeded)
        if self.model == compiled_owl.NAME:
            return compiled_owl.CompiledOwlVit(self.backend, self.seeded)
        if self.backend == "eager":
            return Grounder(model_to_time(self.model, self.seeded).to(device), preset=self.preset)
        return Grounder(model_to_time(self.model, self.seeded), self.backend, preset=self.preset)

    def load_as_served(self) -> Subject:
        """As the node would, which frees the layers that `load` keeps for counting operations."""
        if self.seeded or self.backend == "eager" or self.model in (stock.NAME, compiled_owl.NAME):
            return self.load()
        return Grounder.load(self.model, self.backend, preset=self.preset)


@dataclass(frozen=True)
class Case:
    setup: Setup
    size: Size
    queries: int

    @property
    def texts(self) -> list[str]:
        """All different, as the node would merge repeats."""
        laps = (divmod(index, len(QUERIES)) for index in range(self.queries))
        return [f"{QUERIES[index]} {lap or ''}".strip() for lap, index in laps]


def plan(
    models: Sequence[str],
    backends: Sequence[str],
    presets: Sequence[str],
    sizes: Sequence[Size],
    queries: Sequence[int],
    *,
    peers: bool,
    seeded: bool,
) -> list[Case]:
    """Every model on every back end, and then the first of those with one setting changed."""

    def usual(model: str, backend: str) -> Case:
        setup = Setup(model, backend, presets[0], is_seeded(model, seeded))
        return Case(setup, sizes[0], queries[0])

    cases = [usual(model, backend) for model, backend in product(models, backends)]
    first = cases[0]
    cases += [replace(first, setup=replace(first.setup, preset=preset)) for preset in presets]
    cases += [replace(first, size=size) for size in sizes]
    cases += [replace(first, queries=count) for count in queries]
    if peers:
        cases += [usual("yoro-base", "eager"), usual("pseudo-q", "eager")]
        cases += [usual(compiled_owl.NAME, backends[0]), usual(stock.NAME, "transformers")]
    return list(dict.fromkeys(cases))
