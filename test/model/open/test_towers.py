import copy
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import skimage.data
import torch
from torch.nn import functional

from yoro_ros import Grounder
from yoro_ros.model.config import EncoderConfig, ModelConfig
from yoro_ros.model.open import backbones
from yoro_ros.model.open.adapter import Adapter
from yoro_ros.model.open.backbones import Patches, PatchTower
from yoro_ros.model.open.backbones.owl_vit import (
    SOURCE,
    PhraseTokenizer,
    load_image_tower,
    load_text_tower,
)
from yoro_ros.model.open.colours import BoxColours
from yoro_ros.model.yoro import Yoro

PHRASES = ["a cup", "The Zebra's 2nd head, no. 42", "café crème", "spoon"]


def test_the_towers_give_what_transformers_gives():
    from transformers import AutoTokenizer, OwlViTForObjectDetection

    pixels = torch.from_numpy(skimage.data.coffee()).permute(2, 0, 1)[None].float()
    pixels = functional.interpolate(pixels, (768, 768), mode="bilinear")
    words = AutoTokenizer.from_pretrained(SOURCE)(PHRASES, padding=True, return_tensors="pt")
    ids = PhraseTokenizer()(PHRASES)
    assert ids.tolist() == words.input_ids.tolist()

    mean = torch.tensor([0.48145466, 0.4578275, 0.40821073])[:, None, None]
    std = torch.tensor([0.26862954, 0.26130258, 0.27577711])[:, None, None]
    with torch.no_grad():
        stock = OwlViTForObjectDetection.from_pretrained(SOURCE)
        expected = stock(pixel_values=(pixels / 255 - mean) / std, **words)
        tower = load_image_tower()
        patches = tower(pixels, *tower.layout(768))
        logits = patches.logits(load_text_tower()(ids))
    torch.testing.assert_close(patches.boxes, expected.pred_boxes, atol=1e-3, rtol=0)
    torch.testing.assert_close(logits, expected.logits, atol=2e-2, rtol=0)


def test_a_long_phrase_is_cut_and_keeps_its_end_mark():
    ids = PhraseTokenizer()(["cup " * 40])
    assert ids.shape == (1, 16)
    assert ids[0, -1] == 49407


def test_a_merged_adapter_equals_the_one_that_was_trained():
    torch.manual_seed(0)
    trained, x = (
        torch.nn.Sequential(torch.nn.Linear(6, 5), torch.nn.LayerNorm(5)),
        torch.randn(3, 6),
    )
    merged, before = copy.deepcopy(trained), trained(x)
    adapter = Adapter(trained, rank=2)
    adapter.attach_to(trained)
    assert torch.equal(trained(x), before)

    for up in adapter.up.values():
        torch.nn.init.normal_(up)
    adapter.merge_into(merged)
    torch.testing.assert_close(merged(x), trained(x))
    assert not torch.allclose(merged(x), before)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_colours_are_read_band_by_band(dtype):
    pixels = torch.full((1, 3, 256, 256), 245.0)
    pixels[0, :, 32:128, 32:96] = torch.tensor([200.0, 30, 35])[:, None, None]
    pixels[0, :, 128:224, 32:96] = torch.tensor([40.0, 85, 195])[:, None, None]
    boxes = torch.tensor([[[0.25, 0.5, 0.25, 0.75], [0.8, 0.5, 0.0, 0.0]]])
    cells = torch.arange(32 * 32).reshape(32, 32)
    features = BoxColours().to(dtype)(pixels.to(dtype), boxes.to(dtype), cells)
    figure, speck = features.reshape(2, 4, -1).argmax(-1).tolist()
    white, red, blue = 5, 6, 14
    assert (figure[1], figure[3]) == (red, blue)
    assert speck == [white] * 4


def test_another_backbone_is_one_module(monkeypatch):
    class Means(PatchTower):
        """Each 64-pixel patch is a box of its own, and its mean colour is its embedding."""

        def layout(self, side):
            steps = (torch.arange(side // 64) + 0.5) * 64 / side
            centres = torch.cartesian_prod(steps, steps).flip(1)
            return (functional.pad(centres, (0, 2), value=64 / side)[None],)

        def forward(self, pixels, boxes):
            colours = functional.normalize(functional.avg_pool2d(pixels, 64).flatten(2).mT, dim=-1)
            return Patches(colours, torch.tensor([-0.5, 20.0]).expand(*colours.shape[:2], 2), boxes)

    module = SimpleNamespace(SOURCE="none", PATCH=64, NATIVE_SIDE=512, EMBEDDING=3)
    module.ImageTower, module.TextTower = Means, torch.nn.Identity
    module.PhraseTokenizer = lambda _: (
        lambda words: torch.eye(3)[["rgb".index(w[0]) for w in words]]
    )
    monkeypatch.setitem(sys.modules, f"{backbones.__name__}.means", module)
    stem = {"kind": "owl", "backbone": "means", "plain": True, "patches": {"balanced": 36}}
    model = Yoro(ModelConfig("toy", stem, EncoderConfig(32, 1, 2, 32), {"kind": "pointer"})).eval()
    rgb = np.full((384, 384, 3), 100, np.uint8)
    rgb[64:128, 256:320] = (0, 255, 0)
    assert Grounder(model).ground(rgb, ["green"])[0].box == pytest.approx((256, 64, 320, 128))
