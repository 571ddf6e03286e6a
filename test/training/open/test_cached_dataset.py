from types import SimpleNamespace

import pytest
import torch
from PIL import Image

from yoro_ros.datasets.sample import Sample
from yoro_ros.language.words import split_words
from yoro_ros.training.open.cached_dataset import CachedDataset, mirror_text
from yoro_ros.training.open.features import TrainingView


@pytest.mark.parametrize(
    ("text", "mirrored"),
    [
        ("Left cup, right of the plate", "right cup, left of the plate"),
        ("leftmost left-hand cup", "rightmost right-hand cup"),
        ("bright upright leftovers", "bright upright leftovers"),
        ("cup right next to the plate", "cup right next to the plate"),
        ("cup on the right next to the plate", "cup on the left next to the plate"),
    ],
)
def test_mirroring_swaps_sides_only(text, mirrored):
    assert mirror_text(text) == mirrored


class CropsTheLeftHalf:
    """Stands in for the towers: shows x from 50 to 100 of a 100-pixel square."""

    device, stem = torch.device("cpu"), SimpleNamespace(words=split_words)

    def images(self, paths, view):
        arrays = dict.fromkeys(("embeddings", "response", "boxes", "colours"), torch.zeros(1, 1))
        return {**arrays, "window": torch.tensor([[50.0, 0, 100, 100]])}

    def texts(self, texts):
        ids = torch.tensor([[1, 3 if "left" in text else 4, 2] for text in texts])
        phrases = {"phrases": torch.zeros(1, 4), "taught": torch.zeros(1, 0)}
        return {"ids": ids, "indices": torch.zeros_like(ids), **phrases}


def test_boxes_and_words_follow_the_crop_and_the_mirror(tmp_path):
    image = tmp_path / "a.png"
    Image.new("RGB", (100, 100)).save(image)
    samples = [
        Sample(image, "left cup", (55, 20, 65, 40), spans=((5, 8),)),
        Sample(image, "left cup", (10, 20, 60, 40)),
        Sample(image, "left fork", None),
    ]
    rows = CachedDataset(samples, [TrainingView("fast", True, 0)], CropsTheLeftHalf())
    inputs = rows.gather(torch.arange(3), 3, 0)
    assert inputs.targets.boxes[0, 0].tolist() == pytest.approx([0.8, 0.3, 0.2, 0.2])
    assert inputs.ids[:, 1].tolist() == [4, 4, 4]
    assert inputs.targets.intact.tolist() == [True, False, True]
    assert inputs.targets.real.sum(1).tolist() == [1, 1, 0]
    assert inputs.targets.noun[0].tolist() == [False, False, True]
