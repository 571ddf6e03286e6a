import copy
import json

import numpy as np
import pytest
import skimage.data
import torch
from safetensors.torch import load_file
from torch.nn import functional

from yoro_ros.engines.preprocess import resize
from yoro_ros.errors import YoroError
from yoro_ros.model.folder import load_model, save_model
from yoro_ros.model.hub import REVISIONS
from yoro_ros.model.open.adapter import Adapter
from yoro_ros.model.open.backbone import SOURCE, Backbone
from yoro_ros.model.open.colours import BoxColours
from yoro_ros.model.open.owl import PhraseTokenizer
from yoro_ros.training.open.start import on_towers

from .seeded import seeded_checkpoint

PHRASES = ["a cup", "The Zebra's 2nd head, no. 42", "café crème", "spoon"]
MEAN = torch.tensor([0.48145466, 0.4578275, 0.40821073])[:, None, None]
STD = torch.tensor([0.26862954, 0.26130258, 0.27577711])[:, None, None]


def as_tensor(rgb):
    return torch.from_numpy(np.array(rgb)).permute(2, 0, 1)[None].float()


@torch.no_grad()
def assert_gives_what_transformers_gives(backbone, stock, box_error, logit_error):
    pixels = as_tensor(skimage.data.coffee())
    pixels = functional.interpolate(pixels, (backbone.side,) * 2, mode="bilinear")
    ids, tower = PhraseTokenizer(backbone.source)(PHRASES), backbone.load_image_tower()
    expected = stock(ids, (pixels / 255 - MEAN) / STD)
    patches = tower(pixels, *tower.layout(backbone.side))
    logits = patches.logits(backbone.load_text_tower()(ids))
    assert expected.logits.std() > 50 * logit_error
    torch.testing.assert_close(patches.boxes, expected.pred_boxes, atol=box_error, rtol=0)
    torch.testing.assert_close(logits, expected.logits, atol=logit_error, rtol=0)


def test_the_default_towers_give_what_transformers_gives():
    from transformers import AutoTokenizer, OwlViTForObjectDetection

    words = AutoTokenizer.from_pretrained(SOURCE)(PHRASES, padding=True)
    assert PhraseTokenizer(SOURCE)(PHRASES).tolist() == words.input_ids
    assert Backbone.read(SOURCE) == Backbone(f"{SOURCE}@{REVISIONS[SOURCE]}")
    stock = OwlViTForObjectDetection.from_pretrained(SOURCE)
    assert_gives_what_transformers_gives(Backbone(), stock, 1e-3, 2e-2)


@pytest.mark.parametrize(("family", "patch", "grid"), [("OwlViT", 14, 9), ("Owlv2", 16, 11)])
def test_towers_of_any_shape_give_what_transformers_gives(tmp_path, family, patch, grid):
    stock = seeded_checkpoint(tmp_path, family, patch, grid)
    assert_gives_what_transformers_gives(Backbone.read(str(tmp_path)), stock, 1e-4, 1e-4)


def test_a_checkpoint_in_pytorchs_own_format_is_read_too(tmp_path):
    stock = seeded_checkpoint(tmp_path, "OwlViT", 16, 6)
    torch.save(load_file(tmp_path / "model.safetensors"), tmp_path / "pytorch_model.bin")
    (tmp_path / "model.safetensors").unlink()
    assert_gives_what_transformers_gives(Backbone.read(str(tmp_path)), stock, 1e-4, 1e-4)


@pytest.mark.parametrize("upright", [False, True])
@torch.no_grad()
def test_at_full_owlv2_sees_a_frame_padded_as_transformers_pads_it(tmp_path, upright):
    from transformers.models.owlv2.image_processing_pil_owlv2 import Owlv2ImageProcessorPil

    stock = seeded_checkpoint(tmp_path / "towers", "Owlv2", 14, 18)
    save_model(on_towers(Backbone.read(str(tmp_path / "towers"))), tmp_path / "model")
    stem, frame = load_model(tmp_path / "model").stem, skimage.data.coffee()
    rgb = resize(frame.swapaxes(0, 1).copy() if upright else frame, stem, "full")
    size = rgb.shape[1::-1]
    assert size == ((168, 252) if upright else (252, 168))
    seen = stem.encode_image(as_tensor(stem.arrange(rgb)), *stem.layout([size], stem.canvas(size)))
    ids = stem.tokenizer(PHRASES)
    logits = seen.patches.logits(stem.text_tower(ids))[0]

    padded = Owlv2ImageProcessorPil(do_resize=False)(rgb, return_tensors="pt").pixel_values
    expected, (columns, rows) = stock(ids, padded), np.array(size) // 14

    def on_the_frame(values):
        return values.reshape(18, 18, -1)[:rows, :columns].flatten(0, 1)

    in_pixels = seen.boxes[0, : columns * rows] * torch.tensor(size * 2)
    torch.testing.assert_close(
        in_pixels, on_the_frame(expected.pred_boxes) * 252, atol=0.05, rtol=0
    )
    torch.testing.assert_close(
        logits[: columns * rows], on_the_frame(expected.logits), atol=1e-4, rtol=0
    )
    assert logits[columns * rows :].max() <= -10


@pytest.mark.parametrize(
    ("config", "message"),
    [(json.dumps({"model_type": "bert"}), "is a bert model"), ("<html>", "not a config")],
)
def test_a_checkpoint_of_another_kind_is_named(tmp_path, config, message):
    (tmp_path / "config.json").write_text(config)
    with pytest.raises(YoroError, match=message):
        Backbone.read(str(tmp_path))


def test_towers_that_were_swapped_under_a_model_are_refused(tmp_path):
    seeded_checkpoint(tmp_path / "towers", "Owlv2", 16, 16)
    save_model(on_towers(Backbone.read(str(tmp_path / "towers"))), tmp_path / "model")
    seeded_checkpoint(tmp_path / "towers", "Owlv2", 16, 18)
    with pytest.raises(YoroError, match="does not have the towers"):
        load_model(tmp_path / "model")


def test_a_long_phrase_is_cut_and_keeps_its_end_mark():
    ids = PhraseTokenizer(SOURCE)(["cup " * 40])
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
    features = BoxColours(32).to(dtype)(pixels.to(dtype), boxes.to(dtype), cells)
    figure, speck = features.reshape(2, 4, -1).argmax(-1).tolist()
    white, red, blue = 5, 6, 14
    assert (figure[1], figure[3]) == (red, blue)
    assert speck == [white] * 4
