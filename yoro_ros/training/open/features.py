"""The frozen towers' outputs, computed once so that a training step runs only the small encoder."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save, save_file
from torch import Tensor
from tqdm import tqdm

from yoro_ros.files import atomic_path
from yoro_ros.model.open.stem import OwlStem
from yoro_ros.runtime.preprocess import read_image, resize_to

Arrays = dict[str, Tensor]
IMAGE_FEATURES = ("embeddings", "response", "boxes", "colours")
_MAX_CROP = 0.1


@dataclass(frozen=True)
class View:
    """One way of showing every image. Mirrored and cropped pixels really pass through the tower."""

    side: int
    mirrored: bool
    crop_seed: int | None


def views_of(sides: Sequence[int]) -> list[View]:
    """Every other view is mirrored; the first two show the whole image."""
    return [View(side, n % 2 == 1, n if n >= 2 else None) for n, side in enumerate(sides)]


class FeatureStore:
    """Runs a stem's towers on `device`, and keeps the results in `cache` if there is one."""

    def __init__(self, stem: OwlStem, device: torch.device, cache: Path | None) -> None:
        self.stem, self.device, self.cache = stem, device, cache
        adapter = save({key: value.cpu() for key, value in stem.adapter.state_dict().items()})
        self._tower = (stem.config.source, hashlib.sha256(adapter).hexdigest())

    def images(self, paths: Sequence[Path], view: View) -> Arrays:
        """`IMAGE_FEATURES`, each [N, P, ...], and the `window` [N, 4] of pixels shown."""
        files = [(str(path), path.stat().st_size, path.stat().st_mtime) for path in paths]
        return self._cached((self._tower, view, files), lambda: self._encode_images(paths, view))

    def texts(self, texts: Sequence[str]) -> Arrays:
        """Lexicon `ids` [N, T], and `indices` [N, T, 2] into the `phrases` embeddings [U, 512]."""
        return self._cached((self.stem.config.source, texts), lambda: self._encode_texts(texts))

    def _cached(self, key: object, compute: Callable[[], Arrays]) -> Arrays:
        if self.cache is None:
            return compute()
        path = self.cache / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.safetensors"
        if path.is_file():
            return load_file(path, device=str(self.device))
        arrays = compute()
        with atomic_path(path) as partial:
            save_file(arrays, partial)
        return arrays

    def _half_precision(self) -> torch.autocast:
        return torch.autocast("cuda", torch.float16, enabled=self.device.type == "cuda")

    @torch.no_grad()
    def _encode_images(self, paths: Sequence[Path], view: View) -> Arrays:
        insets = np.zeros((len(paths), 4))
        if view.crop_seed is not None:
            insets = np.random.default_rng(view.crop_seed).uniform(0, _MAX_CROP, insets.shape)

        def show(index: int) -> tuple[np.ndarray, list[int]]:
            rgb = read_image(paths[index])
            height, width = rgb.shape[:2]
            left, top, right, bottom = (insets[index] * [width, height, width, height]).astype(int)
            window = [left, top, width - right, height - bottom]
            shown = resize_to(rgb[top : window[3], left : window[2]], size, self.stem.resample)
            return shown[:, ::-1] if view.mirrored else shown, window

        size = (view.side, view.side)
        layout = self.stem.layout([size], size)
        step = 128 if self.device.type == "cuda" else 4
        parts = []
        with ThreadPoolExecutor(4) as pool, self._half_precision():
            for first in tqdm(range(0, len(paths), step), f"images at {view.side}", disable=None):
                shown = pool.map(show, range(first, min(first + step, len(paths))))
                images, windows = zip(*shown, strict=True)
                pixels = torch.from_numpy(np.stack(images)).to(self.device).permute(0, 3, 1, 2)
                features = self.stem.encode_image(pixels.float(), *layout)
                window = torch.tensor(windows, dtype=torch.float32, device=self.device)
                parts.append([*(feature.half() for feature in features), window])
        columns = map(torch.cat, zip(*parts, strict=True))
        return dict(zip((*IMAGE_FEATURES, "window"), columns, strict=True))

    @torch.no_grad()
    def _encode_texts(self, texts: Sequence[str]) -> Arrays:
        ids, indices, phrases = self.stem.index_phrases(texts)
        table = torch.zeros(len(phrases) + 1, 512, dtype=torch.float16, device=self.device)
        by_length = sorted(range(len(phrases)), key=lambda index: len(phrases[index]))
        step = 4096 if self.device.type == "cuda" else 128
        with self._half_precision():
            for first in tqdm(range(0, len(phrases), step), "phrases", disable=None):
                chosen = by_length[first : first + step]
                tokens = self.stem.tokenizer([phrases[index] for index in chosen])
                table[1:][chosen] = self.stem.text_tower(tokens.to(self.device)).half()
        on_device = {"ids": ids.to(self.device), "indices": indices.to(self.device)}
        return {**on_device, "phrases": table}
