"""A recipe: the settings of one training run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field, TypeAdapter

from yoro_ros.training.settings import between

_Beta = Annotated[float, Field(ge=0, le=0.999999)]

# Keys that suit a run to its machine, and do not change what it learns.
MACHINE_KEYS = (
    "device_batch_size",
    "precision",
    "workers",
    "checkpoint_every",
    "log_every",
    "tensorboard",
)


def leaves(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value of a recipe, under its dotted key."""
    for key, value in values.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


@dataclass(frozen=True)
class Recipe:
    """Paths are relative to the working directory. docs/training.md explains each key."""

    task: str = "paper"
    data: tuple[Path, ...] = ()
    out: Path = Path("runs/model")
    start: str | None = None  # a model to go on training: a shipped name or a folder
    after: str | None = None  # without `start`: the recipe whose result is the start
    seed: int = between(0, 2**32 - 1, default=0)

    epochs: float = between(1e-6, 1e6, default=1.0)
    steps: int | None = between(1, 1e9, default=None)  # replaces `epochs`
    batch_size: int = between(1, 1e6, default=32)  # over all processes and accumulation
    device_batch_size: int | None = between(1, 1e6, default=None)  # rows in one forward pass
    precision: Literal["auto", "fp32", "fp16", "bf16"] = "auto"
    workers: int = between(0, 256, default=0)

    learning_rate: float = between(0, 1, default=1e-4)
    betas: tuple[_Beta, _Beta] = (0.9, 0.98)
    weight_decay: float = between(0, 10, default=0.01)
    warm_up: float = between(0, 1, default=0.1)  # a share of the steps
    schedule: Literal["linear", "cosine", "constant"] = "linear"
    clip_norm: float | None = between(1e-6, 1e6, default=None)
    average_decay: float | None = between(0, 0.999999, default=None)

    validations: int = between(1, 1e6, default=10)  # spread evenly over the run
    keep: Literal["best", "last"] = "best"
    checkpoint_every: int = between(1, 1e9, default=1000)  # steps; also at each validation
    log_every: int = between(1, 1e9, default=50)
    tensorboard: bool = True

    settings: Any = None  # the task's own section
    chosen: Any = field(default=frozenset(), compare=False)
    """The dotted keys that the user set, and did not leave to a shipped recipe."""

    def as_dict(self) -> dict[str, Any]:
        """The whole recipe, in the form that `load_recipe` reads."""
        values = TypeAdapter(Recipe).dump_python(self, mode="json", exclude={"chosen"})
        values[self.task] = values.pop("settings")
        return values

    def on_machine_of(self, other: "Recipe") -> "Recipe":
        return replace(self, **{key: getattr(other, key) for key in MACHINE_KEYS})

    def as_yaml(self) -> str:
        return yaml.safe_dump(self.as_dict(), sort_keys=False, allow_unicode=True)
