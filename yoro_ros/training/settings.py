"""Text from a recipe to a typed dataclass. The field's type decides how a value is read.

YAML's own guesses are never used: it takes 1e-4 for a word, 010 for eight and `no` for false.
"""

import dataclasses
import difflib
import math
import types
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from yoro_ros.errors import YoroError

Settings = TypeVar("Settings")

_NOTHING = {"", "~", "null"}
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def between(low: float, high: float, default: Any) -> Any:
    """A dataclass field whose number, or each of whose numbers, lies from `low` to `high`."""
    return dataclasses.field(default=default, metadata={"range": (low, high)})


def suggestion(word: str, choices: Iterable[str]) -> str:
    choices = list(choices)
    close = difflib.get_close_matches(word, choices, n=1)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(choices)}"


def build(kind: type[Settings], values: Any, prefix: str = "") -> Settings:
    """An instance of the dataclass `kind` from nested dicts, lists and strings."""
    if is_nothing(values):
        values = {}
    if not isinstance(values, dict):
        raise YoroError(f"{prefix.rstrip('.')} is a section: give it indented 'key: value' lines")
    fields = {
        field.name: field
        for field in dataclasses.fields(kind)  # type: ignore[arg-type]
        if field.init and field.metadata.get("key", True)
    }
    hints = get_type_hints(kind)
    arguments = {}
    for key, text in values.items():
        if key not in fields:
            raise YoroError(f"unknown key {prefix}{key}; {suggestion(key, fields)}")
        arguments[key] = convert(hints[key], text, prefix + key)
        if "range" in fields[key].metadata:
            _check_range(arguments[key], fields[key].metadata["range"], prefix + key)
    for key, field in fields.items():
        if key not in arguments and field.default is field.default_factory is dataclasses.MISSING:
            raise YoroError(f"{prefix}{key} is missing; give it a value")
    return kind(**arguments)


def is_nothing(text: Any) -> bool:
    return isinstance(text, str) and text.strip().lower() in _NOTHING


def convert(kind: Any, text: Any, key: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, types.UnionType):  # only `X | None` is supported
        return None if is_nothing(text) else convert(arguments[0], text, key)
    if isinstance(kind, type) and origin is None and dataclasses.is_dataclass(kind):
        return build(kind, text, key + ".")
    if origin is tuple:
        items = [] if is_nothing(text) else text if isinstance(text, list) else [text]
        if arguments[-1] is not ... and len(items) != len(arguments):
            raise YoroError(f"{key} takes a list of {len(arguments)} values, such as [a, b]")
        return tuple(convert(arguments[0], item, key) for item in items)
    if not isinstance(text, str):
        raise YoroError(f"{key} takes one value, not a list or a section")
    return _scalar(kind, text.strip(), key)


def _scalar(kind: Any, text: str, key: str) -> Any:
    if get_origin(kind) is Literal:
        if text.lower() not in get_args(kind):
            raise YoroError(f"{key} cannot be {text!r}; choose from {', '.join(get_args(kind))}")
        return text.lower()
    if kind is bool:
        if text.lower() not in _TRUTH:
            raise YoroError(f"{key} is true or false, not {text!r}")
        return _TRUTH[text.lower()]
    if kind in (int, float):
        return _number(kind, text, key)
    if kind is Path and not text:
        raise YoroError(f"{key} is empty; give a path")
    return Path(text).expanduser() if kind is Path else text


def _number(kind: type, text: str, key: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise YoroError(f"{key} is a number, written like 2000, 0.5 or 1e-4, not {text!r}")
    if kind is int and not number.is_integer():
        raise YoroError(f"{key} is a whole number, not {text!r}")
    return kind(number)


def _check_range(value: Any, limits: tuple[float, float], key: str) -> None:
    low, high = limits
    for number in value if isinstance(value, tuple) else [value]:
        if number is not None and not low <= number <= high:
            raise YoroError(f"{key} must be from {low:g} to {high:g}, not {number:g}")


def plain(value: Any) -> Any:
    """Settings as the dicts, lists and scalars that YAML and JSON can write."""
    if dataclasses.is_dataclass(value):
        return {item.name: plain(getattr(value, item.name)) for item in dataclasses.fields(value)}
    if isinstance(value, tuple):
        return [plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value
