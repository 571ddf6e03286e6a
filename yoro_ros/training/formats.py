"""The recipes and checkpoints of earlier releases, turned into today's as they are read."""

import logging
from typing import Any

log = logging.getLogger(__name__)

CHECKPOINT_VERSION = 4
"""Raise it in each release that changes a shipped recipe or the default model."""
DEFAULT_MODEL = "yoro-open"
# A checkpoint holds only the weights that learn, and the rest is read from the model that the run
# began with. For each format whose default model has been replaced: the name that it now ships as.
_FORMER_DEFAULTS = {1: "yoro-open-1"}
# Keys under `distil` that are gone, and how each was written when it did nothing.
_FORMER_KEYS = {
    **dict.fromkeys(["preset", "boxes"], ("None", "null")),
    **dict.fromkeys(["mosaic_share", "abreast_share"], ("0", "0.0")),
    "small_side": ("0.125",),
}


def convert_recipe(values: dict[str, Any]) -> dict[str, Any]:
    """`values` is a whole recipe, or one file or override of it. It is changed in place."""
    if "course" in values:
        values["task"] = values.pop("course")
    if str(_section(values, "open").pop("upgrade", "")).lower() in ("true", "yes", "on", "1"):
        values["open"]["plain"] = False
    for key, unused in _FORMER_KEYS.items():
        if str(_section(values, "distil").pop(key, unused[0])) not in unused:
            log.warning("distil.%s is passed over: the adapter learns from images alone", key)
    return values


def convert_checkpoint(state: dict[str, Any]) -> dict[str, Any]:
    """Its `begun_in` is the format of the run's first checkpoint. It is changed in place."""
    version, recipe = state["format_version"], convert_recipe(state["recipe"])
    encoder = _section(recipe, "open")
    for section, key in ((recipe, "start"), (encoder, "adapter_from")):
        if section.get(key) == DEFAULT_MODEL:
            section[key] = _FORMER_DEFAULTS.get(version, DEFAULT_MODEL)
    if version < 3:
        state["begun_in"] = version
        if not (recipe["start"] or encoder.get("adapter_from")):
            encoder.setdefault("plain", True)  # As was every model made from nothing.
    return state


def _section(values: dict[str, Any], name: str) -> dict[str, Any]:
    return section if isinstance(section := values.get(name), dict) else {}
