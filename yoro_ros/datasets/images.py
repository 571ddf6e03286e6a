"""Where a published dataset's photographs are, and which of them are not there."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Literal

from yoro_ros.datasets.sample import Sample
from yoro_ros.errors import YoroError
from yoro_ros.geometry.boxes import intersection
from yoro_ros.image.images import read_size

Source = Literal["coco", "gqa", "flickr", "referit"]

# Where each collection's own archive, refer, TransVG and Pseudo-Q put it. {group} is IAPR TC-12's
# folder of a thousand images.
FOLDERS: dict[Source, tuple[str, ...]] = {
    "coco": (
        "train2014",
        "coco/train2014",
        "images/train2014",
        "images/mscoco/images/train2014",
        "other/images/mscoco/images/train2014",
    ),
    "gqa": ("gqa/images", "images"),
    "flickr": (
        "flickr30k-images",
        "flickr30k_images",
        "Flickr30k/flickr30k-images",
        "Flickr30k/flickr30k_images",
    ),
    "referit": (
        "referit/images",
        "iaprtc12/images/{group}",
        "saiapr_tc-12/{group}/images",
        "images/saiapr_tc-12/{group}/images",
        "images/{group}",
        "{group}/images",
        "{group}",
    ),
}


class ImageFinder:
    """Turns the image names of one annotation file into paths, whether or not the files exist.

    It looks below `images` if that is given, else around the annotation file. A collection's first
    image settles the folder for the rest.
    """

    def __init__(self, annotations: Path, images: Path | None = None) -> None:
        self._given = images is not None
        nearby = Path(os.path.abspath(annotations)).parents[:3]
        self._roots = [images] if images else [f / n for f in nearby for n in ("", "image_data")]
        self._settled: dict[Source, tuple[Path, str]] = {}
        self._paths: dict[tuple[Source, str], Path] = {}

    def __call__(self, source: Source, name: str) -> Path:
        if not isinstance(name, str) or not name.strip():
            raise ValueError(f"an image's name must be text, not {name!r:.80}")
        if (source, name) not in self._paths:
            if source not in self._settled:
                self._settled[source] = self._settle(source, name)
            self._paths[source, name] = _join(*self._settled[source], name)
        return self._paths[source, name]

    def _settle(self, source: Source, name: str) -> tuple[Path, str]:
        usual = [(root, folder) for root in self._roots for folder in FOLDERS[source]]
        flat = [(self._roots[0], "")]
        holding = (place for place in flat + usual if os.path.isfile(_join(*place, name)))
        existing = (place for place in usual if os.path.isdir(_join(*place, name).parent))
        return next(holding, None) or next(existing, None) or (flat if self._given else usual)[0]


def _join(root: Path, folder: str, name: str) -> Path:
    return root / folder.format(group=name.split(".")[0].zfill(5)[:2]) / name


def missing_images(samples: Iterable[Sample]) -> list[Path]:
    """Each image that is not a file, once, in order of first use."""
    images = dict.fromkeys(sample.image for sample in samples)
    return [image for image in images if not os.path.isfile(image)]


def require_images(samples: Iterable[Sample]) -> None:
    """Refuse, with their number, if any images are missing."""
    by_image = {sample.image: sample for sample in samples}
    if missing := missing_images(by_image.values()):
        raise YoroError(
            f"{len(missing):,} of {len(by_image):,} images are missing, such as {missing[0]}; "
            "put them there or name their folder (see docs/training.md)"
        )


def require_boxes_in_view(source: Path, samples: Iterable[Sample]) -> None:
    """Refuse a row whose box misses its image: it is of another image, or in other units."""
    size_of = cache(read_size)
    for index, sample in enumerate(samples):
        if sample.box is None:
            continue
        width, height = size_of(sample.image)
        if not intersection([sample.box, *sample.others], (0, 0, width, height)).all():
            place = f"{source}:{sample.line}" if sample.line else f"{source}, row {index}"
            raise YoroError(
                f"{place}: the box of {sample.text!r:.60} lies outside its {width}x{height} image "
                f"{sample.image.name}; give [x, y, width, height] in that image's pixels"
            )
