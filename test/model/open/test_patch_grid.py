import math

import numpy as np
import pytest
import skimage.data
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from yoro_ros.model.folder import load_model
from yoro_ros.model.open.patch_grid import grid_for


@pytest.fixture(scope="module")
def stem():
    return load_model("yoro-open").stem


@settings(derandomize=True, deadline=None)
@given(st.floats(0.25, 4), st.sampled_from([64, 130, 300, 576]))
def test_a_grid_keeps_the_shape_and_uses_most_patches(aspect, patches):
    columns, rows = grid_for(aspect, patches)
    assert 0.88 * patches <= columns * rows <= patches
    assert abs(math.log(columns / rows / aspect)) < 0.3


@pytest.mark.parametrize("preset", ["fast", "balanced", "accurate", "full"])
def test_one_engine_serves_every_shape(stem, preset):
    sizes = [(640, 480), (480, 640), (1920, 1080), (100, 100), (3000, 200), (1, 9)]
    assert len({stem.canvas(stem.input_size(size, preset)) for size in sizes}) == 1


@torch.no_grad()
def test_a_column_of_patches_is_seen_as_the_grid_itself(stem):
    rgb = np.ascontiguousarray(skimage.data.coffee()[:320, 90:506])
    layout = stem.layout([(416, 320)], stem.canvas((416, 320)))
    column, grid = (
        torch.tensor(one).permute(2, 0, 1)[None].float() for one in (stem.arrange(rgb), rgb)
    )
    positions, bias = stem.image_tower.layout(416)
    plain = stem.image_tower(grid, positions[:, :131], bias[:, :130])
    embeddings, _, boxes, _ = stem.encode_image(column, *layout)
    torch.testing.assert_close(embeddings, plain.embeddings, atol=1e-4, rtol=0)
    torch.testing.assert_close(boxes, plain.boxes * torch.tensor([1, 1.3] * 2), atol=1e-4, rtol=0)
