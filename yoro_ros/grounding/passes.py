"""Work that takes several passes of a model, written so that other work can take turns with it."""

from collections.abc import Generator
from typing import TypeVar

Result = TypeVar("Result")
Passes = Generator[None, None, Result]
"""It yields between two passes, and returns the result."""


def finish(passes: Passes[Result]) -> Result:
    """Run them all."""
    try:
        while True:
            next(passes)
    except StopIteration as end:
        result: Result = end.value
        return result
