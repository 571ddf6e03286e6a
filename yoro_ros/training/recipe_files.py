"""Reading a recipe from YAML files and command-line overrides."""

import dataclasses
import pkgutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from yoro_ros.errors import YoroError
from yoro_ros.files import read_text
from yoro_ros.resources import shipped
from yoro_ros.training.formats import convert_recipe
from yoro_ros.training.recipe import Recipe, leaves
from yoro_ros.training.settings import build, is_nothing, suggestion
from yoro_ros.training.task import Task

TASKS = {
    "paper": "yoro_ros.training.paper.task:PaperTask",
    "open": "yoro_ros.training.open.task:OpenTask",
    "distil": "yoro_ros.training.open.distil:DistilTask",
}
MAX_DEPTH = 8  # of `extends`


def task_class(name: str) -> type[Task]:
    return pkgutil.resolve_name(TASKS[name])


def shipped_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted((shipped("config") / "recipes").rglob("*.yaml"))}


def load_recipe(
    name: str | Path, overrides: Sequence[str] = (), overlays: Sequence[str] = ()
) -> Recipe:
    """Read a shipped recipe or a file; lay `overlays` over it, and then `key=value` overrides."""
    paths = [_find(str(each)) for each in (name, *overlays)]
    values: dict[str, Any] = {"out": "runs/" + "-".join(path.stem for path in paths)}
    chosen: set[str] = set()
    ours = [path.resolve() for path in shipped_recipes().values()]
    layers = _layers(paths[0])
    layers += [(None, layer) for path in paths[1:] for _, layer in _layers(path)]
    layers += [(None, _parse_override(override)) for override in overrides]
    for file, layer in layers:
        values = _merge(values, layer)
        if file not in ours:
            chosen |= dict(leaves(layer)).keys()
    try:
        return dataclasses.replace(build_recipe(values), chosen=frozenset(chosen))
    except YoroError as error:
        raise YoroError(f"recipe {name}: {error}") from None


def build_recipe(values: dict[str, Any]) -> Recipe:
    task = f"{values.get('task', Recipe.task)!s:.80}".strip().lower()
    if task not in TASKS:
        raise YoroError(f"unknown task {task!r}; {suggestion(task, TASKS)}")
    section = values.pop(task, {})
    recipe = build(Recipe, {**values, "task": task})
    settings: Any = build(task_class(task).Settings, section, task + ".")
    return dataclasses.replace(recipe, settings=settings)


def _find(name: str, beside: Path = Path()) -> Path:
    if (beside / name).is_file():
        return beside / name
    recipes = shipped_recipes()
    key = name.lower().removesuffix(".yaml")
    if key not in recipes:
        raise YoroError(f"no recipe file or shipped recipe {name!r}; {suggestion(key, recipes)}")
    return recipes[key]


def _layers(path: Path, depth: int = 0) -> list[tuple[Path | None, dict[str, Any]]]:
    """The files that a recipe extends and then its own, each with its values."""
    if depth > MAX_DEPTH:
        raise YoroError(f"{path}: 'extends' goes round in a circle; remove one of its links")
    values = _parse(read_text(path, max_megabytes=1), str(path))
    if not isinstance(values, dict):
        raise YoroError(f"{path} is no recipe: it needs 'key: value' lines")
    parent = values.pop("extends", "")
    below = (
        [] if is_nothing(parent) else _layers(_find(str(parent).strip(), path.parent), depth + 1)
    )
    if depth:
        values.pop("out", None)  # two recipes must not share a folder by accident
    return [*below, (path.resolve(), convert_recipe(values))]


class _Loader(yaml.BaseLoader):
    """Leaves every value as text: YAML takes 1e-4 for a word, 010 for eight and `no` for false."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        values = {}
        for key, value in node.value:
            if (name := _key(str(key.value))) in values:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1}: {name} is given twice")
            values[name] = self.construct_object(value, deep)
        return values


def _parse(text: str, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).split()).replace('in "<unicode string>",', "at")
        raise YoroError(f"{source} is not valid YAML: {cause}") from None


def _key(text: str) -> str:
    return text.strip().lower().replace("-", "_")


def _parse_override(override: str) -> dict[str, Any]:
    dotted, equals, text = override.partition("=")
    if not equals:
        raise YoroError(f"{override!r} is no override; write KEY=VALUE, such as epochs=2")
    # Only a list is read as YAML, so that a path may hold ':' or '#'.
    value: Any = _parse(text, override) if text.lstrip().startswith("[") else text
    for key in reversed(dotted.split(".")):
        value = {_key(key): value}
    return convert_recipe(value)


def _merge(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    merged = dict(under)
    if "epochs" in over and "steps" not in over:
        merged.pop("steps", None)  # or inherited steps would silently outrank these epochs
    for key, value in over.items():
        if isinstance(under.get(key), dict) and isinstance(value, dict):
            merged[key] = _merge(under[key], value)
        elif not (isinstance(under.get(key), dict) and is_nothing(value)):
            merged[key] = value
    return merged
