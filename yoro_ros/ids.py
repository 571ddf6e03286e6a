"""The ids of objects, which tracks and the map share."""

import itertools
import uuid

_RUN = uuid.uuid4().hex[:8]
_NUMBERS = itertools.count(1)


def new_id() -> str:
    """For a track, or for an object of the map. None is used again, even after a restart."""
    return f"{_RUN}-{next(_NUMBERS)}"
