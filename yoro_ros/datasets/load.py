"""Tell a dataset's format, and read it."""

import logging
from collections.abc import Iterable
from pathlib import Path

from yoro_ros.datasets.berkeley import read_berkeley
from yoro_ros.datasets.coco import read_coco
from yoro_ros.datasets.copsref import read_copsref
from yoro_ros.datasets.images import ImageFinder
from yoro_ros.datasets.manifest import read_manifest
from yoro_ros.datasets.mdetr import read_mdetr
from yoro_ros.datasets.parsing import read_json
from yoro_ros.datasets.pickles import read_pickle
from yoro_ros.datasets.refer import read_refer
from yoro_ros.datasets.sample import Sample
from yoro_ros.datasets.splits import select_split
from yoro_ros.datasets.transvg import read_transvg
from yoro_ros.errors import YoroError

log = logging.getLogger(__name__)

FORMATS = (
    "a manifest (.jsonl), refs(BY).p, grefs(unc).json, SET_SPLIT.pth, referit_query_SPLIT.json, "
    "Cops-Ref.json, MDETR's JSON, or COCO-format boxes"
)
BOX_FILES = ("instances.json", "referit_bbox.json")
"""Some formats keep their boxes in one of these, beside the file that is named."""
PRETRAINING_FILES = (
    "final_flickr_separateGT_train.json",
    "final_mixed_train.json",
    *(f"finetune_{name}_train.json" for name in ("refcoco", "refcoco+", "refcocog")),
)
BENCHMARK_FILES = (
    *(f"finetune_refcoco{plus}_{s}.json" for plus in ("", "+") for s in ("val", "testA", "testB")),
    *(f"finetune_refcocog_{split}.json" for split in ("val", "test")),
)


def load_samples(
    path: str | Path, *, split: str | None = None, images: str | Path | None = None
) -> list[Sample]:
    """The samples of any supported dataset, in the file's order. It needs no images.

    `images` is the photographs' folder, where they are not beside the annotations. MDETR's whole
    folder stands for the pre-training mix.
    """
    path, images = Path(path).expanduser(), Path(images).expanduser() if images else None
    samples = _read(path, images)
    if not samples:
        raise YoroError(f"{path} holds no samples")
    return select_split(path, samples, split) if split else samples


def load_pretraining(
    folder: str | Path, *, images: str | Path | None = None, held_out: Iterable[str | Path] = ()
) -> list[Sample]:
    """The paper's pre-training mix from MDETR's folder, without any benchmark's held-out images.

    One RefCOCO dataset trains on images that another tests on, so every validation and test image
    is left out of all five files. `held_out` names further datasets to protect in the same way.
    """
    folder = Path(folder)
    for name in (*PRETRAINING_FILES, *BENCHMARK_FILES):
        if not (folder / name).is_file():
            raise YoroError(f"{folder} lacks {name}; unpack all of mdetr_annotations.tar.gz there")
    benchmarks = [*(folder / name for name in BENCHMARK_FILES), *held_out]
    protected = {
        sample.image.name
        for benchmark in benchmarks
        for sample in load_samples(benchmark)
        if sample.split != "train"
    }
    mix = [s for name in PRETRAINING_FILES for s in load_samples(folder / name, images=images)]
    samples = [sample for sample in mix if sample.image.name not in protected]
    log.info("%s: left out %d rows on held-out images", folder, len(mix) - len(samples))
    return samples


def _read(path: Path, images: Path | None) -> list[Sample]:
    if path.is_dir():
        if any((path / name).is_file() for name in PRETRAINING_FILES[:2]):
            return load_pretraining(path, images=images)
        raise YoroError(f"{path} is a folder; name an annotation file: {FORMATS}")
    find = ImageFinder(path, images)
    match path.suffix.lower():
        case ".jsonl" | ".ndjson":
            return read_manifest(path, images)
        case ".p" | ".pkl":
            return read_refer(path, read_pickle(path), find)
        case ".pth":
            return read_transvg(path, find)
        case ".json":
            return _read_json(path, find, images)
    raise YoroError(f"{path} is in no supported format; name {FORMATS}")


def _read_json(path: Path, find: ImageFinder, images: Path | None) -> list[Sample]:
    document = read_json(path)
    match document:
        case {"refs": _}:
            return read_copsref(path, document, find)
        case {"images": [{"caption": _}, *_], "annotations": _}:
            return read_mdetr(path, document, find)
        case {"images": [{"file_name": _}, *_], "annotations": _, "categories": _}:
            return read_coco(path, document, images)
        case [{"sentences": _}, *_]:
            return read_refer(path, document, find)
        case dict() if "referit_query" in path.name.lower():
            return read_berkeley(path, document, find)
        case {"image": _} | [{"image": _}, *_]:
            raise YoroError(f"{path}: a manifest has one object a line, and a name in .jsonl")
    raise YoroError(f"{path} holds no queries in a supported format; name {FORMATS}")
