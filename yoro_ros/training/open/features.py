"""The frozen towers' outputs, computed once so that a training step runs only the small encoder."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save, save_file
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from yoro_ros.engines.offline import fast_encoder
from yoro_ros.engines.preprocess import resize_to
from yoro_ros.files import atomic_path
from yoro_ros.image.images import read_image, size_of
from yoro_ros.model.open.candidates import ImageFeatures
from yoro_ros.model.stem import Size, Tensors
from yoro_ros.model.yoro import Yoro
from yoro_ros.training.open.augment import crop
from yoro_ros.training.open.start import open_stem

Arrays = dict[str, Tensor]
_MAX_CROP, _MAX_MARGIN = 0.1, 0.5  # At each edge, as a share of the image.
_SHARD = 250  # images a cache file, so that an interrupted run keeps its work


@dataclass(frozen=True)
class TrainingView:
    """One way of showing every image. Mirrored and cropped pixels really pass through the tower."""

    preset: str
    mirrored: bool
    crop_seed: int | None
    zoomed_out: bool = False


def views_of(presets: Sequence[str], zoomed_out: int = 0) -> list[TrainingView]:
    """Every other view is mirrored. The first shows the whole image, and the others crop it.

    The last `zoomed_out` of those shrink it instead.
    """
    first_zoomed = max(1, len(presets) - zoomed_out)
    return [
        TrainingView(one, n % 2 == 1, n or None, n >= first_zoomed) for n, one in enumerate(presets)
    ]


def _image_encoder(model: Yoro, device: torch.device, size: Size) -> Callable[..., Tensors]:
    return fast_encoder(model.to(device), model.stem.layout([size], model.stem.canvas(size)), size)


class FeatureStore:
    """Runs a model's towers on `device`, and keeps the results in `folder` if there is one."""

    def __init__(self, model: Yoro, device: torch.device, folder: Path | None) -> None:
        self.device, self.folder = device, folder
        self._tower_at = cache(partial(_image_encoder, model, device))
        self.stem = stem = open_stem(model)
        adapter = save({key: value.cpu() for key, value in stem.adapter.state_dict().items()})
        self._tower = (repr(stem.config), hashlib.sha256(adapter).hexdigest())

    def images(self, paths: Sequence[Path], view: TrainingView) -> Arrays:
        """`ImageFeatures` by name, each [N, P, ...], and the `window` [N, 4] of pixels shown."""
        parts = list(self.shards(paths, view))
        return {name: torch.cat([part[name] for part in parts]) for name in parts[0]}

    def shards(self, paths: Sequence[Path], view: TrainingView) -> Iterator[Arrays]:
        for first in tqdm(range(0, len(paths), _SHARD), f"images at {view.preset}", disable=None):
            some = paths[first : first + _SHARD]
            files = [(str(path), path.stat().st_size, path.stat().st_mtime) for path in some]
            encode = partial(self._encode_images, some, view)
            yield self._cached((self._tower, view, files), encode)

    def texts(self, texts: Sequence[str]) -> Arrays:
        """Lexicon `ids` [N, T], and `indices` [N, T, 2] into the `phrases` embeddings [U, E].

        `taught` [U, words] says which taught words those phrases have.
        """
        ids, indices, phrases = self.stem.index_phrases(texts)
        key = (self.stem.backbone.source, phrases)
        table = self._cached(key, partial(self._encode_phrases, phrases))["phrases"]
        on_device = {"ids": ids.to(self.device), "indices": indices.to(self.device)}
        taught = functional.pad(self.stem.taught.occurrences(phrases), (0, 0, 1, 0))
        on_device["taught"] = taught.to(self.device)
        return {**on_device, "phrases": functional.pad(table, (0, 0, 1, 0))}

    def _cached(self, key: object, compute: Callable[[], Arrays]) -> Arrays:
        if self.folder is None:
            return compute()
        path = self.folder / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.safetensors"
        if path.is_file():
            return load_file(path, device=str(self.device))
        arrays = compute()
        with atomic_path(path) as unfinished:
            save_file(arrays, unfinished)
        return arrays

    def _half_precision(self) -> torch.autocast:
        return torch.autocast("cuda", torch.float16, enabled=self.device.type == "cuda")

    @torch.no_grad()
    def _encode_images(self, paths: Sequence[Path], view: TrainingView) -> Arrays:
        insets, stem = np.zeros((len(paths), 4)), self.stem
        if view.crop_seed is not None:
            most = -_MAX_MARGIN if view.zoomed_out else _MAX_CROP
            insets = most * np.random.default_rng(view.crop_seed).random(insets.shape)

        def show(path: Path, cuts: np.ndarray) -> tuple[Size, np.ndarray, list[int]]:
            rgb, window = crop(read_image(path), cuts, view.mirrored)
            size = stem.input_size(size_of(rgb), view.preset)
            return size, stem.arrange(resize_to(rgb, size, stem.resample)), window

        parts = []
        with ThreadPoolExecutor(4) as pool, self._half_precision():
            for size, pixels, window in pool.map(show, paths, insets):
                canvas = stem.canvas(size)
                encode = self._tower_at(stem.example_size(canvas))
                layout = (part.contiguous() for part in stem.layout([size], canvas))
                features = encode(torch.from_numpy(pixels)[None].to(self.device), *layout)
                corners = torch.tensor([window], dtype=torch.float32, device=self.device)
                parts.append([*(feature.half() for feature in features), corners])
        columns = map(torch.cat, zip(*parts, strict=True))
        return dict(zip((*ImageFeatures._fields, "window"), columns, strict=True))

    @torch.no_grad()
    def _encode_phrases(self, phrases: Sequence[str]) -> Arrays:
        table = torch.zeros(
            len(phrases), self.stem.backbone.embedding, dtype=torch.float16, device=self.device
        )
        ids = self.stem.tokenizer(phrases).to(self.device)
        lengths = ids.argmax(1) + 1
        with self._half_precision():
            for length in tqdm(lengths.unique().tolist(), "phrases", disable=None):
                for rows in (lengths == length).nonzero()[:, 0].split(512):
                    table[rows] = self.stem.text_tower(ids[rows, :length]).half()
        return {"phrases": table}
