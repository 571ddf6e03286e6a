"""Holding stored tensors to those that a model expects."""

from collections.abc import Callable, Mapping
from pathlib import Path

from torch import Tensor

from yoro_ros.errors import YoroError


def matching(
    expected: Mapping[str, Tensor],
    stored: Mapping[str, Tensor],
    source: str | Path,
    stored_name: Callable[[str], str] = str,
) -> dict[str, Tensor]:
    """For each `expected` tensor the stored one, which must exist, be finite and have its shape."""
    for own, like in expected.items():
        if (name := stored_name(own)) not in stored:
            raise YoroError(f"{source} lacks the tensor {name}; it is incomplete, or another model")
        if stored[name].shape != like.shape:
            raise YoroError(
                f"{source}: {name} has shape {list(stored[name].shape)}, not {list(like.shape)}; "
                "it is of a model of another size"
            )
        if not stored[name].isfinite().all():
            raise YoroError(f"{source}: {name} is not finite; use an earlier checkpoint")
    return {own: stored[stored_name(own)] for own in expected}
