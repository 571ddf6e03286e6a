"""Finding the pictures that an annotation tool's export names by the tool's own paths."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from urllib.parse import unquote

from yoro_ros.errors import YoroError
from yoro_ros.files import files_below

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio's, on each file that it is given.


def pictures_of(export: Path, names: Collection[str], images: Path | None) -> list[Path]:
    """The files that `names` may mean: below `images`, or where tools put them in an export."""
    folder = (images or export.parent).resolve()
    named = [Path(os.path.normpath(folder / name)) for name in names]
    if len(named := list(filter(os.path.isfile, named))) == len(names):
        return named
    if images:
        return [*named, *files_below(folder)] if folder.is_dir() else []
    subsets, above = (export.stem.partition("_")[2], export.stem.rpartition("_")[2]), folder.parent
    usual = [folder / "images"]
    if folder.name.lower() == "annotations":  # CVAT's and COCO's instances_SUBSET.json
        usual += [parent / one for one in subsets for parent in (above / "images", above)]
        usual += [above / "images"]
    below = next((files_below(one) for one in usual if one.is_dir()), None)
    return [*named, *(below or filter(os.path.isfile, folder.iterdir()))]


def match_files(names: Iterable[str], pictures: Iterable[Path]) -> dict[str, Path]:
    """For each name that has one, the picture whose path ends most like it."""
    by_name = defaultdict(list)
    for picture in dict.fromkeys(pictures):
        by_name[_plain(picture.name)].append(picture)
    claims = defaultdict(list)
    for name in names:
        # Of a URL, the path; Label Studio serves local files as ?d=PATH.
        path = re.sub(r"\?\w+=.*", "", name.rpartition("?d=")[2])
        *folders, file = map(_plain, path.split("/"))
        spellings = (file, _UPLOAD_PREFIX.sub("", file))
        candidates = next((by_name[one] for one in spellings if one in by_name), [])
        candidates = [one for one in candidates if not _is_of_another_set(folders, one)]
        ranked = sorted((_likeness(folders, name, one), one) for one in candidates)
        if len(ranked) > 1 and ranked[-1][0] == ranked[-2][0]:
            both = f"{ranked[-1][1]} or {ranked[-2][1]}"
            raise YoroError(f"the boxes of {name} may be for {both}; name the folder that has one")
        for likeness, picture in ranked[-1:]:
            claims[picture].append((likeness, -len(folders), name))
    matched = {}
    for picture, rivals in claims.items():
        *others, best = sorted(rivals)
        if (
            others
            and others[-1][0] == best[0]
            and (best[0][0] < -best[1] or others[-1][1] == best[1])
        ):
            both = f"{others[-1][2]} or {best[2]}"
            raise YoroError(f"{picture} may be {both}; give the images as they were exported")
        matched[best[2]] = picture
    return matched


def _is_of_another_set(folders: list[str], picture: Path) -> bool:
    """day2/0001.jpg is not day1/0001.jpg, although photos/0001.jpg may be."""
    listed, own = folders[-1] if folders else "", _plain(picture.parent.name)
    stems = {re.sub(r"\d+", "0", one) for one in (listed, own)}
    return listed != own and len(stems) == 1 and not own.isdecimal()


def _likeness(folders: list[str], name: str, picture: Path) -> tuple[int, bool, int]:
    """How many folders they share; then the very spelling wins, and then the shallower file."""
    own = [_plain(part) for part in reversed(picture.parts[:-1])]
    shared = os.path.commonprefix([folders[::-1], own])
    return len(shared), name.rpartition("/")[2] == picture.name, -len(picture.parts)


def _plain(name: str) -> str:
    """Without what uploading, or another system's disk, changes in a name."""
    plain = unicodedata.normalize("NFC", unquote(name)).casefold().replace(" ", "_")
    return re.sub(r"[^-\w.]", "", plain)
