"""Where the shipped models, recipes and launch files are."""

from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).resolve().parent


def shipped(kind: Literal["models", "config", "launch"]) -> Path:
    """The folder of shipped files of one kind, in a checkout or below an install's prefix."""
    roots = [_PACKAGE.parent, *(prefix / "share" / "yoro_ros" for prefix in _PACKAGE.parents)]
    return next((root for root in roots if (root / "package.xml").is_file()), roots[0]) / kind
