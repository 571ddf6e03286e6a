import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from yoro_ros import Grounder
from yoro_ros.model.folder import load_model, save_model
from yoro_ros.model.paper.attention import attention_map, draw_attention

from .narrow import WORDS, narrow_model

STEM = narrow_model("patch", short_side=384, long_side=639).stem


@given(width=st.integers(1, 16384), height=st.integers(1, 16384))
def test_any_image_gets_whole_patches_and_one_of_seven_canvases(width, height):
    size = STEM.input_size((width, height))
    assert size[0] % 32 == size[1] % 32 == 0 and min(size) >= 32
    canvas = STEM.canvas(size)
    assert canvas[0] >= size[0] and canvas[1] >= size[1]
    assert tuple(sorted(canvas)) in {(384, 384), (384, 512), (352, 608), (384, 640)}


@pytest.mark.parametrize(
    ("size", "expected"),
    [((640, 480), (512, 384)), ((1080, 1920), (352, 608)), ((3000, 100), (608, 32))],
)
def test_input_sizes(size, expected):
    assert STEM.input_size(size) == expected


def test_special_tokens_in_a_query_stay_text_and_a_long_query_keeps_its_end_mark():
    ids, mask = STEM.tokenize(["Red [SEP] cup", "cup " * 100])
    assert [WORDS[index] for index in ids[0][mask[0]]] == (
        ["[CLS]", "red", "[UNK]", "[UNK]", "[UNK]", "cup", "[SEP]"]
    )
    assert mask[1].all() and WORDS[ids[1, 39]] == "[SEP]"


@pytest.mark.parametrize("kind", ["patch", "pseudo-q"])
@torch.no_grad()
def test_what_lies_in_the_padding_changes_nothing(kind):
    model = narrow_model(kind)
    ids, mask = model.stem.tokenize(["red cup"])
    pixels = torch.rand(1, 3, 128, 160) * 255

    def answer(length, width, height):
        layout = model.stem.layout([(96, 64)], (width, height))
        image = model.encode_image(pixels[..., :height, :width], *layout)
        return model.guesses(model.encode_text(ids[:, :length], mask[:, :length]), image)

    torch.testing.assert_close(answer(40, 160, 128), answer(4, 96, 64), atol=1e-5, rtol=0)


@pytest.mark.parametrize(
    ("kind", "tokens"), [("patch", 5), ("patch", 1), ("patch", 0), ("pseudo-q", 5)]
)
def test_a_saved_model_serves_the_same_answers(kind, tokens, tmp_path):
    model = narrow_model(kind, detection_tokens=tokens)
    save_model(model, tmp_path)
    rgb = np.random.default_rng(0).integers(0, 255, (90, 100, 3), np.uint8)
    served = Grounder.load(tmp_path, backend="eager").ground(rgb, ["red cup", "left"])
    for answer, direct in zip(
        served, Grounder(model).ground(rgb, ["red cup", "left"]), strict=True
    ):
        assert (*answer.box, answer.score) == pytest.approx((*direct.box, direct.score), abs=1e-3)
    assert served[0].box != served[1].box
    assert load_model(tmp_path).stem.words.words == list(WORDS)


@pytest.mark.parametrize("tokens", [0, 5])
@torch.no_grad()
def test_the_attention_map_peaks_on_the_patch_that_is_attended_to(tokens):
    """One layer, wired so that every token looks for red."""
    model = narrow_model("patch", layers=1, detection_tokens=tokens)
    embed, qkv = model.stem.patch_embed, model.encoder.blocks[0].attn.qkv
    for parameter in (embed.weight, embed.bias, qkv.weight, qkv.bias):
        parameter.zero_()
    embed.weight[0, 0] = qkv.bias[0] = qkv.weight[32, 0] = 3
    pixels = np.zeros((64, 96, 3), np.uint8)
    pixels[32:, 64:, 0] = 255

    heat = attention_map(model, pixels, "red cup")
    assert heat[48:, 80:].min() == 1 and heat[:16].max() < 0.5 and heat[:, :48].max() < 0.5
    drawn = draw_attention(np.zeros((128, 192, 3), np.uint8), heat)
    assert drawn[120, 180].sum() > 2 * drawn[10, 10].sum()


def test_the_default_models_attention_differs_with_the_query():
    from skimage.data import coffee

    from yoro_ros.engines.preprocess import resize

    model = load_model("yoro-open")
    pixels = resize(coffee(), model.stem)
    cup, spoon = (attention_map(model, pixels, text) for text in ("the cup", "the spoon"))
    assert cup.shape == pixels.shape[:2] and cup.max() == spoon.max() == 1 and cup.min() >= 0
    assert np.abs(cup - spoon).max() > 0.1
