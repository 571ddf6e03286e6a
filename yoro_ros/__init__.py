"""Tell a robot what to look for in plain words, and get its box."""

from typing import TYPE_CHECKING, Any

from yoro_ros.answer import Answer, Detection
from yoro_ros.errors import YoroError

if TYPE_CHECKING:
    from yoro_ros.grounding.grounder import Grounder
    from yoro_ros.map.object_map import ObjectMap

__all__ = ["Answer", "Detection", "Grounder", "ObjectMap", "YoroError"]


def __getattr__(name: str) -> Any:
    # Imported on demand, so that a planner's client does not load torch.
    if name == "Grounder":
        from yoro_ros.grounding.grounder import Grounder

        return Grounder
    if name == "ObjectMap":
        from yoro_ros.map.object_map import ObjectMap

        return ObjectMap
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
