"""Where the shipped models, recipes and launch files are."""

from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).resolve().parent


def shipped(kind: Literal["models", "config", "launch"]) -> Path:
    """The folder of shipped files of one kind, in an installed package or in a checkout."""
    installed = _PACKAGE / "share" / kind
    return installed if installed.is_dir() else _PACKAGE.parent / kind
