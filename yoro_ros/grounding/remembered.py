"""What may be the name of a remembered object."""

from yoro_ros.answer import Box
from yoro_ros.errors import InputError
from yoro_ros.grounding.object_store import ObjectStore, key_of
from yoro_ros.image.images import Pixels
from yoro_ros.language.names import name_key
from yoro_ros.language.tagger import load_tagger


def checked_name(name: str) -> str:
    """Its key. A name must not take the meaning from a word such as "left" or "the"."""
    words = name_key(name).split() if isinstance(name, str) else []
    if words and load_tagger().grammar.issuperset(words):
        raise InputError(f"{name!r} has a meaning of its own in queries; choose another name")
    return key_of(name)


def add_view(store: ObjectStore, name: str, rgb: Pixels, box: Box, negative: bool = False) -> int:
    checked_name(name)
    return store.add(name, rgb, box, negative)
