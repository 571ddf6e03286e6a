import skimage.data
import torch
from transformers import SiglipModel

from yoro_ros.model.hub import hub_file
from yoro_ros.model.open import siglip


@torch.no_grad()
def test_both_towers_give_the_published_embeddings():
    text, tower = siglip.TextEmbedder(), siglip.load_crop_tower()
    published = SiglipModel.from_pretrained(hub_file(siglip.SOURCE, "config.json").parent).eval()
    pixels = torch.tensor(skimage.data.coffee()[:224, 180:404]).permute(2, 0, 1)[None].float()
    names = ["a photo of a cup.", "a photo of a zebra."]
    ids = torch.tensor([text._tokenizer.encode(name).ids for name in names])
    expected = published(input_ids=ids, pixel_values=pixels / 127.5 - 1)
    crop = torch.nn.functional.normalize(tower(pixels)[0], dim=-1)
    torch.testing.assert_close(crop, expected.image_embeds, atol=1e-4, rtol=0)
    torch.testing.assert_close(text(names), expected.text_embeds, atol=1e-4, rtol=0)
    cup, zebra = text(names) @ crop[0]
    assert cup > zebra + 0.05


def test_the_text_tower_runs_on_the_device_and_leaves_its_tokens_behind():
    text = siglip.TextEmbedder("meta")
    assert text(["a photo of a cup."]).is_meta and not text._tokens.weight.is_meta
