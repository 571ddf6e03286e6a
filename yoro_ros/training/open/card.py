"""The card of a model that the `yoro-open` recipes made."""

from collections.abc import Mapping

from yoro_ros.training.recipe import Recipe


def card(recipe: Recipe, metrics: Mapping[str, float]) -> str:
    origin = f"from `{recipe.start}`" if recipe.start else "from scratch"
    lines = [
        "# yoro-open",
        "",
        f"Trained {origin} with `yoro train`, on OWL-ViT's towers (Google, Apache-2.0). Data:",
        "",
        *(f"    {path.name}" for path in recipe.data),
        "",
        "| On the images held out of that data | |",
        "|---|---|",
        *(f"| {name.replace('_', ' ')} | {value:.4g} |" for name, value in metrics.items()),
    ]
    return "\n".join(lines) + "\n"
