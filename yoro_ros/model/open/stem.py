"""The stem of `yoro-open`: OWL-ViT finds things, and the tokens say how each fits the query."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from yoro_ros.errors import YoroError
from yoro_ros.language.words import MAX_WORDS, Word, content_words, split_words
from yoro_ros.model.config import FULL, EncoderConfig
from yoro_ros.model.encoder import key_bias
from yoro_ros.model.hub import weights_stamp
from yoro_ros.model.open.adapter import Adapter
from yoro_ros.model.open.backbone import SOURCE, Backbone
from yoro_ros.model.open.candidates import Candidates, ImageFeatures
from yoro_ros.model.open.colours import BoxColours
from yoro_ros.model.open.owl import ImageTower, PhraseTokenizer
from yoro_ros.model.open.patch_grid import colour_grid, column_order, grid_for
from yoro_ros.model.open.pruning import Pruning
from yoro_ros.model.open.reader import Reader, TextFeatures
from yoro_ros.model.open.taught_words import TaughtWords
from yoro_ros.model.open.words import PADDING, Phrases, grammar_among, read_query
from yoro_ros.model.stem import Array, Size, Stem, Tensors, Tokens

_COLOUR_SAMPLES = 44  # along each side of a frame
_PRESET_PATCHES = {"fast": 64, "balanced": 130, "accurate": 196}  # Of B/32's 576.


@dataclass(frozen=True)
class OwlStemConfig:
    source: str = SOURCE
    """The hub repository of the towers, or a local copy of it."""
    towers: dict[str, Any] = field(default_factory=dict)
    """Their shape: the other fields of `Backbone`."""
    plain: bool = False
    """Squash every frame to a square, ground each query as it stands, and have no `full`."""
    patches: dict[str, int] = field(default_factory=dict)
    """For each preset but `full`, which is the published tower. Empty: the usual shares of it."""
    prompt: str = "a photo of a {}"
    """What the text tower is given for a phrase, unless the model is plain."""
    adapter_rank: int = 24
    tower_widths: tuple[int, ...] = ()
    """How many MLP neurons each layer of the image tower keeps. Empty: all."""
    candidates: int = 24
    text_layers: int = 2
    meaning_dropout: float = 0.2
    look_dropout: float = 0.5
    without: tuple[str, ...] = ()
    """Candidate features to leave out, for ablations."""
    taught_words: tuple[str, ...] = ()


def _is_released(tower: ImageTower) -> bool:
    return any(weight.is_meta for weight in tower.parameters())


class OwlStem(Stem):
    Config = OwlStemConfig
    resample = "area"
    sees_patches = True
    borrowed = ("image_tower", "text_tower", "full_tower")
    text_buckets = (8, 16, MAX_WORDS + 1)

    def __init__(self, config: OwlStemConfig, encoder: EncoderConfig) -> None:
        super().__init__()
        self.config, self.parses_queries = config, not config.plain
        self.backbone = backbone = Backbone(config.source, **config.towers)
        self._patch, native = backbone.patch, backbone.grid**2
        patches = config.patches or {
            name: count * native // Backbone.grid**2 for name, count in _PRESET_PATCHES.items()
        }
        if config.plain:
            most, self._counts = native, {k: math.isqrt(n) ** 2 for k, n in patches.items()}
        else:  # Another preset's grid must not be taken for that of `full`.
            most, self._counts = native * 7 // 8, {**patches, FULL: native}
        if not all(config.candidates <= self._counts[name] <= most for name in patches):
            raise ValueError(f"a preset must have {config.candidates} to {most} patches")
        self._fewest_full_rows = max(patches.values()) // backbone.grid + 1
        self.presets = tuple(self._counts)
        self.full_tower: ImageTower | None = None  # Loaded when it is first used.
        self._seeded = False
        with torch.device("meta"):  # Filling 600 MB only to replace it would slow every start.
            self.image_tower = backbone.new_image_tower()
            self.text_tower = backbone.new_text_tower()
        self.tokenizer = PhraseTokenizer(None)
        self.pruning = Pruning(config.tower_widths)
        self.pruning.apply_to(self.image_tower)
        self.adapter = Adapter(self.image_tower, config.adapter_rank).requires_grad_(False)
        self.colours = BoxColours(backbone.patch)
        self.taught = TaughtWords(config.taught_words, backbone.embedding)
        self.reader = Reader(
            encoder, config.text_layers, config.meaning_dropout, backbone.embedding
        )
        self.candidates = Candidates(
            encoder, config.look_dropout, config.without, backbone.embedding
        )
        self.detection_token = nn.Parameter(0.02 * torch.randn(1, 1, encoder.width))

    def fetch(self, folder: Path | None = None, released: bool = False) -> None:
        self.tokenizer = PhraseTokenizer(self.backbone.source)
        self.text_tower = self.backbone.load_text_tower()
        self._load_tower(full=False, layers=not released)

    def seed_borrowed(self) -> None:
        self._seeded = True
        self.image_tower = self.pruned_tower()
        self.text_tower = self.backbone.new_text_tower().requires_grad_(False)

    def _published_tower(self, layers: bool) -> ImageTower:
        if self._seeded:
            return self.backbone.new_image_tower().requires_grad_(False)
        return self.backbone.load_image_tower(layers)

    def pruned_tower(self, layers: bool = True) -> ImageTower:
        """The tower that the adapter corrects."""
        self.pruning.apply_to(tower := self._published_tower(layers))
        return tower

    def _load_tower(self, full: bool, layers: bool) -> ImageTower:
        if not full:
            self.adapter.merge_into(tower := self.pruned_tower(layers))
            self.image_tower = tower
            return tower
        self.full_tower = tower = self._published_tower(layers)
        return tower.to(self.detection_token.device) if layers else tower

    def _is_full(self, canvas: Size) -> bool:
        return canvas[1] // self._patch == self._counts.get(FULL)

    def tower(self, canvas: Size) -> ImageTower:
        if not self._is_full(canvas):
            return self.image_tower
        return self.full_tower or self._load_tower(True, layers=not _is_released(self.image_tower))

    def release(self) -> None:
        for tower in (self.image_tower, self.full_tower):
            if tower is not None and not _is_released(tower):
                tower.encoder.to("meta")  # Any further use of these layers then fails loudly.
                for weight in tower.parameters():  # One left in a mapped file keeps all its pages.
                    weight.data = weight.data.clone()

    def restore(self, canvas: Size) -> None:
        if _is_released(self.tower(canvas)):
            self._load_tower(self._is_full(canvas), layers=True)

    def released_from(self, canvas: Size) -> str | None:
        if not _is_released(self.tower(canvas)):
            return None
        digest = hashlib.sha256(f"{weights_stamp(self.backbone.source)} {self.config}".encode())
        for weight in (self.pruning.kept, *self.adapter.parameters()):
            digest.update(weight.numpy(force=True).data)
        return digest.hexdigest()

    def input_size(self, size: Size, preset: str = "balanced") -> Size:
        if preset not in self.presets:
            raise YoroError(f"this model has no preset {preset!r}; use {', '.join(self.presets)}")
        aspect, count = size[0] / size[1], self._counts[preset]
        if preset == FULL and self.backbone.pads:  # `layout` pads the shorter side.
            long = self.backbone.grid
            short = max(round(long * min(size) / max(size)), self._fewest_full_rows)
            columns, rows = (long, short) if aspect >= 1 else (short, long)
        elif self.config.plain or (preset in ("accurate", FULL) and 0.5 <= aspect <= 2):
            # These towers see most on the grid that they were trained on, even when squashed.
            columns = rows = math.isqrt(count)
        else:
            columns, rows = grid_for(aspect, count)
        return (columns * self._patch, rows * self._patch)

    def canvas(self, input_size: Size) -> Size:
        used = math.prod(input_size) // self._patch**2
        return (self._patch, self._patch * min(n for n in self._counts.values() if n >= used))

    def example_size(self, canvas: Size) -> Size:
        preset = next(name for name, n in self._counts.items() if n * self._patch == canvas[1])
        return self.input_size((4, 3), preset)

    def _order(self, size: Size, device: torch.device | None = None) -> Any:
        used, places = math.prod(size) // self._patch**2, self.canvas(size)[1] // self._patch
        return column_order(used, places, device)

    def arrange(self, pixels: Array) -> Array:
        (height, width), patch = pixels.shape[:2], self._patch
        patches = pixels.reshape(height // patch, patch, width // patch, patch, 3).swapaxes(1, 2)
        device = pixels.device if isinstance(pixels, Tensor) else None
        ordered = patches.reshape(-1, patch, patch, 3)[self._order((width, height), device)]
        return ordered.reshape(-1, patch, 3)

    def layout(self, sizes: Sequence[Size], canvas: Size) -> Tensors:
        """The boxes' scale, the colours' grid, and the tower's layout in the column's order."""
        size, side = sizes[0], max(sizes[0])
        columns, across = size[0] // self._patch, side // self._patch
        places = [n // columns * across + n % columns for n in self._order(size).tolist()]
        used = math.prod(size) // self._patch**2
        is_padded = self.backbone.pads and self._is_full(canvas)
        if is_padded:  # The rest of the square takes the place of the repeats.
            places[used:] = sorted(set(range(across**2)) - set(places))
        parts = []
        for part in self.tower(canvas).layout(side):
            others = part.shape[1] - across**2
            parts.append(part[:, [*range(others), *(others + place for place in places)]])
        if is_padded:
            parts.append((torch.arange(len(places)) < used).to(parts[0])[None, :, None])
        box_scale = parts[0].new_tensor([[[side / size[0], side / size[1]] * 2]])
        samples = side // self.colours.cell if self.config.plain else _COLOUR_SAMPLES
        return (box_scale, colour_grid(size, self._patch, samples).to(box_scale.device), *parts)

    def encode_image(self, pixels: Tensor, *layout: Tensor) -> ImageFeatures:
        box_scale, grid, *tower_layout = layout
        tower = self.tower((self._patch, int(pixels.shape[2])))
        embeddings, response, boxes = tower(pixels, *tower_layout)
        boxes = boxes * box_scale
        return ImageFeatures(embeddings, response, boxes, self.colours(pixels, boxes, grid))

    def words(self, text: str) -> list[Word]:
        return split_words(text) if self.config.plain else content_words(text)

    def read(self, text: str) -> tuple[list[int], Phrases]:
        words = [word.text for word in self.words(text)]
        if self.config.plain:
            return read_query(words)
        ids, pairs = read_query(words, grammar_among(words))
        prompt = self.config.prompt.replace
        return ids, [(a and prompt("{}", a), b and prompt("{}", b)) for a, b in pairs]

    def index_phrases(self, texts: Sequence[str]) -> tuple[Tensor, Tensor, list[str]]:
        """Lexicon ids [B, T], and for each word two indices [B, T, 2] into the distinct phrases.

        Index 0 is no phrase, so index n is entry n - 1 of the list.
        """
        numbers = {"": 0}
        all_ids, all_indices = [], []
        for text in texts:
            ids, phrases = self.read(text)
            indices = [numbers.setdefault(one, len(numbers)) for pair in phrases for one in pair]
            missing = MAX_WORDS + 1 - len(ids)
            all_ids.append(ids + [PADDING] * missing)
            all_indices.append(indices + [0, 0] * missing)
        return (
            torch.tensor(all_ids),
            torch.tensor(all_indices).unflatten(1, (-1, 2)),
            [*numbers][1:],
        )

    def tokenize(self, texts: Sequence[str]) -> Tensors:
        ids, indices, phrases = self.index_phrases(texts)
        return ids, indices, self.tokenizer(phrases), self.taught.occurrences(phrases)

    def encode_text(self, *tokens: Tensor) -> TextFeatures:
        ids, indices, phrase_ids, occurrences = tokens
        table = functional.pad(self.embed_names(phrase_ids, occurrences), (0, 0, 1, 0))
        return self.reader(ids, table[indices])

    def tokenize_names(self, names: Sequence[str]) -> Tensors:
        prompts = [self.config.prompt.replace("{}", name) for name in names]
        return self.tokenizer(prompts), self.taught.occurrences(prompts)

    def embed_names(self, ids: Tensor, occurrences: Tensor) -> Tensor:
        """[names, E]: what a patch's embedding is compared with."""
        return self.taught.forward(self.text_tower(ids), occurrences)

    def forward(self, text: Tensors, image: Tensors) -> Tokens:
        text, image = TextFeatures(*text), ImageFeatures(*image)
        is_full = int(image.boxes.shape[1]) == self._counts.get(FULL)
        length, count = text.mask.shape[1], self.config.candidates * (2 if is_full else 1)
        shortlist = self.candidates(text, image, count)
        x = torch.cat([text.tokens, shortlist.tokens, self.detection_token + text.tokens[:, :1]], 1)
        hide_padding = functional.pad(key_bias(text.mask, x.dtype), (0, count + 1))
        bias = functional.pad(shortlist.bias, (length, 1, length, 1)) + hide_padding
        extras = {"text_mask": text.mask, **shortlist._asdict()}
        return Tokens(x, bias, length, detection_count=1, extras=extras)
