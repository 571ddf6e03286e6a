"""The name mappings, against transformers' own classes."""

import dataclasses

import pytest
import torch
from safetensors.torch import save_file

from yoro_ros.errors import YoroError
from yoro_ros.model.config import EncoderConfig
from yoro_ros.model.hub import weights_file
from yoro_ros.model.paper.checkpoint import authors_name
from yoro_ros.model.paper.configs import PSEUDO_Q, YORO_BASE
from yoro_ros.model.paper.pretrained import DETR, load_bert, load_detr, load_vilt
from yoro_ros.model.paper.towers import TextTower
from yoro_ros.model.weights import read_tensors
from yoro_ros.model.yoro import Yoro

SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "vocab_size": 50}
ENCODER = EncoderConfig(width=32, layers=2, heads=4, mlp_width=48, norm_eps=1e-12)
IDS = torch.tensor([[2, 7, 9, 3, 0, 0]])


def randomised(module):
    """Fresh norms and biases are all alike, and would hide a swap."""
    generator = torch.Generator().manual_seed(0)
    for parameter in module.requires_grad_(False).parameters():
        parameter += 0.2 * torch.randn(parameter.shape, generator=generator)
    return module.eval()


def narrow_yoro(detection_tokens):
    stem = {"vocabulary_size": 50, "short_side": 96, "detection_tokens": detection_tokens}
    return Yoro(dataclasses.replace(YORO_BASE, stem=YORO_BASE.stem | stem, encoder=ENCODER)).eval()


@pytest.fixture(scope="module")
def vilt():
    from transformers import ViltConfig, ViltModel

    return randomised(ViltModel(ViltConfig(**SMALL, intermediate_size=48, image_size=96)))


@pytest.fixture
def vilt_folder(vilt, tmp_path):
    """Laid out as the hub's: a masked language model, in torch's format."""
    weights = {f"vilt.{name}": value for name, value in vilt.state_dict().items()}
    torch.save(weights | {"mlm_score.bias": torch.zeros(50)}, tmp_path / "pytorch_model.bin")
    return tmp_path


def test_without_detection_tokens_yoro_computes_what_vilt_does(vilt, vilt_folder):
    model = narrow_yoro(0)
    load_vilt(model, str(vilt_folder))
    pixels = torch.rand(1, 3, 64, 128) * 255
    expected = vilt(IDS, attention_mask=IDS > 0, pixel_values=pixels / 127.5 - 1)
    image = model.encode_image(pixels, *model.stem.layout([(128, 64)], (128, 64)))
    _, encoded, _ = model(model.encode_text(IDS, IDS > 0), image)

    theirs = expected.last_hidden_state[0]
    torch.testing.assert_close(encoded[0, :7], theirs[:7], atol=1e-4, rtol=0)
    # ViltModel shuffles its patches.
    distances = (encoded[0, 7:, None] - theirs[7:]).abs().amax(-1)
    assert distances.amin(1).max() < 1e-4 and len(distances.argmin(1).unique()) == 8
    pooled = model.head.pooler(encoded[:, 0]).tanh()
    torch.testing.assert_close(pooled, expected.pooler_output, atol=1e-4, rtol=0)


def test_vilts_own_checkpoint_loads_too_and_detection_tokens_stay_new(vilt_folder):
    first, second = narrow_yoro(0), narrow_yoro(5)
    load_vilt(first, str(vilt_folder))
    original = {authors_name(k): v for k, v in first.state_dict().items() if "det_" not in k}
    torch.save({"state_dict": original}, vilt_folder / "vilt.ckpt")
    new = second.stem.det_token.clone()
    load_vilt(second, str(vilt_folder / "vilt.ckpt"))
    torch.testing.assert_close(second.encoder.state_dict(), first.encoder.state_dict())
    assert torch.equal(second.stem.det_token, new)


def test_a_vilt_of_another_size_is_refused_by_name(vilt_folder):
    model = Yoro(dataclasses.replace(YORO_BASE, encoder=ENCODER))
    with pytest.raises(YoroError, match=r"pos_embed has shape \[1, 10, 32\], not \[1, 145, 32\]"):
        load_vilt(model, str(vilt_folder))


def test_the_text_tower_computes_what_bert_does(tmp_path):
    from transformers import BertConfig, BertModel

    bert = randomised(BertModel(BertConfig(**SMALL, intermediate_size=48)))
    stored = {  # with the hub file's old names
        "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): value
        for name, value in bert.state_dict().items()
    }
    save_file(stored, tmp_path / "model.safetensors")
    tower = TextTower(50, ENCODER).eval()
    load_bert(tower, str(tmp_path))
    expected = bert(IDS, attention_mask=IDS > 0).last_hidden_state
    torch.testing.assert_close(tower(IDS, IDS > 0)[:, :4], expected[:, :4], atol=1e-4, rtol=0)


def transformers_name(name):
    """A tensor of the hub's timm backbone, as transformers' ResNet names it."""
    *path, layer, kind = name.replace("downsample.", "downsample").split(".")
    role = "convolution" if layer.startswith("conv") or layer == "downsample0" else "normalization"
    if not path:
        return f"embedder.embedder.{role}.{kind}"
    part = "shortcut" if layer.startswith("downsample") else f"layer.{int(layer[-1]) - 1}"
    return f"encoder.stages.{int(path[0][-1]) - 1}.layers.{path[1]}.{part}.{role}.{kind}"


@torch.no_grad()
def test_the_image_tower_computes_what_detr_does_with_the_hubs_weights():
    from skimage.data import coffee
    from transformers import DetrConfig, DetrModel, ResNetConfig

    stem = PSEUDO_Q.stem | {"vocabulary_size": 5, "text_layers": 0}
    tower = Yoro(dataclasses.replace(PSEUDO_Q, stem=stem)).stem.image_tower.eval()
    load_detr(tower)

    # transformers' own ResNet takes the place of timm's, which needs torchvision.
    weights, prefix = read_tensors(weights_file(DETR)), "model.backbone.conv_encoder.model."
    backbone = {
        transformers_name(name.removeprefix(prefix)): value
        for name, value in weights.items()
        if name.startswith(prefix)
    }
    config = DetrConfig(
        backbone_config=ResNetConfig(out_features=["stage4"]), backbone=None, decoder_layers=1,
        use_timm_backbone=False, use_pretrained_backbone=False,
    )  # fmt: skip
    detr = DetrModel.from_pretrained(DETR, config=config).eval()
    resnet = next(m for m in detr.backbone.modules() if hasattr(m, "embedder"))
    assert not resnet.load_state_dict(backbone, strict=False).missing_keys

    pixels = torch.from_numpy(coffee()[:384:4, :512:4].copy()).permute(2, 0, 1)[None].float()
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[:, :, None, None]
    expected = detr((pixels / 255 - mean) / std).encoder_last_hidden_state
    found = tower(pixels, torch.ones(1, 12, dtype=torch.bool))
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=0)
