import skimage.data
import torch
from transformers import SiglipModel

from yoro_ros.model.hub import hub_file
from yoro_ros.model.open import siglip


@torch.no_grad()
def test_both_towers_give_the_published_embeddings():
    tokens, text, tower = siglip.Tokens(), siglip.load_text_tower(), siglip.load_crop_tower()
    published = SiglipModel.from_pretrained(hub_file(siglip.SOURCE, "config.json").parent).eval()
    pixels = torch.tensor(skimage.data.coffee()[:224, 180:404]).permute(2, 0, 1)[None].float()
    names = ["a photo of a cup.", "a photo of a zebra."]
    ids = torch.tensor([tokens.tokenizer.encode(name).ids for name in names])
    expected = published(input_ids=ids, pixel_values=pixels / 127.5 - 1)
    crop = torch.nn.functional.normalize(tower(pixels)[0], dim=-1)
    torch.testing.assert_close(crop, expected.image_embeds, atol=1e-4, rtol=0)
    words = torch.nn.functional.normalize(torch.cat([text(tokens(one))[0] for one in names]))
    torch.testing.assert_close(words, expected.text_embeds, atol=1e-4, rtol=0)
    cup, zebra = words @ crop[0]
    assert cup > zebra + 0.05
