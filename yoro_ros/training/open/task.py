"""Training and fine-tuning the small encoder of `yoro-open` on cached tower features."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import cycle, islice, product

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from yoro_ros.datasets.sample import EXAMPLE, Sample
from yoro_ros.errors import YoroError
from yoro_ros.geometry.boxes import CORRECT_IOU
from yoro_ros.labelling.statistics import spatial_words
from yoro_ros.labelling.twins import TWIN_KINDS
from yoro_ros.model.config import PRESETS
from yoro_ros.model.head import Guesses, Prediction
from yoro_ros.model.stem import Tokens
from yoro_ros.training.open.cached_dataset import CachedDataset, Inputs, is_held_out
from yoro_ros.training.open.calibration.fitting import even_errors, regress
from yoro_ros.training.open.features import FeatureStore, views_of
from yoro_ros.training.open.inventory import KIND, inventory
from yoro_ros.training.open.losses import best_iou, open_losses
from yoro_ros.training.open.settings import OpenSettings
from yoro_ros.training.open.start import ABOUT, add_words, open_stem, read_data, starting_model
from yoro_ros.training.optimiser import trainable
from yoro_ros.training.recipe import Recipe
from yoro_ros.training.task import Batch, Task, Validation

_MAX_CHECKED_ROWS = 2000  # of each source
_PARTS = 2
_WORDS = "stem.taught.offsets"
# What the score is calibrated for: mostly people's wording, and one query in five in vain. People's
# queries count apart by whether they name a place, as those that go by looks alone are the harder.
_CALIBRATION_MIX = {"by_looks": 0.4, "by_place": 0.3, "generated": 0.1, "absent": 0.2}
_SOURCES = {"written": ["by_looks", "by_place"], "generated": ["generated"]}


def _group(sample: Sample) -> str:
    if sample.box is None:
        return "near_miss" if sample.kind in TWIN_KINDS else "absent"
    if sample.labelled_by:
        return "generated"
    return "by_place" if spatial_words(sample.text) else "by_looks"


class OpenTask(Task):
    Settings = OpenSettings
    settings: OpenSettings
    about, stored_as = ABOUT, torch.float16

    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        super().__init__(recipe, device)
        if recipe.workers:
            raise YoroError("this recipe gathers its batches on the device; set workers=0")
        self.samples = read_data(recipe)
        if self.settings.boxes:
            self.samples += inventory((one.image for one in self.samples), self.settings.boxes)
        self._order, self._checked = self._split()
        self.model = starting_model(recipe.start, self.settings)
        names = {one.category for one in self.samples if one.kind == EXAMPLE and one.box}
        if names and self.settings.word_learning_rate:
            add_words(self.model, sorted(names))
        self.stem = open_stem(self.model.to(device))
        self._start = {name: w.detach().clone() for name, w in trainable(self.model).items()}
        for preset in self.settings.views:
            self.stem.input_size((1, 1), preset)  # It refuses a wrong one, before hours of work.
        views = views_of(self.settings.views, self.settings.zoomed_out_views)
        store = FeatureStore(self.model, device, self.settings.cache)
        self.rows = CachedDataset(self.samples, views, store)

    def _split(self) -> tuple[list[int], list[int]]:
        """One epoch's rows, with people's repeated up to their share, and the rows to check on."""
        written: list[int] = []
        generated: list[int] = []
        listed: list[int] = []
        checked: list[int] = []
        for row, sample in enumerate(self.samples):
            if is_held_out(sample, self.settings.hold_out_one_in):
                checked.append(row)
            elif sample.kind == KIND:
                listed.append(row)
            elif sample.kind not in self.settings.without_kinds:
                (generated if sample.labelled_by else written).append(row)
        if not written and not generated:
            raise YoroError("no row is left to train on once validation has its images; add more")
        share = self.settings.written_share
        if written and generated:
            wanted = round(len(generated) * share / (1 - share))
            written = np.resize(written, max(wanted, len(written)) if share else 0).tolist()
        # A handful of images may leave none held out; the run is then checked on what it learns.
        checked = checked or sorted({*written, *generated})
        stride = -(-len(checked) // _MAX_CHECKED_ROWS)
        people = {row for row in checked if not self.samples[row].labelled_by}
        thinned = {*checked[::stride], *sorted(people)[:_MAX_CHECKED_ROWS]}
        share, rows = self.settings.boxes_share, written + generated
        rows += islice(cycle(listed), round(len(rows) * share / (1 - share)))
        return rows, sorted(thinned)

    def learning_rate_scale(self, name: str) -> float:
        return self.settings.word_learning_rate / self.recipe.learning_rate if name == _WORDS else 1

    def __len__(self) -> int:
        return len(self._order)

    def batch(self, rows: Sequence[int], seed: int) -> Batch:
        random = np.random.default_rng(seed)
        parts = self.rows.by_length([self._order[row] for row in rows], _PARTS)
        views = random.integers(len(self.rows.views), size=len(parts)).tolist()
        flips = (random.random(len(parts)) < 0.5).tolist()
        return {"parts": [(*part, *how) for part, *how in zip(parts, views, flips, strict=True)]}

    def _predict(self, inputs: Inputs) -> tuple[Prediction, Tokens, Tensor]:
        text = self.stem.reader(inputs.ids, self.stem.taught(inputs.phrases, inputs.taught))
        prediction, _, tokens = self.model(text, inputs.image)
        return prediction, tokens, text.roles

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        parts = []
        # On a CPU, plain attention learns from sequences this short faster than the fused kernel.
        on_cpu = self.device.type == "cpu"
        for part in batch["parts"]:
            inputs = self.rows.gather(*part)
            with sdpa_kernel(SDPBackend.MATH) if on_cpu else nullcontext():
                prediction, tokens, roles = self._predict(inputs)
            parts.append(open_losses(prediction, tokens, inputs.image.boxes, roles, inputs.targets))
        return {name: torch.stack([part[name] for part in parts]).mean() for name in parts[0]}

    def _answers(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For the checked rows in the first view, both ways: group, log-odds, whether correct."""
        order, odds, correct = [], [], []
        parts = self.rows.by_length(self._checked, 1 + len(self._checked) // 128)
        for (rows, length), flipped in product(parts, (False, True)):
            inputs = self.rows.gather(rows, length, 0, flipped)
            prediction, tokens, _ = self._predict(inputs)
            best = Guesses.of(self.model.head.guesses(prediction, tokens)[:, :1])
            order += rows.tolist()
            odds.append(best.odds[:, 0])
            correct.append(best_iou(best.boxes, inputs.targets)[:, 0] >= CORRECT_IOU)
        groups = np.array([_group(self.samples[row]) for row in order])
        return groups, torch.cat(odds).double().cpu().numpy(), torch.cat(correct).cpu().numpy()

    def validate(self) -> Validation:
        groups, _, correct = self._answers()
        answers = {name: correct[np.isin(groups, some)] for name, some in _SOURCES.items()}
        metrics = {
            f"accuracy_{name}": float(one.mean()) for name, one in answers.items() if len(one)
        }
        return Validation(next(iter(metrics.values()), 0.0), metrics)

    def finish(self) -> Mapping[str, float]:
        # Part of the way back to the start keeps most of a fine-tune's gain and little of its harm.
        for name, start in self._start.items():
            if name != _WORDS:  # They harm no other query.
                self.model.get_parameter(name).data.lerp_(start, self.settings.keep_of_start)
        metrics = dict(self.validate().metrics)
        if self.settings.calibrate:
            metrics |= self._calibrate()
        return metrics

    def _calibrate(self) -> dict[str, float]:
        groups, odds, correct = self._answers()
        shares = np.zeros(len(groups))
        for name, share in _CALIBRATION_MIX.items():
            shares[groups == name] = share / max(np.sum(groups == name), 1)
        if not shares.any():
            return {}
        cues = np.column_stack([odds, np.ones(len(odds))])
        slope, intercept = regress(cues, correct, shares / shares.mean(), prior=(1, 0))
        scores = expit(slope * odds + intercept)
        hardest = next((name for name in _CALIBRATION_MIX if name in groups[correct]), None)
        kept, absent = scores[correct & (groups == hardest)], scores[groups == "absent"]
        threshold = even_errors(list(kept), list(absent))

        # The threshold is chosen for this score, and not for the presets' own.
        config = self.model.config
        self.model.config = replace(
            config,
            head=config.head | {"calibration": [slope, intercept]},
            calibration={k: v for k, v in config.calibration.items() if not k.startswith(PRESETS)},
            threshold=threshold or config.threshold,
        )
        if threshold is None:
            return {}
        return {
            "threshold": threshold,
            "correct_kept": float(np.mean(kept >= threshold)),
            "absent_refused": float(np.mean(absent < threshold)),
        }
