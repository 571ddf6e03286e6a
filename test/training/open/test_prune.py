import pytest
import skimage.data
import torch

from yoro_ros import YoroError
from yoro_ros.training.open.prune import pruned
from yoro_ros.training.open.start import build_model, new_config


def pixels_of(rgb):
    pixels = torch.from_numpy(rgb).permute(2, 0, 1)[None].float()
    return torch.nn.functional.interpolate(pixels, (256, 256), mode="area")


def test_the_neurons_that_are_left_out_barely_change_another_photograph():
    torch.manual_seed(0)
    model = build_model(new_config(), {}).requires_grad_(False)
    for up in model.stem.adapter.up.values():
        torch.nn.init.normal_(up, std=2e-3)
    model.stem.fetch()
    nouns = model.stem.text_tower(model.stem.tokenizer(["cup", "cat", "person", "wheel"]))
    studied = [pixels_of(skimage.data.coffee()), pixels_of(skimage.data.astronaut())]
    narrow = pruned(model, 0.1, nouns, studied)

    assert sum(narrow.stem.config.tower_widths) == pytest.approx(0.9 * 12 * 3072, rel=0.01)
    inputs = (pixels_of(skimage.data.chelsea()), *model.stem.image_tower.layout(256))
    ours, theirs = narrow.stem.image_tower(*inputs), model.stem.image_tower(*inputs)
    assert (ours.embeddings * theirs.embeddings).sum(-1).mean() > 0.97
    with pytest.raises(YoroError, match="pruned already"):
        pruned(narrow, 0.1, nouns, studied)
